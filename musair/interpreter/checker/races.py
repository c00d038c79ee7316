"""Checks one access against a buffer's history, and adds it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from musair.diagnostics import FaultKind
from musair.interpreter.batch import Batch
from musair.interpreter.checker.history import (
    AccessSet,
    History,
    Holders,
    Overwritten,
    SetKey,
    Stamped,
)
from musair.interpreter.checker.manners import (
    BLIND_WRITES,
    CONFLICTS,
    IN_FLIGHT,
    VOLATILE,
    VOLATILE_WRITES,
    Between,
    Manner,
)
from musair.interpreter.checker.order import Order
from musair.interpreter.checker.reports import Party, race
from musair.interpreter.checker.stamps import BLOCK_SHIFT, TIME_SHIFT, WHO_MASK
from musair.interpreter.observer import Agent, BufferAccess
from musair.runtime.arrays import Array, as_bytes, distinct, item_type

_LEAST_CROWD = 8
_STRONG_WRITES = VOLATILE_WRITES | {Manner.ATOMIC_WRITE, Manner.BLOCK_WRITE}
# The earlier accesses that a write can answer for from then on.
_SUPERSEDED = {Manner.WRITE: set(Manner) - IN_FLIGHT, **dict.fromkeys(VOLATILE_WRITES, VOLATILE)}
# The sets that each access is checked against.
_ASKED = {
    manner: {
        *others,
        *map(Overwritten, _SUPERSEDED.get(manner, ()) if manner in BLIND_WRITES else ()),
    }
    for manner, others in CONFLICTS.items()
}


def _supersede(
    history: History, key: tuple[Manner, bool], cells: Array, is_gone: Array, write: Manner
) -> None:
    """Whatever is ordered with a write that changes a cell is ordered with all before it."""
    if is_gone.any():
        gone = cells.ravel() if is_gone.all() else cells[is_gone]
        if write in BLIND_WRITES:
            history.overwrite(*key, gone)
        else:
            history.sets[key].remove(gone)


def changed_items(write: BufferAccess) -> Array:
    """Which of its items a write gives another value."""
    assert write.written is not None
    old, new = write.runs.read(write.buffer.data), write.written
    if old.itemsize > 8:
        halves = as_bytes(old).view(np.uint64) != as_bytes(new).view(np.uint64)
        old, new = halves.view(np.uint16)[..., 0], np.zeros(1, np.uint16)
    differs: Array = old != new
    return differs


def add_unraced_write(
    history: History, write: Stamped, changes: Array | None, *, is_asynchronous: bool
) -> None:
    """Does what the check of a write does, if all is plain and nothing races with it."""
    cells = history.cells(write.runs, len(write.actors))
    for key in (Manner.READ, is_asynchronous), (Manner.WRITE, is_asynchronous):
        accesses = history.sets.get(key)
        if changes is not None and accesses and (newest := accesses.newest(cells)) is not None:
            is_live = newest >= accesses.floor
            _supersede(history, key, cells, is_live & changes.reshape(cells.shape), Manner.WRITE)
    writes = history.set_of((Manner.WRITE, is_asynchronous))
    writes.add(cells, (write.actors + write.offset)[:, None])


class RaceCheck:
    def __init__(
        self,
        batch: Batch,
        order: Order,
        history: History,
        access: BufferAccess,
        manner: Manner,
        stamped: Stamped,
    ) -> None:
        self._batch = batch
        self._order = order
        self._history = history
        self._access = access
        self._stamped = stamped
        self._manner = manner
        # A thread's copy starts after all that the thread has done, as its own access would.
        self._agent = Agent.THREAD if access.agent is Agent.COPY else access.agent
        self._key = manner, self._agent is not Agent.THREAD
        self._seen_until: Array | None = None
        # With the set that it is being checked against.
        self._has_raced = False
        self._postponed: list[tuple[SetKey, AccessSet]] = []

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
        current = Party(self._manner, int(self._stamps[row]))
        timeline, size = self._order.timeline, access.runs.size
        # A run that goes on after a race would otherwise describe it again at each access.
        if (
            ops := (self._batch.instruction, timeline.instruction_at(earlier.stamp >> TIME_SHIFT))
        ) not in timeline.raced:
            timeline.raced.add(ops)
            self._batch.report(
                race(self._batch, timeline, access.buffer, offset, size, current, earlier)
            )

    def _team_mask(self, between: Between) -> int:
        """The bits in which the stamps of two actors differ, if they can conflict."""
        if between is Between.THREADS:
            return WHO_MASK
        size = self._batch.geometry.warp_size if between is Between.WARPS else 1 << BLOCK_SHIFT
        return WHO_MASK & -size

    def _excuse_crowds(self, accesses: AccessSet, is_asked: Array, mask: int) -> None:
        """Clears `is_asked` where a crowd of threads follows all of a cell's earlier accesses.

        Asking each thread about each of them would take quadratic time.
        """
        for numbers, know in self._order.crowds(self._access.lanes, self._stamps & mask, mask):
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

    def _holders(
        self, other: Manner, accesses: AccessSet, newest: Array, is_asked: Array
    ) -> Iterator[Holders]:
        is_new, mask = is_asked, self._team_mask(CONFLICTS[self._manner][other])
        # What is asynchronous can conflict with what its own actor does.
        has_team = self._agent is Agent.THREAD and other not in IN_FLIGHT
        if newest.shape[1] > 1:
            # A copy's cells mostly have one history, which need not be checked thousands of times.
            is_new = is_asked.copy()
            is_new[:, 1:] &= (newest[:, 1:] != newest[:, :-1]) | ~is_asked[:, :-1]
        if has_team:
            is_new = is_new & ((newest ^ self._stamps[:, None]) & mask != 0)
        if is_new.any():
            rows, columns = np.nonzero(is_new)
            yield Holders(rows, columns, newest[rows, columns])
        is_asked = accesses.crowded(self._cells, is_asked)
        if self._has_raced and is_asked.any():
            # Every thread may race with every other, so one for each cell asks who else is there.
            places = np.flatnonzero(is_asked)
            _, firsts = np.unique(self._cells[is_asked], return_index=True)
            is_asked = np.zeros_like(is_asked)
            is_asked.flat[places[firsts]] = True
        elif np.count_nonzero(is_asked) >= _LEAST_CROWD and has_team:
            self._excuse_crowds(accesses, is_asked, mask)
        for rows, columns, stamps in accesses.others(self._cells, is_asked):
            is_other = (stamps ^ self._stamps[rows]) & mask != 0
            is_other |= not has_team
            yield Holders(rows[is_other], columns[is_other], stamps[is_other])

    def _is_wanted(self, is_asynchronous: bool) -> bool:
        is_hazard = is_asynchronous or self._access.agent is not Agent.THREAD
        return self._batch.wants(FaultKind.ASYNC_HAZARD if is_hazard else FaultKind.RACE)

    def _report_among(self, other: Manner, holders: Holders) -> None:
        """Reports a race with each op, as a suppression may cover only some."""
        access, op_at = self._access, self._order.timeline.instruction_at
        if self._seen_until is not None and other in _STRONG_WRITES:
            # A poll has read what these wrote, so the update that follows it loses none of them.
            is_unseen = holders.stamps >> TIME_SHIFT >= self._seen_until[holders.rows]
            holders = Holders(*(each[is_unseen] for each in holders))
        while len(holders.rows):
            rows, columns, stamps = holders
            if other in IN_FLIGHT:
                first = self._order.timeline.first_in_flight(stamps)
            else:
                first = self._order.first_unordered(access.lanes, rows, self._agent, stamps)
            if first is None:
                break
            self._report(rows[first], columns[first], Party(other, int(stamps[first])))
            times, self._has_raced = stamps >> TIME_SHIFT, True
            same = [t for t in distinct(times).tolist() if op_at(t) is op_at(int(times[first]))]
            is_left = ~np.isin(times, same)
            holders = Holders(rows[is_left], columns[is_left], stamps[is_left])

    def _check(
        self, key: tuple[Manner, bool], accesses: AccessSet, newest: Array, is_asked: Array
    ) -> bool:
        """Says whether this access is known to come after all of the asked ones."""
        other, is_asynchronous = key
        if not self._is_wanted(is_asynchronous):
            return False
        self._has_raced = False
        for holders in self._holders(other, accesses, newest, is_asked):
            self._report_among(other, holders)
            if self._has_raced and not self._is_wanted(is_asynchronous):
                break
        return not self._has_raced

    def _check_against(self, key: SetKey, accesses: AccessSet) -> None:
        other, is_asynchronous = key
        if isinstance(other, Overwritten) and self._changes.all():
            return
        if (newest := accesses.newest(self._cells)) is None:
            return
        is_live = newest >= accesses.floor
        if isinstance(other, Overwritten):
            self._check((other.manner, is_asynchronous), accesses, newest, is_live & ~self._changes)
            return
        manner = self._manner
        are_blind = manner in BLIND_WRITES and other in (manner, Manner.COPY_WRITE)
        is_asked = is_live & self._changes if are_blind else is_live
        if not self._check((other, is_asynchronous), accesses, newest, is_asked):
            return
        if other in _SUPERSEDED.get(manner, ()):
            is_gone = is_live & self._changes
            _supersede(self._history, (other, is_asynchronous), self._cells, is_gone, manner)

    def _check_simultaneous_writes(self, between: Between) -> None:
        cells = self._cells.ravel()
        is_blind = self._manner in BLIND_WRITES
        if is_blind and self._cells.shape[1] == 1 and (self._new_words == self._new_words[0]).all():
            return
        order = np.argsort(cells, kind="stable")
        rows, columns = np.divmod(order, self._cells.shape[1])
        stamps = self._stamps[rows]
        is_race = cells[order][1:] == cells[order][:-1]
        is_race &= (stamps[1:] ^ stamps[:-1]) & self._team_mask(between) != 0
        if is_blind:
            words = self._new_words[rows, columns]
            is_race &= (words[1:] != words[:-1]).any(axis=1)
        if is_race.any():
            first = int(np.argmax(is_race))
            earlier = Party(self._manner, int(stamps[first]))
            self._report(rows[first + 1], columns[first + 1], earlier)

    def run(
        self,
        *,
        is_needed_later: bool,
        is_read_back: bool,
        seen_until: Array | None,
        postponed: Collection[object],
    ) -> None:
        """`seen_until` has, for each lane, when it last polled the address that it now updates.

        Earlier accesses in the manners of `postponed` are left to `resume`.
        """
        history, manner, self._seen_until = self._history, self._manner, seen_until
        history.fit(self._access.runs)
        conflicts = CONFLICTS[manner]
        for key, accesses in history.in_order():
            if accesses.latest >= accesses.floor and key[0] in _ASKED[manner]:
                if key[0] in postponed:
                    self._postponed.append((key, accesses))
                else:
                    self._check_against(key, accesses)
        if manner not in conflicts:
            if is_needed_later:
                history.set_of(self._key).add_later(self._stamped)
            return
        is_crowded = history.set_of(self._key).add(self._cells, self._stamps[:, None])
        if is_crowded and self._is_wanted(is_asynchronous=False):
            # Keeping in step is no help to lanes that write one cell in the same step.
            is_in_step = manner in VOLATILE_WRITES and not is_read_back
            self._check_simultaneous_writes(Between.THREADS if is_in_step else conflicts[manner])

    def resume(self) -> None:
        for key, accesses in self._postponed:
            self._check_against(key, accesses)
