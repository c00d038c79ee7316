"""Loads, stores and atomics of defined items that a `Site` has found."""

from __future__ import annotations

import numpy as np

from musair.dialects import ref
from musair.dialects.musa import space_of
from musair.flat.control_flow import Instruction
from musair.flat.operands import op_of
from musair.interpreter.affine import DTypes, contracted, expanded
from musair.interpreter.batch import Batch
from musair.interpreter.lanes import LaneSet
from musair.interpreter.lifetimes import GENERATION_BYTES
from musair.interpreter.observer import Agent, BufferAccess
from musair.interpreter.places import PlacedRuns, Places
from musair.interpreter.semantics.atomics import Atomic
from musair.interpreter.shortcuts.sites import Reached, Site
from musair.interpreter.shortcuts.table import Step, shortcut
from musair.interpreter.values import Undefined, Value, from_items, to_items
from musair.runtime.arrays import Array, item_type
from musair.runtime.buffers import Sliced
from musair.runtime.formats import operand_format, result_format
from musair.runtime.memory import DEFINED, Allocation
from musair.runtime.shadow import AccessKind

_ITEM_SIZES = (1, 2, 4, 8, 16)
# With fewer lanes, to look at their own bytes is quicker than to scan a buffer's.
_LANES_TO_SETTLE = 1024
# The bytes of a local array up to this size are followed as the bits of one number.
_FOLLOWED_BYTES = 4096
_THREAD = Agent.THREAD


def _bytes_at(local: Sliced, pointer: Value, size: int) -> int:
    """A bit for each byte of the array that any lane may touch, or 0 if it is too large."""
    if local.size > _FOLLOWED_BYTES:
        return 0
    if type(pointer) is int:
        low = high = pointer
    else:
        pointer = pointer.tightened()
        low, high = pointer.low, pointer.high
    return (1 << high - low + size) - 1 << (low - local.base) % GENERATION_BYTES


def _were_written(local: Sliced, bits: int, lanes: LaneSet) -> bool:
    first, last, written = local.written
    is_written = bits != 0 and bits & written == bits
    return is_written and first <= lanes.index.item(0) and lanes.index.item(-1) <= last


def are_defined(buffer: Allocation, runs: PlacedRuns, lanes: LaneSet) -> bool:
    # Marks of what was computed outlast the bytes' definition, so a buffer with them is left alone.
    if buffer.defined is not None and lanes.size >= _LANES_TO_SETTLE and buffer.computed is None:
        buffer.settle()
    if buffer.defined is None:
        return True
    if runs.places is None:
        start = runs.first * runs.size
        return buffer.defined[start : start + runs.size].tobytes().count(DEFINED) == runs.size
    bits = runs.read(buffer.defined).view(np.uint8)
    return bool(bits.item(bits.argmin()) == DEFINED)


def _are_defined(reached: Reached, runs: PlacedRuns, pointer: Value, lanes: LaneSet) -> bool:
    if (local := reached.local) and _were_written(
        local, _bytes_at(local, pointer, runs.size), lanes
    ):
        return True
    return are_defined(reached.buffer, runs, lanes)


def _define(reached: Reached, runs: PlacedRuns, pointer: Value, lanes: LaneSet) -> None:
    buffer, local = reached.buffer, reached.local
    bits = _bytes_at(local, pointer, runs.size) if local else 0
    if buffer.defined is None or (local and _were_written(local, bits, lanes)):
        return
    runs.fill(buffer.defined, DEFINED)
    low, high = lanes.index.item(0), lanes.index.item(-1)
    if local and bits and type(pointer) is int and high - low + 1 == lanes.size:
        first, last, written = local.written if local.written[2] else (low, high, 0)
        if low <= first and last <= high:
            local.written = first, last, written | bits
            if written | bits == (1 << local.size) - 1 and local.computed is None:
                local.settle()


@shortcut(ref.LoadOp)
def _load(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    op, format = op_of(instruction, ref.LoadOp), result_format(instruction)
    (pointer, origin), (result,) = instruction.inputs, instruction.results
    kind = AccessKind.ATOMIC_READ if op.is_strong else AccessKind.READ
    site = Site(instruction, space_of(op.pointer.type), format, op.alignment, writes=False)
    is_integer, is_scalar = dtypes[result] is not None, site.is_scalar
    if format.size not in _ITEM_SIZES or format.bits == 1 or (is_integer and not is_scalar):
        return general

    def step(batch: Batch, registers: list[Value]) -> None:
        if (found := site.locate(batch, address := registers[pointer], registers[origin])) is None:
            return general(batch, registers)
        reached, runs = found
        buffer = reached.buffer
        if buffer.defined is not None and not _are_defined(reached, runs, address, batch.lanes):
            return general(batch, registers)
        if reached.observers:
            access = BufferAccess(kind, _THREAD, buffer, batch.lanes, runs)
            for observer in reached.observers:
                observer.access(access)
        if is_integer and runs.places is None:
            registers[result] = reached.items.item(runs.first)
        else:
            items = runs.take(reached.items)
            registers[result] = items if is_scalar else from_items(items, format)
        return None

    return step


@shortcut(ref.StoreOp)
def _store(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    op, format = op_of(instruction, ref.StoreOp), operand_format(instruction)
    if format.size not in _ITEM_SIZES:
        return general
    source, pointer, *_, origin = instruction.inputs
    kind = AccessKind.ATOMIC_WRITE if op.is_strong else AccessKind.WRITE
    site = Site(instruction, space_of(op.pointer.type), format, op.alignment, writes=True)
    dtype, item, is_scalar = dtypes[source], item_type(format.size), site.is_scalar

    def announce(batch: Batch, reached: Reached, runs: PlacedRuns, items: Array) -> None:
        access = BufferAccess(kind, _THREAD, reached.buffer, batch.lanes, runs, items)
        for observer in reached.observers:
            observer.access(access)
        batch.note_write(runs, reached.buffer, items)

    def step(batch: Batch, registers: list[Value]) -> None:
        value, address = registers[source], registers[pointer]
        if type(value) is Undefined or not (
            found := site.locate(batch, address, registers[origin])
        ):
            return general(batch, registers)
        reached, runs = found
        if runs.places is None and type(value) is int and is_scalar:
            if reached.observers or batch.grid.compares_writes:
                announce(batch, reached, runs, np.array([value], dtype).view(item))
            else:
                batch.grid.changes += 1
            reached.items[runs.first] = value
        else:
            value = expanded(value, dtype)
            if runs.places is None and value.shape[-1] > 1:
                return general(batch, registers)
            items = value.view(item) if is_scalar else to_items(value)
            announce(batch, reached, runs, items)
            runs.put(reached.items, value if is_scalar else items)
        if reached.buffer.defined is not None:
            _define(reached, runs, address, batch.lanes)
        return None

    return step


@shortcut(ref.AtomicOp, ref.AtomicCasOp)
def _atomic(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    (pointer, *sources, origin), (result,) = instruction.inputs, instruction.results
    atomic, format = Atomic.of(instruction), result_format(instruction)
    space = space_of(instruction.op.operands[0].type)
    site, dtype = Site(instruction, space, format, format.size, writes=True), dtypes[result]

    def step(batch: Batch, registers: list[Value]) -> None:
        lanes, address = batch.lanes, registers[pointer]
        values = [expanded(registers[source], dtype) for source in sources]
        if Undefined in map(type, values) or not (
            found := site.locate(batch, address, registers[origin])
        ):
            return general(batch, registers)
        reached, runs = found
        if reached.local or not _are_defined(reached, runs, address, lanes):
            return general(batch, registers)
        if runs.places is None and lanes.size > 1:
            runs.places = Places(np.zeros(lanes.size, np.int64), 0, 0)
        access = BufferAccess(AccessKind.ATOMIC_WRITE, _THREAD, reached.buffer, lanes, runs)
        old = atomic.apply(batch, access, [value.view(atomic.dtype) for value in values])
        if old is not None:
            old = old.view(format.dtype)
            registers[result] = old if dtype is None else contracted(old)
        return None

    return step if site.is_scalar else general
