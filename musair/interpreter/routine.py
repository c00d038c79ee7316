"""A flat function translated, once, into closures. Nothing walks xDSL objects while running."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from xdsl.dialects.builtin import VectorType

from musair.analysis.control_flow import Segment, Step
from musair.analysis.flatten import FlatFunction
from musair.analysis.polling import polling_latches
from musair.diagnostics import InputError
from musair.interpreter.context import Context
from musair.interpreter.semantics import Gate, constant_value, translate
from musair.interpreter.values import Value
from musair.upstream.constants import constant_array


class Instruction(NamedTuple):
    step: Step
    run: Callable[..., Value]
    # The slots that nothing needs afterwards. Freeing them keeps the working set in the cache.
    dead: list[int]


@dataclass
class Code:
    """One segment. `reads` are the slots that it uses, and `exports` those that it hands on."""

    segment: Segment
    instructions: list[Instruction] = field(default_factory=list)
    reads: list[int] = field(default_factory=list)
    exports: list[int] = field(default_factory=list)
    gate: Gate | None = None
    polls: bool = False
    cases: list[int] = field(default_factory=list)

    def execute(self, context: Context, registers: list[Value]) -> None:
        if context.trace:
            context.trace.segments.add(self.segment)
        for step, run, dead in self.instructions:
            context.step = step
            result = run(context, *[registers[slot] for slot in step.operands])
            if len(step.results) == 1:
                registers[step.results[0]] = result
            elif step.results:
                for slot, value in zip(step.results, result, strict=True):
                    registers[slot] = value
            for slot in dead:
                registers[slot] = None


def _located(function: Callable[[Step], Any], step: Step) -> Any:
    try:
        return function(step)
    except InputError as error:
        raise InputError(error.message, error.position or step.position, error.notes) from None


def _translate(segment: Segment, constants: set[int]) -> Code:
    code = Code(segment)
    defined = {slot for step in segment.steps for slot in step.results}
    ending = segment.end.operands if segment.end else []
    handed_on = {s for edge in segment.edges for s in (*edge.arguments, *edge.target.live_in)}
    code.exports = [slot for slot in handed_on if slot in defined or slot in constants]
    used = {slot for step in segment.steps for slot in step.operands}.union(ending)
    code.reads = [slot for slot in used - defined if slot not in constants]
    needed = handed_on.union(ending)
    for step in reversed(segment.steps):
        touched = {*step.operands, *step.results}
        dead = [slot for slot in touched - needed if slot not in constants]
        code.instructions.append(Instruction(step, _located(translate, step), dead))
        needed |= touched
    code.instructions.reverse()
    if segment.is_blocking:
        gate = code.instructions[0].run
        assert isinstance(gate, Gate)
        code.gate = gate
    if segment.end and (cases := segment.end.op.properties.get("case_values")) is not None:
        code.cases = constant_array(cases).ravel().tolist()
    return code


class Routine:
    def __init__(self, flat: FlatFunction) -> None:
        self.flat = flat
        self.registers: list[Value] = [None] * len(flat.types)
        for step in flat.constants:
            self.registers[step.results[0]] = _located(constant_value, step)
        constants = {step.results[0] for step in flat.constants}
        self.codes = [_translate(segment, constants) for segment in flat.segments]
        for latch in polling_latches(flat):
            self.codes[latch.index].polls = True
        self.polls = any(code.polls for code in self.codes)
        self.blocks = any(code.gate for code in self.codes)
        vectors = (type for type in flat.types if isinstance(type, VectorType))
        self.widest_vector = max((prod(type.get_shape()) for type in vectors), default=1)
