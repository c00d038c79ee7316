"""Keeps the subscripts of arrays apart from other arithmetic on pointers.

A subscript is a `getelementptr` of an array type with the indices 0 and i. Two things that this
does not tell are read from the tests that `-fsanitize=array-bounds` adds, which are never run:
whether an array of one element is really a flexible one, and whether a constant address that
clang 14 has folded came from a subscript outside its array.
"""

from __future__ import annotations

import re

from musair.cpp.importer.ssa import Bound, Value, base_and_offset, constant
from musair.cpp.importer.ssa.types import I64, PTR, Array, Type

# The trap has the number of its check, so that those of -ftrapv stay.
_TEST = re.compile(
    r"  br i1 (\S+), label (%cont\d*), label %trap\d*(?:, !dbg (!\d+))?.*!nosanitize.*\n\n"
    r"trap\d*:.*\n  call void @llvm.ubsantrap\(i8 18\).*\n  unreachable.*\n\ncont\d*:.*\n"
)
TEST_MARK = "?"


def marked_lines(body: str) -> list[str]:
    """Each test is one line: the mark, its outcome, the next block's label and its place."""
    pieces = _TEST.split(body) if "!nosanitize" in body else [body]
    lines = pieces[0].removesuffix("\n").split("\n")
    for at in range(1, len(pieces), 4):
        while lines and lines[-1].startswith("  %") and "!nosanitize" in lines[-1]:
            lines.pop()
        outcome, following, place, rest = pieces[at : at + 4]
        lines.append(f"{TEST_MARK} {outcome} {following} {place or ''}")
        lines += rest.removesuffix("\n").split("\n")
    return lines


class Subscripts:
    """Is told of each test and instruction of a function, in order."""

    def __init__(self) -> None:
        # Until there is a test, instructions need not be noted.
        self.is_alert = self._is_tested = self._has_failed = False
        self._last_place = ""

    def note_test(self, outcome: str, place: str) -> None:
        # The subscripts of one expression share a place. That of `row[0] + 5` has its own.
        if outcome == "false" and self._last_place in ("", place):
            self._has_failed = True
        self._is_tested, self._last_place = outcome != "true", place
        self.is_alert = True

    def note_instruction(self, line: str) -> None:
        self._last_place = ""
        self._has_failed = self._has_failed and "@" not in line
        self._is_tested = self._is_tested and "getelementptr" not in line
        self.is_alert = self._has_failed or self._is_tested

    def element(self, pointer: Value, array: Value, type: Type, index: Value) -> Value | None:
        """What stands for `pointer`, which is `array[index]`, unless it needs no check."""
        if not isinstance(type, Array) or not type.size:
            return None
        if type.length == 1 and not self._is_tested:
            return None
        if index.op == "const" and 0 <= index.signed < type.length:
            return None
        bound = Bound(type.length, type.element.size, has_rows=isinstance(type.element, Array))
        return Value("subscript", PTR, [pointer, index, array], bound)

    def folded(self, pointer: Value) -> Value | None:
        """What stands for a constant address that has just failed its test."""
        if self._has_failed and base_and_offset(pointer)[0].op == "address":
            return Value("subscript", PTR, [pointer, constant(I64, 0), pointer], Bound(0, 1))
        return None
