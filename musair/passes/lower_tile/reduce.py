"""Reductions: within a thread, then across lanes by shuffles, then through shared memory."""

from collections.abc import Callable, Sequence
from math import prod

from xdsl.dialects.builtin import i32

from musair.dialects import simt
from musair.dialects.simt.cooperation import ShuffleMode
from musair.hardware.layouts import Layout
from musair.hardware.targets import LANE_GROUP
from musair.passes.lower_tile.layouts import (
    Bits,
    Renaming,
    Shape,
    bits_of,
    log2,
    make_layout,
    renamed,
    renaming,
)
from musair.passes.lower_tile.shares import Share, ThreadCode
from musair.passes.lower_tile.staging import exchange

# Takes a share of each input, then a second one of each.
Combiner = Callable[[Sequence[Share]], list[Share]]
_ALL_LANES = -1


def _without(shape: Shape, axis: int) -> tuple[Shape, Renaming]:
    kept = [each for each in range(len(shape)) if each != axis]
    result = tuple(shape[each] for each in kept)
    return result, renaming(shape, result, zip(kept, range(len(kept)), strict=True))


def reduced_layout(layout: Layout, axis: int) -> Layout:
    """Every thread that held part of a row holds its result."""
    return renamed(layout, *_without(layout.shape, axis))


def _in_thread(code: ThreadCode, shares: list[Share], bits: Bits, combine: Combiner) -> list[Share]:
    # With these bits on top, each halving is a plain slice.
    orders = (tuple(sorted(share.bits, key=lambda bit: bit * (bit in bits))) for share in shares)
    shares = [Share(code.arranged(*pair), pair[1]) for pair in zip(shares, orders, strict=True)]
    for bit in reversed(bits):
        halves = [
            code.pieces(share, tuple(each for each in share.bits if each != bit), (bit,))
            for share in shares
        ]
        shares = combine([pair[side] for side in (0, 1) for pair in halves])
    return shares


def _from_lane(code: ThreadCode, share: Share, distance: int) -> Share:
    mask, lane = code.value(_ALL_LANES, i32), code.word(distance)
    shuffle = simt.ShuffleOp(ShuffleMode.XOR, mask, share.value, lane)
    return Share(code.insert(shuffle).result, share.bits)


def reduce(
    code: ThreadCode, shares: list[Share], layout: Layout, axis: int, combine: Combiner, budget: int
) -> list[Share]:
    """The results have `reduced_layout`."""
    gone = bits_of(layout.shape, axis)
    own = tuple(bit for bit in layout.element_strides if bit in gone)
    shares = _in_thread(code, shares, own, combine)
    places = [place for place, bit in enumerate(layout.thread_strides) if bit in gone]
    for place in places:
        if place < log2(LANE_GROUP):
            shares = combine(shares + [_from_lane(code, each, 1 << place) for each in shares])
    shape, rename = _without(layout.shape, axis)
    shares = [share.renamed(rename) for share in shares]
    far = [place for place in places if place >= log2(LANE_GROUP)]
    # A scalar always takes this way: read from one address, it is plainly the same in all threads.
    if shape and not far:
        return shares
    partial_bits = {place: prod(shape) << index for index, place in enumerate(far)}
    partials = (1 << len(far), *shape)
    held = [rename(bit) for bit in layout.thread_strides]
    spread = [partial_bits.get(place, bit) for place, bit in enumerate(held)]
    before, after = (make_layout(partials, bits, layout.threads) for bits in (spread, held))
    shares = [
        exchange(code, each, before, after, budget // len(shares), "partials") for each in shares
    ]
    return _in_thread(code, shares, tuple(partial_bits.values()), combine)
