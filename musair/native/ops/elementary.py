"""Elementary functions of f64 in vector instructions, for operands and results of at most an f32.

Each is good to 43 bits, or else gives NaN. So does one whose operand is outside its easy range.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache

import numpy as np

from musair.native.llvm import Value

GOOD_BITS = 43
_FRACTION_BITS, _BIAS = 52, 1023
# Adding this rounds to an integer, which is left in the low bits of the sum.
_ROUNDER = 1.5 * 2**_FRACTION_BITS
# Beyond these, an f32 result no longer changes.
_EXP_RANGE, _ERF_RANGE, _ERFC_RANGE = 200.0, 4.0, 11.0
# A count of half turns up to this, times 32 bits of pi, is exact.
_LARGEST_ANGLE = 2.0**20
_PI = Fraction(0x3_243F6A88_85A308D3_13198A2E_03707344, 1 << 128)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The constant term comes first."""
    total = x.code.constant(x.type, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.intrinsic("fmuladd", x, coefficient)
    return total


def _size(x: Value) -> Value:
    return x.intrinsic("fabs")


def _signed_as(size: Value, x: Value) -> Value:
    return size.intrinsic("copysign", x)


def _at_most(x: Value, limit: float) -> Value:
    """A NaN stays."""
    return (x > limit).select(limit, x)


def _exponential_parts(x: Value) -> tuple[Value, Value]:
    """A power of two, and the share of it that is to be added to it."""
    x = _at_most((x < -_EXP_RANGE).select(-_EXP_RANGE, x), _EXP_RANGE)
    shifted = x * math.log2(math.e) + _ROUNDER
    rest = x - (shifted - _ROUNDER) * math.log(2)
    series = _polynomial(rest, [1 / math.factorial(n) for n in range(1, 12)])
    return ((shifted.bits() + _BIAS) << _FRACTION_BITS).bitcast(x.type), rest * series


def _exp(x: Value) -> Value:
    power, share = _exponential_parts(x)
    return power.intrinsic("fmuladd", share, power)


def _expm1(x: Value) -> Value:
    power, share = _exponential_parts(x)
    return _signed_as(power.intrinsic("fmuladd", share, power - 1), x)


def _sinh(x: Value) -> Value:
    grown = _expm1(_size(x))
    return _signed_as((grown + grown / (grown + 1)) * 0.5, x)


def _cosh(x: Value) -> Value:
    grown = _exp(_size(x))
    return (grown + x.code.constant(x.type, 1) / grown) * 0.5


def _tanh(x: Value) -> Value:
    grown = _expm1(_size(x) * 2)
    return _signed_as(grown / (grown + 2), x)


def _log(x: Value) -> Value:
    """Of `2^n * m`, where `m` is within a factor of the root of 2 from 1."""
    lowest = int(np.float64(math.sqrt(0.5)).view(np.int64))
    biased = (x.bits() + ((_BIAS << _FRACTION_BITS) - lowest)) >> _FRACTION_BITS
    m = (x.bits() - ((biased - _BIAS) << _FRACTION_BITS)).bitcast(x.type)
    rounder = x.code.constant(x.type, _ROUNDER)
    n = (biased + rounder.bits()).bitcast(x.type) - (_ROUNDER + _BIAS)
    ratio = (m - 1) / (m + 1)
    series = ratio * _polynomial(ratio * ratio, [2 / odd for odd in range(1, 21, 2)])
    return ((x > 0) & (x < math.inf)).select(n.intrinsic("fmuladd", math.log(2), series), math.nan)


def _log1p(x: Value) -> Value:
    """Only for a tiny f32 does adding 1 lose bits that matter."""
    return (_size(x) < 2.0**-28).select(x - x * x * 0.5, _log(x + 1))


def _pow(x: Value, y: Value) -> Value:
    size = _exp(y * _log(_size(x)))
    is_whole, half = y.intrinsic("trunc").equals(y), y * 0.5
    of_negative = is_whole.select(
        half.intrinsic("trunc").equals(half).select(size, -size), math.nan
    )
    return (x < 0).select(of_negative, size)


def _sine(x: Value, half_turns: float) -> Value:
    """Of `x` plus so many times pi."""
    shifted = (x * (1 / math.pi) + half_turns) + _ROUNDER
    count, rest, left = (shifted - _ROUNDER) - half_turns, x, _PI
    for bits in (30, 62, 128):
        part = Fraction(round(left * 2**bits), 2**bits)
        rest, left = rest - count * float(part), left - part
    series = _polynomial(rest * rest, [(-1) ** n / math.factorial(2 * n + 1) for n in range(10)])
    found = ((rest * series).bits() ^ (shifted.bits() << 63)).bitcast(x.type)
    return (_size(x) < _LARGEST_ANGLE).select(found, math.nan)


def _sin(x: Value) -> Value:
    return x.equals(0).select(x, _sine(x, 0))


def _atan2(y: Value, x: Value) -> Value:
    """The angle is brought to within an eighth of pi from zero."""
    is_steep = _size(y) > _size(x)
    low, high = is_steep.select(_size(x), _size(y)), is_steep.select(_size(y), _size(x))
    is_turned = low > high * math.tan(math.pi / 8)
    ratio = is_turned.select(low - high, low) / is_turned.select(low + high, high)
    angle = ratio * _polynomial(ratio * ratio, [(-1) ** n / (2 * n + 1) for n in range(17)])
    angle = is_turned.select(angle + math.pi / 4, angle)
    angle = is_steep.select(-angle + math.pi / 2, angle)
    return _signed_as((x < 0).select(-angle + math.pi, angle), y)


def _other_side(x: Value) -> Value:
    """Of a right triangle whose longest side is 1."""
    return ((-x + 1) * (x + 1)).intrinsic("sqrt")


@cache
def _interpolated(function: Callable[[float], float], degree: int) -> list[float]:
    """The polynomial that agrees with it at Chebyshev's points between -1 and 1."""
    from numpy.polynomial import chebyshev

    series = chebyshev.chebinterpolate(np.vectorize(function), degree)
    return [float(each) for each in chebyshev.cheb2poly(series)]


def _erf_ratio(u: float) -> float:
    x = _ERF_RANGE * math.sqrt((u + 1) / 2)
    return math.erf(x) / x


def _erf(x: Value) -> Value:
    size = _at_most(_size(x), _ERF_RANGE)
    u = size * size * (2 / _ERF_RANGE**2) - 1
    return _signed_as(size * _polynomial(u, _interpolated(_erf_ratio, 27)), x)


def _erfc_ratio(u: float) -> float:
    x = _ERFC_RANGE * (1 + u) / (5 - 3 * u)
    return math.erfc(x) * math.exp(x * x)


def _erfc(x: Value) -> Value:
    size = _at_most(_size(x), _ERFC_RANGE)
    u = (size * 5 - _ERFC_RANGE) / (size * 3 + _ERFC_RANGE)
    tail = _exp(-(size * size)) * _polynomial(u, _interpolated(_erfc_ratio, 21))
    return (x < 0).select(-tail + 2, tail)


# By their names in C.
APPROXIMATIONS: dict[str, Callable[..., Value]] = {
    "acos": lambda x: _atan2(_other_side(x), x),
    "asin": lambda x: _atan2(x, _other_side(x)),
    "atan": lambda x: _atan2(x, x.code.constant(x.type, 1)),
    "atan2": _atan2,
    "cbrt": lambda x: _signed_as(_exp(_log(_size(x)) * (1 / 3)), x),
    "cos": lambda x: _sine(x, 0.5),
    "cosh": _cosh,
    "erf": _erf,
    "erfc": _erfc,
    "exp": _exp,
    "exp2": lambda x: _exp(x * math.log(2)),
    "expm1": _expm1,
    "log": _log,
    "log10": lambda x: _log(x) * math.log10(math.e),
    "log1p": _log1p,
    "log2": lambda x: _log(x) * math.log2(math.e),
    "pow": _pow,
    "sin": _sin,
    "sinh": _sinh,
    "tan": lambda x: _sin(x) / _sine(x, 0.5),
    "tanh": _tanh,
}
