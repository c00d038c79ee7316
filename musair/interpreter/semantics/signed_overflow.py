"""Doubts an op that promises no signed overflow, and overflows. Its value wraps all the same."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from musair.analysis.integer_ops import promises_no_overflow
from musair.diagnostics import FaultKind
from musair.flat.control_flow import Instruction
from musair.interpreter.context import Context
from musair.interpreter.semantics.table import Run
from musair.interpreter.values import Undefined, Value, first_lane, plain, undefined_among
from musair.runtime.arrays import Array, bits_of
from musair.runtime.formats import result_format
from musair.upstream import arith

_KIND = FaultKind.UNDEFINED_BEHAVIOR


def _magnitude(values: Array) -> int:
    """The largest one. Indices are seldom negative, and then one pass finds it."""
    if values.size == 1:
        return abs(int(values.item()))
    largest = int(np.maximum.reduce(bits_of(values), axis=None))
    if largest >> 8 * values.itemsize - 1:
        return max(int(values.max()), -int(values.min()))
    return largest


def _sum_may_overflow(a: Array, b: Array, largest: int) -> bool:
    return _magnitude(a) + _magnitude(b) > largest


def _product_overflows(a: Array, b: Array, result: Array, largest: int) -> Array:
    """Wrapping moves a product by at least twice `largest`, and rounding by far less."""
    wrong: Array = np.abs(a.astype(np.float64) * b - result) > largest
    return wrong


class _Rule(NamedTuple):
    symbol: str
    # Takes the operands and the type's largest number. It is cheap, and nearly always false.
    may_overflow: Callable[[Array, Array, int], bool]
    # Takes the wrapped result too, before that number.
    overflows: Callable[[Array, Array, Array, int], Array]


_QUOTIENT = _Rule(
    "/",
    lambda a, b, largest: bool((b == -1).any()),
    lambda a, b, result, largest: (a == -largest - 1) & (b == -1),
)
_RULES: dict[type[Operation], _Rule] = {
    arith.AddiOp: _Rule("+", _sum_may_overflow, lambda a, b, r, _: (a ^ r) & (b ^ r) < 0),
    arith.SubiOp: _Rule("-", _sum_may_overflow, lambda a, b, r, _: (a ^ b) & (a ^ r) < 0),
    arith.MuliOp: _Rule(
        "*", lambda a, b, largest: _magnitude(a) * _magnitude(b) > largest, _product_overflows
    ),
    arith.ShLIOp: _Rule(
        "<<",
        lambda a, b, largest: _magnitude(a) << min(_magnitude(b), 64) > largest,
        lambda a, b, result, _: result >> b != a,
    ),
    arith.DivSIOp: _QUOTIENT,
    arith.RemSIOp: _QUOTIENT._replace(symbol="%"),
}


def doubting_overflow(instruction: Instruction, compute: Run) -> Run:
    """`compute`, with the check if the op makes the promise."""
    op_class = instruction.op_class
    if op_class not in _RULES or not promises_no_overflow(instruction.op):
        return compute
    bits, position = result_format(instruction).bits, instruction.position
    if bits == 1:
        return compute
    rule, largest = _RULES[op_class], (1 << bits - 1) - 1

    def run(context: Context, left: Value, right: Value) -> Value:
        result = compute(context, left, right)
        if not context.check:
            return result
        a, b, reporter = plain(left), plain(right), context.runtime.reporter
        if not rule.may_overflow(a, b, largest) or not reporter.wants_doubt(_KIND, position):
            return result
        overflows = rule.overflows(a, b, plain(result), largest)
        if type(result) is Undefined:
            masks = (each.mask == 0 for each in undefined_among([left, right]))
            overflows = reduce(np.logical_and, masks, overflows)
        if overflows.any():
            lane = first_lane(overflows)
            x, y = (
                np.broadcast_to(each, overflows.shape)[..., lane][overflows[..., lane]].flat[0]
                for each in (a, b)
            )
            message = (
                f"signed overflow: {x} {rule.symbol} {y} does not fit in {bits} bits; "
                "compute it in an unsigned or a wider type"
            )
            reporter.doubt(context.fault(_KIND, message, lane))
        return result

    return run
