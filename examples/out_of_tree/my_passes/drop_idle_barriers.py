from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import is_side_effect_free

from musair.dialects import simt
from musair.passes import remark


def _repeats_a_barrier(barrier: Operation) -> bool:
    earlier = barrier.prev_op
    while earlier is not None and is_side_effect_free(earlier):
        earlier = earlier.prev_op
    return isinstance(earlier, simt.BarrierOp)


@dataclass(frozen=True)
class DropIdleBarriers(ModulePass):
    """Erases a block barrier if nothing has touched memory since the one before."""

    name = "drop-idle-barriers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for inner in op.walk():
            if isinstance(inner, simt.BarrierOp) and _repeats_a_barrier(inner):
                remark(inner, "erased: no memory was touched since the last barrier")
                Rewriter.erase_op(inner)
