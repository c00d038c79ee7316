"""Cooperative loads and stores: each thread moves the elements that a layout gives it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerType, VectorType, i1, i8, i64
from xdsl.ir import SSAValue

from musair.dialects import musa, ref
from musair.dialects._base import constant_int
from musair.hardware.layouts import Layout
from musair.passes._inserter import Inserter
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


def _vector(code: Inserter, values: Sequence[int], element: IntegerType = i64) -> SSAValue:
    type = VectorType(element, [len(values)])
    return code.constant(DenseIntOrFPElementsAttr.from_list(type, values))


def _bit_sum(code: Inserter, thread: SSAValue, weights: Sequence[int]) -> SSAValue:
    """The sum of `weights[bit]` over the set bits of `thread`.

    Neighbouring bits mostly double the weight, so each run of them takes one mask and one product.
    """
    masks: dict[tuple[int, int], int] = defaultdict(int)
    run = (0, 0)
    for bit, weight in enumerate(weights):
        if weight != run[1] << (bit - run[0]):
            run = (bit, weight)
        masks[run] |= 1 << (bit - run[0])
    terms = []
    for (first, weight), mask in masks.items():
        if weight:
            term = code.value(arith.ShRUIOp(thread, code.integer(first))) if first else thread
            term = code.value(arith.AndIOp(term, code.integer(mask)))
            if weight > 1:
                term = code.value(arith.MuliOp(term, code.integer(weight)))
            terms.append(term)
    return reduce(lambda a, b: code.value(arith.AddiOp(a, b)), terms or [code.integer(0)])


def _offsets(code: Inserter, matrix: Matrix, unit: int) -> tuple[SSAValue, SSAValue]:
    """Where the thread's first element is, times `unit`, and how far on each of its elements is."""
    thread = code.value(arith.ExtUIOp(code.value(ref.LinearThreadIdOp()), i64), "thread")
    by_bit = [matrix.line_and_place(stride) for stride in matrix.layout.thread_strides]
    by_element = [matrix.line_and_place(offset) for offset in matrix.layout.element_offsets()]
    if (known := constant_int(matrix.ldm)) is not None:
        return (
            _bit_sum(code, thread, [(line * known + place) * unit for line, place in by_bit]),
            _vector(code, [line * known + place for line, place in by_element]),
        )

    def offset(lines: SSAValue, ldm: SSAValue, places: SSAValue) -> SSAValue:
        return code.value(arith.AddiOp(code.value(arith.MuliOp(lines, ldm)), places))

    ldm = code.value(arith.ExtUIOp(matrix.ldm, i64), "ldm")
    line, place = (_bit_sum(code, thread, [pair[i] * unit for pair in by_bit]) for i in (0, 1))
    lines, places = (_vector(code, [pair[i] for pair in by_element]) for i in (0, 1))
    ldms = code.value(vector.BroadcastOp(ldm, VectorType(i64, [len(by_element)])))
    return offset(line, ldm, place), offset(lines, ldms, places)


def _meet_and_address(code: Inserter, matrix: Matrix) -> tuple[SSAValue, SSAValue]:
    # The vector of offsets is the same in all lanes, which the interpreter holds cheaply.
    code.add(ref.MeetOp(matrix.layout.threads))
    first, offsets = _offsets(code, matrix, matrix.bits // 8)
    return code.value(musa.PtrAddOp(matrix.pointer, first), "mine"), offsets


def _load_nibbles(code: Inserter, matrix: Matrix, type: VectorType) -> SSAValue:
    """Two elements share a byte, the first in its low half. Each is extended by its sign."""
    code.add(ref.MeetOp(matrix.layout.threads))
    count = matrix.layout.elements
    first, offsets = _offsets(code, matrix, 1)
    firsts = code.value(vector.BroadcastOp(first, VectorType(i64, [count])))
    nibbles = code.value(arith.AddiOp(firsts, offsets), "nibbles")
    places = code.value(arith.ShRUIOp(nibbles, _vector(code, [1] * count)))
    pairs = code.value(ref.GatherOp(matrix.pointer, places, type), "pairs")
    low_bits = arith.TruncIOp.build(operands=[nibbles], result_types=[VectorType(i1, [count])])
    is_high = code.value(low_bits, "is_high")
    four = _vector(code, [4] * count, i8)
    on_top = code.value(arith.SelectOp(is_high, pairs, code.value(arith.ShLIOp(pairs, four))))
    return code.value(arith.ShRSIOp(on_top, four))


def load(code: Inserter, matrix: Matrix, type: VectorType) -> SSAValue:
    if matrix.bits == 4:
        return _load_nibbles(code, matrix, type)
    return code.value(ref.GatherOp(*_meet_and_address(code, matrix), type))


def store(code: Inserter, matrix: Matrix, elements: SSAValue) -> None:
    code.add(ref.ScatterOp(elements, *_meet_and_address(code, matrix)))
