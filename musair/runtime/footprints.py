"""What work in one stream has last done to each cell of an allocation."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from musair.diagnostics import Actor, Note, Position
from musair.runtime.arrays import Array, Runs
from musair.runtime.ordering import Work
from musair.runtime.shadow import LARGEST_CELL, AccessKind

# A thread's number fits in this many bits.
THREAD_BITS = 35
_THREAD_MASK = (1 << THREAD_BITS) - 1
# Sites that no cell names are dropped when there are this many, and one more for so many cells.
_SPARE_SITES, _CELLS_PER_SPARE_SITE = 64, 1024
# Dense accesses of this many bytes are put off, until they cover the allocation so many times.
_LEAST_PUT_OFF, _MOST_COVERS = 1024, 4
# Smaller ones are put off while there are few, since a loop mostly makes the same again.
_FEW_PUT_OFF = 4


class Site(NamedTuple):
    """`identify` turns the number of a kernel's thread into an actor."""

    work: Work
    kind: AccessKind
    position: Position | None
    identify: Callable[[int, Position | None], Actor] | None = None
    call_notes: Callable[[], list[Note]] = list
    is_volatile: bool = False

    @property
    def act(self) -> str:
        return "volatile write" if self.is_volatile else self.kind.value


class Numbers(NamedTuple):
    """Those of the threads that make an access, each less `first`. The array is never changed."""

    lanes: Array
    first: int = 0

    def of(self, lane: int) -> int:
        return int(self.lanes[lane]) + self.first


class Extent(NamedTuple):
    """The bytes from the lowest of some runs to the highest, and their alignment.

    Dense runs follow one another with no gap.
    """

    low: int
    high: int
    alignment: int
    is_dense: bool = False

    @staticmethod
    def of(runs: Runs) -> Extent:
        starts, size = runs.starts, runs.size
        low, high = int(starts.flat[0]), int(starts.flat[-1]) + size
        may_be_dense = high - low == len(starts) * size == starts.size * runs.alignment
        if starts.size == 1 or (may_be_dense and (starts[:-1] < starts[1:]).all()):
            return Extent(low, high, runs.alignment, is_dense=True)
        return Extent(int(starts.min()), int(starts.max()) + size, runs.alignment)


class Footprint:
    """A mark for each cell: which site touched it last (0 is none), and which of its threads.

    There are cells only around the bytes that were touched. They shrink when a finer access comes.
    Most footprints are dropped unread, so the marks of dense accesses are made only when needed.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self.low, self.high = size, 0
        # The highest number of any work.
        self.latest = 0
        self.cell = LARGEST_CELL
        self._start = 0
        self._marks: Array = np.zeros(0, np.int64)
        self._sites: list[Site] = []
        # By the number of a site, that of its work.
        self._numbers: Array = np.zeros(1, np.int64)
        self._sites_kept = 0
        # Oldest first, each with its count of runs.
        self._put_off: dict[Extent, tuple[Site, int, Numbers]] = {}
        self._put_off_bytes = 0

    def _cover(self, extent: Extent) -> None:
        low, high, alignment, _ = extent
        if alignment < self.cell:
            self._marks, self.cell = self._marks.repeat(self.cell // alignment), alignment
        length = len(self._marks) * self.cell
        if not length:
            self._start = low - low % LARGEST_CELL
        start, end = self._start, self._start + length
        if start <= low and high <= end:
            return
        if low < start:
            start = max(low - length, 0) // LARGEST_CELL * LARGEST_CELL
        if high > end:
            end = -(-min(high + length, self._size) // LARGEST_CELL) * LARGEST_CELL
        marks = np.zeros((end - start) // self.cell, np.int64)
        marks[(self._start - start) // self.cell :][: len(self._marks)] = self._marks
        self._start, self._marks = start, marks

    def _slice(self, extent: Extent) -> slice:
        return slice(*((each - self._start) // self.cell for each in (extent.low, extent.high)))

    def _cells(self, runs: Runs, extent: Extent) -> Array | slice:
        self._cover(extent)
        if extent.is_dense:
            return self._slice(extent)
        cells = runs.cells(self.cell)
        return cells - self._start // self.cell if self._start else cells

    def _append(self, site: Site) -> None:
        self._sites.append(site)
        if len(self._sites) == len(self._numbers):
            self._numbers = np.concatenate([self._numbers, np.zeros_like(self._numbers)])
        self._numbers[len(self._sites)] = site.work.number
        self.latest = max(self.latest, site.work.number)

    def _drop_unused_sites(self) -> None:
        spare = _SPARE_SITES + len(self._marks) // _CELLS_PER_SPARE_SITE
        if len(self._sites) < 2 * self._sites_kept + spare:
            return
        cells = np.flatnonzero(self._marks)
        marks = self._marks[cells]
        is_used = np.zeros(len(self._sites) + 1, bool)
        is_used[marks >> THREAD_BITS] = True
        renumbered = np.cumsum(is_used)[marks >> THREAD_BITS]
        self._marks[cells] = (renumbered << THREAD_BITS) | (marks & _THREAD_MASK)
        used = np.flatnonzero(is_used)
        self._sites = [self._sites[number - 1] for number in used.tolist()]
        self._numbers = np.concatenate([[0], self._numbers[used]])
        self._sites_kept = len(used)

    def _new_marks(self, site: Site, count: int, threads: Numbers) -> Array:
        if self._sites[-1:] != [site]:
            self._drop_unused_sites()
            self._append(site)
        return threads.lanes[:count] + (threads.first + (len(self._sites) << THREAD_BITS))

    def _catch_up(self) -> None:
        if not self._put_off:
            return
        self._cover(Extent(self.low, self.high, min(each.alignment for each in self._put_off)))
        for extent, (site, count, threads) in self._put_off.items():
            marks = self._new_marks(site, count, threads)
            self._marks[self._slice(extent)].reshape(count, -1)[:] = marks[:, None]
        self._put_off, self._put_off_bytes = {}, 0

    def add(self, site: Site, runs: Runs, extent: Extent, threads: Numbers) -> None:
        self.low, self.high = min(self.low, extent.low), max(self.high, extent.high)
        self.latest = max(self.latest, site.work.number)
        count, size = len(runs.starts), extent.high - extent.low
        if extent.is_dense:
            if not self._put_off.pop(extent, None):
                self._put_off_bytes += size
            self._put_off[extent] = site, count, threads
            is_tedious = size < _LEAST_PUT_OFF and len(self._put_off) > _FEW_PUT_OFF
            if is_tedious or self._put_off_bytes > _MOST_COVERS * self._size:
                self._catch_up()
        else:
            self._catch_up()
            marks, cells = self._new_marks(site, count, threads), self._cells(runs, extent)
            assert not isinstance(cells, slice)
            self._marks[cells] = marks.reshape(-1, *[1] * (cells.ndim - 1))

    def absorb(self, other: Footprint, ended: int) -> None:
        """Takes each mark of `other` whose work is later than `ended`, and than our own there."""
        self._catch_up()
        other._catch_up()
        self._drop_unused_sites()
        other._cover(Extent(other.low, other.high, self.cell))
        end = other._start + len(other._marks) * other.cell
        self._cover(Extent(other._start, min(end, self._size), other.cell))
        ours = self._marks[self._slice(Extent(other._start, end, other.cell))]
        is_later = other.work_of(other._marks) > np.maximum(self.work_of(ours), ended)
        ours[is_later] = other._marks[is_later] + (len(self._sites) << THREAD_BITS)
        for site in other._sites:
            self._append(site)
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)

    def marks_at(self, runs: Runs, extent: Extent) -> Array:
        self._catch_up()
        cells = self._cells(runs, extent)
        return self._marks[cells].ravel()

    def bytes_after(self, number: int, low: int, high: int) -> Array:
        """For each of these bytes, whether its work is later. It adds no cells and splits none."""
        found = np.zeros(high - low, bool)
        start, end = max(low, self.low), min(high, self.high)
        if start < end:
            self._catch_up()
            first, skipped = divmod(start - self._start, self.cell)
            marks = self._marks[first : -((self._start - end) // self.cell)]
            is_later = (self.work_of(marks) > number).repeat(self.cell)
            found[start - low : end - low] = is_later[skipped:][: end - start]
        return found

    def work_of(self, marks: Array) -> Array:
        numbers: Array = self._numbers[marks >> THREAD_BITS]
        return numbers

    def where(self, marks: Array, test: Callable[[Site], bool]) -> Array:
        passes: Array = np.array([False, *map(test, self._sites)])[marks >> THREAD_BITS]
        return passes

    def first_after(self, number: int) -> tuple[Site, int] | None:
        """As `explain`, for some cell whose work is later than `number`."""
        self._catch_up()
        later = np.flatnonzero(self.work_of(self._marks) > number)
        return self.explain(int(self._marks[later[0]])) if len(later) else None

    def explain(self, mark: int) -> tuple[Site, int]:
        """The site and the thread."""
        return self._sites[(mark >> THREAD_BITS) - 1], mark & _THREAD_MASK
