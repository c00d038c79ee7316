"""The arithmetic of the matrix instructions, on matrices of f32 or i32 in a frame."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from musair.dialects._matrix import element_type
from musair.hardware.layouts import Layout
from musair.hardware.mma import Element, accumulates_floats
from musair.interpreter.semantics.products import TF32_BITS
from musair.native.llvm import F32, I8, I32, POINTER, VOID, Function, Type, Value
from musair.native.ops.narrow_floats import widen
from musair.native.scope import Scope

SUM_BYTES = 4
# This many sums stay in registers while the products are added to them.
_TILE_ROWS, _TILE_COLUMNS = 4, 16


class Product(NamedTuple):
    """A is M x K, B is K x N, and their product is M x N. All three are row-major."""

    m: int
    n: int
    k: int
    type: Type
    scratch: Value

    @staticmethod
    def of(scope: Scope, layout: Layout, depth: int, a: Element, b: Element) -> Product:
        m, n = layout.shape
        type = F32 if accumulates_floats(a.name, b.name) else I32
        return Product(m, n, depth, type, scope.frame.at(scope.layout.matrices))

    def factor(self, role: str, row: Value, k: Value) -> Value:
        """The place of an element. `row` counts up to M for A, and up to N for B."""
        index = row * self.k + k if role == "a" else k * self.n + row + self.m * self.k
        return self.scratch.at(index * SUM_BYTES)

    def result(self, index: Value | int) -> Value:
        return self.scratch.at((index + (self.m + self.n) * self.k) * SUM_BYTES)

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
        code, key = self.scratch.code, ("multiply", *self[:4], adds)
        write = partial(self._write_multiply, adds=adds)
        code.call(code.module.function(key, VOID, [POINTER], write), self.scratch)

    def _write_multiply(self, code: Function, *, adds: bool) -> None:
        product = self._replace(scratch=code.parameters[0])
        rows, columns = min(self.m, _TILE_ROWS), min(self.n, _TILE_COLUMNS)
        type = self.type.times(columns)
        with code.loop(self.n, columns) as column, code.loop(self.m, rows) as first:
            places = [product.result((first + row) * self.n + column) for row in range(rows)]
            sums = [code.variable(at.load(type) if adds else code.zeros(type)) for at in places]
            with code.loop(self.k) as k:
                b = product.factor("b", column, k).load(type)
                for row, total in enumerate(sums):
                    a = product.factor("a", first + row, k).load(self.type).spread(columns)
                    old = total.get()
                    total.set(a.intrinsic("fmuladd", b, old) if type.is_float else a * b + old)
            for place, total in zip(places, sums, strict=True):
                place.store(total.get())
        code.give()

    def share(self, layout: Layout, thread: Value) -> Value:
        """The elements of the product that a thread holds."""
        start = self.result(first_element(layout, thread))
        return gathered(layout, lambda index: start.at(index * SUM_BYTES).load(self.type))


def first_element(layout: Layout, thread: Value) -> Value:
    """The flat index of the first element of a thread, which is counted within the layout."""
    index = thread.code.word(0)
    for bit, stride in enumerate(layout.thread_strides):
        index |= (thread >> bit & 1) * stride
    return index


def gathered(layout: Layout, element: Callable[[int], Value]) -> Value:
    first, *rest = map(element, layout.element_offsets())
    vector = first.spread(layout.elements)
    for index, value in enumerate(rest, 1):
        vector = vector.replace(index, value)
    return vector
