"""Folders of arith. What would divide by zero, shift too far or break a promise is left alone."""

import math
import operator
from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import bf16, f16, f32, f64
from xdsl.ir import Operation, SSAValue
from xdsl.traits import Commutative
from xdsl.utils.type import get_element_type_or_self

from musair.analysis.integer_ops import (
    CASTS,
    INTEGER_OPS,
    LEFT,
    RELATIONS,
    ZERO_EXTENSIONS,
    IntegerOp,
    fold_binary,
    fold_comparison,
    overflows,
    promises_no_overflow,
    read_bits,
    width_of,
)
from musair.passes.canonicalize.constants import Folded, Rule, constant, folding, number
from musair.upstream import arith


def _width(value: SSAValue) -> int:
    return width_of(get_element_type_or_self(value.type))


def _read(value: SSAValue, signed: bool) -> int | None:
    found = number(value)
    return None if found is None else read_bits(found, _width(value), is_signed=signed)


def _fold_integer(op: Any) -> Folded:
    rule = INTEGER_OPS[type(op)]
    lhs, rhs = op._operands
    left, right = _read(lhs, rule.is_signed), _read(rhs, rule.is_signed)
    result: Any = None
    if right is None:
        if left is not None and op.has_trait(Commutative):
            op.operands = rhs, lhs
            return op  # type: ignore[no-any-return]
        result = rule.of_equals if lhs is rhs else None
    elif left is not None:
        if promises_no_overflow(op) and overflows(type(op), _width(lhs), left, right):
            return None
        return fold_binary(type(op), _width(lhs), left, right)
    elif (result := rule.by_right.get(right)) is None:
        return _reassociate(op, rule, right)
    return lhs if result is LEFT else result  # type: ignore[no-any-return]


def _reassociate(op: Any, rule: IntegerOp, right: int) -> Folded:
    """`(x op a) op b` is `x op (a op b)`. The new op promises nothing about overflow."""
    inner = op.lhs.owner
    if type(inner) is not type(op) or not op.has_trait(Commutative):
        return None
    middle = _read(inner.rhs, rule.is_signed)
    if middle is None or not (both := constant(rule.compute(middle, right), op.result.type)):
        return None
    both.location = op.location
    op.parent.insert_op_before(both, op)
    merged: Operation = type(op)(inner.lhs, both.result)
    merged.attributes |= op.attributes
    return merged


def _fold_cmpi(op: arith.CmpiOp) -> Folded:
    left, right = (0, 0) if op.lhs is op.rhs else (number(op.lhs), number(op.rhs))
    if left is None or right is None:
        return None
    return fold_comparison(arith.predicate(op), _width(op.lhs), left, right)


def _fold_cmpf(op: arith.CmpfOp) -> Folded:
    name, left, right = arith.predicate(op), number(op.lhs), number(op.rhs)
    if name in ("true", "false"):
        return int(name == "true")
    if left is None or right is None:
        return None
    if math.isnan(left) or math.isnan(right):
        return int(name[0] == "u")
    return int(name == "ord" if name in ("ord", "uno") else RELATIONS[name[1:]](left, right))


def _fold_select(op: arith.SelectOp) -> Folded:
    if (condition := number(op.cond)) is not None:
        return op.lhs if condition else op.rhs
    if op.cond.type == op.result.type and (number(op.lhs), number(op.rhs)) == (-1, 0):
        return op.cond
    return op.lhs if op.lhs is op.rhs else None


def _rounded(value: float, result: SSAValue) -> float | None:
    """`value` in the result's type. Overflow, NaN and the 8-bit floats are left to the engine."""
    element: Any = get_element_type_or_self(result.type)
    if element not in (f16, bf16, f32, f64):
        return None
    rounded: float = element.round(value)
    return rounded if math.isfinite(rounded) else None


# For each op: how it computes, and the right operand that changes nothing.
_FLOATS: dict[type[Operation], tuple[Callable[[float, float], float], str]] = {
    arith.AddfOp: (operator.add, "-0.0"),
    arith.SubfOp: (operator.sub, "0.0"),
    arith.MulfOp: (operator.mul, "1.0"),
    arith.DivfOp: (lambda a, b: a / b if b else math.nan, "1.0"),
}


def _fold_float(op: Operation) -> Folded:
    compute, unit = _FLOATS[type(op)]
    left, right = map(number, op._operands)
    if right is None:
        return None
    # A double holds over twice the digits of a narrower float, so rounding twice is exact here.
    if left is not None:
        return _rounded(compute(left, right), op.results[0])
    return op.operands[0] if repr(right) == unit else None


def _fold_negf(op: arith.NegfOp) -> Folded:
    if isinstance(inner := op.operand.owner, arith.NegfOp):
        return inner.operand
    return None if (value := number(op.operand)) is None else _rounded(-value, op.result)


# Whether each cast reads or writes its integer as signed.
_TO_FLOAT = {arith.SIToFPOp: True, arith.UIToFPOp: False}
_TO_INTEGER = {arith.FPToSIOp: True, arith.FPToUIOp: False}


def _fold_resize(op: Any) -> Folded:
    inner = op.input.owner
    there_and_back = type(inner) in CASTS and inner.input.type == op.result.type
    if there_and_back and _width(op.input) >= _width(op.result):
        return inner.input  # type: ignore[no-any-return]
    return _read(op.input, type(op) not in ZERO_EXTENSIONS)


def _fold_to_float(op: Any) -> Folded:
    value = _read(op.input, _TO_FLOAT[type(op)])
    # A larger integer would be rounded twice.
    return None if value is None or abs(value) > 2**53 else _rounded(float(value), op.result)


def _fold_to_integer(op: Any) -> Folded:
    if (value := number(op.input)) is None or not math.isfinite(value):
        return None
    span = 1 << _width(op.result)
    lowest = -span // 2 if _TO_INTEGER[type(op)] else 0
    return int(value) if lowest <= int(value) < lowest + span else None


def _fold_float_resize(op: arith.ExtFOp | arith.TruncFOp) -> Folded:
    inner = op.input.owner
    if isinstance(inner, arith.ExtFOp) and inner.input.type == op.result.type:
        return inner.input
    if isinstance(op, arith.TruncFOp) and arith.rounding_mode(op) != "to_nearest_even":
        return None
    return None if (value := number(op.input)) is None else _rounded(value, op.result)


def _fold_bitcast(op: arith.BitcastOp) -> Folded:
    source = inner.input if isinstance(inner := op.input.owner, arith.BitcastOp) else op.input
    return next((value for value in (op.input, source) if value.type == op.result.type), None)


_FOLDERS: dict[Any, Callable[[Any], Folded]] = {
    **dict.fromkeys(INTEGER_OPS, _fold_integer),
    **dict.fromkeys(_FLOATS, _fold_float),
    **dict.fromkeys(CASTS, _fold_resize),
    **dict.fromkeys(_TO_FLOAT, _fold_to_float),
    **dict.fromkeys(_TO_INTEGER, _fold_to_integer),
    arith.ExtFOp: _fold_float_resize,
    arith.TruncFOp: _fold_float_resize,
    arith.BitcastOp: _fold_bitcast,
    arith.CmpiOp: _fold_cmpi,
    arith.CmpfOp: _fold_cmpf,
    arith.NegfOp: _fold_negf,
    arith.SelectOp: _fold_select,
}
RULES: dict[type[Operation], Rule] = {op: folding(fold) for op, fold in _FOLDERS.items()}
