"""Splits a line of LLVM's text into tokens."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from musair.cpp.importer.ssa import unsupported
from musair.diagnostics import InputError, Position

_T = TypeVar("_T")

NAME = r'(?:"[^"]*"|[-\w$.]+)'
_TOKEN = re.compile(rf'[%@!#$]{NAME}|[c!]?"[^"]*"|[-+\w.]+|[^\s,]')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
NUMBER = re.compile(r"-?\d+")
_NESTING = dict.fromkeys("([{<", 1) | dict.fromkeys(")]}>", -1)


def unescape(quoted: str) -> bytes:
    """The bytes of a string token."""
    text = quoted[quoted.index('"') + 1 : -1].encode()
    return _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), text)


def name_of(token: str) -> str:
    """A name without its sigil and quotes."""
    return unescape(token).decode(errors="replace") if token[1] == '"' else token[1:]


class Tokens:
    """Commas carry no meaning and are dropped."""

    def __init__(self, line: str, position: Position | None) -> None:
        self.position = position
        self.load(line)

    def load(self, line: str) -> None:
        self._line, self._tokens, self._next = line, [*_TOKEN.findall(line), "", ""], 0

    def peek(self, ahead: int = 0) -> str:
        token: str = self._tokens[self._next + ahead]
        return token

    def take(self) -> str:
        if not (token := self.peek()):
            raise self.confused()
        self._next += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self._next += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.confused()

    def number(self) -> int:
        if not NUMBER.fullmatch(self.peek()):
            raise self.confused()
        return int(self.take())

    def confused(self) -> InputError:
        return unsupported(
            f"LLVM's '{self.peek()}'", self.position, f"clang wrote: {self._line.strip()[:200]}"
        )

    def until(self, closing: str, read: Callable[[], _T]) -> Iterator[_T]:
        while not self.accept(closing):
            yield read()

    def skip_brackets(self) -> None:
        """Takes one token, or all up to the bracket that closes it."""
        depth = 0
        while (depth := depth + _NESTING.get(self.take(), 0)) > 0:
            pass
