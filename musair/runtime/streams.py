"""Races between work that streams and events leave unordered.

Work runs when it is issued. Streams only decide which work counts as ordered.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from musair.diagnostics import Actor, Fault, FaultKind, Note, Position
from musair.runtime.arrays import Array, Runs, as_bytes
from musair.runtime.footprints import Extent, Footprint, Site
from musair.runtime.memory import Allocation, Source
from musair.runtime.ordering import Ordering, Stream, Timeline, Work
from musair.runtime.reporter import Reporter
from musair.runtime.shadow import CONFLICTS, AccessKind

_NO_THREADS = np.zeros(1, np.int64)
_MOST_PUT_OFF = 256


def describe(actor: Actor) -> str:
    block = f"block {actor.block} of kernel '{actor.kernel}'"
    return block if actor.thread is None else f"thread {actor.thread} of {block}"


class Threads(NamedTuple):
    """Who makes a kernel's accesses: a number for each lane, and what turns one into an actor."""

    numbers: Array
    identify: Callable[[int, Position | None], Actor]


@dataclass
class _Touches:
    """The footprints on one allocation."""

    by_kind: dict[AccessKind, dict[Timeline, Footprint]] = field(
        default_factory=lambda: {kind: {} for kind in AccessKind}
    )
    # The count of the host's waits when those of ended work were last dropped.
    waits: int = 0
    # For each kind, bounds on the bytes that were touched, which spare a look at each footprint.
    bounds: dict[AccessKind, tuple[int, int]] = field(default_factory=dict)


class Streams(Ordering):
    def __init__(self, device_count: int, reporter: Reporter, *, check: bool) -> None:
        super().__init__(device_count)
        self._reporter = reporter
        self._check = check
        self._touches: defaultdict[Allocation, _Touches] = defaultdict(_Touches)
        self._touched_by: dict[Timeline, set[tuple[Allocation, AccessKind]]] = {}
        self._put_off: list[tuple[Work, AccessKind, Allocation, Runs, Position | None]] = []

    def create(self, device: int, *, blocking: bool) -> Stream:
        self._record_put_off()
        return super().create(device, blocking=blocking)

    def destroy(self, stream: Stream) -> None:
        for timeline, heir, ended in self.close(stream):
            for allocation, kind in list(self._touched_by.get(timeline, ())):
                footprint = self._remove(allocation, kind, timeline)
                if heir and footprint.latest > ended:
                    self._footprint(allocation, kind, heir).absorb(footprint, ended)

    def host_work(self) -> Work:
        return Work("the host", None, 0)

    def _footprint(self, allocation: Allocation, kind: AccessKind, timeline: Timeline) -> Footprint:
        footprints = self._touches[allocation].by_kind[kind]
        if timeline not in footprints:
            footprints[timeline] = Footprint(allocation.size)
            self._touched_by.setdefault(timeline, set()).add((allocation, kind))
        return footprints[timeline]

    def _remove(self, allocation: Allocation, kind: AccessKind, timeline: Timeline) -> Footprint:
        self._touched_by[timeline].remove((allocation, kind))
        if not self._touched_by[timeline]:
            del self._touched_by[timeline]
        return self._touches[allocation].by_kind[kind].pop(timeline)

    def _drop_footprints(self, allocation: Allocation, *, only_ended: bool) -> None:
        for kind, footprints in self._touches[allocation].by_kind.items():
            for timeline, footprint in list(footprints.items()):
                if not only_ended or footprint.latest <= self.known(timeline):
                    self._remove(allocation, kind, timeline)

    def forget(self, allocation: Allocation) -> None:
        if allocation in self._touches:
            self._drop_footprints(allocation, only_ended=False)
            del self._touches[allocation]

    def watches(self, allocation: Allocation) -> bool:
        """Whether work could race on it. Programs with one stream pay nothing."""
        if not self._check or allocation.source is Source.HOST or allocation.readonly:
            return False
        host_sees_it = allocation.source in (Source.PINNED, Source.MANAGED)
        return host_sees_it or self.streams_created > 0 or len(self.defaults) > 1

    def put_off(
        self, work: Work, kind: AccessKind, allocation: Allocation, runs: Runs, at: Position | None
    ) -> None:
        """Keeps a transfer of unwatched memory, for a non-blocking stream yet to be created."""
        if self._check and work.stream and allocation.source is not Source.HOST:
            if self._put_off and self._put_off[-1][0].number <= self.known(work.stream.timeline):
                self._put_off.clear()
            self._put_off.append((work, kind, allocation, runs, at))
            if len(self._put_off) > _MOST_PUT_OFF:
                self._record_put_off()

    def _record_put_off(self) -> None:
        put_off, self._put_off = self._put_off, []
        for work, kind, allocation, runs, position in put_off:
            assert work.stream is not None
            if work.number > self.known(work.stream.timeline) and not allocation.is_freed:
                self.access(work, kind, allocation, runs, position)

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
        site, extent = Site(work, kind, position, identify), Extent.of(runs)
        touches = self._touches[allocation]
        if touches.waits != self.waits:
            touches.waits = self.waits
            self._drop_footprints(allocation, only_ended=True)
        low, high, _ = extent
        for other_kind in CONFLICTS[kind]:
            lowest, highest = touches.bounds.get(other_kind, (0, 0))
            if highest <= low or high <= lowest:
                continue
            for timeline, footprint in touches.by_kind[other_kind].items():
                if footprint.high <= low or high <= footprint.low:
                    continue
                if footprint.latest <= (known := self.known(timeline, work.stream)):
                    continue
                marks = footprint.marks_at(runs, extent)
                unordered = footprint.work_of(marks) > known
                if other_kind is kind and written is not None and unordered.any():
                    differs = as_bytes(runs.read(allocation.data)) != as_bytes(written)
                    unordered &= differs.reshape(-1, footprint.cell).any(axis=1)
                if unordered.any():
                    first = int(np.argmax(unordered))
                    run, within = divmod(first * footprint.cell, runs.size)
                    offset = int(runs.starts.flat[run]) + within
                    lane = np.unravel_index(run, runs.starts.shape)[0] if threads else 0
                    other = footprint.explain(int(marks[first]))
                    current = site, int(numbers[lane])
                    self._reporter.report(_race(allocation, offset, runs.size, current, other))
        if work.stream is not None:
            lowest, highest = touches.bounds.get(kind, (low, high))
            touches.bounds[kind] = min(lowest, low), max(highest, high)
            self._footprint(allocation, kind, work.stream.timeline).add(site, runs, extent, numbers)


def _race(allocation: Allocation, offset: int, size: int, *parties: tuple[Site, int]) -> Fault:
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
