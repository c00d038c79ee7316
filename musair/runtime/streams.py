"""Races between the host and work that streams and events leave unordered."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from musair.diagnostics import Actor, Note, Position
from musair.dialects.musa import Scope
from musair.runtime.arrays import Array, Runs, as_bytes
from musair.runtime.footprints import Extent, Footprint, Numbers, Site
from musair.runtime.memory import SEEN_BY_HOST, Allocation, Source
from musair.runtime.ordering import Mark, Ordering, Stream, Timeline, Work
from musair.runtime.reporter import Reporter
from musair.runtime.shadow import CONFLICTS, AccessKind
from musair.runtime.stream_reports import early_free, race, use_before_allocation

_NO_THREADS = Numbers(np.zeros(1, np.int64))
_FIRST_BYTE = Runs(np.zeros(1, np.int64), 1)


class Threads(NamedTuple):
    """Who makes a kernel's accesses: a number for each lane, and what turns one into an actor."""

    numbers: Numbers
    identify: Callable[[int, Position | None], Actor]
    call_notes: Callable[[], list[Note]]
    # Says in which iteration the thread with some number is, of an access with some name.
    progress: Callable[[str, int], list[Note]]
    # Whether they store data that is merely volatile, which is a flag only if someone polls it.
    is_volatile: bool = False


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
    # If it was allocated in a stream: a byte that stands for it, and which that work has written.
    birth: Allocation | None = None


def _is_unpolled_volatile(site: Site) -> bool:
    return site.is_volatile and not site.work.is_polled


class Streams(Ordering):
    def __init__(self, device_count: int, reporter: Reporter, *, check: bool) -> None:
        super().__init__(device_count)
        self._reporter = reporter
        self._check = check
        self._touches: defaultdict[Allocation, _Touches] = defaultdict(_Touches)
        self._touched_by: dict[Timeline, set[tuple[Allocation, AccessKind]]] = {}
        # Whether work may come that is not ordered after the default stream's: in a non-blocking
        # stream, or on another device. Whoever knows that none will can spare the records.
        self.may_fork = True
        # If someone collects them: pinned and managed allocations that a stream has begun to use.
        self.newly_used: list[Allocation] | None = None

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
            if self.newly_used is not None and allocation.source in SEEN_BY_HOST:
                self.newly_used.append(allocation)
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
            if birth := self._touches.pop(allocation).birth:
                self.forget(birth)

    def watches(self, allocation: Allocation) -> bool:
        """Whether work could race on it. Programs that have only the default stream pay nothing."""
        if self.may_fork or self.streams_created or allocation.source in SEEN_BY_HOST:
            return self._check and allocation.source is not Source.HOST and not allocation.readonly
        return False

    def _current(self, allocation: Allocation) -> _Touches:
        touches = self._touches[allocation]
        if touches.waits != self.waits:
            touches.waits = self.waits
            self._drop_footprints(allocation, only_ended=True)
        return touches

    def is_in_use(self, allocation: Allocation) -> bool:
        """Whether it has been touched by work that the host has not waited for."""
        return allocation in self._touches and any(self._current(allocation).by_kind.values())

    def _unordered(
        self, allocation: Allocation, kind: AccessKind, stream: Stream | None
    ) -> Iterator[tuple[Timeline, Footprint, int]]:
        """Footprints with work that a stream, or the host, does not follow, and how far it does."""
        for timeline, footprint in self._current(allocation).by_kind[kind].items():
            if footprint.latest > (known := self.known(timeline, stream)):
                yield timeline, footprint, known

    def unawaited(self, allocation: Allocation, kind: AccessKind, low: int, high: int) -> Array:
        """For each byte, whether work that the host has not waited for has made such an access."""
        found = np.zeros(high - low, bool)
        for _, footprint, known in self._unordered(allocation, kind, None):
            found |= footprint.bytes_after(known, low, high)
        return found

    def has_polled(self, work: Work) -> bool:
        """Whether it has read a flag that the host or another stream could set."""
        assert work.stream is not None
        return any(
            kind is AccessKind.ATOMIC_READ
            and (self.streams_created or allocation.source in SEEN_BY_HOST)
            and self._touches[allocation].by_kind[kind][work.stream.timeline].latest == work.number
            for allocation, kind in self._touched_by.get(work.stream.timeline, ())
        )

    def acquire(self, stream: Stream | None, allocation: Allocation, runs: Runs) -> None:
        """A stream's kernel, or the host, reads flags. It follows what those who set them released.

        Whatever came before such work in its stream has ended, with or without a fence.
        """
        scopes = (Scope.DEVICE, Scope.SYSTEM) if stream else (Scope.SYSTEM,)
        flags = AccessKind.ATOMIC_WRITE
        for timeline, footprint, known in list(self._unordered(allocation, flags, stream)):
            marks = footprint.marks_at(runs, Extent.of(runs))
            if (numbers := footprint.work_of(marks)).max() <= known:
                continue
            work = footprint.explain(int(marks[numbers.argmax()]))[0].work
            assert work.stream is not None
            work.is_polled = True
            number = work.number if work.released_to in scopes else work.number - 1
            clock = {each: min(n, number) for each, n in work.stream.clock.items()}
            mark = Mark(clock | {timeline: number})
            if stream:
                self.wait(stream, mark)
            else:
                self.synchronize(mark)

    def allocate(self, work: Work, allocation: Allocation, position: Position | None) -> None:
        """An allocation in a stream exists only for what comes after it."""
        if self._check and work.stream:
            birth = Allocation(allocation.name, allocation.space, 0, 1, np.zeros(1, np.uint8), None)
            self._touches[allocation].birth = birth
            site = Site(work, AccessKind.WRITE, position)
            footprint = self._footprint(birth, site.kind, work.stream.timeline)
            footprint.add(site, _FIRST_BYTE, Extent.of(_FIRST_BYTE), _NO_THREADS)

    def _check_birth(
        self, allocation: Allocation, birth: Allocation, use: tuple[Site, int]
    ) -> None:
        stream = use[0].work.stream
        for _, footprint, known in list(self._unordered(birth, AccessKind.WRITE, stream)):
            if born := footprint.first_after(known):
                self._reporter.report(use_before_allocation(allocation, use, born[0]))

    def free(self, work: Work, allocation: Allocation, position: Position | None) -> None:
        """Checks a free that waits for nothing against all work that has touched the memory."""
        if allocation not in self._touches:
            return
        site = Site(work, AccessKind.WRITE, position)
        for kind in AccessKind:
            for _, footprint, known in list(self._unordered(allocation, kind, work.stream)):
                if other := footprint.first_after(known):
                    self._reporter.report(early_free(allocation, site, other))
                    return
        if birth := self._touches[allocation].birth:
            self._check_birth(allocation, birth, (site, 0))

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
        site, numbers, extent = Site(work, kind, position), _NO_THREADS, Extent.of(runs)
        if threads:
            site = Site(
                work, kind, position, threads.identify, threads.call_notes, threads.is_volatile
            )
            numbers = threads.numbers
        touches = self._current(allocation)
        if touches.birth:
            self._check_birth(allocation, touches.birth, (site, numbers.of(0)))
        # Kernels that merely count in one place have not waited for each other.
        polls = kind is AccessKind.ATOMIC_READ or (
            kind is AccessKind.ATOMIC_WRITE and work.has_waited
        )
        low, high = extent.low, extent.high

        def check(other_kind: AccessKind) -> None:
            lowest, highest = touches.bounds.get(other_kind, (0, 0))
            if highest <= low or high <= lowest:
                return
            for timeline, footprint in touches.by_kind[other_kind].items():
                if footprint.high <= low or high <= footprint.low:
                    continue
                if footprint.latest <= (known := self.known(timeline, work.stream)):
                    continue
                marks = footprint.marks_at(runs, extent)
                unordered = footprint.work_of(marks) > known
                if other_kind is kind and site.is_volatile:
                    unordered &= footprint.where(marks, _is_unpolled_volatile)
                if other_kind is kind and written is not None and unordered.any():
                    differs = as_bytes(runs.read(allocation.data)) != as_bytes(written)
                    unordered &= differs.reshape(-1, footprint.cell).any(axis=1)
                if unordered.any():
                    first = int(np.argmax(unordered))
                    run, within = divmod(first * footprint.cell, runs.size)
                    offset = int(runs.starts.flat[run]) + within
                    lane = np.unravel_index(run, runs.starts.shape)[0] if threads else 0
                    other = footprint.explain(int(marks[first]))
                    current = site, numbers.of(int(lane))
                    fault = race(allocation, offset, runs.size, current, other)
                    if threads:
                        fault.notes[-1:-1] = threads.progress(f"this {site.act}", current[1])
                    self._reporter.report(fault)

        for other_kind in (*CONFLICTS[kind], kind) if site.is_volatile else CONFLICTS[kind]:
            check(other_kind)
            # A poll might have come sooner, so the flag's own plain writes are not handed over.
            if polls and other_kind is AccessKind.WRITE:
                self.acquire(work.stream, allocation, runs)
        if work.stream is not None:
            self.record_access(site, allocation, runs, extent, numbers)

    def may_race(
        self, work: Work, kind: AccessKind, allocation: Allocation, extent: Extent
    ) -> bool:
        """False if `access` is sure to find nothing wrong with a plain access within `extent`."""
        touches, stream = self._current(allocation), work.stream
        assert stream is not None
        if touches.birth and any(self._unordered(touches.birth, AccessKind.WRITE, stream)):
            return True
        for other_kind in CONFLICTS[kind]:
            for timeline, footprint in touches.by_kind[other_kind].items():
                overlaps = footprint.low < extent.high and extent.low < footprint.high
                if (
                    overlaps
                    and timeline is not stream.timeline
                    and footprint.latest > self.known(timeline, stream)
                ):
                    return True
        return False

    def record_access(
        self, site: Site, allocation: Allocation, runs: Runs, extent: Extent, numbers: Numbers
    ) -> None:
        """For one in a stream, once it has been checked."""
        assert site.work.stream is not None
        bounds, kind = self._touches[allocation].bounds, site.kind
        lowest, highest = bounds.get(kind, extent[:2])
        bounds[kind] = min(lowest, extent.low), max(highest, extent.high)
        self._footprint(allocation, kind, site.work.stream.timeline).add(
            site, runs, extent, numbers
        )
