"""Moves the elements of a gang's lanes from and to places that have been checked."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from musair.native.elements import joined
from musair.native.jit import has_wide_vectors
from musair.native.llvm import I1, I64, POINTER, VOID, Function, Type, Value, integer
from musair.native.representation import byte_size, load, memory_type

# Lanes up to so many elements apart are loaded with all that lies between them.
_MOST_APART = 4


class Places(NamedTuple):
    """Lane n has its bytes at `start + n * step`, plus `indices[n] * scale`."""

    start: Value
    step: Value
    indices: Value | None = None
    scale: Value | int = 0
    # Then no other worker can reach them.
    are_in_frame: bool = False

    def of(self, lane: Value, index: Callable[[Value], Value]) -> Value:
        place = self.start.at(self.step * lane)
        return place.at(index(self.indices).resize(I64) * self.scale) if self.indices else place

    def of_lane(self, lane: int) -> Value:
        return self.of(self.start.code.word(lane), partial(Value.element, index=lane))

    def are_dense(self, size: int) -> bool:
        return not self.indices and self.step.number == size


class Transfer:
    """Each of `width` lanes has an element of `type`. A vector has them one after another."""

    def __init__(self, code: Function, type: Type, width: int, *, is_volatile: bool) -> None:
        self._code, self._type, self._width, self._is_volatile = code, type, width, is_volatile
        self._size = byte_size(type)
        self.wide = type.times((type.length or 1) * width)

    def _read(self, place: Value, type: Type) -> Value:
        return load(place, type, volatile=self._is_volatile)

    def read(self, places: Places) -> Value:
        """For all lanes, active or not."""
        width, type, size = self._width, self._type, self._size
        step = None if places.indices else places.step.number
        if step == size:
            return self._read(places.start, self.wide)
        lanes = map(places.of_lane, range(width))
        if type.length:
            return joined([self._read(place, type) for place in lanes])
        if step == 0:
            return self._read(places.start, type).spread(width)
        if step and step % size == 0 and 0 < (apart := step // size) <= _MOST_APART:
            # The last part ends with the last lane's element.
            starts = [*range(0, (apart - 1) * width, width), (apart - 1) * (width - 1)]
            parts = [self._read(places.start.at(start * size), self.wide) for start in starts]
            numbers = [start + n for start in starts for n in range(width)]
            return joined(parts).shuffle([numbers.index(lane * apart) for lane in range(width)])
        found = self._code.zeros(self.wide)
        for lane, place in enumerate(lanes):
            found = found.replace(lane, self._read(place, type))
        return found

    def write(
        self, places: Places, mask: Value, vector: Value, some: Callable[[], None] | None = None
    ) -> None:
        """`some` takes the place of the code for a mask that is not full."""
        self._code.either(
            mask.equals(-1),
            partial(self._write_all, places, vector),
            some or partial(self.write_some, places, mask, vector),
        )

    def _write_all(self, places: Places, vector: Value) -> None:
        if places.are_dense(self._size):
            places.start.store(vector, volatile=self._is_volatile)
            return
        length = self._type.length
        for lane in range(self._width):
            own = (
                vector.shuffle(range(lane * length, (lane + 1) * length))
                if length
                else vector.element(lane)
            )
            places.of_lane(lane).store(own, volatile=self._is_volatile)

    def write_some(self, places: Places, mask: Value, vector: Value) -> None:
        size, type, is_volatile = self._size, memory_type(self._type), self._is_volatile
        if places.are_dense(size) and not type.length:
            active = mask.bitcast(I1.times(self._width))
            if places.are_in_frame:
                places.start.store_some(active, vector)
                return
            if has_wide_vectors() and not is_volatile:
                places.start.store_only(active, vector)
                return

        def write(code: Function) -> None:
            mask, start, step, scale, *vectors = code.parameters
            data, *arrays = (code.stack(byte_size(each.type)) for each in vectors)
            for array, each in zip((data, *arrays), vectors, strict=True):
                array.store(each)

            def index(each: Value) -> Value:
                return arrays[0].at(lane * (each.type.bits // 8)).load(each.type.times(0))

            own = Places(start, step, vectors[1] if arrays else None, scale)
            with code.each_bit(mask) as lane:
                own.of(lane, index).store(data.at(lane * size).load(type), volatile=is_volatile)
            code.give()

        arguments = [mask, places.start, places.step, self._code.word(places.scale), vector]
        arguments += filter(None, [places.indices])
        types = [each.type for each in arguments]
        # Only a scatter is worth its own copy of the loop.
        inlining = "alwaysinline" if places.indices else "noinline"
        function = self._code.module.function(
            ("store_lanes", is_volatile, *types), VOID, types, write, inlining
        )
        self._code.call(function, *arguments)


class JointStore:
    """Collects what lanes store side by side on their ways to one basic block.

    If all do, as in `if (...) y[i] = a; else y[i] = b;`, then one store needs no mask.
    """

    def __init__(self, code: Function, type: Type, width: int) -> None:
        self._code, self._size = code, byte_size(type)
        self._transfer = Transfer(code, type, width, is_volatile=False)
        self._mask = code.variable(code.constant(integer(width), 0))
        self._start = code.variable(code.zeros(POINTER))
        self._vector = code.variable(code.zeros(memory_type(self._transfer.wide)))

    def add(self, places: Places, mask: Value, vector: Value) -> None:
        def keep() -> None:
            self._mask.set(self._mask.get() | mask)
            self._start.set(places.start)
            active = mask.bitcast(I1.times(mask.type.bits))
            self._vector.set(active.select(vector, self._vector.get()))

        fits = self._mask.get().equals(0) | self._start.get().equals(places.start)
        self._code.either(fits, keep, partial(self._transfer.write_some, places, mask, vector))

    def finish(self) -> None:
        with self._code.when((mask := self._mask.get()).differs(0)):
            places = Places(self._start.get(), self._code.word(self._size))
            self._transfer.write(places, mask, self._vector.get())
        self._mask.set(0)
