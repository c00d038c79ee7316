"""Streams and events, and races between work that they leave unordered.

Work runs when it is issued. Streams only decide which work counts as ordered.
"""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from musair.diagnostics import Fault, FaultKind, Note, Position
from musair.runtime.arrays import Array, Runs, as_bytes
from musair.runtime.memory import Allocation, Source
from musair.runtime.shadow import CONFLICTS, AccessKind, Shadow

# For each stream, the number of its latest work that is known to have ended.
Clock = dict["Stream", int]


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


@dataclass
class _Footprint:
    """For each cell, which of `sites` touched it last; 0 is none."""

    shadow: Shadow
    sites: list[tuple[Work, Position | None]] = field(default_factory=list)

    def add(self, work: Work, position: Position | None, runs: Runs) -> None:
        self.sites.append((work, position))
        cells = self.shadow.cells(runs)
        self.shadow.values[cells] = len(self.sites)

    def count_until(self, number: int) -> int:
        """How many of the sites belong to work up to `number`."""
        return bisect_right(self.sites, number, key=lambda site: site[0].number)


class Streams:
    def __init__(self, device_count: int, *, check: bool) -> None:
        self._check = check
        self.defaults = [Stream("the default stream", d, True) for d in range(device_count)]
        self._created: list[Stream] = []
        self._names = 0
        self._host: Clock = {}
        self._issued = 0
        self._footprints: dict[Allocation, dict[tuple[Stream, AccessKind], _Footprint]] = {}

    def create(self, device: int, *, blocking: bool) -> Stream:
        self._names += 1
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

    def access(
        self,
        work: Work,
        kind: AccessKind,
        allocation: Allocation,
        runs: Runs,
        position: Position | None,
        written: Array | None = None,
    ) -> None:
        """Checks and records an access, before it is made. `written` has a write's new values."""
        footprints = self._footprints.setdefault(allocation, {})
        for (stream, other_kind), footprint in list(footprints.items()):
            latest = footprint.sites[-1][0].number
            if latest <= self._host.get(stream, 0):
                del footprints[stream, other_kind]
            elif other_kind in CONFLICTS[kind] and latest > work.after.get(stream, 0):
                cells = footprint.shadow.cells(runs)
                sites = footprint.shadow.values[cells].ravel()
                unordered = sites > footprint.count_until(work.after.get(stream, 0))
                cell = footprint.shadow.cell
                if other_kind is kind and written is not None and unordered.any():
                    differs = as_bytes(runs.read(allocation.data)) != as_bytes(written)
                    unordered &= differs.reshape(-1, cell).any(axis=1)
                if unordered.any():
                    first = int(np.argmax(unordered))
                    run, within = divmod(first * cell, runs.size)
                    offset = int(runs.starts.flat[run]) + within
                    access = (work, kind, position)
                    other, other_position = footprint.sites[sites[first] - 1]
                    raise _race(allocation, offset, access, (other, other_kind, other_position))
        if work.stream is not None:
            if (work.stream, kind) not in footprints:
                footprints[work.stream, kind] = _Footprint(Shadow(allocation.size, runs.alignment))
            footprints[work.stream, kind].add(work, position, runs)


_Access = tuple[Work, AccessKind, Position | None]


def _race(allocation: Allocation, offset: int, access: _Access, earlier: _Access) -> Fault:
    def who(work: Work) -> str:
        return f"{work.description} in {work.stream.name}" if work.stream else work.description

    (work, kind, position), (other, other_kind, other_position) = access, earlier
    place, element = allocation.place(offset)
    remedy = "record an event after it and wait for that, or " if work.stream else ""
    return Fault(
        FaultKind.RACE,
        f"{kind.value} of {place} by {who(work)} races with an earlier {other_kind.value}",
        position,
        [
            Note(f"the {other_kind.value} was by {who(other)}", other_position),
            Note(f"nothing waits for that work: {remedy}synchronize its stream", position),
        ],
        buffer=allocation.name,
        element=element,
    )
