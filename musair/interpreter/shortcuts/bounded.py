"""Arithmetic on affine values, whose results have bounds too."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from musair.flat.control_flow import Instruction
from musair.interpreter.affine import (
    Affine,
    DType,
    Term,
    affine,
    combined,
    common_scale,
    expanded,
)
from musair.interpreter.batch import Batch

_Bounded = Affine | int
# Takes the batch, the op, its dtype and the operands, not both numbers. Gives the exact result.
Rule = Callable[[Batch, Instruction, DType, Any, Any], _Bounded | None]


def _remembered(
    batch: Batch, site: Instruction, key: object, is_kept: bool, make: Callable[[], Term | None]
) -> Term | None:
    if not is_kept:
        return make()
    geometry = batch.geometry
    term: Term | None = geometry.recall(site, key)
    if term is None and (term := make()):
        term.is_kept = geometry.offer(site, key, term, len(term.values))
    return term


def sum_of(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
    if type(b) is int:
        return Affine(a.term, a.scale, a.offset + b)
    if type(a) is int:
        return Affine(b.term, b.scale, b.offset + a)
    if a.term is b.term:
        return affine(a.term, a.scale + b.scale, a.offset + b.offset)
    scale, p, q = common_scale(a, b)
    key = a.term, p, b.term, q, dtype
    is_kept = a.term.is_kept and b.term.is_kept
    term = _remembered(batch, site, key, is_kept, partial(combined, *key))
    return affine(term, scale, a.offset + b.offset) if term else None


def difference_of(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
    return sum_of(
        batch, site, dtype, a, -b if type(b) is int else Affine(b.term, -b.scale, -b.offset)
    )


def product_of(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
    if type(a) is int:
        a, b = b, a
    if type(b) is int:
        return affine(a.term, a.scale * b, a.offset * b)
    corners = a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high
    return affine(Term(a.array(dtype) * b.array(dtype), min(corners), max(corners)))


def shifted(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
    is_in_range = type(b) is int and 0 <= b < 8 * dtype.itemsize
    return product_of(batch, site, dtype, a, 1 << b) if is_in_range else None


def bounds_of(value: _Bounded) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value.low, value.high)


def natural(
    compute: Callable[[Any, Any], Any],
    bounds: Callable[[int, int, int], tuple[int, int] | None],
) -> Rule:
    """For an affine value and a number, neither negative. `bounds` takes low, high and number."""

    def rule(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
        if type(b) is not int or b < 0 or (a.low < 0 and (a := a.tightened()).low < 0):
            return None
        if (known := bounds(a.low, a.high, b)) is None:
            return None
        key = compute, a.term, a.scale, a.offset, b, dtype
        term = _remembered(
            batch, site, key, a.term.is_kept, lambda: Term(compute(a.array(dtype), b), *known)
        )
        return affine(term) if term else None

    return rule


def extreme(choose: Callable[[int, int], int], compute: np.ufunc) -> Rule:
    def rule(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
        (a_low, a_high), (b_low, b_high) = bounds_of(a), bounds_of(b)
        if a_high <= b_low or b_high <= a_low:
            chosen: _Bounded = a if (a_high <= b_low) == (choose is min) else b
            return chosen
        values = compute(expanded(a, dtype), expanded(b, dtype))
        return affine(Term(values, choose(a_low, b_low), choose(a_high, b_high)))

    return rule


def divide(a: Any, b: int) -> Any:
    return a // b if b & b - 1 else a >> b.bit_length() - 1


def remainder(a: Any, b: int) -> Any:
    return a - a // b * b if b & b - 1 else a & b - 1


def up_to_top_bit(low: int, high: int, b: int) -> tuple[int, int]:
    return 0, (1 << (high | b).bit_length()) - 1


QUOTIENT = natural(divide, lambda low, high, b: (low // b, high // b) if b else None)
REMAINDER = natural(remainder, lambda low, high, b: (0, min(high, b - 1)) if b else None)
HALVING = natural(operator.rshift, lambda low, high, b: (low >> b, high >> b))
