"""How `scf` and `cf` pass values on, what steers them, and what a value is computed from."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from musair.analysis.effects import effects
from musair.analysis.integer_ops import read_bits, width_of
from musair.dialects.base import constant_int
from musair.support.graphs import reachable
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


def constant_bound(loop: scf.ForOp, bound: SSAValue) -> int | None:
    """A bound or the step, signed or not as the loop reads it."""
    if (number := constant_int(bound)) is None:
        return None
    return read_bits(number, width_of(bound.type), is_signed=not scf.is_unsigned(loop))


def constant_trips(loop: Operation) -> range | None:
    """The values of the counter, if `loop` is an `scf.for` with constant bounds and step."""
    if not isinstance(loop, scf.ForOp):
        return None
    start, stop, step = (constant_bound(loop, each) for each in steering_operands(loop))
    if start is None or stop is None or step is None or step < 1:
        return None
    return range(start, stop, step)


def trip_count(loop: Operation) -> int | None:
    """How often the body runs, if `loop` is an `scf.for` with constant bounds and step."""
    if (trips := constant_trips(loop)) is None:
        return None
    # `len` refuses a range longer than the largest index.
    return max(0, -((trips.start - trips.stop) // trips.step))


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


def values_used(op: Operation) -> list[SSAValue]:
    """The operands of `op`, then what its regions take from outside. A value may repeat."""
    used: list[SSAValue] = []
    own: set[SSAValue] = set()
    _note_values(op, used, own)
    return [value for value in used if value not in own] if own else used


def _note_values(op: Operation, used: list[SSAValue], own: set[SSAValue]) -> None:
    used += op._operands
    for region in op.regions:
        for block in region.blocks:
            own.update(block.args)
            for inner in block.ops:
                own.update(inner.results)
                _note_values(inner, used, own)


def backward_slice(
    roots: Operation | SSAValue | Iterable[SSAValue],
    within: Operation,
    given: Iterable[SSAValue] = (),
    *,
    pure: bool = True,
) -> list[Operation] | None:
    """The ops inside `within` that compute `roots`, in their order. An op stands for all it uses.

    It stops at `given` and at values from outside. With `pure`, it gives None unless copies of the
    ops give the same values anywhere: none has effects, or needs another block argument.
    """
    if not isinstance(within, Operation):
        raise TypeError(f"'within' is an op, such as a loop, got {type(within).__name__}")
    known = set(given)

    def inside(values: Iterable[SSAValue]) -> list[SSAValue]:
        wanted = (each for each in values if each not in known and each.owner is not within)
        return [each for each in wanted if within.is_ancestor(each.owner)]

    if isinstance(roots, Operation):
        roots = values_used(roots)
    values = reachable(
        inside([roots] if isinstance(roots, SSAValue) else roots),
        lambda value: inside(values_used(value.op)) if isinstance(value, OpResult) else (),
    )
    needed = {value.owner for value in values}
    if pure and not all(isinstance(op, Operation) and effects(op) == frozenset() for op in needed):
        return None
    return [op for op in within.walk() if op in needed] if needed else []
