"""WMMA, SQMMA and direct CONV: fetching operands through their layouts and swizzles."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from math import prod

import numpy as np

from musair.diagnostics import FaultKind
from musair.dialects import ref
from musair.dialects.common.matrix_rules import element_of
from musair.dialects.musa import Major, Space
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields, op_of
from musair.hardware import descriptors
from musair.hardware.layouts import Layout
from musair.hardware.mma import Element, accumulates_floats
from musair.hardware.swizzle import (
    GRANULARITIES,
    LEADING_STRIDES,
    NO_SWIZZLE,
    Swizzle,
    operand_swizzle,
)
from musair.hardware.targets import SQUAD_THREADS
from musair.interpreter import access
from musair.interpreter.access import AccessRequest, Contents
from musair.interpreter.batch import Batch
from musair.interpreter.lanes import LaneSet
from musair.interpreter.observer import Agent
from musair.interpreter.semantics.blocks import Meeting
from musair.interpreter.semantics.products import (
    Operand,
    accumulate,
    assemble,
    elements_of,
    undefined_fragments,
)
from musair.interpreter.semantics.table import agreeing, semantics
from musair.interpreter.values import (
    Undefined,
    Value,
    first_lane,
    mask_of,
    pick,
    plain,
    spoiled,
    spread,
    undefined_among,
    whole_mask,
)
from musair.runtime.arrays import Array, as_bytes, bits_of, common_bits, item_type, lowest_bit
from musair.runtime.buffers import LARGEST_CHUNK
from musair.runtime.memory import WINDOW_SHIFT
from musair.runtime.shadow import AccessKind

_ACCUMULATOR_BYTES = 4


@semantics(ref.MmaOp)
class _Mma(Meeting):
    def __init__(self, instruction: Instruction) -> None:
        super().__init__(instruction)
        op = op_of(instruction, ref.MmaOp)
        self._layout = op.layout.layout
        self._a = op.a_layout.layout, element_of(op.a_type)
        self._b = op.b_layout.layout, element_of(op.b_type)
        self.threads = self._layout.threads

    @staticmethod
    def _operand(value: Value, lanes: int, layout: Layout, element: Element) -> Operand:
        bits = assemble(bits_of(spread(plain(value), lanes)).T, layout)
        if type(value) is not Undefined:
            return Operand(bits, element)
        return Operand.of(bits, element, assemble(spread(value.mask, lanes).T, layout))

    def __call__(self, batch: Batch, /, *operands: Value) -> Value:
        lanes, c = batch.lanes.size, operands[2]
        a, b = (
            self._operand(operands[0], lanes, *self._a),
            self._operand(operands[1], lanes, *self._b),
        )
        fragments = spread(plain(c), lanes).T.copy()
        accumulate(fragments, a, b, self._layout, negate=False)
        batch.grid.counters["wmma_ops"] += lanes // self.threads
        result = np.ascontiguousarray(fragments.T)
        if not undefined_among(operands):
            return result
        factors = undefined_fragments(a, b, self._layout)
        return spoiled(result, (mask_of(c) != 0) | (factors is not None and factors.T), operands)


class SquadMultiply(Meeting):
    threads = SQUAD_THREADS
    counter: str
    # The operands that squads must agree on to be done together.
    shaping: tuple[str, ...]

    def __init__(self, instruction: Instruction) -> None:
        super().__init__(instruction)
        op = instruction.op
        assert isinstance(op, ref.MmaAsyncOp | ref.ConvAsyncOp)
        self._fields = Fields(instruction)
        self._negate = op.negate is not None
        self.layout, self.depth = op.layout.layout, op.depth.value.data
        self.elements = {"a": element_of(op.a_type), "b": element_of(op.b_type)}
        is_float = accumulates_floats(*(element.name for element in self.elements.values()))
        self._dtype = np.dtype(np.float32 if is_float else np.int32)

    @abstractmethod
    def operand(
        self, batch: Batch, squads: LaneSet, named: Mapping[str, Array], role: str
    ) -> Operand:
        """`named` has the operands of each squad, whose first lanes are `squads`."""

    def _of_squads(self, batch: Batch, name: str, value: Value) -> Array:
        values = batch.defined(value, "as an operand")
        if values.shape[-1] == 1:
            return values
        firsts = values[..., :: self.threads]
        if (differs := values != firsts.repeat(self.threads, -1)).any():
            message = f"the threads of a squad give different values for the operand '{name}'"
            raise batch.fault(FaultKind.WARP_MISUSE, message, first_lane(differs))
        return firsts

    def __call__(self, batch: Batch, /, *operands: Value) -> None:
        lanes = batch.lanes
        given = {name: value for name, value in self._fields(operands).items() if value is not None}
        named = {name: self._of_squads(batch, name, value) for name, value in given.items()}
        columns = [row for name in self.shaping for row in np.atleast_2d(named[name])]
        for _, positions in agreeing([named.get("accumulate", np.ones(1)), *columns]):
            if positions is None:
                self._multiply(batch, lanes, named)
            else:
                members = (positions[:, None] * self.threads + np.arange(self.threads)).ravel()
                some = {name: pick(value, positions) for name, value in named.items()}
                self._multiply(batch, lanes.subset(members), some)
        batch.grid.counters[self.counter] += lanes.size // self.threads

    def _accumulator(
        self, kind: AccessKind, lanes: LaneSet, named: Mapping[str, Array], name: str
    ) -> AccessRequest:
        pointer, origin = (
            each if len(each) == 1 else each.repeat(self.threads)
            for each in (named[name], named[f"{name}_origin"])
        )
        size = self.layout.elements * _ACCUMULATOR_BYTES
        return AccessRequest(
            kind, lanes, pointer, origin, size, _ACCUMULATOR_BYTES, Space.LOCAL, Agent.MULTIPLY
        )

    def _in_place(self, batch: Batch, lanes: LaneSet, named: Mapping[str, Array]) -> Array | None:
        """The memory of an accumulator that is added to, if it is all defined and in one piece.

        Then observers have been told of its read and its write.
        """
        pointer, origin = named["source"], named["source_origin"]
        pairs = (pointer, named["destination"]), (origin, named["destination_origin"])
        if batch.grid.compares_writes or not all(
            len(a) == len(b) == 1 and a == b for a, b in pairs
        ):
            return None
        buffer, size = batch.buffers.get(origin.item() >> WINDOW_SHIFT), self.layout.elements
        first, last = lanes.index.item(0), lanes.index.item(-1)
        if (
            buffer is None
            or buffer.defined is not None
            or buffer.generations is not None
            or buffer.pitch != size * _ACCUMULATOR_BYTES
            or last - first + 1 != lanes.size
        ):
            return None
        request = self._accumulator(AccessKind.READ, lanes, named, "source")
        ((read, _),) = access.locate(batch, request)
        for each in (read, replace(read, kind=AccessKind.WRITE)):
            for observer in batch.observers:
                observer.access(each)
        batch.grid.changes += 1
        return buffer.data.view(self._dtype).reshape(-1, size)[first : last + 1]

    def _multiply(self, batch: Batch, lanes: LaneSet, named: Mapping[str, Array]) -> None:
        if "squads" not in lanes.tables:
            lanes.tables["squads"] = lanes.subset(np.arange(0, lanes.size, self.threads))
        a, b = (self.operand(batch, lanes.tables["squads"], named, role) for role in "ab")
        undefined = undefined_fragments(a, b, self.layout)
        if named.get("accumulate", [True])[0]:
            if undefined is None and (in_place := self._in_place(batch, lanes, named)) is not None:
                accumulate(in_place, a, b, self.layout, negate=self._negate)
                batch.settle_buffers()
                return
            start = access.read(batch, self._accumulator(AccessKind.READ, lanes, named, "source"))
            fragments = as_bytes(start.items).view(self._dtype)
            if start.undefined is not None:
                in_start = as_bytes(start.undefined).view(np.uint32) != 0
                undefined = in_start if undefined is None else undefined | in_start
        else:
            fragments = np.zeros((lanes.size, self.layout.elements), self._dtype)
        accumulate(fragments, a, b, self.layout, negate=self._negate)
        request = self._accumulator(AccessKind.WRITE, lanes, named, "destination")
        items = item_type(request.size)
        mask = None if undefined is None else whole_mask(undefined, self._dtype).view(items)[:, 0]
        access.write(batch, request, Contents(fragments.view(items)[:, 0], mask, is_computed=True))
        batch.settle_buffers()

    @staticmethod
    def read_tile(
        batch: Batch,
        squads: LaneSet,
        pointers: tuple[Array, Array],
        offsets: Array,
        size: int,
        swizzle: Swizzle,
    ) -> tuple[Array, Array | None]:
        """The bytes at `offsets` from a (start, origin), and their undefined bits, by squad."""
        addresses = swizzle.apply(pointers[0][:, None] + offsets.ravel())
        request = AccessRequest(
            AccessKind.READ, squads, addresses, pointers[1], size, 1, Space.SHARED, Agent.MULTIPLY
        )
        request.swizzle = swizzle
        items, undefined, *_ = access.read(batch, request)
        shape = (squads.size, len(offsets), -1)

        def rows(found: Array) -> Array:
            return as_bytes(np.broadcast_to(found, (squads.size, offsets.size))).reshape(shape)

        return rows(items), None if undefined is None else rows(undefined)


@semantics(ref.MmaAsyncOp)
class _Sqmma(SquadMultiply):
    counter = "sqmma_ops"
    shaping = ("a_stride", "a_granularity", "b_stride", "b_granularity")

    def __init__(self, instruction: Instruction) -> None:
        super().__init__(instruction)
        op = op_of(instruction, ref.MmaAsyncOp)
        self._k_major = {"a": op.a_major.data is Major.ROW, "b": op.b_major.data is Major.COL}

    def operand(
        self, batch: Batch, squads: LaneSet, named: Mapping[str, Array], role: str
    ) -> Operand:
        element, k_major, start = self.elements[role], self._k_major[role], named[role]
        stride, granularity = (
            int(named[f"{role}_{each}"][0]) for each in ("stride", "granularity")
        )
        if stride not in LEADING_STRIDES or granularity not in GRANULARITIES:
            message = (
                f"the descriptor of {role.upper()} needs a stride in {LEADING_STRIDES} and a "
                f"granularity in {GRANULARITIES}, got {stride} and {granularity}"
            )
            raise batch.fault(FaultKind.INVALID_ACCESS, message)
        extent = self.layout.shape[0 if role == "a" else 1]
        rows, columns = (extent, self.depth) if k_major else (self.depth, extent)
        row_bytes = columns * element.bits // 8
        chunk = lowest_bit(row_bytes | stride | common_bits(start) | LARGEST_CHUNK)
        offsets = np.arange(rows)[:, None] * stride + np.arange(0, row_bytes, chunk)
        pointers, swizzle = (start, named[f"{role}_origin"]), Swizzle(granularity)
        data, undefined = self.read_tile(batch, squads, pointers, offsets, chunk, swizzle)
        if swizzle != (usual := operand_swizzle(element.bits, k_major=k_major)):
            message = (
                f"{role.upper()} is read with swizzle granularity {granularity}; vendor code gives "
                f"a {'K' if k_major else 'MN'}-major {element.name} operand {usual.granularity}"
            )
            batch.runtime.reporter.doubt(batch.fault(FaultKind.LAYOUT_MISMATCH, message))

        def by_row(tile: Array) -> Array:
            return elements_of(tile, element).swapaxes(1, 1 if k_major else 2)

        return Operand.of(by_row(data), element, None if undefined is None else by_row(undefined))


@semantics(ref.ConvAsyncOp)
class _Conv(SquadMultiply):
    counter = "conv_ops"
    shaping = ("params",)

    def _window(self, params: Mapping[str, list[int]], role: str) -> tuple[Array, Array, Array]:
        """For each row and tap: the offset in elements, if the row exists, and if it is inside."""
        _, *filter_extents, filters = params["weight_dims"]
        taps = np.indices(filter_extents).reshape(len(filter_extents), 1, -1)
        rows = np.arange(self.layout.shape[0 if role == "a" else 1])[:, None]
        if role == "b":
            places = np.broadcast_arrays(*taps, rows)
            offsets = np.tensordot(params["weight_strides"][1:], places, 1)
            return offsets, rows < filters, np.ones(offsets.shape, bool)
        _, *extents, images = params["input_dims"]
        coordinates, is_inside, exists = [], np.ones(1, bool), True
        for axis, (extent, stride) in enumerate(zip(extents, params["stride"], strict=True)):
            low, high = params["padding"][2 * axis : 2 * axis + 2]
            outputs = (extent + low + high - filter_extents[axis]) // stride + 1
            rows, pixel = np.divmod(rows, max(outputs, 1))
            coordinates.append(place := pixel * stride - low + taps[axis])
            is_inside, exists = is_inside & (place >= 0) & (place < extent), exists & (outputs > 0)
        places = np.broadcast_arrays(*coordinates, rows)
        offsets = np.tensordot(params["input_strides"][1:], places, 1)
        return offsets, exists & (rows < images), np.broadcast_to(is_inside, offsets.shape)

    def operand(
        self, batch: Batch, squads: LaneSet, named: Mapping[str, Array], role: str
    ) -> Operand:
        params = descriptors.CONV.unpack(named["params"][:, 0].tobytes())
        if params["magic"] != [descriptors.MAGIC]:
            message = "these convolution parameters did not come from the host's encoder"
            raise batch.fault(FaultKind.INVALID_ACCESS, message)
        element, size = self.elements[role], self.elements[role].bits // 8
        if prod(params["weight_dims"][1:-1]) > batch.launch.shared_bytes:
            message = f"weights of {params['weight_dims']} cannot fit in shared memory"
            raise batch.fault(FaultKind.OUT_OF_BOUNDS, message)
        offsets, exists, is_inside = self._window(params, role)
        channels = min(self.depth, params["input_dims"][0])
        bits = np.zeros((squads.size, *offsets.shape, channels), item_type(size))
        bits[:, exists & ~is_inside] = params["fill"][0] % 256**size
        undefined = np.zeros((squads.size, *offsets.shape), bool)
        if (is_read := exists & is_inside).any():
            is_swizzled = params["input_swizzle" if role == "a" else "weight_swizzle"][0]
            swizzle = operand_swizzle(element.bits, k_major=True) if is_swizzled else NO_SWIZZLE
            places = (offsets[is_read][:, None] + np.arange(channels)) * size
            pointers = named[role], named[f"{role}_origin"]
            data, missing = self.read_tile(batch, squads, pointers, places, size, swizzle)
            bits[:, is_read] = elements_of(data, element)
            undefined[:, is_read] = missing is not None and missing.any(axis=2)
        rows = bits.reshape(squads.size, len(offsets), -1)
        return Operand.of(rows, element, undefined if undefined.any() else None)
