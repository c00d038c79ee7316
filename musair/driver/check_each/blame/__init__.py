"""Says where a wrong result comes from. Nothing imports this until a trial has failed."""

from collections.abc import Iterator

from musair.diagnostics import Fault, FaultKind, Mismatch, MusairError, Note, Timeout
from musair.driver.check_each.blame.notes import difference_notes, gap_notes, layout_note
from musair.driver.check_each.blame.recording import Point, Recording, TooLong, corresponding_points
from musair.driver.check_each.blame.rerun import Subject
from musair.driver.check_each.blame.results import unwritten_result, wrong_result
from musair.driver.check_each.blame.search import Search, is_rearranged
from musair.driver.check_each.trials import Trial
from musair.driver.check_each.version import Version


def blame(error: MusairError, trial: Trial, old: Version | None, new: Version) -> Iterator[Note]:
    """Notes for an error of `new` on a trial, which `old` has passed if there is such a version."""
    before, now = Subject(old, trial) if old else None, Subject(new, trial)
    try:
        if isinstance(error, Fault) and error.kind is FaultKind.UNINITIALIZED:
            yield from unwritten_result(error, before, now)
        elif isinstance(error, Mismatch):
            yield from _first_difference(before, now) if before else wrong_result(None, now)
    except Exception as failure:  # Such as a lack of memory. The finding itself stands.
        reason = failure.message if isinstance(failure, MusairError) else repr(failure)
        yield Note(f"the search for the cause has failed: {reason}")


def _first_difference(before: Subject, now: Subject) -> Iterator[Note]:
    arguments = now.trial.arguments
    try:
        old, new = Recording(before, arguments), Recording(now, arguments)
        if now.trial.wrong_elements(new.outputs):
            yield from _compare(old, new)
        return
    except TooLong:
        yield Note("the launches are too many, or their buffers too large, to be compared")
    except (Fault, Timeout):
        yield Note("the launches no longer correspond: the earlier ones fail on the new contents")
    yield from wrong_result(before, now)


def _compare(old: Recording, new: Recording) -> Iterator[Note]:
    points = corresponding_points(old, new)
    gaps = list(gap_notes(old, new, points))
    search = Search(old, new, points)
    place = search.first_point()
    if place < len(points) and not search.is_only_cause(place):
        # Then the launches that read such a buffer may well expect its new layout.
        contents = points[place].contents()
        if moved := [now.buffer for was, now in contents if is_rearranged(was, now)]:
            gaps.append(layout_note(points[place], moved[0]))
            points = [point.without({each.allocation for each in moved}) for point in points]
            search = Search(old, new, points)
            place = search.first_point()
    yield from gaps
    if place == len(points):
        since = -1, -1
        if points and not gaps and all(point.is_whole for point in points):
            yield Note("no launch leaves a wrong value in its buffers, so the cause is on the host")
            since = points[-1].old.time, points[-1].new.time
        yield from wrong_result(old.subject, new.subject, since)
        return
    is_only_cause = search.is_only_cause(place)
    # Work may have moved between this launch and one that is new or gone.
    is_sure = is_only_cause or not _is_beside_gap(old, new, points, points[place])
    if is_sure and (found := search.first_element(place)):
        yield from difference_notes(old, new, points, place, found)
        if is_only_cause:
            return
        yield Note("later code differs too: with the earlier values put back, the result is wrong")
    yield from wrong_result(old.subject, new.subject)


def _is_beside_gap(old: Recording, new: Recording, points: list[Point], point: Point) -> bool:
    """Whether the launch before it or after it has no counterpart."""
    for side, recording in (("old", old), ("new", new)):
        paired = {-1, len(recording.launches)} | {getattr(p, side).event.number for p in points}
        number = getattr(point, side).event.number
        if not {number - 1, number + 1} <= paired:
            return True
    return False
