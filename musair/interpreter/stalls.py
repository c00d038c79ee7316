"""Explains why a launch cannot go on: who waits for what."""

from typing import NamedTuple

import numpy as np

from musair.diagnostics import Fault, FaultKind, Note
from musair.flat.control_flow import Instruction
from musair.interpreter.lanes import Cohort, LaneSet, run_starts
from musair.interpreter.scheduler import Scheduler

_MAX_RANGES = 4
# When threads wait in several ways, the first of these is the cause of the others.
_PRECEDENCE = (FaultKind.DEADLOCK, FaultKind.WARP_MISUSE, FaultKind.BARRIER_DIVERGENCE)
_SUMMARIES = {
    FaultKind.DEADLOCK: "no thread can go on",
    FaultKind.WARP_MISUSE: "only some of the threads that must execute this op together reach it",
    FaultKind.BARRIER_DIVERGENCE: "threads wait at different block barriers",
}


class _Wait(NamedTuple):
    kind: FaultKind
    instruction: Instruction
    lanes: LaneSet
    text: str


def name_threads(threads: np.ndarray) -> str:
    """Such as "threads 0-31, 64", for sorted linear thread numbers."""
    starts = run_starts(threads - np.arange(len(threads)))
    ends = [*(starts[1:] - 1), -1]
    ranges = [
        f"{threads[a]}-{threads[b]}" if threads[a] != threads[b] else f"{threads[a]}"
        for a, b in zip(starts, ends, strict=True)
    ]
    listed = ", ".join(ranges[:_MAX_RANGES]) + (", ..." if len(ranges) > _MAX_RANGES else "")
    return f"threads {listed}" if len(threads) > 1 else f"thread {listed}"


def _in_block(cohort: Cohort, block: int) -> Cohort | None:
    lanes, _ = cohort.lanes.split(cohort.lanes.block == block)
    return Cohort(lanes, cohort.values) if lanes else None


def _waits_in(scheduler: Scheduler, block: int) -> list[_Wait]:
    waits = []
    for index, cohort in sorted(scheduler.parked.items()):
        code = scheduler.routine.codes[index]
        if code.gate and (part := _in_block(cohort, block)):
            text = code.gate.describe(scheduler.batch, *scheduler.operands_at(index, part))
            waits.append(
                _Wait(code.gate.fault_kind, code.basic_block.instructions[0], part.lanes, text)
            )
    for index, cohorts in sorted(scheduler.yielded.items()):
        loop = next(
            s.loop for s in scheduler.routine.flat.basic_blocks if s.loop and s.loop[0] == index
        )
        basic_blocks = scheduler.routine.flat.basic_blocks[loop.start : loop.stop]
        branch = next((s.end for s in basic_blocks if s.end), None)
        instruction = branch or next(
            (instruction for s in basic_blocks for instruction in s.instructions),
            scheduler.batch.instruction,
        )
        for part in filter(None, (_in_block(cohort, block) for cohort in cohorts)):
            text = "in a loop whose iterations change nothing"
            if part.lanes.size < _alive_in_warps(scheduler, part.lanes):
                text += "; the lanes of a warp share a program counter, so the rest cannot go on"
            waits.append(_Wait(FaultKind.DEADLOCK, instruction, part.lanes, text))
    return waits


def _alive_in_warps(scheduler: Scheduler, lanes: LaneSet) -> int:
    everyone = scheduler.batch.geometry.everyone
    is_alive = scheduler.batch.alive_in_group[everyone.group] & everyone.bit != 0
    return int(np.count_nonzero(is_alive & np.isin(everyone.warp, lanes.by_warp.keys)))


def explain_stall(schedulers: list[Scheduler], unstarted: int, resident: int) -> Fault:
    """`schedulers` are all stuck. `unstarted` blocks had no room beside `resident` others."""
    candidates = []
    for scheduler in schedulers:
        polling = {
            b for cs in scheduler.yielded.values() for c in cs for b in c.lanes.by_block.keys
        }
        parked = {b for cohort in scheduler.parked.values() for b in cohort.lanes.by_block.keys}
        # A block that polls may only be waiting for one that is stuck by itself.
        candidates += [(b in polling, int(b), scheduler) for b in sorted(polling | parked)]
    is_polling, block, scheduler = min(candidates, key=lambda each: each[0])
    waits = _waits_in(scheduler, block)
    cause = min(waits, key=lambda wait: _PRECEDENCE.index(wait.kind))
    notes = []
    for wait in waits:
        verb = "wait" if wait.lanes.size > 1 else "waits"
        notes.append(
            Note(f"{name_threads(wait.lanes.thread)} {verb} {wait.text}", wait.instruction.position)
        )
        notes += wait.instruction.call_notes()
    batch = scheduler.batch
    if exited := batch.geometry.threads - int(batch.alive_in_block[block]):
        notes.append(Note(f"{exited} threads of the block have exited", cause.instruction.position))
    if is_polling and unstarted:
        message = f"{unstarted} blocks have not started, as only {resident} are resident at once"
        notes.append(Note(message, cause.instruction.position))
    batch.instruction, batch.lanes = cause.instruction, cause.lanes
    actor = batch.actor(0)
    message = f"{_SUMMARIES[cause.kind]}, in block {actor.block} of kernel '{actor.kernel}'"
    return Fault(cause.kind, message, cause.instruction.position, notes, actors=[actor])
