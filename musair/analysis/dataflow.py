"""How `scf` and `cf` pass values on, and what steers them."""

from collections.abc import Iterator, Sequence
from itertools import product

from xdsl.ir import BlockArgument, Operation, SSAValue

from musair.upstream import cf, memref, scf

# The ops whose regions one thread runs, as their steering operands say.
STRUCTURED = (scf.ForOp, scf.WhileOp, scf.IfOp, scf.IndexSwitchOp, scf.ExecuteRegionOp)
# How many leading operands decide where control goes.
_STEERING: dict[type[Operation], int] = {
    scf.ForOp: 3,
    scf.IfOp: 1,
    scf.IndexSwitchOp: 1,
    scf.ConditionOp: 1,
    cf.BranchOp: 0,
    cf.ConditionalBranchOp: 1,
    cf.SwitchOp: 1,
}


def steering_operands(op: Operation) -> Sequence[SSAValue]:
    """A branch's condition, or a loop's bounds and step."""
    return op.operands[: _STEERING.get(type(op), 0)]


def counted_by(value: object) -> scf.ForOp | None:
    """The loop whose counter `value` is."""
    loop = value.block.parent_op() if isinstance(value, BlockArgument) else None
    return loop if isinstance(loop, scf.ForOp) and value is loop.body.block.args[0] else None


def is_unknown_branch(op: Operation) -> bool:
    """Anything may decide where such an op goes, and any operand may go to any argument."""
    return bool(op.successors) and type(op) not in _STEERING


def _receivers(op: Operation) -> list[Sequence[SSAValue]]:
    parent = op.parent_op()
    if op.successors:
        return [[argument for successor in op.successors for argument in successor.args]]
    if isinstance(op, scf.ForOp):
        return [op.body.block.args[1:], op.results]
    if isinstance(op, scf.WhileOp):
        return [op.before_region.block.args]
    if isinstance(op, scf.ConditionOp) and isinstance(parent, scf.WhileOp):
        return [parent.after_region.block.args, parent.results]
    if isinstance(op, scf.YieldOp | memref.AllocaScopeReturnOp) and parent is not None:
        return _receivers(parent) or [parent.results]
    return []


def forwarded(op: Operation) -> Iterator[tuple[SSAValue, SSAValue]]:
    """Each operand that `op` only passes on, with a block argument or result that may get it."""
    for receivers in _receivers(op):
        passed = op.operands[len(steering_operands(op)) :]
        if is_unknown_branch(op):
            yield from product(passed, receivers)
        else:
            yield from zip(passed, receivers, strict=False)
