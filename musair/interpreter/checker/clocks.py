"""What the threads of a batch know to have happened before them, within their own block.

Barriers speak for whole groups of 32 lanes, so a vector clock needs only an entry for each group
and each asynchronous actor, and only each group needs one. Lanes get entries of their own when a
warp sync names part of a group.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cache, partial

import numpy as np

from musair.dialects.ref import Queue
from musair.hardware.mma import MAX_PENDING_GROUPS
from musair.hardware.targets import ASYNC_BARRIER_IDS, LANE_GROUP, SQUAD_THREADS
from musair.interpreter.checker.stamps import ACTOR_MASK, FirstActor
from musair.interpreter.lanes import Geometry, LaneSet, run_starts
from musair.runtime.arrays import Array

WARPS_PER_SQUAD = SQUAD_THREADS // LANE_GROUP
_LANES = np.arange(LANE_GROUP, dtype=np.uint32)


class Columns:
    """Which entry of a clock stands for which actor. Targets with TME have warps of 32 lanes."""

    def __init__(self, groups: int, *, is_asynchronous: bool) -> None:
        self.groups = groups
        self.loads = groups
        self.store_reads = self.loads + ASYNC_BARRIER_IDS.stop
        self.store_writes = self.store_reads + groups
        # One for each warp's part. A squad's multiply has ended when all four have.
        self.multiplies = self.store_writes + groups
        self.count = self.multiplies + groups if is_asynchronous else groups
        actors = np.arange(ACTOR_MASK + 1)
        self._of_actor = actors // LANE_GROUP
        for first, column, step in (
            (FirstActor.LOAD, self.loads, 1),
            (FirstActor.STORE_READ, self.store_reads, 1),
            (FirstActor.STORE_WRITE, self.store_writes, 1),
            (FirstActor.MULTIPLY, self.multiplies, WARPS_PER_SQUAD),
        ):
            self._of_actor[first:] = column + step * (actors[first:] - first)

    def time_of(self, clocks: Array, rows: Array, actors: Array) -> Array:
        """Up to when `clocks[rows]` know `actors`."""
        # An actor of another block may be passed along with the rest; its result is not used.
        places = rows * self.count + self._of_actor[actors]
        flat = clocks.ravel()
        times: Array = flat.take(places, mode="clip")
        if self.count > self.groups and (is_squad := actors >= FirstActor.MULTIPLY.value).any():
            parts = places[is_squad][:, None] + np.arange(WARPS_PER_SQUAD)
            times[is_squad] = flat.take(parts, mode="clip").min(axis=1)
        return times


@cache
def columns_for(groups: int, is_asynchronous: bool) -> Columns:
    return Columns(groups, is_asynchronous=is_asynchronous)


class Clocks:
    def __init__(self, geometry: Geometry, columns: Columns) -> None:
        self._geometry = geometry
        self.columns = columns
        self.known = np.zeros((geometry.blocks * columns.groups, columns.count), np.int32)
        # For each lane, what it knows of each lane of its group.
        self.near: Array | None = None
        # For each warp: the time of its latest start, then of the last in each recent group.
        shape = (len(self.known), MAX_PENDING_GROUPS + 2)
        self._started = defaultdict[Queue, Array](partial(np.zeros, shape, np.int32))

    def partial_barrier(self, lanes: LaneSet, now: int) -> None:
        groups = self.columns.groups
        rows, blocks = lanes.by_group.keys, lanes.by_block
        starts = np.searchsorted(rows, blocks.keys * groups)
        self.known[rows, rows % groups] = now
        joined = np.maximum.reduceat(self.known[rows], starts)
        self.known[rows] = joined.repeat(np.diff(starts, append=len(rows)), axis=0)

    def block_barrier(self, blocks: Array, now: int) -> None:
        groups = self.columns.groups
        by_block = self.known.reshape(-1, groups, self.columns.count)
        chosen = slice(None) if len(blocks) == len(by_block) else blocks
        if self.columns.count > groups:
            by_block[chosen] = by_block[chosen].max(axis=1, keepdims=True)
        by_block[chosen, :, :groups] = now

    def warp_sync(self, lanes: LaneSet, masks: Array, existing: Array, now: int) -> None:
        """`existing` has, for each lane, the lanes that its group ever had."""
        if ((masks & existing) == existing).all():
            rows = lanes.by_group.keys
            self.known[rows, rows % self.columns.groups] = now
            return
        if self.near is None:
            self.near = np.zeros((self._geometry.everyone.size, LANE_GROUP), np.int32)
        _, parties = np.unique(lanes.group << LANE_GROUP | masks, return_inverse=True)
        order = np.argsort(parties, kind="stable")
        joined = np.maximum.reduceat(self.near[lanes.index[order]], run_starts(parties[order]))
        is_named = (masks[:, None] >> _LANES) & 1 != 0
        self.near[lanes.index] = np.where(is_named, now, joined[parties])

    def of_warps(self, warps: LaneSet, now: int) -> Array:
        """The clocks with which warps act as a whole, speaking for all their lanes."""
        clocks: Array = self.known[warps.group]
        clocks[np.arange(warps.size), warps.thread // LANE_GROUP] = now
        return clocks

    def acquire(self, warps: LaneSet, clocks: Array) -> None:
        self.known[warps.group] = np.maximum(self.known[warps.group], clocks)

    def start(self, rows: Array, queue: Queue, now: int) -> None:
        self._started[queue][rows, 0] = now

    def unread_stores(self) -> Array:
        """Rows of a warp and the time of its latest store, which may still read its source."""
        rows, started = np.arange(len(self.known)), self._started[Queue.STORES][:, 0]
        is_unread = (
            started > self.known[rows, self.columns.store_reads + rows % self.columns.groups]
        )
        return np.stack([rows, started], axis=1)[is_unread]

    def commit(self, warps: LaneSet, queue: Queue) -> None:
        started = self._started[queue]
        started[warps.group, 1:] = started[warps.group, :-1]

    def drain(self, warps: LaneSet, queue: Queue, pending: int | None) -> None:
        columns, rows = self.columns, warps.group
        if columns.count == columns.groups:
            return
        ended = self._started[queue][rows, 0 if pending is None else 1 + pending]
        firsts = [columns.multiplies] if queue is Queue.MULTIPLIES else [columns.store_reads]
        firsts += [columns.store_writes] if queue is Queue.STORES and pending is None else []
        # What has ended began after all that the warp's lanes did before it.
        for first in (0, *firsts):
            own = first + rows % columns.groups
            self.known[rows, own] = np.maximum(self.known[rows, own], ended)
