"""Builds new structured code from the top down."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import TypeVar

from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, i32
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.analysis.effects import may_run_early
from musair.dialects import musa
from musair.dialects._base import Mixed
from musair.passes._emitter import INDEX, Emitter, folded
from musair.upstream import arith, scf
from musair.upstream.locations import inherit_locations

_Op = TypeVar("_Op", bound=Operation)


class NestedEmitter(Emitter):
    """Appends ops to a stack of open blocks. They take the location of `cursor`.

    A pure op goes to the outermost block that has its operands, and is made once, so the code
    needs no clean-up. A block's parent op is inserted only after the block has been closed.
    """

    def __init__(self, cursor: Operation, block: Block | None = None) -> None:
        self._open = [Block() if block is None else block]
        self._known: list[dict[Hashable, SSAValue]] = [{}]
        super().__init__(self._open[0])
        self.cursor = cursor

    def _append(self, op: _Op, depth: int) -> _Op:
        inherit_locations(op, self.cursor.location)
        self._open[depth].add_op(op)
        return op

    def _depth(self, value: SSAValue) -> int:
        owner = value.owner
        block = owner if isinstance(owner, Block) else owner.parent
        return next((depth for depth, each in enumerate(self._open) if each is block), 0)

    def _outermost(self, op: Operation) -> int:
        if not may_run_early(op):
            return len(self._open) - 1
        return max(map(self._depth, op.operands), default=0)

    def insert(self, op: _Op) -> _Op:
        return self._append(op, -1)

    def hoisted(self, op: _Op) -> _Op:
        """Inserts an op that has no effects and no regions."""
        return self._append(op, self._outermost(op))

    def pure(self, op: Operation) -> SSAValue:
        self._speculative.append(op)
        return self.hoisted(op).results[0]

    def once(self, make: Callable[..., Operation], *arguments: Hashable) -> SSAValue:
        key = (make, arguments)
        for known in self._known:
            if key in known:
                return known[key]
        result = self.pure(make(*arguments))
        self._known[self._depth(result)][key] = result
        return result

    def value(self, number: Mixed, type: Attribute = INDEX) -> SSAValue:
        if not isinstance(number, int):
            return number
        assert isinstance(type, IntegerType | IndexType)
        constant = self.once(arith.ConstantOp, IntegerAttr(number, type))
        if constant.name_hint is None and number >= 0:
            constant.name_hint = f"c{number}" if type == INDEX else f"c{number}_{type}"
        return constant

    def word(self, number: Mixed) -> SSAValue:
        """An index as an i32."""
        number = folded(number)
        if isinstance(number, int) and -(2**31) <= number < 2**31:
            return self.value(number, i32)
        return self.once(arith.IndexCastOp, self.value(number), i32)

    def total(self, terms: Sequence[Mixed]) -> Mixed:
        """The sum, with the terms of outer blocks added first so that they stay there."""
        ordered = sorted(terms, key=lambda term: -1 if isinstance(term, int) else self._depth(term))
        return reduce(self.add, [0, *ordered])

    def sub(self, left: Mixed, right: Mixed) -> Mixed:
        right = folded(right)
        if isinstance(right, int):
            return self.add(left, -right)
        return self.binary(arith.SubiOp, left, right)

    def divide(self, left: Mixed, right: Mixed) -> tuple[Mixed, Mixed]:
        """The quotient and remainder of numbers that are not negative."""
        left, right = folded(left), folded(right)
        if isinstance(left, int) and isinstance(right, int) and right:
            return divmod(left, right)
        if right == 1:
            return left, 0
        return self.binary(arith.DivUIOp, left, right), self.binary(arith.RemUIOp, left, right)

    def delinearize(self, position: Mixed, extents: Sequence[Mixed]) -> list[Mixed]:
        """Row-major coordinates. The first has no extent, and takes what is left."""
        coordinates: list[Mixed] = []
        for extent in reversed(extents):
            position, coordinate = self.divide(position, extent)
            coordinates.insert(0, coordinate)
        return [position, *coordinates]

    def ceil_divide(self, left: Mixed, right: int) -> Mixed:
        return self.divide(self.add(left, right - 1), right)[0]

    def advance(self, pointer: SSAValue, count: Mixed, size: int = 1) -> SSAValue:
        """A pointer, moved by `count` elements of `size` bytes."""
        offset = self.mul(count, size)
        return pointer if offset == 0 else self.once(musa.PtrAddOp, pointer, self.value(offset))

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        self._open.append(block)
        self._known.append({})
        yield block
        self._open.pop()
        self._known.pop()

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
        with self.inside(Block(arg_types=[INDEX, *(each.type for each in initial)])) as block:
            self.insert(scf.YieldOp(*body(block.args[0], block.args[1:])))
        first, last, stride = map(self.value, bounds)
        return self.insert(scf.ForOp(first, last, stride, initial, block)).results

    def splice(self, point: InsertPoint) -> None:
        """Moves all that has been built into existing code."""
        Rewriter.inline_block(self._open[0], point)
