"""Memory that a C++ program had before the device was given it.

That is registered memory and `__managed__` variables. Kernels work on a mirror of it.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from typing import Protocol

import numpy as np

from musair.runtime.arrays import Array
from musair.runtime.memory import Allocation


class ForeignMemory(Protocol):
    """The ordinary memory of a C++ program's process."""

    def read(self, address: int, count: int) -> Array:
        """Gives `count` bytes as an array of uint8."""

    def write(self, address: int, data: Array) -> None: ...

    def flip(self, address: int, bits: Array) -> None:
        """Inverts these bits, and leaves alone each byte that has none."""


class Mirrors:
    def __init__(self, foreign: ForeignMemory | None) -> None:
        self._foreign = foreign
        # Where each lies in the program.
        self.addresses: dict[Allocation, int] = {}
        self._sorted: list[Allocation] = []
        # Those that kernels have an address of.
        self.mapped: set[Allocation] = set()

    def add(self, allocation: Allocation, address: int) -> None:
        self.addresses[allocation] = address
        insort(self._sorted, allocation, key=self.addresses.__getitem__)

    def remove(self, allocation: Allocation) -> None:
        self._sorted.remove(allocation)
        self.mapped.discard(allocation)
        del self.addresses[allocation]

    def within(self, low: int, high: int) -> list[Allocation]:
        """Those that have any of the program's bytes from `low` up to `high`."""
        if not self._sorted:
            return []
        first = bisect_right(self._sorted, low, key=lambda each: self.addresses[each] + each.size)
        return self._sorted[first : bisect_left(self._sorted, high, key=self.addresses.__getitem__)]

    def fetch(self, allocation: Allocation, start: int, size: int) -> None:
        """Brings a part of an allocation up to date, if it is a mirror."""
        if self._foreign and (address := self.addresses.get(allocation)):
            allocation.data[start : start + size] = self._foreign.read(address + start, size)

    def store(self, allocation: Allocation, start: int, size: int) -> None:
        if self._foreign and (address := self.addresses.get(allocation)):
            self._foreign.write(address + start, allocation.data[start : start + size])

    def begin_turn(self) -> dict[Allocation, Array]:
        """Before a kernel runs. Gives what `end_turn` needs."""
        before = {}
        for each in self.mapped:
            self.fetch(each, 0, each.size)
            before[each] = each.data.copy()
        return before

    def end_turn(self, before: dict[Allocation, Array]) -> None:
        """The program's threads may have written other bytes meanwhile."""
        for each, bits in before.items():
            bits ^= each.data
            if self._foreign and len(changed := np.flatnonzero(bits)):
                first, last = int(changed[0]), int(changed[-1])
                self._foreign.flip(self.addresses[each] + first, bits[first : last + 1])
