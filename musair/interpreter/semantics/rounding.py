"""Correctly rounded conversions and fused multiply-add, which NumPy does not have."""

from fractions import Fraction
from typing import Any

import numpy as np

from musair.interpreter.values import bits_of
from musair.runtime.arrays import Array

# The bits of an f64 that an f32 lacks, and their value halfway between two f32s.
_BEYOND_F32 = (1 << 29) - 1
_HALFWAY = 1 << 28
# Outside this range, the error terms of a product may overflow or vanish.
_SAFE_MAGNITUDES = 2.0**-900, 2.0**900


def _to_odd(rounded: Array, error: Array) -> Array:
    """Moves an inexact, even result one step toward the exact value.

    An odd value is never halfway between two of a narrower type, so rounding again is right.
    """
    is_even = bits_of(rounded) & 1 == 0
    toward = np.copysign(np.inf, error).astype(rounded.dtype)
    is_inexact = (error != 0) & np.isfinite(error)
    return np.where(is_inexact & is_even, np.nextafter(rounded, toward), rounded)


def round_to(values: Array, dtype: np.dtype[Any]) -> Array:
    """Rounds floats to nearest, ties to even."""
    if values.dtype == np.float64 and dtype.type not in (np.float64, np.float32, np.float16):
        # ml_dtypes would round twice, through f32.
        single = values.astype(np.float32)
        values = _to_odd(single, values - single)
    elif values.itemsize < 4 and dtype.itemsize < 4:
        values = values.astype(np.float32)
    return values.astype(dtype, copy=False)


def round_in_mode(values: Array, dtype: np.dtype[Any], mode: str) -> Array:
    """`mode` is a rounding mode of `arith.truncf`."""
    nearest, exact = round_to(values, dtype), values.astype(np.float64)
    size, exact_size = np.abs(nearest.astype(np.float64)), np.abs(exact)
    smaller = bits_of(nearest) - (size > exact_size)
    low, high = (np.abs((smaller + n).view(dtype).astype(np.float64)) for n in (0, 1))
    goes_outward = {
        "downward": exact < 0,
        "upward": exact > 0,
        "toward_zero": False,
        "to_nearest_away": (exact_size - low >= high - exact_size) | (size > exact_size),
    }[mode]
    result: Array = (smaller + (goes_outward & (low < exact_size))).view(dtype)
    return result


def integer_to_float(values: Array, dtype: np.dtype[Any]) -> Array:
    if dtype.itemsize >= 4:
        return values.astype(dtype)
    if values.itemsize < 8:
        return round_to(values.astype(np.float64), dtype)
    total, error = _two_sum((values >> 32) * 2.0**32, (values & 0xFFFFFFFF) * 1.0)
    return round_to(_to_odd(total, error), dtype)


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _halves(values: Array) -> tuple[Array, Array]:
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def _exact_fma(a: float, b: float, c: float) -> float:
    if not (np.isfinite(a) and np.isfinite(b) and a and b):
        return a * b + c
    if not np.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return np.inf if exact > 0 else -np.inf


def _fma_f64(a: Array, b: Array, c: Array) -> Array:
    """Boldo and Melquiond's emulation: an exact product and sum, with the tail rounded to odd."""
    a, b, c = np.broadcast_arrays(a, b, c)
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total, rest = _two_sum(c, product)
    has_zero = (a == 0) | (b == 0)
    result = np.where(has_zero, total, total + _to_odd(*_two_sum(rest, error)))
    least, greatest = _SAFE_MAGNITUDES
    is_safe = (np.abs(product) > least) & (np.abs(product) < greatest) & np.isfinite(result)
    if (is_odd_one := ~(is_safe | has_zero)).any():
        operands = (each[is_odd_one].tolist() for each in (a, b, c))
        result[is_odd_one] = list(map(_exact_fma, *operands))
    return result


def fused_multiply_add(a: Array, b: Array, c: Array) -> Array:
    dtype = a.dtype
    if dtype == np.float64:
        return _fma_f64(a, b, c)
    product = a.astype(np.float64) * b.astype(np.float64)  # Exact.
    total = product + c
    # Rounding twice goes wrong only from a halfway point, which is cheap to find for normal f32s.
    if dtype == np.float32 and not (bits_of(total) & _BEYOND_F32 == _HALFWAY).any():
        result: Array = total.astype(dtype)
        is_subnormal = (np.abs(result) < np.finfo(np.float32).tiny) & (total != 0)
        if not is_subnormal.any():
            return result
    return round_to(_to_odd(*_two_sum(product, c.astype(np.float64))), dtype)
