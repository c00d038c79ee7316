"""Makes ops and attributes cheaper to define, which is much of a command's start.

This imports no dialect, so a command that imports it first gains on `builtin` too.
"""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, make_dataclass
from functools import cache, lru_cache, partial
from inspect import get_annotations
from operator import attrgetter
from typing import Any, NoReturn, get_args, get_origin

from xdsl import irdl
from xdsl.ir import ParametrizedAttribute
from xdsl.irdl import (
    AnyOf,
    AttrConstraint,
    BaseAttr,
    EqIntConstraint,
    ParamAttrConstraint,
    RangeLengthConstraint,
    RangeOf,
    attributes,
    operations,
)

from musair.upstream import DIALECTS
from musair.upstream.patches import deferral
from musair.upstream.patches.patch import complete, cover, patch, speeds_up

_define_op = irdl.irdl_op_definition
# The classes of these modules are left as they are, but for patches.
_DEFERRED = ("musair.dialects.", *(f"xdsl.dialects.{name}." for name in DIALECTS))


@speeds_up(irdl, "irdl_op_definition")
def _define_op_when_used(cls: Any) -> Any:
    """xDSL defines all the ops of a dialect as it is imported."""
    for base in cls.__mro__[1:]:
        deferral.finish(base)
    if not (deferral.is_on() and f"{cls.__module__}.".startswith(_DEFERRED)):
        return _define_op(cls)
    deferral.put_off(cls, cover(cls, deferral.entrances(cls)))
    deferral.put_off(cls, partial(_define_op, cls))
    return cls


_convert = attributes.irdl_to_attr_constraint


# Unions are equal whatever their order, which messages show.
@lru_cache(maxsize=1024)
def _convert_once(hint: Any, order: object, allow_type_var: bool) -> Any:
    return _convert(hint, allow_type_var=allow_type_var)


@speeds_up(irdl, "irdl_to_attr_constraint")
@speeds_up(attributes, "irdl_to_attr_constraint")
def _to_constraint(irdl: Any, *, allow_type_var: bool = False) -> Any:
    """xDSL converts a hint such as `IntegerAttr[I32]` again for each field, and for each `isa`."""
    if isinstance(irdl, AttrConstraint):
        return irdl
    if isinstance(irdl, type) or get_origin(irdl) is not None:
        try:
            return _convert_once(irdl, get_args(irdl), allow_type_var)
        except TypeError:
            pass  # A part of it cannot be hashed.
    return _convert(irdl, allow_type_var=allow_type_var)


_ONE = EqIntConstraint(1)


@speeds_up(operations, "single_range_constr_coercion")
def _one_of(constraint: Any) -> Any:
    """xDSL runs an import statement and converts the length, for each operand and result."""
    return RangeLengthConstraint(RangeOf(_to_constraint(constraint)), _ONE)


_merge_choices = AnyOf.get


def _choices_in(constraint: Any) -> Any:
    return constraint.attr_constrs if isinstance(constraint, AnyOf) else [constraint]


@speeds_up(AnyOf, "get", staticmethod)
def _any_of(*given: Any) -> Any:
    """xDSL tries to merge each pair of choices, though those of two classes never merge."""
    converted = [_to_constraint(each) for each in given]
    choices = [c for each in converted for c in _choices_in(each)]
    if len(choices) > 1 and all(type(each) in (BaseAttr, ParamAttrConstraint) for each in choices):
        bases = [each.get_bases() for each in choices]
        if all(bases) and len(set().union(*bases)) == len(choices):
            return AnyOf(tuple(choices))
    return _merge_choices(*converted)


@speeds_up(attributes, "get_annotations")
@lru_cache(maxsize=256)
def _annotations(cls: type, *, eval_str: bool) -> dict[str, Any]:
    """xDSL evaluates those of the base classes again for each class of attribute."""
    return get_annotations(cls, eval_str=eval_str)


def _parameters_of(cls: type[ParametrizedAttribute]) -> tuple[str, ...]:
    return tuple(name for name, _ in cls.get_irdl_definition().parameters)


def _refuse_change(attribute: object, name: str, value: object = None) -> NoReturn:
    raise FrozenInstanceError(f"cannot assign to field {name!r}")


def _show(attribute: ParametrizedAttribute) -> str:
    parts = (f"{name}={getattr(attribute, name)!r}" for name in _parameters_of(type(attribute)))
    return f"{type(attribute).__qualname__}({', '.join(parts)})"


@cache
def _fields_named(names: tuple[str, ...]) -> object:
    return vars(make_dataclass("Parameters", names))["__dataclass_fields__"]


class _Fields:
    """For those who ask `dataclasses` about the attribute."""

    def __get__(self, attribute: object, cls: type[ParametrizedAttribute]) -> object:
        return _fields_named(_parameters_of(cls))


def _with_value_semantics(cls: type[ParametrizedAttribute]) -> type:
    names = _parameters_of(cls)
    # With the class first, this gives a tuple whose members are compared by identity first.
    parts = attrgetter("__class__", *names)

    def is_equal(attribute: object, other: object) -> Any:
        return parts(attribute) == parts(other) if type(other) is cls else NotImplemented

    def hash_of(attribute: object) -> int:
        return hash(parts(attribute)[1:]) if names else 0

    members = {
        "__eq__": is_equal,
        "__hash__": hash_of,
        "__repr__": _show,
        "__setattr__": _refuse_change,
        "__delattr__": _refuse_change,
        "__match_args__": names,
        "__dataclass_fields__": _Fields(),
    }
    complete(cls, members)
    return cls


def _as_frozen_dataclass(*, frozen: bool, init: bool) -> Callable[[Any], type]:
    return _with_value_semantics


patch(
    attributes,
    "xDSL has five methods written and compiled for each class of parametrized attribute.",
    {"dataclass": _as_frozen_dataclass},
    for_speed=True,
)
