"""Erases what nothing uses or reaches."""

from collections.abc import Callable

from xdsl.ir import Operation, OpResult, Region
from xdsl.rewriter import Rewriter
from xdsl.traits import IsTerminator, MemoryEffectKind, SymbolOpInterface

from musair.analysis.effects import Effects, effects
from musair.upstream.dominance import postorder

READS: Effects = frozenset({MemoryEffectKind.READ})
_HARMLESS: Effects = READS | {MemoryEffectKind.ALLOC}


def is_dead(op: Operation) -> bool:
    for result in op.results:
        if result.first_use is not None:
            return False
    if op.has_trait(IsTerminator) or op.has_trait(SymbolOpInterface):
        return False
    kinds = effects(op)
    # An op with neither results nor regions is there for its effect, even if that is a read.
    return kinds is not None and kinds <= (_HARMLESS if op.results or op.regions else frozenset())


def erase_unreachable_blocks(region: Region) -> bool:
    entry = region.first_block
    if entry is None or entry.next_block is None:
        return False
    reached = set(postorder(entry))
    unreachable = [block for block in region.blocks if block not in reached]
    for block in unreachable:
        region.erase_block(block, safe_erase=False)
    return bool(unreachable)


def erase_unreachable_code(root: Operation) -> None:
    """Values there may be computed from themselves, which a walk along operands would not leave."""
    # The walk enters an op's regions only after this has seen to them.
    for op in root.walk():
        for region in op.regions:
            erase_unreachable_blocks(region)


def erase_dead_ops(root: Operation, is_dead: Callable[[Operation], bool] = is_dead) -> None:
    pending = list(root.walk())[1:]
    erased: set[Operation] = set()
    while pending:
        op = pending.pop()
        if op in erased or not is_dead(op):
            continue
        for inner in op.walk():
            erased.add(inner)
            pending += (value.op for value in inner.operands if isinstance(value, OpResult))
        Rewriter.erase_op(op)
