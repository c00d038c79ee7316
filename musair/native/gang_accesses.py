"""The memory ops of a gang.

Lanes that reach one buffer are checked at once. All else, and any fault, takes the slow way.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from musair.dialects import ref
from musair.flat.control_flow import Instruction
from musair.native import atomics
from musair.native.accesses import order_volatile
from musair.native.elements import joined
from musair.native.gangs import Gang
from musair.native.jit import has_wide_vectors
from musair.native.lanes import Indexed, ramp
from musair.native.layout import WORD, Status, pointer_place
from musair.native.llvm import I32, I64, POINTER, VOID, Function, Type, Value, Variable, integer
from musair.native.planning.strides import UNIFORM
from musair.native.representation import byte_size, load, memory_type, store, to_memory
from musair.native.scope import BufferView, FunctionScope
from musair.native.views import BufferUse, look_up_any, view_for

_MOST_INDICES = 1 << 31
# Lanes up to so many elements apart are loaded with all that lies between them.
_MOST_APART = 4
# The CPU does not fetch ahead in as many rows as a block of two dimensions has.
_BLOCKS_AHEAD = 2


class _Places(NamedTuple):
    """Where `is_simple`, lane n has its bytes at `start + n * step`, plus `indices[n] * scale`."""

    is_simple: Value
    start: Value
    step: Value
    indices: Value | None = None
    scale: Value | int = 0

    def of(self, lane: Value, index: Callable[[Value], Value]) -> Value:
        place = self.start.at(self.step * lane)
        return place.at(index(self.indices).resize(I64) * self.scale) if self.indices else place


def _write_slow_way(scope: FunctionScope, use: BufferUse, size: int, *, finds: bool) -> None:
    """With `finds`, it gives `data` the host's addresses. Or else it loads or stores `data`."""
    code = scope.code
    instruction, first, mask, data, origins, addresses = scope.parameters
    common = None if origins.type.length else look_up_any(scope, origins, use)
    array = code.stack(byte_size(addresses.type))
    array.store(addresses)
    with code.each_bit(mask) as lane:
        address, origin = array.at(lane * WORD).load(I64), origins.element(lane)
        view = common or look_up_any(scope, origin, use)
        with code.unless(view.holds(address, size, use.alignment)):
            scope.fail_access(instruction, first + lane, address, origin)
        place, item = view.place(address, first + lane), data.at(lane * size)
        if finds:
            data.at(lane * WORD).store(place)
        else:
            source, target = (item, place) if use.writes else (place, item)
            target.store(source.load(integer(8 * size)))


class GangAccess:
    def __init__(self, gang: Gang, instruction: Instruction) -> None:
        self._gang, self._scope, self._code = gang, gang.scope, gang.code
        self._instruction = instruction
        self._pointer = instruction.operands[pointer_place(instruction)]
        self._origin = instruction.origins[-1]
        self._type = self._scope.type_of((instruction.results or instruction.operands)[0])
        self._size = byte_size(self._type)
        # The lanes' elements, one lane after another.
        self._wide = self._type.times((self._type.length or 1) * gang.width)
        self._use = BufferUse.of(instruction, self._size)
        self._is_volatile = False

    def write(self) -> list[Value]:
        """Gives the results."""
        self._is_volatile = order_volatile(self._gang, self._instruction)
        writers = {ref.LoadOp: self._load, ref.StoreOp: self._store}
        results = writers.get(self._instruction.op_class, self._update)()
        order_volatile(self._gang, self._instruction)
        return results

    def _array(self, role: object, vector: Value | None = None) -> Value:
        """Room on the stack, from which a loop can take a lane's element."""
        size = max(WORD, self._size) * self._gang.width
        array = self._scope.once(("lanes", role, size), partial(self._code.stack, size))
        if vector:
            store(array, vector)
        return array

    def _either(
        self, at_once: Callable[[BufferView, _Places], object], slowly: Callable[[], object]
    ) -> None:
        gang = self._gang
        if self._scope.plan.is_quick:
            slowly()
            return
        origin = gang.lanes(self._origin)
        is_alike = gang.stride(self._origin) == UNIFORM
        value = origin.first if is_alike else origin.vector().element(gang.mask.lowest_bit())
        view, alignment = view_for(self._scope, self._instruction, value, self._size)
        places = self._in_line(view, alignment) or self._scattered(view, alignment)
        row, is_dense = (
            self._scope.plan.block[0],
            not places.indices and places.step.number == self._size,
        )
        if is_dense and not view.is_in_frame and row < self._scope.plan.threads:
            places.start.at(row * self._size * _BLOCKS_AHEAD).prefetch()
        is_simple = places.is_simple
        if not is_alike:
            # A lane that has left its own buffer is at fault, even if it has come to this one.
            is_from_here = view.offset(origin.vector()).below(view.size)
            is_simple &= (is_from_here.packed() | ~gang.mask).equals(-1)
        self._code.either(is_simple, lambda: at_once(view, places), slowly, likely=True)

    def _in_line(self, view: BufferView, alignment: int) -> _Places | None:
        """Checks the lanes that are not active too, so that all can be read."""
        gang, delta = self._gang, self._gang.stride(self._pointer).delta
        if delta is None or delta % alignment:
            return None
        pointer = gang.lanes(self._pointer)
        reach = pointer.step * (gang.width - 1)
        lowest, reach = (pointer.first, reach) if delta >= 0 else (pointer.first + reach, -reach)
        is_inside = view.holds(lowest, reach + self._size, alignment)
        if (
            view.is_in_frame
            and pointer.step.number == self._size <= WORD
            and view.scale == 1
            and not is_inside.is_true
        ):
            is_inside = self._or_else(is_inside, lambda: self._holds_active(view, alignment))
        return _Places(
            gang.regular_step(self._pointer) & is_inside,
            view.place(pointer.first, gang.number),
            pointer.step * view.scale + view.thread_step,
        )

    def _or_else(self, first: Value, second: Callable[[], Value]) -> Value:
        either = self._code.variable(first)
        with self._code.unless(first):
            either.set(second())
        return either.get()

    def _holds_active(self, view: BufferView, alignment: int) -> Value:
        """A frame has a margin, so the other lanes may be a little outside their buffer."""
        gang, pointer = self._gang, self._gang.lanes(self._pointer)
        low, high = gang.mask.lowest_bit(), gang.mask.highest_bit()
        start, size = pointer.first + pointer.step * low, pointer.step * (high - low) + self._size
        return view.holds(start, size, alignment)

    def _scattered(self, view: BufferView, alignment: int) -> _Places:
        gang, pointer = self._gang, self._gang.lanes(self._pointer)
        base, index, _, scale = pointer.indexed or Indexed(
            view.base, view.offset(pointer.vector()), is_signed=False
        )

        def count_indices() -> Value:
            count = view.count(base, scale, self._size, alignment)
            # A negative index then fails too.
            if index.type.bits == I32.bits:
                count = count.intrinsic("umin", _MOST_INDICES)
            return count.resize(index.type.times(0))

        fits = index.below(self._code.hoisted(count_indices, base, view.base, view.size))
        if scale % alignment:
            fits &= (index * scale & (alignment - 1)).equals(0)
        return _Places(
            (fits.packed() | ~gang.mask).equals(-1),
            view.place(base, gang.number),
            self._code.word(view.thread_step),
            # Lanes that are not active may go anywhere inside.
            fits.select(index, 0),
            view.scale * scale,
        )

    def _slow_way(self, data: Value, *, finds: bool = False) -> None:
        gang, scope, origin = self._gang, self._scope, self._gang.lanes(self._origin)
        origins = origin.first if gang.stride(self._origin) == UNIFORM else origin.vector()
        scope.call(
            ("each_lane", self._use, self._size, finds, origins.type),
            partial(_write_slow_way, use=self._use, size=self._size, finds=finds),
            scope.layout.instruction_numbers[self._instruction],
            gang.number,
            gang.mask.resize(I64),
            data,
            origins,
            gang.vector(self._pointer),
            failure=Status.FAULT,
        )

    def _read(self, place: Value, type: Type) -> Value:
        return load(place, type, volatile=self._is_volatile)

    def _read_all(self, places: _Places) -> Value:
        code, width, type, size = self._code, self._gang.width, self._type, self._size
        step = None if places.indices else places.step.number
        if step == size:
            return self._read(places.start, self._wide)
        lanes = (places.of(code.word(n), partial(Value.element, index=n)) for n in range(width))
        if type.length:
            return joined([self._read(place, type) for place in lanes])
        if step == 0:
            return self._read(places.start, type).spread(width)
        if step and step % size == 0 and 0 < (apart := step // size) <= _MOST_APART:
            # The last part ends with the last lane's element.
            starts = [*range(0, (apart - 1) * width, width), (apart - 1) * (width - 1)]
            parts = [self._read(places.start.at(start * size), self._wide) for start in starts]
            numbers = [start + n for start in starts for n in range(width)]
            return joined(parts).shuffle([numbers.index(lane * apart) for lane in range(width)])
        found = code.zeros(self._wide)
        for lane, place in enumerate(lanes):
            found = found.replace(lane, self._read(place, type))
        return found

    def _load(self) -> list[Value]:
        result = Variable(self._code, self._wide)

        def slowly() -> None:
            self._slow_way(data := self._array("data", self._code.zeros(self._wide)))
            result.set(load(data, self._wide))

        self._either(lambda view, places: result.set(self._read_all(places)), slowly)
        return [result.get()]

    def _write(self, place: Value, value: Value) -> None:
        place.store(value, volatile=self._is_volatile)

    def _write_all(self, places: _Places, vector: Value) -> None:
        if not places.indices and places.step.number == self._size:
            self._write(places.start, vector)
            return
        length = self._type.length
        for lane in range(self._gang.width):
            own = (
                vector.shuffle(range(lane * length, (lane + 1) * length))
                if length
                else vector.element(lane)
            )
            self._write(places.of(self._code.word(lane), partial(Value.element, index=lane)), own)

    def _write_active(self, view: BufferView, places: _Places, vector: Value) -> None:
        gang, size = self._gang, self._size
        if not (places.indices or self._type.length) and places.step.number == size:
            if view.is_in_frame:
                places.start.store_some(gang.active, vector)
                return
            if has_wide_vectors() and not self._is_volatile:
                places.start.store_only(gang.active, vector)
                return
        type, is_volatile = memory_type(self._type), self._is_volatile

        def write(code: Function) -> None:
            mask, start, step, scale, *vectors = code.parameters
            data, *arrays = (code.stack(byte_size(each.type)) for each in vectors)
            for array, each in zip((data, *arrays), vectors, strict=True):
                array.store(each)

            def index(each: Value) -> Value:
                return arrays[0].at(lane * (each.type.bits // 8)).load(each.type.times(0))

            own = _Places(mask, start, step, vectors[1] if arrays else None, scale)
            with code.each_bit(mask) as lane:
                own.of(lane, index).store(data.at(lane * size).load(type), volatile=is_volatile)
            code.give()

        arguments = [gang.mask, places.start, places.step, self._code.word(places.scale), vector]
        arguments += filter(None, [places.indices])
        types = [each.type for each in arguments]
        # Only a scatter is worth its own copy of the loop.
        inlining = "alwaysinline" if places.indices else "noinline"
        function = self._code.module.function(
            ("store_lanes", is_volatile, *types), VOID, types, write, inlining
        )
        self._code.call(function, *arguments)

    def _store(self) -> list[Value]:
        vector = to_memory(self._gang.vector(self._instruction.operands[0]))

        def at_once(view: BufferView, places: _Places) -> None:
            self._code.either(
                self._gang.mask.equals(-1),
                lambda: self._write_all(places, vector),
                lambda: self._write_active(view, places, vector),
            )

        self._either(at_once, lambda: self._slow_way(self._array("data", vector)))
        return []

    def _update(self) -> list[Value]:
        gang, code, type, found = self._gang, self._code, self._type, self._array("places")

        def at_once(view: BufferView, places: _Places) -> None:
            addresses = ramp(places.start.convert("ptrtoint", I64), places.step, gang.width)
            found.store(
                addresses + places.indices.resize(I64) * places.scale
                if places.indices
                else addresses
            )

        self._either(at_once, lambda: self._slow_way(found, finds=True))
        operands = enumerate(self._instruction.operands[1:])
        arrays = [self._array(place, gang.vector(register)) for place, register in operands]
        with code.each_bit(gang.mask) as lane:
            items = [array.at(lane * self._size) for array in arrays]
            place = found.at(lane * WORD).load(POINTER)
            values = [load(item, type) for item in items]
            old = atomics.update(self._scope, self._instruction, place, values)
            if self._instruction.op.results[0].first_use:
                store(items[0], old)
        return [arrays[0].load(memory_type(type).times(gang.width)).resize(type)]
