"""What a source language promises. A subscript is asserted, as the index of a memref is."""

from xdsl.ir import Operation

from musair.cpp.emit.text import string_literal
from musair.cpp.emit.writer import Writer, rule
from musair.dialects import musa


@rule(musa.AssumeOp)
def _assume(w: Writer, op: musa.AssumeOp) -> None:
    w.line(f"if (!{w[op.condition]}) __builtin_unreachable();")


@rule(musa.InBoundsOp)
def _in_bounds(w: Writer, op: musa.InBoundsOp) -> None:
    extent = op.extent.value.data
    message = string_literal(f"a subscript is outside an array of {extent}")
    w.line(f"assert((uint64_t)({w.number(op.index).signed}) < {extent}u && {message});")


@rule(musa.PoisonOp)
def _poison(w: Writer, op: musa.PoisonOp) -> None:
    w.define(op.result, w.bare(op.value))
    _mention(w, op)


@rule(musa.NoOverlapOp, musa.EndLifetimeOp)
def _mention(w: Writer, op: Operation) -> None:
    """C++ has no words for these, but compilers warn of a variable that nothing uses."""
    for operand in op.operands:
        if operand.has_one_use() and w[operand].isidentifier():
            w.line(f"(void){w[operand]};")
