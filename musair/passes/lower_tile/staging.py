"""Tiles in shared memory: the operands of dots, and tiles on their way to another layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from musair.dialects import musa, simt
from musair.dialects.common.base import Mixed
from musair.dialects.musa import Space, size_of
from musair.dialects.musa.data_layout import round_up
from musair.dialects.simt.threads import DEFAULT_SHARED_ALIGNMENT
from musair.hardware.layouts import Layout
from musair.hardware.swizzle import NO_SWIZZLE, TILE_ALIGNMENT, Swizzle
from musair.passes.lower_tile.access import Access
from musair.passes.lower_tile.layouts import Shape, bits_of, log2
from musair.passes.lower_tile.shares import Share, ThreadCode, Weights
from musair.upstream import arith

# Rows that are this much longer than a power of two start in different banks.
SKEW_BYTES = 16


@dataclass(frozen=True)
class Staging:
    """How a matrix lies in shared memory: what each bit of each coordinate adds to the offset.

    `along` is set for the panels that TME can fill, and is their contiguous axis.
    """

    steps: tuple[tuple[int, ...], ...]
    swizzle: Swizzle = NO_SWIZZLE
    along: int | None = None

    @staticmethod
    def in_panels(shape: Shape, along: int, width: int, pitch: int) -> "Staging":
        """Panels of `width` columns, one after another, whose rows are `pitch` elements apart."""
        rows = shape[1 - along]
        down = tuple(pitch << place for place in range(log2(rows)))
        columns = (1 << place for place in range(log2(shape[along])))
        across = tuple(step if step < width else step // width * rows * pitch for step in columns)
        return Staging((down, across) if along else (across, down))

    @property
    def shape(self) -> Shape:
        return tuple(1 << len(steps) for steps in self.steps)

    @property
    def weights(self) -> dict[int, int]:
        return {
            bit: step
            for axis, steps in enumerate(self.steps)
            for bit, step in zip(bits_of(self.shape, axis), steps, strict=True)
        }

    def offset(self, *coordinates: int) -> int:
        return sum(
            step
            for coordinate, steps in zip(coordinates, self.steps, strict=True)
            for place, step in enumerate(steps)
            if coordinate >> place & 1
        )

    def transposed(self) -> "Staging":
        along = None if self.along is None else 1 - self.along
        return replace(self, steps=self.steps[::-1], along=along)


def allocate(
    code: ThreadCode, element: Attribute, count: int, label: str, swizzle: Swizzle = NO_SWIZZLE
) -> SSAValue:
    """A pointer to a new buffer. A swizzled one starts a period, so offsets can be swizzled."""
    alignment = None
    if swizzle.granularity:
        count = round_up(count, TILE_ALIGNMENT // size_of(element))
        alignment = swizzle.period
    type = MemRefType(element, [count], memory_space=Space.SHARED.memref_space)
    buffer = code.insert(simt.SharedOp(type, label=label, align=alignment))
    return code.pure(musa.PointerOfOp(buffer))


def _span(weights: Weights) -> int:
    return sum(weights.values()) + 1


def _linear(
    code: ThreadCode, start: SSAValue, element: Attribute, layout: Layout, weights: Weights
) -> Access:
    return Access.linear(code, start, element, layout, weights, DEFAULT_SHARED_ALIGNMENT)


def _swizzled(code: ThreadCode, offsets: Share, swizzle: Swizzle, size: int) -> Share:
    def constant(number: int) -> Share:
        return Share(code.value(number))

    lines = code.combine(
        arith.ShRUIOp, offsets, constant(log2(swizzle.line // swizzle.granularity))
    )
    flips = code.combine(
        arith.AndIOp, lines, constant((swizzle.stride - swizzle.granularity) // size)
    )
    return code.combine(arith.XOrIOp, offsets, flips)


def _first_holder(code: ThreadCode, layout: Layout) -> list[Share]:
    first = code.is_first_holder(layout)
    return [] if first is None else [Share(first)]


def stage(code: ThreadCode, share: Share, layout: Layout, staging: Staging, label: str) -> SSAValue:
    """Writes a tile to a new buffer, and gives a pointer to that."""
    weights, element = staging.weights, share.element
    start = allocate(code, element, _span(weights), label, staging.swizzle)
    if staging.swizzle.granularity:
        offsets = code.weighted(layout, weights)
        access = Access(start, _swizzled(code, offsets, staging.swizzle, size_of(element)))
    else:
        access = _linear(code, start, element, layout, weights)
    access.write(code, share, code.folded_with(arith.AndIOp, _first_holder(code, layout)))
    return start


def _exchange_weights(layout: Layout, order: Sequence[int], size: int) -> dict[int, int]:
    """Each thread's elements together, so that it writes them at once."""
    weights, step = {}, 1
    for place, bit in enumerate(order):
        if place == len(layout.element_strides) and step * size > 2 * SKEW_BYTES:
            step += SKEW_BYTES // size
        weights[bit] = step
        step *= 2
    return weights


def exchange(
    code: ThreadCode, share: Share, source: Layout, result: Layout, budget: int, label: str
) -> Share:
    """Moves a tile to another layout, in as many rounds as `budget` bytes make necessary."""
    element, size = share.element, size_of(share.element)
    order = [bit for bit in source.element_strides + source.thread_strides if bit]
    rounds = 1
    while prod(source.shape) * size > budget * rounds:
        rounds *= 2
    kept = len(order) - log2(rounds)
    weights = _exchange_weights(source, order[:kept], size)
    round_weights = {bit: 1 << place for place, bit in enumerate(order[kept:])}
    start = allocate(code, element, _span(weights), label)
    writer, reader = (_linear(code, start, element, each, weights) for each in (source, result))
    if rounds == 1:
        writer.write(code, share, code.folded_with(arith.AndIOp, _first_holder(code, source)))
        return reader.read(code, element)
    bits = result.element_strides

    def one_round(number: Mixed, so_far: Sequence[SSAValue]) -> list[SSAValue]:
        written, read = (
            code.combine(
                arith.CmpiOp, code.weighted(each, round_weights), Share(code.value(number)), "eq"
            )
            for each in (source, result)
        )
        mask = code.folded_with(arith.AndIOp, [written, *_first_holder(code, source)])
        writer.write(code, share, mask)
        return [code.arranged(reader.read(code, element, read, Share(so_far[0], bits)), bits)]

    zeros = code.arranged(Share(code.zero(element)), bits)
    return Share(code.loop((0, rounds, 1), [zeros], one_round)[0], bits)
