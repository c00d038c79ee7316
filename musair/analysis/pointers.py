"""Where a pointer, a memref or an address held in an integer comes from."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import Operation, OpResult, SSAValue

from musair.dialects import musa, simt
from musair.dialects.base import constant_int
from musair.dialects.musa.data_layout import is_pod
from musair.dialects.traits import ViewLike
from musair.dialects.upstream_traits import trait_of
from musair.upstream import memref

# These give an address as a number, from which a pointer may be made again.
TO_INTEGER = (musa.PtrToIntOp, memref.ExtractAlignedPointerAsIndexOp)


class Origin(NamedTuple):
    """`offset` bytes from `root`, or at an unknown distance if that is None."""

    root: SSAValue
    offset: int | None


def _element_offset(reference: SSAValue, indices: Sequence[SSAValue]) -> int | None:
    if not indices:
        return 0
    assert isinstance(reference.type, MemRefType)
    is_strided = isinstance(reference.type.layout, NoneAttr | StridedLayoutAttr)
    if not is_strided or not is_pod(reference.type.element_type):
        return None
    total = 0
    for index, stride in zip(indices, reference.type.get_strides() or (), strict=False):
        if (known := constant_int(index)) is None or (known and stride is None):
            return None
        total += known * (stride or 0)
    return total * musa.size_of(reference.type.element_type)


def _step(op: Operation) -> tuple[bool, int | None]:
    """Whether the op's result comes from its first operand, and how many bytes further it is."""
    if isinstance(op, musa.PtrAddOp):
        return True, constant_int(op.offset)
    if isinstance(op, musa.PointerOfOp):
        return True, _element_offset(op.memref, op.indices)
    view = trait_of(op, ViewLike)
    return view is not None, 0 if view and view.same_address else None


def origin_of(value: SSAValue, indices: Sequence[SSAValue] = ()) -> Origin:
    """Follows casts, views and pointer arithmetic back. `indices` choose a memref's element."""
    offset = _element_offset(value, indices)
    while isinstance(value, OpResult) and (step := _step(value.op))[0]:
        offset = None if offset is None or step[1] is None else offset + step[1]
        value = value.op.operands[0]
    return Origin(value, offset)


def stack_variable(value: SSAValue) -> OpResult | None:
    """The local array that `value` is known to point into."""
    root = origin_of(value).root
    is_local = isinstance(root, OpResult) and isinstance(root.op, simt.LocalOp | memref.AllocaOp)
    return root if isinstance(root, OpResult) and is_local else None
