"""Removes structured control flow whose course is known."""

from collections.abc import Sequence

from xdsl.ir import Operation, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from musair.analysis.dataflow import trip_count
from musair.passes.canonicalize.constants import Rule, number
from musair.upstream import scf


def _inline(
    op: Operation, region: Region, rewriter: PatternRewriter, arguments: Sequence[SSAValue] = ()
) -> None:
    if not region.blocks:
        rewriter.erase(op)
        return
    terminator = region.block.last_op
    assert terminator is not None
    rewriter.inline_block(region.block, InsertPoint.before(op), arguments)
    results = list(terminator.operands)
    rewriter.erase(terminator)
    rewriter.replace(op, (), results)


def _simplify_if(op: scf.IfOp, rewriter: PatternRewriter) -> None:
    if (condition := number(op.cond)) is not None:
        _inline(op, op.true_region if condition else op.false_region, rewriter)


def _simplify_for(op: scf.ForOp, rewriter: PatternRewriter) -> None:
    # A step that is not a positive constant may be a fault, even if the loop has no iterations.
    if (count := trip_count(op)) == 0:
        rewriter.replace(op, (), op.iter_args)
    elif count == 1:
        _inline(op, op.body, rewriter, (op.lb, *op.iter_args))


def _simplify_switch(op: scf.IndexSwitchOp, rewriter: PatternRewriter) -> None:
    if (index := number(op.arg)) is not None:
        cases = dict(zip(op.cases.get_values(), op.case_regions, strict=True))
        _inline(op, cases.get(index, op.default_region), rewriter)


def _simplify_execute_region(op: scf.ExecuteRegionOp, rewriter: PatternRewriter) -> None:
    if len(op.region.blocks) == 1 and isinstance(op.region.block.last_op, scf.YieldOp):
        _inline(op, op.region, rewriter)


RULES: dict[type[Operation], Rule] = {
    scf.IfOp: _simplify_if,
    scf.ForOp: _simplify_for,
    scf.IndexSwitchOp: _simplify_switch,
    scf.ExecuteRegionOp: _simplify_execute_region,
}
