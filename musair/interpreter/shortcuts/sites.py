"""Finds the items of an access that is allowed, aligned and within one buffer."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from musair.dialects.musa import Space
from musair.flat.control_flow import Instruction
from musair.interpreter.access import buffer_at, refusal
from musair.interpreter.affine import INT64, Affine, Term, linear
from musair.interpreter.batch import Batch
from musair.interpreter.lanes import LaneSet
from musair.interpreter.lifetimes import live_generation
from musair.interpreter.observer import Observer
from musair.interpreter.places import PlacedRuns, Places
from musair.interpreter.values import Value
from musair.runtime.arrays import Array, item_type
from musair.runtime.buffers import Sliced
from musair.runtime.formats import Format
from musair.runtime.memory import SPACE_SHIFT, WINDOW_SHIFT, Allocation, is_foreign

_MOST_REACHED = 256


class Reached(NamedTuple):
    """A buffer that accesses of some kind may use. It has been freed if it has other `data`."""

    buffer: Allocation
    data: Array
    items: Array
    observers: list[Observer]
    # If it has slices: where it starts in each and how far apart they are, both in items, and how
    # many lanes have one together.
    start: int
    pitch: int
    owners: int
    # The buffer again, if it is a local one.
    local: Sliced | None


def _slices(lanes: LaneSet, pitch: int, owners: int) -> Places | None:
    """How far each lane's slice is from the first lane's. None if all have the same one."""
    key = "slices", pitch, owners
    if key not in lanes.tables:
        first, last, places = lanes.index.item(0) // owners, lanes.index.item(-1) // owners, None
        if first != last:
            numbers = lanes.index if owners == 1 else lanes.block
            places = Places(
                linear(numbers, pitch, -first * pitch, INT64), 0, (last - first) * pitch
            )
            places.is_kept = lanes.is_kept
        lanes.tables[key] = places
    found: Places | None = lanes.tables[key]
    return found


def _new_places(lanes: LaneSet, term: Term, shape: tuple[int, int, int]) -> Places:
    """The items `term * scale` of each lane's slice, counted from the first lane's slice."""
    scale, pitch, owners = shape
    scaled = Affine(term, scale)
    # To count from the lowest takes a pass, which small indices that are used once do not repay.
    is_small = 0 <= scaled.low < 1 << WINDOW_SHIFT
    shift = 0 if is_small and not term.is_kept else scaled.low
    index, high = linear(term.values, scale, -shift, INT64), scaled.high - shift
    if pitch and (slices := _slices(lanes, pitch, owners)):
        index = np.add(index, slices.index, out=None if index is term.values else index)
        high += slices.high
    places = Places(index, shift, high)
    if term.whole and (known := term.whole[0].places) and known[0] == shape and known[1].is_kept:
        whole, all_lanes = known[1], term.whole[1]
        skipped = lanes.index.item(0) // owners - all_lanes.item(0) // owners
        places.cover = whole, all_lanes, whole.shift - shift - skipped * pitch
    return places


class Site:
    """Of one op."""

    def __init__(
        self,
        instruction: Instruction,
        space: Space,
        format: Format,
        alignment: int,
        *,
        writes: bool,
    ) -> None:
        self._instruction = instruction
        self._space, self._writes = space, writes
        self._size, self._alignment = format.size, max(format.size, alignment)
        # Whether its values are the items themselves.
        self.is_scalar = not format.shape and format.bits == 8 * format.size
        self._dtype = format.dtype if self.is_scalar else item_type(format.size)
        # Ops that agree in this reach a buffer alike.
        self._kind = f"{space} {writes} {self._dtype.num} {format.size}"

    def _reach(self, batch: Batch, origin: int, key: object) -> Reached | None:
        buffer, size = buffer_at(batch, origin), self._size
        if buffer is None or buffer.is_freed or refusal(batch, buffer, self._space, self._writes):
            return None
        start, pitch, owners, local = 0, 0, 1, None
        if type(buffer) is Sliced:
            start, pitch = buffer.start, buffer.pitch
            owners, local = (
                (1, buffer) if buffer.space is Space.LOCAL else (batch.geometry.threads, None)
            )
        if (buffer.base | start | pitch) % size:
            return None
        if len(batch.reached) > _MOST_REACHED:
            batch.reached.clear()
        items = np.ndarray((len(buffer.data) // size,), self._dtype, buffer.data)
        observers = [each for each in batch.observers if each.watches(buffer)]
        batch.reached[key] = reached = Reached(
            buffer, buffer.data, items, observers, start // size, pitch // size, owners, local
        )
        return reached

    def locate(
        self, batch: Batch, pointer: Value, origin: Value
    ) -> tuple[Reached, PlacedRuns] | None:
        """None unless the access is certain to be allowed, within bounds and aligned."""
        if not (is_uniform := type(origin) is int):
            if type(origin) is not Affine or is_foreign((origin := origin.tightened()).low):
                return None
            if origin.low >> WINDOW_SHIFT != origin.high >> WINDOW_SHIFT:
                return None
            origin = origin.low
        # Memory of the host has no windows.
        key = (
            origin >> WINDOW_SHIFT << WINDOW_SHIFT if origin >> SPACE_SHIFT else origin,
            self._kind,
        )
        reached: Reached | None = batch.reached.get(key)
        if reached is None or reached.data is not reached.buffer.data:
            reached = self._reach(batch, origin, key)
            if reached is None:
                return None
        buffer, _, _, _, first, pitch, owners, local = reached
        lanes, size, base = batch.lanes, self._size, buffer.base
        if pitch:
            first += lanes.index.item(0) // owners * pitch
        if local and local.generations is not None:
            if not is_uniform or (carried := live_generation(local, lanes, origin)) is None:
                return None
            base += carried
        last = base + buffer.size - size
        if type(pointer) is int:
            if not base <= pointer <= last or pointer % self._alignment:
                return None
            places = _slices(lanes, pitch, owners) if pitch and lanes.size > 1 else None
            return reached, PlacedRuns(places, first + (pointer - base) // size, size)
        if type(pointer) is not Affine or (pointer.scale | pointer.offset) % self._alignment:
            return None
        if pointer.low < base or pointer.high > last:
            pointer = pointer.tightened()
            if pointer.low < base or pointer.high > last:
                return None
        term, shape = pointer.term, (pointer.scale // size, pitch, owners)
        if term.places is None or term.places[0] != shape:
            term.places = shape, self._places(lanes, term, shape)
        places = term.places[1]
        return reached, PlacedRuns(
            places, first + (pointer.offset - base) // size + places.shift, size
        )

    def _places(self, lanes: LaneSet, term: Term, shape: tuple[int, int, int]) -> Places:
        if not term.is_kept:
            return _new_places(lanes, term, shape)
        geometry, key = lanes.geometry, (term, shape)
        places: Places | None = geometry.recall(self._instruction, key)
        if places is None:
            places = _new_places(lanes, term, shape)
            places.is_kept = geometry.offer(self._instruction, key, places, lanes.size)
        return places
