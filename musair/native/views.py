"""From a device address to the bytes that hold it, with the checks that keep the process safe."""

from __future__ import annotations

from typing import NamedTuple

from musair.dialects import ref
from musair.dialects.musa import Space, space_of
from musair.flat.control_flow import Instruction
from musair.native.layout import (
    BUFFER_BYTES,
    WORD,
    BufferField,
    LaunchField,
    pointer_place,
    space_bit,
)
from musair.native.llvm import I64, POINTER, Function, Value
from musair.native.scope import BufferView, FunctionScope
from musair.runtime.buffers import DYNAMIC, Sliced
from musair.runtime.memory import SPACE_CODES, SPACE_SHIFT, WINDOW_SHIFT

_BLOCK_SPACES = (Space.SHARED, Space.LOCAL, Space.UBUF)


class BufferUse(NamedTuple):
    """`spaces` has the `space_bit` of each space that may be reached."""

    spaces: int
    writes: bool
    alignment: int = 1

    @staticmethod
    def of(instruction: Instruction, size: int) -> BufferUse:
        """For a memory op whose elements have `size` bytes."""
        op = instruction.op
        space = space_of(op.operands[pointer_place(instruction)].type)
        spaces = -1 if space is Space.GENERIC else space_bit(space)
        if isinstance(op, ref.AtomicOp | ref.AtomicCasOp):
            spaces &= ~space_bit(Space.LOCAL)
        alignment = op.alignment if isinstance(op, ref.LoadOp | ref.StoreOp) else size
        return BufferUse(spaces, not isinstance(op, ref.LoadOp | ref.GatherOp), alignment)


def _write_look_up(code: Function) -> None:
    """Gives the address of a buffer's record. Each table ends with one that allows nothing."""
    launch, origin = code.parameters

    def table(start: LaunchField) -> tuple[Value, Value]:
        return launch.at(start * WORD).load(POINTER), launch.at((start + 1) * WORD).load(I64)

    space = origin >> SPACE_SHIFT
    with code.when(space.equals(0), likely=False):
        records, count = table(LaunchField.ADOPTED)
        low, high = code.variable(0), code.variable(count)
        with code.repeat(lambda: low.get() + 1 < high.get()):
            middle = (low.get() + high.get()) >> 1
            is_before = origin < records.at(middle * BUFFER_BYTES).load(I64)
            low.set(is_before.select(low.get(), middle))
            high.set(is_before.select(middle, high.get()))
        code.give(records.at(low.get() * BUFFER_BYTES))
    block_codes = code.word(sum(1 << SPACE_CODES[each] for each in _BLOCK_SPACES))
    is_of_block = (block_codes >> space & 1).differs(0)
    own, others = table(LaunchField.BLOCK_BUFFERS), table(LaunchField.WINDOWS)
    records, count = (is_of_block.select(*both) for both in zip(own, others, strict=True))
    number = origin >> WINDOW_SHIFT & ((1 << (SPACE_SHIFT - WINDOW_SHIFT)) - 1)
    code.give(records.at(number.intrinsic("umin", count) * BUFFER_BYTES))


def find_record(scope: FunctionScope, origin: Value) -> Value:
    function = scope.code.module.function(
        ("look_up",), POINTER, [POINTER, I64], _write_look_up, "noinline willreturn memory(read)"
    )
    return scope.code.call(function, scope.launch, origin)


def look_up(scope: FunctionScope, origin: Value, use: BufferUse) -> BufferView:
    return _view_from(scope, find_record(scope, origin), use)


def _view_from(scope: FunctionScope, record: Value, use: BufferUse) -> BufferView:
    def read(field: BufferField) -> Value:
        return record.at(field * WORD).load(I64)

    size = read(BufferField.WRITABLE if use.writes else BufferField.READABLE)
    size = (read(BufferField.SPACE) & use.spaces).differs(0).select(size, 0)
    start = read(BufferField.HOST) + (
        scope.frame.convert("ptrtoint", I64) & read(BufferField.IN_FRAME)
    )
    step = read(BufferField.THREAD_STEP) if use.spaces & space_bit(Space.LOCAL) else 0
    return BufferView(read(BufferField.BASE), size, start.convert("inttoptr", POINTER), step)


def look_up_any(scope: FunctionScope, origin: Value, use: BufferUse) -> BufferView:
    """Also right for the local arrays whose threads' elements lie side by side."""
    view = look_up(scope, origin, use)
    scale: Value | int = 1
    for buffer, (_, _, factor) in scope.layout.places.items():
        if factor != 1:
            scale = view.base.equals(buffer.base).select(scope.code.word(factor), scale)
    return view._replace(scale=scale)


def _declared_buffer(scope: FunctionScope, origin: int) -> Sliced | None:
    instruction, buffers = scope.plan.flat.definitions.get(origin), scope.layout.buffers
    if instruction is None:
        return None
    if isinstance(instruction.op, ref.DynamicSharedOp):
        return buffers[DYNAMIC]
    return buffers.get(instruction) or buffers.get(instruction.op)


def view_of(scope: FunctionScope, origin: int, value: Value, use: BufferUse) -> BufferView:
    """`origin` is a register, and `value` what it holds."""
    code, values = scope.code, scope.plan.values
    if buffer := _declared_buffer(scope, origin):
        start, thread_step, scale = scope.layout.places[buffer]
        size = code.word(buffer.size if use.spaces & space_bit(buffer.space) else 0)
        if buffer is scope.layout.dynamic and use.spaces & space_bit(buffer.space):
            size = scope.once(DYNAMIC, lambda: scope.read(LaunchField.DYNAMIC_BYTES))
        return BufferView(
            code.word(buffer.base),
            size,
            scope.frame.at(start),
            thread_step,
            scale,
            is_in_frame=True,
        )
    has_local = any(buffer.space is Space.LOCAL for buffer in scope.layout.places)
    if not has_local or not values.may_be_local(origin):
        use = use._replace(spaces=use.spaces & ~space_bit(Space.LOCAL))
    if origin not in values.invariant:
        return look_up(scope, value, use)
    key = origin, use.spaces, use.writes
    if key not in scope.views:
        with code.in_prologue():
            if origin in scope.layout.records:
                record = scope.frame.at(scope.layout.records[origin]).load(POINTER)
            else:
                record = find_record(scope, scope.invariant(origin))
            view, address = _view_from(scope, record, use), scope.invariant(origin)
            offset = code.hoisted(lambda: address - view.base, address, view.base)
            scope.views[key] = view._replace(origin=(address, offset))
    return scope.views[key]


def view_for(
    scope: FunctionScope, instruction: Instruction, origin: Value, size: int
) -> tuple[BufferView, int]:
    """For a load, store or atomic. Gives also the alignment that is left to check."""
    values, register = scope.plan.values, instruction.origins[-1]
    use, pointer = BufferUse.of(instruction, size), instruction.operands[pointer_place(instruction)]
    view = view_of(scope, register, origin, use)
    if register not in values.invariant or not values.is_aligned_as(
        pointer, register, use.alignment
    ):
        return view, use.alignment
    room = scope.code.hoisted(
        lambda: (origin & (use.alignment - 1)).equals(0).select(view.size, 0), origin, view.size
    )
    return view._replace(size=room), 1
