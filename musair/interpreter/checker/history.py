"""The earlier accesses to some memory that a later one may race with."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from musair.interpreter.checker.stamps import BLOCK_SHIFT, WHO_MASK
from musair.interpreter.lanes import run_starts
from musair.runtime.arrays import Array, Runs
from musair.runtime.shadow import LARGEST_CELL

_MOST_PENDING = 1 << 22
_LEAST_COMPACTED = 1 << 20
_PAIRS_AT_ONCE = 1 << 20
_NOTHING = np.zeros(0, np.int64)


class Stamped(NamedTuple):
    """Accesses that have not been sorted into cells. Their stamps are `actors + offset`."""

    runs: Runs
    actors: Array
    offset: int


class Holders(NamedTuple):
    """Earlier accesses, each with the row and column of the cell of the query that it is at."""

    rows: Array
    columns: Array
    stamps: Array


class AccessSet:
    """For each cell, the latest access of one kind by every actor.

    Most cells have one, which is kept in an array; the rest are kept in a list. Accesses are only
    sorted into cells when somebody asks, so reads that a barrier soon makes moot cost nothing.
    Stamps below `floor` are ordered before all that is still to come.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self.floor = 1
        self.latest = 0
        self._pending: list[Stamped] = []
        self._pending_size = 0
        self._newest = self._is_crowded = _NOTHING
        self._others: list[tuple[Array, Array]] = []
        self._others_size = 0
        self._compact_at = _LEAST_COMPACTED

    def raise_floor(self, floor: int) -> None:
        self.floor = floor
        self._pending = [each for each in self._pending if each.offset >= floor]
        self._pending_size = sum(len(each.actors) for each in self._pending)
        if self._others and self.latest < floor:
            self._is_crowded[self._listed()[0]] = False
            self._set_others(_NOTHING, _NOTHING)

    def refine(self, factor: int) -> None:
        self._newest, self._is_crowded = (
            a.repeat(factor) for a in (self._newest, self._is_crowded)
        )
        cells, stamps = self._listed()
        self._set_others(
            (cells[:, None] * factor + np.arange(factor)).ravel(), stamps.repeat(factor)
        )

    def add_later(self, accesses: Stamped) -> None:
        self._history.fit(accesses.runs)
        self._pending.append(accesses)
        self._pending_size += max(accesses.runs.starts.size, len(accesses.actors)) + 256
        self.latest = accesses.offset
        if self._pending_size > _MOST_PENDING:
            self._flush()

    def _flush(self) -> None:
        pending, self._pending, self._pending_size = self._pending, [], 0
        for runs, actors, offset in pending:
            self.add(self._history.cells(runs, len(actors)), (actors + offset)[:, None])

    def add(self, cells: Array, stamps: Array) -> bool:
        """`stamps` broadcasts against `cells`. Says whether two of these actors share a cell."""
        if not len(self._newest):
            self._newest = np.zeros(self._history.cell_count, np.int64)
            self._is_crowded = np.zeros(self._history.cell_count, bool)
        else:
            earlier = self._newest[cells]
            if earlier.max() >= self.floor:
                is_displaced = (earlier >= self.floor) & ((earlier ^ stamps) & WHO_MASK != 0)
                self._list(cells[is_displaced], earlier[is_displaced])
        self.latest = max(self.latest, int(stamps.max()))
        self._newest[cells] = stamps
        has_lost = self._newest[cells] != stamps
        if not has_lost.any():
            return False
        self._list(cells[has_lost], np.broadcast_to(stamps, cells.shape)[has_lost])
        return True

    def _list(self, cells: Array, stamps: Array) -> None:
        if len(cells):
            self._is_crowded[cells] = True
            self._others.append((cells, stamps))
            self._others_size += len(cells)
            if self._others_size > self._compact_at:
                self._compact()

    def _listed(self) -> tuple[Array, Array]:
        if len(self._others) > 1:
            cells, stamps = map(np.concatenate, zip(*self._others, strict=True))
            self._others = [(cells, stamps)]
        return self._others[0] if self._others else (_NOTHING, _NOTHING)

    def _set_others(self, cells: Array, stamps: Array) -> None:
        self._others, self._others_size = [(cells, stamps)] if len(cells) else [], len(cells)

    def _compact(self) -> None:
        cells, stamps = self._listed()
        cells, stamps = cells[stamps >= self.floor], stamps[stamps >= self.floor]
        # Stable, so that the latest access of each actor comes last.
        order = np.lexsort((stamps & WHO_MASK, cells))
        cells, stamps = cells[order], stamps[order]
        keep = np.ones(len(cells), bool)
        keep[:-1] = (cells[1:] != cells[:-1]) | ((stamps[1:] ^ stamps[:-1]) & WHO_MASK != 0)
        if self._history.blocks_are_unordered and len(cells):
            # Whoever conflicts with accesses of two blocks races with one, so the rest can go.
            firsts = run_starts(cells)
            lasts = np.append(firsts[1:], len(cells)) - 1
            is_mixed = ((stamps[firsts] ^ stamps[lasts]) & WHO_MASK) >> BLOCK_SHIFT != 0
            keep &= ~is_mixed.repeat(lasts + 1 - firsts)
            keep[firsts[is_mixed]] = keep[lasts[is_mixed]] = True
        self._set_others(cells[keep], stamps[keep])
        self._compact_at = max(_LEAST_COMPACTED, 2 * self._others_size)

    def newest(self, cells: Array) -> Array | None:
        """The newest stamp at each cell, or None if none of them still matters."""
        if self.latest < self.floor:
            return None
        self._flush()
        found: Array = self._newest[cells]
        return found if found.max() >= self.floor else None

    def others(self, cells: Array, is_asked: Array) -> Iterator[Holders]:
        """The accesses at the asked cells that are not the newest there."""
        if not self._others or not (is_wanted := is_asked & self._is_crowded[cells]).any():
            return
        rows, columns = np.nonzero(is_wanted)
        order = np.argsort(cells[rows, columns], kind="stable")
        rows, columns = rows[order], columns[order]
        wanted, (listed, stamps) = cells[rows, columns], self._listed()
        is_hit = np.isin(listed, wanted) & (stamps >= self.floor)
        listed, stamps = listed[is_hit], stamps[is_hit]
        starts = np.searchsorted(wanted, listed)
        counts = np.searchsorted(wanted, listed, "right") - starts
        step = max(1, _PAIRS_AT_ONCE // int(counts.max(initial=1)))
        for first in range(0, len(listed), step):
            part = slice(first, first + step)
            ends = np.cumsum(counts[part])
            picks = (starts[part] + counts[part] - ends).repeat(counts[part]) + np.arange(ends[-1])
            yield Holders(rows[picks], columns[picks], stamps[part].repeat(counts[part]))

    def remove(self, cells: Array, heir: AccessSet | None = None) -> None:
        """Forgets the accesses at `cells`, or moves them to `heir` in place of its own there."""
        if heir is not None:
            heir.remove(cells)
            heir.add(cells, self._newest[cells])
        if not len(self._newest):
            return
        self._newest[cells] = 0
        if self._others and self._is_crowded[cells].any():
            self._is_crowded[cells] = False
            listed, stamps = self._listed()
            stays = self._is_crowded[listed]
            self._set_others(listed[stays], stamps[stays])
            if heir is not None:
                heir._list(listed[~stays], stamps[~stays])


class History:
    """The access sets of one buffer. All have one cell size, which shrinks for a finer access."""

    def __init__(self, size: int, *, blocks_are_unordered: bool) -> None:
        self.blocks_are_unordered = blocks_are_unordered
        self.cell = LARGEST_CELL
        self.cell_count = -(-size // self.cell)
        self.sets: dict[tuple[object, bool], AccessSet] = {}

    def set_of(self, key: tuple[object, bool]) -> AccessSet:
        if key not in self.sets:
            self.sets[key] = AccessSet(self)
        return self.sets[key]

    def fit(self, runs: Runs) -> None:
        if runs.alignment < self.cell:
            factor = self.cell // runs.alignment
            self.cell, self.cell_count = runs.alignment, self.cell_count * factor
            for accesses in self.sets.values():
                accesses.refine(factor)

    def cells(self, runs: Runs, lanes: int) -> Array:
        """The cells of each lane, as (lanes, cells)."""
        self.fit(runs)
        cells = runs.cells(self.cell).reshape(len(runs.starts), -1)
        return cells if len(cells) == lanes else np.broadcast_to(cells, (lanes, cells.shape[1]))
