"""Happens-before for one batch: what synchronisation has taught its lanes, and whom they follow."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from musair.diagnostics import InputError
from musair.flat.control_flow import Instruction
from musair.hardware.targets import LANE_GROUP
from musair.interpreter.batch import Batch
from musair.interpreter.checker.clocks import WARPS_PER_SQUAD, Clocks, Columns
from musair.interpreter.checker.journal import Journals
from musair.interpreter.checker.release_acquire import ReleaseAcquire
from musair.interpreter.checker.stamps import (
    ACTOR_MASK,
    BLOCK_SHIFT,
    MAX_TIME,
    TIME_SHIFT,
    WHO_MASK,
)
from musair.interpreter.lanes import Geometry, LaneSet, run_starts
from musair.interpreter.observer import Agent
from musair.runtime.arrays import Array


class Timeline:
    """The op behind each event of a launch. Time 0 is before the launch."""

    def __init__(self, journals: Journals) -> None:
        self.journals = journals
        # The pairs of ops whose race has been reported.
        self.raced: set[tuple[Instruction, Instruction]] = set()
        # A number stands for the earlier event that this one is the end of.
        self._instructions: list[Instruction | int] = []
        # By a running batch's first block: up to when each thread's own copies have ended.
        self._copies_ended: dict[int, Array] = {}

    @property
    def now(self) -> int:
        return len(self._instructions)

    def tick(self, instruction: Instruction) -> int:
        self._instructions.append(instruction)
        if len(self._instructions) > MAX_TIME:
            message = f"a launch of over {MAX_TIME} steps cannot be checked; use --no-check"
            raise InputError(message, instruction.position)
        return len(self._instructions)

    def continue_event(self, time: int) -> int:
        self.tick(self.instruction_at(time))
        self._instructions[-1] = time
        return self.now

    def start_of(self, time: int) -> int:
        return event if isinstance(event := self._instructions[time - 1], int) else time

    def instruction_at(self, time: int) -> Instruction:
        instruction = self._instructions[self.start_of(time) - 1]
        assert isinstance(instruction, Instruction)
        return instruction

    def follow_copies(self, first_block: int, geometry: Geometry) -> Array:
        """Gives the times for a batch to keep up to date, by block and thread."""
        self._copies_ended[first_block] = np.zeros((geometry.blocks, geometry.threads), np.int32)
        return self._copies_ended[first_block]

    def forget_copies(self, first_block: int) -> None:
        del self._copies_ended[first_block]

    def first_in_flight(self, stamps: Array) -> int | None:
        """The first of these copies that its thread has yet to wait for."""
        for first_block, ended in self._copies_ended.items():
            blocks = ((stamps & WHO_MASK) >> BLOCK_SHIFT) - first_block
            places = np.flatnonzero((blocks >= 0) & (blocks < len(ended)))
            own = stamps[places]
            is_late = own >> TIME_SHIFT > ended[blocks[places], own & ACTOR_MASK]
            if is_late.any():
                return int(places[np.argmax(is_late)])
        return None


class Crowds(NamedTuple):
    """A crowd's number for each lane, and whether the whole crowds of some lanes follow stamps."""

    numbers: Array
    know: Callable[[Array, Array], Array]


class Order:
    def __init__(
        self, batch: Batch, timeline: Timeline, columns: Columns, *, releases: bool
    ) -> None:
        self._batch = batch
        self.timeline = timeline
        self._columns = columns
        self.release_acquire: ReleaseAcquire | None = None
        if releases:
            self.release_acquire = ReleaseAcquire(
                self.clocks, batch.geometry.everyone, batch.first_block
            )

    @cached_property
    def clocks(self) -> Clocks:
        return Clocks(self._batch.geometry, self._columns)

    def tick(self) -> int:
        return self.timeline.tick(self._batch.instruction)

    def block_barrier(self, lanes: LaneSet, *, is_whole: bool) -> None:
        """Threads that have exited count as having reached a barrier of the whole block."""
        now, blocks, threads = self.tick(), lanes.by_block, self._batch.geometry.threads
        if is_whole:
            self.clocks.block_barrier(blocks.keys, now)
        else:
            self.clocks.partial_barrier(lanes, now)
        if self.release_acquire:
            sizes = np.full(len(blocks.keys), threads) if is_whole else blocks.sizes
            starts = (blocks.keys * threads).tolist()
            self.release_acquire.meet(
                slice(at, at + n) for at, n in zip(starts, sizes, strict=True)
            )

    def warp_sync(self, lanes: LaneSet, masks: Array) -> None:
        threads = self._batch.geometry.threads
        existing = np.array([2**LANE_GROUP - 1])
        if threads % LANE_GROUP:
            in_group = np.minimum(threads - lanes.thread // LANE_GROUP * LANE_GROUP, LANE_GROUP)
            existing = (1 << in_group) - 1
        self.clocks.warp_sync(lanes, masks, existing, self.tick())
        if self.release_acquire and self.release_acquire.has_news:
            keys = lanes.group << LANE_GROUP | masks
            order = np.argsort(keys, kind="stable")
            self.release_acquire.meet(np.split(lanes.index[order], run_starts(keys[order])[1:]))

    def crowds(self, lanes: LaneSet, teams: Array, team_mask: int) -> Iterator[Crowds]:
        """Ways to sort threads by what they have in common, the cheapest to ask first.

        Those whose stamps agree under `team_mask` do not conflict. `teams` has these bits.
        """
        clocks, release_acquire = self.clocks, self.release_acquire

        def is_teammate(rows: Array, stamps: Array) -> Array:
            return np.asarray(stamps & team_mask == teams[rows])

        if team_mask != WHO_MASK:
            yield Crowds(np.unique(teams, return_inverse=True)[1], is_teammate)
        if release_acquire and release_acquire.has_acquired:
            releases, numbers = release_acquire.newest_releases(lanes.index)
            yield Crowds(
                numbers, lambda rows, s: release_acquire.covers(releases, numbers[rows], s)
            )

        def group_knows(rows: Array, stamps: Array) -> Array:
            times = clocks.columns.time_of(clocks.known, lanes.group[rows], stamps & ACTOR_MASK)
            blocks = (stamps & WHO_MASK) >> BLOCK_SHIFT
            is_own_block = blocks == lanes.block[rows] + self._batch.first_block
            is_known: Array = is_own_block & (times >= stamps >> TIME_SHIFT)
            return is_known if team_mask == WHO_MASK else is_known | is_teammate(rows, stamps)

        yield Crowds(lanes.group, group_knows)

    def first_unordered(
        self, lanes: LaneSet, rows: Array, agent: Agent, stamps: Array
    ) -> int | None:
        """The first of `stamps` that `agent`, acting for `lanes[rows]`, does not come after."""
        clocks, first_block = self.clocks, self._batch.first_block
        times, actors = stamps >> TIME_SHIFT, stamps & ACTOR_MASK
        is_own_block = (stamps & WHO_MASK) >> BLOCK_SHIFT == lanes.block[rows] + first_block
        index, groups = lanes.index[rows], lanes.group[rows]
        # Each warp of a squad reads the operands for itself.
        for warp in range(WARPS_PER_SQUAD if agent is Agent.MULTIPLY else 1):
            is_known = clocks.columns.time_of(clocks.known, groups + warp, actors) >= times
            if agent is not Agent.THREAD or clocks.near is not None:
                is_near = actors // LANE_GROUP == lanes.thread[rows] // LANE_GROUP + warp
                if agent is Agent.THREAD and clocks.near is not None:
                    is_near &= clocks.near[index, actors % LANE_GROUP] >= times
                is_known |= is_near
            unknown = np.flatnonzero(~(is_known & is_own_block))
            if len(unknown) and self.release_acquire:
                askers, as_warps = index[unknown] + warp * LANE_GROUP, agent is not Agent.THREAD
                unknown = unknown[
                    ~self.release_acquire.knows(askers, stamps[unknown], as_warps=as_warps)
                ]
            if len(unknown):
                return int(unknown[0])
        return None
