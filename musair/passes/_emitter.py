"""Builds ops in place of another, folding integer arithmetic on the way."""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import reduce
from typing import TypeVar

from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from musair.dialects._base import Mixed, constant_int
from musair.dialects.traits import enclosing_function
from musair.upstream import arith
from musair.upstream.locations import inherit_locations

INDEX = IndexType()

_Op = TypeVar("_Op", bound=Operation)
_Binary = Callable[[SSAValue, SSAValue], Operation]


def folded(value: Mixed) -> Mixed:
    known = constant_int(value)
    return value if known is None else known


def replace_results(op: Operation, values: Sequence[SSAValue]) -> None:
    """Erases `op`, and gives its uses and its results' names to `values`."""
    for result, value in zip(op.results, values, strict=True):
        value.name_hint = value.name_hint or result.name_hint
        result.replace_all_uses_with(value)
    Rewriter.erase_op(op)


def verified(op: _Op) -> _Op:
    """For a new op whose rules are stricter than those of the op that it stands for."""
    op.verify_()
    return op


class Emitter:
    """Inserts ops into one function, before a cursor whose location they take.

    Within a block the cursor must only move forwards, as arithmetic is reused. Numbers are
    Python integers where they are known, and values where they are not.
    """

    cursor: Operation

    def __init__(self, entry: Block) -> None:
        self._entry = entry
        self._constants: dict[tuple[int, Attribute], SSAValue] = {}
        self._computed: dict[Hashable, SSAValue] = {}
        self._speculative: list[Operation] = []

    def insert(self, op: _Op) -> _Op:
        assert self.cursor.parent is not None
        inherit_locations(op, self.cursor.location)
        self.cursor.parent.insert_op_before(op, self.cursor)
        return op

    def pure(self, op: Operation) -> SSAValue:
        """Inserts an op that `sweep` erases if nothing comes to use it."""
        self._speculative.append(self.insert(op))
        return op.results[0]

    def once(self, make: Callable[..., Operation], *arguments: Hashable) -> SSAValue:
        """As `pure(make(*arguments))`, unless this block has computed that already."""
        key = (self.cursor.parent, make, arguments)
        if key not in self._computed:
            self._computed[key] = self.pure(make(*arguments))
        return self._computed[key]

    def value(self, number: Mixed, type: Attribute = INDEX) -> SSAValue:
        """Constants go to the start of the function, where no loop repeats them."""
        if not isinstance(number, int):
            return number
        if (number, type) not in self._constants:
            assert isinstance(type, IntegerType | IndexType)
            half = 1 << (type.bitwidth if isinstance(type, IntegerType) else 64) - 1
            op = arith.ConstantOp(IntegerAttr((number + half) % (2 * half) - half, type))
            op.location = self.cursor.location
            assert self._entry.first_op is not None
            self._entry.insert_op_before(op, self._entry.first_op)
            self._speculative.append(op)
            self._constants[number, type] = op.result
        return self._constants[number, type]

    def _operands(self, left: Mixed, right: Mixed) -> tuple[SSAValue, SSAValue]:
        type = next((each.type for each in (left, right) if not isinstance(each, int)), INDEX)
        return self.value(left, type), self.value(right, type)

    def binary(self, make: _Binary, left: Mixed, right: Mixed) -> SSAValue:
        """An integer takes the type of the other operand, or else is an index."""
        return self.once(make, *self._operands(left, right))

    def compare(self, predicate: str, left: Mixed, right: Mixed) -> SSAValue:
        return self.once(arith.CmpiOp, *self._operands(left, right), predicate)

    def select(self, condition: SSAValue, chosen: Mixed, other: Mixed) -> SSAValue:
        return self.once(arith.SelectOp, condition, *self._operands(chosen, other))

    def _commutative(
        self, make: _Binary, fold: Callable[[int, int], int], unit: int, left: Mixed, right: Mixed
    ) -> Mixed:
        left, right = folded(left), folded(right)
        if isinstance(left, int):
            if isinstance(right, int):
                return fold(left, right)
            left, right = right, left
        return left if right == unit else self.binary(make, left, right)

    def add(self, left: Mixed, right: Mixed) -> Mixed:
        return self._commutative(arith.AddiOp, operator.add, 0, left, right)

    def mul(self, left: Mixed, right: Mixed) -> Mixed:
        if 0 in (folded(left), folded(right)):
            return 0
        return self._commutative(arith.MuliOp, operator.mul, 1, left, right)

    def product(self, factors: Iterable[Mixed]) -> Mixed:
        return reduce(self.mul, [1, *factors])

    def sweep(self) -> None:
        """Erases the unused ops among those of `pure`, `once` and `value`. Call it last."""
        for op in reversed(self._speculative):
            if op.parent and all(result.first_use is None for result in op.results):
                Rewriter.erase_op(op)


def at_each(ops: Iterable[_Op]) -> Iterator[tuple[Emitter, _Op]]:
    """Yields each op with its function's emitter, whose cursor is at it, and sweeps at the end."""
    emitters: dict[Operation, Emitter] = {}
    for op in ops:
        owner = enclosing_function(op) or op.get_toplevel_object()
        assert isinstance(owner, Operation)
        if owner not in emitters:
            emitters[owner] = Emitter(owner.regions[0].blocks[0])
        emitters[owner].cursor = op
        yield emitters[owner], op
    for emitter in emitters.values():
        emitter.sweep()
