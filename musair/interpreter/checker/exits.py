"""Threads that end without reaching a block barrier that others wait at."""

import numpy as np

from musair.diagnostics import FaultKind, Note
from musair.interpreter.batch import Batch
from musair.interpreter.checker.facts import KernelFacts
from musair.interpreter.lanes import LaneSet
from musair.interpreter.stalls import name_threads

_MOST_NEW_WORK = 32


class Exits:
    """Going round a barrier to work on is an error. Only returning is common, and a warning."""

    def __init__(self, batch: Batch, facts: KernelFacts) -> None:
        self._batch = batch
        self._facts = facts
        self._last_work = np.full(batch.geometry.everyone.size, -1, np.int32)
        # What is yet to be entered there, the oldest first. Most kernels never look.
        self._new_work: dict[LaneSet, int] = {}
        self._is_judged = np.zeros(batch.geometry.everyone.size, bool)
        self._alive = batch.alive_in_block.copy()
        # For the latch of each loop with a barrier: the laps that not all lanes made together.
        self._laps = {
            loop[-1]: np.zeros(batch.geometry.everyone.size, np.int32)
            for loop in facts.barrier_loops.values()
        }

    def follows(self, index: int) -> bool:
        return index in self._laps or index in self._facts.work

    def enter_block(self, index: int, lanes: LaneSet) -> None:
        if index in self._laps and lanes.size < len(self._last_work):
            self._laps[index][lanes.index] += 1
        if index in self._facts.work:
            self._new_work.pop(lanes, None)
            self._new_work[lanes] = index
            if not lanes.is_kept or len(self._new_work) > _MOST_NEW_WORK:
                self._enter_work()

    def _enter_work(self) -> None:
        for lanes, index in self._new_work.items():
            is_all = lanes.size == len(self._last_work)
            self._last_work[slice(None) if is_all else lanes.index] = index
        self._new_work.clear()

    def at_barrier(self, lanes: LaneSet) -> None:
        batch, blocks = self._batch, lanes.by_block.keys
        if not batch.has_exits or (self._alive[blocks] == batch.alive_in_block[blocks]).all():
            return
        self._alive[blocks] = batch.alive_in_block[blocks]
        self._enter_work()
        everyone = batch.geometry.everyone
        is_gone = np.isin(everyone.block, blocks) & ~self._is_judged
        is_gone[lanes.index] = False
        self._is_judged |= is_gone
        went_round = is_gone & np.isin(self._last_work, list(self._facts.beyond(batch.instruction)))
        if loop := self._facts.barrier_loops.get(batch.instruction):
            # Whoever has finished the lap that the others are in has skipped their barrier.
            laps, waiting = self._laps[loop[-1]], np.zeros(batch.geometry.blocks, np.int32)
            np.maximum.at(waiting, lanes.block, laps[lanes.index])
            is_ahead = laps > waiting[everyone.block]
            went_round |= is_gone & is_ahead & np.isin(self._last_work, loop)
        culprits = went_round if went_round.any() else is_gone
        first = int(np.argmax(culprits))
        block = everyone.block[first]
        threads = name_threads(everyone.thread[culprits & (everyone.block == block)])
        waiter = int(np.searchsorted(lanes.block, block))
        if went_round.any():
            work = self._facts.work[int(self._last_work[first])]
            message = f"{threads} of the block went round this barrier, which the others wait at"
            notes = [Note("they carried on here", work.position), *work.call_notes()]
            batch.report(batch.fault(FaultKind.BARRIER_DIVERGENCE, message, waiter, notes))
            return
        actor = batch.actor(waiter)
        message = (
            f"{threads} of block {actor.block} of kernel '{actor.kernel}' returned before this "
            "block barrier; the manual leaves open what the hardware then does"
        )
        batch.runtime.reporter.doubt(batch.fault(FaultKind.BARRIER_DIVERGENCE, message, waiter))
