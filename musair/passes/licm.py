"""--licm"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from musair.analysis.effects import may_run_early
from musair.analysis.symbols import children
from musair.upstream import scf

__all__ = ["Licm"]

_LOOPS = {scf.ForOp, scf.WhileOp, scf.ParallelOp}


def _is_invariant(op: Operation, loop: Operation) -> bool:
    return all(value.owner.parent_op() is not loop for value in op.operands)


@dataclass(frozen=True)
class Licm(ModulePass):
    """Moves ops that give the same value in each iteration out of `scf` loops.

    The loop may not run at all, so whatever can fault stays: loads, ops that take an index into a
    tensor or vector, ops on dynamic shapes, and divisions by anything but a safe constant.
    Convergent ops stay too.

    Example:
        scf.for %i = %zero to %n step %one {
          %row = arith.muli %y, %width : index    // moved before the loop
        }
    """

    name = "licm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in [inner for inner in op.walk(region_first=True) if type(inner) in _LOOPS]:
            for inner in children(loop):
                assert loop.parent is not None and inner.parent is not None
                if inner.results and _is_invariant(inner, loop) and may_run_early(inner):
                    inner.parent.detach_op(inner)
                    loop.parent.insert_op_before(inner, loop)
