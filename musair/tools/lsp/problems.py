"""The errors and warnings of a file, as musa-opt gives them, each with a place in that file."""

import traceback
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from xdsl.ir import Operation

from musair.diagnostics import InputError, MusairError, MusairWarning, Position
from musair.driver.context import make_context
from musair.driver.passes import verify
from musair.driver.source import set_target
from musair.tools.expectations import is_expected
from musair.tools.lsp.settings import Settings
from musair.tools.lsp.syntax import Part, Span, culprit, first_token, parts_of
from musair.upstream.dialect_crashes import dialect_crash
from musair.upstream.locations import position_in
from musair.upstream.parser import Lines, ModuleParser

_Finding = MusairError | MusairWarning


class Problem(NamedTuple):
    span: Span
    severity: str
    message: str
    notes: list[tuple[Span, str]]


class _Places(Lines):
    """`origins` has, for the position of an op, the one that its `loc(...)` gives."""

    def __init__(self, part: Part, name: str) -> None:
        super().__init__(part.text, name, part.first_line)
        self._part = part
        self.origins: dict[Position | None, Position] = {}

    def span(self, position: Position | None) -> Span | None:
        """In the whole file. None for a position that is not in this part."""
        if position is None or position.file != self.file.data:
            return None
        line = position.line - self._part.first_line
        if not 0 <= line < len(self._starts):
            return None
        text, offset = self._part.text, self._starts[line] + position.column - 1
        # A module that is not written out stands at the very start, which may be a comment.
        found = culprit(text, min(offset, len(text))) if offset else first_token(text)
        return found.moved(self._part.start)


class _InPlaceParser(ModuleParser):
    """Gives each op the position of its text, whatever its `loc(...)` says."""

    _lines: _Places

    def parse_operation(self) -> Operation:
        start = self.pos
        op = super().parse_operation()
        here, origin = self._lines.position(start), position_in(op.location)
        if origin and origin != here:
            self._lines.origins[here] = origin
            op.location = self._lines.location(start)
        return op


def _findings(part: Part, places: _Places, settings: Settings) -> list[_Finding]:
    errors: list[_Finding] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MusairWarning)
        try:
            ctx = make_context(settings.allow_unregistered_dialect)
            module = _InPlaceParser.read(ctx, part.text, places)
            set_target(module, settings.target)
            verify(module)
        except MusairError as error:
            errors.append(error)
        except Exception as error:
            # A plugin's trait or dialect may raise anything.
            traceback.print_exc()
            unknown = InputError(f"cannot check this: {type(error).__name__}: {error}")
            errors.append(dialect_crash(error) or unknown)
    return errors + [each.message for each in caught if isinstance(each.message, MusairWarning)]


def _problem(found: _Finding, part: Part, places: _Places) -> Problem:
    span = places.span(found.position)
    lines = [found.message if span or not found.position else f"{found.position}: {found.message}"]
    span = span or first_token(part.text).moved(part.start)
    notes = []
    for note in found.notes:
        if place := places.span(note.position):
            notes.append((place, note.message))
        else:
            lines.append(f"{note.position or 'note'}: {note.message}")
    if origin := places.origins.get(found.position):
        notes.append((span, f"this op comes from {origin}"))
    return Problem(span, found.severity, "\n".join(lines), notes)


def _problems_in(part: Part, name: str, settings: Settings) -> Iterator[Problem]:
    places = _Places(part, name)
    for found in _findings(part, places, settings):
        positions = found.position, places.origins.get(found.position, found.position)
        # A comment that is only half typed expects nothing.
        with suppress(InputError):
            if any(is_expected(part.text, name, part.first_line, found, at) for at in positions):
                continue
        yield _problem(found, part, places)


def problems(text: str, name: str, settings: Settings) -> list[Problem]:
    """Each part of the file has at most one error. Those that a comment expects are left out."""
    return [each for part in parts_of(text) for each in _problems_in(part, name, settings)]
