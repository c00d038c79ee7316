"""Builds vectors of indices, and masks."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

from xdsl.dialects.builtin import VectorType, i1
from xdsl.ir import Attribute, SSAValue

from musair.dialects.base import Mixed
from musair.rewrite.builder import INDEX, Builder
from musair.upstream import vector


@lru_cache(maxsize=1024)
def vector_type(element: Attribute, *shape: int) -> VectorType:
    """A kernel has many vectors of few types, and a type is slow to make."""
    return VectorType(element, shape)


def splat(builder: Builder, shape: Sequence[int], number: Mixed) -> SSAValue:
    value = builder.value(number)
    return builder.once(vector.BroadcastOp, value, vector_type(value.type, *shape))


def reduce_mask(builder: Builder, mask: SSAValue, kind: vector.CombiningKindFlag) -> SSAValue:
    """All the elements of a mask of any rank, combined into one `i1`."""
    assert isinstance(mask.type, VectorType)
    if len(shape := mask.type.get_shape()) != 1:
        mask = builder.once(vector.ShapeCastOp, mask, VectorType(i1, [prod(shape)]))
    return builder.once(vector.ReductionOp, mask, vector.CombiningKindAttr(kind))


def along(builder: Builder, shape: Sequence[int], axis: int) -> SSAValue:
    """A vector whose elements hold their own coordinate along `axis`."""
    if not shape:
        return splat(builder, shape, 0)
    steps = builder.once(vector.StepOp, shape[axis])
    if trailing := len(shape) - axis - 1:
        column = VectorType(INDEX, [shape[axis], *[1] * trailing])
        steps = builder.once(vector.ShapeCastOp, steps, column)
    whole = VectorType(INDEX, shape)
    return steps if steps.type == whole else builder.once(vector.BroadcastOp, steps, whole)
