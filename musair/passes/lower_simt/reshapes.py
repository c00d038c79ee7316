"""The memref ops that make one view of another."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Operation, SSAValue

from musair.analysis.strided import entries_of, groups_of, kept_axes
from musair.dialects.common.base import Mixed
from musair.passes.lower_simt.views import View, moved, row_major
from musair.rewrite.builder import Builder, folded
from musair.upstream import memref


def _result(builder: Builder, op: Any, base: SSAValue, numbers: Sequence[Mixed]) -> View:
    return View.of(builder, op.results[0].type, base, list(map(folded, numbers)))


def _same(builder: Builder, source: View, op: Operation) -> View:
    return _result(builder, op, source.base, source.numbers)


def _subview(builder: Builder, source: View, op: memref.SubviewOp) -> View:
    sizes, steps, kept = entries_of(op, "sizes"), entries_of(op, "strides"), kept_axes(op)
    offset = source.element(builder, entries_of(op, "offsets"))
    strides = [builder.mul(source.strides[axis], steps[axis]) for axis in kept]
    return _result(builder, op, source.base, [offset, *(sizes[axis] for axis in kept), *strides])


def _view(builder: Builder, source: View, op: memref.ViewOp) -> View:
    base = moved(builder, source.address(builder), folded(op.byte_shift))
    sizes = get_dynamic_index_list(op.result.type.get_shape(), op.sizes, DYNAMIC_INDEX)
    return _result(builder, op, base, [0, *sizes])


def _reinterpret(builder: Builder, source: View, op: memref.ReinterpretCastOp) -> View:
    numbers = [each for name in ("offsets", "sizes", "strides") for each in entries_of(op, name)]
    return _result(builder, op, source.base, numbers)


def _collapse(builder: Builder, source: View, op: memref.CollapseShapeOp) -> View:
    sizes, strides = [], []
    for group in groups_of(op):
        sizes.append(builder.product(source.sizes[axis] for axis in group))
        # The stride of a dimension of size 1 is arbitrary, so take the innermost other one.
        stride = source.strides[group[0]]
        for axis in group[1:]:
            size, inner = source.sizes[axis], source.strides[axis]
            if not isinstance(size, int):
                stride = builder.select(builder.compare("eq", size, 1), stride, inner)
            elif size != 1:
                stride = inner
        strides.append(stride)
    return _result(builder, op, source.base, [source.offset, *sizes, *strides])


def _expand(builder: Builder, source: View, op: memref.ExpandShapeOp) -> View:
    sizes = entries_of(op, "output_shape")
    strides = [
        stride
        for group, innermost in zip(groups_of(op), source.strides, strict=True)
        for stride in row_major(builder, [sizes[axis] for axis in group], innermost)
    ]
    return _result(
        builder, op, source.base, [source.offset, *sizes, *(strides or [1] * len(sizes))]
    )


RESHAPES: dict[type[Operation], Callable[[Builder, View, Any], View]] = {
    memref.AssumeAlignmentOp: _same,
    memref.MemorySpaceCastOp: _same,
    memref.CastOp: _same,
    memref.SubviewOp: _subview,
    memref.ViewOp: _view,
    memref.ReinterpretCastOp: _reinterpret,
    memref.CollapseShapeOp: _collapse,
    memref.ExpandShapeOp: _expand,
}
