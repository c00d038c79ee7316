"""Finds the difference between two runs that makes a result wrong, by experiment.

The program from before the pass is run again, and its buffers are given what the new program had
in them, up to some point. If its results are then still right, no difference up to that point is
the cause: it was rounding, padding, scratch, or something that later launches make up for.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from musair.diagnostics import Fault, Timeout
from musair.driver.check_each.blame.recording import Contents, Point, Recording
from musair.driver.compare import Comparison
from musair.runtime.arrays import Array, bits_of
from musair.runtime.launch_events import LaunchEvent

# A difference that is gone this many points later was a change that both its users agree on.
_LOOKAHEAD = 8


class Difference(NamedTuple):
    """`total` elements of a buffer differ, of which `element` is the first that matters."""

    old: Contents
    new: Contents
    element: int
    total: int
    is_within_tolerance: bool


def _first(start: int, end: int, holds: Callable[[int], bool]) -> int:
    """A number for which it holds, or else `end`, and before which it does not.

    Each question costs a run, and the answer is mostly `start`.
    """
    if start >= end or holds(start):
        return start
    return bisect_left(range(end), True, start + 1, key=holds)


def _has_same_buffers(event: LaunchEvent, recorded: LaunchEvent) -> bool:
    """Other data may take a run another way."""
    ours, theirs = ([(b.name, b.shape, b.dtype) for b in e.buffers] for e in (event, recorded))
    return event.kernel == recorded.kernel and ours == theirs


def _differing(old: Contents, new: Contents) -> Array:
    """The program could not depend on what was undefined."""
    differs = new.differs_from(old.values)
    return differs if old.undefined is None else np.asarray(differs & ~old.undefined)


def is_rearranged(old: Contents, new: Contents) -> bool:
    """Whether the buffer has the same values in other places."""
    ours, theirs = (bits_of(each.values).ravel() for each in (old, new))
    return not np.array_equal(ours, theirs) and np.array_equal(np.sort(ours), np.sort(theirs))


class Search:
    """Points go by their places in `points`. The one after the last is the end of the run."""

    def __init__(self, old: Recording, new: Recording, points: Sequence[Point]) -> None:
        self._old, self._new, self.points = old, new, points
        self._trial = new.subject.trial
        self._wrong = self._trial.wrong_elements(new.outputs)
        changed = (place for place, point in enumerate(points) if not point.is_unchanged())
        self._unchanged = next(changed, len(points))
        self._outputs_up_to = cache(self._transplanted)
        self.is_only_cause = cache(self._is_mended)

    def _transplanted(self, last: int, only: Sequence[Array] | None = None) -> list[Array]:
        """The old program's outputs, on the new contents up to `last`, or `only` some at that."""
        if last < self._unchanged:
            return self._old.outputs
        wanted = {point.old.key: point for point in self.points[self._unchanged : last + 1]}

        def transplant(event: LaunchEvent, _: int) -> None:
            point = wanted.get((event.number, event.moment))
            if point and _has_same_buffers(event, point.old.event):
                for number, (old, new) in enumerate(point.pairs):
                    mask = only[number] if only and point is self.points[last] else None
                    memory = event.launch.runtime.memory
                    point.new.contents[new].put_into(event.buffers[old], memory, mask)

        return self._old.subject.rerun(transplant).run(self._trial.arguments)

    def _is_mended(self, place: int) -> bool:
        """Whether the new program is right if it gets the old contents at this point."""
        point = self.points[place]

        def mend(event: LaunchEvent, _: int) -> None:
            if (event.number, event.moment) == point.new.key:
                for old, new in point.pairs:
                    memory = event.launch.runtime.memory
                    point.old.contents[old].put_into(event.buffers[new], memory, None)

        try:
            return not self._is_wrong(self._new.subject.rerun(mend).run(self._trial.arguments))
        except (Fault, Timeout):
            return False

    def _is_wrong(self, outputs: Sequence[Array]) -> bool:
        """In some element that is wrong after the pass."""
        found = self._trial.wrong_elements(outputs)
        return any((found[n] & mask).any() for n, mask in self._wrong.items() if n in found)

    def _is_wrong_at(self, place: int) -> bool:
        return self._is_wrong(self._outputs_up_to(place))

    def first_point(self) -> int:
        """The point from which on the buffers hold something that makes the result wrong."""
        start, end = self._unchanged, len(self.points)
        while (found := _first(start, end, self._is_wrong_at)) < end:
            if self.is_only_cause(found):
                break
            ahead = range(found + 1, min(found + 1 + _LOOKAHEAD, end))
            right = next((place for place in ahead if not self._is_wrong_at(place)), None)
            if right is None:
                break
            start = right + 1
        return found

    def _beyond_tolerance(self, point: Point, pair: int) -> Array:
        place = point.pairs[pair][0]
        old, new = point.old.contents[place], point.new.contents[point.pairs[pair][1]]
        if not (differs := _differing(old, new)).any():
            return differs

        def run(arguments: Sequence[Array]) -> list[Array]:
            found = Recording(self._old.subject, arguments).snapshots.get(point.old.key)
            is_alike = found and _has_same_buffers(found.event, point.old.event)
            return [found.contents[place].values if found and is_alike else old.values]

        tolerance = self._trial.settings.tolerance
        comparison = Comparison(run, self._trial.arguments, [old.values], tolerance)
        return comparison.wrong_elements(0, np.where(differs, new.values, old.values), old.values)

    def first_element(self, place: int) -> Difference | None:
        """Of those that differ at a point, the first that changes a wrong element of the result."""
        point = self.points[place]
        contents = list(point.contents())
        differing = [_differing(*each) for each in contents]
        masks = [self._beyond_tolerance(point, pair) for pair in range(len(contents))]
        is_all = all(map(np.array_equal, masks, differing))
        is_within = not (is_all or self._is_wrong(self._transplanted(place, masks)))
        masks = differing if is_within else masks
        ends = np.cumsum([0, *(mask.size for mask in masks)])
        elements = np.flatnonzero(np.concatenate([np.zeros(0, bool), *map(np.ravel, masks)]))
        if not len(elements):
            return None
        without = self._outputs_up_to(place - 1)

        def matters(count: int) -> bool:
            """Whether the elements up to this one do."""
            only = [
                mask & (np.arange(start, start + mask.size) <= elements[count]).reshape(mask.shape)
                for start, mask in zip(ends, masks, strict=False)
            ]
            found = self._transplanted(place, only)
            return any(
                found[n].shape != mask.shape
                or (bits_of(found[n]) != bits_of(without[n]))[mask].any()
                for n, mask in self._wrong.items()
            )

        element = int(elements[_first(0, len(elements) - 1, matters)])
        pair = int(np.searchsorted(ends, element, "right")) - 1
        count = int(np.count_nonzero(masks[pair]))
        return Difference(*contents[pair], element - int(ends[pair]), count, is_within)
