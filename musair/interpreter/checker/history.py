"""The earlier accesses to some memory that a later one may race with."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from musair.interpreter.checker.manners import BLIND_WRITES, Manner
from musair.interpreter.checker.overflow import Overflow
from musair.interpreter.checker.stamps import WHO_MASK
from musair.interpreter.places import PlacedRuns, VectorRuns
from musair.runtime.arrays import Array, Runs
from musair.runtime.shadow import LARGEST_CELL

_MOST_PENDING = 1 << 22
_NOTHING = np.zeros(0, np.int64)


class Stamped(NamedTuple):
    """Accesses that have not been sorted into cells. Their stamps are `actors + offset`."""

    runs: Runs
    actors: Array
    offset: int


def _count(accesses: Stamped) -> int:
    runs, lanes = accesses.runs, len(accesses.actors)
    if type(runs) is PlacedRuns:
        return lanes
    return lanes * len(runs.steps) if type(runs) is VectorRuns else max(runs.starts.size, lanes)


class Holders(NamedTuple):
    """Earlier accesses, each with the row and column of the cell of the query that it is at."""

    rows: Array
    columns: Array
    stamps: Array


class Overwritten(NamedTuple):
    """Accesses from before a cell got its present value.

    Writes of one value do not race, so another write of that value must still follow these.
    """

    manner: Manner


# What a set holds, and whether that is asynchronous.
SetKey = tuple[Manner | Overwritten, bool]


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
        self._others = Overflow(blocks_are_unordered=history.blocks_are_unordered)

    def raise_floor(self, floor: int) -> None:
        self.floor = self._others.floor = floor
        self._pending = [each for each in self._pending if each.offset >= floor]
        self._pending_size = sum(len(each.actors) for each in self._pending)
        if self.latest < floor:
            for cells, _ in self._others.take_all():
                self._is_crowded[cells] = False

    def refine(self, factor: int) -> None:
        self._newest, self._is_crowded = (
            a.repeat(factor) for a in (self._newest, self._is_crowded)
        )
        for cells, stamps in self._others.take_all():
            finer = cells[:, None] * factor + np.arange(factor)
            self._others.add(finer.ravel(), stamps.repeat(factor))

    def add_later(self, accesses: Stamped) -> None:
        self._history.fit(accesses.runs)
        self._pending.append(accesses)
        self._pending_size += _count(accesses) + 256
        self.latest = accesses.offset
        if self._pending_size > _MOST_PENDING:
            self._flush()

    def _flush(self) -> None:
        pending, self._pending, self._pending_size = self._pending, [], 0
        for runs, actors, offset in pending:
            self.add(self._history.cells(runs, len(actors)), (actors + offset)[:, None])

    def _allocate(self) -> None:
        self._newest = np.zeros(self._history.cell_count, np.int64)
        self._is_crowded = np.zeros(self._history.cell_count, bool)

    def add(self, cells: Array, stamps: Array) -> bool:
        """`stamps` broadcasts against `cells`. Says whether two of these actors share a cell."""
        if not len(self._newest):
            self._allocate()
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
            self._others.add(cells, stamps)

    def newest(self, cells: Array) -> Array | None:
        """The newest stamp at each cell, or None if none of them still matters."""
        if self.latest < self.floor:
            return None
        self._flush()
        found: Array = self._newest[cells]
        return found if found.max() >= self.floor else None

    def crowded(self, cells: Array, is_asked: Array) -> Array:
        """Which of the asked cells have more than their newest access."""
        return is_asked & self._is_crowded[cells] if self._others else np.zeros(0, bool)

    def others(self, cells: Array, is_wanted: Array) -> Iterator[Holders]:
        """The accesses at the wanted cells that are not the newest there."""
        if not is_wanted.any():
            return
        rows, columns = np.nonzero(is_wanted)
        for positions, stamps in self._others.find(cells[rows, columns]):
            yield Holders(rows[positions], columns[positions], stamps)

    def _take_others(self, cells: Array) -> Iterable[tuple[Array, Array]]:
        if not self._others or not len(crowded := cells[self._is_crowded[cells]]):
            return ()
        self._is_crowded[crowded] = False
        return self._others.take(crowded)

    def remove(self, cells: Array) -> None:
        self._newest[cells] = 0
        self._take_others(cells)

    def inherit(self, source: AccessSet, cells: Array) -> None:
        """Moves the accesses at `cells` here from `source`, in place of those that were here."""
        self._replace(source, cells)
        self.latest = source.latest
        for entries in source._take_others(cells):
            self._list(*entries)

    def _replace(self, source: AccessSet, cells: Array) -> None:
        """Drops all at `cells` for the newest accesses of `source`."""
        if not len(self._newest):
            self._allocate()
        self._newest[cells] = source._newest[cells]
        source._newest[cells] = 0
        self._take_others(cells)


class _HeirInPlace(AccessSet):
    """Leaves its newest stamps in its source's array, negated, and so needs no array of its own.

    The source's next access takes their place. It follows the write that followed them.
    """

    def __init__(self, history: History, source: AccessSet) -> None:
        super().__init__(history)
        self._source = source

    def _replace(self, source: AccessSet, cells: Array) -> None:
        if not len(self._is_crowded):
            self._is_crowded = np.zeros(self._history.cell_count, bool)
        source._newest[cells] = -source._newest[cells]
        if self._others:
            # Older ones that stay behind come before these, so they change no verdict.
            self._is_crowded[cells] = False
            self._others.trim(self._is_crowded)

    def newest(self, cells: Array) -> Array | None:
        found: Array = -self._source._newest[cells]
        return found if found.max() >= self.floor else None


class History:
    """The access sets of one buffer. All have one cell size, which shrinks for a finer access."""

    def __init__(self, size: int, *, blocks_are_unordered: bool) -> None:
        self.blocks_are_unordered = blocks_are_unordered
        self.cell = LARGEST_CELL
        self.cell_count = -(-size // self.cell)
        self.sets: dict[SetKey, AccessSet] = {}

    def set_of(self, key: SetKey) -> AccessSet:
        if key not in self.sets:
            self.sets[key] = AccessSet(weakref.proxy(self))
        return self.sets[key]

    def in_order(self) -> list[tuple[SetKey, AccessSet]]:
        """The order decides which of several races is reported, so no fast path may change it."""
        return sorted(self.sets.items(), key=lambda item: type(item[1]) is _HeirInPlace)

    def overwrite(self, manner: Manner, is_asynchronous: bool, cells: Array) -> None:
        """Sets aside the accesses at `cells`, which a write has followed and given a new value."""
        source, key = self.sets[manner, is_asynchronous], (Overwritten(manner), is_asynchronous)
        # The next write would take the place of an earlier one without answering for it.
        if key not in self.sets and manner not in BLIND_WRITES:
            self.sets[key] = _HeirInPlace(weakref.proxy(self), source)
        self.set_of(key).inherit(source, cells)

    def is_settled(self) -> bool:
        """Whether all that it holds is ordered before all that is to come."""
        return all(each.latest < each.floor for each in self.sets.values())

    def fit(self, runs: Runs) -> None:
        if runs.alignment < self.cell:
            factor = self.cell // runs.alignment
            self.cell, self.cell_count = runs.alignment, self.cell_count * factor
            for accesses in self.sets.values():
                accesses.refine(factor)

    def cells(self, runs: Runs, lanes: int) -> Array:
        """The cells of each lane, as (lanes, cells)."""
        self.fit(runs)
        cells = runs.cells(self.cell)
        cells = cells.reshape(len(cells), -1)
        return cells if len(cells) == lanes else np.broadcast_to(cells, (lanes, cells.shape[1]))
