"""The order that async barriers give, and their uses that work only by luck."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from musair.diagnostics import FaultKind, Note
from musair.dialects.ref.copies import COPIES
from musair.hardware.targets import ASYNC_BARRIER_IDS, LANE_GROUP
from musair.interpreter.batch import Batch
from musair.interpreter.checker.journal import Journal
from musair.interpreter.checker.order import Order
from musair.interpreter.checker.release_acquire import Passed
from musair.interpreter.checker.reports import left_in_flight, progress_notes
from musair.interpreter.checker.stamps import BLOCK_SHIFT, TIME_SHIFT, FirstActor
from musair.interpreter.lanes import LaneSet
from musair.interpreter.observer import Agent
from musair.runtime.arrays import Array


class _State:
    """Arrays by barrier id and block."""

    def __init__(self, blocks: int, warps: int, columns: int) -> None:
        shape = (ASYNC_BARRIER_IDS.stop, blocks)
        # When each warp last initialised it.
        self.initialized = np.zeros((*shape, warps), np.int32)
        # When each warp announced bytes that nothing else held this phase open for, and how much
        # of each warp the arrivals of this phase come after.
        self.announced, self.arrivals_follow = np.zeros((2, *shape, warps), np.int32)
        # The clock of this phase so far, and that of the last which has ended.
        self.current, self.ended = np.zeros((2, *shape, columns), np.int32)
        # When each warp arrived, and last of all when a copy did, in those two phases.
        self.arrivals, self.earlier_arrivals = np.zeros((2, *shape, warps + 1), np.int32)
        # The arrivals of the phase before the last that has ended.
        self.oldest_arrivals = np.zeros_like(self.arrivals)
        # When each warp began a wait for the phase that has ended, and for the current one.
        self.waits_for_ended, self.waits_for_current = np.zeros((2, *shape, warps), np.int32)
        # How many phases have ended since the init.
        self.number = np.zeros(shape, np.int32)
        # When the latest copy began.
        self.copied = np.zeros(shape, np.int32)
        # What fences and atomics have added to the two clocks, by (id, block).
        self.current_releases: dict[tuple[int, int], Passed] = {}
        self.ended_releases: dict[tuple[int, int], Passed | None] = {}


class PhaseRules:
    def __init__(self, batch: Batch, order: Order, journal: Journal | None) -> None:
        self._journal = journal
        self._batch = batch
        self._order = order
        self._clocks = order.clocks
        self._has_copied = False
        # Whether every warp is known to come after every initialisation so far.
        self._are_inits_known = False

    @cached_property
    def _state(self) -> _State:
        columns = self._clocks.columns
        return _State(self._batch.geometry.blocks, columns.groups, columns.count)

    def _report_misuse(self, warps: LaneSet, row: int, message: str, note: str, time: int) -> None:
        other = self._order.timeline.instruction_at(time)
        now = self._stamps(warps.block[row], warps.thread[row], self._order.tick())
        progress = progress_notes(self._order.timeline, ("this op", int(now)))
        notes = [*progress, Note(note, other.position), *other.call_notes()]
        with self._batch.naming(warps):
            self._batch.report(self._batch.fault(FaultKind.BARRIER_MISUSE, message, row, notes))

    def _stamps(self, blocks: Array, actors: Array, times: Array | int) -> Array:
        who = (blocks + self._batch.first_block) << BLOCK_SHIFT | actors
        stamps: Array = np.left_shift(times, TIME_SHIFT, dtype=np.int64) | who
        return stamps

    def initialize(self, warps: LaneSet, ids: Array) -> None:
        state, at, self._are_inits_known = self._state, (ids, warps.block), False
        waits = state.waits_for_ended, state.waits_for_current
        for uses in (state.earlier_arrivals, state.arrivals, *waits):
            if found := self._unordered(warps, ids, uses[at]):
                row, time = found
                message = f"async barrier {ids[row]} is initialized while it may still be in use"
                note = "this use must come first, as with a block barrier in between"
                self._report_misuse(warps, row, message, note, time)
        state.initialized[ids, warps.block, warps.thread // LANE_GROUP] = self._order.tick()
        for table in vars(state).values():
            if isinstance(table, np.ndarray) and table is not state.initialized:
                table[at] = 0

    def use(self, warps: LaneSet, ids: Array) -> None:
        if self._journal and isinstance(self._batch.instruction.op, COPIES):
            numbers, now = self._state.number[ids, warps.block], self._order.timeline.now
            self._journal.note_phases(warps, ids, numbers, now, is_load=True)
        if self._are_inits_known or self._learn_of_inits():
            return
        if found := self._unordered(warps, ids, self._state.initialized[ids, warps.block]):
            row, time = found
            message = f"async barrier {ids[row]} may be used before it is initialized"
            note = "it is initialized here; a block barrier must follow before other warps use it"
            self._report_misuse(warps, row, message, note, time)

    def _learn_of_inits(self) -> bool:
        latest, columns = self._state.initialized.max(axis=0), self._clocks.columns
        known = self._clocks.known[:, : columns.groups].reshape(-1, columns.groups, columns.groups)
        self._are_inits_known = bool((known >= latest[:, None]).all())
        return self._are_inits_known

    def _unordered(self, warps: LaneSet, ids: Array, events: Array) -> tuple[int, int] | None:
        """The row of a warp that may run before one of `events`, and its time.

        They are times by row and warp. A column after those of the warps is for a copy's end.
        """
        known, groups = self._clocks.known, self._clocks.columns.groups
        loads = self._clocks.columns.loads
        # The clocks alone nearly always settle it. A warp knows what it has done itself.
        is_late = events[:, :groups] > known[warps.group, :groups]
        is_late[np.arange(warps.size), warps.thread // LANE_GROUP] = False
        if not np.count_nonzero(is_late) and (
            events.shape[1] == groups
            or not np.count_nonzero(events[:, -1] > known[warps.group, loads + ids])
        ):
            return None
        rows, columns = np.nonzero(events)
        times, is_copy = events[rows, columns], columns == self._clocks.columns.groups
        actors = np.where(is_copy, FirstActor.LOAD.value + ids[rows], columns * LANE_GROUP)
        stamps = self._stamps(warps.block[rows], actors, times)
        first = self._order.first_unordered(warps, rows, Agent.LOAD, stamps)
        return None if first is None else (int(rows[first]), int(times[first]))

    def _release(self, warps: LaneSet, ids: Array, now: int) -> None:
        state, at = self._state, (ids, warps.block)
        state.current[at] = np.maximum(state.current[at], self._clocks.of_warps(warps, now))
        if (release_acquire := self._order.release_acquire) and release_acquire.has_news:
            for lane, *key in zip(warps.index, ids.tolist(), warps.block.tolist(), strict=True):
                earlier = state.current_releases.get(tuple(key))
                state.current_releases[tuple(key)] = release_acquire.passed_on(int(lane), earlier)

    def arrive(self, warps: LaneSet, ids: Array) -> None:
        state = self._state
        if found := self._unordered(warps, ids, state.earlier_arrivals[ids, warps.block]):
            row, time = found
            message = (
                f"surplus arrival on async barrier {ids[row]}: nothing keeps it from falling into "
                "the phase before, which had all that it expects"
            )
            self._report_misuse(warps, row, message, "this belongs to the phase before", time)
        now = self._order.tick()
        state.arrivals[ids, warps.block, warps.thread // LANE_GROUP] = now
        at, follows = (ids, warps.block), self._clocks.of_warps(warps, now)
        state.arrivals_follow[at] = np.maximum(
            state.arrivals_follow[at], follows[:, : self._clocks.columns.groups]
        )
        self._release(warps, ids, now)

    def announce(self, warps: LaneSet, ids: Array) -> None:
        self._state.announced[ids, warps.block, warps.thread // LANE_GROUP] = self._order.tick()

    def copy(self, warps: LaneSet, ids: Array) -> None:
        state, now = self._state, self._order.tick()
        self._release(warps, ids, now)
        state.current[ids, warps.block, self._clocks.columns.loads + ids] = now
        state.arrivals[ids, warps.block, -1] = state.copied[ids, warps.block] = now
        self._has_copied = True

    def end(self, warps: LaneSet, ids: Array) -> None:
        state, at = self._state, (ids, warps.block)
        is_late = state.waits_for_ended[at] > state.current[at][:, : self._clocks.columns.groups]
        if is_late.any():
            row, warp = (int(each[0]) for each in np.nonzero(is_late))
            message = (
                f"a phase of async barrier {ids[row]} can end here before warp {warp} has begun "
                "its wait for the phase before, which it would then miss"
            )
            note = f"warp {warp} waits here, and no arrival of the next phase has to come after it"
            self._report_misuse(
                warps, row, message, note, int(state.waits_for_ended[at][row, warp])
            )
        if (is_late := state.announced[at] > state.arrivals_follow[at]).any():
            row, warp = (int(each[0]) for each in np.nonzero(is_late))
            message = (
                f"a phase of async barrier {ids[row]} can end before warp {warp} has announced its "
                "bytes, and so without waiting for the copy"
            )
            note = "they are announced here, and no arrival of the phase has to come after it"
            self._report_misuse(warps, row, message, note, int(state.announced[at][row, warp]))
        state.announced[at] = state.arrivals_follow[at] = 0
        state.number[at] += 1
        state.oldest_arrivals[at] = state.earlier_arrivals[at]
        for older, newer in (
            (state.ended, state.current),
            (state.earlier_arrivals, state.arrivals),
            (state.waits_for_ended, state.waits_for_current),
        ):
            older[at], newer[at] = newer[at], 0
        if state.current_releases or state.ended_releases:
            for key in zip(ids.tolist(), warps.block.tolist(), strict=True):
                state.ended_releases[key] = state.current_releases.pop(key, None)

    def begin_wait(self, warps: LaneSet, ids: Array, blocks: Array) -> None:
        state, at = self._state, (ids, warps.block)
        before = np.where(blocks[:, None], state.earlier_arrivals[at], state.oldest_arrivals[at])
        if found := self._unordered(warps, ids, before):
            row, time = found
            message = (
                f"this wait on async barrier {ids[row]} may begin before the phase before its own "
                "has ended, and would then pass too early; is the phase bit right?"
            )
            self._report_misuse(warps, row, message, "this belongs to that earlier phase", time)
        now, numbers = self._order.tick(), warps.thread // LANE_GROUP
        for waits, rows in ((state.waits_for_current, blocks), (state.waits_for_ended, ~blocks)):
            waits[ids[rows], warps.block[rows], numbers[rows]] = now

    def end_wait(self, warps: LaneSet, ids: Array) -> None:
        state = self._state
        self._clocks.acquire(warps, state.ended[ids, warps.block])
        if self._journal:
            numbers, now = state.number[ids, warps.block] - 1, self._order.timeline.now
            self._journal.note_phases(warps, ids, numbers, now, is_load=False)
        if self._order.release_acquire and state.ended_releases:
            for lane, *key in zip(warps.index, ids.tolist(), warps.block.tolist(), strict=True):
                if passed := state.ended_releases.get(tuple(key)):
                    self._order.release_acquire.teach_warp(int(lane), passed)

    def finish(self) -> None:
        """A TME copy that nobody has waited for may use the shared memory of the next block."""
        batch, columns, timeline = self._batch, self._clocks.columns, self._order.timeline
        if columns.count == columns.groups:
            return
        if self._has_copied:
            known = self._clocks.known.reshape(batch.geometry.blocks, columns.groups, columns.count)
            landed, copied = (
                known[:, :, columns.loads : columns.store_reads].max(axis=1).T,
                self._state.copied,
            )
            for barrier, block in np.argwhere(copied > landed)[:1]:
                stamp = int(self._stamps(block, FirstActor.LOAD + barrier, copied[barrier, block]))
                way_out = f"wait for it on async barrier {barrier}"
                batch.report(left_in_flight(batch, timeline, stamp, "TME load", way_out))
        for row, time in self._clocks.unread_stores()[:1]:
            block, warp = divmod(row, columns.groups)
            stamp = int(self._stamps(block, FirstActor.STORE_READ + warp, time))
            way_out = "it still reads shared memory until its warp commits and waits, or flushes L2"
            batch.report(left_in_flight(batch, timeline, stamp, "TME store", way_out))
