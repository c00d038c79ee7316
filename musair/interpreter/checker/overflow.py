"""Accesses at cells that several actors have touched, as a list that is cheap to search."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from musair.interpreter.checker.stamps import BLOCK_SHIFT, TIME_SHIFT, WHO_MASK
from musair.interpreter.lanes import run_starts
from musair.runtime.arrays import Array, distinct

_MOST_UNSORTED = 1 << 20
_PAIRS_AT_ONCE = 1 << 20


class _Entries(NamedTuple):
    cells: Array
    stamps: Array


def _ranges(starts: Array, counts: Array) -> Array:
    ends = np.cumsum(counts)
    places: Array = (starts + counts - ends).repeat(counts) + np.arange(ends[-1])
    return places


class Overflow:
    """Levels that are sorted by cell, each over twice as long as the next, and an unsorted tail.

    So neither adding nor searching takes time in proportion to all that is held. A stamp below
    `floor` counts as absent.
    """

    def __init__(self, *, blocks_are_unordered: bool) -> None:
        self._blocks_are_unordered = blocks_are_unordered
        self.floor = 1
        self._levels: list[_Entries] = []
        self._tail: list[_Entries] = []
        self._tail_size = 0

    def __bool__(self) -> bool:
        return bool(self._levels or self._tail)

    def add(self, cells: Array, stamps: Array) -> None:
        self._tail.append(_Entries(cells, stamps))
        self._tail_size += len(cells)
        if self._tail_size > _MOST_UNSORTED:
            self._sort_tail()

    def take_all(self) -> list[_Entries]:
        """Empties the list. The oldest entries come first."""
        entries = self._levels + self._tail
        self._levels, self._tail, self._tail_size = [], [], 0
        return entries

    def trim(self, is_wanted: Array) -> None:
        """Drops the latest additions that are at no wanted cell, which takes no sorting."""
        while self._tail and not is_wanted[self._tail[-1].cells].any():
            self._tail_size -= len(self._tail.pop().cells)

    def _sort_tail(self) -> None:
        if not self._tail:
            return
        parts, size, self._tail, self._tail_size = self._tail, self._tail_size, [], 0
        while self._levels and len(self._levels[-1].cells) <= 2 * size:
            parts.insert(0, self._levels.pop())
            size += len(parts[0].cells)
        cells, stamps = map(np.concatenate, zip(*parts, strict=True))
        if (is_live := stamps >= self.floor).any():
            self._levels.append(self._compacted(cells[is_live], stamps[is_live]))

    def _compacted(self, cells: Array, stamps: Array) -> _Entries:
        # Stable, so that the latest access of each actor comes last. One key sorts much faster.
        if int(cells.max()) << TIME_SHIFT < 2**63:
            order = np.argsort(cells << TIME_SHIFT | stamps & WHO_MASK, kind="stable")
        else:
            order = np.lexsort((stamps & WHO_MASK, cells))
        cells, stamps = cells[order], stamps[order]
        keep = np.ones(len(cells), bool)
        keep[:-1] = (cells[1:] != cells[:-1]) | ((stamps[1:] ^ stamps[:-1]) & WHO_MASK != 0)
        if self._blocks_are_unordered:
            # Whoever conflicts with accesses of two blocks races with one, so the rest can go.
            firsts = run_starts(cells)
            lasts = np.append(firsts[1:], len(cells)) - 1
            is_mixed = ((stamps[firsts] ^ stamps[lasts]) & WHO_MASK) >> BLOCK_SHIFT != 0
            keep &= ~is_mixed.repeat(lasts + 1 - firsts)
            keep[firsts[is_mixed]] = keep[lasts[is_mixed]] = True
        return _Entries(cells[keep], stamps[keep])

    def _matches(self, cells: Array) -> Iterator[tuple[_Entries, Array, Array]]:
        """Pairs of a position in `cells` and one in a level with that cell, some at a time."""
        self._sort_tail()
        for level in self._levels:
            starts = np.searchsorted(level.cells, cells)
            counts = np.searchsorted(level.cells, cells, "right") - starts
            found = np.flatnonzero(counts)
            step = max(1, _PAIRS_AT_ONCE // int(counts.max(initial=1)))
            for first in range(0, len(found), step):
                part = found[first : first + step]
                yield level, part.repeat(counts[part]), _ranges(starts[part], counts[part])

    def find(self, cells: Array) -> Iterator[tuple[Array, Array]]:
        """Positions in `cells`, and the stamps of accesses there."""
        for level, positions, places in self._matches(cells):
            stamps = level.stamps[places]
            if (is_live := stamps >= self.floor).any():
                yield positions[is_live], stamps[is_live]

    def take(self, cells: Array) -> list[_Entries]:
        """Removes the accesses at `cells`, and gives them."""
        taken = []
        for level, _, places in self._matches(distinct(cells)):
            places = places[level.stamps[places] >= self.floor]
            taken.append(_Entries(level.cells[places], level.stamps[places]))
            level.stamps[places] = 0
        return taken
