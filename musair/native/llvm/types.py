"""The types of LLVM's values."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

_FLOAT_BITS = {"half": 16, "float": 32, "double": 64}


@dataclass(frozen=True, eq=False)
class Type:
    """A scalar, or with a `length`, a vector. There is one object for each."""

    element: str
    length: int
    bits: int
    is_float: bool
    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def suffix(self) -> str:
        """As in the names of intrinsics."""
        scalar = f"f{self.bits}" if self.is_float else self.element
        return f"v{self.length}{scalar}" if self.length else scalar

    def times(self, length: int) -> Type:
        return _type(self.element, length)


@cache
def _type(element: str, length: int) -> Type:
    bits = int(element[1:]) if element[0] == "i" else _FLOAT_BITS.get(element, 0)
    text = f"<{length} x {element}>" if length else element
    return Type(element, length, bits, element in _FLOAT_BITS, text)


def integer(bits: int) -> Type:
    return _type(f"i{bits}", 0)


I1, I8, I16, I32, I64 = map(integer, (1, 8, 16, 32, 64))
F16, F32, F64, POINTER, VOID = (_type(name, 0) for name in (*_FLOAT_BITS, "ptr", "void"))
