"""The layouts that suit global memory and each engine."""

from collections.abc import Sequence
from math import prod

from musair.analysis.tiles.products import SIDES, Product
from musair.dialects.tile import EngineKind, SharedLayout
from musair.dialects.tile.bits import Shape, bits_of, log2, make_layout
from musair.hardware.layouts import Layout
from musair.hardware.targets import LANE_GROUP, SKEW_BYTES

# How many neighbouring elements a thread holds, so that it can use wide accesses.
RUN = 8
# The memory system moves this many bytes at once. Assumed, as for other GPUs.
_SECTOR_BYTES = 32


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


def register_block(product: Product, threads: int) -> tuple[int, int]:
    """The rows and columns of the sums that one thread has with FMA, as square as can be."""
    rows, columns = product.shape
    for _ in range(log2(threads)):
        if rows >= columns:
            rows = max(rows // 2, 1)
        else:
            columns //= 2
    return rows, columns


def result_layout(product: Product, threads: int) -> Layout:
    """Threads with FMA, and else teams of threads, split the longer side first."""
    part = product.engine.instruction or register_block(product, threads)
    rows, columns = (list(bits_of(product.shape, side)[log2(part[side]) :]) for side in SIDES)
    if product.engine.kind is EngineKind.FMA:
        return make_layout(product.shape, columns + rows, threads)
    teams: list[int] = []
    while (rows or columns) and len(product.lane_bits) + len(teams) < log2(threads):
        teams.append((rows if len(rows) >= len(columns) else columns).pop())
    return make_layout(product.shape, (*product.lane_bits, *sorted(teams)), threads)


def _grouped(product: Product, side: int, threads: int) -> SharedLayout:
    """[group][k][row], where a group is the rows of one thread, which reads several k at once."""
    extent, size = register_block(product, threads)[side], product.element_bytes(side)
    group = extent * product.size.k
    pitch = group + (SKEW_BYTES // size if group * size >= 8 * SKEW_BYTES else 0)
    rows = (1 << place for place in range(log2(product.shape[side])))
    across = tuple(row if row < extent else row // extent * pitch for row in rows)
    down = tuple(extent << place for place in range(log2(product.size.k)))
    return SharedLayout((down, across) if side else (across, down))


def operand_layout(product: Product, side: int, along: int, threads: int) -> SharedLayout:
    """`along` is the axis along which the operand's source is contiguous."""
    if product.engine.kind is EngineKind.FMA:
        return _grouped(product, side, threads)
    if product.engine.kind is EngineKind.SQMMA:
        return product.squad_operand(side, along)
    shape = product.operand_shape(side)
    pitch = shape[along] + SKEW_BYTES // product.element_bytes(side)
    return SharedLayout.in_panels(shape, along, shape[along], pitch)
