"""The memory ops of one thread, and the slow way for several addresses at once."""

from __future__ import annotations

from enum import Enum, auto
from functools import partial
from typing import Any

from musair.dialects import ref
from musair.dialects.musa import Scope as FenceScope
from musair.flat.control_flow import Step
from musair.flat.operands import Fields
from musair.native import atomics
from musair.native.elements import load_elements, store_elements
from musair.native.layout import WORD, pointer_place
from musair.native.llvm import I1, I8, I64, Type, Value, Variable, integer
from musair.native.representation import byte_size, constant_numbers, load, store
from musair.native.scope import Scope, Thread
from musair.native.views import Use, look_up_any, view_of

# Constant offsets beyond this could overflow when they are subtracted.
_LARGEST_OFFSET = 1 << 40


class Action(Enum):
    LOAD = auto()
    STORE = auto()
    # Replaces each address by where its bytes are.
    FIND = auto()


def _write_each(scope: Scope, use: Use, size: int, action: Action, across_threads: bool) -> None:
    code = scope.code
    step, first, count, addresses, origins, mask, data = scope.parameters
    common = None if across_threads else look_up_any(scope, origins.load(I64), use)
    with code.loop(count) as index, code.when(mask.at(index).load(I8).differs(0)):
        thread = first + index * across_threads
        address = addresses.at(index * WORD).load(I64)
        origin = origins.at(index * (WORD * across_threads)).load(I64)
        view = common or look_up_any(scope, origin, use)
        with scope.unless(view.holds(address, size, use.alignment)):
            scope.fail_access(step, thread, address, origin)
        place, item = view.place(address, thread), data.at(index * size)
        if action is Action.FIND:
            addresses.at(index * WORD).store(place)
        else:
            source, target = (place, item) if action is Action.LOAD else (item, place)
            target.store(source.load(integer(8 * size)))


def access_each(
    thread: Thread,
    step: Step,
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
    variant = Use.of(step, size), size, action, bool(origins.type.length)
    number = scope.layout.step_numbers[step]
    key = "access_each", *variant
    scope.call(
        key, lambda inner: _write_each(inner, *variant), number, thread.number, count, *arrays
    )
    return arrays[0].load(addresses.type) if action is Action.FIND else load(arrays[3], data.type)


def _find(thread: Thread, step: Step, type: Type) -> Value:
    scope, size = thread.scope, byte_size(type)
    address, origin = thread[step.operands[pointer_place(step)]], thread[step.operands[-1]]
    use = Use.of(step, size)
    view = view_of(scope, step.operands[-1], origin, use)
    with scope.unless(view.holds(address, size, use.alignment)):
        scope.fail_access(step, thread.number, address, origin)
    return view.place(address, thread.number)


def order_volatile(thread: Thread, step: Step) -> bool:
    """A volatile load acquires after it, and a volatile store releases before it."""
    if is_volatile := "volatile" in step.op.properties:
        thread.code.emit("fence acq_rel")
    return is_volatile


def _load(thread: Thread, step: Step) -> Value:
    type = thread.scope.type_of(step.results[0])
    value = load(_find(thread, step, type), type, volatile="volatile" in step.op.properties)
    order_volatile(thread, step)
    return value


def _store(thread: Thread, step: Step) -> None:
    value = thread[step.operands[0]]
    store(_find(thread, step, value.type), value, volatile=order_volatile(thread, step))


def _atomic(thread: Thread, step: Step) -> Value:
    operands = [thread[slot] for slot in step.operands[1:-1]]
    return atomics.update(thread.scope, step, _find(thread, step, operands[0].type), operands)


def _fence(thread: Thread, step: Step) -> None:
    # One worker runs all of a block.
    if isinstance(step.op, ref.FenceOp) and step.op.scope.data is not FenceScope.BLOCK:
        thread.code.emit("fence seq_cst")


def _constant_offsets(thread: Thread, slot: int) -> list[int] | None:
    step = thread.scope.plan.flat.definitions.get(slot)
    if step is None or step.op.name != "arith.constant":
        return None
    offsets: list[int] = constant_numbers(step).tolist()
    return offsets if max(map(abs, offsets)) < _LARGEST_OFFSET else None


def _gather_or_scatter(thread: Thread, step: Step) -> Value | None:
    """With constant offsets, one check of their span nearly always covers all elements."""
    scope, code = thread.scope, thread.code
    slots: dict[str, Any] = Fields(step)(step.operands)
    named = {name: thread[slot] for name, slot in slots.items() if slot is not None}
    pointer, origin, mask = named["pointer"], named["pointer_origin"], named.get("mask")
    data = (
        named.get("value") or named.get("otherwise") or code.zeros(scope.type_of(step.results[0]))
    )
    size, result = byte_size(data.type.times(0)), Variable(code, data.type)

    def one_by_one() -> None:
        addresses = pointer + named["offsets"].resize(I64, signed=True) * size
        action = Action.LOAD if step.results else Action.STORE
        result.set(access_each(thread, step, action, addresses, origin, data, mask))

    if (offsets := _constant_offsets(thread, slots["offsets"])) is None:
        one_by_one()
        return result.get()
    view = view_of(scope, slots["pointer_origin"], origin, Use.of(step, size))
    span = (max(offsets) - min(offsets) + 1) * size
    is_simple = view.holds(pointer + min(offsets) * size, span, size)
    if mask and not step.results:
        is_simple &= mask.all()

    def in_runs() -> None:
        start = view.place(pointer, thread.number)
        if step.results:
            vector = load_elements(start, offsets, data.type)
            result.set((mask or code.constant(I1, 1)).select(vector, data))
        else:
            store_elements(start, offsets, data)

    code.either(is_simple, in_runs, one_by_one, likely=True)
    return result.get()


ACCESSES = {
    "ref.load": _load,
    "ref.store": _store,
    "ref.atomic": _atomic,
    "ref.atomic_cas": _atomic,
    "ref.fence": _fence,
    "ref.gather": _gather_or_scatter,
    "ref.scatter": _gather_or_scatter,
}
