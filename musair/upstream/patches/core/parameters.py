"""Patches to how an attribute or type gets its parameters."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.irdl.declarative_assembly_format import UniqueBaseAttributeVariable
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException

from musair.upstream.patches.patch import keep, replaces

_parse_short_form = UniqueBaseAttributeVariable.parse_attr


def _wrong_count(cls: type[ParametrizedAttribute], given: int) -> str:
    count = len(cls.get_irdl_definition().parameters)
    return f"'{cls.name}' takes {count} parameter{'s' * (count != 1)}, got {given}"


@replaces(ParametrizedAttribute, "new", classmethod)
def _new(cls: type[ParametrizedAttribute], params: Sequence[Attribute]) -> ParametrizedAttribute:
    """xDSL leaves it to `zip` to say that the number of parameters is wrong."""
    fields = cls.get_irdl_definition().parameters
    if len(params) != len(fields):
        raise VerifyException(_wrong_count(cls, len(params)))
    attribute = cls.__new__(cls)
    for (name, _), value in zip(fields, params, strict=False):
        keep(attribute, name, value)
    attribute.__post_init__()  # type: ignore[no-untyped-call]
    return attribute


@replaces(ParametrizedAttribute, "__init__")
def _init(self: ParametrizedAttribute, *parameters: Any) -> None:
    """xDSL leaves it to `zip` to say that the number of parameters is wrong."""
    fields = self.get_irdl_definition().parameters
    if len(parameters) != len(fields):
        raise TypeError(_wrong_count(type(self), len(parameters)))
    for (name, field), value in zip(fields, parameters, strict=False):
        keep(self, name, value if field.converter is None else field.converter(value))
    super(ParametrizedAttribute, self).__init__()


@replaces(UniqueBaseAttributeVariable, "parse_attr")
def _parse_either_form(variable: UniqueBaseAttributeVariable, parser: Parser) -> Attribute | None:
    """Where a format prints an attribute without its name, xDSL refuses one that has it."""
    kind, word = variable.unique_base, parser._current_token.text
    # The short form may itself begin with another attribute.
    if word.startswith(("#", "!")) and (
        word[1:] in (kind.name, kind.name.partition(".")[0])
        or isinstance(parser.attribute_aliases.get(word), kind)
    ):
        return parser.parse_attribute()
    return _parse_short_form(variable, parser)
