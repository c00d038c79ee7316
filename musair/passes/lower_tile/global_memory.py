"""Loads, stores and gathers by the threads themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from musair.dialects.common.base import Mixed
from musair.dialects.musa import size_of
from musair.hardware.layouts import Layout
from musair.passes.lower_tile.access import Access
from musair.passes.lower_tile.layouts import coordinate_weights
from musair.passes.lower_tile.ranges import Range
from musair.passes.lower_tile.shares import Share, ThreadCode
from musair.passes.lower_tile.views import sizes_of, start_of, strides_of, type_of
from musair.upstream import arith, cf


@dataclass(frozen=True)
class Box:
    """The part of a memref that a tile covers. `ranges` and `divisors` are those of `at`."""

    memory: SSAValue
    at: Sequence[Mixed]
    ranges: Sequence[Range]
    divisors: Sequence[int]
    walked: Sequence[int]
    alignment: int


def _inside(code: ThreadCode, box: Box, layout: Layout) -> list[Share]:
    """The conditions for an element to lie in the memref, without those that always hold."""
    conditions = []
    for dim, size in enumerate(sizes_of(code, box.memory)):
        weights, extent = {}, 1
        if dim in box.walked:
            axis = box.walked.index(dim)
            weights, extent = coordinate_weights(layout.shape, axis), layout.shape[axis]
        low, high = box.ranges[dim]
        if low >= 0 and isinstance(size, int) and high + extent <= size:
            continue
        first = code.add(box.at[dim], code.thread_sum(layout.thread_strides, weights))
        place, steps = Share(code.value(first)), code.element_sum(layout, weights)
        if steps.bits:
            place = code.combine(arith.AddiOp, steps, place)
        # Seen as unsigned, a negative coordinate is too large.
        conditions.append(code.combine(arith.CmpiOp, place, Share(code.value(size)), "ult"))
    return conditions


def _locate(code: ThreadCode, box: Box, layout: Layout) -> Access:
    element, strides = type_of(box.memory).element_type, strides_of(code, box.memory)
    corner = code.total([code.mul(*pair) for pair in zip(box.at, strides, strict=True)])
    start = code.advance(start_of(code, box.memory), corner, size_of(element))
    fixed: dict[int, int] = {}
    thread_terms: list[Mixed] = []
    element_terms = []
    for axis, dim in enumerate(box.walked):
        weights, stride = coordinate_weights(layout.shape, axis), strides[dim]
        if isinstance(stride, int):
            fixed |= {bit: weight * stride for bit, weight in weights.items()}
            continue
        thread_terms.append(code.mul(code.thread_sum(layout.thread_strides, weights), stride))
        if (steps := code.element_sum(layout, weights)).bits:
            element_terms.append(code.scaled(steps, stride))
    start = code.advance(start, code.total(thread_terms), size_of(element))
    # A stride that is not known may be odd, and the threads of a block differ along it.
    multiples = (
        divisor * stride if isinstance(stride, int) else 1
        for divisor, stride in zip(box.divisors, strides, strict=True)
    )
    alignment = gcd(box.alignment, *(each * size_of(element) for each in multiples))
    access = Access.linear(code, start, element, layout, fixed, alignment)
    if not element_terms:
        return access
    offsets = code.folded_with(
        arith.AddiOp, element_terms + [access.offsets] * bool(access.offsets.bits)
    )
    assert offsets is not None
    return Access(access.pointer, offsets)


def load(code: ThreadCode, box: Box, layout: Layout, pad: Share | None) -> Share:
    mask = code.folded_with(arith.AndIOp, _inside(code, box, layout))
    return _locate(code, box, layout).read(code, type_of(box.memory).element_type, mask, pad)


def store(code: ThreadCode, box: Box, layout: Layout, share: Share) -> Operation:
    conditions = _inside(code, box, layout)
    if (first := code.is_first_holder(layout)) is not None:
        conditions.append(Share(first))
    return _locate(code, box, layout).write(code, share, code.folded_with(arith.AndIOp, conditions))


def assert_inside(
    code: ThreadCode, name: str, memory: SSAValue, indices: Sequence[Share], mask: Share | None
) -> None:
    """An index past its dimension may still give an address inside the allocation."""
    pairs = zip(indices, sizes_of(code, memory), strict=True)
    inside = [code.combine(arith.CmpiOp, i, Share(code.value(size)), "ult") for i, size in pairs]
    if (holds := code.folded_with(arith.AndIOp, inside)) is None:
        return
    if mask is not None:
        holds = code.combine(arith.SelectOp, mask, holds, Share(code.value(1, i1)))
    code.insert(cf.AssertOp(code.all(holds), f"{name}: the index must lie inside the memref"))


def gather(
    code: ThreadCode,
    memory: SSAValue,
    indices: Sequence[Share],
    mask: Share | None = None,
    pad: Share | None = None,
) -> Share:
    element = type_of(memory).element_type
    pairs = list(zip(indices, strides_of(code, memory), strict=True))
    shared = code.total(
        [code.mul(index.value, stride) for index, stride in pairs if not index.bits]
    )
    pointer = code.advance(start_of(code, memory), shared, size_of(element))
    terms = [code.scaled(index, stride) for index, stride in pairs if index.bits]
    offsets = code.folded_with(arith.AddiOp, terms)
    access = Access(pointer, offsets) if offsets else Access(pointer, Share(code.value(0)), ())
    return access.read(code, element, mask, pad)
