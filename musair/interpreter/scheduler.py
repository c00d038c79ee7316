"""Runs one batch: always the earliest basic block that has runnable lanes, for all of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto

import numpy as np

from musair.flat.control_flow import Edge
from musair.interpreter.batch import OUT_OF_TURN, YIELDED, Batch
from musair.interpreter.lanes import Cohort, Held, merge
from musair.interpreter.progress import Progress
from musair.interpreter.routine import Code, Routine
from musair.interpreter.semantics.warps import WarpSync, sync_across_ops
from musair.interpreter.shuffling import Shuffler
from musair.interpreter.values import Value
from musair.runtime.arrays import Array, distinct
from musair.upstream import cf

# A loop that polls nothing still yields this often, in case it spins on a plain read.
_ITERATIONS_PER_TURN = 4096
# Waiting cohorts keep old values alive, so a long queue is merged.
_LONGEST_QUEUE = 8
# When compare-and-swaps fail this many times for each success, fewer blocks are let to compete.
_TOLERABLE_RETRIES = 8

Queue = defaultdict[int, list[Cohort]]


class Outcome(Enum):
    FINISHED = auto()
    # It can go on only if another batch changes memory.
    STUCK = auto()
    # It has polled for long, so other batches get a turn.
    PAUSED = auto()


def _enqueue(queue: Queue, index: int, cohort: Cohort) -> None:
    waiting = queue[index]
    waiting.append(cohort)
    if len(waiting) > _LONGEST_QUEUE:
        waiting[:] = [merge(waiting)]


def _entries(queue: Queue) -> Iterator[tuple[int, Cohort]]:
    return ((index, cohort) for index in sorted(queue) for cohort in queue[index])


class Scheduler:
    """Each lane that has not exited is in one cohort of one queue, keyed by its basic block."""

    def __init__(
        self,
        batch: Batch,
        routine: Routine,
        registers: list[Value],
        arguments: Sequence[Value],
        shuffler: Shuffler | None = None,
    ) -> None:
        self.batch = batch
        self.routine = routine
        self._registers = registers
        self._ready: Queue = defaultdict(list)
        # At a blocking op.
        self.parked: dict[int, Cohort] = {}
        # At the top of a loop, letting other warps run.
        self.yielded: Queue = defaultdict(list)
        # The same, but left out of the coming rounds.
        self._deferred: Queue = defaultdict(list)
        # Runnable, but other lanes of their warp wait or have yielded.
        self._held: Queue = defaultdict(list)
        self._iterations: Counter[int] = Counter()
        self._progress = Progress(routine.flat)
        everyone = batch.geometry.everyone
        parameters = routine.flat.basic_blocks[0].parameters
        values = {s: Held(v, everyone) for s, v in zip(parameters, arguments, strict=True)}
        self._ready[0].append(Cohort(everyone, values))
        self._shuffler = shuffler
        # The warps whose turn comes once no others can run.
        self._later_turns: list[Array] = []
        self._deal()

    def run(self) -> Outcome:
        batch, ready, shuffler = self.batch, self._ready, self._shuffler
        while True:
            if batch.lanes_exited or batch.phases_ended:
                self._release_parked()
            if batch.holds_lifted:
                batch.holds_lifted = False
                for index, cohort in _entries(self._held):
                    ready[index].append(cohort)
                self._held.clear()
            if not ready:
                if outcome := self._next_round():
                    return outcome
                continue
            index = min(ready)
            cohorts = ready.pop(index)
            if batch.is_holding:
                cohorts = self._runnable(index, cohorts)
            if cohorts:
                self._advance(code := self.routine.codes[index], cohorts)
                batch.check_time()
                if shuffler and shuffler.deals_again(after_meeting=code.gate is not None):
                    self._deal()

    def _deal(self) -> None:
        """Keeps most warps back. A batch that may be stuck is left to repeat itself."""
        batch, geometry = self.batch, self.batch.geometry
        if self._shuffler and not self._progress.is_quiet:
            first, *self._later_turns = self._shuffler.turns_of_warps(
                geometry.blocks, geometry.warps_per_block
            )
            for warps in self._later_turns:
                batch.hold(warps, OUT_OF_TURN)
            batch.lift(first, OUT_OF_TURN)

    def _runnable(self, index: int, cohorts: list[Cohort]) -> list[Cohort]:
        runnable = []
        for cohort in cohorts:
            warps = cohort.lanes.by_warp
            held, free = cohort.split(warps.to_lanes(self.batch.holds[warps.keys] != 0))
            if held:
                _enqueue(self._held, index, held)
            if free:
                runnable.append(free)
        return runnable

    def _release_parked(self) -> None:
        batch = self.batch
        exits, batch.lanes_exited, batch.phases_ended = batch.lanes_exited, False, False
        for index in sorted(self.parked):
            code = self.routine.codes[index]
            if code.gate and (exits or code.gate.waits_for_phase):
                self._advance(code, [])

    def operands_at(self, index: int, cohort: Cohort) -> list[Value]:
        """Makes a blocking op and `cohort` current, and gives the op's operands."""
        code = self.routine.codes[index]
        self._load(code, cohort)
        self.batch.instruction = instruction = code.basic_block.instructions[0]
        return [self._registers[register] for register in instruction.inputs]

    def _load(self, code: Code, cohort: Cohort) -> None:
        lanes, values = cohort
        self.batch.lanes, registers = lanes, self._registers
        for register in code.reads:
            registers[register] = values[register].on(lanes)

    def _advance(self, code: Code, cohorts: list[Cohort]) -> None:
        index = code.basic_block.index
        if index in self.parked:
            cohorts.append(self.parked.pop(index))
        cohort = merge(cohorts)
        if code.gate:
            operands = self.operands_at(index, cohort)
            passing, waiting = cohort.split(code.gate.admit(self.batch, *operands))
            if waiting:
                self.parked[index] = waiting
            if not passing:
                return
            cohort = passing
        self._load(code, cohort)
        (lanes, values), registers = cohort, self._registers
        for observer in self.batch.observers:
            observer.enter_block(code.basic_block, lanes)
        code.execute(self.batch, registers)
        for register in code.exports:
            values[register] = Held(registers[register], lanes)
        self._leave(code, cohort)

    def _leave(self, code: Code, cohort: Cohort) -> None:
        batch, basic_block = self.batch, code.basic_block
        if basic_block.end is None:
            self._follow(basic_block.edges[0], cohort, yields=self._yields(code))
            return
        batch.instruction = basic_block.end
        if not basic_block.edges:
            if self._ready or self.routine.blocks or batch.is_holding:
                batch.exit(cohort.lanes)
            return
        selector = batch.taken_as_is(self._registers[basic_block.end.operands[0]], "in a branch")
        if basic_block.end.op_class is cf.ConditionalBranchOp:
            for edge, lanes in zip(basic_block.edges, cohort.lanes.split(selector), strict=True):
                if lanes:
                    self._follow(edge, Cohort(lanes, cohort.values))
            return
        choice = np.zeros(len(selector), np.int64)
        for number, case in enumerate(code.cases, 1):
            choice[selector == case] = number
        for number in distinct(choice):
            lanes, _ = cohort.lanes.split(choice == number)
            assert lanes is not None
            self._follow(basic_block.edges[number], Cohort(lanes, cohort.values))

    def _yields(self, code: Code) -> bool:
        if code.polls or code.basic_block.loop is None:
            return code.polls
        self._iterations[code.basic_block.index] += 1
        return self._iterations[code.basic_block.index] % _ITERATIONS_PER_TURN == 0

    def _follow(self, edge: Edge, cohort: Cohort, *, yields: bool = False) -> None:
        target, values = edge.target, cohort.values
        carried = {register: values[register] for register in target.live_in}
        for parameter, argument in zip(target.parameters, edge.arguments, strict=True):
            carried[parameter] = values[argument]
        if yields:
            self.batch.hold(cohort.lanes.by_warp.keys, YIELDED)
        _enqueue(
            self.yielded if yields else self._ready, target.index, Cohort(cohort.lanes, carried)
        )

    def _sync_across_ops(self) -> bool:
        syncs = [i for i in sorted(self.parked) if isinstance(self.routine.codes[i].gate, WarpSync)]
        if len(syncs) < 2:
            return False
        waiting = [(self.parked[i].lanes, self.operands_at(i, self.parked[i])[0]) for i in syncs]
        if not sync_across_ops(self.batch, waiting):
            return False
        for index in syncs:
            self._advance(self.routine.codes[index], [])
        return True

    def _next_round(self) -> Outcome | None:
        """Nothing is runnable: lets the warps that have yielded go on, if that can help."""
        if self._later_turns:
            self.batch.lift(self._later_turns.pop(0), OUT_OF_TURN)
            return None
        if self._sync_across_ops():
            return None
        if not self.yielded and not self._deferred:
            return Outcome.STUCK if self.parked else Outcome.FINISHED
        progress = self._progress
        has_changed = progress.begin_round(self.batch.grid.changes)
        if not has_changed and not self._deferred:
            waiting = [*_entries(self.yielded), *_entries(self._held), *sorted(self.parked.items())]
            if progress.repeats(waiting):
                return Outcome.STUCK
        self._resume(has_changed)
        return Outcome.PAUSED if self.routine.polls and progress.should_pause() else None

    def _resume(self, has_changed: bool) -> None:
        batch = self.batch
        resumed = list(_entries(self.yielded))
        self.yielded.clear()
        last_lane = None
        if not has_changed or not resumed:
            resumed += _entries(self._deferred)
            self._deferred.clear()
        elif batch.swaps_lost > _TOLERABLE_RETRIES * batch.swaps_won > 0:
            # One winner a round makes the work quadratic in the number of lanes that compete.
            threads = batch.geometry.threads
            first = min(int(cohort.lanes.index[0]) for _, cohort in resumed) // threads
            last_lane = (first - -_TOLERABLE_RETRIES * batch.swaps_won // threads) * threads - 1
        batch.swaps_won = batch.swaps_lost = 0
        for index, cohort in resumed:
            going: Cohort | None = cohort
            if last_lane is not None and cohort.lanes.index[-1] > last_lane:
                going, staying = cohort.split(cohort.lanes.index <= last_lane)
                assert staying is not None
                _enqueue(self._deferred, index, staying)
            if going:
                batch.lift(going.lanes.by_warp.keys, YIELDED)
                self._ready[index].append(going)
