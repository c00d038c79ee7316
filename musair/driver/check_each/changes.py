"""What a pass changed, and which of that no trial has looked at."""

from collections.abc import Collection, Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation

from musair.analysis.symbols import name_of, used_from
from musair.diagnostics import MusairWarning
from musair.dialects._kernel import KernelBase
from musair.driver.check_each.version import Coverage
from musair.driver.signature import public_functions
from musair.upstream.locations import error_at, position_of


def _state(op: Operation) -> object:
    """With the op before it, so that an op which is erased or moved leaves a mark."""
    attributes = dict(op.attributes), dict(op.properties), op.result_types
    return tuple(op.operands), tuple(op.successors), attributes, op.parent, op.prev_op


class Snapshot:
    """A module before a pass."""

    def __init__(self, module: ModuleOp) -> None:
        self._states = {op: _state(op) for op in module.walk()}
        self._members = {name_of(op): op.clone() for op in module.ops}

    def changed_ops(self, module: ModuleOp) -> dict[Operation, list[Operation]]:
        """For each function that differs, the ops in it that are new or not as they were."""
        return {
            member: [op for op in member.walk() if self._states.get(op) != _state(op)]
            for member in module.ops
            if member.regions
            and member.regions[0].blocks
            and not (
                (old := self._members.get(name_of(member)))
                and old.is_structurally_equivalent(member)
            )
        }


def require_launched(
    module: ModuleOp, changed: Collection[Operation], entries: Collection[str]
) -> None:
    roots = [op for op in module.ops if name_of(op) in entries]
    used = used_from(module.ops, [*roots, *public_functions(module)])
    for kernel in changed:
        if isinstance(kernel, KernelBase) and name_of(kernel) not in used:
            raise error_at(
                kernel,
                f"'@{name_of(kernel)}' has changed, but nothing launches it, so the change cannot "
                "be checked; launch it from a host function",
            )


def _has_run(op: Operation, coverage: Coverage, blocks: dict[Block, bool | None]) -> bool | None:
    """None if nothing tells. An op that leaves no code of its own goes by its neighbours."""
    if op in coverage.reached or op in coverage.with_code:
        return op in coverage.reached
    if (block := op.parent) is None:
        return None
    if block not in blocks:
        known = [each in coverage.reached for each in block.walk() if each in coverage.with_code]
        blocks[block] = any(known) if known else None
    return blocks[block]


def unreached(
    module: ModuleOp,
    changed: dict[Operation, list[Operation]],
    entries: Collection[str],
    coverage: Coverage,
    *,
    by_line: bool,
) -> Iterator[MusairWarning]:
    """A warning for each changed function that has not run, and for each such block of the others.

    With `by_line`, code counts as run if any from the same source position has.
    """
    roots = [member for member in module.ops if name_of(member) in entries]
    used, blocks = {*entries, *used_from(module.ops, roots)}, dict[Block, bool | None]()
    lines = {position_of(op) for op in coverage.reached} if by_line else set()
    for member, ops in changed.items():
        inside = [op in coverage.reached for op in member.walk() if op in coverage.with_code]
        if name_of(member) not in used or (inside and not any(inside)):
            if position_of(member) not in lines:
                message = f"'@{name_of(member)}' has changed, but no trial ran it"
                yield MusairWarning(message, position_of(member))
            continue
        named: set[Block | None] = set()
        for op in ops:
            if op is member or op.parent is None or op.parent in named or position_of(op) in lines:
                continue
            if _has_run(op, coverage, blocks) is False:
                # The blocks inside this one are part of the same finding.
                named.update(each.parent for each in op.parent.walk())
                message = f"the code around this '{op.name}' has changed, but no trial reached it"
                yield MusairWarning(message, position_of(op))
