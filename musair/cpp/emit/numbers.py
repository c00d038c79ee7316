"""How C++ holds the IR's numbers.

An integer is unsigned, so that it wraps as in the IR, and is cast where its sign matters. One of an
odd width has zeros in its spare bits. An index is a plain `int64_t`, which is cast where it may
overflow. A float narrower than 32 bits is computed with as a `float`, and rounded back after each
op.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IndexType, IntegerType, f32, f64, i1
from xdsl.ir import Attribute

from musair.analysis.integer_ops import read_bits
from musair.dialects.musa import size_of
from musair.upstream.checks import require
from musair.upstream.constants import numpy_dtype

# The names that each language has for them, with `{}` for its vendor's prefix.
NARROW_FLOATS = {
    "f16": "__half",
    "bf16": "__{}_bfloat16",
    "f8E4M3FN": "__{}_fp8_e4m3",
    "f8E5M2": "__{}_fp8_e5m2",
}
# The emitted code calls them by these aliases.
_FLOATS = {
    "f16": "musair::f16",
    "bf16": "musair::bf16",
    "f8E4M3FN": "musair::e4m3",
    "f8E5M2": "musair::e5m2",
    "f32": "float",
    "f64": "double",
}
# The product of two literals below this fits an int.
_SMALL = 2**15


def is_integer(type: Attribute) -> bool:
    return isinstance(type, IntegerType | IndexType)


def bits_of(type: Attribute) -> int:
    return int(getattr(type, "bitwidth", 64))


def is_narrow_float(type: Attribute) -> bool:
    return str(type) in NARROW_FLOATS


def number_type(type: Attribute) -> str:
    if isinstance(type, IndexType):
        return "int64_t"
    if isinstance(type, IntegerType):
        return "bool" if type.bitwidth == 1 else f"uint{8 * size_of(type)}_t"
    require(str(type) in _FLOATS, f"C++ has no type for {type}")
    return _FLOATS[str(type)]


def _signed_literal(value: int, bits: int) -> str:
    value = read_bits(value, bits, is_signed=True)
    if value in (-(2**31), -(2**63)):
        return "INT32_MIN" if bits == 32 else f"({value + 1}ll - 1)"
    return f"{value}ll" if bits > 32 and abs(value) >= _SMALL else str(value)


def _unsigned_literal(value: int, bits: int) -> str:
    value %= 1 << bits
    digits = hex(value) if value >> max(bits - 1, 24) else str(value)
    return digits + ("ull" if bits > 32 else "u")


def literal(value: Any, type: Attribute) -> str:
    if type == i1:
        return "true" if value else "false"
    if is_integer(type):
        spell = _signed_literal if isinstance(type, IndexType) else _unsigned_literal
        return spell(int(value), bits_of(type))
    name = number_type(type)
    if not math.isfinite(value):
        pattern = np.asarray(value).astype(numpy_dtype(type)).view(f"u{size_of(type)}")
        return f"musair::bit_cast<{name}>(uint{bits_of(type)}_t({int(pattern):#x}))"
    if type == f64:
        return repr(float(value))
    digits = f"{np.float32(value)!s}f"
    return digits if type == f32 else f"{name}({digits})"


def converted(expression: str, type: Attribute) -> str:
    """An integer expression wrapped to `type`, or a `float` or `double` one rounded to it."""
    name, bits = number_type(type), bits_of(type)
    if is_narrow_float(type):
        return f"musair::round_to<{name}>({expression})" if bits == 8 else f"{name}({expression})"
    if is_integer(type) and bits != 8 * size_of(type):
        return f"{name}(({expression}) & {_unsigned_literal(-1, bits)})"
    return f"{name}({expression})" if bits < 32 else expression


@dataclass(frozen=True)
class Number:
    """A scalar operand. `known` is the value of an integer whose text is a literal."""

    text: str
    type: Attribute
    known: int | None = None

    def __str__(self) -> str:
        return self.text

    @property
    def signed(self) -> str:
        bits = bits_of(self.type)
        if self.known is not None:
            return _signed_literal(self.known, bits)
        if isinstance(self.type, IndexType):
            return self.text
        if bits == 8 * size_of(self.type):
            return f"int{bits}_t({self.text})"
        return f"musair::sign_extend<{bits}>({self.text})"

    @property
    def unsigned(self) -> str:
        """At least 32 bits wide, since C++ would promote anything less to a signed int."""
        bits = bits_of(self.type)
        if self.known is not None:
            return _unsigned_literal(self.known, bits)
        if isinstance(self.type, IndexType):
            return f"uint64_t({self.text})"
        return f"uint32_t({self.text})" if bits <= 16 else self.text

    @property
    def shiftable(self) -> str:
        """Signed, and as wide as its type: a small literal is only an int."""
        is_wide_literal = self.known is not None and bits_of(self.type) > 32
        return f"int64_t({self.signed})" if is_wide_literal else self.signed

    @property
    def real(self) -> str:
        return f"float({self.text})" if is_narrow_float(self.type) else self.text
