"""Refuses what `--fuse-linalg` would have put into a region or rewritten."""

from xdsl.ir import Operation

from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.support import check_supported, refuse_writes_in_bodies
from musair.tensor_graph.tensor_ops import (
    enclosing_body,
    has_unlike_outputs,
    is_computed,
    is_fused,
    is_reshape,
    touches_tensors,
)
from musair.upstream import arith, func, tensor
from musair.upstream.linalg import IndexOp, SoftmaxOp
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.locations import error_at
from musair.upstream.tensor import RankOp


def _objection(op: Operation) -> str | None:
    match op:
        case SoftmaxOp() | tensor.ReshapeOp() | RankOp():
            return "has not been decomposed"
        case func.CallOp() if touches_tensors(op):
            return "passes tensors"
        case Structured() if not op.results:
            return "has no tensor as its result"
        case Structured() if has_unlike_outputs(op):
            return "has outputs with different maps"
        case IndexOp() if enclosing_body(op) is not op.parent_op():
            return "is nested in another op of its body"
        case tensor.DimOp() if enclosing_body(op):
            return "is in the body of a tensor op"
        case tensor.DimOp() if not Shapes().has_known_dimension(op):
            return "may ask for a dimension that does not exist"
    needs_kernel = is_computed(op) and not is_reshape(op) and not isinstance(op, arith.ConstantOp)
    return "is in no fused region" if needs_kernel and not is_fused(op.parent_op()) else None


def require_fused(function: func.FuncOp) -> None:
    for op in function.walk():
        if objection := _objection(op):
            raise error_at(op, f"'{op.name}' {objection}; run --fuse-linalg first")
    refuse_writes_in_bodies(function)
    check_supported(function)
