"""The memory ops of one thread, and the slow way for several addresses at once."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Any

from xdsl.ir import Operation

from musair.dialects import musa, ref
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields, op_of
from musair.native import atomics
from musair.native.elements import load_elements, store_elements
from musair.native.layout import WORD, pointer_place, space_bit
from musair.native.llvm import I1, I8, I64, Type, Value, Variable, integer
from musair.native.representation import byte_size, constant_numbers, load, store
from musair.native.scope import FunctionScope, Thread
from musair.native.views import BufferUse, look_up_any, view_of
from musair.upstream import arith

# Constant offsets beyond this could overflow when they are subtracted.
_LARGEST_OFFSET = 1 << 40


class Action(Enum):
    LOAD = auto()
    STORE = auto()
    # Replaces each address by where its bytes are.
    FIND = auto()


def _write_each(
    scope: FunctionScope, use: BufferUse, size: int, action: Action, across_threads: bool
) -> None:
    code = scope.code
    instruction, first, count, addresses, origins, mask, data = scope.parameters
    common = None if across_threads else look_up_any(scope, origins.load(I64), use)
    with code.loop(count) as index, code.when(mask.at(index).load(I8).differs(0)):
        thread = first + index if across_threads else first
        address = addresses.at(index * WORD).load(I64)
        origin = origins.at(index * WORD if across_threads else 0).load(I64)
        view = common or look_up_any(scope, origin, use)
        with scope.unless(view.holds(address, size, use.alignment)):
            scope.fail_access(instruction, thread, address, origin)
        place, item = view.place(address, thread), data.at(index * size)
        if action is Action.FIND:
            addresses.at(index * WORD).store(place)
        else:
            source, target = (place, item) if action is Action.LOAD else (item, place)
            target.store(source.load(integer(8 * size)))


def access_each(
    thread: Thread,
    instruction: Instruction,
    action: Action,
    addresses: Value,
    origins: Value,
    data: Value,
    mask: Value | None = None,
) -> Value:
    """Checks and does the accesses one by one. With several origins, each is another thread's.

    Gives `data` with what was loaded, or for `FIND`, the host's addresses.
    """
    scope, code, count = thread.scope, thread.code, addresses.type.length
    arrays = []
    for role, value in enumerate(
        [addresses, origins, mask or scope.flag(True).spread(count), data]
    ):
        size = byte_size(value.type)
        arrays.append(scope.once(("array", role, size), partial(code.stack, size)))
        store(arrays[-1], value)
    size = byte_size(data.type.times(0))
    variant = BufferUse.of(instruction, size), size, action, bool(origins.type.length)
    number = scope.layout.instruction_numbers[instruction]
    key = "access_each", *variant
    scope.call(
        key, lambda inner: _write_each(inner, *variant), number, thread.number, count, *arrays
    )
    return arrays[0].load(addresses.type) if action is Action.FIND else load(arrays[3], data.type)


def _find(thread: Thread, instruction: Instruction, type: Type) -> Value:
    scope, size = thread.scope, byte_size(type)
    address, origin = (
        thread[instruction.operands[pointer_place(instruction)]],
        thread[instruction.origins[-1]],
    )
    use = BufferUse.of(instruction, size)
    view = view_of(scope, instruction.origins[-1], origin, use)
    with scope.unless(view.holds(address, size, use.alignment)):
        scope.fail_access(instruction, thread.number, address, origin)
    return view.place(address, thread.number)


def _is_strong(instruction: Instruction) -> bool:
    return isinstance(instruction.op, ref.LoadOp | ref.StoreOp) and instruction.op.is_strong


def order_volatile(thread: Thread, instruction: Instruction) -> bool:
    """A volatile or atomic load acquires after it, and such a store releases before it."""
    if is_strong := _is_strong(instruction):
        is_sequential = getattr(instruction.op, "memory_order", None) is musa.MemoryOrder.SEQ_CST
        thread.code.emit("fence seq_cst" if is_sequential else "fence acq_rel")
    return is_strong


def _load(thread: Thread, instruction: Instruction) -> Value:
    type = thread.scope.type_of(instruction.results[0])
    value = load(_find(thread, instruction, type), type, volatile=_is_strong(instruction))
    order_volatile(thread, instruction)
    return value


def _store(thread: Thread, instruction: Instruction) -> None:
    value = thread[instruction.operands[0]]
    store(
        _find(thread, instruction, value.type), value, volatile=order_volatile(thread, instruction)
    )
    order_volatile(thread, instruction)


def _copy_async(thread: Thread, instruction: Instruction) -> None:
    scope, code, op = thread.scope, thread.code, op_of(instruction, ref.CopyAsyncOp)
    inputs = [thread[register] for register in instruction.inputs]

    def require(condition: Value) -> None:
        with scope.unless(condition):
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
        thread.scope, instruction, _find(thread, instruction, operands[0].type), operands
    )


def _fence(thread: Thread, instruction: Instruction) -> None:
    # One worker runs all of a block.
    if (
        isinstance(instruction.op, ref.FenceOp)
        and instruction.op.scope.data is not musa.Scope.BLOCK
    ):
        thread.code.emit("fence seq_cst")


def _constant_offsets(thread: Thread, register: int) -> list[int] | None:
    instruction = thread.scope.plan.flat.definitions.get(register)
    if instruction is None or instruction.op_class is not arith.ConstantOp:
        return None
    offsets: list[int] = constant_numbers(instruction).tolist()
    return offsets if max(map(abs, offsets)) < _LARGEST_OFFSET else None


def _gather_or_scatter(thread: Thread, instruction: Instruction) -> Value | None:
    """With constant offsets, one check of their span nearly always covers all elements."""
    scope, code = thread.scope, thread.code
    registers: dict[str, Any] = Fields(instruction)(instruction.inputs)
    named = {name: thread[register] for name, register in registers.items() if register is not None}
    pointer, origin, mask = named["pointer"], named["pointer_origin"], named.get("mask")
    data = (
        named.get("value")
        or named.get("otherwise")
        or code.zeros(scope.type_of(instruction.results[0]))
    )
    size, result = byte_size(data.type.times(0)), Variable(code, data.type)

    def one_by_one() -> None:
        addresses = pointer + named["offsets"].resize(I64, signed=True) * size
        action = Action.LOAD if instruction.results else Action.STORE
        result.set(access_each(thread, instruction, action, addresses, origin, data, mask))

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
