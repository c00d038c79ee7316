"""Keeps a launch or call that a fault has cut short from causing more reports."""

from collections.abc import Iterable

import numpy as np

from musair.runtime.arrays import Array, distinct
from musair.runtime.memory import DEFINED, AddressSpace, Source


def _words(data: Array) -> Array:
    return data[: len(data) // 8 * 8].view(np.uint64)


def define_reachable(memory: AddressSpace, arguments: Iterable[bytes]) -> None:
    """Takes all memory that the work could have written as written.

    Pointers are found as a conservative garbage collector finds them: any aligned word of an
    argument, of a variable or of memory already reached may be one.
    """
    live = (each for each in (*memory.live.values(), *memory.adopted) if not each.is_freed)
    allocations = sorted(live, key=lambda each: each.base)
    if all(each.defined is None for each in allocations):
        return
    starts = np.array([each.base for each in allocations], np.uint64)
    ends = starts + np.array([each.size for each in allocations], np.uint64)
    unread = [np.frombuffer(each, np.uint8) for each in arguments]
    unread += (each.data for each in allocations if each.source is Source.STATIC)
    reached: set[int] = set()
    while unread:
        words = _words(unread.pop())
        words = words[(starts[0] <= words) & (words <= ends[-1])]
        found = np.searchsorted(starts, words, "right") - 1
        for number in set(distinct(found[words <= ends[found]]).tolist()) - reached:
            reached.add(number)
            allocation = allocations[number]
            unread.append(allocation.data)
            if allocation.defined is not None:
                allocation.defined.fill(DEFINED)
                allocation.settle()
