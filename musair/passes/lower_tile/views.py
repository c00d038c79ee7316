"""What is known about a memref, and code that finds out the rest."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr
from xdsl.ir import BlockArgument, Operation, SSAValue

from musair.dialects import musa, tile
from musair.dialects.common.base import Mixed
from musair.rewrite.builder import Builder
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


def type_of(memory: SSAValue) -> MemRefType:
    assert isinstance(memory.type, MemRefType)
    return memory.type


def static_strides(memory: SSAValue) -> Sequence[int | None]:
    type = type_of(memory)
    strides = type.get_strides()
    if strides is None or len(strides) != type.get_num_dims():
        owner = memory.owner
        culprit = owner if isinstance(owner, Operation) else owner.parent_op()
        assert culprit is not None
        raise error_at(culprit, f"a tile kernel's memrefs need a strided layout, got {type}")
    return strides


def fastest_of(memory: SSAValue, dims: Sequence[int]) -> int:
    """The place in `dims` of the dimension with the shortest stride; of equals, the last one."""
    shape, strides = type_of(memory).get_shape(), static_strides(memory)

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
    root, type = memory, type_of(memory)
    while isinstance(root.owner, _VIEWS):
        root = root.owner.operands[0]
    offset = type.get_offset() if isinstance(root.owner, musa.MallocOp) else None
    return None if offset is None else offset * musa.size_of(type.element_type)


def sizes_of(code: Builder, memory: SSAValue) -> list[Mixed]:
    return [
        code.once(memref.DimOp, memory, code.value(dim)) if size == DYNAMIC_INDEX else size
        for dim, size in enumerate(type_of(memory).get_shape())
    ]


def strides_of(code: Builder, memory: SSAValue) -> list[Mixed]:
    """In elements."""
    if isinstance(type_of(memory).layout, NoneAttr):
        sizes = sizes_of(code, memory)
        return [code.product(sizes[dim + 1 :]) for dim in range(len(sizes))]

    def looked_up(dim: int) -> SSAValue:
        metadata = code.once(memref.ExtractStridedMetaDataOp, memory).owner
        assert isinstance(metadata, memref.ExtractStridedMetaDataOp)
        return metadata.strides[dim]

    known = enumerate(static_strides(memory))
    return [looked_up(dim) if stride is None else stride for dim, stride in known]


def start_of(code: Builder, memory: SSAValue) -> SSAValue:
    return code.once(musa.PointerOfOp, memory)
