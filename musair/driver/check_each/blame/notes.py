"""The words for how the launches of two runs differ."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from musair.diagnostics import Note
from musair.dialects.musa import PointerType
from musair.driver.check_each.blame.recording import Point, Recording
from musair.driver.check_each.blame.rerun import name_of
from musair.driver.check_each.blame.search import Difference
from musair.driver.check_each.blame.writers import Element, element_name, writer_notes
from musair.runtime.arrays import portable
from musair.runtime.formats import format_of
from musair.runtime.launch_buffers import LaunchBuffer
from musair.runtime.launch_events import LaunchEvent, Moment

_MOST_LISTED = 8


def _launch(event: LaunchEvent) -> str:
    return f"launch {event.number} (kernel '{event.kernel}')"


def _kernels(recording: Recording) -> str:
    runs = [(name, len([*run])) for name, run in groupby(e.kernel for e in recording.launches)]
    words = [f"'{name}'" + (f" {count} times" if count > 1 else "") for name, count in runs]
    if len(words) > _MOST_LISTED:
        return f"{', '.join(words[:_MOST_LISTED])}, ... ({len(recording.launches)} launches)"
    return ", ".join(words) or "none"


def _buffers(event: LaunchEvent) -> str:
    named = [f"'{each.name}' ({each.type_text})" for each in event.buffers]
    return ", ".join(named) or "no buffers"


def gap_notes(old: Recording, new: Recording, points: Sequence[Point]) -> Iterator[Note]:
    """Why some launches have no counterpart, if any has none."""
    paired = {point.new.event.number for point in points}
    if len(paired) == len(old.launches) == len(new.launches):
        return
    if [each.kernel for each in old.launches] != [each.kernel for each in new.launches]:
        said = f"the kernels were {_kernels(old)}, and are {_kernels(new)}"
        yield Note(f"the launches no longer correspond: {said}")
        return
    event = next(each for each in new.launches if each.number not in paired)
    had, has = (_buffers(side.launches[event.number]) for side in (old, new))
    said = f"the launches no longer correspond: {_launch(event)} has {has}, and had {had}"
    if event.number in old.overlapping | new.overlapping:
        said = f"{_launch(event)} cannot be compared, since it takes turns with another"
    elif event.number in old.straying | new.straying:
        said = f"{_launch(event)} cannot be compared, since it follows pointers that lie in memory"
    yield Note(said, event.position)


def _name(buffer: LaunchBuffer) -> str:
    own, whole = f"'{buffer.name}'", name_of(buffer.allocation)
    return own if whole in (own, None) else f"{own} (the host's {whole})"


def layout_note(point: Point, buffer: LaunchBuffer) -> Note:
    event = point.new.event
    said = f"{event.moment} {_launch(event)}, {_name(buffer)} has the same values"
    return Note(f"{said} in another order, so it is not compared", event.position)


def _settings(event: LaunchEvent) -> dict[str, object]:
    """What a launch is given beside its buffers."""
    launch = event.launch
    settings: dict[str, object] = {"grid": launch.grid, "block": launch.block}
    for parameter, packed in zip(
        launch.kernel.op.body.blocks[0].args, launch.arguments, strict=True
    ):
        if parameter.name_hint and not isinstance(parameter.type, PointerType):
            format = format_of(parameter.type)
            if format.dtype.itemsize == len(packed) and not format.shape:
                value = portable(np.frombuffer(packed, format.dtype))[0]
                settings[f"argument '{parameter.name_hint}'"] = str(value)
    return settings


def _changed_settings(point: Point) -> Iterator[Note]:
    old, new = _settings(point.old.event), _settings(point.new.event)
    if changed := [
        f"{k} is {new[k]}, and was {old[k]}" for k in new if old.get(k, new[k]) != new[k]
    ]:
        yield Note(f"its {'; its '.join(changed)}", point.new.event.position)


def _other_buffer(old: LaunchBuffer, new: LaunchBuffer, recording: Recording) -> str | None:
    """Says so if the launch is given other memory. A name that is new may only replace the old."""
    was, given = old.allocation, new.allocation
    names = {buffer.allocation.name for event in recording.launches for buffer in event.buffers}
    if was.name != given.name and given.name in names:
        return f"it is given '{given.name}' there, and was given '{was.name}'"
    if was.name == given.name and old.start != new.start:
        return f"it starts at byte {new.start} of '{given.name}', and did at byte {old.start}"
    return None


def difference_notes(
    old: Recording, new: Recording, points: Sequence[Point], number: int, found: Difference
) -> Iterator[Note]:
    """`found` is at the point of this number."""
    right, wrong = points[number - 1] if number else None, points[number]
    event, element, buffer = wrong.new.event, found.element, found.new.buffer
    index = found.new.index_of(element)
    got, was = (portable(each.values)[*index] for each in (found.new, found.old))
    place = f"the first difference is {event.moment} {_launch(event)}, in {_name(buffer)}"
    if not {point.new.event.number for point in points}.issuperset(range(event.number)):
        place = f"where the launches correspond, {place}"
    if index:
        place += f": {found.total} of {found.new.values.size} elements differ"
        place += f"; the first that reaches the result is {index}"
    yield Note(f"{place}: got {got!s}, was {was!s}", event.position)
    if found.is_within_tolerance:
        message = "that is within the tolerance, but later code makes a wrong result of it"
        yield Note(message, event.position)
    if event.moment is Moment.AFTER:
        yield from _changed_settings(wrong)
    if said := _other_buffer(found.old.buffer, buffer, old):
        yield Note(said, event.position)
        if event.moment is Moment.BEFORE:
            return
    since = (right.old.time, right.new.time) if right else (-1, -1)
    is_in_launch = event.moment is Moment.AFTER
    before = Element(old.subject, found.old.cell(element), since[0], wrong.old.time, is_in_launch)
    now = Element(new.subject, found.new.cell(element), since[1], wrong.new.time, is_in_launch)
    yield from writer_notes(element_name(index, f"'{buffer.name}'"), now, before)
