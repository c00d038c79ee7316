"""The option `shuffle`: a seeded choice among the orders that a GPU might run a kernel in.

Warps, and the lanes of an atomic, are dealt into a few turns and not put in single file, so that
an op still works on thousands of lanes at once.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from musair.dialects import ref
from musair.interpreter.batch import Batch
from musair.interpreter.lanes import interleave
from musair.interpreter.routine import Routine
from musair.interpreter.values import Value, pick
from musair.runtime.arrays import Array

_TURNS = 4
# How often the warps are dealt anew: after an op at which they have met, and after any other.
_CHANCE_AFTER_MEETING, _CHANCE_ELSEWHERE = 1 / 2, 1 / 16


class Shuffler:
    """The choices of one launch."""

    def __init__(self, generator: np.random.Generator) -> None:
        self._generator = generator

    def below(self, count: int) -> int:
        return int(self._generator.integers(count))

    def turns(self, count: int) -> list[Array]:
        """Deals the numbers below `count` into turns, none of them empty and each one sorted."""
        if count <= 2 * _TURNS:
            turn = self._generator.integers(_TURNS, size=count)
        else:
            # Chance alone would always put a low number first and a high one last.
            is_late = np.arange(count) < self.below(count)
            turn = 2 * self._generator.integers(_TURNS // 2, size=count) + is_late
        dealt = (np.flatnonzero(turn == each) for each in range(_TURNS))
        return [each for each in dealt if len(each)]

    def turns_of_warps(self, blocks: int, warps_per_block: int) -> list[Array]:
        """Half of the time, whole blocks run one after another."""
        if blocks == 1 or self.below(2):
            return self.turns(blocks * warps_per_block)
        warps = np.arange(blocks * warps_per_block).reshape(blocks, warps_per_block)
        return [warps[each].ravel() for each in self.turns(blocks)]

    def deals_again(self, *, after_meeting: bool) -> bool:
        chance = _CHANCE_AFTER_MEETING if after_meeting else _CHANCE_ELSEWHERE
        return self._generator.random() < chance

    def with_atomics_in_turns(self, routine: Routine) -> Routine:
        return routine.wrapped((ref.AtomicOp, ref.AtomicCasOp), self._run_in_turns)

    def _run_in_turns(self, run: Callable[..., Value], batch: Batch, *operands: Value) -> Value:
        """Each turn is an execution of its own, so the checker sees the order that memory does."""
        lanes, results = batch.lanes, []
        for positions in (turns := self.turns(lanes.size)):
            batch.lanes = lanes.subset(positions)
            results.append(run(batch, *(pick(each, positions) for each in operands)))
        batch.lanes = lanes
        return interleave(results, turns, lanes.size)
