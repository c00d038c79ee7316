"""Lets TME load the next iteration's tile while the threads read this one.

The loop must have this form, and be the only user of its buffer:

    scf.for %k = ... {
      %start = musa.pointer_of %buffer
      scf.if %is_first_warp { tme.load %start, ... barrier %full }
      %phase = tme.barrier_arrive %full
      tme.barrier_wait %full phase %phase
      // Reads, arithmetic and block barriers.
    }

Once the wait is over the barrier is free again, so the next load can use it.
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.analysis.effects import effects, may_write
from musair.dialects import musa, simt, tme
from musair.passes import Builder, backward_slice, remark
from musair.upstream import arith, scf

FORM = [scf.ForOp, musa.PointerOfOp, scf.IfOp, tme.BarrierArriveOp, tme.BarrierWaitOp]


def busy(ops):
    return [op for op in ops if effects(op) != frozenset() and not isinstance(op, simt.BarrierOp)]


def double_buffer(load, guard, start):
    """Says what became of the load."""
    loop, steps = guard.parent_op(), busy(guard.parent.ops)
    if [*map(type, [loop, start, *steps[:3]])] != FORM or busy(guard.walk()) != [guard, load]:
        return "left alone: its loop has another form"
    (_, arrive, wait, *reads), buffer, k = steps, start.memref, loop.body.block.args[0]
    if [*wait.operands] != [load.barrier, arrive.result] or any(map(may_write, reads)):
        return "left alone: its loop must wait for it, and then only read"
    is_own = isinstance(buffer.owner, simt.SharedOp) and buffer.owner.offset is None
    is_own = is_own and all(loop.is_ancestor(use.operation) for use in buffer.uses)
    is_passed_on = any(isinstance(x.type, musa.PointerType | MemRefType) for x in loop.results)
    if not is_own or is_passed_on or start.indices or load.box:
        return "left alone: it needs a constant box, and a buffer of its own"
    if guard.results or (address := backward_slice(guard, loop, [k, buffer])) is None:
        return "left alone: it depends on memory or on earlier iterations"

    even, odd = (Builder(loop).result(buffer.owner.clone()) for _ in range(2))
    top, first, ahead = Builder(loop.body.block.first_op), Builder(guard), Builder.after(wait)
    turn = top.binary(arith.DivUIOp, top.binary(arith.SubiOp, k, loop.lb), loop.step)
    is_odd = top.compare("eq", top.binary(arith.AndIOp, turn, 1), 1)
    with first.when(first.compare("eq", turn, 0)):
        first.clone([guard])
    with ahead.when(ahead.compare("ugt", ahead.binary(arith.SubiOp, loop.ub, k), loop.step)):
        next_k, other = ahead.binary(arith.AddiOp, k, loop.step), ahead.select(is_odd, even, odd)
        ahead.clone([*address, guard], {k: next_k, buffer: other})
    Rewriter.replace_op(buffer.owner, [], [top.select(is_odd, odd, even)])
    Rewriter.erase_op(guard)
    return "double-buffered"


@dataclass(frozen=True)
class DoubleBuffer(ModulePass):
    """Issues each TME load of a loop one iteration early, into a second buffer."""

    name = "double-buffer"

    def apply(self, ctx, op):
        for load in [each for each in op.walk() if isinstance(each, tme.LoadOp)]:
            remark(load.parent_op(), double_buffer(load, load.parent_op(), load.destination.owner))
