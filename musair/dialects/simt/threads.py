"""Kernels, ids, memory and printing."""

from xdsl.dialects.builtin import DYNAMIC_INDEX, I64, IntegerAttr, MemRefType, StringAttr, i32
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, result_def, traits_def
from xdsl.traits import MemoryAllocEffect, MemoryWriteEffect, Pure

from musair.dialects.base import Op, Value, require_among, require_power_of_two
from musair.dialects.common import thread_ops
from musair.dialects.common.buffers import BufferBase, DynamicSharedBase
from musair.dialects.common.kernel import KernelBase
from musair.dialects.musa.data_layout import alignment_of, size_of
from musair.dialects.musa.memory import Reference, static_bytes, verify_bytes_of
from musair.dialects.musa.types import PointerType, Space, space_of
from musair.dialects.traits import DeviceOnly, Launchable, Varies, VariesBy
from musair.hardware.descriptors import PREFETCH_BYTES
from musair.upstream.checks import require

# Vector accesses and TME copies need more than an element's own alignment.
DEFAULT_SHARED_ALIGNMENT = 16
_BUFFER_FORMAT = "custom<OptionalString>($label) (`align` $align^)?"


@irdl_op_definition
class KernelOp(KernelBase):
    """A kernel whose body runs once per thread.

    The attribute `musa.max_threads` is its launch bound, and `musa.restrict` on a parameter says
    that nothing else aliases it. It may call a `func.func` that has the attribute `musa.device`.

    Example:
        simt.kernel @nothing(%x: memref<?xf32, 1> {musa.restrict}) {
          simt.return
        }
    """

    name = "simt.kernel"
    traits = traits_def(Launchable(takes_block=True))


@irdl_op_definition
class ReturnOp(thread_ops.ReturnBase):
    """Ends the thread.

    Example:
        simt.return
    """

    name = "simt.return"


@irdl_op_definition
class ThreadIdOp(thread_ops.ThreadIdBase):
    """The thread's place in its block, as an i32 or an index.

    Example:
        %t = simt.thread_id x : index
    """

    name = "simt.thread_id"


@irdl_op_definition
class BlockIdOp(thread_ops.BlockIdBase):
    """The block's place in the grid.

    Example:
        %b = simt.block_id y : i32
    """

    name = "simt.block_id"


@irdl_op_definition
class BlockDimOp(thread_ops.BlockDimBase):
    """An extent of the block, in threads.

    Example:
        %threads = simt.block_dim x : index
    """

    name = "simt.block_dim"


@irdl_op_definition
class GridDimOp(thread_ops.GridDimBase):
    """An extent of the grid, in blocks.

    Example:
        %blocks = simt.grid_dim x : index
    """

    name = "simt.grid_dim"


@irdl_op_definition
class WarpSizeOp(Op):
    """The target's lanes per warp, as an i32.

    Example:
        %lanes = simt.warp_size
    """

    name = "simt.warp_size"
    result = result_def(i32)
    traits = traits_def(DeviceOnly(), Pure(), VariesBy(Varies.NEVER))
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init(i32)


class _Buffer(Op):
    label = opt_prop_def(StringAttr)
    align = opt_prop_def(IntegerAttr[I64])
    traits = traits_def(DeviceOnly(), MemoryAllocEffect())

    def _verify_static(self, type: MemRefType, *spaces: Space) -> None:
        verify_bytes_of("the result", type, spaces)
        require(static_bytes(type) is not None, f"the result needs a static shape, got {type}")
        require_power_of_two("'align'", self.align)


@irdl_op_definition
class SharedOp(_Buffer, BufferBase):
    """A buffer in shared memory (space 3) or the unified buffer (space 6). It starts undefined.

    A block has one for each such op, however often the op runs. `offset` fixes its real address;
    buffers whose ranges overlap then share their bytes. The optional string names it in reports.

    Example:
        %tile = simt.shared "tile" align 4096 : memref<64x64xf16, 3>
    """

    name = "simt.shared"
    offset = opt_prop_def(IntegerAttr[I64])
    result = result_def(MemRefType)
    traits = traits_def(VariesBy(Varies.BY_BLOCK))
    assembly_format = f"{_BUFFER_FORMAT} (`offset` $offset^)? attr-dict `:` type($result)"

    def __init__(
        self,
        type: MemRefType,
        *,
        label: str | None = None,
        align: int | None = None,
        offset: int | None = None,
    ) -> None:
        self._init(type, label=label, align=align, offset=offset)

    @property
    def size(self) -> int:
        return static_bytes(self.result.type) or 0

    @property
    def element_bytes(self) -> int:
        return size_of(self.result.type.element_type)

    @property
    def alignment(self) -> int:
        if self.align is not None:
            return self.align.value.data
        return max(DEFAULT_SHARED_ALIGNMENT, alignment_of(self.result.type.element_type))

    def verify_(self) -> None:
        self._verify_static(self.result.type, Space.SHARED, Space.UBUF)
        if self.offset is not None:
            offset = self.offset.value.data
            require(
                offset >= 0 and offset % self.alignment == 0,
                f"'offset' must be 0 or a positive multiple of {self.alignment}, got {offset}",
            )


@irdl_op_definition
class DynamicSharedOp(_Buffer, DynamicSharedBase):
    """The shared memory whose size the launch gives. All such ops name the same bytes.

    Example:
        %rest = simt.dynamic_shared align 16 : !musa.ptr<shared>
    """

    name = "simt.dynamic_shared"
    result = result_def(Reference)
    traits = traits_def(VariesBy(Varies.BY_BLOCK))
    assembly_format = f"{_BUFFER_FORMAT} attr-dict `:` type($result)"

    def __init__(
        self, type: Reference, *, label: str | None = None, align: int | None = None
    ) -> None:
        self._init(type, label=label, align=align)

    @property
    def alignment(self) -> int:
        return DEFAULT_SHARED_ALIGNMENT if self.align is None else self.align.value.data

    def verify_(self) -> None:
        type = self.result.type
        verify_bytes_of("the result", type, [Space.SHARED])
        require(space_of(type) is Space.SHARED, f"the result must be shared, got {type}")
        require(
            not isinstance(type, MemRefType) or type.get_shape() == (DYNAMIC_INDEX,),
            f"the result must be a pointer or a memref with one dynamic extent, got {type}",
        )
        require_power_of_two("'align'", self.align)


@irdl_op_definition
class LocalOp(_Buffer):
    """An array that each thread has for itself (space 5). It is undefined each time the op runs.

    Example:
        %window = simt.local : memref<9xf32, 5>
    """

    name = "simt.local"
    result = result_def(MemRefType)
    traits = traits_def(VariesBy(Varies.BY_THREAD))
    assembly_format = f"{_BUFFER_FORMAT} attr-dict `:` type($result)"

    def __init__(
        self, type: MemRefType, *, label: str | None = None, align: int | None = None
    ) -> None:
        self._init(type, label=label, align=align)

    def verify_(self) -> None:
        self._verify_static(self.result.type, Space.LOCAL)


@irdl_op_definition
class LoadOp(thread_ops.LoadBase):
    """Reads a value. The address must be a multiple of `align`, or of the type's alignment.

    Threads may poll a flag with a `volatile` load, but it is not atomic. With an `order` it is,
    for the threads in its `scope`, which is `device` by default.

    Example:
        %xyzw = simt.load %p : !musa.ptr<global> -> vector<4xf32>
        %ready = simt.load %flag scope system order acquire : !musa.ptr<global> -> i32
    """

    name = "simt.load"


@irdl_op_definition
class StoreOp(thread_ops.StoreBase):
    """Writes a value. `align`, `volatile`, `scope` and `order` are as for `simt.load`.

    Example:
        simt.store volatile %one, %flag : i32, !musa.ptr<global>
    """

    name = "simt.store"


@irdl_op_definition
class GatherOp(thread_ops.GatherBase):
    """Reads each element of a vector at its own offset, counted in elements.

    Where the mask is false nothing is read, and the element is that of `else`, or undefined.

    Example:
        %v = simt.gather %p[%at] mask(%inside : vector<4xi1>) else %zeros
            : !musa.ptr<global>, vector<4xi32> -> vector<4xf32>
    """

    name = "simt.gather"


@irdl_op_definition
class ScatterOp(thread_ops.ScatterBase):
    """Writes each element of a vector at its own offset, counted in elements, unless masked.

    Example:
        simt.scatter %v, %p[%at] : vector<4xf32>, !musa.ptr<global>, vector<4xi32>
    """

    name = "simt.scatter"


@irdl_op_definition
class PrefetchOp(Op):
    """Hints that 64, 128 or 256 bytes will be read soon. It changes no value and never faults.

    Example:
        simt.prefetch %p bytes 128 : !musa.ptr<global>
    """

    name = "simt.prefetch"
    pointer = operand_def(PointerType)
    bytes = opt_prop_def(IntegerAttr[I64])
    # A read with no result would be erased as dead.
    traits = traits_def(DeviceOnly(), MemoryWriteEffect())
    assembly_format = "$pointer (`bytes` $bytes^)? attr-dict `:` type($pointer)"

    def __init__(self, pointer: Value, bytes: int | None = None) -> None:
        self._init(pointer=pointer, bytes=bytes)

    def verify_(self) -> None:
        if self.bytes is not None:
            require_among("'bytes'", self.bytes.value.data, PREFETCH_BYTES)


@irdl_op_definition
class UndefOp(thread_ops.UndefBase):
    """A value whose bits are all undefined, like an uninitialised variable. It is never folded.

    Example:
        %nothing = simt.undef : f32
    """

    name = "simt.undef"


@irdl_op_definition
class PrintfOp(thread_ops.PrintBase):
    """Prints as C's printf does, once per thread, and gives the number of arguments used.

    An argument of the wrong kind, a missing one, or an integer that does not fit its conversion is
    a fault. `at(%p : !musa.ptr)` takes the format from memory; a null pointer then gives -1, and
    each argument must also have the width that the format reads.

    Example:
        %n = simt.printf "thread %d has %f\\n", %t, %x : i32, f32
    """

    name = "simt.printf"
