"""Finds races and hazards by happens-before, so also where the numbers come out right."""

from collections.abc import Callable
from functools import partial

from musair.flat.functions import FlatFunction
from musair.interpreter.batch import Batch
from musair.interpreter.checker.aliases import LaunchAliases
from musair.interpreter.checker.facts import KernelFacts
from musair.interpreter.checker.launches import LaunchChecker
from musair.interpreter.checker.restricted import RestrictedPointers
from musair.interpreter.checker.watcher import BatchChecker
from musair.interpreter.observer import Observer
from musair.runtime.device import Launch

# Makes the observer of a batch. It is given a weak proxy, which it may keep.
Watch = Callable[[Batch], Observer]


class KernelChecks:
    """The checks of one kernel, with what they can work out before it is launched."""

    def __init__(self, flat: FlatFunction) -> None:
        self._facts = KernelFacts(flat)
        self._pointers = RestrictedPointers(flat)
        self._promises = self._pointers.promises

    def watches(self, launch: Launch) -> list[Watch]:
        watches: list[Watch] = [partial(BatchChecker, LaunchChecker(launch, self._facts))]
        if not self._promises:
            return watches
        rivals = {each: found for each in self._promises if (found := each.rivals(launch))}
        if rivals:
            watches.append(LaunchAliases(self._pointers, rivals).watch)
        return watches
