"""Reductions: within a thread, then across lanes by shuffles, then through shared memory."""

from collections.abc import Callable, Sequence
from math import prod

from xdsl.dialects.builtin import i32

from musair.dialects import simt
from musair.dialects.simt.cooperation import ShuffleMode
from musair.dialects.tile.bits import (
    Bits,
    bits_of,
    log2,
    make_layout,
    without_axis,
)
from musair.hardware.layouts import Layout
from musair.hardware.targets import LANE_GROUP
from musair.passes.distribute_tiles.fragments import Fragment, ThreadCode
from musair.passes.distribute_tiles.shared_memory import convert_layout

# Takes a fragment of each input, then a second one of each.
Combiner = Callable[[Sequence[Fragment]], list[Fragment]]
_ALL_LANES = -1


def _in_thread(
    code: ThreadCode, fragments: list[Fragment], bits: Bits, combine: Combiner
) -> list[Fragment]:
    # With these bits on top, each halving is a plain slice.
    orders = (
        tuple(sorted(fragment.bits, key=lambda bit: bit if bit in bits else 0))
        for fragment in fragments
    )
    fragments = [
        Fragment(code.arranged(*pair), pair[1]) for pair in zip(fragments, orders, strict=True)
    ]
    for bit in reversed(bits):
        halves = [
            code.pieces(fragment, tuple(each for each in fragment.bits if each != bit), (bit,))
            for fragment in fragments
        ]
        fragments = combine([pair[side] for side in (0, 1) for pair in halves])
    return fragments


def _from_lane(code: ThreadCode, fragment: Fragment, distance: int) -> Fragment:
    mask, lane = code.value(_ALL_LANES, i32), code.word(distance)
    shuffle = simt.ShuffleOp(ShuffleMode.XOR, mask, fragment.value, lane)
    return Fragment(code.insert(shuffle).result, fragment.bits)


def reduce(
    code: ThreadCode,
    fragments: list[Fragment],
    layout: Layout,
    axis: int,
    combine: Combiner,
    budget: int,
) -> list[Fragment]:
    """The results have `reduced_layout`."""
    gone = bits_of(layout.shape, axis)
    own = tuple(bit for bit in layout.element_strides if bit in gone)
    fragments = _in_thread(code, fragments, own, combine)
    places = [place for place, bit in enumerate(layout.thread_strides) if bit in gone]
    for place in places:
        if place < log2(LANE_GROUP):
            fragments = combine(
                fragments + [_from_lane(code, each, 1 << place) for each in fragments]
            )
    shape, rename = without_axis(layout.shape, axis)
    fragments = [fragment.renamed(rename) for fragment in fragments]
    far = [place for place in places if place >= log2(LANE_GROUP)]
    # A scalar always takes this way, so that all threads combine the same numbers in one order.
    if shape and not far:
        return fragments
    partial_bits = {place: prod(shape) << index for index, place in enumerate(far)}
    partials = (1 << len(far), *shape)
    held = [rename(bit) for bit in layout.thread_strides]
    spread = [partial_bits.get(place, bit) for place, bit in enumerate(held)]
    before, after = (make_layout(partials, bits, layout.threads) for bits in (spread, held))
    fragments = [
        convert_layout(code, each, before, after, budget // len(fragments), "partials")
        for each in fragments
    ]
    return _in_thread(code, fragments, tuple(partial_bits.values()), combine)
