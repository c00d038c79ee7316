"""The arithmetic of the matrix instructions, on matrices of f32 or i32 in a frame.

All extents are powers of two, so where an element lies is given by a stride for each bit of its
row and its column.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from musair.dialects.common.matrix_rules import element_type
from musair.hardware.layouts import Layout
from musair.hardware.mma import Element, accumulates_floats
from musair.native.elements import load_elements, store_elements
from musair.native.jit import has_wide_vectors
from musair.native.llvm import F32, I8, I32, POINTER, VOID, Function, Type, Value
from musair.native.ops.narrow_floats import widen
from musair.native.scope import FunctionScope
from musair.runtime.formats import TF32_BITS

SUM_BYTES = 4
_UNROLLED_STEPS = 4
# For each row of a tile: the places where its sums go, and the sums.
_Rows = list[tuple[list[Value], Value]]


def _tile() -> tuple[int, int]:
    """The rows and columns of sums that stay in registers while products are added to them."""
    return (8, 32) if has_wide_vectors() else (6, 16)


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

    A spare row after each keeps them out of the same sets of the cache.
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
    def _width(self) -> int:
        return min(self.n, _tile()[1])

    @property
    def result(self) -> Value:
        return self.scratch.at((self.m * self.k + self.n * (self.k + 1)) * SUM_BYTES)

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
        width = self._width
        columns = [s if s < width else s * (self.k + 1) for s in self._column_strides]
        return columns, _doubling(width, self.k)

    def factor(self, role: str, row: Value, k: Value) -> Value:
        """The place of an element. `row` counts up to M for A, and up to N for B."""
        by_row, by_k = map(spread_bits, (row, k), self._strides(role))
        first = 0 if role == "a" else self.m * self.k
        return self.scratch.at((by_row + by_k + first) * SUM_BYTES)

    def set_factors(
        self,
        role: str,
        first: tuple[Value, Value],
        places: Sequence[Sequence[int]],
        bits: Value,
        element: Element,
    ) -> None:
        """`places` are (row, k) from `first`, with which they have no bit in common."""
        strides = self._strides(role)
        offsets = [sum(map(_spread, place, strides)) for place in places]
        # They are moved while they are narrow.
        order = sorted(range(len(offsets)), key=offsets.__getitem__)
        values = self.values(bits.shuffle(order), element)
        store_elements(self.factor(role, *first), sorted(offsets), values)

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

    def _call(self, variant: object, write: Callable[..., None], *arguments: Value) -> None:
        def write_all(code: Function) -> None:
            scratch, *rest = code.parameters
            write(replace(self, scratch=scratch), *rest)
            code.give()

        code, key = Function.of(self.scratch), ("multiply", self.layout, self.k, self.type, variant)
        types = [POINTER, *(argument.type for argument in arguments)]
        code.call(code.module.function(key, VOID, types, write_all), self.scratch, *arguments)

    def multiply(self, *, adds: bool = False) -> None:
        """Sets the product, or adds to it."""

        def write(product: NativeProduct) -> None:
            def places(row: Value, column: Value) -> list[Value]:
                return [product.result.at((row * self.n + column) * SUM_BYTES)]

            def store(rows: _Rows) -> None:
                for (place,), sums in rows:
                    place.store(sums)

            product._write_tiles(places, store, continues=adds)

        self._call(("result", adds), write)

    def multiply_into(self, fragments: Value, step: Value, *, negates: bool) -> None:
        """Adds the product to the threads' `fragments`, which are `step` bytes apart."""
        layout, strides = self.layout, _doubling(1, self.n)
        columns = [strides[self._column_strides.index(each)] for each in strides]
        rows = _doubling(self.n, self.m)

        def owners(bits: list[int], among: Sequence[int]) -> list[int]:
            """For each bit of a position, its bit in the number of a thread or of an element."""
            return [1 << among.index(each) if each in among else 0 for each in bits]

        threads, elements = (
            [owners(bits, among) for bits in (rows, columns)]
            for among in (layout.thread_strides, layout.element_strides)
        )
        run = min(self._width, 1 << sum(map(bool, elements[1])))
        offsets = [_spread(n, elements[1]) for n in range(run)]

        def write(product: NativeProduct, fragments: Value, step: Value) -> None:
            def places(row: Value, column: Value) -> list[Value]:
                thread, element = (
                    spread_bits(row, s[0]) + spread_bits(column, s[1]) for s in (threads, elements)
                )
                start = fragments.at(thread * step + element * SUM_BYTES)
                return [start.at(step * _spread(n, threads[1])) for n in range(0, self._width, run)]

            def add(rows: _Rows) -> None:
                # A load after a store would wait for it, since rows are a multiple of 4 KiB apart.
                totals = []
                for at, sums in rows:
                    for number, place in enumerate(at):
                        old = load_elements(place, offsets, self.type)
                        part = sums.shuffle(range(number * run, (number + 1) * run))
                        totals.append((place, old - part if negates else old + part))
                for place, total in totals:
                    store_elements(place, offsets, total)

            product._write_tiles(places, add)

        self._call(("fragments", negates), write, fragments, step)

    def _write_tiles(
        self,
        places: Callable[[Value, Value], list[Value]],
        finish: Callable[[_Rows], None],
        *,
        continues: bool = False,
    ) -> None:
        """`places` says where the sums of a row go, from a column on. `finish` puts them there."""
        code, height = Function.of(self.scratch), min(self.m, _tile()[0])
        type, steps = self.type.times(self._width), min(self.k, _UNROLLED_STEPS)

        def write_tile(first: Value, count: int) -> None:
            left = self.scratch.at(first * (self.k * SUM_BYTES))
            right = self.scratch.at((column * (self.k + 1) + self.m * self.k) * SUM_BYTES)
            rows = [places(first + row, column) for row in range(count)]
            sums = [
                code.variable(at[0].load(type) if continues else code.zeros(type)) for at in rows
            ]
            for at in rows:
                at[0].prefetch()
            with code.loop(self.k * SUM_BYTES, steps * SUM_BYTES) as k:
                totals = [total.get() for total in sums]
                for step in range(0, steps * SUM_BYTES, SUM_BYTES):
                    b = right.at(k * self._width).at(step * self._width).load(type)
                    for row, old in enumerate(totals):
                        a = (
                            left.at(k)
                            .at(step + row * self.k * SUM_BYTES)
                            .load(self.type)
                            .spread(self._width)
                        )
                        totals[row] = (
                            a.intrinsic("fmuladd", b, old) if type.is_float else a * b + old
                        )
                for total, value in zip(sums, totals, strict=True):
                    total.set(value)
            finish([(at, total.get()) for at, total in zip(rows, sums, strict=True)])

        # The rows that are left over go in tiles of four, which still keep the CPU busy.
        rest = next(n for n in range(0, self.m + 1, 4) if (self.m - n) % height == 0)
        with code.loop(self.n, self._width) as column:
            for low, high, count in ((0, self.m - rest, height), (self.m - rest, self.m, 4)):
                if high > low:
                    with code.loop(high - low, count) as row:
                        write_tile(row + low, count)

    def fragment(self, thread: Value) -> Value:
        """The elements of the product that a thread holds. It is counted within the layout."""

        def moved(index: int) -> int:
            return index - index % self.n + _spread(index % self.n, self._column_strides)

        first = spread_bits(thread, list(map(moved, self.layout.thread_strides)))
        offsets = list(map(moved, self.layout.element_offsets()))
        return load_elements(self.result.at(first * SUM_BYTES), offsets, self.type)
