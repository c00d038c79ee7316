from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

from musair.upstream import arith


@dataclass
class _ByPowerOfTwo(RewritePattern):
    smallest: int

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: arith.MuliOp | arith.DivUIOp | arith.RemUIOp, rewriter: PatternRewriter
    ) -> None:
        constant = op.rhs.owner
        if not (isinstance(constant, arith.ConstantOp) and isinstance(constant.value, IntegerAttr)):
            return
        factor = constant.value.value.data
        if factor < max(self.smallest, 1) or factor.bit_count() != 1:
            return
        cheaper, operand = {
            arith.MuliOp: (arith.ShLIOp, factor.bit_length() - 1),
            arith.DivUIOp: (arith.ShRUIOp, factor.bit_length() - 1),
            arith.RemUIOp: (arith.AndIOp, factor - 1),
        }[type(op)]
        rhs = arith.ConstantOp(IntegerAttr(operand, constant.value.type))
        rewriter.replace(op, [rhs, cheaper(op.lhs, rhs)])


@dataclass(frozen=True)
class StrengthReduce(ModulePass):
    """Turns products, unsigned quotients and remainders by powers of two into shifts and masks."""

    name = "strength-reduce"

    smallest: int = 2

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        PatternRewriteWalker(_ByPowerOfTwo(self.smallest)).rewrite_module(op)
