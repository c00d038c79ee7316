"""A flat function translated, once, into closures. Nothing walks xDSL objects while running."""

from __future__ import annotations

from collections.abc import Callable, Container
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from typing import NamedTuple

from xdsl.dialects.builtin import VectorType

from musair.flat.control_flow import BasicBlock, Instruction
from musair.flat.functions import FlatFunction
from musair.flat.operands import refusing_at
from musair.flat.polling import polling_latches
from musair.interpreter.context import Context
from musair.interpreter.semantics import Gate, translate
from musair.interpreter.values import Value
from musair.runtime.formats import constant_value
from musair.upstream.constants import constant_array


class Closure(NamedTuple):
    instruction: Instruction
    run: Callable[..., Value]
    inputs: list[int]
    # The registers that nothing needs afterwards. Freeing them keeps the working set in the cache.
    dead: list[int]


@dataclass
class Code:
    """One basic block. It uses the registers in `reads`, and hands on those in `exports`."""

    basic_block: BasicBlock
    closures: list[Closure] = field(default_factory=list)
    reads: list[int] = field(default_factory=list)
    exports: list[int] = field(default_factory=list)
    gate: Gate | None = None
    polls: bool = False
    cases: list[int] = field(default_factory=list)

    def execute(self, context: Context, registers: list[Value]) -> None:
        if context.trace:
            context.trace.basic_blocks.add(self.basic_block)
        for instruction, run, inputs, dead in self.closures:
            context.instruction = instruction
            result = run(context, *[registers[register] for register in inputs])
            if len(instruction.results) == 1:
                registers[instruction.results[0]] = result
            elif instruction.results:
                for register, value in zip(instruction.results, result, strict=True):
                    registers[register] = value
            for register in dead:
                registers[register] = None


def _translate(basic_block: BasicBlock, constants: set[int]) -> Code:
    code = Code(basic_block)
    defined = {
        register for instruction in basic_block.instructions for register in instruction.results
    }
    ending = basic_block.end.operands if basic_block.end else []
    handed_on = {s for edge in basic_block.edges for s in (*edge.arguments, *edge.target.live_in)}
    code.exports = [
        register for register in handed_on if register in defined or register in constants
    ]
    used = {
        register for instruction in basic_block.instructions for register in instruction.inputs
    }.union(ending)
    code.reads = [register for register in used - defined if register not in constants]
    needed = handed_on.union(ending)
    for instruction in reversed(basic_block.instructions):
        touched = {*instruction.inputs, *instruction.results}
        dead = [register for register in touched - needed if register not in constants]
        with refusing_at(instruction):
            code.closures.append(
                Closure(instruction, translate(instruction), instruction.inputs, dead)
            )
        needed |= touched
    code.closures.reverse()
    if basic_block.is_blocking:
        gate = code.closures[0].run
        assert isinstance(gate, Gate)
        code.gate = gate
    if basic_block.end and (cases := basic_block.end.op.properties.get("case_values")) is not None:
        code.cases = constant_array(cases).ravel().tolist()
    return code


class Routine:
    def __init__(self, flat: FlatFunction) -> None:
        self.flat = flat
        self.registers: list[Value] = [None] * len(flat.types)
        for instruction in flat.constants:
            with refusing_at(instruction):
                self.registers[instruction.results[0]] = constant_value(instruction)
        constants = {instruction.results[0] for instruction in flat.constants}
        self.codes = [_translate(basic_block, constants) for basic_block in flat.basic_blocks]
        for latch in polling_latches(flat):
            self.codes[latch.index].polls = True
        self.polls = any(code.polls for code in self.codes)
        self.blocks = any(code.gate for code in self.codes)
        vectors = (type for type in flat.types if isinstance(type, VectorType))
        self.widest_vector = max((prod(type.get_shape()) for type in vectors), default=1)

    def wrapped(self, op_classes: Container[type], wrapper: Callable[..., Value]) -> Routine:
        """A copy in which these ops are run by `wrapper(run, context, *operands)`.

        So an option that is not given costs nothing at each op.
        """

        def wrap(closure: Closure) -> Closure:
            is_chosen = closure.instruction.op_class in op_classes
            return closure._replace(run=partial(wrapper, closure.run)) if is_chosen else closure

        routine = copy(self)
        routine.codes = [replace(c, closures=[*map(wrap, c.closures)]) for c in self.codes]
        return routine
