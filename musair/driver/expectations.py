"""Matches diagnostics against `// expected-error {{text}}` comments."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from musair.diagnostics import InputError, MusairError, MusairWarning, Position

_COMMENT = re.compile(r"//.*?\bexpected-(?:error|warning|note|remark)")
_EXPECTATION = re.compile(
    r"expected-(error|warning|note|remark)(-re)?\s*(?:@([+-]\d+|above|below|unknown))?\s*\{\{(.*)\}\}"
)


@dataclass(frozen=True)
class _Expectation:
    severity: str
    line: int | None
    text: str
    pattern: re.Pattern[str]
    written_at: Position

    def matches(self, severity: str, message: str, position: Position | None) -> bool:
        here = position is not None and position.file == self.written_at.file
        line = position.line if position and here else None
        return (severity, line) == (self.severity, self.line) and bool(self.pattern.search(message))


def _pattern(text: str, has_regex: bool) -> re.Pattern[str]:
    parts = re.split(r"\{\{(.*?)\}\}(?!\})", text) if has_regex else [text]
    return re.compile("".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(parts)))


def _line_meant(lines: list[str], number: int, where: str | None) -> int | None:
    if where == "unknown":
        return None
    if where not in ("above", "below"):
        return number + int(where or 0)
    step = -1 if where == "above" else 1
    number += step
    while 0 < number <= len(lines) and _COMMENT.match(lines[number - 1].lstrip()):
        number += step
    return number


def _expectations(text: str, name: str) -> Iterator[_Expectation]:
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if (comment := _COMMENT.search(line)) is None:
            continue
        position = Position(name, number, comment.start() + 1)
        if (match := _EXPECTATION.search(line, comment.start())) is None:
            raise InputError("write an expectation as 'expected-error @+1 {{text}}'", position)
        severity, has_regex, where, message = match.groups()
        try:
            pattern = _pattern(message, bool(has_regex))
        except re.error as error:
            raise InputError(f"bad regular expression: {error}", position) from None
        yield _Expectation(severity, _line_meant(lines, number, where), message, pattern, position)


def unmet_expectations(
    text: str, name: str, diagnostics: Iterable[MusairError | MusairWarning]
) -> list[InputError]:
    """An error for each diagnostic that no comment expects, and each comment that none met.

    A note need not be expected.
    """
    pending = list(_expectations(text, name))
    problems = []

    def meet(severity: str, message: str, position: Position | None) -> bool:
        met = next((e for e in pending if e.matches(severity, message, position)), None)
        if met is not None:
            pending.remove(met)
        return met is not None

    for found in diagnostics:
        if not meet(found.severity, found._headline(), found.position):
            message = f"unexpected {found.severity}: {found._headline()}"
            problems.append(InputError(message, found.position, found.notes))
        for note in found.notes:
            meet("note", note.message, note.position)
    return problems + [
        InputError(f'expected {e.severity} "{e.text}" was not produced', e.written_at)
        for e in pending
    ]
