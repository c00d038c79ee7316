"""Matches diagnostics against `// expected-error {{text}}` comments."""

import re
from collections import defaultdict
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


def _pattern(text: str, has_regex: bool) -> re.Pattern[str]:
    parts = re.split(r"\{\{(.*?)\}\}(?!\})", text) if has_regex else [text]
    return re.compile("".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(parts)))


def _line_meant(lines: dict[int, str], number: int, where: str | None) -> int | None:
    if where == "unknown":
        return None
    if where not in ("above", "below"):
        return number + int(where or 0)
    step = -1 if where == "above" else 1
    number += step
    while _COMMENT.match(lines.get(number, "").lstrip()):
        number += step
    return number


def _expectations(text: str, name: str, first_line: int) -> Iterator[_Expectation]:
    lines = dict(enumerate(text.split("\n"), first_line))
    for number, line in lines.items():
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


def _line_in(name: str, position: Position | None) -> int | None:
    return position.line if position and position.file == name else None


def is_expected(
    text: str, name: str, first_line: int, found: MusairError | MusairWarning, at: Position | None
) -> bool:
    """Whether a comment expects the severity and message of `found` at that position."""
    wanted = found.severity, _line_in(name, at)
    return any(
        (each.severity, each.line) == wanted and each.pattern.search(found._headline())
        for each in _expectations(text, name, first_line)
    )


def unmet_expectations(
    text: str, name: str, first_line: int, diagnostics: Iterable[MusairError | MusairWarning]
) -> list[InputError]:
    """An error for each diagnostic that no comment expects, and each comment that none met.

    A note need not be expected.
    """
    pending: dict[tuple[str, int | None], list[_Expectation]] = defaultdict(list)
    for each in _expectations(text, name, first_line):
        pending[each.severity, each.line].append(each)
    problems = []

    def meet(severity: str, message: str, position: Position | None) -> bool:
        here = pending[severity, _line_in(name, position)]
        met = next((each for each in here if each.pattern.search(message)), None)
        if met is not None:
            here.remove(met)
        return met is not None

    for found in diagnostics:
        if not meet(found.severity, found._headline(), found.position):
            message = f"unexpected {found.severity}: {found._headline()}"
            problems.append(InputError(message, found.position, found.notes))
        for note in found.notes:
            meet("note", note.message, note.position)
    return problems + [
        InputError(f'expected {e.severity} "{e.text}" was not produced', e.written_at)
        for here in pending.values()
        for e in here
    ]
