"""The arithmetic of layouts.

All extents are powers of two, so a place in a tile is a set of *bits*, each known by its stride in
the row-major tile. A layout gives each bit to the thread number or to the element number.
"""

from collections.abc import Callable, Iterable
from math import prod

from musair.hardware.layouts import Layout

Shape = tuple[int, ...]
Bits = tuple[int, ...]
# Maps each bit of one tile to the bit of another that it becomes, or to 0 if there is none.
Renaming = Callable[[int], int]


def log2(number: int) -> int:
    return number.bit_length() - 1


def bits_of(shape: Shape, axis: int) -> Bits:
    """The bits of the coordinate along `axis`, lowest first."""
    inner = prod(shape[axis + 1 :])
    return tuple(inner << place for place in range(log2(shape[axis])))


def coordinate_weights(shape: Shape, axis: int) -> dict[int, int]:
    """What each bit adds to the coordinate along `axis`."""
    return {bit: 1 << place for place, bit in enumerate(bits_of(shape, axis))}


def renaming(source: Shape, result: Shape, axes: Iterable[tuple[int, int]]) -> Renaming:
    """From `source` to `result`, given the pairs of axes that correspond."""
    table = {
        old: new
        for old_axis, new_axis in axes
        for old, new in zip(bits_of(source, old_axis), bits_of(result, new_axis), strict=False)
    }
    return lambda bit: table.get(bit, 0)


def make_layout(shape: Shape, thread_bits: Iterable[int], threads: int) -> Layout:
    """All other bits number the elements. Threads beyond `thread_bits` hold copies."""
    taken = tuple(thread_bits)
    spare = (0,) * (log2(threads) - len(taken))
    rest = (1 << place for place in range(log2(prod(shape))))
    return Layout(shape, taken + spare, tuple(bit for bit in rest if bit not in taken))


def renamed(layout: Layout, shape: Shape, rename: Renaming) -> Layout:
    """The layout of a related tile, in which each thread holds the elements that correspond."""
    return make_layout(shape, map(rename, layout.thread_strides), layout.threads)


def without_axis(shape: Shape, axis: int) -> tuple[Shape, Renaming]:
    kept = [each for each in range(len(shape)) if each != axis]
    result = tuple(shape[each] for each in kept)
    return result, renaming(shape, result, zip(kept, range(len(kept)), strict=True))


def reduced_layout(layout: Layout, axis: int) -> Layout:
    """Every thread that held part of a row holds its result."""
    return renamed(layout, *without_axis(layout.shape, axis))
