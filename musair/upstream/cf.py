"""xDSL's cf dialect, whose branches are checked against the blocks that they go to."""

from collections.abc import Sequence

from xdsl.dialects import cf as _xdsl
from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.dialects.cf import *  # noqa: F403
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import Pure

from musair.upstream.checks import require, require_types
from musair.upstream.patches.ops import optional, patch_op


def edges(op: Operation) -> list[tuple[Block, Sequence[SSAValue]]]:
    """Each successor of a cf branch with its arguments. A switch's default comes first."""
    if isinstance(op, _xdsl.BranchOp):
        return [(op.successor, op.arguments)]
    if isinstance(op, _xdsl.ConditionalBranchOp):
        return [(op.then_block, op.then_arguments), (op.else_block, op.else_arguments)]
    if isinstance(op, _xdsl.SwitchOp):
        return list(zip(op.successors, (op.default_operands, *op.case_operand), strict=True))
    return []


def _verify_arguments(op: Operation) -> None:
    for block, arguments in edges(op):
        require_types("the branch's arguments", (a.type for a in arguments), block.arg_types)


def _verify_cases(op: _xdsl.SwitchOp) -> None:
    sizes, count = op.case_operand_segments.get_values(), len(op.case_blocks)
    require(
        len(sizes) == count and min(sizes, default=0) >= 0 and sum(sizes) == len(op.case_operands),
        f"'case_operand_segments' must share the operands among {count} cases, got {list(sizes)}",
    )
    cases = op.case_values
    wanted = ((count,), op.flag.type)
    require(
        (cases.get_shape(), cases.get_element_type()) == wanted if cases is not None else not count,
        f"'case_values' must hold {count} values of {op.flag.type}",
    )
    values = cases.get_values() if cases else ()
    require(len(set(values)) == len(values), f"a case is repeated in {list(values)}")
    _verify_arguments(op)


def _verify_weights(op: _xdsl.ConditionalBranchOp) -> None:
    if isinstance(weights := op.properties.get("branch_weights"), DenseArrayBase):
        require(len(weights) in (0, 2), f"needs 2 weights, got {len(weights)}")
    _verify_arguments(op)


patch_op(
    _xdsl.BranchOp, "xDSL does not check the arguments against the block.", verify=_verify_arguments
)
patch_op(
    _xdsl.ConditionalBranchOp,
    "xDSL lacks `weights`, and does not check the arguments against the blocks.",
    properties={"branch_weights": optional(DenseArrayBase.constr(i32))},
    syntax="$cond (`weights` `(` $branch_weights^ `)`)? `,` "
    "$then_block (`(` $then_arguments^ `:` type($then_arguments) `)`)? `,` "
    "$else_block (`(` $else_arguments^ `:` type($else_arguments) `)`)? attr-dict",
    verify=_verify_weights,
)
patch_op(
    _xdsl.SwitchOp,
    "xDSL accepts repeated cases and wrong arguments, and calls it pure though it may loop.",
    verify=_verify_cases,
    drop_traits=(Pure,),
)

DIALECT = _xdsl.Cf
