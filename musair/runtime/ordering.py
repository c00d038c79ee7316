"""Streams and events, and which work they put before which.

Work is numbered as it is issued, through all streams. A clock leaves out what follows from the
numbers alone: that the host has waited for some work, and that work in the default stream comes
after all earlier work in blocking streams. Destroyed streams that no clock tells apart
are merged. So clocks do not grow with the streams that have been.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple
from weakref import WeakSet

from musair.diagnostics import Position
from musair.dialects.musa import Scope

# A merge reads every clock, so with many streams and events it waits for more to do.
_CLOCKS_PER_CLOSED = 8


@dataclass(eq=False)
class Timeline:
    """The work of a stream, or of some destroyed ones."""

    device: int
    is_blocking: bool
    latest: int = 0
    # The host has waited for the work up to this number.
    ended: int = 0


# For each timeline, the number up to which its work comes first.
Clock = dict[Timeline, int]


@dataclass(eq=False)
class Stream:
    name: str
    timeline: Timeline
    clock: Clock = field(default_factory=dict)
    is_destroyed: bool = False
    # How often the host has asked whether its latest work has ended.
    queries: int = 0
    # Whether it stands for a branch of a graph.
    is_branch: bool = False

    @property
    def device(self) -> int:
        return self.timeline.device

    @property
    def is_blocking(self) -> bool:
        """Whether it takes turns with its device's default stream."""
        return self.timeline.is_blocking


@dataclass(eq=False)
class Mark:
    """A point in a stream, at which an event was recorded."""

    clock: Clock = field(default_factory=dict)
    # The CPU time at which the stream came to it.
    seconds: float | None = None
    queries: int = 0


@dataclass(eq=False)
class Work:
    """A launch, copy or memset, or with no stream, an access by the host itself."""

    description: str
    stream: Stream | None
    number: int
    # Where it was issued, if its accesses have lines of their own.
    launched_at: Position | None = field(default=None, init=False)
    # How far its writes are seen by whoever reads a flag that it has set.
    released_to: Scope | None = field(default=None, init=False)
    # Whether it is a launch that has had to wait for the host or another stream.
    has_waited: bool = field(default=False, init=False)
    # Whether the host or another stream has read a flag that it has set.
    is_polled: bool = field(default=False, init=False)
    # For reports: why it may still be running, where its call does not look asynchronous.
    caveat: str | None = field(default=None, init=False)


class Merge(NamedTuple):
    """A timeline's work after the number `ended` belongs to `heir`, unless all of it has ended."""

    timeline: Timeline
    heir: Timeline | None
    ended: int


def _join(clock: Clock, other: Clock) -> None:
    for timeline, number in other.items():
        if number > clock.get(timeline, 0):
            clock[timeline] = number


def _default_name(device: int) -> str:
    return f"the default stream of device {device}" if device else "the default stream"


class Ordering:
    def __init__(self, device_count: int) -> None:
        devices = range(device_count)
        self.defaults = [Stream(_default_name(d), Timeline(d, True)) for d in devices]
        self.streams_created = 0
        # Until a stream is created or waits for an event, no clock has anything to catch up with.
        self._are_linked = False
        self._numbers = count(1)
        # How often the host has waited.
        self.waits = 0
        self._issued = 0
        # For each device, the number of the latest work in its default stream.
        self._default_work = [0] * device_count
        # For each device: the number at its latest synchronisation, what its blocking streams have
        # waited for since the default stream's latest turn, and what its streams have waited for
        # on other devices.
        self._synchronized = [0] * device_count
        self._awaited: list[Clock] = [{} for _ in devices]
        self._awaited_elsewhere: list[Clock] = [{} for _ in devices]
        self._streams = set(self.defaults)
        self._marks: WeakSet[Mark] = WeakSet()
        # Those of destroyed streams, and how many the latest merge left.
        self._closed: list[Timeline] = []
        self._unmerged = 0

    def _implied(self, timeline: Timeline, clock: Clock) -> int:
        number = max(timeline.ended, self._synchronized[timeline.device])
        default = self.defaults[timeline.device].timeline
        if timeline.is_blocking and timeline is not default:
            return max(number, default.ended, clock.get(default, 0))
        return number

    def known(self, timeline: Timeline, stream: Stream | None = None) -> int:
        """The number up to which a timeline's work comes before a stream's, or the host's."""
        clock = stream.clock if stream else {}
        return max(self._implied(timeline, clock), clock.get(timeline, 0))

    def _pruned(self, clock: Clock) -> Clock:
        return {each: n for each, n in clock.items() if n > self._implied(each, clock)}

    def _catch_up(self, stream: Stream) -> None:
        """Adds to a stream's clock all that its next work must wait for."""
        timeline = stream.timeline
        default = self.defaults[timeline.device]
        if stream is default:
            if awaited := self._awaited[timeline.device]:
                _join(stream.clock, awaited)
                awaited.clear()
            self._issued = stream.clock[timeline] = timeline.latest = self._issued + 1
        elif timeline.is_blocking:
            _join(stream.clock, default.clock)
        if len(stream.clock) > 1:
            stream.clock = self._pruned(stream.clock)

    def create(self, device: int, *, blocking: bool, name: str | None = None) -> Stream:
        self.streams_created += 1
        self._are_linked = True
        stream = Stream(name or f"stream {next(self._numbers)}", Timeline(device, blocking))
        self._streams.add(stream)
        return stream

    def close(self, stream: Stream) -> list[Merge]:
        """Destroys a stream, and says what has become of the timelines that are no more."""
        stream.is_destroyed, stream.clock = True, {}
        self._streams.remove(stream)
        self._closed.append(stream.timeline)
        clocks = len(self._streams) + len(self._marks)
        is_due = len(self._closed) > 2 * self._unmerged + clocks // _CLOCKS_PER_CLOSED
        return self._merge_closed() if is_due else []

    def _merge_closed(self) -> list[Merge]:
        """Timelines that the same clocks hold whole can differ from now on only by number."""
        clocks = [each.clock for each in self._streams] + [each.clock for each in self._marks]
        clocks += [*self._awaited, *self._awaited_elsewhere]
        holders: dict[Timeline, list[tuple[int, int]]] = {each: [] for each in self._closed}
        for index, clock in enumerate(clocks):
            for timeline, number in self._pruned(clock).items():
                if timeline in holders:
                    holders[timeline].append((index, number if number < timeline.latest else 0))
        merges, alike = [], defaultdict(list)
        for timeline, held in holders.items():
            if timeline.latest <= (ended := self.known(timeline)):
                merges.append(Merge(timeline, None, ended))
            else:
                alike[timeline.device, timeline.is_blocking, *held].append(timeline)
        self._closed = []
        for first, *others in alike.values():
            # What the host has waited for in one timeline says nothing of the others.
            heir = Timeline(first.device, first.is_blocking) if others and first.ended else first
            merges += (
                Merge(each, heir, each.ended) for each in (first, *others) if each is not heir
            )
            heir.latest = max(each.latest for each in (first, *others))
            for index, _ in holders[first] if others else ():
                clocks[index][heir] = heir.latest
            self._closed.append(heir)
        gone = {merge.timeline for merge in merges}
        for clock in clocks:
            for timeline in [each for each in clock if each in gone]:
                del clock[timeline]
        self._unmerged = len(self._closed)
        return merges

    def begin(self, description: str, stream: Stream) -> Work:
        if self._are_linked:
            self._catch_up(stream)
        timeline = stream.timeline
        self._issued = stream.clock[timeline] = timeline.latest = number = self._issued + 1
        if stream is self.defaults[timeline.device]:
            self._default_work[timeline.device] = number
        return Work(description, stream, number)

    def record(self, mark: Mark, stream: Stream) -> None:
        self._catch_up(stream)
        mark.clock = dict(stream.clock)
        self._marks.add(mark)

    def wait(self, stream: Stream, mark: Mark) -> None:
        device, self._are_linked = stream.device, True
        stream.clock = self._joined(stream.clock, mark.clock)
        if stream.is_blocking:
            self._awaited[device] = self._joined(self._awaited[device], mark.clock)
        elsewhere = {each: n for each, n in mark.clock.items() if each.device != device}
        self._awaited_elsewhere[device] = self._joined(self._awaited_elsewhere[device], elsewhere)

    def _joined(self, clock: Clock, other: Clock) -> Clock:
        _join(clock, other)
        return self._pruned(clock)

    def _end(self, clock: Clock) -> None:
        self.waits += 1
        for timeline, number in clock.items():
            if number > timeline.ended:
                timeline.ended = number

    def synchronize(self, waited: Stream | Mark) -> None:
        if self._are_linked and isinstance(waited, Stream):
            self._catch_up(waited)
        self._end(waited.clock)

    def is_waited_for(self, waited: Stream | Mark) -> bool:
        """Whether the host knows that all the work before it has ended."""
        clock = dict(waited.clock)
        for device, default in enumerate(self.defaults):
            if waited is default:
                _join(clock, {**self._awaited[device], default.timeline: self._issued})
            # This stands for the blocking streams too, and counts turns that were no work.
            if number := clock.pop(default.timeline, 0):
                for timeline in (*(each.timeline for each in self._streams), *self._closed):
                    if timeline.is_blocking and timeline.device == device:
                        is_default = timeline is default.timeline
                        latest = self._default_work[device] if is_default else timeline.latest
                        _join(clock, {timeline: min(number, latest)})
        return not self._pruned(clock)

    def synchronize_device(self, device: int) -> None:
        self._synchronized[device] = self._issued
        self._end(self._awaited_elsewhere[device])
