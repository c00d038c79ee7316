"""--cse"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.rewrite.cse import merge_common_ops

__all__ = ["Cse"]


@dataclass(frozen=True)
class Cse(ModulePass):
    """Replaces an op by an equal one that dominates it, and erases unused ops.

    Loads merge only inside a block, with no write, convergent op or unknown effect between them.
    Convergent ops and volatile loads never merge.

    Example:
        %a = arith.addi %x, %y : i32
        %b = arith.addi %x, %y : i32    // replaced by %a
    """

    name = "cse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        merge_common_ops(op)
