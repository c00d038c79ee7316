"""Reading and writing many runs of bytes at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# NumPy moves items of these types faster than raw bytes.
_WORDS: dict[int, np.dtype[Any]] = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def item_type(size: int) -> np.dtype[Any]:
    """A dtype whose items are `size` opaque bytes."""
    return _WORDS.get(size) or np.dtype((np.void, size))


def is_narrow_float(dtype: np.dtype[Any]) -> bool:
    """Whether NumPy itself lacks the type, as for bf16 and fp8."""
    return dtype.type.__module__ == "ml_dtypes"


def portable(array: Array) -> Array:
    """A `.npy` file cannot name bf16 or fp8. f32 holds their values exactly."""
    return array.astype(np.float32) if is_narrow_float(array.dtype) else array


def lowest_bit(number: int) -> int:
    return number & -number


def common_bits(values: Array) -> int:
    """The `or` of all values. Its lowest bit is the alignment that they share."""
    return int(np.bitwise_or.reduce(values, axis=None))


def distinct(values: Array) -> Array:
    """In order. Asked for no counts, NumPy imports `numpy.ma`, which slows the start."""
    return np.unique(values, return_counts=True)[0]


def bits_of(values: Array) -> Array:
    return values.view(item_type(values.itemsize))


def as_bytes(items: Array) -> Array:
    """Adds a last axis that runs over the bytes of each item."""
    return np.ascontiguousarray(items).view(np.uint8).reshape(*items.shape, items.itemsize)


def read_only_bytes(items: Array) -> Array:
    """In row-major order. They are copied only if they lie in another order, or are misaligned."""
    data = as_bytes(items if items.flags.aligned else items.copy()).ravel()
    data.flags.writeable = False
    return data


class Runs:
    """Runs of `size` bytes that start at the byte indices `starts`, an array of any shape."""

    __slots__ = ("_items", "alignment", "size", "starts")

    def __init__(self, starts: Array, size: int, alignment: int | None = None) -> None:
        """`alignment` is a number whose lowest bit divides every start, if the caller has one."""
        self.starts = starts
        self.size = size
        # The largest power of two that divides the size and every start.
        self.alignment = lowest_bit(
            size | (common_bits(starts) if alignment is None else alignment)
        )
        self._items: Array | None = None

    def items(self) -> Array:
        """The starts in units of the size, which must be the alignment."""
        if self._items is None:
            self._items = self.starts >> (self.size.bit_length() - 1)
        return self._items

    def cells(self, cell: int) -> Array:
        """The aligned cells that the runs cover, along a new last axis."""
        if cell == self.size:
            return self.items()[..., None]
        cells: Array = (self.starts >> (cell.bit_length() - 1))[..., None] + np.arange(
            self.size // cell
        )
        return cells

    def _view(self, memory: Array) -> tuple[Array, Array]:
        if self.alignment == self.size:
            count = len(memory) // self.size
            return np.ndarray((count,), item_type(self.size), memory), self.items()
        # One item at every byte, each overlapping the next.
        count = len(memory) - self.size + 1
        return np.ndarray((count,), item_type(self.size), memory, strides=(1,)), self.starts

    def read(self, memory: Array) -> Array:
        items, index = self._view(memory)
        if self.alignment != self.size:
            return items[index]
        # `take` is the faster, but would first transpose indices that are in Fortran order.
        return items.take(index) if index.flags.c_contiguous else items.take(index.T).T

    def write(self, memory: Array, values: Array) -> None:
        items, index = self._view(memory)
        items[index] = values

    def fill(self, memory: Array, byte: int) -> None:
        self.write(memory, np.full(self.size, byte, np.uint8).view(item_type(self.size)))
