"""Tiles in shared memory: the operands of dots, and tiles on their way to another layout.

A buffer is rows of one pitch. Threads address it by row and column, and ask it for its pitch, so a
later pass can pad its rows by changing its type. The hardware fixes where TME and a swizzle put
each element, so those buffers are addressed from their start.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd, prod
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import Attribute, SSAValue

from musair.dialects import musa, simt
from musair.dialects.base import Mixed, memref_type
from musair.dialects.hints import SCRATCH
from musair.dialects.musa import Space, size_of
from musair.dialects.musa.data_layout import round_up
from musair.dialects.simt.threads import DEFAULT_SHARED_ALIGNMENT
from musair.dialects.tile import SharedLayout
from musair.dialects.tile.bits import log2
from musair.hardware.layouts import Layout
from musair.hardware.swizzle import NO_SWIZZLE, TILE_ALIGNMENT, Swizzle
from musair.hardware.targets import SKEW_BYTES
from musair.passes.distribute_tiles.access import FragmentAccess
from musair.passes.distribute_tiles.fragments import Fragment, ThreadCode, Weights
from musair.upstream import arith, memref


def _declare(
    element: Attribute, count: int, pitch: int, label: str, swizzle: Swizzle
) -> simt.SharedOp:
    """A swizzled buffer starts a period, so that offsets can be swizzled as addresses are."""
    alignment = None
    if swizzle.granularity:
        count = round_up(count, TILE_ALIGNMENT // size_of(element))
        alignment = swizzle.period
    shape = [round_up(count, pitch) // pitch, pitch]
    type = MemRefType(element, shape, memory_space=Space.SHARED.memref_space)
    buffer = simt.SharedOp(type, label=label, align=alignment)
    buffer.attributes[SCRATCH] = UnitAttr()
    return buffer


def _swizzled(code: ThreadCode, offsets: Fragment, swizzle: Swizzle, size: int) -> Fragment:
    def constant(number: int) -> Fragment:
        return Fragment(code.value(number))

    lines = code.combine(
        arith.ShRUIOp, offsets, constant(log2(swizzle.line // swizzle.granularity))
    )
    flips = code.combine(
        arith.AndIOp, lines, constant((swizzle.stride - swizzle.granularity) // size)
    )
    return code.combine(arith.XOrIOp, offsets, flips)


@dataclass(frozen=True)
class FixedBuffer:
    """One whose elements lie at fixed offsets from `start`."""

    start: SSAValue
    element: Attribute
    swizzle: Swizzle

    @staticmethod
    def declare(
        code: ThreadCode, element: Attribute, count: int, pitch: int, label: str, swizzle: Swizzle
    ) -> "FixedBuffer":
        buffer = code.insert(_declare(element, count, pitch, label, swizzle))
        return FixedBuffer(code.pure(musa.PointerOfOp(buffer)), element, swizzle)

    def distance(self, code: ThreadCode, offset: int) -> Mixed:
        return offset

    def pointer(
        self, code: ThreadCode, thread_bits: Sequence[int], weights: Weights, offset: int = 0
    ) -> SSAValue:
        size = size_of(self.element)
        own = code.advance(self.start, code.thread_sum(thread_bits, weights), size)
        return code.advance(own, offset, size)

    def access(self, code: ThreadCode, layout: Layout, weights: Weights) -> FragmentAccess:
        if not self.swizzle.granularity:
            return FragmentAccess.linear(
                code, self.start, self.element, layout, weights, DEFAULT_SHARED_ALIGNMENT
            )
        offsets = code.weighted(layout, weights)
        return FragmentAccess(
            self.start, _swizzled(code, offsets, self.swizzle, size_of(self.element))
        )


@dataclass(frozen=True)
class PitchedBuffer:
    """One that may yet be padded. Offsets and weights are those at the pitch that it has now."""

    memory: SSAValue
    final_pitch: SSAValue

    @staticmethod
    def declare(
        code: ThreadCode, element: Attribute, weights: Weights, pitch: int, label: str
    ) -> "PitchedBuffer":
        count = sum(weights.values()) + 1
        buffer = _declare(element, count, pitch if pitch > 1 else count, label, NO_SWIZZLE)
        # There the addresses that follow from it are computed only once.
        memory = code.outside_loops(buffer).result
        return PitchedBuffer(memory, code.outside_loops(memref.DimOp(memory, code.value(1))).result)

    @property
    def _pitch(self) -> int:
        return memref_type(self.memory).get_shape()[1]

    def _rows_and_columns(self, weights: Weights) -> tuple[Weights, Weights]:
        rows = {bit: weight // self._pitch for bit, weight in weights.items()}
        return rows, {bit: weight % self._pitch for bit, weight in weights.items()}

    def distance(self, code: ThreadCode, offset: int) -> Mixed:
        """What an offset comes to, at the pitch that the buffer has in the end."""
        rows, columns = divmod(offset, self._pitch)
        return code.add(code.mul(self.final_pitch, rows), columns)

    def pointer(
        self, code: ThreadCode, thread_bits: Sequence[int], weights: Weights, offset: int = 0
    ) -> SSAValue:
        parts = zip(self._rows_and_columns(weights), divmod(offset, self._pitch), strict=True)
        place = (code.add(code.thread_sum(thread_bits, own), more) for own, more in parts)
        return code.once(musa.PointerOfOp, self.memory, tuple(map(code.value, place)))

    def access(self, code: ThreadCode, layout: Layout, weights: Weights) -> FragmentAccess:
        pointer = self.pointer(code, layout.thread_strides, weights)
        rows, columns = (code.element_sum(layout, each) for each in self._rows_and_columns(weights))
        if not rows.bits:
            size = size_of(memref_type(self.memory).element_type)
            steps = (size * weights.get(bit, 0) for bit in layout.thread_strides)
            return FragmentAccess.at(
                pointer, columns, weights, gcd(DEFAULT_SHARED_ALIGNMENT, *steps)
            )
        offsets = code.scaled(rows, self.distance(code, self._pitch))
        if columns.bits:
            offsets = code.combine(arith.AddiOp, offsets, columns)
        return FragmentAccess(pointer, offsets)


class SharedTile(NamedTuple):
    buffer: FixedBuffer | PitchedBuffer
    layout: SharedLayout


def _first_holder(code: ThreadCode, layout: Layout) -> list[Fragment]:
    first = code.is_first_holder(layout)
    return [] if first is None else [Fragment(first)]


def stage(
    code: ThreadCode, fragment: Fragment, source: Layout, layout: SharedLayout, label: str
) -> SharedTile:
    """Writes a tile to a new buffer."""
    weights, element = layout.weights, fragment.element
    runs = sorted(
        (stride, count) for axis in range(len(layout.steps)) for count, stride in layout.runs(axis)
    )
    buffer: FixedBuffer | PitchedBuffer
    if layout.swizzle.granularity:
        count, width = sum(weights.values()) + 1, prod(runs[0]) if runs else 1
        buffer = FixedBuffer.declare(code, element, count, width, label, layout.swizzle)
    else:
        buffer = PitchedBuffer.declare(code, element, weights, runs[-1][0] if runs else 1, label)
    mask = code.folded_with(arith.AndIOp, _first_holder(code, source))
    buffer.access(code, source, weights).write(code, fragment, mask)
    return SharedTile(buffer, layout)


def _passing_weights(layout: Layout, order: Sequence[int], size: int) -> dict[int, int]:
    """Each thread's elements together, so that it writes them at once."""
    weights, step = {}, 1
    for place, bit in enumerate(order):
        if place == len(layout.element_strides) and step * size > 2 * SKEW_BYTES:
            step += SKEW_BYTES // size
        weights[bit] = step
        step *= 2
    return weights


def convert_layout(
    code: ThreadCode, fragment: Fragment, source: Layout, result: Layout, budget: int, label: str
) -> Fragment:
    """Moves a tile to another layout, in as many rounds as `budget` bytes make necessary."""
    element, size = fragment.element, size_of(fragment.element)
    order = [bit for bit in source.element_strides + source.thread_strides if bit]
    rounds = 1
    while prod(source.shape) * size > budget * rounds:
        rounds *= 2
    kept = len(order) - log2(rounds)
    weights = _passing_weights(source, order[:kept], size)
    round_weights = {bit: 1 << place for place, bit in enumerate(order[kept:])}
    # A row for each thread that writes.
    pitch = next((weights[bit] for bit in source.thread_strides if bit in weights), 1)
    buffer = PitchedBuffer.declare(code, element, weights, pitch, label)
    writer, reader = (buffer.access(code, each, weights) for each in (source, result))
    if rounds == 1:
        writer.write(code, fragment, code.folded_with(arith.AndIOp, _first_holder(code, source)))
        return reader.read(code, element)
    bits = result.element_strides

    def one_round(number: Mixed, so_far: Sequence[SSAValue]) -> list[SSAValue]:
        written, read = (
            code.combine(
                arith.CmpiOp, code.weighted(each, round_weights), Fragment(code.value(number)), "eq"
            )
            for each in (source, result)
        )
        mask = code.folded_with(arith.AndIOp, [written, *_first_holder(code, source)])
        writer.write(code, fragment, mask)
        return [code.arranged(reader.read(code, element, read, Fragment(so_far[0], bits)), bits)]

    zeros = code.arranged(Fragment(code.constant(0, element)), bits)
    return Fragment(code.loop((0, rounds, 1), [zeros], one_round)[0], bits)
