"""TME copies, which are done at once."""

from __future__ import annotations

from functools import reduce
from operator import or_
from typing import NamedTuple

from musair.dialects import ref
from musair.dialects.musa import Space
from musair.dialects.ref.copies import IM2COL_LISTS
from musair.hardware.descriptors import MIN_BOX_BYTES
from musair.hardware.swizzle import SWIZZLES, TILE_ALIGNMENT
from musair.native.collectives.descriptors import Numbers, decode_im2col, decode_tensor
from musair.native.collectives.phases import Barrier
from musair.native.collectives.site import CollectiveSite, collective
from musair.native.layout import CACHE_LINE, LaunchField, space_bit
from musair.native.llvm import I8, Function, Value, integer
from musair.native.ops.integers import floor_quotient
from musair.native.scope import BufferView
from musair.native.views import BufferUse, look_up, view_of
from musair.runtime.buffers import LARGEST_CHUNK
from musair.runtime.memory import SHARED_ADDRESS_MASK

# A box's rows lie far apart, so the CPU does not fetch them ahead by itself.
_ROWS_AHEAD = 8


class CopyBuffer(NamedTuple):
    """What a pointer operand points into. A swizzle is that of `Swizzle.apply`."""

    site: CollectiveSite
    start: Value
    view: BufferView
    swizzle_shift: Value | int = 0
    swizzle_mask: Value | int = 0

    @staticmethod
    def of(
        site: CollectiveSite, name: str, thread: Value, space: Space, *, writes: bool = False
    ) -> CopyBuffer:
        origin, use = f"{name}_origin", BufferUse(space_bit(space), writes)
        view = view_of(site.scope, site.registers[origin], site.operand(origin, thread), use)
        return CopyBuffer(site, site.operand(name, thread), view)

    def swizzled(self, granularity: Value, stride: Value, line: Value) -> CopyBuffer:
        is_plain = granularity.equals(0)
        shift = is_plain.select(0, line.lowest_bit() - granularity.lowest_bit())
        return self._replace(
            swizzle_shift=shift, swizzle_mask=is_plain.select(0, stride - granularity)
        )

    def _address(self, offset: Value) -> Value:
        address = self.start + offset
        return address ^ (address >> self.swizzle_shift & self.swizzle_mask)

    def place(self, offset: Value, size: int) -> Value:
        self.site.require(self.view.holds(self._address(offset), size))
        return self.unchecked_place(offset)

    def unchecked_place(self, offset: Value) -> Value:
        return self.view.place(self._address(offset), self.site.code.word(0))

    def holds(self, offset: Value | int, size: Value) -> Value:
        """Whether so many bytes are surely inside, wherever the swizzle moves them."""
        mask = self.site.code.word(self.swizzle_mask)
        mask = mask.equals(0).select(0, mask | (mask - 1))
        first = self.start + offset
        low, high = first & ~mask, (first + size - 1) | mask
        return self.view.holds(low, high + 1 - low)


def is_among(value: Value, choices: tuple[int, ...]) -> Value:
    return reduce(or_, map(value.equals, choices))


def _tile(site: CollectiveSite, thread: Value, element: Value, *, writes: bool) -> CopyBuffer:
    tile, alignment = CopyBuffer.of(site, "shared", thread, Space.SHARED, writes=writes), element
    if mode := site.numbers("swizzle", thread):
        granularity, stride, line = mode
        known = (granularity.equals(g) & stride.equals(s) & line.equals(n) for g, s, n in SWIZZLES)
        site.require(reduce(or_, known, granularity.equals(0)))
        tile, alignment = (
            tile.swizzled(*mode),
            granularity.equals(0).select(element, TILE_ALIGNMENT),
        )
    site.require((tile.start & SHARED_ADDRESS_MASK & (alignment - 1)).equals(0))
    return tile


def _checked_size(site: CollectiveSite, element: Value, box: list[Value]) -> Value:
    size, room = element, site.scope.read(LaunchField.SHARED_BYTES)
    fits = is_among(element, (1, 2, 4, 8))
    for extent in box:
        size *= extent
        fits &= (extent > 0) & (size <= room)
    site.require(fits & (size >= MIN_BOX_BYTES))
    return size


def _box_row(named: Numbers, row: Value) -> list[Value]:
    coordinates = []
    for start, extent in zip(named["at"][1:], named["box"][1:], strict=True):
        coordinates.append(start + row % extent)
        row //= extent
    return coordinates


def _im2col_row(named: Numbers, row: Value) -> list[Value]:
    _, *first, image = named["at"]
    coordinates, window = [], (named[name] for name in IM2COL_LISTS)
    for start, tap, outputs, padding, step, dilation in zip(first, *window, strict=True):
        pixel, extent = start + row, outputs.intrinsic("smax", 1)
        row = floor_quotient(pixel, extent)
        coordinates.append((pixel - row * extent) * step - padding + tap * dilation)
    return [*coordinates, image + row]


def _operands(
    site: CollectiveSite, warp: tuple[Value, Value], leader: Value
) -> tuple[Numbers, CopyBuffer]:
    """What places the box in the tensor, and the tensor's memory."""
    registers = site.registers
    named = {
        name: site.numbers(name, leader) for name in registers if isinstance(registers[name], list)
    }
    is_store = registers["barrier"] is None
    if "descriptor" not in registers:
        fill = site.code.word(0) if registers["fill"] is None else site.operand("fill", leader)
        named |= {"fill": [fill], "element_bytes": [site.number("element_bytes", leader)]}
        return named, CopyBuffer.of(site, "base", leader, Space.GLOBAL, writes=is_store)
    named |= decode_tensor(site, warp, len(named["at"]))
    if "params" in registers:
        named |= decode_im2col(site, warp, len(named["tap"]))
    (base,), use = named["base"], BufferUse(space_bit(Space.GLOBAL), is_store)
    return named, CopyBuffer(site, base, look_up(site.scope, base, use))


@collective(ref.BoxCopyOp, ref.Im2colCopyOp, ref.TensorCopyOp, ref.TensorIm2colOp)
def _copy(site: CollectiveSite) -> None:
    code, is_load = site.code, site.registers["barrier"] is not None
    find_row = _im2col_row if "tap" in site.registers else _box_row
    with site.once_per_warp() as (first_thread, lanes, leader):
        named, tensor = _operands(site, (first_thread, lanes), leader)
        (element,), (fill,), box = named["element_bytes"], named["fill"], named["box"]
        size, row_bytes = _checked_size(site, element, box), box[0] * element
        tile = _tile(site, leader, element, writes=is_load)
        (columns, *extents), strides = named["dims"], named["strides"]
        first, end = named["at"][0] * element, columns * element
        with code.loop(size // row_bytes) as row:
            start, exists = code.word(0), site.scope.flag(True)
            for at, extent, stride in zip(find_row(named, row), extents, strides, strict=True):
                start, exists = start + at * stride, exists & (at >= 0) & (at < extent)
            span = _Row(tile, row * row_bytes, tensor, start, first, exists.select(end, 0))
            if strides:
                ahead = tensor.unchecked_place(start + first + strides[0] * _ROWS_AHEAD)
                with code.loop(row_bytes, CACHE_LINE) as at:
                    ahead.at(at).prefetch()
            span.copy(row_bytes, (fill, element) if is_load else None)
        if is_load:
            barrier = Barrier(site, leader)
            barrier.state["bytes"] -= size
            barrier.state["copied"] += size
            barrier.save()


class _Row(NamedTuple):
    """The tile's row starts at byte `first` of the tensor's, which has `end` bytes."""

    tile: CopyBuffer
    in_tile: Value
    tensor: CopyBuffer
    in_tensor: Value
    first: Value
    end: Value

    def copy(self, size: Value, fill: tuple[Value, Value] | None) -> None:
        """A load has a `fill`: the bits and the size of the element for what is outside."""
        is_plain = (self.first >= 0) & (self.first <= self.end) & (size <= self.end - self.first)
        is_plain &= ((size | self.in_tile) & (LARGEST_CHUNK - 1)).equals(0)
        is_plain &= self.tile.holds(self.in_tile, size) & self.tensor.holds(
            self.in_tensor + self.first, size
        )
        Function.of(size).either(
            is_plain,
            lambda: self._copy_whole(size, is_load=bool(fill)),
            lambda: self._copy_in_parts(size, fill),
            likely=True,
        )

    def _copy_whole(self, size: Value, *, is_load: bool) -> None:
        start = self.tensor.unchecked_place(self.in_tensor + self.first)
        with Function.of(size).loop(size, LARGEST_CHUNK) as at:
            places = [self.tile.unchecked_place(self.in_tile + at), start.at(at)]
            target, source = places if is_load else reversed(places)
            target.store(source.load(I8.times(LARGEST_CHUNK)))

    def _copy_in_parts(self, size: Value, fill: tuple[Value, Value] | None) -> None:
        code = Function.of(size)
        done = code.variable(0)

        def move(count: int) -> None:
            places = [
                self.tile.place(self.in_tile + at, count),
                self.tensor.place(self.in_tensor + column, count),
            ]
            target, source = places if fill else reversed(places)
            target.store(source.load(integer(8 * count)))
            done.set(at + count)

        def pad(count: int) -> None:
            if fill:
                bits, element = fill
                places = code.vector(at.type, range(count)) + at
                data = (bits >> (places & (element - 1)) * 8).resize(I8)
                self.tile.place(self.in_tile + at, count).store(data)
            done.set(at + count)

        def move_or_pad(count: int) -> None:
            is_inside = (column >= 0) & (column < self.end)
            code.either(is_inside, lambda: move(count), lambda: pad(count), likely=True)

        with code.repeat(lambda: done.get() < size):
            column = self.first + (at := done.get())
            is_whole = (size - at >= LARGEST_CHUNK) & ~_splits(column) & ~_splits(column - self.end)
            is_whole &= ((self.in_tile + at) & (LARGEST_CHUNK - 1)).equals(0)
            code.either(
                is_whole, lambda: move_or_pad(LARGEST_CHUNK), lambda: move_or_pad(1), likely=True
            )


def _splits(distance: Value) -> Value:
    """Whether an edge falls inside the chunk that starts this far past it."""
    return (~distance).below(LARGEST_CHUNK - 1)
