"""Checks the program's own reads and writes against work that it has not waited for.

library/accesses.cpp is the other side. The host is one actor: what any of its threads has waited
for counts for all of them.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

import numpy as np

from musair.musart.channel import Channel
from musair.musart.host_frames import position_in_frames
from musair.runtime.arrays import Runs
from musair.runtime.device import Runtime
from musair.runtime.memory import Allocation
from musair.runtime.shadow import CONFLICTS, AccessKind

_MOST_RANGES = 32
# Each call pays for a look at so many allocations, to see whether they are still in use.
_LOOKS_PER_CALL = 16
_KINDS = {
    1: AccessKind.READ,
    2: AccessKind.WRITE,
    4: AccessKind.ATOMIC_READ,
    8: AccessKind.ATOMIC_WRITE,
}
_SAMPLING = 4 | 8
# For each kind of access by the device, the bits of the host's kinds that need a closer look.
_ALERTS = {
    other: sum(bit for bit, kind in _KINDS.items() if other in CONFLICTS[kind])
    | (_SAMPLING if other is AccessKind.ATOMIC_WRITE else 0)
    for other in AccessKind
}


def _merged(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Closes the narrowest gaps, until few enough ranges are left."""
    apart: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if apart and low <= apart[-1][1]:
            low, high = apart[-1][0], max(high, apart.pop()[1])
        apart.append((low, high))
    ranges = apart
    by_gap = sorted(range(1, len(ranges)), key=lambda at: ranges[at - 1][1] - ranges[at][0])
    starts = [0, *sorted(by_gap[: _MOST_RANGES - 1])]
    ends = [*starts[1:], len(ranges)]
    return [(ranges[a][0], ranges[b - 1][1]) for a, b in zip(starts, ends, strict=True) if a < b]


class HostAccesses:
    def __init__(self, channel: Channel, runtime: Runtime) -> None:
        self._channel, self._runtime = channel, runtime
        self._streams, self._mirrors = runtime.streams, runtime.transfers.mirrors
        # The native engine does not say which flags its kernels set, so any may stand for all work.
        self._knows_flags = runtime.engine.observes_accesses
        self._streams.newly_used = []
        # What work may be using, and ranges that cover it.
        self._used: set[Allocation] = set()
        self._used_ranges: list[tuple[int, int]] = []
        # The count of the host's waits at the latest look at those, and of its calls since then.
        self._waits = self._calls = 0
        # Ranges that cover all allocations, for as long as there are that many.
        self._all_ranges: list[tuple[int, int]] | None = None
        self._counts = 0, 0
        self._told: list[tuple[int, int]] = []
        # The flag that each thread was about to read when it last asked.
        self._polled: dict[int, tuple[int, int]] = {}

    def _address(self, allocation: Allocation) -> int:
        return self._mirrors.addresses.get(allocation, allocation.base)

    def _parts(self, low: int, high: int) -> Iterator[tuple[Allocation, int, int]]:
        """The allocations at some of the program's addresses, each with its offsets there."""
        adopted = self._runtime.memory.adopted
        first = bisect_right(adopted, low, key=lambda each: each.base + each.size)
        after = bisect_left(adopted, high, key=lambda each: each.base)
        for each in dict.fromkeys([*adopted[first:after], *self._mirrors.within(low, high)]):
            if not each.is_freed:
                address = self._address(each)
                yield each, max(low - address, 0), min(high - address, each.size)

    def _spans(self, allocations: Iterable[Allocation]) -> list[tuple[int, int]]:
        live = (each for each in allocations if not each.is_freed)
        return [(start := self._address(each), start + each.size) for each in live]

    def _update_used(self) -> None:
        """Memory that is watched in vain costs only time, so it need not be dropped at once."""
        streams = self._streams
        if streams.newly_used:
            added, streams.newly_used = set(streams.newly_used) - self._used, []
            self._used |= added
            self._used_ranges = _merged([*self._used_ranges, *self._spans(added)])
        self._calls += 1
        if self._waits != streams.waits and self._calls * _LOOKS_PER_CALL >= len(self._used):
            self._waits, self._calls = streams.waits, 0
            self._used = set(filter(streams.is_in_use, self._used))
            self._used_ranges = _merged(self._spans(self._used))

    def update_ranges(self) -> None:
        """Tells the program what to watch. Work that has yet to run may touch anything."""
        runtime = self._runtime
        if not runtime.options.check:
            return
        if not (self._told or self._used or self._streams.newly_used or runtime.backlog.ready):
            self._all_ranges = None
            return
        self._update_used()
        if (counts := (len(runtime.memory.adopted), len(self._mirrors.addresses))) != self._counts:
            self._counts, self._all_ranges = counts, None
        ranges = self._used_ranges
        if runtime.backlog or (ranges and not self._knows_flags):
            if self._all_ranges is None:
                everything = (*runtime.memory.adopted, *self._mirrors.addresses)
                self._all_ranges = _merged(self._spans(everything))
            ranges = self._all_ranges
        if ranges != self._told:
            self._told = ranges
            self._channel.watch(ranges)

    def describe_page(self, address: int, size: int, result: int) -> int:
        """Writes, for each byte, which kinds of access need a closer look. Gives those of any."""
        kinds = np.zeros(size, np.uint8)
        for allocation, low, high in self._parts(address, address + size):
            part = kinds[self._address(allocation) + low - address :][: high - low]
            for other, alerts in _ALERTS.items():
                if (unawaited := self._streams.unawaited(allocation, other, low, high)).any():
                    part |= unawaited * np.uint8(alerts)
            if self._runtime.backlog or not self._knows_flags:
                part |= _SAMPLING
        if found := int(np.bitwise_or.reduce(kinds)):
            self._channel.write(result, kinds)
        return found

    def _acquire(self, address: int, size: int) -> None:
        for allocation, low, high in self._parts(address, address + size):
            self._streams.acquire(None, allocation, Runs(np.array([low]), high - low))
            if not self._knows_flags:
                for device in range(self._runtime.device_count):
                    self._streams.synchronize_device(device)

    @property
    def has_flags_to_follow(self) -> bool:
        return bool(self._polled)

    def follow_flags(self, thread: int) -> None:
        """A thread reads a flag just after it has asked, and work may have set it in between."""
        for flag in self._polled.values():
            self._acquire(*flag)
        self._polled.pop(thread, None)

    def _races(self, address: int, size: int, bit: int) -> Iterator[tuple[Allocation, Runs]]:
        for allocation, low, high in self._parts(address, address + size):
            conflicts = CONFLICTS[_KINDS[bit]]
            if any(self._streams.unawaited(allocation, k, low, high).any() for k in conflicts):
                yield allocation, Runs(np.array([low]), high - low)

    def may_race(self, address: int, size: int, bit: int) -> bool:
        return any(self._races(address, size, bit))

    def check(self, address: int, size: int, bit: int, thread: int, frames: str) -> bool:
        """Says whether there was a race."""
        if bit & _SAMPLING:
            self._acquire(address, size)
            if self._runtime.backlog:
                self._polled[thread] = address, size
                self._runtime.backlog.is_awaited = True
        races = list(self._races(address, size, bit))
        for allocation, runs in races:
            position = position_in_frames(frames, self._channel.program_id)
            self._streams.access(self._streams.host_work(), _KINDS[bit], allocation, runs, position)
        return bool(races)
