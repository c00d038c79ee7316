"""Streams and events, and races between work that they leave unordered.

Work runs when it is issued. Streams only decide which work counts as ordered.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from musair.diagnostics import Actor, Fault, FaultKind, Note, Position
from musair.runtime.arrays import Array, Runs, as_bytes
from musair.runtime.memory import Allocation, Source
from musair.runtime.shadow import CONFLICTS, AccessKind, Shadow

# For each stream, the number of its latest work that is known to have ended.
Clock = dict["Stream", int]
# The numbers of `Threads` fit in this many bits.
THREAD_BITS = 35
_NO_THREADS = np.zeros(1, np.int64)


def _join(clock: Clock, other: Clock) -> None:
    for stream, number in other.items():
        if number > clock.get(stream, 0):
            clock[stream] = number


@dataclass(eq=False)
class Stream:
    name: str
    device: int
    # Whether it takes turns with its device's default stream.
    is_blocking: bool
    clock: Clock = field(default_factory=dict)
    is_destroyed: bool = False


@dataclass(eq=False)
class Event:
    clock: Clock = field(default_factory=dict)
    # The CPU time that kernels had used at the latest record, or None before the first.
    seconds: float | None = None
    is_destroyed: bool = False


class Work(NamedTuple):
    """A launch, copy or memset, or with no stream, an access by the host itself."""

    description: str
    stream: Stream | None
    number: int
    after: Clock


def describe(actor: Actor) -> str:
    block = f"block {actor.block} of kernel '{actor.kernel}'"
    return block if actor.thread is None else f"thread {actor.thread} of {block}"


class Threads(NamedTuple):
    """Who makes a kernel's accesses: a number for each lane, and what turns one into an actor."""

    numbers: Array
    identify: Callable[[int, Position | None], Actor]


class _Site(NamedTuple):
    work: Work
    kind: AccessKind
    position: Position | None
    identify: Callable[[int, Position | None], Actor] | None


@dataclass
class _Footprint:
    """For each cell, which of `sites` touched it last (0 is none), and which of its threads."""

    shadow: Shadow
    sites: list[_Site] = field(default_factory=list)

    def add(self, site: _Site, runs: Runs, numbers: Array) -> None:
        if self.sites[-1:] != [site]:
            self.sites.append(site)
        cells = self.shadow.cells(runs)
        marks = numbers[: len(runs.starts)] | len(self.sites) << THREAD_BITS
        axes = 0 if isinstance(cells, slice) else cells.ndim - 1
        self.shadow.values[cells] = marks.reshape(-1, *[1] * axes)

    def count_until(self, number: int) -> int:
        """How many of the sites belong to work up to `number`."""
        return bisect_right(self.sites, number, key=lambda site: site.work.number)


class Streams:
    def __init__(self, device_count: int, *, check: bool) -> None:
        self._check = check
        self.defaults = [Stream("the default stream", d, True) for d in range(device_count)]
        self._created: list[Stream] = []
        self._names = 0
        self._host: Clock = {}
        self._issued = 0
        self._footprints: dict[Allocation, dict[tuple[Stream, AccessKind], _Footprint]] = {}
        self._early: list[tuple[Work, AccessKind, Allocation, Runs, Position | None]] = []

    def create(self, device: int, *, blocking: bool) -> Stream:
        self._names += 1
        early, self._early = self._early, []
        for work, kind, allocation, runs, position in early:
            if work.stream and work.number > self._host.get(work.stream, 0):
                self.access(work, kind, allocation, runs, position)
        self._created.append(Stream(f"stream {self._names}", device, blocking))
        return self._created[-1]

    def _catch_up(self, stream: Stream) -> Clock:
        """Adds to a stream's clock all that its next work must wait for."""
        _join(stream.clock, self._host)
        default = self.defaults[stream.device]
        if stream is default:
            for other in self._created:
                if other.is_blocking and other.device == stream.device:
                    _join(stream.clock, other.clock)
        elif stream.is_blocking:
            _join(stream.clock, default.clock)
        return stream.clock

    def begin(self, description: str, stream: Stream) -> Work:
        self._issued += 1
        self._catch_up(stream)[stream] = self._issued
        return Work(description, stream, self._issued, dict(stream.clock))

    def host_work(self) -> Work:
        return Work("the host", None, 0, self._host)

    def record(self, event: Event, stream: Stream) -> None:
        event.clock = dict(self._catch_up(stream))

    def wait(self, stream: Stream, event: Event) -> None:
        _join(stream.clock, event.clock)

    def synchronize(self, waited: Stream | Event) -> None:
        _join(self._host, self._catch_up(waited) if isinstance(waited, Stream) else waited.clock)

    def synchronize_device(self, device: int) -> None:
        for stream in (self.defaults[device], *self._created):
            if stream.device == device:
                _join(self._host, stream.clock)
        self._created = [s for s in self._created if not (s.is_destroyed and s.device == device)]

    def forget(self, allocation: Allocation) -> None:
        self._footprints.pop(allocation, None)

    def watches(self, allocation: Allocation) -> bool:
        """Whether work could race on it. Programs with one stream pay nothing."""
        if not self._check or allocation.source is Source.HOST or allocation.readonly:
            return False
        host_sees_it = allocation.source in (Source.PINNED, Source.MANAGED)
        return host_sees_it or self._names > 0 or len(self.defaults) > 1

    def put_off(
        self, work: Work, kind: AccessKind, allocation: Allocation, runs: Runs, at: Position | None
    ) -> None:
        """Keeps a transfer of unwatched memory, for a non-blocking stream yet to be created."""
        if self._check and work.stream and allocation.source is not Source.HOST:
            if self._early and self._early[-1][0].number <= self._host.get(work.stream, 0):
                self._early.clear()
            self._early.append((work, kind, allocation, runs, at))

    def access(
        self,
        work: Work,
        kind: AccessKind,
        allocation: Allocation,
        runs: Runs,
        position: Position | None,
        written: Array | None = None,
        threads: Threads | None = None,
    ) -> None:
        """Checks and records an access, before it is made. `written` has a write's new values."""
        numbers, identify = threads or (_NO_THREADS, None)
        site = _Site(work, kind, position, identify)
        footprints = self._footprints.setdefault(allocation, {})
        for (stream, other_kind), footprint in list(footprints.items()):
            latest = footprint.sites[-1].work.number
            if latest <= self._host.get(stream, 0):
                del footprints[stream, other_kind]
            elif other_kind in CONFLICTS[kind] and latest > work.after.get(stream, 0):
                cells = footprint.shadow.cells(runs)
                marks = footprint.shadow.values[cells].ravel()
                sites = marks >> THREAD_BITS
                unordered = sites > footprint.count_until(work.after.get(stream, 0))
                cell = footprint.shadow.cell
                if other_kind is kind and written is not None and unordered.any():
                    differs = as_bytes(runs.read(allocation.data)) != as_bytes(written)
                    unordered &= differs.reshape(-1, cell).any(axis=1)
                if unordered.any():
                    first = int(np.argmax(unordered))
                    run, within = divmod(first * cell, runs.size)
                    offset = int(runs.starts.flat[run]) + within
                    lane = np.unravel_index(run, runs.starts.shape)[0] if threads else 0
                    other = footprint.sites[sites[first] - 1], int(marks[first]) % 2**THREAD_BITS
                    raise _race(allocation, offset, runs.size, (site, int(numbers[lane])), other)
        if work.stream is not None:
            if (work.stream, kind) not in footprints:
                footprints[work.stream, kind] = _Footprint(Shadow(allocation.size, runs.alignment))
            footprints[work.stream, kind].add(site, runs, numbers)


def _race(allocation: Allocation, offset: int, size: int, *parties: tuple[_Site, int]) -> Fault:
    """`parties` are the current access and the earlier one, each with its thread's number."""
    actors, names = [], []
    for (work, _, position, identify), number in parties:
        name = work.description
        if identify:
            actors.append(identify(number, position))
            name = describe(actors[-1])
        names.append(f"{name} in {work.stream.name}" if work.stream else name)
    (site, _), (other, _) = parties
    place, element = allocation.place(offset, size)
    remedy = "record an event after it and wait for that, or " if site.work.stream else ""
    return Fault(
        FaultKind.RACE,
        f"{site.kind.value} of {place} by {names[0]} races with an earlier {other.kind.value}",
        site.position,
        [
            Note(f"the {other.kind.value} was by {names[1]}", other.position),
            Note(f"nothing waits for that work: {remedy}synchronize its stream", site.position),
        ],
        actors=actors,
        buffer=allocation.name,
        element=element,
    )
