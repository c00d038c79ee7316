"""xDSL's cf dialect, whose branches are checked against the blocks that they go to."""

from collections.abc import Sequence

from xdsl.dialects import cf as _xdsl
from xdsl.dialects.cf import *  # noqa: F403
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import OpTrait

from musair.upstream._patch import mend, require, require_types


def edges(op: Operation) -> list[tuple[Block, Sequence[SSAValue]]]:
    """Each successor of a cf branch with its arguments. A switch's default comes first."""
    if isinstance(op, _xdsl.BranchOp):
        return [(op.successor, op.arguments)]
    if isinstance(op, _xdsl.ConditionalBranchOp):
        return [(op.then_block, op.then_arguments), (op.else_block, op.else_arguments)]
    if isinstance(op, _xdsl.SwitchOp):
        return list(zip(op.successors, (op.default_operands, *op.case_operand), strict=True))
    return []


class _ArgumentsMatch(OpTrait):
    def verify(self, op: Operation) -> None:
        for block, arguments in edges(op):
            require_types("the branch's arguments", (a.type for a in arguments), block.arg_types)


class _DistinctCases(OpTrait):
    def verify(self, op: Operation) -> None:
        assert isinstance(op, _xdsl.SwitchOp)
        values = op.case_values.get_values() if op.case_values else ()
        require(len(set(values)) == len(values), f"a case is repeated in {list(values)}")


mend(_xdsl.BranchOp, add_traits=(_ArgumentsMatch(),))
mend(_xdsl.ConditionalBranchOp, add_traits=(_ArgumentsMatch(),))
mend(_xdsl.SwitchOp, add_traits=(_ArgumentsMatch(), _DistinctCases()))

DIALECT = _xdsl.Cf
