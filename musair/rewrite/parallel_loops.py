"""From `scf.parallel` to nested `scf.for`, which is one of the orders that it allows."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from musair.analysis.ranges import Ranges
from musair.rewrite.loop_steps import check_steps
from musair.upstream import scf
from musair.upstream.locations import inherit_locations


def serialize_parallel_loops(function: Operation) -> None:
    loops = [op for op in function.walk() if isinstance(op, scf.ParallelOp)]
    # A loop of the nest has its step checked only if those around it run.
    check_steps([loop for loop in loops if len(loop.step) > 1], Ranges())
    for loop in loops:
        nest = Block()
        results = _append_loops(nest, loop, [], loop.initVals)
        ops = [nest.detach_op(op) for op in list(nest.ops)]
        for op in ops:
            inherit_locations(op, loop.location)
        Rewriter.replace_op(loop, ops, results)


def _append_body(block: Block, source: Block, arguments: Sequence[SSAValue]) -> Operation:
    """Moves all but the terminator, which it gives."""
    for old, new in zip(source.args, arguments, strict=True):
        new.name_hint = new.name_hint or old.name_hint
        old.replace_all_uses_with(new)
    *ops, terminator = source.ops
    block.add_ops([source.detach_op(op) for op in ops])
    return terminator


def _append_loops(
    block: Block, loop: scf.ParallelOp, counters: list[SSAValue], totals: Sequence[SSAValue]
) -> Sequence[SSAValue]:
    """Appends the loops inside those of `counters`, and gives the reductions' totals after them."""
    axis = len(counters)
    if axis == len(loop.step):
        reduce = _append_body(block, loop.body.block, counters)
        reductions = zip(reduce.regions, totals, reduce.operands, strict=True)
        return [_append_body(block, region.block, pair).operands[0] for region, *pair in reductions]
    body = Block(arg_types=[loop.step[axis].type, *loop.result_types])
    counter, *carried = body.args
    body.add_op(scf.YieldOp(*_append_loops(body, loop, [*counters, counter], carried)))
    serial = scf.ForOp(loop.lowerBound[axis], loop.upperBound[axis], loop.step[axis], totals, body)
    block.add_op(serial)
    return serial.results
