"""What is known about the memrefs of a tile kernel."""

from collections.abc import Sequence

from xdsl.ir import BlockArgument, Operation, SSAValue

from musair.dialects import musa, tile
from musair.dialects.base import memref_type
from musair.upstream import memref
from musair.upstream.locations import error_at

# Views whose type gives their offset from the start of the allocation.
_VIEWS = (
    memref.CastOp,
    memref.CollapseShapeOp,
    memref.ExpandShapeOp,
    memref.ReinterpretCastOp,
    memref.SubviewOp,
)


def static_strides(memory: SSAValue) -> Sequence[int | None]:
    type = memref_type(memory)
    strides = type.get_strides()
    if strides is None or len(strides) != type.get_num_dims():
        owner = memory.owner
        culprit = owner if isinstance(owner, Operation) else owner.parent_op()
        assert culprit is not None
        raise error_at(culprit, f"a tile kernel's memrefs need a strided layout, got {type}")
    return strides


def fastest_of(memory: SSAValue, dims: Sequence[int]) -> int:
    """The place in `dims` of the dimension with the shortest stride; of equals, the last one."""
    shape, strides = memref_type(memory).get_shape(), static_strides(memory)

    def slowness(place: int) -> tuple[bool, bool, int, int]:
        dim = dims[place]
        stride = strides[dim]
        return shape[dim] == 1 or stride == 0, stride is None, abs(stride or 0), -dim

    return min(range(len(dims)), key=slowness)


def parameter_behind(memory: SSAValue) -> BlockArgument | None:
    """The parameter of the kernel that `memory` is, or is a view of."""
    while isinstance(view := memory.owner, Operation):
        if view.dialect_name() != "memref" or not view.operands:
            return None
        memory = view.operands[0]
    assert isinstance(memory, BlockArgument)
    return memory if isinstance(memory.block.parent_op(), tile.KernelOp) else None


def allocation_offset(memory: SSAValue) -> int | None:
    """How many bytes into a `musa.malloc` a memref starts, if that is known."""
    root, type = memory, memref_type(memory)
    while isinstance(root.owner, _VIEWS):
        root = root.owner.operands[0]
    offset = type.get_offset() if isinstance(root.owner, musa.MallocOp) else None
    return None if offset is None else offset * musa.size_of(type.element_type)
