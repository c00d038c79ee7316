"""The ops of `affine`."""

from collections.abc import Callable
from functools import reduce

from xdsl.ir.affine import AffineBinaryOpKind

from musair.analysis.affine import AffineArithmetic
from musair.cpp.emit.arithmetic import apply
from musair.cpp.emit.numbers import Number, literal
from musair.cpp.emit.writer import Writer, rule
from musair.rewrite.builder import INDEX
from musair.upstream import affine, arith


def _on_indices(function: str) -> Callable[[Number, Number], Number]:
    return lambda a, b: Number(f"musair::{function}({a}, {b})", INDEX)


_AFFINE = AffineArithmetic[Number](
    lambda value: Number(literal(value, INDEX), INDEX, value),
    {
        AffineBinaryOpKind.Add: lambda a, b: Number(apply(arith.AddiOp, INDEX, a, b), INDEX),
        AffineBinaryOpKind.Mul: lambda a, b: Number(apply(arith.MuliOp, INDEX, a, b), INDEX),
        AffineBinaryOpKind.Mod: _on_indices("modulo"),
        AffineBinaryOpKind.FloorDiv: _on_indices("floor_divide"),
        AffineBinaryOpKind.CeilDiv: _on_indices("ceil_divide"),
    },
)


@rule(affine.ApplyOp, affine.MinOp, affine.MaxOp)
def _affine(w: Writer, op: affine.ApplyOp | affine.MinOp | affine.MaxOp) -> None:
    extreme = "musair::maximum" if isinstance(op, affine.MaxOp) else "musair::minimum"
    results = (each.text for each in _AFFINE.results(op.map.data, w.operands(op)))
    w.define(op.results[0], reduce(lambda a, b: f"{extreme}<int64_t>({a}, {b})", results))
