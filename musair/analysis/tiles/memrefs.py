"""What is known about the memrefs of a tile kernel."""

from collections.abc import Sequence

from xdsl.ir import BlockArgument, Operation, SSAValue

from musair.dialects import musa, tile
from musair.dialects.base import memref_type
from musair.dialects.traits import ViewLike
from musair.dialects.upstream_traits import trait_of
from musair.upstream import memref
from musair.upstream.locations import error_at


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


def _source_of(memory: SSAValue, but: type[Operation] | tuple[()] = ()) -> SSAValue:
    """What `memory` is, or is a view of. `but` does not count as a view."""
    while isinstance(view := memory.owner, Operation) and view.dialect_name() == "memref":
        if isinstance(view, but) or not trait_of(view, ViewLike):
            break
        memory = view.operands[0]
    return memory


def parameter_behind(memory: SSAValue) -> BlockArgument | None:
    """The parameter of the kernel that `memory` is, or is a view of."""
    if not isinstance(root := _source_of(memory), BlockArgument):
        return None
    return root if isinstance(root.block.parent_op(), tile.KernelOp) else None


def allocation_offset(memory: SSAValue) -> int | None:
    """How many bytes into a `musa.malloc` a memref starts, if that is known."""
    # The type of any other view gives its offset from the start of the allocation.
    root, type = _source_of(memory, but=memref.ViewOp), memref_type(memory)
    offset = type.get_offset() if isinstance(root.owner, musa.MallocOp) else None
    return None if offset is None else offset * musa.size_of(type.element_type)
