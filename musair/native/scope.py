"""What a generated function has at hand: the launch record, the frame, and a thread's values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import NamedTuple

from xdsl.ir import Operation

from musair.dialects import musa, ref
from musair.dialects.common.thread_ops import IdBase
from musair.dialects.musa import size_of
from musair.flat.control_flow import Instruction
from musair.flat.operands import axis_of, op_of
from musair.native.layout import WORD, FrameField, FrameLayout, LaunchField, Report, Status
from musair.native.llvm import I1, I64, POINTER, Function, Module, Type, Value, integer
from musair.native.ops import compute
from musair.native.ops.vectors import member_offset
from musair.native.representation import (
    constant,
    is_scalar,
    load,
    register_type,
    result_type,
    store,
)
from musair.runtime.buffers import DYNAMIC
from musair.upstream import arith, vector


class BufferView(NamedTuple):
    """A buffer as one use sees it. Its `size` is 0 if that use is not allowed."""

    base: Value
    size: Value
    host: Value
    thread_step: Value | int
    scale: Value | int = 1
    # Then no other worker can reach it.
    is_in_frame: bool = False
    # What addresses are computed from, and its offset. LLVM cancels the first.
    origin: tuple[Value, Value] | None = None

    def offset(self, address: Value) -> Value:
        return address - self.origin[0] + self.origin[1] if self.origin else address - self.base

    def holds(self, address: Value, size: Value | int, alignment: int = 1) -> Value:
        code, size = Function.of(address), address.code.word(size)
        room = code.hoisted(lambda: (self.size + 1).intrinsic("usub.sat", size), self.size, size)
        is_inside = self.offset(address).below(room)
        return is_inside & (address & (alignment - 1)).equals(0) if alignment > 1 else is_inside

    def places_from(self, start: Value, step: int, size: int, alignment: int) -> Value:
        """How many of the places that lie a `step` apart from `start` on it holds."""
        room = (self.size + 1).intrinsic("usub.sat", size)
        count = (room.intrinsic("usub.sat", self.offset(start)) + (step - 1)) // step
        return (start & (alignment - 1)).equals(0).select(count, 0)

    def place(self, address: Value, thread: Value) -> Value:
        return self.host.at(self.offset(address) * self.scale + thread * self.thread_step)


class FunctionScope:
    """A function whose first parameters are the launch record and a frame. It gives a `Status`."""

    def __init__(self, layout: FrameLayout, code: Function) -> None:
        self.layout = layout
        self.plan = layout.plan
        self.code = code
        self.launch, self.frame, *self.parameters = code.parameters
        # What has been computed in the prologue.
        self._hoisted: dict[object, Value] = {}
        self.views: dict[object, BufferView] = {}

    @staticmethod
    def define(
        layout: FrameLayout,
        module: Module,
        key: tuple[object, ...],
        write: Callable[[FunctionScope], object],
        parameters: Sequence[Type] = (),
        attributes: str = "noinline",
    ) -> Function:
        def write_all(code: Function) -> None:
            write(FunctionScope(layout, code))
            code.give(Status.DONE)

        return module.function(key, I64, [POINTER, POINTER, *parameters], write_all, attributes)

    def call(
        self,
        key: tuple[object, ...],
        write: Callable[[FunctionScope], object],
        *arguments: Value | int,
        attributes: str = "noinline",
        failure: Status | None = None,
    ) -> None:
        """Calls the function for `key`, and passes on any status but `DONE`.

        If that can only be one `failure`, all such calls can share their way out.
        """
        values = [self.code.word(argument) for argument in arguments]
        types = [value.type for value in values]
        function = FunctionScope.define(
            self.layout, self.code.module, key, write, types, attributes
        )
        status = self.code.call(function, self.launch, self.frame, *values)
        with self.code.when(status.differs(Status.DONE), likely=False):
            self.code.give(failure or status)

    def field(self, name: LaunchField | FrameField) -> Value:
        return (self.launch if isinstance(name, LaunchField) else self.frame).at(name * WORD)

    def read(self, name: LaunchField | FrameField) -> Value:
        return self.field(name).load(I64)

    def is_asked(self, request: LaunchField) -> Value:
        return self.field(request).load(I64, volatile=True).differs(0)

    def once(self, key: object, make: Callable[[], Value]) -> Value:
        if key not in self._hoisted:
            with self.code.in_prologue():
                self._hoisted[key] = make()
        return self._hoisted[key]

    def type_of(self, register: int) -> Type:
        return register_type(self.plan.flat.types[register])

    def place_of(self, register: int, thread: Value) -> Value:
        """Where a thread keeps a value while it waits."""
        step = 0 if register in self.plan.common else size_of(self.plan.flat.types[register])
        return self.frame.at(thread * step + self.layout.registers[register])

    def common(self, register: int) -> Value:
        """As it is before any thread has run, since the first may store the next value."""
        place, type = partial(self.place_of, register, self.code.word(0)), self.type_of(register)
        return self.once(register, lambda: load(place(), type))

    def row(self, row: Value | int) -> Value:
        return self.frame.at(row * self.layout.row_bytes + self.layout.rows)

    def lanes(self, row: int, start: Value, count: int) -> Value:
        """The bits of a row for `count` threads, of which the first is `start`."""
        return self.row(row).at(start >> 3).load(integer(count))

    def add_lanes(self, row: int, start: Value, lanes: Value) -> None:
        self.row(row).at(start >> 3).store(self.lanes(row, start, lanes.type.bits) | lanes)

    def move_lanes(self, source: int, target: int, start: Value, lanes: Value) -> None:
        self.row(source).at(start >> 3).store(self.lanes(source, start, lanes.type.bits) & ~lanes)
        self.add_lanes(target, start, lanes)

    def mask(self, row: Value | int) -> Value:
        return self.row(row).load(I64.times(self.layout.row_bytes // WORD))

    def move_mask(self, source: int, target: int, mask: Value) -> None:
        self.row(source).store(self.mask(source) & ~mask)
        self.row(target).store(self.mask(target) | mask)

    def leave(self, status: Status, instruction: Instruction | Value) -> None:
        number = (
            self.layout.instruction_numbers[instruction]
            if isinstance(instruction, Instruction)
            else instruction
        )
        self.field(FrameField.INSTRUCTION).store(number)
        self.code.give(status)

    def fail(
        self, instruction: Instruction, thread: Value, operand: Callable[[int], Value]
    ) -> None:
        """`operand` gives the thread's operand at a place."""
        for place, offset in Report(instruction, self.plan.flat.types).offsets.items():
            store(self.frame.at(self.layout.reports + offset), operand(place))
        self.field(FrameField.THREAD).store(thread)
        self.leave(Status.FAULT, instruction)

    def fail_access(
        self, instruction: Instruction | Value, thread: Value, address: Value, origin: Value
    ) -> None:
        def write(scope: FunctionScope) -> None:
            number, blamed, *operands = scope.parameters
            for place, operand in enumerate(operands):
                scope.frame.at(scope.layout.reports + place * WORD).store(operand)
            scope.field(FrameField.THREAD).store(blamed)
            scope.leave(Status.FAULT, number)

        function = FunctionScope.define(self.layout, self.code.module, ("fault",), write, [I64] * 4)
        if isinstance(instruction, Instruction):
            instruction = self.code.word(self.layout.instruction_numbers[instruction])
        arguments = self.launch, self.frame, instruction, thread, address, origin
        self.code.call(function, *arguments)
        self.code.give(Status.FAULT)

    def invariant(self, register: int) -> Value:
        """A value that all threads of the block have. Vectors would only crowd the registers."""
        if is_scalar(self.plan.flat.types[register]):
            return self.once(register, lambda: self._make_invariant(register))
        return self._make_invariant(register)

    def _argument_offset(self, register: int) -> int | None:
        """Where an argument, or a member of one, lies in the launch record."""
        instruction = self.plan.flat.definitions.get(register)
        if instruction is None or instruction.op_class is not musa.ExtractOp:
            return self.layout.arguments.get(register)
        start = self._argument_offset(instruction.operands[0])
        return (
            None
            if start is None
            else start + member_offset(instruction, instruction.op.operands[0].type)
        )

    def _make_invariant(self, register: int) -> Value:
        if (offset := self._argument_offset(register)) is not None:
            return load(self.launch.at(offset), self.type_of(register))
        instruction = self.plan.flat.definitions[register]
        if (numbers := self.plan.values.vectors.get(register)) is not None:
            return self.code.vector(self.type_of(register).times(0), numbers.ravel().tolist())
        if instruction.op_class not in GIVEN:
            return compute(
                instruction, [self.invariant(operand) for operand in instruction.operands]
            )[0]
        value = GIVEN[instruction.op_class](self, instruction)[instruction.results.index(register)]
        return value.resize(self.type_of(register)) if isinstance(instruction.op, IdBase) else value

    def thread_id(self, instruction: Instruction, thread: Value) -> Value:
        if isinstance(instruction.op, IdBase):
            axis, block = axis_of(instruction), self.plan.block
            thread = thread // prod(block[:axis])
            thread = thread % block[axis] if prod(block[axis + 1 :]) > 1 else thread
            # This changes nothing, but tells LLVM that sums with the id do not overflow.
            thread = thread & ((1 << (block[axis] - 1).bit_length()) - 1)
        return thread.resize(result_type(instruction))

    def flag(self, value: bool) -> Value:
        return self.code.constant(I1, value)


def _allocation(scope: FunctionScope, instruction: Instruction) -> list[Value]:
    buffers = scope.layout.buffers
    return [scope.code.word((buffers.get(instruction) or buffers[instruction.op]).base)]


def _dynamic_shared(scope: FunctionScope, instruction: Instruction) -> list[Value]:
    return [
        scope.code.word(scope.layout.buffers[DYNAMIC].base),
        scope.read(LaunchField.DYNAMIC_BYTES),
    ]


def _symbol_address(scope: FunctionScope, instruction: Instruction) -> list[Value]:
    layout, name = scope.layout, op_of(instruction, musa.SymbolAddressOp).symbol.root_reference.data
    if name in layout.symbols:
        return [scope.launch.at(layout.symbols[name]).load(I64)]
    return [scope.code.word(layout.buffers[layout.symbol_ops[name]].base)]


# The results of the ops that have no operands, and are the same in all threads of a block.
GIVEN: dict[type[Operation], Callable[[FunctionScope, Instruction], list[Value]]] = {
    arith.ConstantOp: lambda scope, instruction: [constant(scope.code, instruction)],
    vector.StepOp: lambda scope, instruction: [
        scope.code.vector(I64, range(result_type(instruction).length))
    ],
    ref.UndefOp: lambda scope, instruction: [scope.code.zeros(result_type(instruction))],
    ref.BlockIdOp: lambda scope, instruction: [
        scope.read(FrameField(FrameField.BLOCK_X + axis_of(instruction)))
    ],
    ref.GridDimOp: lambda scope, instruction: [
        scope.read(LaunchField(LaunchField.GRID_X + axis_of(instruction)))
    ],
    ref.BlockDimOp: lambda scope, instruction: [
        scope.code.word(scope.plan.block[axis_of(instruction)])
    ],
    ref.IsCooperativeOp: lambda scope, instruction: [
        scope.read(LaunchField.IS_COOPERATIVE).differs(0)
    ],
    ref.AllocOp: _allocation,
    ref.DynamicSharedOp: _dynamic_shared,
    musa.SymbolAddressOp: _symbol_address,
}


class Thread:
    """The values of one thread that waits. They are fetched or computed when first asked for."""

    def __init__(self, scope: FunctionScope, number: Value) -> None:
        self.scope = scope
        self.code = scope.code
        self.number = number
        self.values: dict[int, Value] = {}

    @property
    def leader(self) -> Value:
        """The thread that a fault is laid to."""
        return self.number

    def __getitem__(self, register: int) -> Value:
        if register not in self.values:
            self.values[register] = self._find(register)
        return self.values[register]

    def _find(self, register: int) -> Value:
        plan = self.scope.plan
        if register in plan.values.invariant:
            return self.scope.invariant(register)
        if register not in plan.values.recomputed:
            return self._recall(register)
        instruction = plan.flat.definitions[register]
        if not instruction.operands:
            return self.scope.thread_id(instruction, self.number)
        return compute(instruction, [self[operand] for operand in instruction.operands])[0]

    def _recall(self, register: int) -> Value:
        if register in self.scope.plan.common:
            return self.scope.common(register)
        return load(self.scope.place_of(register, self.number), self.scope.type_of(register))

    def put(self, register: int, value: Value) -> None:
        store(self.scope.place_of(register, self.number), value)
