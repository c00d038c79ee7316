"""The cheaper forms in which a register may hold a scalar integer or a pointer.

One that all lanes agree on is a Python `int`, or for an `i1` a `bool`. One that is a multiple of an
array plus a number is an `Affine`, whose bounds are known. So most index arithmetic, with its
checks for overflow and bounds, takes no pass over the lanes. Only shortcuts see these forms: the
semantics of ops are given arrays.
"""

from __future__ import annotations

from math import gcd
from typing import Any

import numpy as np

from musair.interpreter.places import Places
from musair.interpreter.values import Value
from musair.runtime.arrays import Array

DType = np.dtype[Any]
INT64 = np.dtype(np.int64)
# The dtype of each register that may hold these forms, and None for the others.
DTypes = list[DType | None]


class Term:
    """An integer for each of several lanes, none below `low` or above `high`.

    It `is_kept` if the batch's geometry has it, so that what is made from it is worth keeping too.
    """

    __slots__ = ("high", "is_kept", "is_tight", "low", "places", "values", "whole")

    def __init__(self, values: Array, low: int, high: int) -> None:
        self.values = values
        self.low = low
        self.high = high
        self.is_kept = self.is_tight = False
        # What the latest access made of it.
        self.places: tuple[object, Places] | None = None
        # The kept term of which this is some lanes, if any, and all the lanes of that.
        self.whole: tuple[Term, Array] | None = None

    def tighten(self) -> Term:
        if not self.is_tight:
            values, self.is_tight = self.values, True
            self.low, self.high = values.item(values.argmin()), values.item(values.argmax())
        return self


def linear(values: Array, scale: int, offset: int, dtype: DType) -> Array:
    """`values * scale + offset`. The steps may wrap, which does no harm if the result fits."""
    result, half = values.astype(dtype, copy=False), 1 << 8 * dtype.itemsize - 1
    if scale != 1:
        factor = (scale + half) % (2 * half) - half
        result = np.multiply(result, factor, out=None if result is values else result)
    if offset:
        summand = (offset + half) % (2 * half) - half
        result = np.add(result, summand, out=None if result is values else result)
    return result


class Affine:
    """Exactly `term * scale + offset` in each lane, and so the same in any type that it fits."""

    __slots__ = ("_array", "high", "low", "offset", "scale", "term")

    def __init__(self, term: Term, scale: int = 1, offset: int = 0) -> None:
        self.term = term
        self.scale = scale
        self.offset = offset
        low, high = term.low * scale + offset, term.high * scale + offset
        self.low, self.high = (low, high) if scale > 0 else (high, low)
        self._array: Array | None = None

    def tightened(self) -> Affine:
        return Affine(self.term.tighten(), self.scale, self.offset)

    def array(self, dtype: DType) -> Array:
        if self._array is None or self._array.dtype != dtype:
            self._array = linear(self.term.values, self.scale, self.offset, dtype)
        return self._array


def affine(term: Term, scale: int = 1, offset: int = 0) -> Affine | int:
    if scale and term.low != term.high:
        return Affine(term, scale, offset)
    return term.low * scale + offset


def measured(values: Array) -> Affine | int:
    return affine(Term(values, 0, 0).tighten())


def common_scale(a: Affine, b: Affine) -> tuple[int, int, int]:
    """A factor of both scales, and what is left of each."""
    scale = gcd(a.scale, b.scale)
    return scale, a.scale // scale, b.scale // scale


def combined(a: Term, p: int, b: Term, q: int, dtype: DType) -> Term | None:
    """`a * p + b * q`, unless that may not fit."""
    left, right, half = Affine(a, p), Affine(b, q), 1 << 8 * dtype.itemsize - 1
    low, high = left.low + right.low, left.high + right.high
    if low < -half or high >= half:
        return None
    if q == -1:
        return Term(left.array(dtype) - linear(b.values, 1, 0, dtype), low, high)
    return Term(left.array(dtype) + right.array(dtype), low, high)


def expanded(value: Value, dtype: DType | None) -> Value:
    """What a register of this dtype holds, as semantics take it."""
    if dtype is None:
        return value
    if type(value) is Affine:
        return value.array(dtype)
    return np.array([value], dtype) if isinstance(value, int) else value


def contracted(value: Value) -> Value:
    """A value for a register that has a dtype."""
    return value.item() if type(value) is np.ndarray and len(value) == 1 else value
