"""Folders of vector ops."""

import math

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Operation

from musair.passes.canonicalize.constants import Folded, Rule, folding, number
from musair.upstream import vector


def _splat_of(op: Operation) -> Folded:
    value = number(op.operands[0])
    # A NaN's bits would not survive as a Python float.
    return None if value is None or math.isnan(value) else value


def _fold_reshaping(op: vector.BroadcastOp | vector.ShapeCastOp) -> Folded:
    if op.source.type == op.results[0].type:
        return op.source
    if type(inner := op.source.owner) is type(op):
        return type(op)(inner.operands[0], op.results[0].type)  # type: ignore[arg-type]
    return _splat_of(op)


def _fold_transpose(op: vector.TransposeOp) -> Folded:
    order = list(op.permutation.get_values())
    return op.vector if order == sorted(order) else _splat_of(op)


def _fold_extract(op: vector.ExtractOp) -> Folded:
    if op.dynamic_position:
        return None
    inner, position = op.vector.owner, op.static_position.get_values()
    if isinstance(inner, vector.BroadcastOp) and not isinstance(op.result.type, VectorType):
        return inner.source if inner.source.type == op.result.type else None
    if isinstance(inner, vector.InsertOp) and inner.static_position == op.static_position:
        return inner.source if inner.source.type == op.result.type else None
    if isinstance(inner, vector.FromElementsOp) and len(inner.dest.type.shape) == 1 and position:
        return inner.elements[position[0]]
    return _splat_of(op)


RULES: dict[type[Operation], Rule] = {
    vector.BroadcastOp: folding(_fold_reshaping),
    vector.ShapeCastOp: folding(_fold_reshaping),
    vector.TransposeOp: folding(_fold_transpose),
    vector.ExtractOp: folding(_fold_extract),
}
