"""Reads the operands and properties of an instruction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef

from musair.diagnostics import InputError
from musair.dialects import ref
from musair.dialects.common.thread_ops import IdBase
from musair.dialects.musa import Axis, PointerType
from musair.flat.control_flow import Instruction

_OpT = TypeVar("_OpT", bound=Operation)


def op_of(instruction: Instruction, kind: type[_OpT]) -> _OpT:
    assert isinstance(instruction.op, kind)
    return instruction.op


def is_plain(instruction: Instruction, *classes: type[ref.LoadOp | ref.StoreOp]) -> bool:
    """Whether it is of one of these classes, and neither volatile nor atomic."""
    return isinstance(instruction.op, classes) and not instruction.op.is_strong


def is_plain_access(instruction: Instruction) -> bool:
    return is_plain(instruction, ref.LoadOp, ref.StoreOp)


def integers_in(instruction: Instruction, name: str) -> list[int]:
    """A property that is a dense array, or an array of integer attributes."""
    attribute: Any = instruction.op.properties[name]
    if hasattr(attribute, "get_values"):
        return list(attribute.get_values())
    return [entry.value.data for entry in attribute.data]


def axis_of(instruction: Instruction) -> int:
    return list(Axis).index(op_of(instruction, IdBase).axis.data)


def combining_kind(instruction: Instruction) -> str:
    return str(getattr(instruction.op.properties["kind"], "data", ""))


@contextmanager
def refusing_at(instruction: Instruction) -> Iterator[None]:
    """Gives a position to the refusal of a type."""
    try:
        yield
    except InputError as error:
        raise InputError(
            error.message, error.position or instruction.position, error.notes
        ) from None


class Fields:
    """Finds an op's operands by name, among its `inputs` or their values.

    An absent one is None, and a variadic one a list, which includes the integers of a mixed list.
    The origin of a `ref` op's pointer `p` is `p_origin`.
    """

    def __init__(self, instruction: Instruction) -> None:
        op = op_of(instruction, IRDLOperation)
        self._places: dict[str, int | None] = {}
        self._lists: dict[str, list[int | NDArray[np.int64]]] = {}
        position, origin = 0, len(instruction.operands)
        for name, definition in op.get_irdl_definition().operands:
            found: SSAValue | Sequence[SSAValue] | None = getattr(op, name)
            values = [found] if isinstance(found, SSAValue) else list(found or ())
            places = iter(range(position, position + len(values)))
            if isinstance(definition, OptionalDef) or not isinstance(definition, VariadicDef):
                self._places[name] = next(places, None)
            elif f"static_{name}" in op.properties:
                static = integers_in(instruction, f"static_{name}")
                self._lists[name] = [
                    next(places) if entry == DYNAMIC_INDEX else np.array([entry])
                    for entry in static
                ]
            else:
                self._lists[name] = list(places)
            position += len(values)
            for value in values:
                if isinstance(value.type, PointerType) and instruction.origins:
                    self._places[f"{name}_origin"], origin = origin, origin + 1

    def __call__(self, operands: Sequence[Any]) -> dict[str, Any]:
        named = {name: None if at is None else operands[at] for name, at in self._places.items()}
        for name, entries in self._lists.items():
            named[name] = [operands[each] if isinstance(each, int) else each for each in entries]
        return named
