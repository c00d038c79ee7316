"""The calls on streams and events: issuing work, and waiting for it."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from musair.diagnostics import Fault, FaultKind, Note, Position
from musair.runtime.backlog import ENDED, Backlog, Steps, Task, need
from musair.runtime.errors import ApiError
from musair.runtime.memory import AddressSpace
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Mark, Stream
from musair.runtime.reporter import Reporter
from musair.runtime.streams import Streams

# Work that the host has not waited for is "not ready" until it has asked this often. A loop gets
# its answer and so has waited, and a query whose answer is dropped has not.
_QUERIES_UNTIL_READY = 8


@dataclass(eq=False)
class Event:
    """`mark` is where it was last recorded, and `task` is that record."""

    mark: Mark = field(default_factory=Mark)
    task: Task | None = None
    is_destroyed: bool = False


def _at_once(action: Callable[[], object]) -> Steps:
    action()
    yield from ()


class Queues:
    """Callers set `position` to their source line before each call.

    A `stream` of None is the current device's default stream. A call that waits does so before it
    changes anything, so it can be made again if `keep_waiting` raises.
    """

    def __init__(self, options: RunOptions, reporter: Reporter, device_count: int) -> None:
        self.options = options
        self.reporter = reporter
        self.device_count = device_count
        self.device = 0
        self.position: Position | None = None
        self.memory = AddressSpace(tracks_undefined=options.check)
        self.streams = Streams(device_count, reporter, check=options.check)
        self.backlog = Backlog(self.streams.defaults, self.memory)

    def _refuse(self, code: str, message: str) -> ApiError:
        return ApiError(code, FaultKind.INVALID_ACCESS, message, self.position)

    def _live(self, stream: Stream | None) -> Stream:
        if stream is not None and stream.is_destroyed:
            raise self._refuse("InvalidResourceHandle", f"{stream.name} has been destroyed")
        return stream or self.streams.defaults[self.device]

    def _live_event(self, event: Event) -> Event:
        if event.is_destroyed:
            raise self._refuse("InvalidResourceHandle", "the event has been destroyed")
        return event

    def submit(
        self, stream: Stream, steps: Steps, after: Sequence[Task] = (), notes: Sequence[Note] = ()
    ) -> Task:
        """Runs work now, or in its turn. `notes` are added to its faults."""
        stream.queries = 0
        device = stream.timeline.device
        if after or self.backlog.ready:
            turns = self._as_issued(steps, device, self.position, notes)
            return self.backlog.add(stream, turns, after)
        if pauses := self._take_turn(steps, device, self.position, notes):
            turns = self._as_issued(steps, device, self.position, notes)
            return self.backlog.add(stream, chain(pauses, turns))
        return ENDED

    def perform(
        self, stream: Stream, action: Callable[[], object], after: Sequence[Task] = ()
    ) -> Task:
        """As `submit`, for work that never pauses, and is the same on any current device."""
        if after or self.backlog.ready or self.reporter.has_suppressions:
            return self.submit(stream, _at_once(action), after)
        stream.queries = 0
        try:
            action()
        except Fault as fault:
            if not self.reporter.hear(fault, survivable=True):
                raise
        return ENDED

    def _take_turn(
        self, steps: Steps, device: int, position: Position | None, notes: Sequence[Note]
    ) -> list[Fault | None]:
        """Gives the pause that it came to, or nothing if the work has ended."""
        outer, self.device, self.position = (self.device, self.position), device, position
        try:
            if notes or self.reporter.has_suppressions:
                with self.reporter.guard(notes, survivable=True):
                    return list(islice(steps, 1))
            else:
                for pause in steps:
                    return [pause]
        except Fault as fault:
            if not self.reporter.hear(fault, survivable=True):
                raise
        finally:
            self.device, self.position = outer
        return []

    def _as_issued(
        self, steps: Steps, device: int, position: Position | None, notes: Sequence[Note]
    ) -> Steps:
        while pauses := self._take_turn(steps, device, position, notes):
            yield from pauses

    def keep_waiting(self, deadlock: Fault | None) -> None:
        """All work has had a turn, and what the host waits for has not ended."""
        if deadlock:
            if self.position:
                deadlock.notes.append(Note("the host waits here", self.position))
            raise deadlock

    def wait_for(self, tasks: Sequence[Task]) -> None:
        """Lets them end. This orders nothing."""
        need(tasks)
        while not all(task.has_ended for task in tasks):
            self.backlog.is_awaited = True
            deadlock = self.backlog.advance()
            if not all(task.has_ended for task in tasks):
                self.keep_waiting(deadlock)

    def finish_work(self) -> None:
        for device in range(self.device_count if self.backlog.ready else 0):
            self.wait_for(self.backlog.on_device(device))

    def create_stream(self, *, blocking: bool = True, name: str | None = None) -> Stream:
        return self.streams.create(self.device, blocking=blocking, name=name)

    def destroy(self, handle: Stream | Event) -> None:
        if isinstance(handle, Event):
            self._live_event(handle).is_destroyed = True
        else:
            self._live(handle).is_destroyed = True
            self.perform(handle, lambda: self.streams.destroy(handle))

    def record_event(self, event: Event, stream: Stream | None = None) -> None:
        queue, mark = self._live(stream), Mark()

        def record() -> None:
            self.streams.record(mark, queue)
            mark.seconds = time.process_time()

        self._live_event(event).mark = mark
        event.task = self.perform(queue, record)

    def wait_for_event(self, event: Event, stream: Stream | None = None) -> None:
        queue, mark = self._live(stream), self._live_event(event).mark
        self.perform(queue, lambda: self.streams.wait(queue, mark), self._pending(event))

    def _pending(self, waited: Stream | Event) -> list[Task]:
        if isinstance(waited, Stream):
            return self.backlog.before(waited)
        return [waited.task] if waited.task and not waited.task.has_ended else []

    def synchronize(self, waited: Stream | Event | None) -> None:
        live = self._live_event(waited) if isinstance(waited, Event) else self._live(waited)
        if self.backlog.ready:
            self.wait_for(self._pending(live))
        self.streams.synchronize(live.mark if isinstance(live, Event) else live)

    def synchronize_device(self, device: int | None = None) -> None:
        device = self.device if device is None else device
        if self.backlog.ready:
            self.wait_for(self.backlog.on_device(device))
        self.streams.synchronize_device(device)

    def query(self, waited: Stream | Event | None) -> bool:
        """Whether its work has ended. If the answer is yes, the host has waited for it."""
        live = self._live_event(waited) if isinstance(waited, Event) else self._live(waited)
        point = live.mark if isinstance(live, Event) else live
        if pending := self._pending(live):
            self.backlog.is_awaited = True
        elif self.streams.is_waited_for(point):
            return True
        point.queries += 1
        if point.queries < _QUERIES_UNTIL_READY:
            return False
        if pending:
            need(pending)
            return False
        self.streams.synchronize(point)
        return True
