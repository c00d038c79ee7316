"""Wraps each reduction, with the ops that can follow it in the same kernel, in a region."""

from collections.abc import Sequence

from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import is_side_effect_free

from musair.analysis.dataflow import values_used
from musair.passes.fuse_linalg.regions import work, wrap
from musair.tensor_graph.group import Group
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import (
    detached,
    is_computed,
    is_fused,
    is_reduction,
)
from musair.upstream import scf


def _grow(group: Group) -> list[Operation]:
    """Joins all ops that can be joined. Returns every op on the way that depends on the group."""
    op: Operation | None = group.members[0]
    dependants: dict[Operation, None] = {}
    unseen_uses = sum(result.uses.get_length() for result in group.members[0].results)
    while unseen_uses > 0 and op is not None and (op := op.next_op) is not None:
        used = values_used(op)
        others = [value for value in used if value not in group.index]
        reads = len(used) - len(others)
        # These need the kernel to have ended, so they and their users cannot be part of it.
        waits = any(value.owner in dependants for value in others)
        if not reads and not waits and not group.join_sibling(op):
            continue
        unseen_uses -= reads
        if op is group.members[-1] or (not waits and is_computed(op) and group.join(op)):
            unseen_uses += sum(result.uses.get_length() for result in op.results)
        elif not (is_computed(op) or is_fused(op) or is_side_effect_free(op)):
            break
        dependants[op] = None
    return list(dependants)


def _worth_keeping(members: Sequence[Operation]) -> list[Operation]:
    """Drops views and broadcasts at the end, if they are free in the kernels that read them."""
    kept: list[Operation] = []
    read: set[object] = set()
    for member in reversed(members):
        leaves = any(not is_computed(use.operation) for r in member.results for use in r.uses)
        if member in read or work(member) or is_reduction(member) or leaves:
            kept.append(member)
            read.update(operand.owner for operand in member.operands)
    return kept[::-1]


def fuse_epilogues(shapes: Shapes, first: Operation) -> scf.ExecuteRegionOp:
    """Makes the region of the reduction `first`."""
    group = Group.around(shapes, first)
    dependants = _grow(group)
    members = _worth_keeping(group.members)
    passed = dependants[: dependants.index(members[-1])] if len(members) > 1 else []
    later = [op for op in passed if op not in members]
    fused = wrap(members)
    Rewriter.insert_op([*map(detached, later)], InsertPoint.after(fused))
    return fused
