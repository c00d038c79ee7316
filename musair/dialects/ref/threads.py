"""Kernels, ids, memory, printing and run-time checks."""

from collections.abc import Sequence

from xdsl.dialects.builtin import (
    I64,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    StringAttr,
    i1,
    i32,
)
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    base,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryAllocEffect, MemoryWriteEffect, Pure

from musair.diagnostics import FaultKind
from musair.dialects.base import Op, Value, require_power_of_two
from musair.dialects.common import thread_ops
from musair.dialects.common.buffers import BufferBase, DynamicSharedBase
from musair.dialects.common.kernel import KernelBase
from musair.dialects.musa.data_layout import size_of
from musair.dialects.musa.types import SHARED_PTR, PointerType, Space
from musair.dialects.traits import DeviceOnly, Launchable, Rematerializable, Varies, VariesBy
from musair.upstream.checks import require


@irdl_op_definition
class KernelOp(KernelBase):
    """A kernel that the engines run, once per thread. It takes pointers and no memrefs.

    Example:
        ref.kernel @nothing(%x: !musa.ptr<global>) {
          ref.return
        }
    """

    name = "ref.kernel"
    traits = traits_def(Launchable(takes_block=True))

    def verify_parameter(self, index: int, parameter: Attribute) -> None:
        require(
            not isinstance(parameter, MemRefType),
            f"parameter {index} of a ref.kernel must be a pointer, got {parameter}",
        )
        super().verify_parameter(index, parameter)


@irdl_op_definition
class ReturnOp(thread_ops.ReturnBase):
    """Ends the thread.

    Example:
        ref.return
    """

    name = "ref.return"


@irdl_op_definition
class ThreadIdOp(thread_ops.ThreadIdBase):
    """The thread's place in its block.

    Example:
        %t = ref.thread_id x : i32
    """

    name = "ref.thread_id"


@irdl_op_definition
class BlockIdOp(thread_ops.BlockIdBase):
    """The block's place in the grid.

    Example:
        %b = ref.block_id x : i32
    """

    name = "ref.block_id"


@irdl_op_definition
class BlockDimOp(thread_ops.BlockDimBase):
    """An extent of the block.

    Example:
        %threads = ref.block_dim x : i32
    """

    name = "ref.block_dim"


@irdl_op_definition
class GridDimOp(thread_ops.GridDimBase):
    """An extent of the grid.

    Example:
        %blocks = ref.grid_dim x : i32
    """

    name = "ref.grid_dim"


@irdl_op_definition
class LinearThreadIdOp(Op):
    """The thread's number in its block, x fastest. Warps and squads are runs of these numbers.

    Example:
        %t = ref.linear_thread_id
    """

    name = "ref.linear_thread_id"
    result = result_def(i32)
    traits = traits_def(DeviceOnly(), Pure(), VariesBy(Varies.BY_THREAD), Rematerializable())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init(i32)


class _AllocVariation(VariesBy):
    def of(self, op: Operation) -> Varies:
        return Varies.BY_THREAD if op.result_types[0] == PointerType(Space.LOCAL) else self.varies


@irdl_op_definition
class AllocOp(BufferBase):
    """`count` elements of local memory, shared memory or the unified buffer, all undefined.

    A block has one shared buffer per op, however often the op runs, and `offset` fixes its real
    address. Local memory is undefined again each time. The string names the buffer in reports.

    Example:
        %tile = ref.alloc "tile" 4096 of f16 align 4096 : !musa.ptr<shared>
    """

    name = "ref.alloc"
    label = prop_def(StringAttr)
    count = prop_def(IntegerAttr[I64])
    element = prop_def()
    align = prop_def(IntegerAttr[I64])
    offset = opt_prop_def(IntegerAttr[I64])
    result = result_def(PointerType)
    traits = traits_def(
        DeviceOnly(), MemoryAllocEffect(), _AllocVariation(Varies.BY_BLOCK), Rematerializable()
    )
    assembly_format = (
        "$label $count `of` $element `align` $align (`offset` $offset^)? attr-dict "
        "`:` type($result)"
    )

    def __init__(
        self,
        label: str,
        space: Space,
        count: int,
        element: Attribute,
        *,
        align: int,
        offset: int | None = None,
    ) -> None:
        self._init(
            PointerType(space),
            label=label,
            count=count,
            element=element,
            align=align,
            offset=offset,
        )

    @property
    def size(self) -> int:
        return self.count.value.data * self.element_bytes

    @property
    def element_bytes(self) -> int:
        return size_of(self.element)

    @property
    def alignment(self) -> int:
        return self.align.value.data

    def verify_(self) -> None:
        space = self.result.type.data
        require(
            space in (Space.LOCAL, Space.SHARED, Space.UBUF),
            f"the result must be a local, shared or ubuf pointer, got {self.result.type}",
        )
        require(self.size >= 0, f"the count must not be negative, got {self.count.value.data}")
        require_power_of_two("'align'", self.align)
        if self.offset is not None:
            offset, alignment = self.offset.value.data, self.align.value.data
            require(space is not Space.LOCAL, "local memory takes no 'offset'")
            require(
                offset >= 0 and offset % alignment == 0,
                f"'offset' must be 0 or a positive multiple of {alignment}, got {offset}",
            )


@irdl_op_definition
class DynamicSharedOp(DynamicSharedBase):
    """The start and the size in bytes of the shared memory that the launch gives.

    Example:
        %start, %bytes = ref.dynamic_shared "rest" align 16
    """

    name = "ref.dynamic_shared"
    label = prop_def(StringAttr)
    align = prop_def(IntegerAttr[I64])
    start = result_def(SHARED_PTR)
    bytes = result_def(IndexType)
    traits = traits_def(DeviceOnly(), Pure(), VariesBy(Varies.BY_BLOCK), Rematerializable())
    assembly_format = "$label `align` $align attr-dict"

    def __init__(self, label: str, *, align: int) -> None:
        self._init(SHARED_PTR, IndexType(), label=label, align=align)

    @property
    def alignment(self) -> int:
        return self.align.value.data

    def verify_(self) -> None:
        require_power_of_two("'align'", self.align)


@irdl_op_definition
class LoadOp(thread_ops.LoadBase):
    """As `simt.load`.

    Example:
        %x = ref.load %p : !musa.ptr<global> -> f32
    """

    name = "ref.load"


@irdl_op_definition
class StoreOp(thread_ops.StoreBase):
    """As `simt.store`.

    Example:
        ref.store %x, %p : f32, !musa.ptr<global>
    """

    name = "ref.store"


@irdl_op_definition
class GatherOp(thread_ops.GatherBase):
    """As `simt.gather`.

    Example:
        %v = ref.gather %p[%at] : !musa.ptr<global>, vector<4xi32> -> vector<4xf32>
    """

    name = "ref.gather"


@irdl_op_definition
class ScatterOp(thread_ops.ScatterBase):
    """As `simt.scatter`.

    Example:
        ref.scatter %v, %p[%at] : vector<4xf32>, !musa.ptr<global>, vector<4xi32>
    """

    name = "ref.scatter"


@irdl_op_definition
class UndefOp(thread_ops.UndefBase):
    """As `simt.undef`.

    Example:
        %nothing = ref.undef : f32
    """

    name = "ref.undef"


@irdl_op_definition
class PrintOp(thread_ops.PrintBase):
    """As `simt.printf`.

    Example:
        %n = ref.print "%d\\n", %t : i32
    """

    name = "ref.print"


@irdl_op_definition
class CheckOp(Op):
    """Ends the run with a fault of the given kind where the condition is false.

    Each `{}` in the message stands for the next of the integer values.

    Example:
        ref.check %fits, "invalid-access", "the descriptor has rank {}", %rank : i8
    """

    name = "ref.check"
    condition = operand_def(i1)
    kind = prop_def(StringAttr)
    message = prop_def(StringAttr)
    values = var_operand_def(base(IntegerType) | base(IndexType))
    traits = traits_def(DeviceOnly(), MemoryWriteEffect())
    assembly_format = (
        "$condition `,` $kind `,` $message (`,` $values^ `:` type($values))? attr-dict"
    )

    def __init__(
        self, condition: Value, kind: FaultKind, message: str, values: Sequence[Value] = ()
    ) -> None:
        self._init(condition=condition, kind=kind.value, message=message, values=values)

    def verify_(self) -> None:
        require(
            self.kind.data in list(FaultKind),
            f"there is no fault kind {self.kind}; there are {', '.join(FaultKind)}",
        )
        places = self.message.data.count("{}")
        require(
            places == len(self.values),
            f"the message has places for {places} values, got {len(self.values)}",
        )
