"""Rewrites a few ops into simpler ones, so that the rest of the compiler need not know them."""

from collections.abc import Callable, Sequence
from math import inf, isnan

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    TensorType,
    f64,
    i64,
)
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.rewriter import InsertPoint, Rewriter

from musair.passes.fuse_linalg.loops import run_in_steps
from musair.rewrite.builder import Builder, replace_results
from musair.rewrite.cloning import copy_block
from musair.tensor_graph.graph import FOLDED_FLOATS
from musair.tensor_graph.tensor_ops import (
    detached,
    enclosing_body,
    has_unlike_outputs,
    maps_of,
    visits_once,
)
from musair.upstream import arith, cf, math, scf, tensor
from musair.upstream.linalg import FillOp, GenericOp, IndexOp, SoftmaxOp, YieldOp
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.linalg.structured import element_type, iterators_for, shape


def _softmax(op: SoftmaxOp) -> None:
    code, x, dim = Builder(op), op.input, op.dimension.value.data
    element, sizes = element_type(x.type), shape(x.type)
    assert isinstance(element, AnyFloat)
    whole = AffineMap.identity(len(sizes))
    kept = [d for d in range(len(sizes)) if d != dim]
    row = AffineMap(len(sizes), 0, tuple(whole.results[d] for d in kept))
    dynamic = [
        code.result(tensor.DimOp(x, code.value(d))) for d in kept if sizes[d] == DYNAMIC_INDEX
    ]
    empty = code.result(tensor.EmptyOp(dynamic, TensorType(element, [sizes[d] for d in kept])))

    def generic(
        inputs: Sequence[SSAValue], out: SSAValue, *kinds: Callable[..., Operation]
    ) -> SSAValue:
        """Applies the first of `kinds` to the first two arguments, and the others in turn."""
        block = Block(arg_types=[element] * (len(inputs) + 1))
        values: Sequence[SSAValue] = block.args[:2]
        for kind in (*kinds, YieldOp):
            block.add_op(last := kind(*values))
            values = last.results
        maps = [whole if len(shape(v.type)) == len(sizes) else row for v in (*inputs, out)]
        loops = iterators_for(maps[-1])
        return code.result(
            GenericOp(inputs, [out], Region(block), [*map(AffineMapAttr, maps)], loops, [out.type])
        )

    def filled(value: float) -> SSAValue:
        return code.result(
            FillOp([code.result(arith.ConstantOp(FloatAttr(value, element)))], [empty])
        )

    largest = generic([x], filled(-inf), arith.MaximumfOp)
    powers = generic([x, largest], op.output, arith.SubfOp, math.ExpOp)
    total = generic([powers], filled(0.0), arith.AddfOp)
    Rewriter.replace_op(op, [], [generic([powers, total], op.output, arith.DivfOp)])


def _reshape(op: tensor.ReshapeOp) -> None:
    """Flattens, then expands to sizes that the host reads from the shape operand."""
    code = Builder(op)

    def one_group(rank: int) -> ArrayAttr[ArrayAttr[IntegerAttr]]:
        return ArrayAttr(
            [ArrayAttr([IntegerAttr(dim, i64) for dim in range(rank)])] if rank else []
        )

    def size(dim: int) -> SSAValue:
        if isinstance(listed := op.shape.owner, tensor.FromElementsOp):
            value = listed.elements[dim]
        else:
            value = code.result(
                tensor.ExtractOp(op.shape, [code.value(dim)], element_type(op.shape.type))
            )
        return (
            value
            if value.type == IndexType()
            else code.result(arith.IndexCastOp(value, IndexType()))
        )

    old, new = shape(op.source.type), shape(op.result.type)
    flat_shape = [DYNAMIC_INDEX] if old and new else []
    flat = code.result(
        tensor.CollapseShapeOp.create(
            operands=[op.source],
            result_types=[TensorType(element_type(op.source.type), flat_shape)],
            properties={"reassociation": one_group(len(old) if flat_shape else 0)},
        )
    )
    sizes = []
    for dim, static in enumerate(new):
        if static == DYNAMIC_INDEX:
            sizes.append(size(dim))
        else:
            message = f"{op.name}: the shape must agree with the result's type"
            code.insert(cf.AssertOp(code.compare("eq", size(dim), static), message))
    groups = one_group(len(new) if flat_shape else 0)
    Rewriter.replace_op(
        op, [], [code.result(tensor.ExpandShapeOp(flat, sizes, groups, new, op.result.type))]
    )


def _body_yielding(op: Structured, numbers: Sequence[int]) -> Region:
    """A copy of the body that computes only the outputs among the operands with these numbers."""
    body = op.body.clone()
    end = body.block.last_op
    assert end is not None
    end.operands = [end.operands[n - len(op.inputs)] for n in numbers]
    for each in reversed(list(body.block.ops)):
        if each.results and not any(result.uses for result in each.results):
            Rewriter.erase_op(each)
    return body


def _split_by_output_map(op: Structured) -> None:
    """Gives the outputs that have different maps an op each, if none needs another's progress."""
    first, maps, code = len(op.inputs), maps_of(op), Builder(op)
    outputs = range(first, len(maps))
    groups = {access: [n for n in outputs if maps[n] == access] for access in maps[first:]}
    bodies = [_body_yielding(op, own) for own in groups.values()]
    changing = [n for n in outputs if not visits_once(maps[n], op.operands[n])]
    if any(
        n not in own and body.block.args[n].uses
        for own, body in zip(groups.values(), bodies, strict=True)
        for n in changing
    ):
        for body in bodies:
            body.erase()
        run_in_steps(op)
        return
    for (access, own), body in zip(groups.items(), bodies, strict=True):
        others, old = [n for n in outputs if n not in own], body.block.args
        # The other outputs become inputs even if unread, since they may give a loop its extent.
        order = [*range(first), *others, *own]
        for n in order:
            old[n].replace_all_uses_with(body.block.insert_arg(old[n].type, len(body.block.args)))
        for argument in old:
            body.block.erase_arg(argument)
        inputs = [op.operands[n] for n in order[: -len(own)]]
        outs = [op.operands[n] for n in own]
        ordered, types = [AffineMapAttr(maps[n]) for n in order], [out.type for out in outs]
        part = code.insert(GenericOp(inputs, outs, body, ordered, iterators_for(access), types))
        part.attributes |= op.attributes
        for n, result in zip(own, part.results, strict=True):
            op.results[n - first].replace_all_uses_with(result)
    Rewriter.erase_op(op)


def _is_folded(op: Operation) -> bool:
    if not isinstance(op, arith.TruncFOp) or not isinstance(op.input.owner, arith.ConstantOp):
        return False
    number, is_plain = op.input.owner.value, not (op.properties or op.attributes)
    is_number = isinstance(number, FloatAttr) and not isnan(number.value.data)
    return is_plain and is_number and isinstance(op.result.type, FOLDED_FLOATS)


def _is_wide_invariant(op: Operation, body: Operation) -> bool:
    """Whether `op` does f64 arithmetic on host scalars. Not every device can, but the host can."""
    if op.dialect_name() not in ("arith", "math") or f64 not in (
        *op.operand_types,
        *op.result_types,
    ):
        return False
    return not _is_folded(op) and not any(
        body.is_ancestor(operand.owner) for operand in op.operands
    )


def decompose(function: Operation) -> None:
    for op in list(function.walk(region_first=True)):
        if isinstance(op, SoftmaxOp):
            _softmax(op)
        elif isinstance(op, tensor.ReshapeOp):
            _reshape(op)
        elif isinstance(op, Structured) and has_unlike_outputs(op):
            _split_by_output_map(op)
        elif (body := enclosing_body(op)) is None:
            continue
        elif isinstance(op, IndexOp) and body is not op.parent_op():
            Rewriter.insert_op(detached(op), InsertPoint.at_start(body.regions[0].block))
        elif isinstance(op, scf.ExecuteRegionOp) and len(op.region.blocks) == 1:
            replace_results(op, copy_block(op.region.block, (), Builder(op).insert))
        elif _is_wide_invariant(op, body):
            Rewriter.insert_op(detached(op), InsertPoint.before(body))
