"""What a generated function has at hand: the launch record, the frame, and a thread's values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import NamedTuple

from musair.dialects import musa, ref
from musair.dialects.common.thread_ops import IdBase
from musair.dialects.musa import Axis, size_of
from musair.flat.control_flow import Step
from musair.native.layout import WORD, FrameField, LaunchField, Layout, Report, Status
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


class View(NamedTuple):
    """A buffer as one use sees it. Its `size` is 0 if that use is not allowed."""

    base: Value
    size: Value
    host: Value
    thread_step: Value | int
    scale: Value | int = 1

    def holds(self, address: Value, size: Value | int, alignment: int = 1) -> Value:
        room = (self.size + 1).intrinsic("usub.sat", size)
        is_inside = (address - self.base).below(room)
        return is_inside & (address & alignment - 1).equals(0) if alignment > 1 else is_inside

    def offset(self, address: Value, thread: Value) -> Value:
        """From `host`."""
        offset = address - self.base
        offset = offset if self.scale == 1 else offset * self.scale
        return offset if self.thread_step == 0 else offset + thread * self.thread_step

    def place(self, address: Value, thread: Value) -> Value:
        return self.host.at(self.offset(address, thread))


class Scope:
    """A function whose first parameters are the launch record and a frame. It gives a `Status`."""

    def __init__(self, layout: Layout, code: Function) -> None:
        self.layout = layout
        self.plan = layout.plan
        self.code = code
        self.launch, self.frame, *self.parameters = code.parameters
        # What has been computed in the prologue.
        self._hoisted: dict[object, Value] = {}
        self.views: dict[object, View] = {}

    @staticmethod
    def define(
        layout: Layout,
        module: Module,
        key: tuple[object, ...],
        write: Callable[[Scope], object],
        parameters: Sequence[Type] = (),
        attributes: str = "noinline",
    ) -> Function:
        def write_all(code: Function) -> None:
            write(Scope(layout, code))
            code.give(Status.DONE)

        return module.function(key, I64, [POINTER, POINTER, *parameters], write_all, attributes)

    def call(
        self,
        key: tuple[object, ...],
        write: Callable[[Scope], object],
        *arguments: Value | int,
        attributes: str = "noinline",
    ) -> None:
        """Calls the function for `key`, and passes on any status but `DONE`."""
        values = [self.code.word(argument) for argument in arguments]
        types = [value.type for value in values]
        function = Scope.define(self.layout, self.code.module, key, write, types, attributes)
        status = self.code.call(function, self.launch, self.frame, *values)
        with self.code.when(status.differs(Status.DONE), likely=False):
            self.code.give(status)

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

    def type_of(self, slot: int) -> Type:
        return register_type(self.plan.flat.types[slot])

    def place_of(self, slot: int, thread: Value) -> Value:
        """Where a thread keeps a value while it waits."""
        return self.frame.at(thread * size_of(self.plan.flat.types[slot]) + self.layout.slots[slot])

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

    def mask(self, row: int) -> Value:
        return self.row(row).load(I64.times(self.layout.row_bytes // WORD))

    def move_mask(self, source: int, target: int, mask: Value) -> None:
        self.row(source).store(self.mask(source) & ~mask)
        self.row(target).store(self.mask(target) | mask)

    def leave(self, status: Status, step: Step | Value) -> None:
        number = self.layout.step_numbers[step] if isinstance(step, Step) else step
        self.field(FrameField.STEP).store(number)
        self.code.give(status)

    @contextmanager
    def unless(self, holds: Value) -> Iterator[None]:
        with self.code.when(~holds, likely=False):
            yield

    def fail(self, step: Step, thread: Value, operand: Callable[[int], Value]) -> None:
        """`operand` gives the thread's operand at a place."""
        for place, offset in Report(step, self.plan.flat.types).offsets.items():
            store(self.frame.at(self.layout.reports + offset), operand(place))
        self.field(FrameField.THREAD).store(thread)
        self.leave(Status.FAULT, step)

    def fail_access(self, step: Step | Value, thread: Value, address: Value, origin: Value) -> None:
        self.frame.at(self.layout.reports).store(address)
        self.frame.at(self.layout.reports + WORD).store(origin)
        self.field(FrameField.THREAD).store(thread)
        self.leave(Status.FAULT, step)

    def invariant(self, slot: int) -> Value:
        """A value that all threads of the block have. Vectors would only crowd the registers."""
        if is_scalar(self.plan.flat.types[slot]):
            return self.once(slot, lambda: self._make_invariant(slot))
        return self._make_invariant(slot)

    def _argument_offset(self, slot: int) -> int | None:
        """Where an argument, or a member of one, lies in the launch record."""
        step = self.plan.flat.definitions.get(slot)
        if step is None or step.op.name != "musa.extract":
            return self.layout.arguments.get(slot)
        start = self._argument_offset(step.operands[0])
        return None if start is None else start + member_offset(step, step.op.operands[0].type)

    def _make_invariant(self, slot: int) -> Value:
        code, layout = self.code, self.layout
        if (offset := self._argument_offset(slot)) is not None:
            return load(self.launch.at(offset), self.type_of(slot))
        step = self.plan.flat.definitions[slot]
        match op := step.op:
            case ref.AllocOp():
                return code.word((layout.buffers.get(step) or layout.buffers[op]).base)
            case ref.DynamicSharedOp() if slot == step.results[0]:
                return code.word(layout.buffers[DYNAMIC].base)
            case ref.DynamicSharedOp():
                return self.read(LaunchField.DYNAMIC_BYTES)
            case musa.SymbolAddressOp():
                if (name := op.symbol.root_reference.data) in layout.symbols:
                    return self.launch.at(layout.symbols[name]).load(I64)
                return code.word(layout.buffers[layout.image.symbols[name]].base)
            case ref.UndefOp():
                return code.zeros(result_type(step))
            case IdBase():
                return self._block_property(op).resize(result_type(step))
        if op.name == "arith.constant":
            return constant(code, step)
        if op.name == "vector.step":
            return code.vector(I64, range(result_type(step).length))
        return compute(step, [self.invariant(operand) for operand in step.operands])[0]

    def _block_property(self, op: IdBase) -> Value:
        axis = list(Axis).index(op.axis.data)
        if isinstance(op, ref.BlockDimOp):
            return self.code.word(self.plan.block[axis])
        if isinstance(op, ref.GridDimOp):
            return self.read(LaunchField(LaunchField.GRID_X + axis))
        return self.read(FrameField(FrameField.BLOCK_X + axis))

    def thread_id(self, step: Step, thread: Value) -> Value:
        if isinstance(step.op, IdBase):
            axis, block = list(Axis).index(step.op.axis.data), self.plan.block
            thread = thread // prod(block[:axis])
            thread = thread % block[axis] if prod(block[axis + 1 :]) > 1 else thread
            # This changes nothing, but tells LLVM that sums with the id do not overflow.
            thread = thread & (1 << (block[axis] - 1).bit_length()) - 1
        return thread.resize(result_type(step))

    def flag(self, value: bool) -> Value:
        return self.code.constant(I1, value)


class Thread:
    """The values of one thread that waits. They are fetched or computed when first asked for."""

    def __init__(self, scope: Scope, number: Value) -> None:
        self.scope = scope
        self.code = scope.code
        self.number = number
        self.values: dict[int, Value] = {}

    def __getitem__(self, slot: int) -> Value:
        if slot not in self.values:
            self.values[slot] = self._find(slot)
        return self.values[slot]

    def _find(self, slot: int) -> Value:
        plan = self.scope.plan
        if slot in plan.values.invariant:
            return self.scope.invariant(slot)
        if slot not in plan.values.recomputed:
            return self._recall(slot)
        step = plan.flat.definitions[slot]
        if not step.operands:
            return self.scope.thread_id(step, self.number)
        return compute(step, [self[operand] for operand in step.operands])[0]

    def _recall(self, slot: int) -> Value:
        return load(self.scope.place_of(slot, self.number), self.scope.type_of(slot))

    def put(self, slot: int, value: Value) -> None:
        store(self.scope.place_of(slot, self.number), value)
