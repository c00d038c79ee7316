"""The table from an op's name to the factory of its closure."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef

from musair.diagnostics import FaultKind, InputError
from musair.dialects.musa import PointerType
from musair.flat.control_flow import Step
from musair.interpreter.values import Format, Value, format_of, uniform
from musair.runtime.arrays import Array

if TYPE_CHECKING:
    from musair.interpreter.batch import Batch

# Takes the context and the operands, and gives the result, or a sequence if there are several.
Run = Callable[..., Value]
Factory = Callable[[Step], Run]
_FactoryT = TypeVar("_FactoryT", bound=Factory)
_OpT = TypeVar("_OpT", bound=Operation)

FACTORIES: dict[str, Factory] = {}


def semantics(*names: str) -> Callable[[_FactoryT], _FactoryT]:
    def register(factory: _FactoryT) -> _FactoryT:
        FACTORIES.update(dict.fromkeys(names, factory))
        return factory

    return register


def direct(*names: str) -> Callable[[Run], Run]:
    """Registers a closure that needs nothing from its op."""

    def register(run: Run) -> Run:
        semantics(*names)(lambda _: run)
        return run

    return register


def translate(step: Step) -> Run:
    if step.op.name not in FACTORIES:
        raise InputError(f"'{step.op.name}' cannot be run: it is no op of the last level")
    return FACTORIES[step.op.name](step)


def op_of(step: Step, kind: type[_OpT]) -> _OpT:
    assert isinstance(step.op, kind)
    return step.op


def result_format(step: Step) -> Format:
    return format_of(step.op.results[0].type)


def operand_format(step: Step, index: int = 0) -> Format:
    return format_of(step.op.operands[index].type)


def integers_in(step: Step, name: str) -> list[int]:
    """A property that is a dense array, or an array of integer attributes."""
    attribute: Any = step.op.properties[name]
    if hasattr(attribute, "get_values"):
        return list(attribute.get_values())
    return [entry.value.data for entry in attribute.data]


class Fields:
    """Finds an op's operands by name.

    An absent one is None, and a variadic one a list, which includes the integers of a mixed list.
    The origin of a `ref` op's pointer `p` is `p_origin`.
    """

    def __init__(self, step: Step) -> None:
        op = op_of(step, IRDLOperation)
        self._places: dict[str, int | None] = {}
        self._lists: dict[str, list[int | Array]] = {}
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
                    next(places) if entry == DYNAMIC_INDEX else uniform(entry) for entry in static
                ]
            else:
                self._lists[name] = list(places)
            position += len(values)
            for value in values:
                if isinstance(value.type, PointerType) and origin < len(step.operands):
                    self._places[f"{name}_origin"], origin = origin, origin + 1

    def __call__(self, operands: Sequence[Value]) -> dict[str, Any]:
        named = {name: None if at is None else operands[at] for name, at in self._places.items()}
        for name, entries in self._lists.items():
            named[name] = [operands[each] if isinstance(each, int) else each for each in entries]
        return named


def agreeing(columns: Sequence[Array]) -> Iterator[tuple[list[int], Array | None]]:
    """Each combination of values in `columns`, with the positions that have it, unless all do."""
    if all(len(column) == 1 or (column == column[0]).all() for column in columns):
        yield [int(column[0]) for column in columns], None
        return
    rows = np.stack(np.broadcast_arrays(*columns), axis=1)
    combinations, which = np.unique(rows, axis=0, return_inverse=True)
    for number, combination in enumerate(combinations):
        yield combination.tolist(), np.flatnonzero(which == number)


class Gate(ABC):
    """A blocking op. It is called only for the lanes that it has admitted."""

    # The fault when lanes wait here for ever.
    fault_kind: ClassVar[FaultKind] = FaultKind.WARP_MISUSE
    waits_for_phase: ClassVar[bool] = False

    def __init__(self, step: Step) -> None:
        self.step = step

    @abstractmethod
    def admit(self, batch: Batch, /, *operands: Value) -> Array:
        """Says which of all the lanes that are here may go on."""

    @abstractmethod
    def describe(self, batch: Batch, /, *operands: Value) -> str:
        """Ends the sentence "these threads wait", for the lanes of one block."""

    def __call__(self, batch: Batch, /, *operands: Value) -> Value:
        return None


EVERYONE = np.ones(1, bool)
