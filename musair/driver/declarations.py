"""Checks a user's `Dialect`. xDSL takes any lists, and fails only once IR names the dialect."""

from collections.abc import Iterator

from xdsl.dialect_interfaces import DialectInterface
from xdsl.ir import Attribute, Dialect, Operation

from musair.diagnostics import InputError

_FORM = 'write Dialect("name", [MyOp], [MyType], [Lowering(MyPass())])'


def _problems(dialect: Dialect) -> Iterator[str]:
    lists: list[tuple[str, list[object], type, str]] = [
        ("ops", [*dialect.operations], Operation, "@irdl_op_definition"),
        ("attributes", [*dialect.attributes], Attribute, "@irdl_attr_definition"),
    ]
    for role, members, base, decorator in lists:
        names = [getattr(each, "name", "") for each in members]
        for each, name in zip(members, names, strict=True):
            if not (isinstance(each, type) and issubclass(each, base)):
                found = each.__name__ if isinstance(each, type) else f"a {type(each).__name__}"
                yield f"has {found} among the classes of its {role}; {_FORM}"
            elif each.__module__.startswith("xdsl."):
                continue
            elif hasattr(each, "get_irdl_definition") and each.get_irdl_definition() is None:
                yield f"has {each.__name__}, which needs the decorator {decorator}"
            elif not name.startswith(f"{dialect.name}."):
                yield f"has {each.__name__}, whose name '{name}' must start with '{dialect.name}.'"
            elif base is Operation and names.count(name) > 1:
                yield f"has two ops that are named '{name}'"
    interfaces: list[object] = [*dialect._interfaces]
    for each in interfaces:
        if not isinstance(each, DialectInterface):
            yield f"has {each!r} among its interfaces; {_FORM}"


def require_well_formed(dialect: Dialect) -> None:
    for problem in _problems(dialect):
        raise InputError(f"the dialect '{dialect.name}' {problem}")
