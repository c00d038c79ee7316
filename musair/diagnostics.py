"""Errors and warnings that point at a line of the user's source."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from itertools import takewhile
from os.path import normpath
from pathlib import Path
from typing import ClassVar

from musair.support.terminal import blanked, printable
from musair.support.text import narrow_encoding, read_text

__all__ = [
    "Actor",
    "Fault",
    "FaultKind",
    "Faults",
    "InputError",
    "InternalError",
    "Mismatch",
    "MusairError",
    "MusairWarning",
    "Note",
    "Position",
    "Timeout",
    "UsageError",
]

# Lines that hold weights run to megabytes.
_LONGEST_QUOTE = 200
_PACKAGE = Path(__file__).parent

_sources: dict[str, str] = {}
_compiled_from: dict[str, Path] = {}


def remember_source(name: str, text: str, compiled_from: Path | None = None) -> None:
    """Keeps decoded text for quoting: it may not come from a file, or the file may change.

    `compiled_from` is for text that clang has read, perhaps in another folder, and not musair.
    """
    _sources[name] = text
    if compiled_from:
        _compiled_from[name] = compiled_from


def source_path(name: str) -> Path:
    return _compiled_from.get(name) or Path(name)


def name_as_compiled(path: str) -> str:
    """How reports name the file at a whole path: as the compiler was given it, if it was."""
    names = {normpath(file): name for name, file in _compiled_from.items()}
    return names.get(normpath(path), path)


class Unsaved(str):
    """The name of text that is in no file. Many texts share one name, so it carries its own."""

    text: str


@dataclass(frozen=True)
class Position:
    """A place in a source file. Lines and columns count from 1.

    `function` is the name that the source gives to the function around it, where that is known.
    """

    file: str
    line: int
    column: int
    function: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@lru_cache(maxsize=4)
def _lines(text: str) -> list[str]:
    """Kept, since one file may have thousands of diagnostics."""
    return text.split("\n")


def source_line(position: Position) -> str | None:
    text = position.file.text if isinstance(position.file, Unsaved) else _sources.get(position.file)
    lines = _lines(read_text(Path(position.file)) if text is None else text)
    return lines[position.line - 1].rstrip() if 0 < position.line <= len(lines) else None


def character_column(position: Position) -> int:
    """musair counts the characters of what it reads itself. Other compilers count bytes."""
    name, line, before = position.file, source_line(position), max(position.column - 1, 0)
    is_our_own = isinstance(name, Unsaved) or (name in _sources and name not in _compiled_from)
    if line and not is_our_own and not line.isascii():
        encoding = narrow_encoding(source_path(name))
        before = len(line.encode(encoding, "replace")[:before].decode(encoding, "replace"))
    return before + 1


def _quote(position: Position) -> list[str]:
    line = source_line(position)
    if not line:
        return []
    column = character_column(position) - 1
    start = max(column - _LONGEST_QUOTE // 2, 0) if len(line) > _LONGEST_QUOTE else 0
    return [line[start : start + _LONGEST_QUOTE], blanked(printable(line[start:column])) + "^"]


def render(severity: str, message: str, position: Position | None) -> str:
    """Formats `file:line:col: severity: message`, followed by the source line."""
    if position is None:
        return printable(f"{severity}: {message}")
    return printable("\n".join([f"{position}: {severity}: {message}", *_quote(position)]))


@dataclass(frozen=True)
class Note:
    """A second place that helps to explain an error.

    With `is_frame`, it is one more frame of the call stack of the place before it.
    """

    message: str
    position: Position | None = None
    is_frame: bool = False


class _Diagnostic(Exception):
    severity: ClassVar[str] = "error"
    kind: FaultKind | None = None

    def __init__(
        self, message: str, position: Position | None = None, notes: Iterable[Note] = ()
    ) -> None:
        super().__init__(message)
        self.message = message
        self.position = position
        self.notes = list(notes)

    def __reduce__(self) -> tuple[object, ...]:
        # The default calls the class with `args` alone, and a fault needs more.
        return type(self).__new__, (type(self), *self.args), vars(self)

    def _headline(self) -> str:
        return f"{self.message} [{self.kind}]" if self.kind else self.message

    def __str__(self) -> str:
        parts, quoted = [render(self.severity, self._headline(), self.position)], {self.position}
        for note in self.notes:
            is_quoted_above = note.position is not None and note.position in quoted
            short = printable(f"{note.position}: note: {note.message}")
            parts.append(short if is_quoted_above else render("note", note.message, note.position))
            quoted.add(note.position)
        return "\n".join(parts)

    def _render_traceback_(self) -> list[str]:
        """What IPython and Jupyter show: the report, after the user's own frames."""
        import traceback

        frames = traceback.extract_tb(self.__traceback__)
        # The first is IPython's.
        calls = takewhile(lambda f: not Path(f.filename).is_relative_to(_PACKAGE), frames[1:])
        # Those of contextlib are our decorators'.
        own = (f for f in calls if f.line and Path(f.filename).name != "contextlib.py")
        lines = (f"{f.name}, line {f.lineno}: {f.line}" for f in own)
        return [*lines, str(self), *getattr(self, "__notes__", ())]


class MusairWarning(_Diagnostic, UserWarning):
    """Something doubtful that does not stop the work. Issued through `warnings.warn`.

    One about a run has the `kind` of the fault that it would be under `strict`.
    """

    severity = "warning"


class Remark(MusairWarning):
    """What a pass chose to do, for users who ask."""

    severity = "remark"


class MusairError(_Diagnostic):
    """The base of every error that musair raises. `str()` gives what the commands print.

    `failed_pass` names the pass that raised it, or whose result was found wrong.
    """

    exit_status: ClassVar[int] = 1
    failed_pass: str | None = None


class InputError(MusairError):
    """The program or its data was refused."""


class UsageError(MusairError):
    """A command or function was called wrongly."""

    exit_status = 2


class Mismatch(MusairError):
    """A result differs from the expected one."""

    exit_status = 4


class InternalError(MusairError):
    """A bug in musair."""

    exit_status = 70

    def _render_traceback_(self) -> list[str]:
        """A report of the bug needs our frames."""
        import traceback

        return "".join(traceback.format_exception(self)).splitlines()


class Timeout(MusairError):
    """The program ran for longer than it was allowed."""

    exit_status = 124


class FaultKind(StrEnum):
    """What went wrong in a running program."""

    OUT_OF_BOUNDS = "out-of-bounds"
    MISALIGNED = "misaligned"
    USE_AFTER_FREE = "use-after-free"
    INVALID_FREE = "invalid-free"
    INVALID_ACCESS = "invalid-access"
    UNINITIALIZED = "uninitialized"
    RACE = "race"
    ASYNC_HAZARD = "async-hazard"
    BARRIER_DIVERGENCE = "barrier-divergence"
    BARRIER_MISUSE = "barrier-misuse"
    DEADLOCK = "deadlock"
    WARP_MISUSE = "warp-misuse"
    LAYOUT_MISMATCH = "layout-mismatch"
    INVALID_LAUNCH = "invalid-launch"
    DIVISION_BY_ZERO = "division-by-zero"
    ASSERT = "assert"
    UNDEFINED_BEHAVIOR = "undefined-behavior"
    LEAK = "leak"


@dataclass(frozen=True)
class Actor:
    """Who did something on the device. `thread` is None for a TME copy or a matrix instruction."""

    kernel: str
    block: tuple[int, int, int]
    thread: tuple[int, int, int] | None
    position: Position | None


class Fault(MusairError):
    """The running program did something wrong.

    `actors` holds the one at fault first, then the other party to a race. `buffer` and `element`
    name the memory concerned, where there is any.
    """

    exit_status = 3
    kind: FaultKind

    def __init__(
        self,
        kind: FaultKind,
        message: str,
        position: Position | None = None,
        notes: Iterable[Note] = (),
        *,
        actors: Iterable[Actor] = (),
        buffer: str | None = None,
        element: int | None = None,
    ) -> None:
        super().__init__(message, position, notes)
        self.kind = kind
        self.actors = tuple(actors)
        self.buffer = buffer
        self.element = element

    @property
    def faults(self) -> tuple[Fault, ...]:
        """All that the run has found. That is this one alone, unless it was told to keep going."""
        return (self,)

    def as_warning(self) -> MusairWarning:
        warning = MusairWarning(self.message, self.position, self.notes)
        warning.kind = self.kind
        return warning


class Faults(Fault):
    """Ends a run that has kept going. Its own facts are those of the first fault.

    `ending` is the error that cut the run short, if that was no fault.
    """

    def __init__(self, faults: Sequence[Fault], ending: MusairError | None = None) -> None:
        first = faults[0]
        super().__init__(first.kind, first.message, first.position, first.notes)
        self.actors, self.buffer, self.element = first.actors, first.buffer, first.element
        self._faults, self.ending = tuple(faults), ending

    @property
    def faults(self) -> tuple[Fault, ...]:
        return self._faults

    def conclusion(self) -> str:
        """What is left to say once each fault has been shown."""
        count = f"{len(self.faults)} fault{'s' * (len(self.faults) > 1)} found"
        return f"{self.ending}\n{count}" if self.ending else count

    def __str__(self) -> str:
        return "\n".join([*map(str, self.faults), self.conclusion()])
