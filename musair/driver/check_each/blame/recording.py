"""What the buffers of each launch held in one run, and which of those of two runs correspond."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from musair.driver.check_each.blame.rerun import Cell, Subject
from musair.runtime.arrays import Array, Runs, bits_of
from musair.runtime.launch_buffers import LaunchBuffer
from musair.runtime.launch_events import LaunchEvent, Moment
from musair.runtime.memory import DEFINED, AddressSpace, Allocation

_MOST_BYTES, _MOST_LAUNCHES = 1 << 30, 4096
_MOMENTS = Moment.BEFORE, Moment.AFTER


class TooLong(Exception):
    """A run has more launches, or larger buffers, than can be kept."""


class Contents(NamedTuple):
    buffer: LaunchBuffer
    values: Array
    undefined: Array | None

    def index_of(self, element: int) -> list[int]:
        return [int(each) for each in np.unravel_index(element, self.buffer.shape)]

    def cell(self, element: int) -> Cell:
        offset = self.buffer.offset_of(self.index_of(element))
        return Cell(self.buffer.allocation.base + offset, self.values.itemsize)

    def differs_from(self, values: Array) -> Array:
        """Which of its defined elements have other bits."""
        differs = np.asarray(bits_of(self.values) != bits_of(values))
        return differs if self.undefined is None else np.asarray(differs & ~self.undefined)

    def put_into(self, buffer: LaunchBuffer, memory: AddressSpace, only: Array | None) -> None:
        """Writes its defined elements to a buffer of another run, or `only` those of a mask."""
        differs = self.differs_from(buffer.read())
        chosen = np.asarray(differs if only is None else differs & only)
        if chosen.any():
            allocation = buffer.allocation
            offsets = buffer.start + np.argwhere(chosen) @ np.array(buffer.strides, np.int64)
            runs = Runs(offsets, self.values.itemsize)
            memory.make_writable(allocation)
            runs.write(allocation.data, bits_of(self.values)[chosen])
            if allocation.defined is not None:
                runs.fill(allocation.defined, DEFINED)


class Snapshot(NamedTuple):
    event: LaunchEvent
    time: int
    contents: list[Contents]

    @property
    def key(self) -> tuple[int, Moment]:
        return self.event.number, self.event.moment


class Recording:
    def __init__(self, subject: Subject, arguments: Sequence[Array]) -> None:
        """Raises `TooLong`."""
        self.subject = subject
        self.snapshots: dict[tuple[int, Moment], Snapshot] = {}
        self._latest: dict[tuple[Allocation, int], Array] = {}
        self._bytes = 0
        self._running: set[int] = set()
        # The launches that take turns with another, so that neither has a before and an after.
        self.overlapping: set[int] = set()
        rerun = subject.rerun(self._hear)
        self.outputs = rerun.run(arguments)
        self.straying = rerun.straying
        events = {each.event.number: each.event for each in self.snapshots.values()}
        self.launches = [events[number] for number in sorted(events)]
        self._kernels: dict[Allocation, set[str]] = defaultdict(set)
        for event in self.launches:
            for buffer in event.buffers:
                self._kernels[buffer.allocation].add(event.kernel)

    def _contents(self, buffer: LaunchBuffer) -> Contents:
        """What has not changed is kept once."""
        key, values = (buffer.allocation, buffer.start), buffer.read()
        known, undefined = self._latest.get(key), buffer.undefined()
        is_alike = known is not None and (known.shape, known.dtype) == (values.shape, values.dtype)
        if known is None or not is_alike or (bits_of(known) != bits_of(values)).any():
            self._latest[key] = values
            self._bytes += values.nbytes
        self._bytes += 0 if undefined is None else undefined.nbytes
        return Contents(buffer, self._latest[key], undefined)

    def _hear(self, event: LaunchEvent, time: int) -> None:
        snapshot = Snapshot(event, time, list(map(self._contents, event.buffers)))
        self.snapshots[snapshot.key] = snapshot
        if self._bytes > _MOST_BYTES or event.number >= _MOST_LAUNCHES:
            raise TooLong
        self._running ^= {event.number}
        if len(self._running) > 1:
            self.overlapping |= self._running

    def changes(self, launch: LaunchEvent, place: int) -> bool:
        """Whether it leaves one of its buffers other than it finds it."""
        before, after = (self.snapshots[launch.number, each].contents[place] for each in _MOMENTS)
        was, now = (0 if c.undefined is None else c.undefined.sum() for c in (before, after))
        return bool(was != now) or bool(after.differs_from(before.values).any())

    def is_scratch(self, buffer: LaunchBuffer) -> bool:
        """Whether it carries nothing from one kernel to another."""
        return len(self._kernels[buffer.allocation]) == 1


@dataclass(frozen=True)
class Point:
    """One moment of a launch, before the pass and after it.

    `pairs` has the places of each buffer that both have, in `old.contents` and `new.contents`.
    """

    old: Snapshot
    new: Snapshot
    pairs: list[tuple[int, int]]

    def contents(self) -> Iterator[tuple[Contents, Contents]]:
        return ((self.old.contents[old], self.new.contents[new]) for old, new in self.pairs)

    def without(self, allocations: Container[Allocation]) -> Point:
        """Leaves out the buffers that lie in these allocations of the new run."""
        buffers = self.new.event.buffers
        pairs = [pair for pair in self.pairs if buffers[pair[1]].allocation not in allocations]
        return Point(self.old, self.new, pairs)

    @property
    def is_whole(self) -> bool:
        return len(self.pairs) == len(self.new.contents)

    def is_unchanged(self) -> bool:
        return not any(new.differs_from(old.values).any() for old, new in self.contents())


def _paired_buffers(old: Sequence[LaunchBuffer], new: Sequence[LaunchBuffer]) -> dict[int, int]:
    """By name, or if all have kept their places and none bears another's name, by place."""
    places = {each.name: place for place, each in enumerate(new)}
    pairs = {place: places[each.name] for place, each in enumerate(old) if each.name in places}
    if len(old) == len(new) and all(one == other for one, other in pairs.items()):
        pairs = {place: place for place in range(len(old))}
    return {
        one: other
        for one, other in pairs.items()
        if (old[one].shape, old[one].dtype) == (new[other].shape, new[other].dtype)
    }


def _paired_launches(old: Recording, new: Recording) -> Iterator[tuple[LaunchEvent, LaunchEvent]]:
    were, are = ([each.kernel for each in side.launches] for side in (old, new))
    matcher = SequenceMatcher(None, were, are, autojunk=False)
    for _, first, end, new_first, new_end in matcher.get_opcodes():
        # The kernels are the same, or may have been renamed.
        if end - first == new_end - new_first:
            yield from zip(old.launches[first:end], new.launches[new_first:new_end], strict=True)


def corresponding_points(old: Recording, new: Recording) -> list[Point]:
    """In the order of time. A launch may have lost buffers that it read, or else gained scratch."""
    points = []
    for one, other in _paired_launches(old, new):
        if one.number in old.overlapping | old.straying:
            continue
        if other.number in new.overlapping | new.straying:
            continue
        pairs = _paired_buffers(one.buffers, other.buffers)
        gained = [each for place, each in enumerate(other.buffers) if place not in pairs.values()]
        if gained and (len(pairs) < len(one.buffers) or not all(map(new.is_scratch, gained))):
            continue
        if any(old.changes(one, place) for place in range(len(one.buffers)) if place not in pairs):
            continue
        for moment in _MOMENTS:
            snapshots = old.snapshots[one.number, moment], new.snapshots[other.number, moment]
            points.append(Point(*snapshots, list(pairs.items())))
    return sorted(points, key=lambda point: point.new.time)
