"""Verifies a module again and again, each time only where it has changed."""

from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation

from musair.analysis.symbols import name_of
from musair.upstream.verifier import verify_ops

_END = object()


def _record_op(op: Operation, parts: list[object]) -> list[object]:
    parts += op, *op._operands, _END, *op._successors
    for result in op.results:
        parts += result, result._type
    for named in (op.properties, op.attributes):
        parts += *named, *named.values(), _END
    return parts


def _record_regions(op: Operation, parts: list[object]) -> list[object]:
    for region in op.regions:
        parts.append(region)
        for block in region.blocks:
            parts += block, *block.args, *block.arg_types
            for child in block.ops:
                _record_op(child, parts)
                if child.regions:
                    _record_regions(child, parts)
    parts.append(_END)
    return parts


class _Snapshot(NamedTuple):
    """All the objects that make up a member of the module. Other members see only `header`.

    Comparing is quick, since lists compare by value only what is not the same object.
    """

    name: str | None
    header: list[object]
    body: list[object]

    @staticmethod
    def of(member: Operation) -> "_Snapshot":
        return _Snapshot(name_of(member), _record_op(member, []), _record_regions(member, []))

    def refers_to(self, names: set[str | None]) -> bool:
        """Launches do not count: a rule of the whole module holds them against their kernels."""
        is_launch = False
        for part in (*self.header, *self.body):
            if isinstance(part, Operation):
                is_launch = part.name == "musa.launch"
            elif (
                type(part) is SymbolRefAttr and part.root_reference.data in names and not is_launch
            ):
                return True
        return False


class OpVerifier:
    """Remembers the functions that it has found valid, and passes over those that stay so.

    Taking a snapshot costs a fraction of verifying.
    """

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._header: list[object] = []
        self._valid: dict[Operation, _Snapshot] = {}

    def verify(self) -> None:
        """Raises the `InputError` that `verify_ops` would."""
        module = self._module
        if not self._header:
            # It may lack even its block.
            verify_ops(module)
        members = {member: _Snapshot.of(member) for member in module.ops}
        header = _record_op(module, [])
        if self._header:
            for op in self._suspects(members) if header == self._header else [module]:
                verify_ops(op)
        self._header, self._valid = header, members

    def _suspects(self, members: dict[Operation, _Snapshot]) -> list[Operation]:
        names = [each.name for each in members.values()]
        if len(set(names)) < len(names) or any(op.operands or op.results for op in members):
            # Here the members cannot be verified one at a time.
            return [self._module]
        old = self._valid
        kept = {op for op in members.keys() & old if old[op].header == members[op].header}
        redefined = {each.name for op, each in (*old.items(), *members.items()) if op not in kept}
        suspects = [
            op
            for op, new in members.items()
            if op not in kept
            or old[op].body != new.body
            or (redefined and new.refers_to(redefined))
        ]
        # One call verifies each kind of op once, which beats a call for each of many functions.
        size = sum(len(each.body) for each in members.values())
        is_most = 2 * sum(len(members[op].body) for op in suspects) > size
        return [self._module] if is_most else suspects
