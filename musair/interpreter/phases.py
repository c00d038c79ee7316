"""The async barriers of a batch.

Methods take `warps`, which holds one lane of each warp and, but for waits, at most one warp of
each block, with an entry of `ids` for each.
"""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

import numpy as np

from musair.diagnostics import Fault, FaultKind
from musair.hardware.targets import ASYNC_BARRIER_IDS
from musair.interpreter.grid import Grid
from musair.interpreter.lanes import Geometry, LaneSet
from musair.interpreter.observer import Observer
from musair.runtime.arrays import Array
from musair.runtime.barriers import BARRIER_STATE

_NOT_WAITING = -1


class _Batch(Protocol):
    """What the barriers need of the batch that owns them."""

    grid: Grid
    geometry: Geometry
    lanes: LaneSet
    observers: list[Observer]
    holds: Array
    phases_ended: bool

    def fault(self, kind: FaultKind, message: str, position: int) -> Fault: ...


class Phases:
    def __init__(self, batch: _Batch) -> None:
        self._batch = batch

    @cached_property
    def _state(self) -> Array:
        return np.zeros((ASYNC_BARRIER_IDS.stop, self._batch.geometry.blocks), BARRIER_STATE)

    @cached_property
    def _awaited(self) -> Array:
        """For each warp, the number of the phase whose end it waits for."""
        return np.full(len(self._batch.holds), _NOT_WAITING)

    @cached_property
    def _credit(self) -> Array:
        """For each barrier and warp, the bytes of the phase that it last waited for."""
        return np.zeros((ASYNC_BARRIER_IDS.stop, len(self._batch.holds)), np.int64)

    def restore(self, block: int, barriers: Array) -> None:
        """Takes over the state of a block's barriers from another engine."""
        self._state[:, block] = barriers

    def _require(self, warps: LaneSet, holds: Array, message: str, *values: Array) -> None:
        if np.count_nonzero(holds) < len(holds):
            first = int(np.argmin(holds))
            self._batch.lanes = warps
            text = message.format(*(each[first] for each in values))
            raise self._batch.fault(FaultKind.BARRIER_MISUSE, text, first)

    def _require_ids(self, warps: LaneSet, ids: Array) -> None:
        first, last = ASYNC_BARRIER_IDS[0], ASYNC_BARRIER_IDS[-1]
        if ids.item(ids.argmin()) < first or ids.item(ids.argmax()) > last:
            message = f"async barrier ids run from {first} to {last}, got {{}}"
            self._require(warps, (ids >= first) & (ids <= last), message, ids)

    def use(self, warps: LaneSet, ids: Array) -> Array:
        """A copy of each barrier's state."""
        self._require_ids(warps, ids)
        state: Array = self._state[ids, warps.block]
        message = "async barrier {} is used before it is initialized"
        self._require(warps, state["expected"] > 0, message, ids)
        for observer in self._batch.observers:
            observer.phase_use(warps, ids)
        return state

    def _update(self, warps: LaneSet, ids: Array, state: Array) -> None:
        batch = self._batch
        message = "async barrier {} gets {} more bytes than were announced to it"
        self._require(warps, state["bytes"] >= 0, message, ids, -state["bytes"])
        ended = np.flatnonzero((state["arrivals"] == 0) & (state["bytes"] == 0))
        if len(ended):
            state["arrivals"][ended] = state["expected"][ended]
            state["number"][ended] += 1
            state["earlier"][ended] = state["copied"][ended]
            state["copied"][ended] = 0
            batch.phases_ended = True
            everyone = len(ended) == warps.size
            for observer in batch.observers:
                observer.phase_end(warps if everyone else warps.subset(ended), ids[ended])
        self._state[ids, warps.block] = state
        batch.grid.changes += 1

    def initialize(self, warps: LaneSet, ids: Array, count: Array, phase: Array) -> None:
        self._require_ids(warps, ids)
        self._require(warps, count > 0, "a barrier must expect at least one warp, got {}", count)
        self._require_phase(warps, phase)
        state = np.zeros(warps.size, BARRIER_STATE)
        state["expected"], state["arrivals"], state["number"] = count, count, phase
        for observer in self._batch.observers:
            observer.phase_init(warps, ids)
        self._state[ids, warps.block] = state

    def _require_phase(self, warps: LaneSet, phase: Array) -> None:
        self._require(warps, phase >> 1 == 0, "a phase is 0 or 1, got {}", phase)

    def arrive(self, warps: LaneSet, ids: Array) -> Array:
        state = self.use(warps, ids)
        message = "surplus arrival on async barrier {}: the {} that it expects have already come"
        self._require(warps, state["arrivals"] > 0, message, ids, state["expected"])
        bits: Array = state["number"] & 1
        state["arrivals"] -= 1
        for observer in self._batch.observers:
            observer.phase_arrive(warps, ids)
        self._update(warps, ids, state)
        return bits

    def _use_with(self, warps: LaneSet, ids: Array, count: Array) -> Array:
        self._require(warps, count >= 0, "a byte count cannot be negative, got {}", count)
        return self.use(warps, ids)

    def expect(self, warps: LaneSet, ids: Array, count: Array) -> None:
        state = self._use_with(warps, ids, count)
        if len(opening := np.flatnonzero((state["bytes"] == 0) & (count > 0))):
            for observer in self._batch.observers:
                observer.phase_announce(warps.subset(opening), ids[opening])
        state["bytes"] += count
        self._update(warps, ids, state)

    def give_back(self, warps: LaneSet, ids: Array, count: Array) -> None:
        state = self._use_with(warps, ids, count)
        covered = np.minimum(count, self._credit[ids, warps.warp])
        self._credit[ids, warps.warp] -= covered
        state["bytes"] -= count - covered
        self._update(warps, ids, state)

    def deliver(self, warps: LaneSet, ids: Array, count: int) -> None:
        """A copy has ended. It has called `use`."""
        state = self._state[ids, warps.block]
        state["bytes"] -= count
        state["copied"] += count
        for observer in self._batch.observers:
            observer.phase_copy(warps, ids)
        self._update(warps, ids, state)

    def may_pass(self, warps: LaneSet, ids: Array, phase: Array) -> Array:
        """Begins the waits that are new, and says which are over.

        A wait remembers its phase, so it ends even if the bit flips back before the warp runs.
        """
        fresh = np.flatnonzero(self._awaited[warps.warp] == _NOT_WAITING)
        if len(fresh):
            beginning = warps if len(fresh) == warps.size else warps.subset(fresh)
            self._require_phase(beginning, phase[fresh])
            number = self.use(beginning, ids[fresh])["number"]
            blocks = number & 1 == phase[fresh]
            # Numbers are shifted by one, since the phase before the first can be waited for.
            self._awaited[beginning.warp] = np.where(blocks, number + 1, number)
            for observer in self._batch.observers:
                observer.phase_wait_begins(beginning, ids[fresh], blocks)
        is_over: Array = self._state["number"][ids, warps.block] >= self._awaited[warps.warp]
        return is_over

    def end_wait(self, warps: LaneSet, ids: Array) -> None:
        self._awaited[warps.warp] = _NOT_WAITING
        self._credit[ids, warps.warp] = self._state["earlier"][ids, warps.block]
        for observer in self._batch.observers:
            observer.phase_wait_ends(warps, ids)

    def describe(self, block: int, barrier: int) -> str:
        expected, arrivals, count, number, _, _ = self._state[barrier, block].tolist()
        lacks = [f"{arrivals} of its {expected} warp arrivals"] if arrivals else []
        lacks += [f"{count} bytes"] if count else []
        return f"phase {number & 1} of async barrier {barrier}, which lacks {' and '.join(lacks)}"
