"""Files of faults that are to be passed over, in the format of LLVM's sanitizers.

    # The authors know of this one.
    race:^histogram$
    undefined-behavior:third_party/*.cuh

A pattern matches any part of a name. `*` is any text, `^` the start and `$` the end.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from musair.diagnostics import (
    Fault,
    FaultKind,
    InputError,
    MusairWarning,
    Position,
    remember_source,
)
from musair.support.text import decode


class UnusedSuppression(MusairWarning):
    """An entry that matched nothing in a run."""


class Suppression(NamedTuple):
    kind: FaultKind
    pattern: str
    position: Position
    expression: re.Pattern[str]

    def __str__(self) -> str:
        return f"{self.kind}:{self.pattern}"

    def matches(self, names: Iterable[str]) -> bool:
        return any(map(self.expression.search, names))

    def unused(self) -> UnusedSuppression:
        return UnusedSuppression(f"unused suppression '{self}'", self.position)


@dataclass(frozen=True)
class Suppressions:
    path: Path
    entries: tuple[Suppression, ...]

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


def _names(kernels: Iterable[str], places: Iterable[Position | None]) -> frozenset[str]:
    names = (name for place in places if place for name in (place.file, place.function))
    return frozenset(filter(None, (*kernels, *names)))


def all_names(fault: Fault) -> frozenset[str]:
    """The kernels of its parties, and the file and function of each place that it shows."""
    places = [
        fault.position,
        *(a.position for a in fault.actors),
        *(n.position for n in fault.notes),
    ]
    return _names((actor.kernel for actor in fault.actors), places)


def own_names(fault: Fault) -> frozenset[str]:
    """Those that it shares with every fault at its position in its launch."""
    return _names((actor.kernel for actor in fault.actors[:1]), [fault.position])


def _expression(pattern: str) -> re.Pattern[str]:
    # The sanitizers ignore whatever follows a `$`.
    body, dollar, _ = pattern.removeprefix("^").partition("$")
    first, *others = map(re.escape, body.split("*"))
    start, end = r"\A" * pattern.startswith("^"), r"\Z" * bool(dollar)
    # Only the last piece needs a second try, so many stars cost no more than one.
    middle = "".join(f"(?>.*?{piece})" for piece in others[:-1])
    return re.compile(start + first + middle + "".join(f".*{each}" for each in others[-1:]) + end)


def _entry(line: str, position: Position) -> Suppression:
    kind, colon, pattern = (part.strip() for part in line.partition(":"))
    if not colon:
        raise InputError("expected KIND:PATTERN, such as 'race:reduce', or a # comment", position)
    if kind not in set(FaultKind):
        message = f"there is no kind of fault '{kind}'; there are {', '.join(FaultKind)}"
        raise InputError(message, position)
    if not pattern:
        message = f"expected a kernel, function or file after '{kind}:'; * matches all of them"
        raise InputError(message, position)
    return Suppression(FaultKind(kind), pattern, position, _expression(pattern))


def read_suppressions(given: str | os.PathLike[str]) -> Suppressions:
    path = Path(given)
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the suppressions {path}: {error.strerror}") from None
    remember_source(str(path), text)
    entries = []
    for number, line in enumerate(text.split("\n"), 1):
        if (content := line.lstrip()) and not content.startswith("#"):
            position = Position(str(path), number, len(line) - len(content) + 1)
            entries.append(_entry(content, position))
    return Suppressions(path, tuple(entries))
