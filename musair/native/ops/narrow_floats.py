"""Conversions between f32 or f64 and the narrower floats.

Those of 8 and 16 bits are held as their bits, and a tf32 as an f32.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import tf32
from xdsl.ir import Attribute

from musair.native.jit import converts_f16
from musair.native.llvm import F16, F32, F64, I16, I32, Type, Value
from musair.native.representation import element_of, register_type
from musair.runtime.arrays import bits_of
from musair.runtime.formats import format_of, limits_of
from musair.upstream.constants import numpy_dtype

_FRACTION_BITS, _BIAS = 23, 127
_F64_EXPONENT = 0x7FF << 52
# For each mode: how it rounds to an integer, and the signs of the numbers that cannot overflow.
_MODES = {
    "to_nearest_even": ("roundeven", ()),
    "to_nearest_away": ("round", ()),
    "downward": ("floor", (1,)),
    "upward": ("ceil", (-1,)),
    "toward_zero": ("trunc", (1, -1)),
}


class _Format(NamedTuple):
    """The codes are those of positive values. A format with no infinity overflows to NaN."""

    name: str
    fraction_bits: int
    smallest_exponent: int
    largest: int
    overflow: int
    nan: int
    sign: int

    @property
    def has_one_zero(self) -> bool:
        """Then the code of -0 is the only NaN."""
        return self.nan == self.sign


def is_narrow(type: Attribute) -> bool:
    """Whether LLVM's instructions cannot compute in it."""
    return format_of(type).code_bits < F32.bits


@cache
def _format(type: Attribute) -> _Format:
    dtype, limits = numpy_dtype(element_of(type)), limits_of(format_of(type))
    codes = bits_of(np.array([limits.largest, np.inf, np.nan], np.float32).astype(dtype))
    largest, overflow, nan = codes.tolist()
    sign = 1 << (8 * dtype.itemsize - 1)
    return _Format(
        dtype.name, limits.fraction_bits, limits.smallest_exponent, largest, overflow, nan, sign
    )


def with_sign(value: Value, sign: Value, type: Attribute) -> Value:
    """`value`, which is held as its bits, with the top bit of `sign`."""
    format = _format(type)
    magnitude = value & (format.sign - 1)
    signed = magnitude | (sign & format.sign)
    return magnitude.equals(0).select(value, signed) if format.has_one_zero else signed


def _as_float(bits: Value) -> Value:
    return bits.convert("bitcast", F32)


def widen(value: Value, type: Attribute, wide: Type | None = None) -> Value:
    """A float of `type`, exactly, as `wide`; by default as f32 or f64, whichever can hold it."""
    if not value.type.is_float:
        value = _decode(value, _format(type))
    return value.convert("fpext", wide or value.type)


def _decode(value: Value, format: _Format) -> Value:
    if format.name == "float16" and converts_f16():
        return value.convert("bitcast", F16).convert("fpext", F32)
    bits = value.resize(I32)
    if format.name == "bfloat16":
        return _as_float(bits << 16)
    magnitude = bits & (format.sign - 1)
    scale = 2.0 ** (_BIAS - 1 + format.smallest_exponent)
    number = _as_float(magnitude << (_FRACTION_BITS - format.fraction_bits)) * scale
    is_nan = bits.equals(format.nan) if format.has_one_zero else magnitude > format.largest
    number = is_nan.select(np.nan, number)
    if format.overflow != format.nan:
        number = magnitude.equals(format.overflow).select(np.inf, number)
    return _as_float(number.bits() | (bits ^ magnitude) << (32 - value.type.bits))


def to_odd(rounded: Value, went_outward: Value, is_inexact: Value) -> Value:
    """An odd value is never halfway between two of a narrower type, so rounding again is right."""
    bits = rounded.bits()
    odd = (bits - went_outward.resize(bits.type)) | 1
    return is_inexact.select(odd.convert("bitcast", rounded.type), rounded)


def round_to(value: Value, type: Attribute) -> Value:
    """An f32 or f64 as the nearest float of `type`, with ties to even."""
    if element_of(type) == tf32:
        return round_in_mode(value, type, "to_nearest_even")
    target = register_type(element_of(type))
    if target.is_float:
        return value.convert("fpext" if target == F64 else "fptrunc", target)
    if value.type.element == F64.element:
        single = value.convert("fptrunc", F32)
        back = single.convert("fpext", F64)
        went_outward = back.intrinsic("fabs") > value.intrinsic("fabs")
        value = to_odd(single, went_outward, back.compare("one", value))
    return _encode(value, _format(type), target)


def round_in_mode(value: Value, type: Attribute, mode: str) -> Value:
    """`mode` is a rounding mode of `arith.truncf`, and `type` is narrower than f64."""
    limits, (to_integer, bounded_signs) = limits_of(format_of(type)), _MODES[mode]
    exact = value.convert("fpext", F64)
    is_finite = exact.intrinsic("fabs") < np.inf
    for sign in bounded_signs:
        exact = (is_finite & (exact * sign > limits.largest)).select(sign * limits.largest, exact)
    power, least = (exact.bits() & _F64_EXPONENT).bitcast(exact.type), 2.0**limits.smallest_exponent
    unit = (is_finite & (power > least)).select(power, least) * 2.0**-limits.fraction_bits
    single = ((exact / unit).intrinsic(to_integer) * unit).convert("fptrunc", F32)
    return single if element_of(type) == tf32 else round_to(single, type)


def _encode(value: Value, format: _Format, target: Type) -> Value:
    if format.name == "float16" and converts_f16():
        return value.convert("fptrunc", F16).convert("bitcast", I16)
    size, dropped = value.intrinsic("fabs"), _FRACTION_BITS - format.fraction_bits
    bits = size.bits()
    rebased = bits - ((_BIAS - 1 + format.smallest_exponent) << _FRACTION_BITS)
    code = (rebased + (bits >> dropped & 1) + ((1 << (dropped - 1)) - 1)) >> dropped
    if format.name != "bfloat16":
        # Adding this leaves the CPU to round at the place of a subnormal's last bit.
        anchor = value.code.constant(value.type, 2.0 ** (format.smallest_exponent + dropped))
        is_subnormal = size < 2.0**format.smallest_exponent
        code = is_subnormal.select((size + anchor).bits() - anchor.bits(), code)
        code = (code > format.largest).select(format.overflow, code)
    code = value.differs(value).select(format.nan, code)
    signed = code | value.bits() >> (32 - target.bits) & format.sign
    return (code.equals(0).select(0, signed) if format.has_one_zero else signed).resize(target)
