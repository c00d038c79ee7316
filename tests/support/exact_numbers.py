"""The IR's number types from their definitions, in Python's exact integers and fractions.

Nothing here comes from musair, NumPy or ml_dtypes. A *code* is the bits of a value, unsigned.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property


class Open(int):
    """The code that the manual promises where MLIR gives poison or leaves the result open."""


@dataclass(frozen=True)
class Integer:
    name: str
    bits: int

    def __str__(self):
        return self.name

    def encode(self, number):
        return int(number) % (1 << self.bits)

    def decode(self, code):
        return code - (1 << self.bits) if code >> (self.bits - 1) else code

    def literal(self, code):
        return str(code if self.bits == 1 else self.decode(code))


def integer(bits):
    return Integer(f"i{bits}", bits)


I1, I64, INDEX = integer(1), integer(64), Integer("index", 64)

# Whether a magnitude goes up, given twice the remainder less the divisor, the sign and the floor.
_GOES_UP = {
    "to_nearest_even": lambda excess, negative, floor: excess > 0 or (excess == 0 and floor % 2),
    "to_nearest_away": lambda excess, negative, floor: excess >= 0,
    "downward": lambda excess, negative, floor: negative,
    "upward": lambda excess, negative, floor: not negative,
    "toward_zero": lambda excess, negative, floor: False,
}
MODES = list(_GOES_UP)


@dataclass(frozen=True, eq=False)
class Float:
    """A name with FN has no infinity. With FNUZ there is no -0 either: its code is the NaN."""

    name: str
    exponent_bits: int
    fraction_bits: int
    bias: int

    def __str__(self):
        return self.name

    @cached_property
    def bits(self):
        return 1 + self.exponent_bits + self.fraction_bits

    @cached_property
    def sign(self):
        return 1 << (self.bits - 1)

    @cached_property
    def has_one_zero(self):
        return self.name.endswith("FNUZ")

    @cached_property
    def largest(self):
        if "FN" in self.name:
            return self.sign - (1 if self.has_one_zero else 2)
        return self.sign - (1 << self.fraction_bits) - 1

    @cached_property
    def nan(self):
        return self.sign if self.has_one_zero else self.sign - 1

    def is_nan(self, code):
        """Of one code or an array of them."""
        if self.has_one_zero:
            return code == self.sign
        return code % self.sign > self.largest + (0 if "FN" in self.name else 1)

    def is_signalling(self, code):
        is_quiet = "FN" in self.name or (code >> (self.fraction_bits - 1)) & 1
        return self.is_nan(code) and not is_quiet

    def with_sign(self, code, is_negative):
        if self.has_one_zero and code % self.sign == 0:
            return code
        return code % self.sign + (self.sign if is_negative else 0)

    @cache  # noqa: B019  The types live for ever anyway.
    def decode(self, code):
        """A Python float, which holds every value of every type."""
        if self.is_nan(code):
            return math.nan
        field, fraction = divmod(code % self.sign, 1 << self.fraction_bits)
        digits = fraction + (1 << self.fraction_bits if field else 0)
        size = math.inf
        if code % self.sign <= self.largest:
            size = math.ldexp(digits, max(field, 1) - self.bias - self.fraction_bits)
        return -size if code >= self.sign else size

    def encode(self, number, mode="to_nearest_even"):
        """Rounds an integer, a fraction or a Python float."""
        if isinstance(number, float) and not (number and math.isfinite(number)):
            code = self.largest + 1 if number else 0
            return self.nan if math.isnan(number) else self.with_sign(code, str(number)[0] == "-")
        top, bottom = number.as_integer_ratio()
        top, is_negative = abs(top), top < 0
        exponent = top.bit_length() - bottom.bit_length()
        if top << max(-exponent, 0) < bottom << max(exponent, 0):
            exponent -= 1
        exponent = max(exponent, 1 - self.bias) if top else 1 - self.bias
        shift = self.fraction_bits - exponent
        top, bottom = top << max(shift, 0), bottom << max(-shift, 0)
        digits, rest = divmod(top, bottom)
        if rest and _GOES_UP[mode](2 * rest - bottom, is_negative, digits):
            digits += 1
        code = ((exponent + self.bias - 1) << self.fraction_bits) + digits
        if code > self.largest:
            code = self.largest + (1 if _GOES_UP[mode](1, is_negative, 0) else 0)
        return self.with_sign(code, is_negative)

    def after(self, code):
        """The positive value that follows, as if the exponent had no limit."""
        value = Fraction(self.decode(code))
        if code < self.largest:
            return Fraction(self.decode(code + 1))
        return 2 * value - Fraction(self.decode(code - 1))

    def literal(self, code):
        return f"0x{code:0{-(-self.bits // 4)}X}"


FLOATS = {
    each.name: each
    for each in (
        Float("f64", 11, 52, 1023),
        Float("f32", 8, 23, 127),
        Float("tf32", 8, 10, 127),
        Float("f16", 5, 10, 15),
        Float("bf16", 8, 7, 127),
        Float("f8E5M2", 5, 2, 15),
        Float("f8E4M3", 4, 3, 7),
        Float("f8E3M4", 3, 4, 3),
        Float("f8E4M3FN", 4, 3, 7),
        Float("f8E5M2FNUZ", 5, 2, 16),
        Float("f8E4M3FNUZ", 4, 3, 8),
        Float("f8E4M3B11FNUZ", 4, 3, 11),
    )
}
