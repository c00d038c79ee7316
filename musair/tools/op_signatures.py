"""How to build an op in Python and what to read back from it, as text for the reference."""

import inspect
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any, get_args

from xdsl.ir import Attribute, Data, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import EqAttrConstraint, IRDLOperation, OptionalDef, VariadicDef

_ALIASES = {
    "SSAValue | Operation": "Value",
    "Operation | SSAValue": "Value",
    "int | SSAValue": "Mixed",
    "SSAValue | int": "Mixed",
}
# Longer unions say less than the op's description does.
_MOST_CHOICES = 3
_Parameter = inspect.Parameter
_STARS: dict[object, str] = {_Parameter.VAR_POSITIONAL: "*", _Parameter.VAR_KEYWORD: "**"}


def type_text(annotation: object) -> str:
    annotation = getattr(annotation, "__forward_arg__", annotation)
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = re.sub(r"\b(?:[a-z_]\w*\.)+(?=\w)|\[(?:typing\.)?Any\]|['~]", "", text)
    text = text.replace("SSAValue[Attribute]", "SSAValue")
    for spelled, alias in _ALIASES.items():
        text = re.sub(rf"\b{re.escape(spelled)}\b(?!\[)", alias, text)
    return text


def _default_text(value: object) -> str:
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, TypeAttribute):
        return "IndexType()" if str(value) == "index" else str(value)
    if isinstance(value, tuple):
        return f"({', '.join(map(_default_text, value))})"
    return repr(value) if isinstance(value, int | float | str | None) else "..."


def _parameter_texts(parameters: Iterable[inspect.Parameter]) -> Iterator[str]:
    is_positional = True
    for each in parameters:
        if each.kind is _Parameter.KEYWORD_ONLY and is_positional:
            yield "*"
        is_positional = each.kind < _Parameter.VAR_POSITIONAL
        stars = _STARS.get(each.kind, "")
        type = "" if each.annotation is each.empty else f": {type_text(each.annotation)}"
        default = "" if each.default is each.empty else f" = {_default_text(each.default)}"
        yield f"{stars}{each.name}{type}{default}"


def _data_text(attribute: Any) -> str:
    return type_text(next(held for base in attribute.__orig_bases__ for held in get_args(base)))


def constructor_text(built: Any) -> str:
    name, initializer = built.__name__, built.__init__
    if issubclass(built, tuple):
        parameters = [*inspect.signature(built).parameters.values()]
    elif initializer is IRDLOperation.__init__:
        if not hasattr(built, "get"):
            regions = ", regions=..." if built.get_irdl_definition().regions else ""
            return f"{name}.build(operands=..., result_types=..., properties=...{regions})"
        name, parameters = f"{name}.get", [*inspect.signature(built.get).parameters.values()]
    elif issubclass(built, Attribute) and (
        initializer is ParametrizedAttribute.__init__
        or not initializer.__module__.startswith("musair.")
    ):
        fields = fields_of_attribute(built).get("Parameters", {})
        return f"{name}({', '.join(f'{field}: {type}' for field, type in fields.items())})"
    else:
        _, *parameters = inspect.signature(initializer).parameters.values()
    return f"{name}({', '.join(_parameter_texts(parameters))})"


def _attribute_text(constraint: Any) -> str | None:
    """The classes that a constraint allows, if they are few."""
    bases: set[type[Attribute]] = getattr(constraint, "get_bases", set)() or set()
    if not 0 < len(bases) <= _MOST_CHOICES:
        return None
    text = " | ".join(sorted(base.__name__ for base in bases))
    element = getattr(getattr(constraint, "elem_range_constraint", None), "constr", None)
    return f"{text}[{inner}]" if (inner := _attribute_text(element)) else text


def _counted(text: str, field: object) -> str:
    if isinstance(field, OptionalDef):
        return f"{text} | None"
    return f"Sequence[{text}]" if isinstance(field, VariadicDef) else text


def _value_text(kind: str, field: Any) -> str:
    # A range's constraint wraps that of each value, and one on its length wraps that in turn.
    of_range = getattr(field.constr, "constraint", field.constr)
    constraint = getattr(of_range, "constr", of_range)
    is_exact = isinstance(constraint, EqAttrConstraint) and str(constraint.attr).isalnum()
    type = str(constraint.attr) if is_exact else _attribute_text(constraint)
    return _counted(f"{kind}[{type}]" if type else kind, field)


def derived_fields(owner: type) -> dict[str, str]:
    """The Python properties that musair's classes give it, with their types."""
    return {
        name: type_text(member.fget.__annotations__.get("return", "Any"))
        for base in reversed(owner.__mro__)
        if base.__module__.startswith("musair.")
        for name, member in vars(base).items()
        if isinstance(member, property) and member.fget and not name.startswith("_")
    }


def fields_of_op(op: type[IRDLOperation]) -> dict[str, dict[str, str]]:
    """Under headings, each Python name that can be read from an op, with its type."""
    definition = op.get_irdl_definition()
    held = definition.properties | definition.attributes
    properties = {
        name: _counted(_attribute_text(held[written].constr) or "Attribute", held[written])
        for name, (written, _) in definition.accessor_names.items()
    }
    operands = {name: _value_text("SSAValue", field) for name, field in definition.operands}
    lists = [name for name in operands if f"static_{name}" in properties and hasattr(op, "mixed")]
    for name in lists:
        del operands[name], properties[f"static_{name}"]
    fields = {
        "Operands": operands,
        "Lists": {f'mixed("{name}")': "list[Mixed]" for name in lists},
        "Results": {name: _value_text("OpResult", field) for name, field in definition.results},
        "Properties": properties,
        "Regions": {name: _counted("Region", field) for name, field in definition.regions},
        "Successors": {name: _counted("Block", field) for name, field in definition.successors},
        "Derived": derived_fields(op),
    }
    return {heading: each for heading, each in fields.items() if each}


def fields_of_attribute(attribute: type[Attribute]) -> dict[str, dict[str, str]]:
    parameters = {}
    if issubclass(attribute, ParametrizedAttribute):
        for name, field in attribute.get_irdl_definition().parameters:
            parameters[name] = _attribute_text(field.constr) or "Attribute"
    elif issubclass(attribute, Data):
        parameters["data"] = _data_text(attribute)
    fields = {"Parameters": parameters, "Derived": derived_fields(attribute)}
    return {heading: each for heading, each in fields.items() if each}
