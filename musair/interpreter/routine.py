"""A flat function translated, once, into closures. Nothing walks xDSL objects while running."""

from __future__ import annotations

from collections.abc import Callable, Container
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod

from xdsl.dialects.builtin import IndexType, IntegerType, VectorType
from xdsl.ir import Attribute

from musair.diagnostics import InputError
from musair.dialects import ref
from musair.dialects.musa import PointerType
from musair.dialects.musa.data_layout import is_pod
from musair.flat.control_flow import BasicBlock, Instruction
from musair.flat.functions import FlatFunction
from musair.flat.operands import refusing_at
from musair.flat.polling import has_ragged_loop, polling_latches, sweeps
from musair.interpreter.affine import DType, DTypes, contracted, expanded
from musair.interpreter.branches import Detour, Diamond, detour_at, diamond_at
from musair.interpreter.context import Context
from musair.interpreter.semantics import Gate, translate
from musair.interpreter.semantics.matrices import SquadMultiply
from musair.interpreter.shortcuts import SHORTCUTS, Step, general_step
from musair.interpreter.values import Value
from musair.runtime.formats import constant_value, format_of
from musair.upstream.constants import constant_array

_FEW_VALUES = 24


@dataclass(eq=False)
class Code:
    """One basic block. It uses the registers in `reads`, and defines those in `exports`."""

    basic_block: BasicBlock
    # Each op, its step, and the registers that nothing needs afterwards. Freeing those keeps the
    # working set in the cache.
    steps: list[tuple[Instruction, Step, list[int]]] = field(default_factory=list)
    reads: list[int] = field(default_factory=list)
    exports: list[int] = field(default_factory=list)
    # All that later basic blocks may use.
    handed_on: set[int] = field(default_factory=set)
    gate: Gate | None = None
    polls: bool = False
    sweeps: bool = False
    cases: list[int] = field(default_factory=list)
    diamond: Diamond | None = None
    detour: Detour | None = None

    def execute(self, context: Context, registers: list[Value]) -> None:
        if context.trace:
            context.trace.basic_blocks.add(self.basic_block)
        for context.instruction, step, dead in self.steps:
            step(context, registers)
            for register in dead:
                registers[register] = None


def _translate(basic_block: BasicBlock, constants: set[int], dtypes: DTypes) -> Code:
    code = Code(basic_block, diamond=diamond_at(basic_block), detour=detour_at(basic_block))
    defined = {
        register for instruction in basic_block.instructions for register in instruction.results
    }
    code.handed_on = {
        register
        for edge in basic_block.edges
        for register in (*edge.arguments, *edge.target.live_in)
    }
    code.exports = [each for each in code.handed_on if each in defined or each in constants]
    used = set(basic_block.end.operands if basic_block.end else ())
    needed = code.handed_on | used
    for instruction in reversed(basic_block.instructions):
        inputs, dead = instruction.inputs, []
        used.update(inputs)
        for register in inputs + instruction.results:
            if register not in needed and register not in constants:
                needed.add(register)
                dead.append(register)
        try:
            run = translate(instruction)
        except InputError:
            with refusing_at(instruction):
                raise
        step = general_step(instruction, dtypes, run)
        if shortcut := SHORTCUTS.get(instruction.op_class):
            step = shortcut(instruction, dtypes, step)
        code.steps.append((instruction, step, dead))
        if isinstance(run, Gate):
            code.gate = run
    code.steps.reverse()
    code.reads = [register for register in used - defined if register not in constants]
    if basic_block.end and (cases := basic_block.end.op.properties.get("case_values")) is not None:
        code.cases = constant_array(cases).ravel().tolist()
    return code


def _is_masked(instruction: Instruction) -> bool:
    """Such an access needs several addresses for each element, and so much memory."""
    op = instruction.op
    return isinstance(op, ref.GatherOp | ref.ScatterOp) and op.mask is not None


def _integer_dtype(type: Attribute) -> DType | None:
    is_integer = isinstance(type, IntegerType | IndexType | PointerType) and is_pod(type)
    return format_of(type).dtype if is_integer else None


class Routine:
    """Its registers may hold the forms of `affine.py`."""

    def __init__(self, flat: FlatFunction) -> None:
        self.flat = flat
        # Hashing a type is slow, and most registers share the object of theirs.
        types = {id(type): type for type in flat.types}
        dtypes = {key: _integer_dtype(type) for key, type in types.items()}
        self.dtypes = [dtypes[id(type)] for type in flat.types]
        self.registers: list[Value] = [None] * len(flat.types)
        for instruction in flat.constants:
            with refusing_at(instruction):
                (register,) = instruction.results
                self.registers[register] = self.contracted(register, constant_value(instruction))
        self.constants = {instruction.results[0] for instruction in flat.constants}
        self.codes = [_translate(each, self.constants, self.dtypes) for each in flat.basic_blocks]
        for latch in polling_latches(flat):
            self.codes[latch.index].polls = True
            self.codes[latch.index].sweeps = sweeps(flat, latch)
        self.polls = any(code.polls for code in self.codes)
        vectors = (type for type in types.values() if isinstance(type, VectorType))
        self.widest_vector = max((prod(type.get_shape()) for type in vectors), default=1)
        # The barriers and copies that feed multiplies cost about as much for one block as for many.
        self.is_bulk = any(isinstance(code.gate, SquadMultiply) for code in self.codes) and not any(
            map(_is_masked, flat.instructions())
        )

    @cached_property
    def is_ragged(self) -> bool:
        """Whether its lanes loop for as long as their data says, and hold little meanwhile."""
        return (
            self.widest_vector == 1
            and all(not code.gate and len(code.handed_on) <= _FEW_VALUES for code in self.codes)
            and has_ragged_loop(self.flat)
        )

    def contracted(self, register: int, value: Value) -> Value:
        return value if self.dtypes[register] is None else contracted(value)

    def values(self, registers: list[Value], numbers: list[int]) -> list[Value]:
        """What some registers hold, as semantics take it."""
        return [expanded(registers[each], self.dtypes[each]) for each in numbers]

    def wrapped(self, op_classes: Container[type], wrapper: Callable[..., Value]) -> Routine:
        """A copy in which these ops are run by `wrapper(run, context, *operands)`.

        So an option that is not given costs nothing at each op.
        """

        def wrap(instruction: Instruction, step: Step) -> Step:
            if instruction.op_class not in op_classes:
                return step
            return general_step(instruction, self.dtypes, partial(wrapper, translate(instruction)))

        routine = copy(self)
        routine.codes = [
            replace(code, steps=[(op, wrap(op, step), dead) for op, step, dead in code.steps])
            for code in self.codes
        ]
        return routine
