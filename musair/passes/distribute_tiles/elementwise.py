"""Scalar code, run for all the elements of a thread's fragment."""

from collections.abc import Mapping, Sequence

from xdsl.ir import Block, Operation, SSAValue

from musair.analysis.effects import may_run_early
from musair.analysis.tiles.kernels import is_elementwise
from musair.dialects.base import Mixed
from musair.dialects.common.tiles import element_of
from musair.passes.distribute_tiles.fragments import (
    Fragment,
    ThreadCode,
    common_bits,
    fragment_type,
)
from musair.passes.distribute_tiles.global_memory import assert_inside, gather
from musair.upstream import arith, cf, memref, scf, vector


def apply_op(code: ThreadCode, op: Operation, operands: Sequence[Fragment]) -> list[Fragment]:
    """Runs an elementwise op on vectors."""
    bits = common_bits(operands)
    new = op.create(
        operands=[code.arranged(each, bits) for each in operands],
        result_types=[fragment_type(element_of(result), bits) for result in op.results],
        properties=dict(op.properties),
        attributes=dict(op.attributes),
    )
    return [Fragment(result, bits) for result in code.hoisted(new).results]


def inputs_of(op: Operation) -> list[SSAValue]:
    """The operands, and the values from outside that the regions use."""
    used = (operand for inner in op.walk() for operand in inner.operands)
    return list(dict.fromkeys(v for v in used if v.owner is op or not op.is_ancestor(v.owner)))


def _one_by_one(
    code: ThreadCode, op: Operation, inputs: Mapping[SSAValue, Fragment]
) -> list[Fragment]:
    bits = common_bits(inputs.values())
    if not bits:
        scalars = {old: fragment.value for old, fragment in inputs.items()}
        return [Fragment(result) for result in code.insert(op.clone(scalars)).results]
    vectors = {
        old: code.arranged(fragment, bits) for old, fragment in inputs.items() if fragment.bits
    }

    def one(index: Mixed, so_far: Sequence[SSAValue]) -> list[SSAValue]:
        scalars = {
            old: code.extract(vectors[old], index) if fragment.bits else fragment.value
            for old, fragment in inputs.items()
        }
        results = zip(code.insert(op.clone(scalars)).results, so_far, strict=True)
        return [code.pure(vector.InsertOp(new, whole, [index])) for new, whole in results]

    zeros = [code.arranged(Fragment(code.constant(0, type)), bits) for type in op.result_types]
    return [Fragment(each, bits) for each in code.loop((0, 1 << len(bits), 1), zeros, one)]


def _fails_alike(op: scf.IfOp, inputs: Mapping[SSAValue, Fragment]) -> bool:
    """Whether `op` only asserts where its condition is false, and the same for any element."""
    inside = [*op.false_region.walk()]
    used = {value for each in inside for value in each.operands if value in inputs}
    return (
        not op.results
        and len(op.true_region.block.ops) == 1
        and all(
            isinstance(each, cf.AssertOp | scf.YieldOp) or may_run_early(each) for each in inside
        )
        and not any(inputs[value].bits for value in used)
    )


def _apply_any(
    code: ThreadCode, op: Operation, known: Mapping[SSAValue, Fragment]
) -> list[Fragment]:
    operands = [known[operand] for operand in op.operands]
    if is_elementwise(op):
        return apply_op(code, op, operands)
    if isinstance(op, memref.LoadOp) and common_bits(operands):
        assert_inside(code, op.name, operands[0].value, operands[1:], None)
        return [gather(code, operands[0].value, operands[1:])]
    if isinstance(op, cf.AssertOp) and operands[0].bits:
        code.insert(op.clone({op.arg: code.all(operands[0])}))
        return []
    inputs = {value: known[value] for value in inputs_of(op)}
    if isinstance(op, scf.IfOp) and _fails_alike(op, inputs):
        inputs[op.cond] = Fragment(code.all(operands[0]))
    return _one_by_one(code, op, inputs)


def apply_body(
    code: ThreadCode,
    body: Block,
    arguments: Sequence[Fragment],
    scalars: Mapping[SSAValue, SSAValue],
) -> list[Fragment]:
    """Runs the body of a map or a reduction. `scalars` has the values that it uses from outside."""
    owner, end = body.parent_op(), body.last_op
    assert owner is not None and end is not None
    known = {value: Fragment(scalars[value]) for value in inputs_of(owner) if value in scalars}
    known |= zip(body.args, arguments, strict=True)
    for op in body.ops:
        code.cursor = op
        if isinstance(op, arith.ConstantOp):
            known[op.result] = Fragment(code.once(arith.ConstantOp, op.value))
        elif op is not end:
            known |= zip(op.results, _apply_any(code, op, known), strict=True)
    code.cursor = owner
    return [known[value] for value in end.operands]
