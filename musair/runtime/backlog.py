"""Work that has been issued and has not ended.

Work runs as soon as it is issued, so there is seldom any. It is left over when a kernel polls for
something that is yet to be written, when a callback has not run, and behind either of them.
"""

from __future__ import annotations

import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from musair.diagnostics import Fault
from musair.runtime.memory import AddressSpace
from musair.runtime.ordering import Stream, Timeline

# Runs some work, and yields whenever that cannot end yet: the deadlock that it is unless someone
# else writes memory, or None if it may still end by itself.
Steps = Iterator[Fault | None]


@dataclass(eq=False)
class Task:
    stream: Stream
    steps: Steps
    # How many tasks it still waits for, and those that wait for it.
    blockers: int = 0
    followers: list[Task] = field(default_factory=list)
    stall: Fault | None = None
    has_ended: bool = False
    # Whether the host has waited for it, or for work behind it. Until then, what it comes after.
    is_needed: bool = False
    leaders: list[Task] = field(default_factory=list)


# Stands for all work that has ended in its first turn, with no other work about.
ENDED = Task(Stream("", Timeline(0, is_blocking=False)), iter(()), has_ended=True)


def need(tasks: Iterable[Task]) -> None:
    """The host waits for them, and so for all that they come after."""
    needed = list(tasks)
    for task in needed:
        needed += task.leaders
        task.is_needed, task.leaders = True, []


class Backlog:
    def __init__(self, defaults: Sequence[Stream], memory: AddressSpace) -> None:
        self._defaults, self._memory = defaults, memory
        self._last: dict[Stream, Task] = {}
        # Those that wait for no other, in the order in which they came to. Others only read it.
        self.ready: dict[Task, None] = {}
        # The host sets this whenever it waits for the work, or looks whether it has got further.
        self.is_awaited = False
        self._sampled_at, self._sample, self._still_samples = 0.0, list[int](), 0

    def __bool__(self) -> bool:
        return bool(self.ready)

    def has_started_work(self) -> bool:
        """Whether any work is under way, apart from that whose turn it is."""
        return len(self.ready) > 1

    def before(self, stream: Stream) -> list[Task]:
        """What the next work of a stream must wait for."""
        if not self._last:
            return []
        default = self._defaults[stream.device]
        if stream is default:
            return [task for task in self.on_device(stream.device) if task.stream.is_blocking]
        streams = (stream, default) if stream.is_blocking else (stream,)
        return [self._last[each] for each in streams if each in self._last]

    def on_device(self, device: int) -> list[Task]:
        return [task for stream, task in self._last.items() if stream.device == device]

    def add(self, stream: Stream, steps: Steps, after: Iterable[Task] = ()) -> Task:
        """Starts the work, unless it must wait."""
        task = Task(stream, steps)
        for earlier in (*self.before(stream), *after):
            if not earlier.has_ended:
                earlier.followers.append(task)
                task.leaders.append(earlier)
                task.blockers += 1
        self._last[stream] = task
        if not task.blockers:
            self.ready[task] = None
            self._give_turn(task)
        return task

    def _give_turn(self, task: Task) -> list[Task]:
        """Gives the tasks that its end has let go."""
        try:
            task.stall = next(task.steps)
        except StopIteration:
            return self._retire(task)
        except BaseException:
            self._retire(task)
            raise
        return []

    def _retire(self, task: Task) -> list[Task]:
        task.has_ended, self._still_samples = True, 0
        del self.ready[task]
        if self._last.get(task.stream) is task:
            del self._last[task.stream]
        followers, task.followers, task.leaders, task.stall = task.followers, [], [], None
        for follower in followers:
            follower.blockers -= 1
        freed = dict.fromkeys(each for each in followers if not each.blockers)
        self.ready |= freed
        return list(freed)

    def _memory_state(self) -> list[int]:
        allocations = (*self._memory.live.values(), *self._memory.adopted)
        return [zlib.crc32(each.data.data) for each in allocations]

    def still_seconds(self) -> int:
        """For how long the host has kept waiting while memory stayed as it is. Ask often."""
        if self.is_awaited and (now := time.monotonic()) - self._sampled_at >= 1:
            state = self._memory_state()
            self._still_samples = self._still_samples + 1 if state == self._sample else 0
            self._sampled_at, self._sample, self.is_awaited = now, state, False
        return self._still_samples

    def advance(self) -> Fault | None:
        """Gives each task a turn. If none can ever end without the host, gives the deadlock."""
        turns = list(self.ready)
        is_stuck = bool(turns) and all(task.stall for task in turns)
        # Kernels that take turns with one another are stuck after each, yet get somewhere.
        state = self._memory_state() if is_stuck and len(turns) > 1 else None
        for task in turns:
            turns += self._give_turn(task)
            if not task.stall or (is_stuck and state is not None and state != self._memory_state()):
                is_stuck = False
        return turns[0].stall if is_stuck else None
