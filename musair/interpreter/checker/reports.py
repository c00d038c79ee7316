"""Turns two unordered accesses into a report that a person can act on."""

from typing import NamedTuple

from musair.diagnostics import Actor, Fault, FaultKind, Note
from musair.dialects import ref
from musair.flat.control_flow import Instruction
from musair.hardware.targets import LANE_GROUP, SQUAD_THREADS
from musair.interpreter.batch import Batch
from musair.interpreter.checker.journal import forgotten
from musair.interpreter.checker.manners import BLOCK_SCOPED, IN_FLIGHT, VOLATILE, WRITES, Manner
from musair.interpreter.checker.order import Timeline
from musair.interpreter.checker.stamps import ACTOR_MASK, TIME_SHIFT, FirstActor, block_of, kind_of
from musair.interpreter.checker.volatiles import is_volatile
from musair.runtime.memory import Allocation
from musair.runtime.stream_reports import describe

# For each asynchronous actor: what it is called, and what ends its ownership.
_ASYNCHRONOUS = {
    FirstActor.LOAD: (
        "a TME load on async barrier {}",
        "a load owns its bytes until a wait for its phase: this warp must wait itself, or come "
        "after a warp that did",
    ),
    FirstActor.STORE_READ: (
        "a TME store of warp {}",
        "a store owns its source until its warp commits and waits; others must come after that",
    ),
    FirstActor.STORE_WRITE: (
        "a TME store of warp {}",
        "a store owns its destination until its warp flushes L2; other warps must come after that",
    ),
    FirstActor.MULTIPLY: (
        "a matrix instruction of squad {}",
        "it owns its operands until each of the squad's four warps has waited for it; this must "
        "come after all four waits",
    ),
}
# How many threads an actor stands for.
_THREADS = {
    FirstActor.THREAD: 1,
    FirstActor.STORE_READ: LANE_GROUP,
    FirstActor.STORE_WRITE: LANE_GROUP,
    FirstActor.MULTIPLY: SQUAD_THREADS,
}
_THREAD_COPY = (
    "a copy owns its bytes until its own thread waits for its group; any other thread needs a "
    "barrier after that wait"
)


class Party(NamedTuple):
    manner: Manner
    stamp: int


def _verb(manner: Manner, instruction: Instruction) -> str:
    verb = "write" if manner in WRITES else "read"
    if manner is Manner.VOLATILE_UPDATE:
        return "volatile update"
    if is_volatile(instruction):
        return f"volatile {verb}"
    if manner in BLOCK_SCOPED:
        return f"block-scoped atomic {verb}"
    return f"atomic {verb}" if manner in (Manner.ATOMIC_READ, Manner.ATOMIC_WRITE) else verb


def _missing_order(later: int, earlier: int) -> str:
    if block_of(later) != block_of(earlier):
        return (
            "only a fence followed by an atomic, which the other block reads, orders two blocks; "
            "the fence must release, and the scope of all three must include both blocks"
        )
    if kind_of(earlier) in _ASYNCHRONOUS:
        return _ASYNCHRONOUS[kind_of(earlier)][1]
    if kind_of(later) in _ASYNCHRONOUS:
        return "a block barrier or an async barrier must come between the access and this op"
    if (later & ACTOR_MASK) // LANE_GROUP == (earlier & ACTOR_MASK) // LANE_GROUP:
        return "lockstep orders nothing: a warp sync or a block barrier must come between them"
    return "no block barrier, and no other synchronisation of the two warps, comes between them"


def _ways_out(later: Party, earlier: Party, earlier_op: Instruction) -> list[str]:
    manners = {later.manner, earlier.manner}
    if earlier_op.op_class is ref.CopyAsyncOp and (
        earlier.manner in IN_FLIGHT or block_of(later.stamp) == block_of(earlier.stamp)
    ):
        return [_THREAD_COPY]
    missing = _missing_order(later.stamp, earlier.stamp)
    if manners & {Manner.READ, Manner.WRITE}:
        return [missing]
    if Manner.VOLATILE_UPDATE in manners and manners <= WRITES:
        return ["volatile does not make a load and a store one step; use an atomic"]
    if not manners & VOLATILE:
        return ["a block-scoped atomic is not atomic between blocks; give both a wider scope"]
    rule = "volatile is not atomic: it serves only to poll a flag, or between the steps of a warp"
    return [rule] if later.stamp >> TIME_SHIFT == earlier.stamp >> TIME_SHIFT else [rule, missing]


def progress_notes(timeline: Timeline, *events: tuple[str, int]) -> list[Note]:
    """How far the actors of some stamps had got, if any was in a loop. Each has a name."""
    times = [timeline.start_of(stamp >> TIME_SHIFT) for _, stamp in events]
    if not any(
        timeline.instruction_at(time) in timeline.journals.milestones.loops for time in times
    ):
        return []
    notes: list[Note] = []
    for (what, stamp), time in zip(events, times, strict=True):
        first, instruction = kind_of(stamp), timeline.instruction_at(time)
        number, block = (stamp & ACTOR_MASK) - first, block_of(stamp)
        if (journal := timeline.journals.of(block)) is None:
            notes.append(forgotten(what, instruction))
        elif first is FirstActor.LOAD:
            notes += journal.notes(what, instruction, time, block, range(FirstActor.LOAD), number)
        else:
            threads = range(number * _THREADS[first], (number + 1) * _THREADS[first])
            notes += journal.notes(what, instruction, time, block, threads)
    return notes


def _actor(batch: Batch, stamp: int, instruction: Instruction) -> Actor:
    thread = None if kind_of(stamp) in _ASYNCHRONOUS else stamp & ACTOR_MASK
    return batch.actor_at(block_of(stamp), thread, instruction.position)


def left_in_flight(batch: Batch, timeline: Timeline, stamp: int, what: str, way_out: str) -> Fault:
    copy = timeline.instruction_at(stamp >> TIME_SHIFT)
    actor = _actor(batch, stamp, copy)
    message = (
        f"block {actor.block} of kernel '{actor.kernel}' may end while this {what} is in flight; "
        f"{way_out}"
    )
    notes = [] if actor.thread is None else [Note(f"in {describe(actor)}", copy.position)]
    notes += [*copy.call_notes(), *progress_notes(timeline, (f"this {what}", stamp))]
    return Fault(FaultKind.ASYNC_HAZARD, message, copy.position, notes, actors=[actor])


def race(
    batch: Batch, timeline: Timeline, buffer: Allocation, offset: int, size: int, *parties: Party
) -> Fault:
    """`parties` are the current access and the earlier one."""
    actors, names, verbs, is_hazard = [], [], [], False
    instructions = [timeline.instruction_at(party.stamp >> TIME_SHIFT) for party in parties]
    for (manner, stamp), instruction in zip(parties, instructions, strict=True):
        first, agent = kind_of(stamp), ""
        if first in _ASYNCHRONOUS:
            agent = f"{_ASYNCHRONOUS[first][0].format((stamp & ACTOR_MASK) - first)} in "
        elif instruction.op_class is ref.CopyAsyncOp:
            agent = "an asynchronous copy of "
        is_hazard |= bool(agent)
        actors.append(_actor(batch, stamp, instruction))
        names.append(agent + describe(actors[-1]))
        verbs.append(_verb(manner, instruction))
    (later, earlier), position = parties, instructions[0].position
    place, element = buffer.place(offset, size)
    other = f"{'an' if verbs[1].startswith('a') else 'a'} {verbs[1]}"
    this, that = f"this {verbs[0]}", f"the {verbs[1]}"
    return Fault(
        FaultKind.ASYNC_HAZARD if is_hazard else FaultKind.RACE,
        f"{verbs[0]} of {place} in {buffer.space} memory is not ordered with {other}",
        position,
        [
            Note(f"{this} is by {names[0]}", position),
            *instructions[0].call_notes(),
            Note(f"{that} is by {names[1]}", instructions[1].position),
            *instructions[1].call_notes(),
            *progress_notes(timeline, (this, later.stamp), (that, earlier.stamp)),
            *(Note(text, position) for text in _ways_out(later, earlier, instructions[1])),
        ],
        actors=actors,
        buffer=buffer.name,
        element=element,
    )
