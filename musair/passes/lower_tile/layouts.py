"""The layouts that tiles take in registers.

All extents are powers of two, so a place in a tile is a set of *bits*, each known by its stride in
the row-major tile. A layout gives each bit to the thread number or to the element number.
"""

from collections.abc import Callable, Iterable, Sequence
from math import prod

from musair.hardware.layouts import Layout
from musair.hardware.targets import LANE_GROUP

Shape = tuple[int, ...]
Bits = tuple[int, ...]
# Maps each bit of one tile to the bit of another that it becomes, or to 0 if there is none.
Renaming = Callable[[int], int]

# How many neighbouring elements a thread holds, so that it can use wide accesses.
RUN = 8
# The memory system moves this many bytes at once. Assumed, as for other GPUs.
_SECTOR_BYTES = 32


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


def blocked(shape: Shape, along: int | None, threads: int) -> Layout:
    """Short runs along one axis, by default the last, dealt out to neighbouring threads."""
    along = len(shape) - 1 if along is None else along
    axes = [along, *(axis for axis in reversed(range(len(shape))) if axis != along)]
    order = [bit for axis in axes for bit in bits_of(shape, axis)]
    run = log2(min(RUN, shape[along], max(prod(shape) // threads, 1)))
    return make_layout(shape, order[run : run + log2(threads)], threads)


def is_coalesced(layout: Layout, along: int, element_bytes: int) -> bool:
    """Whether a warp's accesses use whole sectors, if memory is contiguous along that axis."""
    near: Sequence[int] = layout.element_strides + layout.thread_strides[: log2(LANE_GROUP)]
    sector = bits_of(layout.shape, along)[: log2(min(_SECTOR_BYTES // element_bytes, RUN))]
    return all(bit in near for bit in sector)
