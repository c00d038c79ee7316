"""Attributes never change, so what follows from one is worked out once."""

from collections.abc import Callable, Sequence
from functools import lru_cache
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


_make_array = builtin.DenseArrayBase.from_list
_short_array = lru_cache(maxsize=1024)(_make_array)
_SHORT = 16


@speeds_up(builtin.DenseArrayBase, "from_list", staticmethod)
def _from_list(data_type: Any, data: Sequence[Any]) -> Any:
    """xDSL packs and verifies the same few lists of sizes again and again."""
    if isinstance(data_type, builtin.IntegerType) and len(data := tuple(data)) <= _SHORT:
        return _short_array(data_type, data)
    return _make_array(data_type, data)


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
