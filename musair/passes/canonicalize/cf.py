"""Simplifies branches and merges blocks. No block is ever copied."""

from xdsl.ir import Block, Operation, Region
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint, Rewriter

from musair.passes.canonicalize.constants import Rule, number
from musair.rewrite.dead_code import erase_unreachable_blocks
from musair.upstream import cf
from musair.upstream.dominance import postorder


def _simplify_assert(op: cf.AssertOp, rewriter: PatternRewriter) -> None:
    if number(op.arg):
        rewriter.erase(op)


def _simplify_choice(op: cf.ConditionalBranchOp | cf.SwitchOp, rewriter: PatternRewriter) -> None:
    edges = [(block, tuple(arguments)) for block, arguments in cf.edges(op)]
    flag = number(op.operands[0])
    if len(set(edges)) == 1:
        taken = edges[0]
    elif flag is None:
        return
    elif isinstance(op, cf.SwitchOp):
        cases = op.case_values.get_values() if op.case_values else ()
        taken = edges[cases.index(flag) + 1 if flag in cases else 0]
    else:
        taken = edges[0 if flag else 1]
    rewriter.replace(op, cf.BranchOp(taken[0], *taken[1]))


RULES: dict[type[Operation], Rule] = {
    cf.AssertOp: _simplify_assert,
    cf.ConditionalBranchOp: _simplify_choice,
    cf.SwitchOp: _simplify_choice,
}


def _loop_headers(order: list[Block]) -> set[Block]:
    rank = {block: index for index, block in enumerate(order)}
    ends = ((block, block.last_op) for block in order)
    return {s for block, end in ends if end for s in end.successors if rank[s] >= rank[block]}


def _bypass_empty_blocks(order: list[Block]) -> bool:
    """Loop headers and the blocks just before them stay.

    Without them two nested loops could become one, and lanes would meet in other iterations.
    """
    headers = _loop_headers(order)
    changed = False
    for block in order[:-1]:
        jump = block.first_op
        if not isinstance(jump, cf.BranchOp) or block.args or jump.arguments:
            continue
        if block not in headers and jump.successor not in headers:
            for use in list(block.uses):
                use.operation.successors[use.index] = jump.successor
                changed = True
    return changed


def _merge_chains(region: Region, order: list[Block]) -> bool:
    changed = False
    for block in reversed(order):
        while block.parent is region and isinstance(jump := block.last_op, cf.BranchOp):
            following, arguments = jump.successor, list(jump.arguments)
            if following is block or not following.has_one_use():
                break
            Rewriter.erase_op(jump)
            Rewriter.inline_block(following, InsertPoint.at_end(block), arguments)
            changed = True
    return changed


def simplify_blocks(region: Region) -> bool:
    entry = region.blocks[0]
    changed = erase_unreachable_blocks(region)
    changed |= _bypass_empty_blocks(postorder(entry))
    erase_unreachable_blocks(region)
    return _merge_chains(region, postorder(entry)) or changed
