"""The arithmetic of the matrix instructions, on matrices of f32 or i32 in a frame.

All extents are powers of two, so where an element lies is given by a stride for each bit of its
row and its column.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from musair.dialects.common.matrix_rules import element_type
from musair.hardware.layouts import Layout
from musair.hardware.mma import Element, accumulates_floats
from musair.native.elements import load_elements, store_elements
from musair.native.llvm import F32, I8, I32, POINTER, VOID, Function, Type, Value
from musair.native.ops.narrow_floats import widen
from musair.native.scope import FunctionScope
from musair.runtime.formats import TF32_BITS

SUM_BYTES = 4
# This many sums stay in registers while the products are added to them.
_TILE_ROWS, _TILE_COLUMNS = 4, 16


def spread_bits(number: Value, strides: Sequence[int]) -> Value:
    """The sum of the strides of the set bits. Those that double from bit to bit move together."""
    total, first = number.code.word(0), 0
    for end in range(1, len(strides) + 1):
        if end == len(strides) or strides[end] != 2 * strides[end - 1]:
            total += (number >> first & ((1 << (end - first)) - 1)) * strides[first]
            first = end
    return total


def _spread(number: int, strides: Sequence[int]) -> int:
    return sum(stride for bit, stride in enumerate(strides) if number >> bit & 1)


def _doubling(first: int, extent: int) -> list[int]:
    return [first << bit for bit in range(extent.bit_length() - 1)]


@dataclass(frozen=True)
class NativeProduct:
    """A, which is M x K, and the product are row-major. B is cut into panels of K rows.

    The columns of B and of the product are reordered so that each thread's are adjacent.
    """

    layout: Layout
    k: int
    type: Type
    scratch: Value

    @staticmethod
    def of(
        scope: FunctionScope, layout: Layout, depth: int, a: Element, b: Element
    ) -> NativeProduct:
        type = F32 if accumulates_floats(a.name, b.name) else I32
        return NativeProduct(layout, depth, type, scope.frame.at(scope.layout.matrices))

    @property
    def m(self) -> int:
        return self.layout.shape[0]

    @property
    def n(self) -> int:
        return self.layout.shape[1]

    @property
    def result(self) -> Value:
        return self.scratch.at((self.m + self.n) * self.k * SUM_BYTES)

    @cached_property
    def _column_strides(self) -> list[int]:
        order = [
            s for s in (*self.layout.element_strides, *self.layout.thread_strides) if s < self.n
        ]
        return [1 << order.index(stride) for stride in _doubling(1, self.n)]

    def _strides(self, role: str) -> tuple[list[int], list[int]]:
        """For the bits of a row of A or a column of B, and for those of k."""
        if role == "a":
            return _doubling(self.k, self.m), _doubling(1, self.k)
        width = min(self.n, _TILE_COLUMNS)
        columns = [s if s < width else s * self.k for s in self._column_strides]
        return columns, _doubling(width, self.k)

    def factor(self, role: str, row: Value, k: Value) -> Value:
        """The place of an element. `row` counts up to M for A, and up to N for B."""
        by_row, by_k = map(spread_bits, (row, k), self._strides(role))
        first = 0 if role == "a" else self.m * self.k
        return self.scratch.at((by_row + by_k + first) * SUM_BYTES)

    def set_factors(
        self, role: str, first: tuple[Value, Value], places: Sequence[Sequence[int]], values: Value
    ) -> None:
        """`places` are (row, k) from `first`, with which they have no bit in common."""
        offsets = [sum(map(_spread, place, self._strides(role))) for place in places]
        store_elements(self.factor(role, *first), offsets, values)

    def values(self, bits: Value, element: Element) -> Value:
        """Exactly. An element of 4 bits is in the low half of a byte."""
        if element.bits == 32:
            return (bits & TF32_BITS).convert("bitcast", F32)
        if element.is_float:
            return widen(bits, element_type(element.name))
        if element.bits == 4:
            bits = (bits.resize(I8) << 4).binary("ashr", 4)
        wide = bits.resize(I32, signed=element.name != "u8")
        return wide.convert("sitofp", F32) if self.type.is_float else wide

    def multiply(self, *, adds: bool = False) -> None:
        """Sets the product, or adds to it."""
        code, key = self.scratch.code, ("multiply", self.layout.shape, self.k, self.type, adds)
        write = partial(self._write_multiply, adds=adds)
        code.call(code.module.function(key, VOID, [POINTER], write), self.scratch)

    def _write_multiply(self, code: Function, *, adds: bool) -> None:
        (scratch,) = code.parameters
        result = replace(self, scratch=scratch).result
        rows, columns = min(self.m, _TILE_ROWS), min(self.n, _TILE_COLUMNS)
        type = self.type.times(columns)
        with code.loop(self.m, rows) as first, code.loop(self.n, columns) as column:
            left = scratch.at(first * (self.k * SUM_BYTES))
            right = scratch.at((column + self.m) * (self.k * SUM_BYTES))
            corner = result.at((first * self.n + column) * SUM_BYTES)
            places = [corner.at(row * self.n * SUM_BYTES) for row in range(rows)]
            sums = [code.variable(at.load(type) if adds else code.zeros(type)) for at in places]
            with code.loop(self.k * SUM_BYTES, SUM_BYTES, is_hot=True) as k:
                b = right.at(k * columns).load(type)
                for row, total in enumerate(sums):
                    a = left.at(k + row * self.k * SUM_BYTES).load(self.type).spread(columns)
                    old = total.get()
                    total.set(a.intrinsic("fmuladd", b, old) if type.is_float else a * b + old)
            for place, total in zip(places, sums, strict=True):
                place.store(total.get())
        code.give()

    def fragment(self, thread: Value) -> Value:
        """The elements of the product that a thread holds. It is counted within the layout."""

        def moved(index: int) -> int:
            return index - index % self.n + _spread(index % self.n, self._column_strides)

        first = spread_bits(thread, list(map(moved, self.layout.thread_strides)))
        offsets = list(map(moved, self.layout.element_offsets()))
        return load_elements(self.result.at(first * SUM_BYTES), offsets, self.type)
