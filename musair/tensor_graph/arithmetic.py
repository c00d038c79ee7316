"""Writes index expressions out as `arith` ops of the host."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable
from functools import reduce

from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Operation, SSAValue

from musair.tensor_graph.index import Atom, Index, Quotient, Symbol
from musair.upstream import arith


class HostArithmetic:
    """Computes each expression once. `insert` places an op, and `symbol` finds a symbol's value."""

    def __init__(
        self,
        insert: Callable[[Operation], object],
        symbol: Callable[[Symbol], SSAValue],
        outer: HostArithmetic | None = None,
    ) -> None:
        self._insert = insert
        self._symbol = symbol
        self._known: ChainMap[Index, SSAValue] = outer._known.new_child() if outer else ChainMap()

    def _add(self, op: Operation) -> SSAValue:
        self._insert(op)
        return op.results[0]

    def value(self, index: Index | int) -> SSAValue:
        index = Index.of(index)
        if index not in self._known:
            self._known[index] = self._compute(index)
        return self._known[index]

    def mixed(self, index: Index) -> int | SSAValue:
        return self.value(index) if index.constant is None else index.constant

    def compare(self, predicate: str, left: Index, right: Index | int) -> SSAValue:
        return self._add(arith.CmpiOp(self.value(left), self.value(right), predicate))

    def _compute(self, index: Index) -> SSAValue:
        if index.constant is not None:
            number = IntegerAttr(index.constant, IndexType(), truncate_bits=True)
            return self._add(arith.ConstantOp(number))
        if index.atom:
            return self._atom(index.atom)
        if len(index.terms) > 1:
            terms = (self.value(Index([term])) for term in reversed(index.terms))
            return reduce(lambda a, b: self._add(arith.AddiOp(a, b)), terms)
        ((atoms, factor),) = index.terms
        factors = [self.value(Index.of(atom)) for atom in atoms]
        factors += [self.value(factor)] if factor != 1 else []
        return reduce(lambda a, b: self._add(arith.MuliOp(a, b)), factors)

    def _atom(self, atom: Atom) -> SSAValue:
        if isinstance(atom, Symbol):
            value = self._symbol(atom)
            is_index = value.type == IndexType()
            return value if is_index else self._add(arith.IndexCastOp(value, IndexType()))
        assert isinstance(atom, Quotient)
        dividend, divisor = self.value(atom.dividend), self.value(atom.divisor)
        if atom.divisor.bounds[0] < 1:  # A size of an empty tensor.
            divisor = self._add(arith.MaxSIOp(divisor, self.value(1)))
        kind = arith.DivUIOp if atom.dividend.bounds[0] >= 0 else arith.FloorDivSIOp
        return self._add(kind(dividend, divisor))
