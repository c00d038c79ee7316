"""Turns two unordered accesses into a report that a person can act on."""

from typing import NamedTuple

from musair.diagnostics import Actor, Fault, FaultKind, Note
from musair.hardware.targets import LANE_GROUP
from musair.interpreter.batch import Batch
from musair.interpreter.checker.order import Timeline
from musair.interpreter.checker.stamps import ACTOR_MASK, TIME_SHIFT, FirstActor, block_of, kind_of
from musair.runtime.memory import Allocation
from musair.runtime.shadow import AccessKind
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


class Party(NamedTuple):
    kind: AccessKind
    stamp: int


def _missing_order(later: int, earlier: int) -> str:
    if block_of(later) != block_of(earlier):
        return "only a fence followed by an atomic, which the other block reads, orders two blocks"
    if kind_of(earlier) in _ASYNCHRONOUS:
        return _ASYNCHRONOUS[kind_of(earlier)][1]
    if kind_of(later) in _ASYNCHRONOUS:
        return "a block barrier or an async barrier must come between the access and this op"
    if (later & ACTOR_MASK) // LANE_GROUP == (earlier & ACTOR_MASK) // LANE_GROUP:
        return "lockstep orders nothing: a warp sync or a block barrier must come between them"
    return "no block barrier, and no other synchronisation of the two warps, comes between them"


def race(
    batch: Batch, timeline: Timeline, buffer: Allocation, offset: int, size: int, *parties: Party
) -> Fault:
    """`parties` are the current access and the earlier one."""
    actors: list[Actor] = []
    names = []
    instructions = [timeline.instruction_at(party.stamp >> TIME_SHIFT) for party in parties]
    for (_, stamp), instruction in zip(parties, instructions, strict=True):
        first, number = kind_of(stamp), (stamp & ACTOR_MASK) - kind_of(stamp)
        thread = None if first in _ASYNCHRONOUS else number
        actors.append(batch.actor_at(block_of(stamp), thread, instruction.position))
        agent = f"{_ASYNCHRONOUS[first][0].format(number)} in " if thread is None else ""
        names.append(agent + describe(actors[-1]))
    (kind, stamp), (earlier_kind, earlier_stamp) = parties
    is_hazard = any(actor.thread is None for actor in actors)
    place, element = buffer.place(offset, size)
    other = f"{'an' if earlier_kind.value.startswith('a') else 'a'} {earlier_kind.value}"
    return Fault(
        FaultKind.ASYNC_HAZARD if is_hazard else FaultKind.RACE,
        f"{kind.value} of {place} in {buffer.space} memory is not ordered with {other}",
        instructions[0].position,
        [
            Note(f"this {kind.value} is by {names[0]}", instructions[0].position),
            *instructions[0].call_notes(),
            Note(f"the {earlier_kind.value} is by {names[1]}", instructions[1].position),
            *instructions[1].call_notes(),
            Note(_missing_order(stamp, earlier_stamp), instructions[0].position),
        ],
        actors=actors,
        buffer=buffer.name,
        element=element,
    )
