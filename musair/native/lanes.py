"""The value that a register has in the lanes of a gang."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from xdsl.ir import Operation

from musair.flat.control_flow import Instruction
from musair.flat.operands import integers_in
from musair.native.elements import joined
from musair.native.llvm import I64, Value
from musair.upstream import vector as vector_ops


def ramp(first: Value, step: Value, length: int) -> Value:
    if first.type.length:
        return first.shuffle([*range(first.type.length)] * length)
    if step.number is None:
        return first + first.code.vector(first.type, range(length)) * step
    if step.number == 0:
        return first.spread(length)
    return first + first.code.vector(first.type, [lane * step.number for lane in range(length)])


class Indexed(NamedTuple):
    """64-bit values that are `base + indices * scale`, where only `indices` is a vector.

    Addresses mostly come from 32-bit indices, which take half the work to check and to use.
    """

    base: Value
    indices: Value
    is_signed: bool
    scale: int = 1

    def vector(self) -> Value:
        return self.indices.resize(I64, signed=self.is_signed) * self.scale + self.base


class Lanes:
    """With a `step`, and where `holds` is true, lane n has `first + n * step` if it is active.

    The vector is computed only where it is asked for, which for an address is mostly nowhere.
    """

    def __init__(
        self,
        make: Callable[[], Value],
        line: tuple[Value, Value, Value] | None = None,
        indexed: Indexed | None = None,
    ) -> None:
        self._make = make
        self._made: dict[str, Value] = {}
        self.indexed = indexed
        self.is_regular = line is not None
        if line:
            self.first, self.step, self.holds = line

    @staticmethod
    def of(vector: Value) -> Lanes:
        return Lanes(lambda: vector)

    def at(self, lane: int) -> Value:
        return self.first + self.step * lane

    def vector(self) -> Value:
        if not (self.is_regular or self.indexed):
            return self._make()
        block = (self.indexed.base if self.indexed else self.first).code.block
        if block not in self._made:
            self._made[block] = self._make()
        return self._made[block]


def _extract(instruction: Instruction, width: int, vector: Value) -> Value:
    (place,), length = integers_in(instruction, "static_position"), vector.type.length
    return vector.shuffle(range(place, length, length // width))


def _from_elements(instruction: Instruction, width: int, *elements: Value) -> Value:
    order = (place * width + lane for lane in range(width) for place in range(len(elements)))
    return joined(elements).shuffle(list(order))


# The lanes' vectors lie one after another in a longer one.
OF_SHORT_VECTORS: dict[type[Operation], Callable[..., Value]] = {
    vector_ops.ExtractOp: _extract,
    vector_ops.FromElementsOp: _from_elements,
}
