"""Loads, stores and gathers by the threads themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from musair.analysis.tiles.bounds import Range
from musair.dialects.base import Mixed, memref_type
from musair.dialects.musa import size_of
from musair.dialects.tile.bits import coordinate_weights
from musair.hardware.layouts import Layout
from musair.passes.distribute_tiles.access import FragmentAccess
from musair.passes.distribute_tiles.fragments import Fragment, ThreadCode
from musair.rewrite.memrefs import sizes_of, start_of, strides_of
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


def _inside(code: ThreadCode, box: Box, layout: Layout) -> list[Fragment]:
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
        place, steps = Fragment(code.value(first)), code.element_sum(layout, weights)
        if steps.bits:
            place = code.combine(arith.AddiOp, steps, place)
        # Seen as unsigned, a negative coordinate is too large.
        conditions.append(code.combine(arith.CmpiOp, place, Fragment(code.value(size)), "ult"))
    return conditions


def _locate(code: ThreadCode, box: Box, layout: Layout) -> FragmentAccess:
    element, strides = memref_type(box.memory).element_type, strides_of(code, box.memory)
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
    access = FragmentAccess.linear(code, start, element, layout, fixed, alignment)
    if not element_terms:
        return access
    if access.offsets.bits:
        element_terms.append(access.offsets)
    offsets = code.folded_with(arith.AddiOp, element_terms)
    assert offsets is not None
    return FragmentAccess(access.pointer, offsets)


def load(code: ThreadCode, box: Box, layout: Layout, pad: Fragment | None) -> Fragment:
    mask = code.folded_with(arith.AndIOp, _inside(code, box, layout))
    return _locate(code, box, layout).read(code, memref_type(box.memory).element_type, mask, pad)


def store(code: ThreadCode, box: Box, layout: Layout, fragment: Fragment) -> Operation:
    conditions = _inside(code, box, layout)
    if (first := code.is_first_holder(layout)) is not None:
        conditions.append(Fragment(first))
    return _locate(code, box, layout).write(
        code, fragment, code.folded_with(arith.AndIOp, conditions)
    )


def assert_inside(
    code: ThreadCode,
    name: str,
    memory: SSAValue,
    indices: Sequence[Fragment],
    mask: Fragment | None,
) -> None:
    """An index past its dimension may still give an address inside the allocation."""
    pairs = zip(indices, sizes_of(code, memory), strict=True)
    inside = [code.combine(arith.CmpiOp, i, Fragment(code.value(size)), "ult") for i, size in pairs]
    if (holds := code.folded_with(arith.AndIOp, inside)) is None:
        return
    if mask is not None:
        holds = code.combine(arith.SelectOp, mask, holds, Fragment(code.value(1, i1)))
    code.insert(cf.AssertOp(code.all(holds), f"{name}: the index must lie inside the memref"))


def gather(
    code: ThreadCode,
    memory: SSAValue,
    indices: Sequence[Fragment],
    mask: Fragment | None = None,
    pad: Fragment | None = None,
) -> Fragment:
    element = memref_type(memory).element_type
    pairs = list(zip(indices, strides_of(code, memory), strict=True))
    shared = code.total(
        [code.mul(index.value, stride) for index, stride in pairs if not index.bits]
    )
    pointer = code.advance(start_of(code, memory), shared, size_of(element))
    terms = [code.scaled(index, stride) for index, stride in pairs if index.bits]
    offsets = code.folded_with(arith.AddiOp, terms)
    access = (
        FragmentAccess(pointer, offsets)
        if offsets
        else FragmentAccess(pointer, Fragment(code.value(0)), ())
    )
    return access.read(code, element, mask, pad)
