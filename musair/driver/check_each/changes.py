"""What a pass changed, and which of that no trial has looked at."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation

from musair.analysis.symbols import name_of, symbols_in, used_from
from musair.diagnostics import MusairWarning
from musair.dialects.common.kernel import KernelBase
from musair.driver.check_each.coverage import Coverage
from musair.driver.signature import public_functions
from musair.upstream import cf
from musair.upstream.locations import error_at, position_of


class _State(NamedTuple):
    """`place` has the op before, so that an op which is erased or moved leaves a mark."""

    attributes: object
    uses: object
    place: object

    @staticmethod
    def of(op: Operation) -> "_State":
        attributes = dict(op.attributes), dict(op.properties), op.result_types
        uses = tuple(op.operands), tuple(op.successors)
        return _State(attributes, uses, (op.parent, op.prev_op))


def _has_body(member: Operation) -> bool:
    return bool(member.regions and member.regions[0].blocks)


class Snapshot:
    """A module before a pass."""

    def __init__(self, module: ModuleOp) -> None:
        self._states = {op: _State.of(op) for op in module.walk()}
        self._members = {name_of(op): op.clone() for op in module.ops}

    def _differs(self, member: Operation) -> bool:
        old = self._members.get(name_of(member))
        return not (old and old.is_structurally_equivalent(member))

    def _changed_in(self, member: Operation) -> Iterator[Operation]:
        for op in member.walk():
            old, new = self._states.get(op), _State.of(op)
            if old != new:
                yield op
            # A constant stands far from the code that it matters to.
            if old and old.attributes != new.attributes:
                yield from (use.operation for result in op.results for use in result.uses)

    def changed_ops(self, module: ModuleOp) -> dict[Operation, list[Operation]]:
        """For each function, the ops that are new, not as they were, or use a changed global."""
        differing = [member for member in module.ops if self._differs(member)]
        changed = {each: list(self._changed_in(each)) for each in filter(_has_body, differing)}
        if data := {name_of(each) for each in differing if not each.regions} & self._members.keys():
            for member in module.ops:
                if users := [op for op in member.walk() if not data.isdisjoint(symbols_in(op))]:
                    changed.setdefault(member, []).extend(users)
        return changed


def require_launched(
    module: ModuleOp, changed: Collection[Operation], entries: Collection[str]
) -> None:
    roots = [op for op in module.ops if name_of(op) in entries]
    used = used_from(module.ops, [*roots, *public_functions(module)])
    for kernel in changed:
        if isinstance(kernel, KernelBase) and name_of(kernel) not in used:
            raise error_at(
                kernel,
                f"'@{name_of(kernel)}' has changed, but nothing launches it, so it never ran and "
                "the change is not checked; launch it from a host function",
            )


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
    used = {*entries, *used_from(module.ops, roots)}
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
            # A kernel that launches share comes to the assertion of each only as that fails.
            if by_line and isinstance(op, cf.AssertOp):
                continue
            if coverage.has_run(op) is False:
                # The blocks inside this one are part of the same finding.
                named.update(each.parent for each in op.parent.walk())
                message = f"the code around this '{op.name}' has changed, but no trial reached it"
                yield MusairWarning(message, position_of(op))
