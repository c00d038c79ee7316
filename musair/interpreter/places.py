"""Accesses whose items are known by index, so that no address is ever computed for each lane."""

from __future__ import annotations

import numpy as np

from musair.runtime.arrays import Array, Runs, item_type


class Places:
    """An item for each of several lanes: `shift + index`, with each index from 0 to `high`.

    It belongs to one set of lanes. Accesses that differ only by a common offset share it.
    """

    __slots__ = ("are_distinct", "high", "index", "is_kept", "shift", "step")

    def __init__(self, index: Array, shift: int, high: int) -> None:
        self.index = index
        self.shift = shift
        self.high = high
        self.is_kept = False
        # By how much the indices go up from lane to lane, or 0 if they do not go up evenly.
        self.step = 0
        first, last = index.item(0), index.item(-1)
        step = index.item(1) - first
        if step > 0 and last - first == step * (len(index) - 1):
            self.step = 0 if np.count_nonzero(index[1:] - index[:-1] != step) else step
        # False until it is known.
        self.are_distinct = self.step > 0


class PlacedRuns(Runs):
    """Aligned items, at `first` plus each index of `places`, or with none, all at `first`."""

    __slots__ = ("_starts", "first", "places")
    _starts: Array | None

    def __init__(self, places: Places | None, first: int, size: int) -> None:
        self.places = places
        self.first = first
        self.size = self.alignment = size
        self._items = self._starts = None

    @property
    def starts(self) -> Array:  # type: ignore[override]
        if self._starts is None:
            self._starts = self.items() * self.size
        return self._starts

    def items(self) -> Array:
        if self._items is None:
            places, first = self.places, self.first
            self._items = np.array([first]) if places is None else places.index + first
        return self._items

    def span(self) -> tuple[int, int]:
        """No item is below the first of these numbers, or above the second."""
        places, first = self.places, self.first
        if places is None:
            return first, first
        if places.step:
            return first + places.index.item(0), first + places.index.item(-1)
        return first, first + places.high

    def _slice(self, places: Places) -> slice:
        index, first = places.index, self.first
        return slice(first + index.item(0), first + index.item(-1) + 1, places.step)

    def take(self, items: Array) -> Array:
        """From an array with an entry for each item."""
        places, first = self.places, self.first
        if places is None:
            return items[first : first + 1].copy()
        if places.step:
            return items[self._slice(places)].copy()
        return items[first:].take(places.index) if first >= 0 else items.take(self.items())

    def put(self, items: Array, values: Array | int) -> None:
        places, first = self.places, self.first
        if places is None:
            items[first : first + 1] = values
        elif places.step:
            items[self._slice(places)] = values
        elif first >= 0:
            items[first:][places.index] = values
        else:
            items[self.items()] = values

    def _typed(self, memory: Array) -> Array:
        return np.ndarray((len(memory) // self.size,), item_type(self.size), memory)

    def read(self, memory: Array) -> Array:
        return self.take(self._typed(memory))

    def write(self, memory: Array, values: Array) -> None:
        self.put(self._typed(memory), values)

    def fill(self, memory: Array, byte: int) -> None:
        if self.places is None:
            memory[self.first * self.size : (self.first + 1) * self.size] = byte
        else:
            super().fill(memory, byte)
