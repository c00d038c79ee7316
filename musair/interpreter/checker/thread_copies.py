"""The asynchronous copies of single threads, from their start to their own thread's wait.

Each end of a copy counts as an access by its thread when it starts, and again when the wait
returns, which is what other threads must come after. In between, nobody may touch it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from musair.hardware.targets import MAX_PENDING_COPY_GROUPS
from musair.interpreter.batch import Batch
from musair.interpreter.checker.history import History, Stamped
from musair.interpreter.checker.manners import Manner
from musair.interpreter.checker.order import Order
from musair.interpreter.checker.reports import left_in_flight
from musair.interpreter.checker.stamps import BLOCK_SHIFT, TIME_SHIFT
from musair.interpreter.lanes import LaneSet
from musair.interpreter.observer import BufferAccess
from musair.runtime.arrays import Array, Runs

_RING = 1 << MAX_PENDING_COPY_GROUPS.bit_length()


@dataclass
class _End:
    """One end of the copies that some lanes started at once."""

    history: History
    writes: bool
    time: int
    lanes: Array
    actors: Array
    runs: Runs

    def where(self, is_chosen: Array) -> _End:
        starts = np.broadcast_to(self.runs.starts, is_chosen.shape)[is_chosen]
        runs = Runs(starts, self.runs.size, self.runs.alignment)
        return _End(
            self.history,
            self.writes,
            self.time,
            self.lanes[is_chosen],
            self.actors[is_chosen],
            runs,
        )


class ThreadCopies:
    def __init__(self, batch: Batch, order: Order) -> None:
        self._batch = batch
        self._order = order
        geometry = batch.geometry
        # For each lane: a ring of when it closed its latest groups, and where the newest is.
        self._commits = np.zeros(geometry.everyone.size * _RING, np.int32)
        self._newest = np.zeros(geometry.everyone.size, np.int64)
        self._ended = order.timeline.follow_copies(batch.first_block, geometry).ravel()
        self._in_flight: list[_End] = []

    def start(self, access: BufferAccess, history: History, stamped: Stamped) -> None:
        writes, time = access.kind.writes, stamped.offset >> TIME_SHIFT
        history.set_of((Manner.COPY_WRITE if writes else Manner.COPY_READ, True)).add_later(stamped)
        self._in_flight.append(
            _End(history, writes, time, access.lanes.index, stamped.actors, access.runs)
        )

    def _places(self, lanes: LaneSet, age: int) -> Array:
        """In `_commits`, of the group after which each lane has closed `age` more."""
        rows = (self._newest[lanes.index] - age) & _RING - 1
        places: Array = rows * len(self._newest) + lanes.index
        return places

    def commit(self, lanes: LaneSet) -> None:
        self._newest[lanes.index] += 1
        self._commits[self._places(lanes, 0)] = self._order.timeline.now

    def wait(self, lanes: LaneSet, pending: int | None) -> None:
        now = self._order.timeline.now
        until = now if pending is None else self._commits[self._places(lanes, pending)]
        self._ended[lanes.index] = np.maximum(self._ended[lanes.index], until)
        waited, self._in_flight = self._in_flight, []
        for end in waited:
            has_ended = self._ended[end.lanes] >= end.time
            if has_ended.all():
                self._land(end)
            elif has_ended.any():
                self._land(end.where(has_ended))
                self._in_flight.append(end.where(~has_ended))
            else:
                self._in_flight.append(end)
        oldest = self._in_flight[0].time if self._in_flight else self._order.timeline.now + 1
        # Only this batch writes its shared memory, so it can tell what no longer matters there.
        for history in {end.history for end in waited if end.writes}:
            history.set_of((Manner.COPY_WRITE, True)).raise_floor(oldest << TIME_SHIFT)

    def _land(self, end: _End) -> None:
        now = self._order.timeline.continue_event(end.time)
        offset = now << TIME_SHIFT | self._batch.first_block << BLOCK_SHIFT
        if end.writes:
            cells = end.history.cells(end.runs, len(end.actors))
            end.history.set_of((Manner.WRITE, False)).add(cells, (end.actors + offset)[:, None])
        else:
            end.history.set_of((Manner.READ, False)).add_later(
                Stamped(end.runs, end.actors, offset)
            )

    def finish(self) -> None:
        """Such a copy may land in the shared memory of the next block."""
        batch, timeline = self._batch, self._order.timeline
        by_op = {timeline.instruction_at(end.time): end for end in self._in_flight}
        for end in by_op.values():
            offset = end.time << TIME_SHIFT | batch.first_block << BLOCK_SHIFT
            way_out = "its thread must commit it and wait for it"
            batch.report(
                left_in_flight(
                    batch, timeline, int(end.actors[0]) + offset, "asynchronous copy", way_out
                )
            )
        timeline.forget_copies(batch.first_block)
