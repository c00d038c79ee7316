"""The one place that hears of every fault and warning of a running program."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakSet

from musair.diagnostics import (
    Fault,
    FaultKind,
    Faults,
    InternalError,
    MusairError,
    Note,
    Position,
    Timeout,
)
from musair.runtime.findings import Finding
from musair.runtime.options import RunOptions
from musair.runtime.suppressions import Suppression, all_names, own_names

_Line = tuple[object, ...]


class Guard:
    """The work is abandoned if it raised a fault that the run survives."""

    __slots__ = ("_notes", "_outer", "_reporter", "_survivable", "is_abandoned")

    def __init__(self, reporter: "Reporter", notes: Sequence[Note], survivable: bool) -> None:
        self._reporter, self._notes, self._survivable = reporter, notes, survivable
        self.is_abandoned = False

    def __enter__(self) -> "Guard":
        reporter = self._reporter
        self._outer = reporter._notes, reporter._silent
        reporter._silent = set()
        if self._notes:
            reporter._notes = (*self._notes, *reporter._notes)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool | None:
        try:
            if isinstance(error, Timeout):
                error.notes += self._notes
            elif isinstance(error, Fault):
                self.is_abandoned = self._reporter.hear(error, survivable=self._survivable)
            return self.is_abandoned
        finally:
            self._reporter._notes, self._reporter._silent = self._outer


def _line(kind: FaultKind, position: Position | None) -> _Line:
    return (kind, position.file, position.line) if position else (kind,)


class Reporter:
    """Decides, by the run's options, which faults are shown and which end the run.

    A finding after which the run could go on, such as a race, is given to `report`. Any other
    fault is simply raised, and is heard of as it leaves `guard`. So one that is caught on the way,
    as when a runtime call gives C++ an error code, does not count.

    What it remembers grows with the lines of the program, and not with the length of the run.
    """

    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self._suppressions = options.suppressions.entries if options.suppressions else ()
        self.has_suppressions = bool(self._suppressions)
        self._matches: dict[tuple[FaultKind, frozenset[str]], tuple[Suppression, ...]] = {}
        self._faults: dict[_Line, Fault] = {}
        self._warned: set[_Line] = set()
        self._suppressed: set[tuple[_Line, tuple[Suppression, ...]]] = set()
        # Where every fault of a kind is suppressed, for as long as the present guard stands.
        self._silent: set[tuple[FaultKind, Position | None]] = set()
        # Weakly, as a fault's traceback holds all of the run's memory.
        self._heard: WeakSet[Fault] = WeakSet()
        self._notes: Sequence[Note] = ()
        self._is_in_whole_run = False
        # Gives a position for a fault that has none, where that is too dear to find beforehand.
        self.locate: Callable[[], Position | None] | None = None

    def _place(self, fault: Fault) -> None:
        if self.locate and not fault.position:
            fault.position = self.locate()

    @property
    def has_more_to_say(self) -> bool:
        """Whether something would be lost if the end of the run went unseen."""
        return bool(self._options.keep_going or self._options.sarif or self._suppressions)

    @property
    def has_faults(self) -> bool:
        """Whether the run has gone on from a fault, and so is bound to fail."""
        return bool(self._faults)

    @property
    def has_tolerated(self) -> bool:
        """Until it has, `wants` is true of everything."""
        return bool(self._faults or self._silent)

    def wants(self, kind: FaultKind, position: Position | None) -> bool:
        """False if `report` would ignore such a fault, so that a caller can spare the work."""
        return _line(kind, position) not in self._faults and (kind, position) not in self._silent

    def wants_doubt(self, kind: FaultKind, position: Position | None) -> bool:
        """The same for `doubt`."""
        if not self._options.check or (kind, position) in self._silent:
            return False
        return _line(kind, position) not in (self._faults if self._options.strict else self._warned)

    def doubt(self, fault: Fault) -> None:
        """For what working programs often do: one warning for each line, or a fault if strict."""
        self._place(fault)
        if not self.wants_doubt(fault.kind, fault.position):
            return
        if self._options.strict:
            self.report(fault)
        elif not self._suppress(fault, is_warning=True):
            self._warned.add(_line(fault.kind, fault.position))
            fault.notes += self._notes
            self._options.on_finding(Finding(fault, is_warning=True))
            warnings.warn(fault.as_warning(), stacklevel=2)

    def report(self, fault: Fault) -> None:
        """Returns only if the run is to go on."""
        self._place(fault)
        if self._suppress(fault, is_warning=False):
            return
        fault.notes += self._notes
        self._count(fault)
        if not self._options.keep_going:
            self._heard.add(fault)
            try:
                raise fault
            finally:
                # The traceback holds this frame, which must not hold the fault in turn.
                del fault

    def guard(self, notes: Sequence[Note] = (), *, survivable: bool = False) -> Guard:
        """Stands around whatever runs the program. Guards may be nested.

        `notes` are added to each fault or timeout that happens meanwhile. `survivable` says that
        the run can go on without the rest of this work, so with `keep_going` a fault ends here.
        """
        return Guard(self, notes, survivable)

    def hear(self, fault: Fault, *, survivable: bool) -> bool:
        """Takes a fault that was raised, and says whether the run goes on.

        That is all that a guard does, if there are neither notes nor suppressions.
        """
        is_survived = survivable and self._options.keep_going
        if fault not in self._heard:
            self._hear_raised(fault, is_survived=is_survived)
        if is_survived:
            fault.__traceback__ = fault.__context__ = None
        return is_survived

    @contextmanager
    def whole_run(self) -> Iterator[None]:
        """Stands around all of a run, and raises the faults that it has gone on after."""
        ending, self._is_in_whole_run = None, True
        try:
            with self.guard():
                yield
        except MusairError as error:
            if not self._faults or isinstance(error, InternalError):
                if isinstance(error, Fault | Timeout):
                    error.notes += (
                        Note(f"unused suppression '{each}', as far as the run got", each.position)
                        for each in self._unused()
                    )
                raise
            ending = None if isinstance(error, Fault) else error
        for each in self._unused():
            warnings.warn(each.unused(), stacklevel=3)
        if self._faults:
            raise Faults(list(self._faults.values()), ending) from ending

    @contextmanager
    def call(self) -> Iterator[None]:
        """A `guard` that, outside a `whole_run`, raises the faults that it has gone on after."""
        with self.guard():
            yield
        if self._faults and not self._is_in_whole_run:
            faults, self._faults = list(self._faults.values()), {}
            raise Faults(faults)

    def _unused(self) -> list[Suppression]:
        used = {each for matches in self._matches.values() for each in matches}
        return [each for each in self._suppressions if each not in used]

    def _matching(self, kind: FaultKind, names: frozenset[str]) -> tuple[Suppression, ...]:
        if (kind, names) not in self._matches:
            found = (each for each in self._suppressions if each.kind is kind)
            self._matches[kind, names] = tuple(each for each in found if each.matches(names))
        return self._matches[kind, names]

    def _suppress(self, fault: Fault, *, is_warning: bool) -> bool:
        if not self._suppressions or not (entries := self._matching(fault.kind, all_names(fault))):
            return False
        if self._matching(fault.kind, own_names(fault)):
            self._silent.add((fault.kind, fault.position))
        if (key := (_line(fault.kind, fault.position), entries)) not in self._suppressed:
            self._suppressed.add(key)
            self._options.on_finding(Finding(fault, is_warning, entries))
        return True

    def _hear_raised(self, fault: Fault, *, is_survived: bool) -> None:
        """No suppression applies, since all that the fault cuts short would pass unchecked."""
        self._heard.add(fault)
        self._place(fault)
        entries = self._matching(fault.kind, all_names(fault))
        fault.notes += self._notes
        for each in entries:
            message = f"'{each}' cannot suppress a fault that the code cannot go on from"
            fault.notes.append(Note(message, each.position))
        if self._options.keep_going:
            sequel = "the rest of this launch or call is skipped" if is_survived else "the run ends"
            fault.notes.append(Note(f"after this fault, {sequel}", fault.position))
        self._count(fault)

    def _count(self, fault: Fault) -> None:
        # With no line to tell them apart, faults in different memory are different faults.
        line = _line(fault.kind, fault.position) if fault.position else (fault.kind, fault.buffer)
        if line not in self._faults:
            if self._options.keep_going:
                self._faults[line] = fault
            self._options.on_finding(Finding(fault, is_warning=False))
