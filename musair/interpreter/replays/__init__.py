"""A small launch that comes again and again is done by repeating what it did with its data.

Few of a kernel's values steer its addresses and branches. With the same grid, and the same of those
arguments and loaded values, each thread makes the same accesses as before. So if these were in
bounds and free of races once, they are again, and only the ops on the other data are left to run.

A replay never finds a fault. If it meets anything doubtful it undoes its stores, and the launch is
run in the usual way.
"""

from __future__ import annotations

from collections.abc import Callable
from weakref import WeakKeyDictionary

from musair.interpreter.replays.recorder import Recorder
from musair.interpreter.replays.replay import Replay
from musair.interpreter.replays.slices import Slices
from musair.interpreter.routine import Routine
from musair.runtime.device import Launch, Runtime

__all__ = ["Recorder", "Repetition"]

# A launch is recorded when it has come this often. That doubles whenever it was in vain.
PATIENCE = 8
# In a larger launch, the checks cost little beside the work.
_MOST_LANES = 1 << 12
# What all the replays of a run may weigh. A unit takes up to about 16 bytes.
_MOST_WEIGHT = 1 << 19
_MOST_COUNTS, _MOST_FAILURES = 256, 4


class _Table:
    """Of one kernel in one run."""

    def __init__(self) -> None:
        self.replays: dict[object, Replay] = {}
        self.counts: dict[object, int] = {}


class Repetition:
    """Of the launches of one kernel."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.patience = PATIENCE
        self.launches = 0
        self.slices: Slices | None = None
        self._tables = WeakKeyDictionary[Runtime, _Table]()

    def key_of(self, launch: Launch) -> object:
        """All that steers a launch, but for memory. None for the kernel's first few launches."""
        if self.slices is None:
            self.launches += 1
            if self.launches < PATIENCE // 2:
                return None
            self.slices = Slices(self.routine.flat)
        runtime = launch.runtime
        arguments = map(launch.arguments.__getitem__, self.slices.steering_arguments)
        shape = launch.grid, launch.block, launch.dynamic_shared_bytes, launch.is_cooperative
        return shape, runtime.device, runtime.memory.changes, *arguments

    def repeat(self, launch: Launch, key: object) -> bool:
        """False if the launch is still to be run."""
        table = self._tables.get(launch.runtime)
        if table is None or (replay := table.replays.get(key)) is None:
            return False
        if replay.run(launch):
            return True
        replay.failures += 1
        if replay.failures == _MOST_FAILURES:
            del table.replays[key]
            self.patience *= 2
        return False

    def _weight(self, runtime: Runtime) -> int:
        if (table := self._tables.get(runtime)) is None:
            return 0
        table.replays = {key: each for key, each in table.replays.items() if not each.is_stale}
        return sum(each.weight for each in table.replays.values())

    def recorder(
        self, launch: Launch, key: object, everyone: Callable[[], list[Repetition]]
    ) -> Recorder | None:
        """Counts a launch that is run in the usual way. Gives a recorder if it is time for one.

        `everyone` gives those of all kernels, whose replays share the room.
        """
        if launch.blocks * launch.threads > _MOST_LANES:
            return None
        if (table := self._tables.get(launch.runtime)) is None:
            table = self._tables[launch.runtime] = _Table()
        if len(table.counts) == _MOST_COUNTS:
            table.counts.clear()
        table.counts[key] = count = table.counts.get(key, 0) + 1
        if count < self.patience or key in table.replays:
            return None
        del table.counts[key]
        assert self.slices
        weight = sum(each._weight(launch.runtime) for each in everyone())
        return Recorder(self.routine, self.slices, _MOST_WEIGHT - weight)

    def keep(self, launch: Launch, key: object, recorder: Recorder) -> None:
        """For a launch that has ended well."""
        reporter = launch.runtime.reporter
        if recorder.replay and not (reporter.has_tolerated or reporter.has_suppressions):
            self._tables[launch.runtime].replays[key] = recorder.replay
        else:
            self.patience *= 2
