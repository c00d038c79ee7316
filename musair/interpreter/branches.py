"""The ways out of a basic block, as the scheduler takes them."""

from __future__ import annotations

from typing import NamedTuple

from musair.dialects import musa
from musair.flat.control_flow import BasicBlock, Edge, Instruction
from musair.upstream import arith, cf, math

# Parting lanes and joining them again costs about as much as this many ops on all of them.
_MOST_OPS = 12
_COSTLY = (arith.RemfOp,)
_CHEAP = (musa.PtrAddOp, musa.PtrCastOp, musa.PoisonOp, math.AbsFOp, math.AbsIOp)


class Diamond(NamedTuple):
    """A branch whose two ways do nothing but compute a little, and then meet.

    For each way: the basic block that is only on it, if any, and its edge to where they meet.
    """

    sides: list[BasicBlock | None]
    edges: list[Edge]
    # To there, for lanes that have the values of its parameters already.
    onward: Edge


class Detour(NamedTuple):
    """An `if` with no `else`, of one basic block that hands on no value."""

    side: BasicBlock
    # The condition of the lanes that take it.
    when: bool
    onward: Edge


def detour_at(basic_block: BasicBlock) -> Detour | None:
    if basic_block.end is None or basic_block.end.op_class is not cf.ConditionalBranchOp:
        return None
    yes, no = basic_block.edges
    for when, side, onward in (True, yes.target, no), (False, no.target, yes):
        if (
            side.successors() == [onward.target]
            and basic_block.index < side.index < onward.target.index
            and not (side.is_blocking or side.parameters or onward.arguments)
        ):
            return Detour(side, when, onward)
    return None


def _is_cheap(instruction: Instruction) -> bool:
    op = instruction.op
    return isinstance(op, _CHEAP) or (op.dialect_name() == "arith" and not isinstance(op, _COSTLY))


def diamond_at(basic_block: BasicBlock) -> Diamond | None:
    if basic_block.end is None or basic_block.end.op_class is not cf.ConditionalBranchOp:
        return None
    for passed in ((False, False), (True, False), (False, True), (True, True)):
        ways = list(zip(basic_block.edges, passed, strict=True))
        sides = [edge.target if is_passed else None for edge, is_passed in ways]
        if any(side and (side.parameters or len(side.edges) != 1 or side.loop) for side in sides):
            continue
        edges = [edge.target.edges[0] if is_passed else edge for edge, is_passed in ways]
        ops = [each for side in sides if side for each in side.instructions]
        if (join := edges[0].target) is edges[1].target and join.index > basic_block.index:
            is_small = len(ops) <= _MOST_OPS and all(map(_is_cheap, ops))
            return Diamond(sides, edges, Edge(join, join.parameters)) if is_small else None
    return None
