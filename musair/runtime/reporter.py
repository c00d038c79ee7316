"""The one place that hears of every fault and warning of a running program."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakSet

from musair.diagnostics import Fault, MusairWarning, Note, Timeout
from musair.runtime.options import RunOptions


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

    def tolerates(self, fault: Fault, *, is_fatal: bool) -> bool:
        """Is asked once about each fault. After a fatal one the run ends, whatever the answer."""
        return False

    def warn(self, warning: MusairWarning) -> None:
        warnings.warn(warning, stacklevel=3)

    def doubt(self, fault: Fault) -> None:
        """For what working programs often do: one warning for each line, or a fault if strict."""
        if self._options.strict:
            self.report(fault)
        elif (key := (fault.kind, fault.position)) not in self._doubted:
            self._doubted.add(key)
            self.warn(MusairWarning(f"{fault.message} [{fault.kind}]", fault.position, fault.notes))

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
    def guard(self, notes: Sequence[Note] = ()) -> Iterator[None]:
        """Stands around whatever runs the program. Guards may be nested.

        `notes` are added to each fault or timeout that happens meanwhile.
        """
        outer = self._notes
        self._notes = (*notes, *outer)
        try:
            yield
        except Timeout as timeout:
            timeout.notes += notes
            raise
        except Fault as fault:
            if fault not in self._heard:
                self._heard.add(fault)
                fault.notes += self._notes
                self.tolerates(fault, is_fatal=True)
            raise
        finally:
            self._notes = outer
