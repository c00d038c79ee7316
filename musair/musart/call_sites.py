"""Finds where a call starts. Each is written through a macro, and clang tells where that ends."""

import re
from dataclasses import replace
from functools import lru_cache

from musair.diagnostics import Position, character_column, source_line

_LONGEST_CALL_LINES = 40
_WORD = re.compile(r"\w+")
# A parenthesis in one of these counts for nothing.
_NOT_CODE = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")


def _opening(code: str) -> int | None:
    """The place of the parenthesis that the last one closes."""
    depth = 0
    for at in reversed(range(len(code))):
        depth += (code[at] == ")") - (code[at] == "(")
        if not depth:
            return at
    return None


def _start_within(end: Position, first: int, last: str, function: str) -> Position | None:
    """Looks from the line `first` on. `last` is the text of the last line, up to the end."""
    lines = (source_line(replace(end, line=number)) or "" for number in range(first, end.line))
    text = "\n".join([*lines, last])
    code = _NOT_CODE.sub(lambda found: " " * len(found[0]), text)
    opening = _opening(code) if code.endswith(")") else None
    if opening is None or not (macro := re.search(r"\b\w+\s*\Z", code[:opening])):
        return None
    names = [each for each in _WORD.finditer(code, macro.start()) if each[0] == function]
    before = text[: (names[0] if len(names) == 1 else macro).start()]
    column = len(before.rpartition("\n")[2].encode()) + 1
    return replace(end, line=first + before.count("\n"), column=column)


@lru_cache(maxsize=4096)
def call_start(end: Position, message: str) -> Position:
    """That of the function's name, or else of the outermost macro. It needs the source."""
    last = (source_line(end) or "")[: (column := character_column(end))]
    if len(last) != column or not last.endswith(")"):
        return end
    function = message.partition(".")[0]
    firsts = end.line, max(end.line - _LONGEST_CALL_LINES, 1)
    return next(filter(None, (_start_within(end, each, last, function) for each in firsts)), end)
