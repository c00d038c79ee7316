"""The memory ops of one thread."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation

from musair.dialects import musa, ref
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields, op_of
from musair.native import atomics
from musair.native.elements import load_elements, store_elements
from musair.native.layout import WORD, Status, pointer_place, space_bit
from musair.native.llvm import I1, I8, I64, Type, Value, Variable, integer
from musair.native.representation import byte_size, load, store
from musair.native.scope import FunctionScope, Thread
from musair.native.views import BufferUse, look_up_any, view_for, view_of

# Constant offsets beyond this could overflow when they are subtracted.
_LARGEST_OFFSET = 1 << 40


def _write_each(scope: FunctionScope, use: BufferUse, size: int) -> None:
    code = scope.code
    instruction, thread, count, pointer, origin, offsets, mask, data = scope.parameters
    view = look_up_any(scope, origin, use)
    with code.loop(count) as index, code.when(mask.at(index).load(I8).differs(0)):
        address = pointer + offsets.at(index * WORD).load(I64) * size
        with code.unless(view.holds(address, size, use.alignment)):
            scope.fail_access(instruction, thread, address, origin)
        place, item = view.place(address, thread), data.at(index * size)
        source, target = (item, place) if use.writes else (place, item)
        target.store(source.load(integer(8 * size)))


def _access_each(
    thread: Thread, instruction: Instruction, registers: dict[str, Any], data: Value
) -> Value:
    """Checks and does the accesses of a gather or scatter one by one. Gives the new `data`."""
    scope, code, count = thread.scope, thread.code, data.type.length

    def array(role: str, value: Value) -> Value:
        size = byte_size(value.type)
        store(place := scope.once((role, size), partial(code.stack, size)), value)
        return place

    if (numbers := scope.plan.values.vectors.get(registers["offsets"])) is None:
        offsets = array("offsets", thread[registers["offsets"]].resize(I64, signed=True))
    else:
        offsets = code.table(numbers.astype(np.int64).tobytes())
    mask = (
        code.table(bytes([1]) * count)
        if registers["mask"] is None
        else array("mask", thread[registers["mask"]])
    )
    size, elements = byte_size(data.type.times(0)), array("data", data)
    use = BufferUse.of(instruction, size)
    scope.call(
        ("each_element", use, size),
        partial(_write_each, use=use, size=size),
        scope.layout.instruction_numbers[instruction],
        thread.number,
        count,
        thread[registers["pointer"]],
        thread[registers["pointer_origin"]],
        offsets,
        mask,
        elements,
        failure=Status.FAULT,
    )
    return data if use.writes else load(elements, data.type)


def checked_place(thread: Thread, instruction: Instruction, type: Type) -> Value:
    scope, size = thread.scope, byte_size(type)
    address, origin = (
        thread[instruction.operands[pointer_place(instruction)]],
        thread[instruction.origins[-1]],
    )
    view, alignment = view_for(scope, instruction, origin, size)
    if not (is_sound := view.holds(address, size, alignment)).is_true:
        with scope.code.unless(is_sound):
            # Nothing but the offset need then be kept at hand.
            blamed = view.base + view.offset(address)
            scope.fail_access(instruction, thread.leader, blamed, origin)
    return view.place(address, thread.number)


def is_strong(instruction: Instruction) -> bool:
    return isinstance(instruction.op, ref.LoadOp | ref.StoreOp) and instruction.op.is_strong


def order_volatile(thread: Thread, instruction: Instruction) -> bool:
    """A volatile or atomic load acquires after it, and such a store releases before it."""
    if is_volatile := is_strong(instruction):
        is_sequential = getattr(instruction.op, "memory_order", None) is musa.MemoryOrder.SEQ_CST
        thread.code.emit("fence seq_cst" if is_sequential else "fence acq_rel")
    return is_volatile


def _load(thread: Thread, instruction: Instruction) -> Value:
    type = thread.scope.type_of(instruction.results[0])
    value = load(checked_place(thread, instruction, type), type, volatile=is_strong(instruction))
    order_volatile(thread, instruction)
    return value


def _store(thread: Thread, instruction: Instruction) -> None:
    value = thread[instruction.operands[0]]
    store(
        checked_place(thread, instruction, value.type),
        value,
        volatile=order_volatile(thread, instruction),
    )
    order_volatile(thread, instruction)


def _copy_async(thread: Thread, instruction: Instruction) -> None:
    scope, code, op = thread.scope, thread.code, op_of(instruction, ref.CopyAsyncOp)
    inputs = [thread[register] for register in instruction.inputs]

    def require(condition: Value) -> None:
        with code.unless(condition):
            scope.fail(instruction, thread.number, inputs.__getitem__)

    def find(end: int, space: musa.Space, size: Value | int) -> Value:
        origin = instruction.origins[end]
        use = BufferUse(space_bit(space), space is musa.Space.SHARED, op.alignment)
        view = view_of(scope, origin, thread[origin], use)
        require(view.holds(inputs[end], size, op.alignment))
        return view.place(inputs[end], thread.number)

    def copy_all() -> None:
        source = find(1, musa.Space.GLOBAL, op.size)
        destination.store(source.load(integer(8 * op.size)))

    def copy_some() -> None:
        require(count.below(op.size))
        code.clear(destination, op.size)
        with code.when(count.differs(0)):
            source = find(1, musa.Space.GLOBAL, count)
            with code.loop(count) as index:
                destination.at(index).store(source.at(index).load(I8))

    destination = find(0, musa.Space.SHARED, op.size)
    if op.reads is None:
        copy_all()
    else:
        count = inputs[2].resize(I64)
        code.either(count.equals(op.size), copy_all, copy_some, likely=True)


def _atomic(thread: Thread, instruction: Instruction) -> Value:
    operands = [thread[register] for register in instruction.operands[1:]]
    return atomics.update(
        thread.scope, instruction, checked_place(thread, instruction, operands[0].type), operands
    )


def _fence(thread: Thread, instruction: Instruction) -> None:
    # One worker runs all of a block.
    if (
        isinstance(instruction.op, ref.FenceOp)
        and instruction.op.scope.data is not musa.Scope.BLOCK
    ):
        thread.code.emit("fence seq_cst")


def _constant_offsets(thread: Thread, register: int) -> list[int] | None:
    if (numbers := thread.scope.plan.values.vectors.get(register)) is None:
        return None
    offsets: list[int] = numbers.ravel().tolist()
    return offsets if max(map(abs, offsets)) < _LARGEST_OFFSET else None


def _gather_or_scatter(thread: Thread, instruction: Instruction) -> Value | None:
    """With constant offsets, one check of their span nearly always covers all elements."""
    scope, code = thread.scope, thread.code
    registers: dict[str, Any] = Fields(instruction)(instruction.inputs)
    named = {
        name: thread[register]
        for name, register in registers.items()
        if register is not None and name != "offsets"
    }
    pointer, origin, mask = named["pointer"], named["pointer_origin"], named.get("mask")
    data = (
        named.get("value")
        or named.get("otherwise")
        or code.zeros(scope.type_of(instruction.results[0]))
    )
    size, result = byte_size(data.type.times(0)), Variable(code, data.type)

    def one_by_one() -> None:
        result.set(_access_each(thread, instruction, registers, data))

    if (offsets := _constant_offsets(thread, registers["offsets"])) is None:
        one_by_one()
        return result.get()
    view = view_of(scope, registers["pointer_origin"], origin, BufferUse.of(instruction, size))
    span = (max(offsets) - min(offsets) + 1) * size
    is_simple = view.holds(pointer + min(offsets) * size, span, size)
    if mask and not instruction.results:
        is_simple &= mask.all()

    def in_runs() -> None:
        start = view.place(pointer, thread.number)
        if instruction.results:
            vector = load_elements(start, offsets, data.type)
            result.set((mask or code.constant(I1, 1)).select(vector, data))
        else:
            store_elements(start, offsets, data)

    code.either(is_simple, in_runs, one_by_one, likely=True)
    return result.get()


ACCESSES: dict[type[Operation], Callable[[Thread, Instruction], Value | None]] = {
    ref.LoadOp: _load,
    ref.StoreOp: _store,
    ref.AtomicOp: _atomic,
    ref.AtomicCasOp: _atomic,
    ref.FenceOp: _fence,
    ref.CopyAsyncOp: _copy_async,
    ref.GatherOp: _gather_or_scatter,
    ref.ScatterOp: _gather_or_scatter,
}
