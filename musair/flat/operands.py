"""Reads the operands and properties of an instruction."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef

from musair.dialects.musa import PointerType
from musair.flat.control_flow import Step

_OpT = TypeVar("_OpT", bound=Operation)


def op_of(step: Step, kind: type[_OpT]) -> _OpT:
    assert isinstance(step.op, kind)
    return step.op


def integers_in(step: Step, name: str) -> list[int]:
    """A property that is a dense array, or an array of integer attributes."""
    attribute: Any = step.op.properties[name]
    if hasattr(attribute, "get_values"):
        return list(attribute.get_values())
    return [entry.value.data for entry in attribute.data]


def kind_of(step: Step) -> str:
    return str(getattr(step.op.properties["kind"], "data", ""))


class Fields:
    """Finds an op's operands by name.

    An absent one is None, and a variadic one a list, which includes the integers of a mixed list.
    The origin of a `ref` op's pointer `p` is `p_origin`.
    """

    def __init__(self, step: Step) -> None:
        op = op_of(step, IRDLOperation)
        self._places: dict[str, int | None] = {}
        self._lists: dict[str, list[int | NDArray[np.int64]]] = {}
        position, origin = 0, len(op.operands)
        for name, definition in op.get_irdl_definition().operands:
            found: SSAValue | Sequence[SSAValue] | None = getattr(op, name)
            values = [found] if isinstance(found, SSAValue) else list(found or ())
            places = iter(range(position, position + len(values)))
            if isinstance(definition, OptionalDef) or not isinstance(definition, VariadicDef):
                self._places[name] = next(places, None)
            elif f"static_{name}" in op.properties:
                static = integers_in(step, f"static_{name}")
                self._lists[name] = [
                    next(places) if entry == DYNAMIC_INDEX else np.array([entry])
                    for entry in static
                ]
            else:
                self._lists[name] = list(places)
            position += len(values)
            for value in values:
                if isinstance(value.type, PointerType) and origin < len(step.operands):
                    self._places[f"{name}_origin"], origin = origin, origin + 1

    def __call__(self, operands: Sequence[Any]) -> dict[str, Any]:
        named = {name: None if at is None else operands[at] for name, at in self._places.items()}
        for name, entries in self._lists.items():
            named[name] = [operands[each] if isinstance(each, int) else each for each in entries]
        return named
