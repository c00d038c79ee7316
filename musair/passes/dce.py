"""--dce"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.passes._motion import is_dead
from musair.upstream.dominance import postorder

__all__ = ["Dce"]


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
    for op in root.walk():
        for region in op.regions:
            erase_unreachable_blocks(region)


def erase_dead_ops(root: Operation) -> None:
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


@dataclass(frozen=True)
class Dce(ModulePass):
    """Erases unreachable blocks, and unused ops that only compute, read or allocate.

    Convergent ops, volatile loads, `scf.while` and ops of unknown effect stay. An unused load goes,
    and with it any fault that it would have raised.

    Example:
        %unused = arith.addi %a, %b : i32    // erased
    """

    name = "dce"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        erase_unreachable_code(op)
        erase_dead_ops(op)
