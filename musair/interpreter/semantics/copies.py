"""TME copies, as bulk array operations over all the blocks that issue one.

They take effect at once. Only the checker sees them as in flight.
"""

from collections.abc import Callable
from functools import partial
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from musair.diagnostics import Fault, FaultKind
from musair.dialects import ref
from musair.dialects.musa import Space
from musair.dialects.ref.copies import IM2COL_LISTS
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields
from musair.hardware.descriptors import MIN_BOX_BYTES
from musair.hardware.swizzle import NO_SWIZZLE, TILE_ALIGNMENT, Swizzle
from musair.interpreter import access
from musair.interpreter.access import AccessRequest, Contents
from musair.interpreter.batch import Batch
from musair.interpreter.lanes import LaneSet
from musair.interpreter.observer import Agent
from musair.interpreter.semantics.blocks import of_warps
from musair.interpreter.semantics.descriptors import decode_im2col, decode_tensor
from musair.interpreter.semantics.table import Run, agreeing, semantics
from musair.interpreter.values import Undefined, Value
from musair.runtime.arrays import Array, as_bytes, common_bits, item_type, lowest_bit
from musair.runtime.buffers import LARGEST_CHUNK
from musair.runtime.memory import SHARED_ADDRESS_MASK
from musair.runtime.shadow import AccessKind

# An array, or a list of them, for each operand: one entry for each warp that issues the copy.
_Operands = dict[str, Any]


class _Rows(NamedTuple):
    """For each warp and each row of its tile: where the tensor's row starts, and if it exists."""

    offsets: Array
    exists: Array


def _rows_at(named: _Operands, coordinates: list[Array]) -> _Rows:
    offsets, exists = np.zeros((1, 1), np.int64), np.ones((1, 1), bool)
    for place, extent, stride in zip(coordinates, named["dims"][1:], named["strides"], strict=True):
        offsets = offsets + place * stride[:, None]
        exists = exists & (place >= 0) & (place < extent[:, None])
    return _Rows(offsets, exists)


def _box_rows(named: _Operands, box: list[int]) -> _Rows:
    within = np.unravel_index(np.arange(prod(box[1:])), box[1:] or [1], order="F")
    return _rows_at(
        named, [at[:, None] + row for at, row in zip(named["at"][1:], within, strict=False)]
    )


def _im2col_rows(named: _Operands, box: list[int]) -> _Rows:
    *first, image = (each[:, None] for each in named["at"][1:])
    carry, coordinates = np.arange(box[1])[None, :], []
    for axis, start in enumerate(first):
        tap, extent, padding, step, dilation = (named[name][axis][:, None] for name in IM2COL_LISTS)
        carry, pixel = np.divmod(start + carry, np.maximum(extent, 1))
        coordinates.append(pixel * step - padding + tap * dilation)
    return _rows_at(named, [*coordinates, image + carry])


def _map(function: Callable[[Any], Array], named: _Operands) -> _Operands:
    return {
        name: [function(each) for each in value] if isinstance(value, list) else function(value)
        for name, value in named.items()
        if value is not None
    }


class _Copy:
    """The copies of some warps, at most one of each block, that agree on box and swizzle."""

    def __init__(
        self, batch: Batch, warps: LaneSet, named: _Operands, element: int, box: list[int]
    ) -> None:
        self.batch = batch
        self.warps = warps
        self.named = named
        self.element = element
        self.box = box
        self.size = prod(box) * element
        self.swizzle = NO_SWIZZLE
        if named["swizzle"] and named["swizzle"][0][0]:
            self.swizzle = Swizzle(*(int(each[0]) for each in named["swizzle"]))

    def _fault(self, kind: FaultKind, message: str, position: int = 0) -> Fault:
        self.batch.lanes = self.warps
        return self.batch.fault(kind, message, position)

    def _check(self) -> None:
        if problem := self.swizzle.problem():
            raise self._fault(FaultKind.INVALID_ACCESS, problem)
        if self.element not in (1, 2, 4, 8):
            message = f"an element has 1, 2, 4 or 8 bytes, got {self.element}"
            raise self._fault(FaultKind.INVALID_ACCESS, message)
        if min(self.box) < 1 or self.size < MIN_BOX_BYTES:
            message = (
                f"a TME copy needs a box of at least {MIN_BOX_BYTES} bytes, "
                f"got {self.box} with elements of {self.element}"
            )
            raise self._fault(FaultKind.INVALID_ACCESS, message)
        if self.size > self.batch.launch.shared_bytes:
            message = (
                f"a TME copy of {self.size} bytes, a box of {self.box}, does not fit in the "
                f"block's {self.batch.launch.shared_bytes} bytes of shared memory"
            )
            raise self._fault(FaultKind.OUT_OF_BOUNDS, message)
        needed = TILE_ALIGNMENT if self.swizzle.granularity else self.element
        addresses = self.named["shared"] & SHARED_ADDRESS_MASK
        if (is_misaligned := addresses % needed != 0).any():
            first = int(np.argmax(is_misaligned))
            message = (
                f"a tile with {self.swizzle} must start at a multiple of {needed} bytes, "
                f"but its shared address is {addresses[first]}"
            )
            raise self._fault(FaultKind.MISALIGNED, message, first)

    def _requests(
        self, rows: _Rows, agent: Agent
    ) -> tuple[AccessRequest, AccessRequest, Array | None]:
        """The shared side, the global side, and which chunks the tensor has, unless all."""
        named, element = self.named, self.element
        row_bytes, start, end = (
            self.box[0] * element,
            named["at"][0] * element,
            named["dims"][0] * element,
        )
        is_clipped = bool(((start < 0) | (start + row_bytes > end)).any())
        edges = common_bits(start | end) if is_clipped else 0
        chunk = lowest_bit(row_bytes | common_bits(named["shared"]) | edges | LARGEST_CHUNK)
        columns = start[:, None, None] + np.arange(0, row_bytes, chunk)
        shape = (self.warps.size, prod(self.box[1:]), row_bytes // chunk)
        starts = (named["base"][:, None] + rows.offsets) + start[:, None]
        exists = None
        if is_clipped or not rows.exists.all():
            exists = rows.exists[:, :, None] & (columns >= 0) & (columns < end[:, None, None])
            exists = np.broadcast_to(exists, shape).reshape(shape[0], -1)
        tile = (
            named["shared"][:1]
            if (named["shared"] == named["shared"][0]).all()
            else named["shared"]
        )
        in_tile = self.swizzle.apply(tile[:, None] + np.arange(0, self.size, chunk))
        barriers = None
        kinds = [AccessKind.READ, AccessKind.WRITE]
        if agent is Agent.LOAD:
            barriers = np.zeros(self.batch.geometry.blocks, np.int64)
            barriers[self.warps.block] = named["barrier"]
            kinds.reverse()
        sides = (
            (in_tile, named["shared_origin"], Space.SHARED, self.swizzle),
            (starts, named["base_origin"], Space.GLOBAL, None),
        )
        shared, tensor = (
            AccessRequest(
                kind, self.warps, addresses, origin, chunk, 1, space, agent, barriers, swizzle
            )
            for kind, (addresses, origin, space, swizzle) in zip(kinds, sides, strict=True)
        )
        tensor.row_length = shape[2]
        is_whole = exists is None and agent is Agent.LOAD
        return shared, tensor if is_whole else tensor.apart(), exists

    def _fill(self, chunk: int) -> Array:
        pattern = as_bytes(self.named.get("fill", np.zeros(1, np.int64)))[:, : self.element]
        return np.tile(pattern, chunk // self.element).view(item_type(chunk))

    def run(self) -> None:
        self._check()
        batch, ids = self.batch, self.named.get("barrier")
        find_rows = _im2col_rows if "tap" in self.named else _box_rows
        rows = find_rows(self.named, self.box)
        batch.grid.counters["tme_bytes"] += self.size * self.warps.size
        if ids is None:
            shared, tensor, exists = self._requests(rows, Agent.STORE)
            contents = access.read(batch, shared)
            if exists is None:
                access.write(batch, tensor, contents, self._undefined(contents))
            else:
                access.write_where(batch, tensor, exists, contents, self._undefined(contents))
            return
        batch.phases.use(self.warps, ids)
        shared, tensor, exists = self._requests(rows, Agent.LOAD)
        if exists is None:
            contents = access.read(batch, tensor)
        else:
            contents = access.read_where(batch, tensor, exists, self._fill(tensor.size))
        access.write(batch, shared, contents)
        batch.phases.deliver(self.warps, ids, self.size)

    def _undefined(self, contents: Contents) -> Undefined | None:
        """Stands for a tile's undefined bits in a report."""
        if contents.undefined is None:
            return None
        lanes = np.zeros(self.batch.lanes.size, np.uint8)
        leaders = self.warps.positions_in(self.batch.lanes)
        lanes[leaders] = as_bytes(contents.undefined).any(axis=(1, 2))
        return Undefined(lanes, lanes, self.batch.instruction, contents.is_computed)


@semantics(ref.BoxCopyOp, ref.Im2colCopyOp, ref.TensorCopyOp, ref.TensorIm2colOp)
def _copy(instruction: Instruction) -> Run:
    fields = Fields(instruction)
    # The latest descriptor that all lanes agreed on, and what it holds. Arrays never change.
    latest: Value = None
    decoded: _Operands = {}

    def tensor_of(batch: Batch, descriptor: Value, rank: int) -> _Operands:
        nonlocal latest, decoded
        if descriptor is latest:
            return decoded
        tensor = decode_tensor(batch, descriptor, rank)
        if type(descriptor) is not Undefined and descriptor.shape[-1] == 1:
            latest, decoded = descriptor, tensor
        return tensor

    def run(batch: Batch, *operands: Value) -> None:
        given = fields(operands)
        if "descriptor" in given:
            given |= tensor_of(batch, given.pop("descriptor"), len(given["at"]))
        if "params" in given:
            given |= decode_im2col(batch, given.pop("params"), len(given["tap"]))
        for warps in batch.lanes.turns:
            named = _map(partial(of_warps, batch, warps), given)
            rank = len(named["box"])
            shape = [named["element_bytes"], *named["box"], *named["swizzle"]]
            for (element, *rest), positions in agreeing(shape):
                if positions is None:
                    _Copy(batch, warps, named, element, rest[:rank]).run()
                else:
                    some = _map(itemgetter(positions), named)
                    _Copy(batch, warps.subset(positions), some, element, rest[:rank]).run()

    return run
