"""Lets TME load the next iteration's tile while the threads read this one."""

from dataclasses import dataclass

from forms import copy_loops
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.passes import Builder, backward_slice, remark
from musair.upstream import arith


@dataclass(frozen=True)
class DoubleBuffer(ModulePass):
    """Issues each TME load of a loop one iteration early, into a second buffer."""

    name = "double-buffer"

    def apply(self, ctx, op):
        for loop, guard, wait, buffer in copy_loops(op):
            k = loop.body.block.args[0]
            issue = [*backward_slice(guard, loop, [k, buffer]), guard]
            even, odd = (Builder(loop).result(buffer.owner.clone()) for _ in range(2))
            code = Builder(loop.body.block.first_op)
            turn = code.binary(arith.DivUIOp, code.binary(arith.SubiOp, k, loop.lb), loop.step)
            is_odd = code.compare("eq", code.binary(arith.AndIOp, turn, 1), 1)
            current, other = code.select(is_odd, odd, even), code.select(is_odd, even, odd)

            # Only the first iteration loads its own tile.
            code = Builder(guard)
            with code.when(code.compare("eq", turn, 0)):
                code.clone([guard])

            # Once the wait is over, the barrier is free for the next load.
            code = Builder.after(wait)
            with code.when(code.compare("ugt", code.binary(arith.SubiOp, loop.ub, k), loop.step)):
                code.clone(issue, {k: code.binary(arith.AddiOp, k, loop.step), buffer: other})

            remark(guard, "double-buffered")
            Rewriter.replace_op(buffer.owner, [], [current])
            Rewriter.erase_op(guard)
