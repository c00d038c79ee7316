"""LLVM's integer intrinsics that have no op of their own."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from musair.cpp.importer.ssa import Info, Value, constant
from musair.cpp.importer.ssa.types import I1, I64, PTR, Scalar, Struct, Type


class Bits:
    """Builds values of one type. `make` takes an op, a type, operands and the `info`."""

    def __init__(self, make: Callable[[str, Type, list[Value], Info], Value], type: Scalar) -> None:
        self._make, self._type = make, type

    def _values(self, *operands: Value | int) -> list[Value]:
        return [constant(self._type, each) if isinstance(each, int) else each for each in operands]

    def _op(self, name: str, left: Value | int, right: Value | int) -> Value:
        operands = self._values(left, right)
        return self._make(f"arith.{name}", operands[0].type, operands, None)

    def _test(self, predicate: str, left: Value, right: Value | int) -> Value:
        return self._make("arith.cmpi", I1, self._values(left, right), predicate)

    def _select(self, condition: Value, chosen: Value | int, other: Value | int) -> Value:
        return self._make("arith.select", self._type, self._values(condition, chosen, other), None)

    def _wrapped(self, a: Value, b: Value, sign: str, operation: str) -> tuple[Value, Value]:
        """The wrapped result, and whether it is wrong."""
        result = self._op(f"{operation}i", a, b)
        if operation != "mul":
            # The result moves away from `a` in the direction that the sign of `b` gives.
            moved_back = self._test(sign + ("lt" if operation == "add" else "gt"), result, a)
            return result, self._op("xori", moved_back, self._test(f"{sign}lt", b, 0))
        # The product of the magnitudes must not pass the largest magnitude of the result's sign.
        limit = constant(self._type, -1)
        if sign == "s":
            is_negative = self._test("slt", self._op("xori", a, b), 0)
            lowest = 1 << (self._type.bits - 1)
            limit = self._select(is_negative, lowest, lowest - 1)
            a, b = (
                self._select(self._test("slt", x, 0), self._op("subi", 0, x), x) for x in (a, b)
            )
        is_nonzero = self._test("ne", a, 0)
        most = self._op("divui", limit, self._select(is_nonzero, a, 1))
        return result, self._op("andi", is_nonzero, self._test("ugt", b, most))

    def with_overflow(self, a: Value, b: Value, *, sign: str, operation: str) -> Value:
        parts = list(self._wrapped(a, b, sign, operation))
        return self._make("pack", Struct((self._type, I1)), parts, None)

    def saturated(self, a: Value, b: Value, *, sign: str, operation: str) -> Value:
        result, is_wrong = self._wrapped(a, b, sign, operation)
        if sign == "u":
            return self._select(is_wrong, -1 if operation == "add" else 0, result)
        lowest = 1 << (self._type.bits - 1)
        bound = self._select(self._test("slt", a, 0), lowest, lowest - 1)
        return self._select(is_wrong, bound, result)

    def reversed(self, value: Value, *, unit: int) -> Value:
        """Swaps ever larger neighbouring runs of bits, starting with runs of `unit`."""
        if self._type.bits != 8 * self._type.size:
            wide = self._make("arith.extui", I64, [value], None)
            word = Bits(self._make, I64)
            lowered = word._op("shrui", word.reversed(wide, unit=unit), 64 - self._type.bits)
            return self._make("arith.trunci", self._type, [lowered], None)
        while unit < self._type.bits:
            mask = (2**self._type.bits - 1) // (2**unit + 1)
            low = self._op("shli", self._op("andi", value, mask), unit)
            high = self._op("andi", self._op("shrui", value, unit), mask)
            value, unit = self._op("ori", low, high), 2 * unit
        return value

    def funnel(self, high: Value, low: Value, amount: Value, *, is_left: bool) -> Value:
        """Shifts `high` and `low` as one number. No step shifts by the whole width."""
        amount = self._op("remui", amount, self._type.bits)
        rest = self._op("subi", self._type.bits - 1, amount)
        if is_left:
            low = self._op("shrui", self._op("shrui", low, 1), rest)
            return self._op("ori", self._op("shli", high, amount), low)
        high = self._op("shli", self._op("shli", high, 1), rest)
        return self._op("ori", high, self._op("shrui", low, amount))

    def masked(self, pointer: Value, mask: Value) -> Value:
        """Moves the pointer, so that it stays tied to its allocation."""
        number = self._make("musa.ptr_to_int", I64, [pointer], None)
        step = self._op("subi", self._op("andi", number, mask), number)
        return self._make("add", PTR, [pointer, step], None)


BIT_INTRINSICS: dict[str, Callable[..., Value]] = {
    **{
        f"{sign}{name}.with.overflow": partial(Bits.with_overflow, sign=sign, operation=name)
        for sign in "su"
        for name in ("add", "sub", "mul")
    },
    **{
        f"{sign}{name}.sat": partial(Bits.saturated, sign=sign, operation=name)
        for sign in "su"
        for name in ("add", "sub")
    },
    "bswap": partial(Bits.reversed, unit=8),
    "bitreverse": partial(Bits.reversed, unit=1),
    "fshl": partial(Bits.funnel, is_left=True),
    "fshr": partial(Bits.funnel, is_left=False),
    "ptrmask": Bits.masked,
}
