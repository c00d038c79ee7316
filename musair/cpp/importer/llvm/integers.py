"""Integers that fill no machine word exactly, as clang makes of a run of bit fields.

An access to one touches only its own bytes, since the next member may follow at once. One of more
than 64 bits is a struct of words, the lowest first, whose surplus bits mean nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from math import gcd

from musair.cpp.importer.ssa import AccessOptions, Info, Value, constant, types
from musair.cpp.importer.ssa.types import I1, I64, PTR, VOID, Scalar, Struct, Type

_BITWISE = ("arith.andi", "arith.ori", "arith.xori")
_SHIFTS = ("arith.shli", "arith.shrui", "arith.shrsi")
_ZERO = constant(I64, 0)


def is_wide(type: Type) -> bool:
    return isinstance(type, Struct) and type.bits > 0


def is_irregular(type: Type) -> bool:
    """Whether this is an integer that no single access reads or writes exactly."""
    return is_wide(type) or (isinstance(type, Scalar) and _store_size(type) != type.size)


def _bits(type: Type) -> int:
    assert isinstance(type, Scalar | Struct)
    return type.bits


def _store_size(type: Type) -> int:
    return (_bits(type) + 7) // 8


class Integers:
    """`make` takes an op, a type, operands and the `info`, and adds the value to the code."""

    def __init__(self, make: Callable[[str, Type, list[Value], Info], Value]) -> None:
        self._make = make

    def _op(self, op: str, word: Value, other: Value | int) -> Value:
        right = constant(I64, other) if isinstance(other, int) else other
        return self._make(op, I64, [word, right], None)

    def _words(self, value: Value, count: int = 0, *, signed: bool = False) -> list[Value]:
        """At least `count` words, in which the surplus bits are zeros or copies of the sign."""
        bits = _bits(value.type)
        if is_wide(value.type):
            words = [self._make("field", I64, [value], at) for at in range(0, (bits + 7) // 8, 8)]
            if surplus := -bits % 64:
                raised = self._op("arith.shli", words[-1], surplus)
                words[-1] = self._op("arith.shrsi" if signed else "arith.shrui", raised, surplus)
        else:
            words = [self.resized(value, I64, signed=signed)]
        above = self._op("arith.shrsi", words[-1], 63) if signed else _ZERO
        return words + [above] * (count - len(words))

    def _joined(self, words: list[Value], type: Type) -> Value:
        if not is_wide(type):
            return self.resized(words[0], type)
        count = type.size // 8
        return self._make("pack", type, (words + [_ZERO] * count)[:count], None)

    def resized(self, value: Value, type: Type, *, signed: bool = False) -> Value:
        if value.type == type:
            return value
        if is_wide(type) or is_wide(value.type):
            return self._joined(self._words(value, type.size // 8, signed=signed), type)
        extension = "arith.extsi" if signed else "arith.extui"
        op = extension if _bits(value.type) < _bits(type) else "arith.trunci"
        return self._make(op, type, [value], None)

    def binary(self, op: str, left: Value, right: Value) -> Value | None:
        """An op on wide integers, unless it is arithmetic or shifts by a run-time amount."""
        if op in _BITWISE:
            pairs = zip(self._words(left), self._words(right), strict=True)
            return self._joined([self._op(op, *pair) for pair in pairs], left.type)
        amount = right.args[0] if right.op == "pack" else right
        if op in _SHIFTS and amount.op == "const" and amount.number < _bits(left.type):
            return self._shifted(op, left, amount.number)
        return None

    def compared(self, predicate: str, left: Value, right: Value) -> Value | None:
        if predicate not in ("eq", "ne"):
            return None
        pairs = zip(self._words(left), self._words(right), strict=True)
        differences = (self._op("arith.xori", *pair) for pair in pairs)
        any_bit = reduce(lambda a, b: self._op("arith.ori", a, b), differences)
        return self._make("arith.cmpi", I1, [any_bit, _ZERO], predicate)

    def _shifted(self, op: str, value: Value, amount: int) -> Value:
        count = value.type.size // 8
        words = [_ZERO] * count + self._words(value, 2 * count, signed=op == "arith.shrsi")
        skipped, rest = divmod(-amount if op == "arith.shli" else amount, 64)
        window = words[count + skipped :]
        if rest:
            lows = [self._op("arith.shrui", word, rest) for word in window[:count]]
            highs = [self._op("arith.shli", word, 64 - rest) for word in window[1 : count + 1]]
            window = [self._op("arith.ori", *pair) for pair in zip(lows, highs, strict=True)]
        return self._joined(window, value.type)

    def _place(
        self, pointer: Value, offset: int, access: AccessOptions
    ) -> tuple[Value, AccessOptions]:
        moved = self._make("add", PTR, [pointer, constant(I64, offset)], None)
        return moved, access._replace(alignment=gcd(access.alignment, offset))

    def load(self, type: Type, pointer: Value, access: AccessOptions) -> Value:
        words = [_ZERO] * ((_store_size(type) + 7) // 8)
        for offset, piece in types.words_between(0, _store_size(type)):
            place, options = self._place(pointer, offset, access)
            word = self.resized(self._make("load", piece, [place], options), I64)
            index, byte = divmod(offset, 8)
            words[index] = self._op(
                "arith.ori", words[index], self._op("arith.shli", word, 8 * byte)
            )
        return self._joined(words, type)

    def store(self, value: Value, pointer: Value, access: AccessOptions) -> None:
        words = self._words(value)
        for offset, piece in types.words_between(0, _store_size(value.type)):
            index, byte = divmod(offset, 8)
            stored = self.resized(self._op("arith.shrui", words[index], 8 * byte), piece)
            place, options = self._place(pointer, offset, access)
            self._make("store", VOID, [stored, place], options)
