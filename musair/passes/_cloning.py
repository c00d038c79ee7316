"""Copies of loop bodies and of functions."""

from collections.abc import Callable, Iterable, Sequence

from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from musair.dialects import musa, ref, simt
from musair.passes._emitter import replace_results
from musair.upstream import func, scf
from musair.upstream.locations import inherit_locations

# Unrolling and inlining can grow exponentially. This many ops take about a minute to compile.
MAX_OPS = 100_000


def count_ops(op: Operation) -> int:
    return sum(1 for _ in op.walk())


def shared_buffers_in(op: Operation) -> list[Operation]:
    """A block has one buffer for each of these ops, so a copy of one means another buffer."""
    return [
        each
        for each in op.walk()
        if isinstance(each, simt.SharedOp | ref.AllocOp)
        and musa.space_of(each.result.type) is not musa.Space.LOCAL
    ]


def copy_block(
    block: Block, arguments: Iterable[SSAValue], place: Callable[[Operation], object]
) -> Sequence[SSAValue]:
    """Hands `place` a copy of each op but the terminator, and gives that one's operands."""
    values = dict[SSAValue, SSAValue](zip(block.args, arguments, strict=True))
    *ops, terminator = block.ops
    for op in ops:
        place(op.clone(values))
    return [values.get(operand, operand) for operand in terminator.operands]


def inline_call(call: func.CallOp, callee: func.FuncOp) -> list[Operation]:
    """Gives the new ops. A callee with several blocks becomes an `scf.execute_region`."""
    created: list[Operation] = []
    entry = callee.body.blocks[0]
    if len(callee.body.blocks) == 1 and isinstance(entry.last_op, func.ReturnOp):
        results = copy_block(entry, call.operands, created.append)
    else:
        body = callee.body.clone()
        for parameter, argument in zip(body.blocks[0].args, call.operands, strict=True):
            parameter.replace_all_uses_with(argument)
            body.blocks[0].erase_arg(parameter)
        for block in body.blocks:
            if isinstance(leaving := block.last_op, func.ReturnOp):
                Rewriter.replace_op(leaving, scf.YieldOp(*leaving.operands))
        created.append(scf.ExecuteRegionOp(call.result_types, body))
        inherit_locations(created[0], call.location)
        results = created[0].results
    assert call.parent is not None
    call.parent.insert_ops_before(created, call)
    replace_results(call, results)
    return created
