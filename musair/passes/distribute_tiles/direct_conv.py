"""`tile.conv` on the direct CONV unit, a slice of the channels at a time."""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from operator import mul

from xdsl.ir import SSAValue

from musair.analysis.tiles.products import Product, conv_boxes
from musair.analysis.tiles.tme import descriptors_needed
from musair.dialects import tce, tile
from musair.dialects.base import Mixed
from musair.dialects.common.tiles import element_of
from musair.hardware.swizzle import Swizzle
from musair.passes.distribute_tiles.copies import ConvGeometry, Copies
from musair.passes.distribute_tiles.engines import Sums
from musair.passes.distribute_tiles.fragments import ThreadCode
from musair.passes.distribute_tiles.shared_memory import FixedBuffer

# What the unit's `swizzle` flags stand for.
_SWIZZLE = Swizzle(16)


def _geometry(op: tile.ConvOp, channels: int) -> ConvGeometry:
    lists: list[Sequence[int]] = []
    for box in conv_boxes(op, channels):
        lists += [box[::-1], list(accumulate(box[:0:-1], mul))]
    # TME has filled in the padding already.
    lists += [[0] * 2 * op.spatial_rank, op.strides.get_values()[::-1]]
    return ConvGeometry(tuple(map(tuple, lists)))


def convolve(
    code: ThreadCode,
    copies: Copies,
    op: tile.ConvOp,
    sums: Sums,
    at: Sequence[Mixed],
    channels: Mixed,
) -> None:
    """Adds the convolution to the accumulator that `sums` has."""
    product, descriptors = Product.of(op), descriptors_needed(op)
    depth = product.size.k
    image, *position, first_filter = at
    triples = zip(position, op.strides.get_values(), op.padding.get_values(), strict=True)
    corner = [code.sub(code.mul(each, stride), pad) for each, stride, pad in triples]
    sources: list[tuple[SSAValue, str, list[Mixed]]] = [
        (op.image, "image", [image, *corner]),
        (op.filters, "filters", [first_filter, *[0] * op.spatial_rank]),
    ]

    def one_slice(channel: Mixed, _: Sums) -> Sums:
        operands = []
        for side, box in enumerate(conv_boxes(op, depth)):
            memory, label, place = sources[side]
            buffer = FixedBuffer.declare(
                code, element_of(memory), prod(box), depth, label, _SWIZZLE
            )
            copies.box(buffer, descriptors[side], box, [*place, channel])
            type = tce.DescriptorType(tce.Unit.CONV, list(tce.Role)[side], product.factors[side])
            operands.append(code.once(tce.ConvDescOp, buffer.start, type))
        copies.wait()
        a, b = operands
        code.insert(tce.ConvMmaOp(sums[0], a, b, copies.parameter(_geometry(op, depth))))
        code.insert(tce.WaitOp())
        return ()

    code.loop((0, channels, depth), (), one_slice)
