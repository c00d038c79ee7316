"""The buffers that a launch is given, under the names and in the shapes that its author knows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, SSAValue

from musair.analysis.launch_tensors import ViewedTensor
from musair.analysis.strided import reach
from musair.diagnostics import InputError, Position
from musair.dialects import musa, ref
from musair.dialects.hints import PRINT_LOCK
from musair.dialects.musa.data_layout import is_aggregate
from musair.hardware.descriptors import ELEMENT_BYTES, MAGIC, TENSOR
from musair.runtime.arrays import Array
from musair.runtime.formats import format_of
from musair.runtime.image import Extents, Image, Kernel
from musair.runtime.launch_memrefs import PassedMemref, Shape, passed_memrefs, passed_tensors
from musair.runtime.memory import DEFINED, AddressSpace, Allocation

_BYTE = builtin.IntegerType(8, builtin.Signedness.UNSIGNED)
_POINTER_BYTES = 8
_FLOATS: dict[str, Attribute] = {
    str(type): type
    for type in (
        *(builtin.f16, builtin.bf16, builtin.f32, builtin.tf32, builtin.f64),
        *(builtin.Float8E4M3FNType(), builtin.Float8E5M2Type()),
    )
}


class _Runtime(Protocol):
    memory: AddressSpace
    position: Position | None

    def symbol(self, image: Image, name: str) -> Allocation: ...


class Launch(Protocol):
    """What listeners may ask of the runtime's launch, whose module imports theirs."""

    kernel: Kernel
    grid: Extents
    block: Extents
    arguments: Sequence[bytes]

    @property
    def runtime(self) -> _Runtime: ...


@dataclass(frozen=True)
class LaunchBuffer:
    """Elements of type `element`, the first of which is `start` bytes into `allocation`.

    No other buffer of the launch has its `name`. `parameter` is the number of the kernel's
    parameter at the last level, or None for a variable. `strides` count bytes. The elements of a
    buffer whose type is not known are bytes, and those of a vector or a struct are its last axes.
    """

    name: str
    parameter: int | None
    allocation: Allocation
    element: Attribute
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def dtype(self) -> np.dtype[Any]:
        held = format_of(self.element).dtype
        is_unsigned = str(self.element).startswith("ui") and held.kind == "i"
        return np.dtype(f"u{held.itemsize}") if is_unsigned else held

    @property
    def type_text(self) -> str:
        return "x".join(map(str, [*self.shape, self.element]))

    @cached_property
    def span(self) -> range:
        """From its lowest byte in the allocation to its highest."""
        if 0 in self.shape:
            return range(self.start, self.start)
        low, high = reach(self.shape, self.strides)
        return range(self.start + low, self.start + high + self.dtype.itemsize)

    def offset_of(self, index: Sequence[int]) -> int:
        """The byte of the allocation at which an element starts."""
        return self.start + sum(i * step for i, step in zip(index, self.strides, strict=True))

    def _bytes_in(self, memory: Array) -> Array:
        """The last axis has each element's bytes."""
        shape = (*self.shape, self.dtype.itemsize)
        if not self.span or self.allocation.is_freed:
            return np.zeros(shape, np.uint8)
        # The stride of a dimension of size 1 may be too large for NumPy.
        strides = [step * (size > 1) for size, step in zip(self.shape, self.strides, strict=True)]
        return np.ndarray(shape, np.uint8, memory, self.start, (*strides, 1))

    def read(self) -> Array:
        """A copy of what it holds now."""
        data = self._bytes_in(self.allocation.data).copy()
        if self.dtype == bool:
            data &= 1
        return data.view(self.dtype).reshape(self.shape)

    def undefined(self) -> Array | None:
        """Which elements have an undefined bit now, or None if none is known to."""
        if self.allocation.is_freed:
            return np.ones(self.shape, bool)
        if self.allocation.defined is None:
            return None
        needed = 1 if self.dtype == bool else DEFINED
        found = np.asarray((self._bytes_in(self.allocation.defined) & needed != needed).any(-1))
        return found if found.any() else None


class _Place(NamedTuple):
    allocation: Allocation
    start: int


class _Upload(NamedTuple):
    name: str
    shape: Shape


def _scalar_in(type: Attribute) -> Attribute:
    """The type of an array's entries: for what NumPy cannot hold, bytes."""
    scalar = type.element_type if isinstance(type, builtin.VectorType) else type
    try:
        format = format_of(scalar)
    except InputError:
        return _BYTE
    is_packed = scalar is not type and format.bits < 8 * format.size
    return _BYTE if is_aggregate(scalar) or is_packed else scalar


def _rest_of(name: str, parameter: int | None, place: _Place, type: Attribute) -> LaunchBuffer:
    """All from a pointer to the end of its allocation."""
    element = _scalar_in(type)
    size = musa.size_of(element)
    count = max(place.allocation.size - place.start, 0) // size if place.start >= 0 else 0
    return LaunchBuffer(name, parameter, place.allocation, element, place.start, (count,), (size,))


def _shaped(
    name: str, parameter: int | None, place: _Place, type: Attribute, shape: Shape | None
) -> LaunchBuffer:
    """A shape that is unknown, or that leaves the allocation, gives what a pointer would."""
    rest = _rest_of(name, parameter, place, type)
    if shape is None or min(shape.sizes, default=0) < 0:
        return rest
    size, scalar_size = musa.size_of(type), rest.dtype.itemsize
    inner: Sequence[int] = ()
    if rest.element != type:
        is_vector = isinstance(type, builtin.VectorType) and rest.element == type.element_type
        inner = format_of(type).shape if is_vector else (size,)
    strides = (
        *(stride * size for stride in shape.strides),
        *(stride * scalar_size for stride in Shape.dense(inner).strides),
    )
    start = place.start + shape.offset * size
    buffer = replace(rest, start=start, shape=(*shape.sizes, *inner), strides=strides)
    fits = buffer.span.start >= 0 and buffer.span.stop <= place.allocation.size
    return buffer if fits or not buffer.span else rest


def _described(name: str, parameter: int, place: _Place, packed: bytes) -> LaunchBuffer | None:
    """The tensor of the descriptor at the start of `packed`, if there is one."""
    fields = TENSOR.unpack(packed)
    (code,), (rank,) = fields["element_type"], fields["rank"]
    if fields["magic"] != [MAGIC] or code >= len(ELEMENT_BYTES):
        return None
    spelling, size = list(ELEMENT_BYTES.items())[code]
    sign = builtin.Signedness.UNSIGNED if spelling[0] == "u" else builtin.Signedness.SIGNLESS
    element = _FLOATS.get(spelling) or builtin.IntegerType(8 * size, sign)
    halves = zip(fields["strides_low"], fields["strides_high"], strict=True)
    strides = [size, *(low | high << 32 for low, high in halves)][:rank]
    sizes = [extent + 1 for extent in fields["extents_minus_one"][:rank]]
    shape = None
    if fields["interleave"] == [0] and not any(stride % size for stride in strides):
        shape = Shape(0, (*sizes[::-1],), (*(stride // size for stride in strides[::-1]),))
    return _shaped(name, parameter, place, element, shape)


def _accessed_types(kernel: Kernel) -> dict[int, Attribute]:
    """For each parameter through which the kernel reads or writes just one type, that type."""
    flat = kernel.flat
    seen: dict[int, set[Attribute]] = defaultdict(set)
    for instruction in flat.instructions():
        op = instruction.op
        if isinstance(op, ref.LoadOp | ref.GatherOp | ref.AtomicOp | ref.AtomicCasOp):
            type = op.result.type
        elif isinstance(op, ref.StoreOp | ref.ScatterOp):
            type = op.value.type
        else:
            continue
        pointer = instruction.operands[list(op.operands).index(op.pointer)]
        seen[flat.origin_of(pointer)].add(_scalar_in(type))
    parameters = enumerate(flat.basic_blocks[0].parameters)
    return {number: seen[each].pop() for number, each in parameters if len(seen[each]) == 1}


def _covers(outer: LaunchBuffer, inner: LaunchBuffer) -> bool:
    is_within = outer.span.start <= inner.span.start and inner.span.stop <= outer.span.stop
    return outer.allocation is inner.allocation and is_within


def _apart(buffers: Sequence[LaunchBuffer]) -> Iterator[LaunchBuffer]:
    """Tells those of one name by their parameters."""
    counts, taken = Counter(each.name for each in buffers), set()
    for each in buffers:
        name = each.name
        if counts[name] > 1:
            name += ".variable" if each.parameter is None else f".param{each.parameter}"
        while name in taken:
            name += "_"
        taken.add(name)
        yield replace(each, name=name)


class BufferFinder:
    """A buffer's name is the first that there is of: its parameter's; that of its tensor; that of
    the host's memref, or of one that this is a view of; that of the memref that was uploaded
    into it; `paramN`.

    It has the shape of the value whose name it bears.
    """

    def __init__(self) -> None:
        self._uploads: dict[int, _Upload] = {}
        self._types: dict[Kernel, dict[int, Attribute]] = {}

    def note_copy(self, address: int, name: str | None, sizes: Sequence[int]) -> None:
        """The host has copied a memref of this name and shape to `address`."""
        self._uploads.pop(address, None)
        if name:
            self._uploads[address] = _Upload(name, Shape.dense(sizes))

    def buffers_of(self, launch: Launch, op: musa.LaunchOp | None) -> list[LaunchBuffer]:
        """In the order of the parameters, and then the variables."""
        memrefs = passed_memrefs(op, launch.arguments) if op else {}
        tensors = passed_tensors(op, memrefs) if op else {}
        buffers: list[LaunchBuffer] = []
        for number, parameter in enumerate(launch.kernel.op.body.blocks[0].args):
            if isinstance(parameter.type, musa.PointerType):
                given, tensor = memrefs.get(number), tensors.get(number)
                for found in self._pointed_to(launch, parameter, number, given, tensor):
                    # A kernel made from linalg may have several views of one tensor.
                    if not (tensor and found in (replace(b, parameter=number) for b in buffers)):
                        buffers.append(found)
            elif is_aggregate(parameter.type):
                # Lowering passes a descriptor beside the memref that it describes.
                for found in self._inside(launch, parameter, number):
                    if not any(_covers(each, found) for each in buffers):
                        buffers.append(found)
        return list(_apart([*buffers, *self._variables(launch)]))

    def _place(self, launch: Launch, packed: bytes) -> _Place | None:
        address = int.from_bytes(packed[:_POINTER_BYTES], "little")
        allocation = launch.runtime.memory.find(address)
        return _Place(allocation, address - allocation.base) if allocation else None

    def _pointed_to(
        self,
        launch: Launch,
        parameter: SSAValue,
        number: int,
        given: PassedMemref | None,
        tensor: ViewedTensor | None,
    ) -> Iterator[LaunchBuffer]:
        if (place := self._place(launch, launch.arguments[number])) is None:
            return
        name, kernel = parameter.name_hint, launch.kernel
        if given is None:
            if kernel not in self._types:
                self._types[kernel] = _accessed_types(kernel)
            type = self._types[kernel].get(number, _BYTE)
            yield _rest_of(name or place.allocation.name, number, place, type)
            return
        shape = given.shape
        if name is None:
            name, shape = self._host_name(launch, number, given, place)
            if tensor:
                name = tensor.name or f"param{number}"
                shape = Shape.dense(tensor.shape) if min(tensor.shape, default=0) >= 0 else shape
        yield _shaped(name, number, place, given.type.element_type, shape)

    def _host_name(
        self, launch: Launch, number: int, given: PassedMemref, place: _Place
    ) -> tuple[str, Shape | None]:
        for view in given.views():
            if view.name_hint:
                return view.name_hint, given.shape_of(view) or given.shape
        address = place.allocation.base + place.start
        # What a kernel writes is no longer what was uploaded: the buffer may have been reused.
        if number in (launch.kernel.written_parameters or ()):
            self._uploads.pop(address, None)
        return self._uploads.get(address) or (f"param{number}", given.shape)

    def _inside(self, launch: Launch, parameter: SSAValue, number: int) -> Iterator[LaunchBuffer]:
        """What a descriptor or a struct points to. No number in it looks like an address."""
        packed = launch.arguments[number]
        is_descriptor = isinstance(parameter.type, musa.TensorDescType)
        for at in range(0, 1 if is_descriptor else len(packed) - 7, _POINTER_BYTES):
            if place := self._place(launch, packed[at:]):
                name = (is_descriptor and parameter.name_hint) or place.allocation.name
                described = _described(name, number, place, packed[at:])
                yield described or _rest_of(name, number, place, _BYTE)

    def _variables(self, launch: Launch) -> Iterator[LaunchBuffer]:
        image = launch.kernel.image
        ops = (instruction.op for instruction in launch.kernel.flat.instructions())
        used = (op.symbol.root_reference.data for op in ops if isinstance(op, musa.SymbolAddressOp))
        for name in dict.fromkeys(used):
            symbol = image.symbols[name]
            assert isinstance(symbol, musa.SymbolOp)
            is_data = symbol.readonly is None and name != PRINT_LOCK
            if is_data and symbol.space is not musa.Space.SHARED:
                place = _Place(launch.runtime.symbol(image, name), 0)
                shape = Shape.dense(symbol.type.get_shape())
                yield _shaped(name, None, place, symbol.type.element_type, shape)
