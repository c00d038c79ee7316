"""The block barrier, meetings of warps and squads, and async barriers."""

from collections.abc import Iterator

import numpy as np

from musair.diagnostics import FaultKind
from musair.dialects import ref
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields, op_of
from musair.interpreter.batch import WAITING, Batch
from musair.interpreter.lanes import LaneSet, Partition
from musair.interpreter.semantics.table import EVERYONE, Gate, Run, direct, semantics
from musair.interpreter.values import Undefined, Value, pick, plain, spoiled, spread, uniform
from musair.runtime.arrays import Array, distinct


@semantics(ref.BarrierOp)
class _BlockBarrier(Gate):
    fault_kind = FaultKind.BARRIER_DIVERGENCE
    admits_everyone = True

    def __init__(self, instruction: Instruction) -> None:
        super().__init__(instruction)
        self._fields = Fields(instruction)

    def admit(self, batch: Batch, /, *operands: Value) -> Array:
        if batch.lanes is batch.geometry.everyone:
            return EVERYONE
        blocks = batch.lanes.by_block
        needed = batch.alive_in_block[blocks.keys]
        if (first := self._fields(operands)["threads"]) is not None:
            count = pick(batch.defined(first, "as a number of threads"), blocks.starts)
            needed = np.minimum(needed, count)
        is_complete = blocks.sizes >= needed
        return EVERYONE if is_complete.all() else blocks.to_lanes(is_complete)

    def describe(self, batch: Batch, /, *operands: Value) -> str:
        return "at this block barrier"

    def __call__(self, batch: Batch, /, *operands: Value) -> Value:
        lanes = batch.lanes
        for observer in batch.observers:
            observer.block_barrier(lanes)
        batch.settle_buffers()
        if not self.instruction.results:
            return None
        predicate, blocks = self._fields(operands)["predicate"], lanes.by_block

        def count(votes: Array) -> Array:
            votes = spread(votes, lanes.size).astype(np.int32)
            return blocks.to_lanes(np.add.reduceat(votes, blocks.starts, dtype=np.int32))

        if type(predicate) is Undefined:
            return spoiled(count(plain(predicate)), count(predicate.mask) != 0, [predicate])
        return count(predicate)


class Meeting(Gate):
    """An op that all of an aligned run of `threads` threads must reach."""

    threads: int

    def _runs(self, lanes: LaneSet) -> Partition:
        key = "runs", self.threads
        if key not in lanes.tables:
            lanes.tables[key] = Partition.of(lanes.index - lanes.thread % self.threads)
        runs: Partition = lanes.tables[key]
        return runs

    def admit(self, batch: Batch, /, *operands: Value) -> Array:
        runs = self._runs(batch.lanes)
        if len(runs.keys) * self.threads == batch.lanes.size:
            return EVERYONE
        return runs.to_lanes(runs.sizes == self.threads)

    def describe(self, batch: Batch, /, *operands: Value) -> str:
        arrived = self._runs(batch.lanes).sizes[0]
        return f"at an op that needs all of an aligned run of {self.threads}, but has {arrived}"


@semantics(ref.MeetOp)
class _Meet(Meeting):
    def __init__(self, instruction: Instruction) -> None:
        super().__init__(instruction)
        self.threads = op_of(instruction, ref.MeetOp).threads.value.data


def of_warps(batch: Batch, warps: LaneSet, value: Value) -> Array:
    """An operand of a once-per-warp op, for `warps`, which are leaders of the current lanes."""
    if type(value) is not Undefined and len(value) == 1:
        return np.asarray(value, np.int64).repeat(warps.size)
    lanes, batch.lanes = batch.lanes, warps
    values = batch.defined(pick(value, warps.positions), "as an operand")
    batch.lanes = lanes
    return values.astype(np.int64).repeat(warps.size // len(values))


def _turns(batch: Batch, *operands: Value) -> Iterator[tuple[LaneSet, list[Array]]]:
    for warps in batch.lanes.turns:
        yield warps, [of_warps(batch, warps, operand) for operand in operands]


@direct(ref.PhaseInitOp)
def _initialize(batch: Batch, barrier: Value, count: Value, *phase: Value) -> None:
    for warps, values in _turns(batch, barrier, count, *(phase or [uniform(0)])):
        batch.phases.initialize(warps, *values)


@direct(ref.PhaseArriveOp)
def _arrive(batch: Batch, barrier: Value) -> Value:
    bits = np.zeros(len(batch.holds), np.int32)
    for warps, (ids,) in _turns(batch, barrier):
        bits[warps.warp] = batch.phases.arrive(warps, ids)
    by_warp = batch.lanes.by_warp
    seen = bits[by_warp.keys]
    return seen[:1] if (seen == seen[0]).all() else by_warp.to_lanes(seen)


@direct(ref.PhaseExpectOp)
def _expect(batch: Batch, barrier: Value, count: Value) -> None:
    for warps, values in _turns(batch, barrier, count):
        batch.phases.expect(warps, *values)


@direct(ref.PhaseRetireOp)
def _give_back(batch: Batch, barrier: Value, count: Value) -> None:
    for warps, values in _turns(batch, barrier, count):
        batch.phases.give_back(warps, *values)


@semantics(ref.PhaseWaitOp)
class _PhaseWait(Gate):
    fault_kind = FaultKind.DEADLOCK
    waits_for_phase = True

    def admit(self, batch: Batch, /, *operands: Value) -> Array:
        lanes = batch.lanes
        warps = lanes.leaders
        is_over = batch.phases.may_pass(warps, *(of_warps(batch, warps, o) for o in operands))
        if is_over.all():
            return EVERYONE
        batch.hold(warps.warp[~is_over], WAITING)
        return lanes.by_warp.to_lanes(is_over)

    def describe(self, batch: Batch, /, *operands: Value) -> str:
        warps = batch.lanes.leaders
        ids = distinct(of_warps(batch, warps, operands[0]))
        return "for " + ", or ".join(batch.phases.describe(warps.block[0], each) for each in ids)

    def __call__(self, batch: Batch, /, *operands: Value) -> None:
        warps = batch.lanes.leaders
        batch.phases.end_wait(warps, of_warps(batch, warps, operands[0]))
        batch.lift(warps.warp, WAITING)
        batch.settle_buffers()


@semantics(ref.CommitOp)
def _commit(instruction: Instruction) -> Run:
    queue = op_of(instruction, ref.CommitOp).queue.data

    def run(batch: Batch) -> None:
        for observer in batch.observers:
            observer.commit(batch.lanes.leaders, queue)

    return run


@semantics(ref.DrainOp)
def _drain(instruction: Instruction) -> Run:
    op = op_of(instruction, ref.DrainOp)
    queue, pending = op.queue.data, None if op.pending is None else op.pending.value.data

    def run(batch: Batch) -> None:
        for observer in batch.observers:
            observer.drain(batch.lanes.leaders, queue, pending)

    return run
