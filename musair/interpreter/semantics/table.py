"""The table from an op's class to the factory of its closure."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np
from xdsl.ir import Operation

from musair.diagnostics import FaultKind, InputError
from musair.flat.control_flow import Instruction
from musair.interpreter.values import Value
from musair.runtime.arrays import Array

if TYPE_CHECKING:
    from musair.interpreter.batch import Batch

# Takes the context and the operands, and gives the result, or a sequence if there are several.
Run = Callable[..., Value]
Factory = Callable[[Instruction], Run]
_FactoryT = TypeVar("_FactoryT", bound=Factory)

FACTORIES: dict[type[Operation], Factory] = {}


def semantics(*classes: type[Operation]) -> Callable[[_FactoryT], _FactoryT]:
    def register(factory: _FactoryT) -> _FactoryT:
        FACTORIES.update(dict.fromkeys(classes, factory))
        return factory

    return register


def direct(*classes: type[Operation]) -> Callable[[Run], Run]:
    """Registers a closure that needs nothing from its op."""

    def register(run: Run) -> Run:
        semantics(*classes)(lambda _: run)
        return run

    return register


def translate(instruction: Instruction) -> Run:
    if instruction.op_class not in FACTORIES:
        raise InputError(f"'{instruction.op.name}' cannot be run: it is no op of the last level")
    return FACTORIES[instruction.op_class](instruction)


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
    # Whether there is no need to ask it, if all lanes of the batch come together.
    admits_everyone: ClassVar[bool] = False

    def __init__(self, instruction: Instruction) -> None:
        self.instruction = instruction

    @abstractmethod
    def admit(self, batch: Batch, /, *operands: Value) -> Array:
        """Says which of all the lanes that are here may go on."""

    @abstractmethod
    def describe(self, batch: Batch, /, *operands: Value) -> str:
        """Ends the sentence "these threads wait", for the lanes of one block."""

    def __call__(self, batch: Batch, /, *operands: Value) -> Value:
        return None


EVERYONE = np.ones(1, bool)
