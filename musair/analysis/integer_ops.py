"""What `arith`'s integer ops give for constants, for all who fold them.

The engines have arithmetic of their own, against which tests compare this.
"""

import operator
from collections.abc import Callable, Mapping
from typing import NamedTuple

from xdsl.ir import Attribute, Operation

from musair.dialects.hints import NO_OVERFLOW
from musair.upstream import arith

# Stands for the left operand, unchanged.
LEFT = object()
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


class IntegerOp(NamedTuple):
    compute: Callable[[int, int], int]
    is_signed: bool
    # The result, a number or `LEFT`, when the right operand is this constant.
    by_right: Mapping[int, object]
    # The result when both operands are one value.
    of_equals: object = None


def _truncated(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _ceiling(a: int, b: int) -> int:
    return -(-a // b)


_SHIFTS: dict[type[Operation], IntegerOp] = {
    arith.ShLIOp: IntegerOp(operator.lshift, False, {0: LEFT}),
    arith.ShRUIOp: IntegerOp(operator.rshift, False, {0: LEFT}),
    arith.ShRSIOp: IntegerOp(operator.rshift, True, {0: LEFT}),
}
INTEGER_OPS: dict[type[Operation], IntegerOp] = {
    arith.AddiOp: IntegerOp(operator.add, False, {0: LEFT}),
    arith.SubiOp: IntegerOp(operator.sub, False, {0: LEFT}, 0),
    arith.MuliOp: IntegerOp(operator.mul, False, {0: 0, 1: LEFT}),
    arith.AndIOp: IntegerOp(operator.and_, True, {0: 0, -1: LEFT}, LEFT),
    arith.OrIOp: IntegerOp(operator.or_, True, {0: LEFT, -1: -1}, LEFT),
    arith.XOrIOp: IntegerOp(operator.xor, True, {0: LEFT}, 0),
    arith.MinSIOp: IntegerOp(min, True, {}, LEFT),
    arith.MaxSIOp: IntegerOp(max, True, {}, LEFT),
    arith.MinUIOp: IntegerOp(min, False, {0: 0}, LEFT),
    arith.MaxUIOp: IntegerOp(max, False, {0: LEFT}, LEFT),
    arith.DivSIOp: IntegerOp(_truncated, True, {1: LEFT}),
    arith.DivUIOp: IntegerOp(operator.floordiv, False, {1: LEFT}),
    arith.FloorDivSIOp: IntegerOp(operator.floordiv, True, {1: LEFT}),
    arith.CeilDivSIOp: IntegerOp(_ceiling, True, {1: LEFT}),
    arith.CeilDivUIOp: IntegerOp(_ceiling, False, {1: LEFT}),
    arith.RemSIOp: IntegerOp(lambda a, b: a - b * _truncated(a, b), True, {1: 0}),
    arith.RemUIOp: IntegerOp(operator.mod, False, {1: 0}),
    **_SHIFTS,
}
ZERO_EXTENSIONS = (arith.ExtUIOp, arith.IndexCastUIOp)
CASTS = (*ZERO_EXTENSIONS, arith.ExtSIOp, arith.TruncIOp, arith.IndexCastOp)


def width_of(type: Attribute) -> int:
    """That of an integer or an index."""
    return int(getattr(type, "bitwidth", 64))


def read_bits(number: int, bits: int, *, is_signed: bool) -> int:
    number %= 1 << bits
    return number - (1 << bits) if is_signed and 2 * number >= 1 << bits else number


def fold_binary(op_class: type[Operation], bits: int, left: int, right: int) -> int | None:
    """Not yet wrapped. What would divide by zero, overflow so, or shift too far gives None."""
    row = INTEGER_OPS[op_class]
    left, right = (read_bits(each, bits, is_signed=row.is_signed) for each in (left, right))
    if op_class in _SHIFTS and not 0 <= right < bits:
        return None
    if op_class in arith.DIVISIONS and (right == 0 or (left, right) == (-(1 << (bits - 1)), -1)):
        return None
    return row.compute(left, right)


def promises_no_overflow(op: Operation) -> bool:
    """Whether it is wrong for the op's result, seen as signed, to wrap."""
    flags = getattr(op.properties.get("overflowFlags"), "data", ())
    return "nsw" in flags or NO_OVERFLOW in op.attributes


def overflows(op_class: type[Operation], bits: int, left: int, right: int) -> bool:
    """Whether the result for these constants, all seen as signed, does not fit."""
    left, right = (read_bits(each, bits, is_signed=True) for each in (left, right))
    if fold_binary(op_class, bits, left, right) is None:
        return right != 0
    exact = INTEGER_OPS[op_class].compute(left, right)
    return exact != read_bits(exact, bits, is_signed=True)


def fold_comparison(predicate: str, bits: int, left: int, right: int) -> int:
    numbers = (read_bits(each, bits, is_signed=predicate[0] == "s") for each in (left, right))
    return int(RELATIONS[predicate[-2:]](*numbers))
