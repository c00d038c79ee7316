"""A flat function translated, once, into closures. Nothing walks xDSL objects while running."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from xdsl.dialects.builtin import VectorType

from musair.diagnostics import InputError
from musair.flat.control_flow import BasicBlock, Step
from musair.flat.functions import FlatFunction
from musair.flat.polling import polling_latches
from musair.interpreter.context import Context
from musair.interpreter.semantics import Gate, translate
from musair.interpreter.values import Value
from musair.runtime.formats import constant_value
from musair.upstream.constants import constant_array


class Instruction(NamedTuple):
    step: Step
    run: Callable[..., Value]
    # The slots that nothing needs afterwards. Freeing them keeps the working set in the cache.
    dead: list[int]


@dataclass
class Code:
    """One segment. `reads` are the slots that it uses, and `exports` those that it hands on."""

    basic_block: BasicBlock
    instructions: list[Instruction] = field(default_factory=list)
    reads: list[int] = field(default_factory=list)
    exports: list[int] = field(default_factory=list)
    gate: Gate | None = None
    polls: bool = False
    cases: list[int] = field(default_factory=list)

    def execute(self, context: Context, registers: list[Value]) -> None:
        if context.trace:
            context.trace.basic_blocks.add(self.basic_block)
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


def _translate(basic_block: BasicBlock, constants: set[int]) -> Code:
    code = Code(basic_block)
    defined = {slot for step in basic_block.steps for slot in step.results}
    ending = basic_block.end.operands if basic_block.end else []
    handed_on = {s for edge in basic_block.edges for s in (*edge.arguments, *edge.target.live_in)}
    code.exports = [slot for slot in handed_on if slot in defined or slot in constants]
    used = {slot for step in basic_block.steps for slot in step.operands}.union(ending)
    code.reads = [slot for slot in used - defined if slot not in constants]
    needed = handed_on.union(ending)
    for step in reversed(basic_block.steps):
        touched = {*step.operands, *step.results}
        dead = [slot for slot in touched - needed if slot not in constants]
        code.instructions.append(Instruction(step, _located(translate, step), dead))
        needed |= touched
    code.instructions.reverse()
    if basic_block.is_blocking:
        gate = code.instructions[0].run
        assert isinstance(gate, Gate)
        code.gate = gate
    if basic_block.end and (cases := basic_block.end.op.properties.get("case_values")) is not None:
        code.cases = constant_array(cases).ravel().tolist()
    return code


class Routine:
    def __init__(self, flat: FlatFunction) -> None:
        self.flat = flat
        self.registers: list[Value] = [None] * len(flat.types)
        for step in flat.constants:
            self.registers[step.results[0]] = _located(constant_value, step)
        constants = {step.results[0] for step in flat.constants}
        self.codes = [_translate(basic_block, constants) for basic_block in flat.basic_blocks]
        for latch in polling_latches(flat):
            self.codes[latch.index].polls = True
        self.polls = any(code.polls for code in self.codes)
        self.blocks = any(code.gate for code in self.codes)
        vectors = (type for type in flat.types if isinstance(type, VectorType))
        self.widest_vector = max((prod(type.get_shape()) for type in vectors), default=1)
