"""Plain accesses that cannot have raced, since no thread touched a cell that another wrote.

That needs no clocks, and mostly no pass over the lanes. Such accesses are only listed. At the
first that is not known to be one, they are all sorted into the history, just as if each had been
checked, and the full check takes over. For shared memory a barrier empties the list again.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from musair.interpreter.batch import Batch
from musair.interpreter.checker.history import History, Stamped
from musair.interpreter.checker.manners import Manner
from musair.interpreter.checker.races import OVERWRITTEN, add_unraced_write
from musair.interpreter.checker.stamps import BLOCK_SHIFT
from musair.interpreter.observer import BufferAccess
from musair.interpreter.places import PlacedRuns, Places
from musair.runtime.arrays import Array, as_bytes

# A cell's mark is 0, the number of its only reader, this, or the negated number of its writer.
_SEVERAL_READERS = MOST_THREADS = 2**31 - 1
# The list may take this much, and as much again as the marks do.
_MOST_BYTES = 1 << 23
_ENTRY_BYTES = 384
# Up to this long, a list that proved free of conflicts is remembered for the next batch.
_LONGEST_PROOF = 12
_READS, _WRITES = (Manner.READ, False), (Manner.WRITE, False)
_NO_SPAN = 1 << 62, -1


class _Pattern(NamedTuple):
    """Which threads touch which cells. `thread` numbers the first, or is 0 if all share one."""

    places: Places | None
    first: int
    thread: int


class _Entry(NamedTuple):
    pattern: _Pattern
    writes: bool
    lanes: Array
    offset: int
    # The cells to which a write gave another value. None if no earlier entry has any of its cells.
    changes: Array | None = None


class Claims:
    """Of one buffer, or of shared buffers that overlap."""

    def __init__(self, history: History, threads: int, *, is_shared: bool) -> None:
        self._history = history
        self._threads = threads
        self._is_shared = is_shared
        self._clear()

    def _clear(self) -> None:
        self._entries: list[_Entry] = []
        self._bytes = 0
        self._seen: set[Places | None] = {None}
        self._written: set[_Pattern] = set()
        self._span = self._written_span = _NO_SPAN
        # Cells are marked only once an access has to ask about them.
        self._marks: Array | None = None
        self._unmarked_reads: dict[_Pattern, Array] = {}
        self._unmarked_writes: dict[_Pattern, Array] = {}

    def admit(self, batch: Batch, access: BufferAccess, runs: PlacedRuns, offset: int) -> bool:
        """Lists a plain access, if it is known to conflict with none. `offset` stamps it."""
        history, lanes, places = self._history, access.lanes.index, runs.places
        if not self._entries:
            if any(each.latest >= each.floor for each in history.sets.values()):
                return False
            history.fit(runs)
        if runs.size != history.cell or self._bytes > _MOST_BYTES + 4 * history.cell_count:
            return False
        thread = 0
        if places or len(lanes) == 1:
            thread = (
                1 + lanes.item(0) + (0 if self._is_shared else batch.first_block * self._threads)
            )
        pattern, (low, high) = _Pattern(places, runs.first, thread), runs.span()
        if access.written is None:
            start, end = self._written_span
            if pattern not in self._written:
                is_near = low <= end and high >= start
                if is_near and self._recall_or_ask(batch, pattern, lanes, writes=False) is None:
                    return False
                self._unmarked_reads[pattern] = lanes
            history.set_of(_READS)
            self._entries.append(_Entry(pattern, False, lanes, offset))
        elif (is_touched := self._claim(batch, pattern, lanes, low, high)) is None:
            return False
        else:
            changes = (
                _differing(runs.read(access.buffer.data), access.written) if is_touched else None
            )
            self._add_write(_Entry(pattern, True, lanes, offset, changes), low, high)
        self._span = min(low, self._span[0]), max(high, self._span[1])
        self._bytes += _ENTRY_BYTES
        if places not in self._seen:
            self._seen.add(places)
            self._bytes += 2 * lanes.nbytes
        return True

    def _add_write(self, entry: _Entry, low: int, high: int) -> None:
        # The order of the sets decides which of several races is reported.
        self._history.set_of(_WRITES)
        if entry.changes is not None:
            self._bytes += entry.changes.nbytes
            if self._written:
                self._history.set_of((OVERWRITTEN, False))
        self._entries.append(entry)
        self._written.add(entry.pattern)
        self._written_span = min(low, self._written_span[0]), max(high, self._written_span[1])

    def _claim(
        self, batch: Batch, pattern: _Pattern, lanes: Array, low: int, high: int
    ) -> bool | None:
        """Whether a write's cells may have been touched before, or None if it may conflict."""
        if pattern in self._written:
            return True
        if not pattern.thread:
            return None
        are_distinct = pattern.places is None or pattern.places.are_distinct
        if are_distinct and (high < self._span[0] or low > self._span[1]):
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
        key = None
        if len(self._entries) < _LONGEST_PROOF and all(not p or p.is_kept for p in self._seen):
            key = pattern, writes, *(each[:2] for each in self._entries)
            if (known := batch.geometry.recall((Claims, batch.instruction), key)) is not None:
                if writes:
                    self._unmarked_writes[pattern] = lanes
                return bool(known)
        is_touched = self._ask_for_write(pattern, lanes) if writes else self._ask(pattern, lanes)
        if key and is_touched is not None and (not pattern.places or pattern.places.is_kept):
            batch.geometry.offer((Claims, batch.instruction), key, is_touched, 0)
        return is_touched

    def _runs(self, pattern: _Pattern) -> PlacedRuns:
        return PlacedRuns(pattern.places, pattern.first, self._history.cell)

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
        if pattern.places and not pattern.places.are_distinct:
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
        if pattern.places and not pattern.places.are_distinct:
            if np.count_nonzero(runs.take(marks) != numbers):
                return None
            pattern.places.are_distinct = True
        return bool(touched)

    def raise_floor(self, floor: int) -> None:
        """Marks that stay behind only make a later access seem to conflict."""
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
            pattern, writes, lanes, offset, changes = entries.pop()
            if lanes is not latest:
                blocks, threads = np.divmod(latest := lanes, self._threads)
                actors = blocks << BLOCK_SHIFT | threads
            stamped = Stamped(self._runs(pattern), actors, offset)
            if writes:
                add_unraced_write(history, stamped, changes)
            else:
                history.set_of(_READS).add_later(stamped)


def _numbers(pattern: _Pattern, lanes: Array) -> Array:
    """Those of the threads, as marks."""
    if not pattern.thread:
        return np.array([_SEVERAL_READERS], np.int32)
    numbers: Array = lanes.astype(np.int32) + (pattern.thread - lanes.item(0))
    return numbers


def _differing(old: Array, new: Array) -> Array:
    differs: Array = old != new if old.itemsize <= 8 else (as_bytes(old) != as_bytes(new)).any(-1)
    return differs
