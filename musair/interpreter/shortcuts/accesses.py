"""Loads and stores of defined, aligned items within one buffer."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from musair.dialects import ref
from musair.dialects.musa import Space, space_of
from musair.flat.control_flow import Instruction
from musair.interpreter.access import buffer_at, refusal
from musair.interpreter.affine import INT64, Affine, DTypes, Term, expanded, linear
from musair.interpreter.batch import Batch
from musair.interpreter.lanes import LaneSet
from musair.interpreter.lifetimes import live_generation
from musair.interpreter.observer import Agent, BufferAccess, Observer
from musair.interpreter.places import PlacedRuns, Places
from musair.interpreter.shortcuts.table import Step, shortcut
from musair.interpreter.values import Undefined, Value, from_items, to_items
from musair.runtime.arrays import Array, item_type
from musair.runtime.buffers import Sliced
from musair.runtime.formats import Format, operand_format, result_format
from musair.runtime.memory import DEFINED, WINDOW_SHIFT, Allocation, is_foreign
from musair.runtime.shadow import AccessKind

_ITEM_SIZES = (1, 2, 4, 8, 16)
# With fewer lanes, to look at their own bytes is quicker than to scan a buffer's.
_LANES_TO_SETTLE = 1024
_MOST_REACHED = 256


class _Reached(NamedTuple):
    """A buffer that accesses of some kind may use. It has been freed if it has other `data`."""

    buffer: Allocation
    data: Array
    items: Array
    observers: list[Observer]
    # In items: where the buffer starts in a slice, and how far apart slices are, if it has them.
    start: int
    pitch: int
    is_local: bool


def _new_places(lanes: LaneSet, term: Term | None, scale: int, reached: _Reached) -> Places:
    """The items `term * scale` of each lane's slice, but for the slice of the first lane."""
    index, shift, high = None, 0, 0
    if term is not None:
        scaled = Affine(term, scale)
        shift = scaled.low if term.is_kept or scaled.low < 0 else 0
        index, high = linear(term.values, scale, -shift, INT64), scaled.high - shift
    if reached.pitch and (slices := _slices(lanes, reached)):
        index = slices.index if index is None else index + slices.index
        high += slices.high
    assert index is not None
    return Places(index, shift, high)


def _slices(lanes: LaneSet, reached: _Reached) -> Places | None:
    """How far each lane's slice is from the first lane's. None if all have the same one."""
    key = "slices", reached.pitch, reached.is_local
    if key not in lanes.tables:
        threads, index, places = lanes.geometry.threads, lanes.index, None
        per_slice = 1 if reached.is_local else threads
        first, last = index.item(0) // per_slice, index.item(-1) // per_slice
        if first != last:
            owners = index if reached.is_local else lanes.block
            starts = linear(owners, reached.pitch, -first * reached.pitch, INT64)
            places = Places(starts, 0, (last - first) * reached.pitch)
            places.is_kept = lanes.is_kept
        lanes.tables[key] = places
    found: Places | None = lanes.tables[key]
    return found


class _Site:
    """Finds the items of one op's accesses."""

    def __init__(self, instruction: Instruction, format: Format, kind: AccessKind) -> None:
        op = instruction.op
        assert isinstance(op, ref.LoadOp | ref.StoreOp)
        self._instruction = instruction
        self._space, self._writes = space_of(op.pointer.type), kind.writes
        self._size, self._alignment = format.size, max(format.size, op.alignment)
        # Whether its values are the items themselves.
        self.is_scalar = not format.shape and format.bits == 8 * format.size
        self._dtype = format.dtype if self.is_scalar else item_type(format.size)
        # Ops that agree in this reach a buffer alike.
        self._kind = f"{self._space.name} {self._writes} {self._dtype.num} {format.size}"

    def reach(self, batch: Batch, origin: int) -> _Reached | None:
        key = origin if is_foreign(origin) else -1 - (origin >> WINDOW_SHIFT), self._kind
        reached: _Reached | None = batch.reached.get(key)
        if reached is not None and reached.data is reached.buffer.data:
            return reached
        buffer, size = buffer_at(batch, origin), self._size
        if buffer is None or buffer.is_freed or refusal(batch, buffer, self._space, self._writes):
            return None
        start, pitch = (buffer.start, buffer.pitch) if type(buffer) is Sliced else (0, 0)
        if (buffer.base | start | pitch) % size:
            return None
        if len(batch.reached) > _MOST_REACHED:
            batch.reached.clear()
        batch.reached[key] = reached = _Reached(
            buffer,
            buffer.data,
            np.ndarray((len(buffer.data) // size,), self._dtype, buffer.data),
            [each for each in batch.observers if each.watches(buffer)],
            start // size,
            pitch // size,
            buffer.space is Space.LOCAL,
        )
        return reached

    def locate(
        self, batch: Batch, pointer: Value, origin: Value
    ) -> tuple[_Reached, PlacedRuns] | None:
        """None unless the access is certain to be allowed, within bounds and aligned."""
        if (is_uniform := type(origin) is int) is False:
            if type(origin) is not Affine or is_foreign(origin.low):
                return None
            if origin.low >> WINDOW_SHIFT != origin.high >> WINDOW_SHIFT:
                return None
            origin = origin.low
        if (reached := self.reach(batch, origin)) is None:
            return None
        buffer, lanes, size = reached.buffer, batch.lanes, self._size
        base, first = buffer.base, reached.start
        if reached.pitch:
            lane = lanes.index.item(0)
            first += reached.pitch * (lane if reached.is_local else lane // lanes.geometry.threads)
            if type(buffer) is Sliced and buffer.generations is not None:
                if not is_uniform or (carried := live_generation(buffer, lanes, origin)) is None:
                    return None
                base += carried
        last = base + buffer.size - size
        if type(pointer) is int:
            if not base <= pointer <= last or pointer % self._alignment:
                return None
            places = _slices(lanes, reached) if reached.pitch and lanes.size > 1 else None
            return reached, PlacedRuns(places, first + (pointer - base) // size, size)
        if type(pointer) is not Affine or (pointer.scale | pointer.offset) % self._alignment:
            return None
        if pointer.low < base or pointer.high > last:
            pointer = pointer.tightened()
            if pointer.low < base or pointer.high > last:
                return None
        places = self._places(lanes, pointer.term, pointer.scale // size, reached)
        first += (pointer.offset - base) // size + places.shift
        return reached, PlacedRuns(places, first, size)

    def _places(self, lanes: LaneSet, term: Term, scale: int, reached: _Reached) -> Places:
        shape = scale, reached.pitch, reached.is_local
        places: Places | None
        if term.places and term.places[0] == shape:
            return term.places[1]
        if not term.is_kept:
            places = _new_places(lanes, term, scale, reached)
        elif (places := lanes.geometry.recall(self._instruction, (term, shape))) is None:
            places = _new_places(lanes, term, scale, reached)
            places.is_kept = lanes.geometry.offer(
                self._instruction, (term, shape), places, lanes.size
            )
        term.places = shape, places
        return places


def _are_defined(buffer: Allocation, runs: PlacedRuns, lanes: LaneSet) -> bool:
    # Marks of what was computed outlast the bytes' definition, so a buffer with them is left alone.
    if lanes.size >= _LANES_TO_SETTLE and buffer.computed is None:
        buffer.settle()
    if buffer.defined is None:
        return True
    if runs.places is None:
        start = runs.first * runs.size
        return buffer.defined[start : start + runs.size].tobytes().count(DEFINED) == runs.size
    bits = runs.read(buffer.defined).view(np.uint8)
    return bool(bits.item(bits.argmin()) == DEFINED)


@shortcut(ref.LoadOp)
def _load(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    op, format = instruction.op, result_format(instruction)
    assert isinstance(op, ref.LoadOp)
    if format.size not in _ITEM_SIZES or format.bits == 1:
        return general
    kind = AccessKind.ATOMIC_READ if op.is_strong else AccessKind.READ
    site, (pointer, origin), (result,) = (
        _Site(instruction, format, kind),
        instruction.inputs,
        instruction.results,
    )
    is_integer = dtypes[result] is not None
    if is_integer and not site.is_scalar:
        return general

    def step(batch: Batch, registers: list[Value]) -> None:
        if (found := site.locate(batch, registers[pointer], registers[origin])) is None:
            return general(batch, registers)
        reached, runs = found
        buffer = reached.buffer
        if buffer.defined is not None and not _are_defined(buffer, runs, batch.lanes):
            return general(batch, registers)
        if reached.observers:
            access = BufferAccess(kind, Agent.THREAD, buffer, batch.lanes, runs)
            for observer in reached.observers:
                observer.access(access)
        if is_integer and runs.places is None:
            registers[result] = reached.items.item(runs.first)
        else:
            items = runs.take(reached.items)
            registers[result] = items if site.is_scalar else from_items(items, format)
        return None

    return step


@shortcut(ref.StoreOp)
def _store(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    op, format = instruction.op, operand_format(instruction)
    assert isinstance(op, ref.StoreOp)
    if format.size not in _ITEM_SIZES:
        return general
    kind = AccessKind.ATOMIC_WRITE if op.is_strong else AccessKind.WRITE
    site, (source, pointer, *_, origin) = _Site(instruction, format, kind), instruction.inputs
    dtype, item = dtypes[source], item_type(format.size)

    def announce(batch: Batch, reached: _Reached, runs: PlacedRuns, items: Array) -> None:
        access = BufferAccess(kind, Agent.THREAD, reached.buffer, batch.lanes, runs, items)
        for observer in reached.observers:
            observer.access(access)
        batch.note_write(runs, reached.buffer, items)

    def step(batch: Batch, registers: list[Value]) -> None:
        value = registers[source]
        if type(value) is Undefined:
            return general(batch, registers)
        if (found := site.locate(batch, registers[pointer], registers[origin])) is None:
            return general(batch, registers)
        reached, runs = found
        buffer = reached.buffer
        if runs.places is None and type(value) is int and site.is_scalar:
            if reached.observers or batch.grid.compares_writes:
                announce(batch, reached, runs, np.array([value], dtype).view(item))
            else:
                batch.grid.changes += 1
            reached.items[runs.first] = value
        else:
            value = expanded(value, dtype)
            if runs.places is None and value.shape[-1] > 1:
                return general(batch, registers)
            items = value.view(item) if site.is_scalar else to_items(value)
            announce(batch, reached, runs, items)
            runs.put(reached.items, value if site.is_scalar else items)
        if buffer.defined is not None:
            runs.fill(buffer.defined, DEFINED)
        return None

    return step
