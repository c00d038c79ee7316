"""Merges the loops of a kernel into axes, and gives each axis a tile size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from musair.tensor_graph.index import Index, Variable, product

# Elements per block: enough to give each of a few warps several of them.
_MAP_ELEMENTS = 1024
# A row of this length stays in registers between the passes of a softmax.
_REDUCE_ELEMENTS = 4096
# A run of this many elements makes full use of a memory transaction.
_COALESCED = 32
_MOST_TILE_AXES = 3


@dataclass(eq=False)
class Axis:
    """Loops that count as one, the outermost first. With a tile of 1, a block takes one step."""

    loops: list[Variable]
    tile: int = 1

    @property
    def extent(self) -> Index:
        return product(loop.extent for loop in self.loops)


@dataclass
class Tiling:
    """Blocks share out the rows. Each block runs over all the columns."""

    rows: list[Axis]
    columns: list[Axis] = field(default_factory=list)
    order: list[Axis] = field(default_factory=list)
    """The axes with tiles, in the order that they have in every tile."""


def power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 1).bit_length()


def step_in(address: Index, loop: Variable) -> int:
    """Roughly how far a step of `loop` moves in memory."""
    return abs(address.split(loop)[0].estimate)


def by_stride(loops: Iterable[Variable], address: Index) -> list[Variable]:
    return sorted(loops, key=lambda loop: (-step_in(address, loop), loop.key))


def contiguous(addresses: Iterable[Index], outer: Variable, inner: Variable) -> bool:
    """Whether merging the two loops keeps each address linear that is so now."""
    strides = ((address.stride(outer), address.stride(inner)) for address in addresses)
    return all(a is None or b is None or a == b * inner.extent for a, b in strides)


def merge(loops: Sequence[Variable], joins: Callable[[Variable, Axis], bool]) -> list[Axis]:
    """Makes axes, from the inside out. `joins` says whether a loop may go around an axis."""
    axes: list[Axis] = []
    for loop in reversed(loops):
        if axes and joins(loop, axes[0]):
            axes[0].loops.insert(0, loop)
        else:
            axes.insert(0, Axis([loop]))
    return axes


def _share_out(wishes: Iterable[tuple[Axis, int, int]]) -> None:
    """Grows each axis in turn, up to a size of its own and a number of elements in all."""
    tiled: dict[Axis, None] = {}
    elements = 1
    for axis, largest, budget in wishes:
        room = budget // (elements // axis.tile)
        size = min(power_of_two(axis.extent.estimate), largest, room)
        if size > axis.tile and (axis in tiled or len(tiled) < _MOST_TILE_AXES):
            elements, axis.tile = elements // axis.tile * size, size
            tiled[axis] = None


def _fastest(axes: Sequence[Axis], address: Index) -> Axis | None:
    moving = [axis for axis in axes if step_in(address, axis.loops[-1])]
    return min(moving, key=lambda axis: step_in(address, axis.loops[-1]), default=None)


def tile_loops(
    rows: Sequence[Variable], columns: Sequence[Variable], stores: list[Index], loads: list[Index]
) -> Tiling:
    """Tiles an elementwise kernel or, given columns, a reduction, so that accesses coalesce."""
    addresses = stores + loads
    widest = max(loads if columns and loads else stores, key=lambda each: len(each.variables))

    def joins(loop: Variable, axis: Axis) -> bool:
        return contiguous(addresses, loop, axis.loops[0])

    outer = merge(by_stride(rows, stores[0]), joins)
    inner = merge(by_stride(columns, widest), joins)
    budget = _REDUCE_ELEMENTS if columns else _MAP_ELEMENTS
    full = [load for load in loads if load.variables >= {*rows, *columns}]
    fastest = [_fastest(outer + inner, each) for each in (widest, *full)]
    # A transpose, or a reduction across rows, has two axes that need a run of their own.
    runs = [axis for axis in dict.fromkeys(fastest) if axis]
    if runs == inner[-1:] or (not columns and len(runs) == 1):
        runs = []
    _share_out(
        [
            *((axis, _COALESCED, budget) for axis in runs),
            *((axis, budget, budget) for axis in reversed(inner)),
            *((axis, _MAP_ELEMENTS, _MAP_ELEMENTS) for axis in reversed(outer)),
        ]
    )
    tiled = [axis for axis in outer + inner if axis.tile > 1]
    return Tiling(outer, inner, sorted(tiled, key=lambda axis: axis is fastest[0]))
