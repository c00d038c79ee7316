"""The memory ops of a gang.

Lanes that reach one buffer are checked at once. All else, and any fault, takes the slow way.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from musair.dialects import ref
from musair.flat.control_flow import Instruction
from musair.native import atomics
from musair.native.accesses import checked_place, is_strong, order_volatile
from musair.native.gang_transfers import Places, Transfer
from musair.native.gangs import Gang
from musair.native.lanes import Indexed, ramp
from musair.native.layout import CACHE_LINE, WORD, Status, pointer_place
from musair.native.llvm import I32, I64, POINTER, Value, Variable, integer
from musair.native.planning.strides import UNIFORM
from musair.native.planning.walks import element_of_array, stream_of
from musair.native.representation import byte_size, load, memory_type, store, to_memory
from musair.native.scope import BufferView, FunctionScope
from musair.native.views import BufferUse, look_up_any, view_for

_MOST_INDICES = 1 << 31
# The CPU does not fetch ahead in as many rows as a block of two dimensions has.
_BLOCKS_AHEAD = 2
# Nor far enough in one, or beyond a page.
_BYTES_AHEAD = 2048
# So many atomics are written out in a loop's body.
_UNROLLED = 4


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
        self._use = BufferUse.of(instruction, self._size)
        self._transfer = Transfer(
            gang.code, self._type, gang.width, is_volatile=is_strong(instruction)
        )

    def write(self) -> list[Value]:
        """Gives the results."""
        order_volatile(self._gang, self._instruction)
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

    def _either(self, at_once: Callable[[Places], object], slowly: Callable[[], object]) -> None:
        gang, plan = self._gang, self._scope.plan
        if plan.is_quick:
            slowly()
            return
        origin = gang.lanes(self._origin)
        is_alike = gang.stride(self._origin) == UNIFORM
        value = origin.first if is_alike else origin.vector().element(gang.mask.lowest_bit())
        view, alignment = view_for(self._scope, self._instruction, value, self._size)
        is_simple, places = self._in_line(view, alignment) or self._scattered(view, alignment)
        if not is_alike:
            # A lane that has left its own buffer is at fault, even if it has come to this one.
            is_from_here = view.offset(origin.vector()).below(view.size)
            is_simple &= (is_from_here.packed() | ~gang.mask).equals(-1)
        if not view.is_in_frame:
            self._prefetch(places)
        self._code.either(is_simple, partial(at_once, places), slowly, likely=True)

    def _prefetch(self, places: Places) -> None:
        plan, width = self._scope.plan, self._gang.width
        if places.are_dense(self._size):
            stream = stream_of(plan.values, self._instruction)
            if stream and stream in self._gang.streams:
                return
            self._gang.streams.add(stream)
            row = plan.block[0]
            ahead = row * self._size * _BLOCKS_AHEAD if row < plan.threads else _BYTES_AHEAD
            for line in range(0, self._size * width, CACHE_LINE):
                places.start.at(ahead + line).prefetch()
        elif places.indices and self._follows_counter():
            # Each lane has its own list, and would make all wait when it comes to a new line.
            for lane in range(width):
                places.of_lane(lane).at(CACHE_LINE // 2).prefetch()

    def _follows_counter(self) -> bool:
        plan = self._scope.plan
        element = element_of_array(plan.values, self._instruction)
        return element is not None and any(
            element.number in o.counters for o in plan.loops.values()
        )

    def _in_line(self, view: BufferView, alignment: int) -> tuple[Value, Places] | None:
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
        return gang.regular_step(self._pointer) & is_inside, Places(
            view.place(pointer.first, gang.number),
            pointer.step * view.scale + view.thread_step,
            are_in_frame=view.is_in_frame,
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

    def _scattered(self, view: BufferView, alignment: int) -> tuple[Value, Places]:
        gang, pointer = self._gang, self._gang.lanes(self._pointer)
        base, index, _, scale = pointer.indexed or Indexed(
            view.base, view.offset(pointer.vector()), is_signed=False
        )

        def count_indices() -> Value:
            count = view.places_from(base, scale, self._size, alignment)
            # A negative index then fails too.
            if index.type.bits == I32.bits:
                count = count.intrinsic("umin", _MOST_INDICES)
            return count.resize(index.type.times(0))

        fits = index.below(self._code.hoisted(count_indices, base, view.base, view.size))
        if scale % alignment:
            fits &= (index * scale & (alignment - 1)).equals(0)
        is_simple, indices = self._code.variable(fits.all()), self._code.variable(index)
        with self._code.unless(fits.all()):
            # Lanes that are not active may go anywhere inside.
            is_simple.set((fits.packed() | ~gang.mask).equals(-1))
            indices.set(fits.select(index, 0))
        index, step = indices.get(), self._code.word(view.scale) * scale
        is_near = view.is_in_frame and self._scope.layout.frame_bytes < _MOST_INDICES
        if is_near and step.number not in (1, 2, 4, 8):
            # An address has no such factor, and the product fits in 32 bits.
            index, step = index * step.resize(index.type.times(0)), self._code.word(1)
        start = view.place(base, gang.number)
        return is_simple.get(), Places(start, self._code.word(view.thread_step), index, step)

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

    def _load(self) -> list[Value]:
        result = Variable(self._code, self._transfer.wide)

        def slowly() -> None:
            self._slow_way(data := self._array("data", self._code.zeros(self._transfer.wide)))
            result.set(load(data, self._transfer.wide))

        def read() -> Value:
            self._either(lambda places: result.set(self._transfer.read(places)), slowly)
            return result.get()

        steady = self._gang.steady_loads.get(self._instruction)
        return [steady.value(self._gang.mask, read) if steady else read()]

    def _store(self) -> list[Value]:
        gang = self._gang
        vector = to_memory(gang.vector(self._instruction.operands[0]))

        def at_once(places: Places) -> None:
            joint = gang.joint_stores.get(self._instruction)
            is_joint = joint and places.are_dense(self._size) and not places.are_in_frame
            some = partial(joint.add, places, gang.mask, vector) if joint and is_joint else None
            self._transfer.write(places, gang.mask, vector, some)

        self._either(at_once, lambda: self._slow_way(self._array("data", vector)))
        return []

    def _add_up(self) -> Value:
        """One addition for all lanes. Each gets what it would have if they went in their order."""
        gang, width = self._gang, self._gang.width
        sums = terms = gang.active.select(gang.vector(self._instruction.operands[1]), 0)
        for distance in (1 << power for power in range(width.bit_length() - 1)):
            order = range(width - distance, 2 * width - distance)
            sums += self._code.zeros(sums.type).shuffle(order, sums)
        place = checked_place(gang, self._instruction, self._type)
        old = atomics.update(self._scope, self._instruction, place, [sums.element(width - 1)])
        return sums - terms + old

    def _update(self) -> list[Value]:
        gang, code, type, instruction = self._gang, self._code, self._type, self._instruction
        is_alike = gang.stride(self._pointer) == gang.stride(self._origin) == UNIFORM
        if is_alike and atomics.adds_integers(instruction):
            return [self._add_up()]
        found = self._array("places")

        def at_once(places: Places) -> None:
            addresses = ramp(places.start.convert("ptrtoint", I64), places.step, gang.width)
            found.store(
                addresses + places.indices.resize(I64) * places.scale
                if places.indices
                else addresses
            )

        self._either(at_once, lambda: self._slow_way(found, finds=True))
        operands = enumerate(instruction.operands[1:])
        arrays = [self._array(place, gang.vector(register)) for place, register in operands]

        def update(lane: Value, is_alone: Value) -> None:
            items = [array.at(lane * self._size) for array in arrays]
            place = found.at(lane * WORD).load(POINTER)
            values = [load(item, type) for item in items]
            old = atomics.update(self._scope, instruction, place, values, is_alone)
            if instruction.op.results[0].first_use:
                store(items[0], old)

        def update_all() -> None:
            with code.loop(gang.width, _UNROLLED) as first:
                for lane in range(_UNROLLED):
                    update(first + lane, self._scope.flag(True))

        def update_active() -> None:
            with code.each_bit(gang.mask) as lane:
                update(lane, is_alone)

        is_alone = atomics.is_alone(self._scope, instruction)
        is_plain = self._scope.flag(not self._scope.plan.is_quick) & is_alone & gang.mask.equals(-1)
        code.either(is_plain, update_all, update_active)
        return [arrays[0].load(memory_type(type).times(gang.width)).resize(type)]
