"""Says which work is unordered, and what would order it."""

from musair.diagnostics import Actor, Fault, FaultKind, Note
from musair.runtime.footprints import Site
from musair.runtime.memory import Allocation

# An access, with the number of its thread.
Party = tuple[Site, int]


def describe(actor: Actor) -> str:
    block = f"block {actor.block} of kernel '{actor.kernel}'"
    return block if actor.thread is None else f"thread {actor.thread} of {block}"


def _actors(*parties: Party) -> list[Actor]:
    return [site.identify(number, site.position) for site, number in parties if site.identify]


def _name(party: Party) -> str:
    work = party[0].work
    name = next(map(describe, _actors(party)), work.description)
    return f"{name} in {work.stream.name}" if work.stream else name


def _remedy(later: Site, earlier: Site) -> Note:
    if all(each.work.stream and each.work.stream.is_branch for each in (later, earlier)):
        message = "no edge of a graph orders the two: add one, or an event where they are captured"
        return Note(message, later.position)
    events = "record an event after it and wait for that, or " if later.work.stream else ""
    return Note(f"nothing waits for that work: {events}synchronize its stream", later.position)


def _origin(site: Site) -> list[Note]:
    notes = site.call_notes()
    if site.work.launched_at:
        notes.append(Note(f"{site.work.description} was launched here", site.work.launched_at))
    return notes


def _unordered(
    allocation: Allocation, message: str, later: Party, earlier: Party, act: str
) -> Fault:
    notes = _origin(later[0])
    notes += Note(f"the {act} was by {_name(earlier)}", earlier[0].position), *_origin(earlier[0])
    if earlier[0].work.caveat:
        notes.append(Note(earlier[0].work.caveat, earlier[0].position))
    return Fault(
        FaultKind.RACE,
        message,
        later[0].position,
        [*notes, _remedy(later[0], earlier[0])],
        actors=_actors(later, earlier),
        buffer=allocation.name,
    )


def race(allocation: Allocation, offset: int, size: int, later: Party, earlier: Party) -> Fault:
    place, element = allocation.place(offset, size)
    act, other = later[0].act, earlier[0].act
    message = f"{act} of {place} by {_name(later)} races with an earlier {other}"
    fault = _unordered(allocation, message, later, earlier, other)
    fault.element = element
    return fault


def early_free(allocation: Allocation, free: Site, earlier: Party) -> Fault:
    where = f"in {free.work.stream.name}" if free.work.stream else "by the host"
    other = earlier[0].act
    message = f"the free of {allocation.describe()} {where} races with an earlier {other}"
    return _unordered(allocation, message, (free, 0), earlier, other)


def use_before_allocation(allocation: Allocation, use: Party, birth: Site) -> Fault:
    message = f"{_name(use)} may use {allocation.describe()} before it is allocated"
    return _unordered(allocation, message, use, (birth, 0), "allocation")
