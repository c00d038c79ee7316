"""How `scf` and `cf` pass values on, and what steers them."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation, SSAValue

from musair.upstream import memref, scf

# How many leading operands decide where control goes.
_STEERING = {
    "scf.for": 3,
    "scf.if": 1,
    "scf.index_switch": 1,
    "scf.condition": 1,
    "cf.cond_br": 1,
    "cf.switch": 1,
}


def steering_operands(op: Operation) -> Sequence[SSAValue]:
    """A branch's condition, or a loop's bounds and step."""
    return op.operands[: _STEERING.get(op.name, 0)]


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
    passed = op.operands[len(steering_operands(op)) :]
    for receivers in _receivers(op):
        yield from zip(passed, receivers, strict=False)
