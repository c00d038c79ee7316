"""Builds ops at an insertion point, folding and reusing integer arithmetic on the way."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, reduce
from typing import TypeVar

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerAttr, IntegerType, LocationAttr, i32
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsolatedFromAbove

from musair.analysis.effects import may_run_early
from musair.analysis.integer_ops import INTEGER_OPS, LEFT, read_bits, width_of
from musair.dialects import musa
from musair.dialects.base import Mixed, constant_int
from musair.dialects.traits import enclosing_function
from musair.upstream import arith, scf
from musair.upstream.locations import inherit_locations

INDEX = IndexType()

_Op = TypeVar("_Op", bound=Operation)
_Binary = Callable[[SSAValue, SSAValue], Operation]
_Operand = Mixed | float
_Yielded = Sequence[SSAValue] | SSAValue | Operation | None


@lru_cache(maxsize=4096)
def _integer(number: int, type: IntegerType | IndexType) -> IntegerAttr[IntegerType | IndexType]:
    """Making an attribute costs more than finding its op, and most are the same few."""
    return IntegerAttr(read_bits(number, width_of(type), is_signed=True), type)


def _values(yielded: _Yielded) -> Sequence[SSAValue]:
    if isinstance(yielded, Operation):
        return yielded.results
    return [yielded] if isinstance(yielded, SSAValue) else yielded or ()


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


class Builder:
    """Inserts ops at `point`, or else before `cursor`. They take the location of `cursor`.

    Within a block the cursor must only move forwards, as arithmetic is reused. Constants go to the
    start of `entry` if that is given, where no loop repeats them. Numbers are Python integers where
    they are known, and values where they are not.

    `inside` opens a new block, whose parent op is inserted once it has been closed. A pure op goes
    to the outermost open block that has its operands, so the code needs no clean-up.
    """

    def __init__(
        self, cursor: Operation, point: InsertPoint | None = None, *, entry: Block | None = None
    ) -> None:
        if not isinstance(cursor, Operation):
            raise TypeError(
                f"a builder needs the op whose location it gives, got {type(cursor).__name__}; "
                "write Builder(op), Builder.after(op) or Builder(op, insert_point)"
            )
        self.cursor, self._point, self._entry = cursor, point, entry
        self._location: LocationAttr | None = None
        self._open: list[Block] = []
        self._constants: dict[Attribute, SSAValue] = {}
        self._known: defaultdict[Block, dict[Hashable, SSAValue]] = defaultdict(dict)
        self._speculative: list[Operation] = []

    @staticmethod
    def after(op: Operation) -> "Builder":
        return Builder(op, InsertPoint.after(op))

    @staticmethod
    def in_function(function: Operation) -> "Builder":
        """A builder whose cursor is for the caller to move through the body."""
        return Builder(function, entry=function.regions[0].blocks[0])

    # Inserting. Depth 0 is the insertion point, and depth n the nth open block.

    def _block(self, depth: int) -> Block:
        if depth:
            return self._open[depth - 1]
        following = self._point.insert_before if self._point else self.cursor
        block = self._point.block if self._point else self.cursor.parent
        if following is not None and (block is None or following.parent is not block):
            raise ValueError(
                f"the builder inserts before a '{following.name}' that is no longer there; "
                "build first, and then erase or move that op"
            )
        assert block is not None
        return block

    def _depth(self, value: SSAValue) -> int:
        owner = value.owner
        block = owner if isinstance(owner, Block) else owner.parent
        return self._open.index(block) + 1 if block in self._open else 0

    def _place(self, op: _Op, depth: int) -> _Op:
        if op.parent is not None:
            raise ValueError(
                f"this '{op.name}' is in a block already; detach or clone it, "
                "and do not use a Builder inside an ImplicitBuilder"
            )
        inherit_locations(op, self._location or self.cursor.location)
        following = self._point.insert_before if self._point else self.cursor
        if depth or following is None:
            self._block(depth).add_op(op)
        else:
            self._block(0).insert_op_before(op, following)
        return op

    def insert(self, op: _Op) -> _Op:
        return self._place(op, len(self._open))

    def result(self, op: Operation) -> SSAValue:
        """Inserts an op, and gives its first result."""
        if not op.results:
            raise ValueError(f"'{op.name}' has no result; use insert")
        return self.insert(op).results[0]

    def clone(
        self, ops: Iterable[Operation], values: Mapping[SSAValue, SSAValue] = {}
    ) -> dict[SSAValue, SSAValue]:
        """Inserts copies that use `values[x]` for each `x`. Gives `values` and the copies' results.

        An op whose results are all in `values` is left out.
        """
        values = dict(values)
        for op in list(ops):
            if not op.results:
                self.insert(op.clone(values))
            elif not all(result in values for result in op.results):
                self.hoisted(op.clone(values))
        return values

    @contextmanager
    def located(self, location: LocationAttr) -> Iterator[None]:
        """What is inserted meanwhile takes this location, and not that of the cursor."""
        outer, self._location = self._location, location
        yield
        self._location = outer

    def hoisted(self, op: _Op) -> _Op:
        """Inserts an op that has no effects and no regions."""
        if not (self._open and may_run_early(op)):
            return self.insert(op)
        return self._place(op, max(map(self._depth, op.operands), default=0))

    def pure(self, op: Operation) -> SSAValue:
        """Inserts an op that `sweep` erases if nothing comes to use it."""
        self._speculative.append(self.hoisted(op))
        return op.results[0]

    def once(self, make: Callable[..., Operation], *arguments: Hashable) -> SSAValue:
        """As `pure(make(*arguments))`, unless that has been computed already."""
        key = (make, arguments)
        for block in (self._block(0), *self._open):
            if (known := self._known[block].get(key)) is not None and known.owner.parent:
                return known
        result = self.pure(make(*arguments))
        self._known[self._block(self._depth(result))][key] = result
        return result

    def sweep(self) -> None:
        """Erases the unused ops among those of `pure`, `once` and `value`. Call it last."""
        for op in reversed(self._speculative):
            if op.parent and all(result.first_use is None for result in op.results):
                Rewriter.erase_op(op)

    # Numbers

    def constant(self, number: float, type: Attribute = INDEX) -> SSAValue:
        """A scalar, or a vector or tile with `number` in each element."""
        attribute = arith.constant_of(number, type)
        if isinstance(attribute, IntegerAttr):
            return self.value(attribute.value.data, type)
        return self.once(arith.ConstantOp, attribute)

    def value(self, number: Mixed, type: Attribute = INDEX) -> SSAValue:
        if not isinstance(number, int):
            return number
        assert isinstance(type, IntegerType | IndexType)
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
        if isinstance(operand, int) and isinstance(type, IntegerType | IndexType):
            return self.value(operand, type)
        return self.constant(operand, type)

    def _operands(self, *operands: _Operand) -> list[SSAValue]:
        """A number takes the type of the first value among them, or else is an index."""
        given = [SSAValue.get(each) if isinstance(each, Operation) else each for each in operands]
        type = next((each.type for each in given if isinstance(each, SSAValue)), INDEX)
        return [self._operand(each, type) for each in given]

    def binary(self, make: _Binary, left: _Operand, right: _Operand) -> SSAValue:
        return self.once(make, *self._operands(left, right))

    def compare(self, predicate: str, left: _Operand, right: _Operand) -> SSAValue:
        left, right = self._operands(left, right)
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
        return left if result is LEFT else self.binary(kind, left, right)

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
    def inside(self, block: Block) -> Iterator[Block]:
        if (owner := block.parent_op()) and owner.has_trait(IsolatedFromAbove):
            raise ValueError(
                f"the body of a '{owner.name}' cannot use values from outside; "
                "give it a builder of its own, Builder(op, InsertPoint.at_end(block))"
            )
        self._open.append(block)
        yield block
        self._known.pop(self._open.pop(), None)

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
        counter = next((x.type for x in (start, stop, step) if isinstance(x, SSAValue)), INDEX)
        types = [each.type for each in initial]
        block = Block(arg_types=[counter, *types])
        _require_types("the loop's body", self._body(block, body), types)
        first, last, stride = self._operands(start, stop, step)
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
