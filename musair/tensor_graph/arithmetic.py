"""Writes index expressions out as `arith` ops of the host."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable

from xdsl.ir import SSAValue

from musair.dialects.base import Mixed
from musair.rewrite.builder import INDEX, Builder
from musair.tensor_graph.index import Atom, Index, Quotient, Symbol
from musair.upstream import arith


class HostArithmetic:
    """Computes each expression once, here or in an `outer` block. `symbol` finds their values."""

    def __init__(
        self, code: Builder, symbol: Callable[[Symbol], SSAValue], outer: HostArithmetic | None
    ) -> None:
        self._code = code
        self._symbol = symbol
        self._known: ChainMap[Index, SSAValue] = outer._known.new_child() if outer else ChainMap()

    def value(self, index: Index | int) -> SSAValue:
        index = Index.of(index)
        if index not in self._known:
            self._known[index] = self._code.value(self._compute(index))
        return self._known[index]

    def mixed(self, index: Index) -> Mixed:
        return self.value(index) if index.constant is None else index.constant

    def compare(self, predicate: str, left: Index, right: Index | int) -> SSAValue:
        return self._code.compare(predicate, self.value(left), self.value(right))

    def _compute(self, index: Index) -> Mixed:
        if index.atom:
            return self._atom(index.atom)
        if len(index.terms) != 1:
            return self._code.total([self.mixed(Index([term])) for term in reversed(index.terms)])
        ((atoms, factor),) = index.terms
        return self._code.product([*(self.value(Index.of(atom)) for atom in atoms), factor])

    def _atom(self, atom: Atom) -> SSAValue:
        if isinstance(atom, Symbol):
            value = self._symbol(atom)
            if value.type == INDEX:
                return value
            return self._code.once(arith.IndexCastOp, value, INDEX)
        assert isinstance(atom, Quotient)
        dividend, divisor = self.value(atom.dividend), self.value(atom.divisor)
        if atom.divisor.bounds[0] < 1:  # A size of an empty tensor.
            divisor = self._code.binary(arith.MaxSIOp, divisor, 1)
        kind = arith.DivUIOp if atom.dividend.bounds[0] >= 0 else arith.FloorDivSIOp
        return self._code.binary(kind, dividend, divisor)
