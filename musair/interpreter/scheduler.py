"""Runs one batch: always the earliest basic block that has runnable lanes, for all of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property

import numpy as np

from musair.flat.control_flow import Edge
from musair.interpreter.batch import OUT_OF_TURN, YIELDED, Batch
from musair.interpreter.lanes import Cohort, Held, LaneSet, merge
from musair.interpreter.progress import Progress
from musair.interpreter.routine import Code, Routine
from musair.interpreter.semantics.warps import WarpSync, sync_across_ops
from musair.interpreter.shuffling import Shuffler
from musair.interpreter.stretches import Stretch, common_edge
from musair.interpreter.values import Value
from musair.runtime.arrays import Array, distinct
from musair.upstream import cf

# A loop that polls nothing still yields this often, in case it spins on a plain read.
_ITERATIONS_PER_TURN = 4096
# Waiting cohorts keep old values alive, so a long queue is merged.
_LONGEST_QUEUE = 8
# But lanes that leave a loop a few at a time would be merged again and again. They let go of the
# values of other lanes instead.
_LONGEST_READY_QUEUE = 256
# When compare-and-swaps fail this many times for each success, fewer blocks are let to compete.
_TOLERABLE_RETRIES = 8

Queue = defaultdict[int, list[Cohort]]


class Outcome(Enum):
    FINISHED = auto()
    # It can go on only if another batch changes memory.
    STUCK = auto()
    # It has polled for long, so other batches get a turn.
    PAUSED = auto()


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
        self._iterations: defaultdict[int, int] = defaultdict(int)
        everyone = batch.geometry.everyone
        parameters = routine.flat.basic_blocks[0].parameters
        values = {
            register: Held(routine.contracted(register, value), everyone)
            for register, value in zip(parameters, arguments, strict=True)
        }
        self._ready[0].append(Cohort(everyone, values))
        self._shuffler = shuffler
        # The warps whose turn comes once no others can run.
        self._later_turns: list[Array] = []
        if shuffler:
            self._deal()

    @cached_property
    def _progress(self) -> Progress:
        return Progress(self.routine.flat, self.routine.dtypes)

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
                    batch.reached.clear()
                    return outcome
                continue
            index = min(ready)
            cohorts = ready.pop(index)
            if batch.is_holding:
                cohorts = self._runnable(index, cohorts)
            if cohorts:
                self._advance(code := self.routine.codes[index], cohorts, goes_on=not shuffler)
                batch.check_time()
                if shuffler and shuffler.deals_again(after_meeting=code.gate is not None):
                    self._deal()

    def _enqueue(self, queue: Queue, index: int, cohort: Cohort) -> None:
        waiting = queue[index]
        waiting.append(cohort)
        if len(waiting) <= _LONGEST_QUEUE:
            return
        if queue is self._ready and len(waiting) < _LONGEST_READY_QUEUE:
            waiting[-1] = cohort.apart_from(waiting[0])
        else:
            waiting[:] = [merge(waiting, self.routine.dtypes)]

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
        if not cohorts[0].values:
            # Lanes that only have to return are cheaper to join than to ask set by set.
            cohorts = [merge(cohorts, self.routine.dtypes)]
        runnable = []
        for cohort in cohorts:
            held, free = cohort.split(self.batch.holds.take(cohort.lanes.warp) != 0)
            if held:
                self._enqueue(self._held, index, held)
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
        Stretch(self.batch, self.routine, self._registers, cohort).enter(code)
        self.batch.lanes = cohort.lanes
        self.batch.instruction = instruction = code.basic_block.instructions[0]
        return self.routine.values(self._registers, instruction.inputs)

    def _advance(self, code: Code, cohorts: list[Cohort], *, goes_on: bool = False) -> None:
        """If it `goes_on`, it also runs the basic blocks that would be chosen next anyway."""
        index = code.basic_block.index
        if index in self.parked:
            cohorts.append(self.parked.pop(index))
        cohort = merge(cohorts, self.routine.dtypes)
        if code.gate and self._may_wait(code, cohort.lanes):
            operands = self.operands_at(index, cohort)
            passing, waiting = cohort.split(code.gate.admit(self.batch, *operands))
            if waiting:
                self.parked[index] = waiting
            if not passing:
                return
            cohort, goes_on = passing, goes_on and not self.batch.is_holding
        self._run(code, cohort, min(self._ready, default=len(self.routine.codes)) if goes_on else 0)

    def _run(self, code: Code, cohort: Cohort, limit: int) -> None:
        """Stops where lanes part or wait, and before a basic block from `limit` on."""
        batch, registers, lanes = self.batch, self._registers, cohort.lanes
        stretch, observers = Stretch(batch, self.routine, registers, cohort), batch.observers
        stretch.enter(code)
        while True:
            basic_block, batch.lanes, yields = code.basic_block, lanes, False
            for observer in observers:
                observer.enter_block(basic_block, lanes)
            code.execute(batch, registers)
            edge: Edge | None = None
            if (end := basic_block.end) is None:
                edge = basic_block.edges[0]
                yields = basic_block.loop is not None and self._yields(code, lanes)
            elif basic_block.edges:
                edge = common_edge(code, selector := registers[end.operands[0]])
                if edge is None and type(selector) is np.ndarray:
                    edge = self._without_parting(code, stretch, selector, limit)
                batch.instruction = end
            if edge is None:
                self._leave(code, stretch.end(code.handed_on))
                return
            target = edge.target
            if (
                yields
                or target.index >= limit
                or batch.phases_ended
                or batch.holds_lifted
                or (target.is_blocking and self._may_wait(self.routine.codes[target.index], lanes))
            ):
                self._follow(edge, stretch.end({*edge.arguments, *target.live_in}), yields=yields)
                return
            if basic_block.loop:
                batch.check_time()
            code = stretch.jump(edge)

    def _without_parting(
        self, code: Code, stretch: Stretch, condition: Array, limit: int
    ) -> Edge | None:
        """Gets lanes that disagree past a small `if`, and gives the edge that is left for all."""
        if code.diamond and (edge := stretch.cross(code.diamond, condition, limit)):
            return edge
        has_news = self.batch.phases_ended or self.batch.holds_lifted
        if code.detour and code.detour.side.index < limit and not has_news:
            return stretch.visit(code.detour, condition)
        return None

    def _may_wait(self, code: Code, lanes: LaneSet) -> bool:
        is_open = code.gate is not None and code.gate.admits_everyone
        return not is_open or lanes is not self.batch.geometry.everyone

    def _leave(self, code: Code, cohort: Cohort) -> None:
        """By a return, or by a branch at which the lanes may part."""
        batch, basic_block = self.batch, code.basic_block
        assert basic_block.end is not None
        batch.instruction = basic_block.end
        if not basic_block.edges:
            if self._ready or self.parked or batch.is_holding:
                batch.exit(cohort.lanes)
            return
        (operand,) = self.routine.values(self._registers, basic_block.end.operands)
        selector = batch.taken_as_is(operand, "in a branch")
        if basic_block.end.op_class is cf.ConditionalBranchOp:
            halves = cohort.lanes.split(selector, code)
            for edge, lanes in zip(basic_block.edges, halves, strict=True):
                if lanes:
                    self._follow(edge, Cohort(lanes, cohort.values))
            return
        choice = np.zeros(len(selector), np.int64)
        for number, case in enumerate(code.cases, 1):
            choice[selector == case] = number
        for number in distinct(choice):
            lanes, _ = cohort.lanes.split(choice == number, code)
            assert lanes is not None
            self._follow(basic_block.edges[number], Cohort(lanes, cohort.values))

    def _yields(self, code: Code, lanes: LaneSet) -> bool:
        """At the latch of a loop."""
        batch = self.batch
        if code.polls:
            if not code.sweeps or self._shuffler or self._is_contended():
                return True
            if not self._progress.skips_round(batch.grid.look(), lanes.size):
                return True
            batch.swaps_won = batch.swaps_lost = 0
            return False
        self._iterations[code.basic_block.index] += 1
        return self._iterations[code.basic_block.index] % _ITERATIONS_PER_TURN == 0

    def _is_contended(self) -> bool:
        return self.batch.swaps_lost > _TOLERABLE_RETRIES * self.batch.swaps_won > 0

    def _follow(self, edge: Edge, cohort: Cohort, *, yields: bool = False) -> None:
        target, values = edge.target, cohort.values
        carried = {register: values[register] for register in target.live_in}
        for parameter, argument in zip(target.parameters, edge.arguments, strict=True):
            carried[parameter] = values[argument]
        if yields:
            self.batch.hold(cohort.lanes.by_warp.keys, YIELDED)
        self._enqueue(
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
        if self.parked and self._sync_across_ops():
            return None
        if not self.yielded and not self._deferred:
            return Outcome.STUCK if self.parked else Outcome.FINISHED
        progress = self._progress
        has_changed = progress.begin_round(self.batch.grid.look())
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
        elif self._is_contended():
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
                self._enqueue(self._deferred, index, staying)
            if going:
                batch.lift(going.lanes.by_warp.keys, YIELDED)
                self._ready[index].append(going)
