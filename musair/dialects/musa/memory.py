"""Allocating, copying and setting memory from the host."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType, NoneAttr, i8
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryAllocEffect, MemoryFreeEffect, MemoryReadEffect, MemoryWriteEffect

from musair.dialects.base import SEGMENTS, Op, Value
from musair.dialects.musa.data_layout import size_of
from musair.dialects.musa.enums import Direction, DirectionAttr
from musair.dialects.musa.types import PointerType, Space, StreamType, space_of
from musair.dialects.traits import HostOnly, Varies, VariesBy, enclosing_function, runs_on_device
from musair.upstream.checks import require

Reference = MemRefType | PointerType

_ON_DEVICE = (Space.GLOBAL, Space.CONSTANT)
# The spaces of (source, destination).
_SIDES = {
    Direction.HOST_TO_HOST: ((Space.HOST,), (Space.HOST,)),
    Direction.HOST_TO_DEVICE: ((Space.HOST,), _ON_DEVICE),
    Direction.DEVICE_TO_HOST: (_ON_DEVICE, (Space.HOST,)),
    Direction.DEVICE_TO_DEVICE: (_ON_DEVICE, _ON_DEVICE),
    Direction.DEFAULT: ((Space.HOST, *_ON_DEVICE), (Space.HOST, *_ON_DEVICE)),
}


def static_bytes(reference: Attribute) -> int | None:
    """The size of a memref whose shape is static."""
    if not isinstance(reference, MemRefType) or DYNAMIC_INDEX in reference.get_shape():
        return None
    return prod(reference.get_shape()) * size_of(reference.element_type)


def verify_bytes_of(role: str, reference: Attribute, spaces: Sequence[Space]) -> None:
    """Checks a pointer or memref that the host treats as a plain run of bytes."""
    space = space_of(reference)
    require(
        space is Space.GENERIC or space in spaces,
        f"{role} must be in {' or '.join(spaces)} memory, got {reference}",
    )
    if isinstance(reference, MemRefType):
        size_of(reference.element_type)
        require(
            isinstance(reference.layout, NoneAttr),
            f"{role} must be a row-major memref with no layout, got {reference}; "
            "use musa.pointer_of and a byte count for a part of one",
        )


def verify_count(count: SSAValue | None, *references: SSAValue) -> None:
    require(
        count is not None or all(isinstance(each.type, MemRefType) for each in references),
        "a pointer has no size, so 'bytes' is needed",
    )


class _Allocation(Op):
    sizes = var_operand_def(IndexType)
    result = result_def(Reference)
    assembly_format = "`(` $sizes `)` attr-dict `:` type($result)"

    def __init__(self, type: Reference, sizes: Sequence[Value] = ()) -> None:
        self._init(type, sizes=sizes)

    def _verify_in(self, space: Space) -> None:
        type = self.result.type
        verify_bytes_of("the result", type, [space])
        wanted = type.get_shape().count(DYNAMIC_INDEX) if isinstance(type, MemRefType) else 1
        require(
            len(self.sizes) == wanted,
            f"{type} needs {wanted} size operands, got {len(self.sizes)}",
        )


@irdl_op_definition
class MallocOp(_Allocation):
    """Allocates global memory on the current device. It is not zeroed.

    A memref takes its dynamic extents, and a pointer its size in bytes. Device code may
    allocate too, by pointer; each thread then gets an allocation of its own.

    Example:
        %rows = musa.malloc(%n) : memref<?x64xf32, 1>
    """

    name = "musa.malloc"
    traits = traits_def(MemoryAllocEffect(), VariesBy(Varies.BY_THREAD))

    def verify_(self) -> None:
        self._verify_in(Space.GLOBAL)
        function = enclosing_function(self)
        require(
            isinstance(self.result.type, PointerType)
            or not (function and runs_on_device(function)),
            "device code allocates by pointer, not by memref",
        )


@irdl_op_definition
class MallocHostOp(_Allocation):
    """Allocates pinned host memory, which kernels can reach and which is copied asynchronously.

    Example:
        %staging = musa.malloc_host() : memref<1024xf32>
    """

    name = "musa.malloc_host"
    traits = traits_def(HostOnly(), MemoryAllocEffect())

    def verify_(self) -> None:
        self._verify_in(Space.HOST)


class _Release(Op):
    memory = operand_def(Reference)
    assembly_format = "$memory attr-dict `:` type($memory)"

    def __init__(self, memory: Value) -> None:
        self._init(memory=memory)


@irdl_op_definition
class FreeOp(_Release):
    """Frees what `musa.malloc` gave. On the host it first waits for the device.

    Example:
        musa.free %rows : memref<?x64xf32, 1>
    """

    name = "musa.free"
    traits = traits_def(MemoryFreeEffect(), MemoryWriteEffect())

    def verify_(self) -> None:
        verify_bytes_of("the operand", self.memory.type, [Space.GLOBAL])


@irdl_op_definition
class FreeHostOp(_Release):
    """Frees what `musa.malloc_host` gave, after waiting for the device.

    Example:
        musa.free_host %staging : memref<1024xf32>
    """

    name = "musa.free_host"
    traits = traits_def(HostOnly(), MemoryFreeEffect(), MemoryWriteEffect())

    def verify_(self) -> None:
        verify_bytes_of("the operand", self.memory.type, [Space.HOST])


@irdl_op_definition
class MemcpyOp(Op):
    """Copies a whole memref, or `bytes` bytes. With a stream, the host does not wait for it.

    Example:
        musa.memcpy host_to_device %to, %from : memref<8xf32, 1>, memref<8xf32>
    """

    name = "musa.memcpy"
    direction = prop_def(DirectionAttr)
    destination = operand_def(Reference)
    source = operand_def(Reference)
    bytes = opt_operand_def(IndexType)
    stream = opt_operand_def(StreamType)
    irdl_options = SEGMENTS
    traits = traits_def(HostOnly(), MemoryReadEffect(), MemoryWriteEffect())
    assembly_format = (
        "$direction $destination `,` $source (`bytes` $bytes^)? (`stream` $stream^)? attr-dict "
        "`:` type($destination) `,` type($source)"
    )

    def __init__(
        self,
        direction: Direction,
        destination: Value,
        source: Value,
        *,
        bytes: Value | None = None,
        stream: Value | None = None,
    ) -> None:
        self._init(
            direction=direction, destination=destination, source=source, bytes=bytes, stream=stream
        )

    def verify_(self) -> None:
        direction = self.direction.data
        sources, destinations = _SIDES[direction]
        verify_bytes_of(f"the source of a {direction} copy", self.source.type, sources)
        verify_bytes_of(
            f"the destination of a {direction} copy", self.destination.type, destinations
        )
        verify_count(self.bytes, self.destination, self.source)
        to, of = static_bytes(self.destination.type), static_bytes(self.source.type)
        require(
            self.bytes is not None or to is None or of is None or to == of,
            f"the source has {of} bytes and the destination {to}; give 'bytes' to copy a part",
        )


@irdl_op_definition
class MemsetOp(Op):
    """Sets each byte of a memref in global memory, or the first `bytes` bytes, to one value.

    Example:
        musa.memset %counts, %zero : memref<256xi32, 1>
    """

    name = "musa.memset"
    destination = operand_def(Reference)
    value = operand_def(i8)
    bytes = opt_operand_def(IndexType)
    stream = opt_operand_def(StreamType)
    irdl_options = SEGMENTS
    traits = traits_def(HostOnly(), MemoryWriteEffect())
    assembly_format = (
        "$destination `,` $value (`bytes` $bytes^)? (`stream` $stream^)? attr-dict "
        "`:` type($destination)"
    )

    def __init__(
        self,
        destination: Value,
        value: Value,
        *,
        bytes: Value | None = None,
        stream: Value | None = None,
    ) -> None:
        self._init(destination=destination, value=value, bytes=bytes, stream=stream)

    def verify_(self) -> None:
        verify_bytes_of("the destination", self.destination.type, _ON_DEVICE)
        verify_count(self.bytes, self.destination)
