"""Convolution ops in terms of gathers and dots, for when no engine does them."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from musair.dialects import musa, tile
from musair.dialects.base import Mixed
from musair.dialects.common.tiles import element_of, shape_of
from musair.rewrite.buffers import IN_BOUNDS
from musair.rewrite.builder import Builder, replace_results
from musair.rewrite.memrefs import sizes_of
from musair.upstream import arith

# The depth of one dot of an expanded convolution: enough for every matrix instruction.
_SLICE_BYTES = 64


class _Indices:
    """Arithmetic on index tiles of rank 1."""

    def __init__(self, code: Builder, length: int) -> None:
        self._code, self._shape = code, (length,)

    def splat(self, number: Mixed) -> SSAValue:
        return self._code.once(tile.BroadcastOp, self._code.value(number), self._shape)

    def affine(self, indices: SSAValue, factor: int, offset: Mixed) -> SSAValue:
        if factor != 1:
            indices = self._code.once(arith.MuliOp, indices, self.splat(factor))
        return (
            indices if offset == 0 else self._code.once(arith.AddiOp, indices, self.splat(offset))
        )

    def counting(self, first: Mixed) -> SSAValue:
        return self.affine(self._code.once(tile.IotaOp, self._shape, 0), 1, first)

    def delinearized(self, first: Mixed, extents: Sequence[Mixed]) -> list[SSAValue]:
        parts = self._code.delinearize(self.counting(first), [self.splat(each) for each in extents])
        return [self._code.value(part) for part in parts]


def _gather_window(
    code: Builder, image: SSAValue, pixels: Sequence[SSAValue], channels: SSAValue
) -> SSAValue:
    """Pixels x channels, given the coordinates of each pixel. Outside the image it is zero."""
    shape = (*shape_of(pixels[0]), *shape_of(channels))
    indices: list[SSAValue] = []
    mask = None
    for index, size in zip([*pixels, channels], sizes_of(code, image), strict=True):
        axis = (int(len(indices) == len(pixels)),)
        inside = code.compare("ult", index, _Indices(code, *shape_of(index)).splat(size))
        inside = code.once(tile.BroadcastOp, inside, shape, axis)
        mask = inside if mask is None else code.once(arith.AndIOp, mask, inside)
        indices.append(code.once(tile.BroadcastOp, index, shape, axis))
    gather = code.insert(tile.GatherOp(image, indices, shape, mask=mask))
    gather.attributes[IN_BOUNDS] = UnitAttr()
    return gather.result


def expand_im2col(op: tile.Im2colOp) -> None:
    code, (first_pixel, first_channel) = Builder(op), op.mixed("at")
    rows, columns = (_Indices(code, extent) for extent in shape_of(op.result))
    image, *output = rows.delinearized(first_pixel, op.mixed("output"))
    geometry = (each.get_values() for each in (op.strides, op.dilations, op.padding))
    pixels = [
        rows.affine(position, stride, code.sub(code.mul(tap, dilation), pad))
        for position, tap, stride, dilation, pad in zip(
            output, op.mixed("tap"), *geometry, strict=True
        )
    ]
    result = _gather_window(code, op.image, [image, *pixels], columns.counting(first_channel))
    replace_results(op, [result])


def expand_conv(op: tile.ConvOp) -> None:
    code, (image, *corner, first_filter) = Builder(op), op.mixed("at")
    *window, filters = shape_of(op.c)
    _, *taps, channels = sizes_of(code, op.filters)
    depth = _SLICE_BYTES // musa.size_of(element_of(op.image))
    slices = code.ceil_divide(channels, depth)
    rows, columns = _Indices(code, prod(window)), _Indices(code, depth)
    places = rows.delinearized(0, window[1:])

    def one_step(step: Mixed, so_far: Sequence[SSAValue]) -> list[SSAValue]:
        *tap, slice_number = code.delinearize(step, [*taps[1:], slices])
        channel = code.mul(slice_number, depth)
        geometry = (op.strides.get_values(), op.padding.get_values())
        pixels = [
            rows.affine(place, stride, code.total([code.mul(start, stride), offset, -pad]))
            for place, start, offset, stride, pad in zip(
                places, corner, tap, *geometry, strict=True
            )
        ]
        a = _gather_window(code, op.image, [rows.splat(image), *pixels], columns.counting(channel))
        at = [first_filter, *tap, channel]
        b = code.insert(tile.LoadOp(op.filters, at, [depth, filters], dims=[len(at) - 1, 0]))
        return [code.insert(tile.DotOp(a, b, so_far[0], tf32=op.tf32 is not None)).result]

    flat = code.once(tile.ReshapeOp, op.c, (prod(window), filters))
    (sums,) = code.loop((0, code.product([*taps, slices]), 1), [flat], one_step)
    result = code.once(tile.ReshapeOp, sums, shape_of(op.c))
    replace_results(op, [result])
