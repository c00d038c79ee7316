"""Lets affine maps multiply and divide by symbols, as the sizes of dynamic reshapes do."""

from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineConstantExpr, AffineExpr
from xdsl.parser.affine_parser import AffineParser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.mlir_lexer import MLIRToken

from musair.upstream._patch import replaces

_KINDS = {
    "*": AffineBinaryOpKind.Mul,
    "floordiv": AffineBinaryOpKind.FloorDiv,
    "ceildiv": AffineBinaryOpKind.CeilDiv,
    "mod": AffineBinaryOpKind.Mod,
}
_create_pure_affine = AffineParser._create_binop_expr


@replaces(AffineParser, "_create_binop_expr")
def _create(parser: AffineParser, lhs: AffineExpr, rhs: AffineExpr, token: MLIRToken) -> AffineExpr:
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
