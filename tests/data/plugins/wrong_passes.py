"""Passes that are wrong on purpose, for --check-each to catch."""

from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerAttr, i32
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from musair.upstream import arith


def ops_named(name, module):
    return [op for op in module.walk() if op.name == name]


@dataclass(frozen=True)
class Delete(ModulePass):
    name = "delete"
    every: str

    def apply(self, ctx, op):
        for victim in ops_named(self.every, op):
            Rewriter.erase_op(victim)


class SwapPhase(ModulePass):
    name = "swap-phase"

    def apply(self, ctx, op):
        wait = ops_named("tme.barrier_wait", op)[-1]
        one = arith.ConstantOp(IntegerAttr(1, i32))
        other = arith.XOrIOp(wait.phase, one)
        Rewriter.insert_op([one, other], InsertPoint.before(wait))
        wait.operands = [wait.barrier, other.result]


class RefillEarly(ModulePass):
    """Starts a load before the wait that says that its buffer has been read."""

    name = "refill-early"

    def apply(self, ctx, op):
        load, wait = ops_named("tme.load", op)[0], ops_named("tme.barrier_wait", op)[0]
        load.detach()
        Rewriter.insert_op(load, InsertPoint.before(wait))


class SubtractInstead(ModulePass):
    name = "subtract-instead"

    def apply(self, ctx, op):
        for add in ops_named("arith.addf", op):
            Rewriter.replace_op(add, arith.SubfOp(add.lhs, add.rhs))
