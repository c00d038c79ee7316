"""The ways in which xDSL's ops are patched. Each takes a reason, as `patch` does."""

from collections.abc import Callable, Iterable, Mapping
from types import FunctionType
from typing import Any

from xdsl.ir import Attribute, Dialect, Operation, OpTraits
from xdsl.irdl import (
    IRDLOperation,
    IRDLOption,
    OpDef,
    OperandDef,
    OptPropertyDef,
    PropertyDef,
    get_accessors_from_op_def,
    irdl_to_attr_constraint,
)
from xdsl.parser import Parser
from xdsl.traits import OpTrait

from musair.upstream.patches import deferral
from musair.upstream.patches.core.custom_forms import CONDITIONS
from musair.upstream.patches.patch import patch


def patch_op(
    op: type[IRDLOperation],
    reason: str,
    *,
    operands: Mapping[str, OperandDef] | None = None,
    types: Mapping[str, Any] | None = None,
    properties: Mapping[str, PropertyDef] | None = None,
    options: Iterable[IRDLOption] = (),
    syntax: str | None = None,
    verify: Callable[[Any], None] | None = None,
    add_traits: Iterable[OpTrait] = (),
    drop_traits: tuple[type[OpTrait], ...] = (),
) -> None:
    """Changes the definition of one of xDSL's ops in place.

    `operands` take the place of all that the op has. `types` gives new constraints to operands and
    results, by name. `properties` are added or replaced. `verify` takes the place of `verify_`.
    """

    def apply() -> None:
        definition = op.get_irdl_definition()
        if operands is not None:
            definition.operands[:] = operands.items()
        for name, type in (types or {}).items():
            _constrain(definition, name, type)
        for name, new in (properties or {}).items():
            definition.properties[name] = new
            definition.accessor_names[name] = name, "property"
        definition.options.extend(options)
        old_traits = definition.traits
        definition.traits = OpTraits(
            lambda: (*(t for t in old_traits if not isinstance(t, drop_traits)), *add_traits)
        )
        definition.assembly_format = syntax or definition.assembly_format
        members = get_accessors_from_op_def(definition, verify)
        if verify is None:
            del members["verify_"]
        patch(op, reason, members, new=[*(operands or ()), *(properties or ())])
        if any(new.default_value is not None for new in (properties or {}).values()):
            _add_missing_defaults(op)

    if not deferral.put_off(op, apply):
        apply()


def _add_missing_defaults(op: type[IRDLOperation]) -> None:
    verify = op.verify_

    def verify_(instance: IRDLOperation) -> None:
        instance.__post_init__()  # type: ignore[no-untyped-call]
        verify(instance)

    reason = "An op that was built before the patches must get the defaults of added properties."
    patch(op, reason, {"verify_": verify_})


def _constrain(definition: OpDef, name: str, constraint: Any) -> None:
    lists: list[list[Any]] = [definition.operands, definition.results]
    for values in lists:
        for index, (found, old) in enumerate(values):
            if found == name:
                values[index] = name, type(old)(irdl_to_attr_constraint(constraint))
                return
    raise ImportError(f"in this version of xDSL, '{definition.name}' has no value named '{name}'")


def redefine(
    op: type[IRDLOperation], reason: str, template: type[IRDLOperation], definition: OpDef
) -> None:
    """Gives `op` the methods of `template` and a whole new definition."""
    methods = {
        name: member
        for name, member in vars(template).items()
        if isinstance(member, FunctionType | classmethod) and not name.startswith("__")
    }
    helpers = [name for name in methods if not hasattr(template.__base__, name)]
    accessors = get_accessors_from_op_def(definition, template.verify_)
    members: dict[str, object] = methods | accessors | {"__abstractmethods__": frozenset()}
    patch(op, reason, members, new=[*helpers, *accessors])


def check_also(op: type[IRDLOperation], reason: str, rule: Callable[[Any], None]) -> None:
    """Verifies `op` with `rule` after its own verifier."""
    before = op.verify_

    def verify_(instance: IRDLOperation) -> None:
        before(instance)
        rule(instance)

    patch(op, reason, {"verify_": verify_})


def custom_form_only_if(op: type[Operation], reason: str, fits: Callable[[Any], bool]) -> None:
    """Prints the op in generic form wherever `fits` says that its syntax cannot express it."""
    CONDITIONS[op] = fits
    patch(op, reason, {})


def also_read_leading_attributes(op: type[Operation]) -> None:
    """For an op whose dictionary xDSL writes before the operands, and MLIR after them."""
    parse = op.parse

    def parse_after_attributes(parser: Parser) -> Operation:
        attributes = parser.parse_optional_attr_dict()
        parsed = parse(parser)
        parsed.attributes |= attributes
        return parsed

    reason = "What stock xDSL prints, with the attributes before the operands, must still parse."
    patch(op, reason, {"parse": staticmethod(parse_after_attributes)})


def optional(attribute: Any) -> PropertyDef:
    """An optional property, for `patch_op`."""
    return OptPropertyDef(irdl_to_attr_constraint(attribute))


def extended(
    dialect: Dialect, *ops: type[Operation], attributes: Iterable[type[Attribute]] = ()
) -> Dialect:
    """One of xDSL's dialects with more ops and attributes."""
    attributes = [*dialect.attributes, *attributes]
    return Dialect(dialect.name, [*dialect.operations, *ops], attributes, dialect._interfaces)
