"""Builds the straight-line code that replaces one op."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import IntegerAttr, IntegerType, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.dialects.traits import enclosing_function
from musair.upstream import arith

Constants = dict[tuple[Operation, Attribute], SSAValue]
"""The constants that a pass has made so far, by function and value."""


class Inserter:
    """Inserts ops that stand for `origin` and have its location: before it, unless told where."""

    def __init__(
        self, origin: Operation, constants: Constants, point: InsertPoint | None = None
    ) -> None:
        self._origin = origin
        self._constants = constants
        self._point = point or InsertPoint.before(origin)

    def after_definition(self, value: SSAValue) -> "Inserter":
        """For pure ops on `value` alone, which all its users can then share."""
        owner = value.owner
        if isinstance(owner, Operation):
            return Inserter(self._origin, self._constants, InsertPoint.after(owner))
        # The ops may use the constants that have been put at the start of the block.
        first = next(op for op in owner.ops if not isinstance(op, arith.ConstantOp))
        return Inserter(self._origin, self._constants, InsertPoint.before(first))

    def add(self, op: Operation) -> Operation:
        op.location = self._origin.location
        Rewriter.insert_op(op, self._point)
        return op

    def value(self, op: Operation, name: str | None = None) -> SSAValue:
        """Inserts an op with one result, and gives that."""
        result = self.add(op).results[0]
        result.name_hint = name
        return result

    def constant(self, value: Any, name: str | None = None) -> SSAValue:
        """A constant at the start of the function, made once."""
        function = enclosing_function(self._origin)
        if function is None:
            return self.value(arith.ConstantOp(value), name)
        if (function, value) not in self._constants:
            start = InsertPoint.at_start(function.regions[0].blocks[0])
            entry = Inserter(self._origin, self._constants, start)
            self._constants[function, value] = entry.value(arith.ConstantOp(value), name)
        return self._constants[function, value]

    def integer(self, number: int, type: IntegerType = i64) -> SSAValue:
        return self.constant(IntegerAttr(number, type), f"c{number}_{type}")

    def replace(self, results: Sequence[SSAValue]) -> None:
        """Erases the origin, whose users get `results`."""
        for old, new in zip(self._origin.results, results, strict=True):
            new.name_hint = new.name_hint or old.name_hint
            old.replace_all_uses_with(new)
        Rewriter.erase_op(self._origin)
