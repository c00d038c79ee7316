"""Steps, which run one op on registers, and the table of shortcuts."""

from collections.abc import Callable
from typing import Any

from numpy import ndarray
from xdsl.ir import Operation

from musair.flat.control_flow import Instruction
from musair.interpreter.affine import DTypes, contracted, expanded
from musair.interpreter.semantics.table import Run
from musair.interpreter.values import Value

# Takes the context and all registers.
Step = Callable[[Any, list[Value]], None]
# Takes the general step too, which it gives back if it has nothing better.
Shortcut = Callable[[Instruction, DTypes, Step], Step]

SHORTCUTS: dict[type[Operation], Shortcut] = {}


def shortcut(*classes: type[Operation]) -> Callable[[Shortcut], Shortcut]:
    def register(factory: Shortcut) -> Shortcut:
        SHORTCUTS.update(dict.fromkeys(classes, factory))
        return factory

    return register


def general_step(instruction: Instruction, dtypes: DTypes, run: Run) -> Step:
    """Runs the op's semantics."""
    inputs, results = instruction.inputs, instruction.results

    def step(context: Any, registers: list[Value]) -> None:
        found = run(context, *[expanded(registers[each], dtypes[each]) for each in inputs])
        if results:
            for each, value in zip(results, found if len(results) > 1 else [found], strict=True):
                registers[each] = value if dtypes[each] is None else contracted(value)

    if len(results) != 1 or len(inputs) not in (1, 2):
        return step
    left, right, (result,) = inputs[0], inputs[-1], results
    is_integer, is_binary = dtypes[result] is not None, len(inputs) == 2

    def short_step(context: Any, registers: list[Value]) -> None:
        if type(a := registers[left]) is not ndarray:
            a = expanded(a, dtypes[left])
        if is_binary:
            if type(b := registers[right]) is not ndarray:
                b = expanded(b, dtypes[right])
            value = run(context, a, b)
        else:
            value = run(context, a)
        registers[result] = contracted(value) if is_integer else value

    return short_step
