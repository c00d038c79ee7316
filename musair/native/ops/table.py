"""The tables from an op's name to what writes its code."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from musair.diagnostics import InputError
from musair.flat.control_flow import Step
from musair.native.llvm import Value
from musair.native.representation import refusing_at

# Takes the step and its operands.
Writer = Callable[..., Value | Sequence[Value]]
_WriterT = TypeVar("_WriterT", bound=Writer)

WRITERS: dict[str, Writer] = {}
# Each gives what must be true, of every element, for the op not to fault; or None if nothing.
PRECONDITIONS: dict[str, Callable[..., Value | None]] = {
    "cf.assert": lambda step, condition: condition,
    "ref.check": lambda step, condition, *values: condition,
}


def writes(*names: str) -> Callable[[_WriterT], _WriterT]:
    def register(writer: _WriterT) -> _WriterT:
        WRITERS.update(dict.fromkeys(names, writer))
        return writer

    return register


def compute(step: Step, operands: Sequence[Value]) -> Sequence[Value]:
    if step.op.name not in WRITERS:
        raise InputError(f"'{step.op.name}' cannot run in device code", step.position)
    with refusing_at(step):
        results = WRITERS[step.op.name](step, *operands)
    return [results] if isinstance(results, Value) else results
