"""Patches affine maps.

They may multiply and divide by symbols, as the sizes of dynamic reshapes do. As the layout of a
memref, a linear one gives its strides and offset.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)
from xdsl.parser.affine_parser import AffineParser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.mlir_lexer import MLIRToken

from musair.upstream.patches.patch import replaces

_KINDS = {
    "*": AffineBinaryOpKind.Mul,
    "floordiv": AffineBinaryOpKind.FloorDiv,
    "ceildiv": AffineBinaryOpKind.CeilDiv,
    "mod": AffineBinaryOpKind.Mod,
}
_create_pure_affine = AffineParser._create_binop_expr


@replaces(AffineParser, "_create_binop_expr")
def _create(parser: AffineParser, lhs: AffineExpr, rhs: AffineExpr, token: MLIRToken) -> AffineExpr:
    """xDSL cannot multiply or divide by a symbol, and takes a divisor that is not positive."""
    kind = _KINDS.get(token.text)
    if kind is AffineBinaryOpKind.Mul:
        if isinstance(lhs, AffineConstantExpr) or rhs.used_dims():
            lhs, rhs = rhs, lhs
    elif kind and isinstance(rhs, AffineConstantExpr) and rhs.value < 1:
        raise ParseError(token.span, f"'{token.text}' needs a positive divisor, got {rhs.value}")
    if kind is None or isinstance(rhs, AffineConstantExpr):
        return _create_pure_affine(parser, lhs, rhs, token)
    if rhs.used_dims():
        raise ParseError(token.span, f"'{token.text}' needs a constant or symbols, got {rhs}")
    return AffineBinaryOpExpr(kind, lhs, rhs)


_parse_space = AffineParser._parse_affine_space


@replaces(AffineParser, "_parse_affine_space")
def _parse_distinct_names(parser: AffineParser) -> tuple[list[str], list[str]]:
    """xDSL lets two dimensions or symbols have one name."""
    start = parser.pos
    dims, symbols = _parse_space(parser)
    if len({*dims, *symbols}) != len(dims) + len(symbols):
        parser.raise_error("each dimension and symbol needs its own name", start)
    return dims, symbols


def _linear_terms(expr: AffineExpr, factor: int | None = 1) -> list[tuple[int, int | None]] | None:
    """`expr` as a sum of dimensions with factors, or None if it is not one.

    Dimension -1 stands for the constant 1. A factor that depends on symbols is None.
    """
    if isinstance(expr, AffineConstantExpr):
        return [(-1, None if factor is None else factor * expr.value)]
    if isinstance(expr, AffineDimExpr):
        return [(expr.position, factor)]
    if not expr.used_dims():
        return [(-1, None)]
    assert isinstance(expr, AffineBinaryOpExpr)
    if expr.kind is AffineBinaryOpKind.Mul:
        if factor is not None and isinstance(expr.rhs, AffineConstantExpr):
            return _linear_terms(expr.lhs, factor * expr.rhs.value)
        return _linear_terms(expr.lhs, None)
    if expr.kind is AffineBinaryOpKind.Add:
        left, right = _linear_terms(expr.lhs, factor), _linear_terms(expr.rhs, factor)
        return None if left is None or right is None else left + right
    return None


def _strides_then_offset(layout: AffineMapAttr) -> list[int | None] | None:
    results = layout.data.results
    if len(results) != 1 or (terms := _linear_terms(results[0])) is None:
        return None
    totals: list[int | None] = [0] * (layout.data.num_dims + 1)
    for dim, factor in terms:
        total = totals[dim]
        totals[dim] = None if total is None or factor is None else total + factor
    return totals


@replaces(AffineMapAttr, "get_strides")
def _get_strides(layout: AffineMapAttr) -> Sequence[int | None] | None:
    """xDSL finds no strides in a layout that is an affine map."""
    totals = _strides_then_offset(layout)
    return None if totals is None else tuple(totals[:-1])


@replaces(AffineMapAttr, "get_offset")
def _get_offset(layout: AffineMapAttr) -> int | None:
    """xDSL finds no offset in a layout that is an affine map."""
    totals = _strides_then_offset(layout)
    return None if totals is None else totals[-1]
