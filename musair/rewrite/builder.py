"""Builds ops at an insertion point, folding and reusing integer arithmetic on the way."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, reduce
from operator import index
from typing import SupportsIndex, TypeVar

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerAttr, IntegerType, i32
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.analysis.integer_ops import INTEGER_OPS, LEFT, read_bits, width_of
from musair.dialects import musa
from musair.dialects.base import Mixed, constant_int
from musair.dialects.traits import enclosing_function
from musair.rewrite.insertion import Inserter
from musair.upstream import arith, scf

INDEX = IndexType()
_BITWISE_OPS = {arith.AndIOp, arith.OrIOp, arith.XOrIOp}
_SIGNED_OPS = {kind for kind, row in INTEGER_OPS.items() if row.is_signed} - _BITWISE_OPS

_Op = TypeVar("_Op", bound=Operation)
_Binary = Callable[[SSAValue, SSAValue], Operation]
_Operand = SSAValue | Operation | float
_Yielded = Sequence[SSAValue] | SSAValue | Operation | None


@lru_cache(maxsize=4096)
def _integer(number: int, type: IntegerType | IndexType) -> IntegerAttr[IntegerType | IndexType]:
    """Making an attribute costs more than finding its op, and most are the same few."""
    return IntegerAttr(read_bits(number, width_of(type), is_signed=True), type)


def _values(given: _Yielded) -> list[SSAValue]:
    if isinstance(given, Operation):
        return list(given.results)
    listed = given if isinstance(given, Iterable) else () if given is None else [given]
    for each in (values := list(listed)):
        if not isinstance(each, SSAValue | Operation):
            raise TypeError(f"expected a value, got {each!r}; make a number one with 'constant'")
    return [SSAValue.get(each) for each in values]


def _type_among(operands: Sequence[_Operand]) -> Attribute:
    """That of the first value, or else index. The numbers among them take it."""
    for each in operands:
        if isinstance(each, SSAValue | Operation):
            return SSAValue.get(each).type
    if any(isinstance(each, float) for each in operands):
        raise TypeError("no operand has a type for the floats; make one with 'constant'")
    return INDEX


def _require_types(what: str, found: Sequence[Attribute], wanted: Sequence[Attribute]) -> None:
    if found != wanted:
        given, needed = (", ".join(map(str, types)) for types in (found, wanted))
        raise TypeError(f"{what} must return values of the types ({needed}), got ({given})")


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


class Builder(Inserter):
    """Builds constants, arithmetic and control flow. The manual names the methods that are public.

    In the others, numbers are Python integers where they are known, and values where they are not.
    """

    @staticmethod
    def after(op: Operation) -> "Builder":
        return Builder(op, InsertPoint.after(op))

    @staticmethod
    def in_function(function: Operation) -> "Builder":
        """A builder whose cursor is for the caller to move through the body."""
        return Builder(function, entry=function.regions[0].blocks[0])

    # Numbers

    def constant(self, number: float, type: Attribute = INDEX) -> SSAValue:
        """A scalar, or a vector or tile with `number` in each element."""
        attribute = arith.constant_of(number, type)
        if isinstance(attribute, IntegerAttr):
            return self.value(attribute.value.data, type)
        return self.once(arith.ConstantOp, attribute)

    def value(self, number: Mixed, type: Attribute = INDEX) -> SSAValue:
        if isinstance(number, SSAValue):
            return number
        if not (isinstance(number, int) and isinstance(type, IntegerType | IndexType)):
            return self.constant(number, type)
        attribute = _integer(number, type)
        if self._entry is None:
            constant = self.once(arith.ConstantOp, attribute)
            if constant.name_hint is None and (number := attribute.value.data) >= 0:
                constant.name_hint = f"c{number}" if type == INDEX else f"c{number}_{type}"
            return constant
        if attribute not in self._constants:
            op = arith.ConstantOp(attribute)
            op.location = self._location or self.cursor.location
            Rewriter.insert_op(op, InsertPoint.at_start(self._entry))
            self._speculative.append(op)
            self._constants[attribute] = op.result
        return self._constants[attribute]

    def word(self, number: Mixed) -> SSAValue:
        """An index as an i32."""
        number = folded(number)
        if isinstance(number, int) and -(2**31) <= number < 2**31:
            return self.value(number, i32)
        return self.once(arith.IndexCastOp, self.value(number), i32)

    def _operand(self, operand: _Operand, type: Attribute) -> SSAValue:
        if isinstance(operand, SSAValue):
            return operand
        if isinstance(operand, Operation):
            return SSAValue.get(operand)
        if isinstance(operand, int) and isinstance(type, IndexType):
            return self.value(operand)
        return self.constant(operand, type)

    def _operands(self, *operands: _Operand, are_signed: bool = False) -> list[SSAValue]:
        type = _type_among(operands)
        bits = width_of(getattr(type, "element_type", type))
        for number in operands:
            if (
                are_signed
                and isinstance(number, SupportsIndex)
                and index(number) >= 2 ** (bits - 1)
            ):
                raise ValueError(f"{type} cannot hold {number}, since this op reads it as signed")
        return [self._operand(each, type) for each in operands]

    def binary(self, make: _Binary, left: _Operand, right: _Operand) -> SSAValue:
        return self.once(make, *self._operands(left, right, are_signed=make in _SIGNED_OPS))

    def compare(self, predicate: str, left: _Operand, right: _Operand) -> SSAValue:
        left, right = self._operands(left, right, are_signed=predicate.startswith("s"))
        is_float = isinstance(getattr(left.type, "element_type", left.type), AnyFloat)
        return self.once(arith.CmpfOp if is_float else arith.CmpiOp, left, right, predicate)

    def select(self, condition: SSAValue, chosen: _Operand, other: _Operand) -> SSAValue:
        return self.once(arith.SelectOp, condition, *self._operands(chosen, other))

    def _commutative(self, kind: type[arith.AddiOp | arith.MuliOp], a: Mixed, b: Mixed) -> Mixed:
        row, left, right = INTEGER_OPS[kind], folded(a), folded(b)
        if isinstance(left, int):
            if isinstance(right, int):
                return row.compute(left, right)
            left, right = right, left
        result = row.by_right.get(right) if isinstance(right, int) else None
        if isinstance(result, int):
            return result
        return left if result is LEFT else self.binary(kind, left, self.value(right, left.type))

    def add(self, left: Mixed, right: Mixed) -> Mixed:
        return self._commutative(arith.AddiOp, left, right)

    def sub(self, left: Mixed, right: Mixed) -> Mixed:
        right = folded(right)
        if isinstance(right, int):
            return self.add(left, -right)
        return self.binary(arith.SubiOp, left, right)

    def mul(self, left: Mixed, right: Mixed) -> Mixed:
        return self._commutative(arith.MuliOp, left, right)

    def total(self, terms: Sequence[Mixed]) -> Mixed:
        """The sum, with the terms of outer blocks added first so that they stay there."""
        ordered = sorted(terms, key=lambda term: -1 if isinstance(term, int) else self._depth(term))
        return reduce(self.add, [0, *ordered])

    def product(self, factors: Iterable[Mixed]) -> Mixed:
        return reduce(self.mul, [1, *factors])

    def divide(self, left: Mixed, right: Mixed) -> tuple[Mixed, Mixed]:
        """The quotient and remainder of numbers that are not negative."""
        left, right = folded(left), folded(right)
        if isinstance(left, int) and isinstance(right, int) and right:
            return divmod(left, right)
        if right == 1:
            return left, 0
        return self.binary(arith.DivUIOp, left, right), self.binary(arith.RemUIOp, left, right)

    def ceil_divide(self, left: Mixed, right: int) -> Mixed:
        return self.divide(self.add(left, right - 1), right)[0]

    def delinearize(self, position: Mixed, extents: Sequence[Mixed]) -> list[Mixed]:
        """Row-major coordinates. The first has no extent, and takes what is left."""
        coordinates: list[Mixed] = []
        for extent in reversed(extents):
            position, coordinate = self.divide(position, extent)
            coordinates.insert(0, coordinate)
        return [position, *coordinates]

    def advance(self, pointer: SSAValue, count: Mixed, size: int = 1) -> SSAValue:
        """A pointer, moved by `count` elements of `size` bytes."""
        offset = self.mul(count, size)
        return pointer if offset == 0 else self.once(musa.PtrAddOp, pointer, self.value(offset))

    # Control flow

    @contextmanager
    def when(self, condition: SSAValue | None) -> Iterator[None]:
        """What is inserted meanwhile runs only if the condition holds, or always if it is None."""
        if condition is None:
            yield
            return
        with self.inside(Block()) as block:
            yield
            self.insert(scf.YieldOp())
        self.insert(scf.IfOp(condition, [], Region(block)))

    def _body(self, block: Block, build: Callable[..., _Yielded]) -> list[Attribute]:
        """Gives the types that it yields."""
        with self.inside(block):
            values = _values(build(*block.args))
            self.insert(scf.YieldOp(*values))
        return [value.type for value in values]

    def if_else(
        self, condition: SSAValue, then: Callable[[], _Yielded], otherwise: Callable[[], _Yielded]
    ) -> Sequence[SSAValue]:
        """An `scf.if`. Each function builds a branch, and returns what that yields."""
        first, second = Block(), Block()
        types = self._body(first, then)
        _require_types("the second branch", self._body(second, otherwise), types)
        return self.insert(scf.IfOp(condition, types, Region(first), Region(second))).results

    def for_loop(
        self,
        start: Mixed,
        stop: Mixed,
        step: Mixed,
        body: Callable[..., _Yielded],
        initial: Sequence[SSAValue] = (),
    ) -> Sequence[SSAValue]:
        """An `scf.for`. `body(counter, *carried)` builds its body, and returns what it yields."""
        if isinstance(step, SupportsIndex) and index(step) <= 0:
            raise ValueError(f"an scf.for counts up, so its step must be positive, got {step}")
        counter = _type_among((start, stop, step))
        initial = _values(initial)
        types = [each.type for each in initial]
        block = Block(arg_types=[counter, *types])
        _require_types("the loop's body", self._body(block, body), types)
        first, last, stride = self._operands(start, stop, step, are_signed=True)
        return self.insert(scf.ForOp(first, last, stride, initial, block)).results

    def loop(
        self,
        bounds: tuple[Mixed, Mixed, Mixed],
        initial: Sequence[SSAValue],
        body: Callable[[Mixed, Sequence[SSAValue]], Sequence[SSAValue]],
    ) -> Sequence[SSAValue]:
        """An `scf.for` over (start, stop, step), or just its body if that runs exactly once."""
        start, stop, step = map(folded, bounds)
        known = isinstance(start, int) and isinstance(stop, int) and isinstance(step, int)
        if known and start < stop <= start + step:  # type: ignore[operator]
            return body(start, initial)
        return self.for_loop(*bounds, lambda counter, *carried: body(counter, carried), initial)


def at_each(ops: Iterable[_Op]) -> Iterator[tuple[Builder, _Op]]:
    """Yields each op with its function's builder, whose cursor is at it, and sweeps at the end."""
    builders: dict[Operation, Builder] = {}
    for op in ops:
        owner = enclosing_function(op) or op.get_toplevel_object()
        assert isinstance(owner, Operation)
        if owner not in builders:
            builders[owner] = Builder.in_function(owner)
        builders[owner].cursor = op
        yield builders[owner], op
    for builder in builders.values():
        builder.sweep()
