"""Plain accesses that cannot have raced, since no thread touched a cell that another wrote.

That needs no clocks, and mostly no pass over the lanes. Such accesses are only listed. At the
first that is not known to be one, they are all sorted into the history, just as if each had been
checked, and the full check takes over. For shared memory a barrier empties the list again.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from musair.interpreter.affine import linear
from musair.interpreter.batch import Batch
from musair.interpreter.checker.history import History, Overwritten, Stamped
from musair.interpreter.checker.manners import Manner
from musair.interpreter.checker.races import add_unraced_write, changed_items
from musair.interpreter.checker.stamps import BLOCK_SHIFT
from musair.interpreter.observer import BufferAccess
from musair.interpreter.places import PlacedRuns, Places, VectorRuns
from musair.runtime.arrays import Array

# A cell's mark is 0, the number of its only reader, this, or the negated number of its writer.
_SEVERAL_READERS = MOST_THREADS = 2**31 - 1
# The list may take this much, and as much again as the marks do.
_MOST_BYTES = 1 << 23
_ENTRY_BYTES = 384
# Up to this long, a list that proved free of conflicts is remembered for the next batch.
_LONGEST_COURSE = 12
_READS, _WRITES = (Manner.READ, False), (Manner.WRITE, False)


# Which threads touch which cells: the runs' places and first item, and the number of the first
# thread, or 0 if several threads touch one cell.
_Pattern = tuple[Places | None, int, int]


class _Entry(NamedTuple):
    places: Places | None
    first: int
    lanes: Array
    offset: int
    writes: bool
    # The cells to which a write gave another value. None if no earlier entry has any of them.
    changes: Array | None


class Claims:
    """Of one buffer, or of shared buffers that overlap."""

    def __init__(self, history: History, threads: int, *, is_shared: bool) -> None:
        self._history = history
        self._threads = threads
        self._numbers_per_block = 0 if is_shared else threads
        self._clear()

    def _clear(self) -> None:
        self._entries: list[_Entry] = []
        self._room = 0
        # The ids of the entries' places, or with none their lanes, which count once for `_room`.
        self._seen: set[int] = set()
        self._written: set[_Pattern] = set()
        # No cell outside these bounds has been touched, and none outside those written.
        self._low = self._lowest_written = 1 << 62
        self._high = self._highest_written = -1
        # All patterns in turn, and whether they write, for as long as that is worth remembering.
        self._course: list[tuple[_Pattern, bool]] | None = []
        # Cells are marked only once an access has to ask about them.
        self._marks: Array | None = None
        self._unmarked_reads: dict[_Pattern, Array] = {}
        self._unmarked_writes: dict[_Pattern, Array] = {}

    def admit(self, batch: Batch, access: BufferAccess, runs: PlacedRuns, offset: int) -> bool:
        """Lists a plain access, if it is known to conflict with none. `offset` stamps it."""
        history, lanes, places, first = self._history, access.lanes.index, runs.places, runs.first
        if not self._entries:
            if not history.is_settled():
                return False
            # An access that was refused may have left marks.
            self._clear()
            history.fit(runs)
            self._room = _MOST_BYTES + 4 * history.cell_count
        if runs.size != history.cell or self._room < 0:
            return False
        number, changes = 1 + batch.first_block * self._numbers_per_block, None
        pattern = places, first, number + lanes.item(0) if places or len(lanes) == 1 else 0
        low, high = (first + places.low, first + places.high) if places else (first, first)
        if writes := access.written is not None:
            claimed = lanes
            if places and places.cover:
                # The lanes that do not write have read their cells, and may as well claim them.
                whole, whole_lanes, distance = places.cover
                wider = whole, first + distance, number + whole_lanes.item(0)
                if wider in self._unmarked_reads or wider in self._written:
                    pattern, claimed = wider, whole_lanes
                    low, high = wider[1] + whole.low, wider[1] + whole.high
            if (is_touched := self._claim(batch, pattern, claimed, low, high)) is None:
                return False
            changes = self._note_write(access, pattern, low, high, is_touched=is_touched)
        elif pattern not in self._written:
            is_near = low <= self._highest_written and high >= self._lowest_written
            if is_near and self._recall_or_ask(batch, pattern, lanes, writes=False) is None:
                return False
            self._unmarked_reads[pattern] = lanes
        if not writes and _READS not in history.sets:
            history.set_of(_READS)
        self._entries.append(_Entry(places, first, lanes, offset, writes, changes))
        self._room -= _ENTRY_BYTES
        if low < self._low:
            self._low = low
        if high > self._high:
            self._high = high
        if (held := id(places or lanes)) not in self._seen:
            self._seen.add(held)
            self._room -= 2 * lanes.nbytes
        if (course := self._course) is not None:
            course.append((pattern, writes))
            if len(course) == _LONGEST_COURSE or not _is_kept(pattern):
                self._course = None
        return True

    def admit_scatter(
        self, batch: Batch, access: BufferAccess, runs: VectorRuns, offset: int
    ) -> bool:
        """Lists the writes of all its elements, or of none."""
        assert access.written is not None
        count = len(self._entries)
        for each, items in zip(runs.elements(), access.written.T, strict=True):
            write = BufferAccess(
                access.kind, access.agent, access.buffer, access.lanes, each, items
            )
            if not self.admit(batch, write, each, offset):
                del self._entries[count:]
                return False
        return True

    def _note_write(
        self, access: BufferAccess, pattern: _Pattern, low: int, high: int, *, is_touched: bool
    ) -> Array | None:
        """Gives the cells that it changes, if that matters."""
        # The order of the sets decides which of several races is reported.
        self._history.set_of(_WRITES)
        if is_touched and self._written:
            self._history.set_of((Overwritten(Manner.WRITE), False))
        self._written.add(pattern)
        self._lowest_written = min(low, self._lowest_written)
        self._highest_written = max(high, self._highest_written)
        if not is_touched:
            return None
        self._room -= access.lanes.size
        return changed_items(access)

    def _claim(
        self, batch: Batch, pattern: _Pattern, lanes: Array, low: int, high: int
    ) -> bool | None:
        """Whether a write's cells may have been touched before, or None if it may conflict."""
        if pattern in self._written:
            return True
        places, _, thread = pattern
        if not thread:
            return None
        if (places is None or places.are_distinct) and (high < self._low or low > self._high):
            self._unmarked_writes[pattern] = lanes
            return False
        # The write's marks will stand for those of the same read.
        was_read = self._unmarked_reads.pop(pattern, None) is not None
        is_touched = self._recall_or_ask(batch, pattern, lanes, writes=True)
        return None if is_touched is None else is_touched or was_read

    def _recall_or_ask(
        self, batch: Batch, pattern: _Pattern, lanes: Array, *, writes: bool
    ) -> bool | None:
        """Most kernels make the same accesses between two barriers in every batch."""
        ask = self._ask_for_write if writes else self._ask
        if self._course is None or not _is_kept(pattern):
            return ask(pattern, lanes)
        site, key = (Claims, batch.instruction), (*self._course, pattern, writes)
        answer: bool | None = batch.geometry.recall(site, key)
        if answer is None:
            if (answer := ask(pattern, lanes)) is not None:
                batch.geometry.offer(site, key, answer, 0)
        elif writes:
            self._unmarked_writes[pattern] = lanes
        return answer

    def _runs(self, pattern: _Pattern) -> PlacedRuns:
        return PlacedRuns(pattern[0], pattern[1], self._history.cell)

    def _marks_with_writes(self) -> Array:
        if self._marks is None:
            self._marks = np.zeros(self._history.cell_count, np.int32)
        for pattern, lanes in self._unmarked_writes.items():
            self._runs(pattern).put(self._marks, -_numbers(pattern, lanes))
        self._unmarked_writes.clear()
        return self._marks

    def _ask(self, pattern: _Pattern, lanes: Array) -> bool | None:
        """True if no other thread has written a cell that this one reads, and else None."""
        found = self._runs(pattern).take(self._marks_with_writes())
        if found.item(found.argmin()) >= 0:
            return True
        return (
            None if np.count_nonzero((found < 0) & (found != -_numbers(pattern, lanes))) else True
        )

    def _mark_read(self, marks: Array, pattern: _Pattern, lanes: Array) -> None:
        runs, numbers = self._runs(pattern), _numbers(pattern, lanes)
        if np.count_nonzero(found := runs.take(marks)):
            # A cell that has been written can only be the reader's own.
            others = np.where(found < 0, found, _SEVERAL_READERS)
            numbers = np.where((found == 0) | (found == numbers), numbers, others)
        runs.put(marks, numbers)
        if runs.places and not runs.places.are_distinct:
            marks[runs.items()[runs.take(marks) != numbers]] = _SEVERAL_READERS

    def _ask_for_write(self, pattern: _Pattern, lanes: Array) -> bool | None:
        marks = self._marks_with_writes()
        for read in self._unmarked_reads.items():
            self._mark_read(marks, *read)
        self._unmarked_reads.clear()
        runs, numbers = self._runs(pattern), _numbers(pattern, lanes)
        touched = np.count_nonzero(found := runs.take(marks))
        if touched and np.count_nonzero(np.abs(found) == numbers) != touched:
            return None
        runs.put(marks, numbers := -numbers)
        if runs.places and not runs.places.are_distinct:
            if np.count_nonzero(runs.take(marks) != numbers):
                return None
            runs.places.are_distinct = True
        return bool(touched)

    def raise_floor(self, floor: int) -> None:
        """Marks stay with their bounds, and so only make a later access seem to conflict."""
        if self._entries and self._entries[-1].offset < floor:
            self._clear()
        elif self._entries and self._entries[0].offset < floor:
            self._entries = [each for each in self._entries if each.offset >= floor]

    def hand_over(self) -> None:
        """Sorts all that is listed into the history."""
        if not self._entries:
            return
        entries, history, latest = self._entries[::-1], self._history, None
        self._clear()
        while entries:
            places, first, lanes, offset, writes, changes = entries.pop()
            if lanes is not latest:
                blocks, threads = np.divmod(latest := lanes, self._threads)
                actors = blocks << BLOCK_SHIFT | threads
            stamped = Stamped(PlacedRuns(places, first, history.cell), actors, offset)
            if writes:
                add_unraced_write(history, stamped, changes, is_asynchronous=False)
            else:
                history.set_of(_READS).add_later(stamped)


def _is_kept(pattern: _Pattern) -> bool:
    return pattern[0] is None or pattern[0].is_kept


def _numbers(pattern: _Pattern, lanes: Array) -> Array:
    """Those of the threads, as marks."""
    if not (thread := pattern[2]):
        return np.array([_SEVERAL_READERS], np.int32)
    return linear(lanes, 1, thread - lanes.item(0), np.dtype(np.int32))
