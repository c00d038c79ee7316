"""Affine maps, evaluated over any kind of number."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

_N = TypeVar("_N")


class AffineArithmetic(NamedTuple, Generic[_N]):
    """A backend's constants, and its form of each of the five operators."""

    constant: Callable[[int], _N]
    operators: Mapping[AffineBinaryOpKind, Callable[[_N, _N], _N]]

    def evaluate(self, expr: AffineExpr, dims: Sequence[_N], symbols: Sequence[_N] = ()) -> _N:
        match expr:
            case AffineConstantExpr():
                return self.constant(expr.value)
            case AffineDimExpr():
                return dims[expr.position]
            case AffineSymExpr():
                return symbols[expr.position]
        assert isinstance(expr, AffineBinaryOpExpr)
        left, right = (self.evaluate(side, dims, symbols) for side in (expr.lhs, expr.rhs))
        return self.operators[expr.kind](left, right)

    def results(self, function: AffineMap, operands: Sequence[_N]) -> Iterator[_N]:
        """The operands are the dimensions, and then the symbols."""
        dims, symbols = operands[: function.num_dims], operands[function.num_dims :]
        return (self.evaluate(expr, dims, symbols) for expr in function.results)


def variable_divisors(function: AffineMap) -> AffineMap:
    """A map to those that are no positive constants. One inside another comes first."""
    divisors = tuple(
        part.rhs
        for result in function.results
        for part in result.post_order()
        if isinstance(part, AffineBinaryOpExpr)
        and part.kind not in (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul)
        and not (isinstance(part.rhs, AffineConstantExpr) and part.rhs.value > 0)
    )
    return AffineMap(function.num_dims, function.num_symbols, divisors)
