"""The one place that hears of every fault and warning of a running program."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from weakref import WeakSet

from musair.diagnostics import Fault, FaultKind, MusairWarning, Note, Position, Timeout
from musair.runtime.options import RunOptions


@dataclass
class Guarded:
    """What `guard` gives. The work is abandoned if it raised a fault that the run survives."""

    is_abandoned: bool = False


def _line(kind: FaultKind, position: Position | None) -> tuple[object, ...]:
    return (kind, position.file, position.line) if position else (kind,)


class Reporter:
    """Ends the run at its first fault. Another policy overrides `tolerates` and `warn`.

    A finding after which the run could go on, such as a race, is given to `report`. Any other
    fault is simply raised, and is heard of as it leaves `guard`. So one that is caught on the way,
    as when a runtime call gives C++ an error code, does not count.
    """

    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self._doubted: set[object] = set()
        # Weakly, as a fault's traceback holds all of the run's memory.
        self._heard: WeakSet[Fault] = WeakSet()
        self._notes: Sequence[Note] = ()

    @property
    def has_more_to_say(self) -> bool:
        """Whether something would be lost if the end of the run went unseen."""
        return self._options.keep_going

    def wants_doubt(self, kind: FaultKind, position: Position | None) -> bool:
        """False if `doubt` would ignore such a fault, so that a caller can spare the search."""
        return self._options.check and _line(kind, position) not in self._doubted

    def tolerates(self, fault: Fault, *, is_fatal: bool) -> bool:
        """Is asked once about each fault. After a fatal one the run ends, whatever the answer."""
        return False

    def warn(self, warning: MusairWarning) -> None:
        warnings.warn(warning, stacklevel=3)

    def doubt(self, fault: Fault) -> None:
        """For what working programs often do: one warning for each line, or a fault if strict."""
        if not self.wants_doubt(fault.kind, fault.position):
            return
        if self._options.strict:
            self.report(fault)
        else:
            self._doubted.add(_line(fault.kind, fault.position))
            self.warn(fault.as_warning())

    def report(self, fault: Fault) -> None:
        """Returns only if the run is to go on."""
        fault.notes += self._notes
        if not self.tolerates(fault, is_fatal=False):
            self._heard.add(fault)
            try:
                raise fault
            finally:
                # The traceback holds this frame, which must not hold the fault in turn.
                del fault

    @contextmanager
    def guard(self, notes: Sequence[Note] = (), *, survivable: bool = False) -> Iterator[Guarded]:
        """Stands around whatever runs the program. Guards may be nested.

        `notes` are added to each fault or timeout that happens meanwhile. `survivable` says that
        the run can go on without the rest of this work, so a fault that is tolerated ends here.
        """
        outer, outcome = self._notes, Guarded()
        self._notes = (*notes, *outer)
        try:
            yield outcome
        except Timeout as timeout:
            timeout.notes += notes
            raise
        except Fault as fault:
            if fault in self._heard:
                raise
            self._heard.add(fault)
            fault.notes += self._notes
            if not (self.tolerates(fault, is_fatal=True) and survivable):
                raise
            outcome.is_abandoned = True
        finally:
            self._notes = outer
