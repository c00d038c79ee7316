"""Checks one access against a buffer's history, and adds it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from musair.diagnostics import FaultKind
from musair.interpreter.batch import Batch
from musair.interpreter.checker.history import AccessSet, History, Holders, Stamped
from musair.interpreter.checker.order import Order
from musair.interpreter.checker.reports import Party, race
from musair.interpreter.checker.stamps import TIME_SHIFT, WHO_MASK
from musair.interpreter.observer import Agent, BufferAccess
from musair.runtime.arrays import Array, as_bytes, distinct, item_type
from musair.runtime.shadow import CONFLICTS, AccessKind

# Sets are kept by (kind, whether asynchronous). Writes of one value do not race, so the set of
# writes holds those of a cell's present value, and this one those of the value before.
OVERWRITTEN = "overwritten"
_LEAST_CROWD = 8
_MOST_RACING_PARTS = 2


class RaceCheck:
    def __init__(
        self, batch: Batch, order: Order, history: History, access: BufferAccess, stamped: Stamped
    ) -> None:
        self._batch = batch
        self._order = order
        self._history = history
        self._access = access
        self._stamped = stamped
        self._key = access.kind, access.agent is not Agent.THREAD

    @cached_property
    def _cells(self) -> Array:
        return self._history.cells(self._access.runs, self._access.lanes.size)

    @cached_property
    def _stamps(self) -> Array:
        return self._stamped.actors + self._stamped.offset

    def _words(self, items: Array) -> Array:
        """Items as (lanes, cells, words of a cell)."""
        words = as_bytes(np.broadcast_to(items, self._access.runs.starts.shape))
        words = words.view(item_type(min(self._history.cell, 8)))
        words = words.reshape(len(words), self._cells.shape[1], -1)
        return np.broadcast_to(words, (len(self._cells), *words.shape[1:]))

    @cached_property
    def _new_words(self) -> Array:
        assert self._access.written is not None
        return self._words(self._access.written)

    @cached_property
    def _changes(self) -> Array:
        """Which cells a write gives another value."""
        differs = self._new_words != self._words(self._access.runs.read(self._access.buffer.data))
        changes: Array = differs[..., 0] | differs[..., -1]
        return changes

    def _report(self, row: int, column: int, earlier: Party) -> None:
        access = self._access
        offset = access.buffer.offset_of(int(self._cells[row, column]) * self._history.cell)
        current = Party(access.kind, int(self._stamps[row]))
        timeline, size = self._order.timeline, access.runs.size
        self._batch.report(
            race(self._batch, timeline, access.buffer, offset, size, current, earlier)
        )

    def _excuse_crowds(self, accesses: AccessSet, is_asked: Array) -> None:
        """Clears `is_asked` where a crowd of threads follows all of a cell's earlier accesses.

        Asking each thread about each of them would take quadratic time.
        """
        for numbers, know in self._order.crowds(self._access.lanes):
            rows, columns = np.nonzero(is_asked)
            keys = self._cells[rows, columns] * (int(numbers.max()) + 1) + numbers[rows]
            _, speakers, which = np.unique(keys, return_index=True, return_inverse=True)
            if 2 * len(speakers) > len(keys):
                continue
            speaks, is_open = np.zeros((2, *is_asked.shape), bool)
            places = rows[speakers], columns[speakers]
            speaks[places] = True
            for found in accesses.others(self._cells, speaks):
                is_unknown = ~know(found.rows, found.stamps)
                is_open[found.rows[is_unknown], found.columns[is_unknown]] = True
            is_asked[rows, columns] = is_open[places][which]

    def _holders(self, accesses: AccessSet, newest: Array, is_asked: Array) -> Iterator[Holders]:
        is_new = is_asked
        if newest.shape[1] > 1:
            # A copy's cells mostly have one history, which need not be checked thousands of times.
            is_new = is_asked.copy()
            is_new[:, 1:] &= (newest[:, 1:] != newest[:, :-1]) | ~is_asked[:, :-1]
        if self._access.agent is Agent.THREAD:
            is_new = is_new & ((newest ^ self._stamps[:, None]) & WHO_MASK != 0)
        if is_new.any():
            rows, columns = np.nonzero(is_new)
            yield Holders(rows, columns, newest[rows, columns])
        is_asked = accesses.crowded(self._cells, is_asked)
        if np.count_nonzero(is_asked) >= _LEAST_CROWD and self._access.agent is Agent.THREAD:
            self._excuse_crowds(accesses, is_asked)
        for rows, columns, stamps in accesses.others(self._cells, is_asked):
            is_other = (stamps ^ self._stamps[rows]) & WHO_MASK != 0
            is_other |= self._access.agent is not Agent.THREAD
            yield Holders(rows[is_other], columns[is_other], stamps[is_other])

    def _is_wanted(self, is_asynchronous: bool) -> bool:
        """False where the run has gone on from such a race, and need not hear of another."""
        kind = FaultKind.ASYNC_HAZARD if is_asynchronous or self._key[1] else FaultKind.RACE
        reporter = self._batch.runtime.reporter
        return not reporter.has_tolerated or reporter.wants(kind, self._batch.instruction.position)

    def _report_among(self, kind: AccessKind, holders: Holders) -> bool:
        """Reports a race with each op, as a suppression may cover only some. Says if any."""
        access, op_at, has_raced = self._access, self._order.timeline.instruction_at, False
        while len(holders.rows):
            rows, columns, stamps = holders
            first = self._order.first_unordered(access.lanes, rows, access.agent, stamps)
            if first is None:
                break
            self._report(rows[first], columns[first], Party(kind, int(stamps[first])))
            times, has_raced = stamps >> TIME_SHIFT, True
            same = [t for t in distinct(times).tolist() if op_at(t) is op_at(int(times[first]))]
            is_left = ~np.isin(times, same)
            holders = Holders(rows[is_left], columns[is_left], stamps[is_left])
        return has_raced

    def _check(
        self, key: tuple[AccessKind, bool], accesses: AccessSet, newest: Array, is_asked: Array
    ) -> bool:
        """Says whether this access is known to come after all of the asked ones."""
        kind, is_asynchronous = key
        if not self._is_wanted(is_asynchronous):
            return False
        races = 0
        for holders in self._holders(accesses, newest, is_asked):
            races += self._report_among(kind, holders)
            # Every thread may race with every other, and there is no time to go through them all.
            if races == _MOST_RACING_PARTS or (races and not self._is_wanted(is_asynchronous)):
                break
        return not races

    def _check_write_against(self, key: tuple[object, bool], accesses: AccessSet) -> None:
        kind, is_asynchronous = key
        if kind is OVERWRITTEN and (accesses.latest < accesses.floor or self._changes.all()):
            return
        if (newest := accesses.newest(self._cells)) is None:
            return
        is_live = newest >= accesses.floor
        if not isinstance(kind, AccessKind):
            as_writes = AccessKind.WRITE, is_asynchronous
            self._check(as_writes, accesses, newest, is_live & ~self._changes)
            return
        is_write = kind is AccessKind.WRITE
        is_asked = is_live & self._changes if is_write else is_live
        if not self._check((kind, is_asynchronous), accesses, newest, is_asked):
            return
        # Whatever is ordered with a write that changes a cell is ordered with all before it.
        if (is_superseded := is_live & self._changes).any():
            heir = self._history.set_of((OVERWRITTEN, is_asynchronous)) if is_write else None
            cells = self._cells.ravel() if is_superseded.all() else self._cells[is_superseded]
            accesses.remove(cells, heir)

    def _check_simultaneous_writes(self) -> None:
        cells = self._cells.ravel()
        order = np.argsort(cells, kind="stable")
        rows, columns = np.divmod(order, self._cells.shape[1])
        words, stamps = self._new_words[rows, columns], self._stamps[rows]
        is_race = (cells[order][1:] == cells[order][:-1]) & (stamps[1:] != stamps[:-1])
        is_race &= (words[1:] != words[:-1]).any(axis=1)
        if is_race.any():
            first = int(np.argmax(is_race))
            earlier = Party(AccessKind.WRITE, int(stamps[first]))
            self._report(rows[first + 1], columns[first + 1], earlier)

    def run(self, *, is_needed_later: bool) -> None:
        history, kind = self._history, self._access.kind
        history.fit(self._access.runs)
        if kind is AccessKind.WRITE:
            for key, accesses in list(history.sets.items()):
                if accesses.latest >= accesses.floor:
                    self._check_write_against(key, accesses)
            is_crowded = history.set_of(self._key).add(self._cells, self._stamps[:, None])
            if is_crowded and self._is_wanted(is_asynchronous=False):
                self._check_simultaneous_writes()
            return
        for (other, is_asynchronous), accesses in history.sets.items():
            if accesses.latest >= accesses.floor and other in CONFLICTS[kind]:
                assert isinstance(other, AccessKind)
                if (newest := accesses.newest(self._cells)) is not None:
                    self._check(
                        (other, is_asynchronous), accesses, newest, newest >= accesses.floor
                    )
        if is_needed_later:
            history.set_of(self._key).add_later(self._stamped)
