"""Correctly rounded conversions and fused multiply-add, which NumPy does not have."""

from fractions import Fraction
from typing import Any

import numpy as np

from musair.runtime.arrays import Array, bits_of
from musair.runtime.formats import Format, limits_of

# How many bits an f64 has beyond an f32, and what they are, at the top of an int32, at a tie.
_BEYOND_F32, _HALFWAY = 29, -(2**31)
# With these bits clear, an f32 has half its digits, so that a product of two is an f32.
_LOW_HALF = (1 << 12) - 1
# A product of two f32s in this range neither overflows nor comes near the subnormals.
_MODERATE_MAGNITUDES = 2.0**-60, 2.0**60
# Outside this range, the error terms of a product may overflow or vanish.
_SAFE_MAGNITUDES = 2.0**-900, 2.0**900


def round_half_away(values: Array) -> Any:
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


# For each mode: how it rounds to an integer, and the signs of the numbers that cannot overflow.
_MODES: dict[str, tuple[Any, tuple[int, ...]]] = {
    "to_nearest_even": (np.rint, ()),
    "to_nearest_away": (round_half_away, ()),
    "downward": (np.floor, (1,)),
    "upward": (np.ceil, (-1,)),
    "toward_zero": (np.trunc, (1, -1)),
}


def _to_odd(rounded: Array, error: Array) -> Array:
    """Moves an inexact, even result one step toward the exact value.

    An odd value is never halfway between two of a narrower type, so rounding again is right.
    """
    is_even = bits_of(rounded) & 1 == 0
    toward = np.copysign(np.inf, error).astype(rounded.dtype)
    is_inexact = (error != 0) & np.isfinite(error)
    return np.where(is_inexact & is_even, np.nextafter(rounded, toward), rounded)


def round_as(values: Array, format: Format) -> Array:
    """Rounds floats to nearest, ties to even."""
    if format.is_tf32:
        return round_in_mode(values, format, "to_nearest_even")
    dtype = format.dtype
    if values.dtype == np.float64 and dtype.type not in (np.float64, np.float32, np.float16):
        # ml_dtypes would round twice, through f32.
        single = values.astype(np.float32)
        values = _to_odd(single, values - single)
    elif values.itemsize < 4 and dtype.itemsize < 4:
        values = values.astype(np.float32)
    return values.astype(dtype, copy=False)


def round_in_mode(values: Array, format: Format, mode: str) -> Array:
    """`mode` is a rounding mode of `arith.truncf`, and `format` is narrower than f64."""
    limits, (to_integer, bounded_signs) = limits_of(format), _MODES[mode]
    exact = values.astype(np.float64)
    for sign in bounded_signs:
        is_beyond = (sign * exact > limits.largest) & np.isfinite(exact)
        exact = np.where(is_beyond, sign * limits.largest, exact)
    exponent = np.maximum(np.frexp(exact)[1] - 1, limits.smallest_exponent)
    unit = np.ldexp(1.0, exponent - limits.fraction_bits)
    result: Array = (to_integer(exact / unit) * unit).astype(format.dtype)
    return result


def integer_to_float(values: Array, format: Format) -> Array:
    if format.code_bits >= 32:
        return values.astype(format.dtype)
    if values.itemsize < 8:
        return round_as(values.astype(np.float64), format)
    total, error = _two_sum((values >> 32) * 2.0**32, (values & 0xFFFFFFFF) * 1.0)
    return round_as(_to_odd(total, error), format)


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


def _are_moderate(values: Array) -> bool:
    least, greatest = _MODERATE_MAGNITUDES
    sizes = np.abs(values)
    if not sizes.max() < greatest:
        return False
    return bool(sizes.min() > least or not values[sizes <= least].any())


def _fma_f32(a: Array, b: Array, c: Array) -> Array | None:
    """Cheap ways that serve nearly always. A matrix product spends most of its time here."""
    if not (_are_moderate(a) and _are_moderate(b)):
        return None
    if not any((bits_of(factor) & _LOW_HALF).any() for factor in (a, b)):
        return np.asarray(a * b + c)
    total: Array = a.astype(np.float64) * b.astype(np.float64)
    total = np.add(total, c, out=total if total.shape == c.shape else None)
    result = total.astype(np.float32)
    # Rounding twice goes wrong only from a halfway point, whose tail is the least int32.
    tails = bits_of(total).astype(np.int32)
    tails <<= 32 - _BEYOND_F32
    if tails.min() == _HALFWAY:
        places = np.unravel_index(np.flatnonzero(tails == _HALFWAY), total.shape)
        result[places] = _fma_to_odd(*(each[places] for each in np.broadcast_arrays(a, b, c)))
    return result


def _fma_to_odd(a: Array, b: Array, c: Array) -> Array:
    """For operands narrower than f64, whose product is exact in it."""
    return _to_odd(*_two_sum(a.astype(np.float64) * b.astype(np.float64), c.astype(np.float64)))


def fused_multiply_add(format: Format, a: Array, b: Array, c: Array) -> Array:
    if format.code_bits == 64:
        return _fma_f64(a, b, c)
    if format.code_bits == 32 and (result := _fma_f32(a, b, c)) is not None:
        return result
    return round_as(_fma_to_odd(a, b, c), format)
