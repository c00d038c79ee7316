"""Attributes never change, so what follows from one is worked out once."""

from collections.abc import Callable
from typing import Any

from xdsl.dialects import builtin
from xdsl.ir import Attribute, Data, ParametrizedAttribute

from musair.upstream.patches.patch import keep, patch, speeds_up

_KEPT = "_kept_"
_SHAPED = (builtin.MemRefType, builtin.TensorType, builtin.VectorType)
_COMPOUND = (
    builtin.AffineMapAttr,
    builtin.DenseArrayBase,
    builtin.FloatAttr,
    builtin.FunctionType,
    builtin.IntegerAttr,
    builtin.IntegerType,
)


def _remember(owner: type, method: str) -> None:
    compute: Callable[[Attribute], object] = getattr(owner, method)
    field = _KEPT + method

    def remembered(attribute: Attribute) -> object:
        if (found := getattr(attribute, field, None)) is None:
            keep(attribute, field, found := compute(attribute))
        return found

    reason = "xDSL goes through all the parts of the attribute each time."
    patch(owner, reason, {method: remembered}, for_speed=True)


for _owner in (*_SHAPED, *_COMPOUND):
    _remember(_owner, "__hash__")
for _owner in _SHAPED:
    _remember(_owner, "get_shape")
_remember(builtin.DenseArrayBase, "get_values")


@speeds_up(Attribute, "__getstate__")
def _state(attribute: Attribute) -> dict[str, Any]:
    """A hash that is remembered would be wrong in the process that unpickles it."""
    return {name: value for name, value in vars(attribute).items() if not name.startswith(_KEPT)}


@speeds_up(Attribute, "__post_init__")
def _verify_new(attribute: Attribute) -> None:
    """xDSL makes a union of two classes for each attribute."""
    attribute._verify()  # type: ignore[no-untyped-call]
    if not isinstance(attribute, (Data, ParametrizedAttribute)):
        raise TypeError("Attributes should only be Data or ParametrizedAttribute")
