"""Accesses whose items are known by index, so that no address is ever computed for each lane."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from musair.runtime.arrays import Array, Runs, item_type, lowest_bit


class Places:
    """An item for each of several lanes: `shift + index`. No index is outside `low` to `high`.

    It belongs to one set of lanes. Accesses that differ only by a common offset share it.
    """

    __slots__ = ("are_distinct", "cover", "high", "index", "is_kept", "low", "shift", "step")

    def __init__(self, index: Array, shift: int, high: int) -> None:
        self.index = index
        self.shift = shift
        self.low, self.high = 0, high
        self.is_kept = False
        # Kept places of which these are some, their lanes, and how much later their first item is.
        self.cover: tuple[Places, Array, int] | None = None
        # By how much the indices go up from lane to lane, or 0 if they do not go up evenly.
        self.step = 0
        first, last = index.item(0), index.item(-1)
        step = index.item(1) - first
        is_plausible = step > 0 and last - first == step * (len(index) - 1)
        if is_plausible and not np.count_nonzero(index[1:] - index[:-1] != step):
            self.step, self.low, self.high = step, first, last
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
            if places is None:
                self._items = np.array([first])
            else:
                self._items = places.index + first if first else places.index
        return self._items

    def _slice(self, places: Places) -> slice:
        return slice(self.first + places.low, self.first + places.high + 1, places.step)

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
        elif self.size <= 8:
            self.put(self._typed(memory), int.from_bytes(bytes([byte]) * self.size))
        else:
            super().fill(memory, byte)


class VectorRuns(Runs):
    """For each lane and each of `steps`, the item that many after the lane's in `lowest`."""

    __slots__ = ("lowest", "steps")

    def __init__(self, lowest: PlacedRuns, steps: list[int]) -> None:
        self.lowest = lowest
        self.steps = steps
        self.size = self.alignment = lowest.size
        self._items = None

    @property
    def starts(self) -> Array:  # type: ignore[override]
        return self.items() * self.size

    def items(self) -> Array:
        if self._items is None:
            self._items = (np.array(self.steps)[:, None] + self.lowest.items()).T
        return self._items

    def elements(self) -> Iterator[PlacedRuns]:
        places, first = self.lowest.places, self.lowest.first
        return (PlacedRuns(places, first + step, self.size) for step in self.steps)


class TileRuns(Runs):
    """Runs at `offsets`, which are (1 or lanes, runs), within the slices that start at `slices`."""

    __slots__ = ("_starts", "high", "low", "offsets", "slices")
    _starts: Array | None

    def __init__(self, offsets: Array, slices: Array, size: int, alignment: int) -> None:
        self.offsets = offsets
        self.slices = slices
        self.size = size
        self.alignment = lowest_bit(size | alignment)
        # The bytes of a slice that any of them may touch.
        self.low, self.high = offsets.item(offsets.argmin()), offsets.item(offsets.argmax()) + size
        self._items = self._starts = None

    @property
    def starts(self) -> Array:  # type: ignore[override]
        if self._starts is None:
            self._starts = self.offsets + self.slices[:, None]
        return self._starts

    def items(self) -> Array:
        if self._items is None:
            shift = self.size.bit_length() - 1
            self._items = (self.offsets >> shift) + (self.slices >> shift)[:, None]
        return self._items


class RowRuns(Runs):
    """Whole rows, which are (lanes, rows), seen as runs of a smaller size one after another."""

    __slots__ = ("_rows",)

    def __init__(self, rows: Runs, size: int) -> None:
        self._rows = rows
        self.size = size
        self.alignment = min(size, rows.alignment)
        self._items = None

    @property
    def starts(self) -> Array:  # type: ignore[override]
        firsts = self._rows.starts
        return (firsts[..., None] + np.arange(0, self._rows.size, self.size)).reshape(
            len(firsts), -1
        )

    def read(self, memory: Array) -> Array:
        return np.ascontiguousarray(self._rows.read(memory)).view(item_type(self.size))
