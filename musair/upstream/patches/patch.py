"""The ways in which xDSL's classes are changed."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from xdsl.ir import Attribute, Dialect, Operation, OpTraits
from xdsl.irdl import (
    IRDLOperation,
    OptPropertyDef,
    PropertyDef,
    get_accessors_from_op_def,
    irdl_to_attr_constraint,
)
from xdsl.traits import OpTrait
from xdsl.utils.exceptions import VerifyException

_Function = TypeVar("_Function", bound=Callable[..., Any])


def replaces(
    owner: type, name: str, wrap: Callable[[Any], object] | None = None
) -> Callable[[_Function], _Function]:
    """Installs the decorated function as `owner.name`, through `wrap` if that is given."""

    def install(function: _Function) -> _Function:
        if not hasattr(owner, name):
            raise ImportError(f"this version of xDSL has no {owner.__name__}.{name}")
        setattr(owner, name, wrap(function) if wrap else function)
        return function

    return install


def mend(
    op: type[IRDLOperation],
    *,
    types: Mapping[str, Any] | None = None,
    properties: Mapping[str, PropertyDef] | None = None,
    syntax: str | None = None,
    verify: Callable[[Any], None] | None = None,
    add_traits: Iterable[OpTrait] = (),
    drop_traits: tuple[type[OpTrait], ...] = (),
) -> None:
    """Changes the definition of one of xDSL's ops in place.

    `types` gives new constraints to operands and results, by name. `properties` are added or
    replaced. `verify` takes the place of the op's own `verify_`.
    """
    definition = op.get_irdl_definition()
    lists: list[list[Any]] = [definition.operands, definition.results]
    for values in lists:
        for index, (name, old) in enumerate(values):
            if types and name in types:
                values[index] = name, type(old)(irdl_to_attr_constraint(types[name]))
    for name, new in (properties or {}).items():
        definition.properties[name] = new
        definition.accessor_names[name] = name, "property"
    old_traits = definition.traits
    definition.traits = OpTraits(
        lambda: (*(t for t in old_traits if not isinstance(t, drop_traits)), *add_traits)
    )
    definition.assembly_format = syntax or definition.assembly_format
    for name, member in get_accessors_from_op_def(definition, verify).items():
        if verify or name != "verify_":
            setattr(op, name, member)


def check_also(op: type[IRDLOperation], rule: Callable[[Any], None]) -> None:
    """Verifies `op` with `rule` after its own verifier."""
    before = op.verify_

    def verify_(instance: IRDLOperation) -> None:
        before(instance)
        rule(instance)

    op.verify_ = verify_  # type: ignore[method-assign, assignment]


def optional(attribute: Any) -> PropertyDef:
    """An optional property, for `mend`."""
    return OptPropertyDef(irdl_to_attr_constraint(attribute))


def extended(
    dialect: Dialect, *ops: type[Operation], attributes: Iterable[type[Attribute]] = ()
) -> Dialect:
    """One of xDSL's dialects with more ops and attributes."""
    attributes = [*dialect.attributes, *attributes]
    return Dialect(dialect.name, [*dialect.operations, *ops], attributes, dialect._interfaces)


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def require_types(what: str, found: Iterable[Attribute], wanted: Iterable[Attribute]) -> None:
    if (found := tuple(found)) != (wanted := tuple(wanted)):
        spelled = ["(" + ", ".join(map(str, types)) + ")" for types in (wanted, found)]
        raise VerifyException(f"{what} must have types {spelled[0]}, got {spelled[1]}")
