"""--dce"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.rewrite.dead_code import erase_dead_ops, erase_unreachable_code

__all__ = ["Dce"]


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
