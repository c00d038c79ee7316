"""Turns rank-0 tensors inside scalar bodies, as StableHLO leaves in its reductions, to scalars."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType, UnrealizedConversionCastOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from musair.rewrite.builder import Builder
from musair.tensor_graph.tensor_ops import enclosing_body, is_elementwise, is_tensor
from musair.upstream import arith, tensor
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.linalg.structured import element_type


def _element(code: Builder, value: SSAValue) -> SSAValue:
    if not is_tensor(value):
        return value
    if isinstance(value.owner, tensor.FromElementsOp):
        return value.owner.elements[0]
    return code.result(tensor.ExtractOp(value, [], element_type(value.type)))


def _scalar_results(op: Operation) -> Sequence[SSAValue] | None:
    code, types = Builder(op), [*map(element_type, op.result_types)]
    match op:
        case tensor.ExtractOp() if isinstance(op.tensor.owner, tensor.FromElementsOp):
            return [_element(code, op.tensor)]
        case tensor.EmptyOp():
            return [code.result(arith.ConstantOp(arith.scalar_of(0, types[0])))]
        case arith.ConstantOp(value=DenseIntOrFPElementsAttr() as dense):
            return [code.result(arith.ConstantOp(dense.get_attrs()[0]))]
        case Structured():
            *body, end = op.body.block.ops
            elements = (_element(code, operand) for operand in op.operands)
            values: dict[SSAValue, SSAValue] = dict(zip(op.body.block.args, elements, strict=True))
            for each in body:
                code.insert(each.clone(values))
            return [values.get(operand, operand) for operand in end.operands]
        case _ if is_elementwise(op) or isinstance(op, UnrealizedConversionCastOp):
            operands = [_element(code, operand) for operand in op.operands]
            new = op.create(operands=operands, result_types=types, properties=dict(op.properties))
            new.attributes |= op.attributes
            return code.insert(new).results
    return None


def scalarize(function: Operation) -> None:
    """Each such op becomes scalar ops and a `tensor.from_elements` that its users look through."""
    for op in list(function.walk(region_first=True)):
        types = [t for t in (*op.operand_types, *op.result_types) if isinstance(t, TensorType)]
        if not types or any(each.shape for each in types) or not enclosing_body(op):
            continue
        if (scalars := _scalar_results(op)) is not None:
            results = [
                Builder(op).result(tensor.FromElementsOp(new, result_type=old.type))
                if is_tensor(old)
                else new
                for old, new in zip(op.results, scalars, strict=True)
            ]
            Rewriter.replace_op(op, [], results)
