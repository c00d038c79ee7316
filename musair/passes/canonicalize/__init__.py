"""--canonicalize"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.traits import HasCanonicalizationPatternsTrait, HasFolder

from musair.passes.canonicalize.constants import gather_constants
from musair.rewrite.dead_code import erase_unreachable_code, is_dead

__all__ = ["Canonicalize"]

# Their rules are in the module of the same name. xDSL's own drop flags, or are quadratic.
_OWN_RULES = ("arith", "cf", "memref", "scf", "vector")
# Each round is linear. Only a chain of branches that decide one another needs many.
_MOST_ROUNDS = 10


@cache
def _own_rule(op_type: type[Operation]) -> Callable[[Operation, PatternRewriter], None] | None:
    dialect = op_type.dialect_name()
    if dialect not in _OWN_RULES:
        return None
    rules = import_module(f"{__name__}.{dialect}").RULES
    return rules.get(op_type, lambda op, rewriter: None)  # type: ignore[no-any-return]


@cache
def _declares_rules(op_type: type[Operation]) -> bool:
    has = partial(op_type.has_trait, value_if_unregistered=False)
    return has(HasFolder) or has(HasCanonicalizationPatternsTrait)


@dataclass
class _Simplify(RewritePattern):
    ctx: Context

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if is_dead(op):
            rewriter.erase(op)
        elif rule := _own_rule(type(op)):
            rule(op, rewriter)
        elif _declares_rules(type(op)):
            traits = op.get_traits_of_type(HasCanonicalizationPatternsTrait)  # type: ignore[type-abstract]
            patterns = [pattern for trait in traits for pattern in trait.get_patterns(type(op))]
            GreedyRewritePatternApplier(
                patterns, self.ctx, folding_enabled=True, dce_enabled=False
            ).match_and_rewrite(op, rewriter)


@dataclass(frozen=True)
class Canonicalize(ModulePass):
    """Folds constants and identities, simplifies branches and loops, and erases unused ops.

    Constants end up once each at the top of their function. The patterns and folders that other
    dialects declare are applied too. No convergent op is merged, moved or copied.

    Example:
        %four = arith.constant 4 : index
        %n = arith.muli %four, %four : index    // becomes arith.constant 16
    """

    name = "canonicalize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        erase_unreachable_code(op)
        walker = PatternRewriteWalker(_Simplify(ctx))
        for _ in range(_MOST_ROUNDS):
            walker.rewrite_module(op)
            graphs = [r for inner in op.walk() for r in inner.regions if len(r.blocks) > 1]
            if not graphs:
                break
            from musair.passes.canonicalize.cf import simplify_blocks

            # Inner regions first: an outer one may erase them.
            changes = [simplify_blocks(region) for region in reversed(graphs)]
            if not any(changes):
                break
        gather_constants(op.body)
