"""Cooperative loads and stores: each thread moves the elements that a layout gives it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerType, VectorType, i1, i8, i64
from xdsl.ir import SSAValue

from musair.dialects import musa, ref
from musair.dialects.base import Mixed
from musair.hardware.layouts import Layout
from musair.rewrite.builder import Builder, folded
from musair.upstream import arith, vector


class Matrix(NamedTuple):
    """A matrix in memory. `row_major` is with respect to the layout's two axes."""

    pointer: SSAValue
    ldm: SSAValue
    row_major: bool
    layout: Layout
    bits: int

    def line_and_place(self, flat_index: int) -> tuple[int, int]:
        """The row or column that an element is in, and its place along that."""
        row, column = self.layout.coordinate(flat_index)
        return (row, column) if self.row_major else (column, row)


def _vector(code: Builder, values: Sequence[int], element: IntegerType = i64) -> SSAValue:
    type = VectorType(element, [len(values)])
    return code.once(arith.ConstantOp, DenseIntOrFPElementsAttr.from_list(type, values))


def _thread_sum(code: Builder, weights: Sequence[int]) -> Mixed:
    """The sum of `weights[bit]` over the set bits of the thread's number.

    Neighbouring bits mostly double the weight, so each run of them takes one mask and one product.
    """
    masks: dict[tuple[int, int], int] = defaultdict(int)
    run = (0, 0)
    for bit, weight in enumerate(weights):
        if weight != run[1] << (bit - run[0]):
            run = (bit, weight)
        masks[run] |= 1 << (bit - run[0])
    thread = code.once(arith.ExtUIOp, code.once(ref.LinearThreadIdOp), i64)
    total: Mixed = 0
    for (first, weight), mask in masks.items():
        shifted = code.binary(arith.ShRUIOp, thread, first) if first else thread
        total = code.add(total, code.mul(code.binary(arith.AndIOp, shifted, mask), weight))
    return total


def _offsets(code: Builder, matrix: Matrix, unit: int) -> tuple[SSAValue, SSAValue]:
    """Where the thread's first element is, times `unit`, and how far on each of its elements is."""
    by_bit = [matrix.line_and_place(stride) for stride in matrix.layout.thread_strides]
    by_element = [matrix.line_and_place(offset) for offset in matrix.layout.element_offsets()]
    if isinstance(known := folded(matrix.ldm), int):
        first = _thread_sum(code, [(line * known + place) * unit for line, place in by_bit])
        offsets = _vector(code, [line * known + place for line, place in by_element])
        return code.value(first, i64), offsets
    ldm = code.once(arith.ExtUIOp, matrix.ldm, i64)
    line, place = (_thread_sum(code, [pair[i] * unit for pair in by_bit]) for i in (0, 1))
    lines, places = (_vector(code, [pair[i] for pair in by_element]) for i in (0, 1))
    ldms = code.once(vector.BroadcastOp, ldm, VectorType(i64, [len(by_element)]))
    offsets = code.binary(arith.AddiOp, code.binary(arith.MuliOp, lines, ldms), places)
    return code.value(code.add(code.mul(line, ldm), place), i64), offsets


def _meet_and_address(code: Builder, matrix: Matrix) -> tuple[SSAValue, SSAValue]:
    # The vector of offsets is the same in all lanes, which the interpreter holds cheaply.
    code.insert(ref.MeetOp(matrix.layout.threads))
    first, offsets = _offsets(code, matrix, matrix.bits // 8)
    mine = code.once(musa.PtrAddOp, matrix.pointer, first)
    mine.name_hint = "mine"
    return mine, offsets


def _load_nibbles(code: Builder, matrix: Matrix, type: VectorType) -> SSAValue:
    """Two elements share a byte, the first in its low half. Each is extended by its sign."""
    code.insert(ref.MeetOp(matrix.layout.threads))
    count = matrix.layout.elements
    first, offsets = _offsets(code, matrix, 1)
    firsts = code.once(vector.BroadcastOp, first, VectorType(i64, [count]))
    nibbles = code.binary(arith.AddiOp, firsts, offsets)
    places = code.binary(arith.ShRUIOp, nibbles, _vector(code, [1] * count))
    pairs = code.insert(ref.GatherOp(matrix.pointer, places, type)).result
    is_high = code.once(arith.TruncIOp, nibbles, VectorType(i1, [count]))
    four = _vector(code, [4] * count, i8)
    on_top = code.select(is_high, pairs, code.binary(arith.ShLIOp, pairs, four))
    return code.binary(arith.ShRSIOp, on_top, four)


def load(code: Builder, matrix: Matrix, type: VectorType) -> SSAValue:
    if matrix.bits == 4:
        return _load_nibbles(code, matrix, type)
    return code.insert(ref.GatherOp(*_meet_and_address(code, matrix), type)).result


def store(code: Builder, matrix: Matrix, elements: SSAValue) -> None:
    code.insert(ref.ScatterOp(elements, *_meet_and_address(code, matrix)))
