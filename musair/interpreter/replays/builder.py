"""Turns the basic blocks that lanes have run, and their accesses, into a straight line of moves."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from musair.flat.control_flow import BasicBlock, Instruction
from musair.flat.operands import is_plain_access
from musair.interpreter.batch import Batch
from musair.interpreter.checker.stamps import BLOCK_SHIFT, identify
from musair.interpreter.lanes import LaneSet, interleave
from musair.interpreter.observer import BufferAccess
from musair.interpreter.replays.replay import Move, Replay, Touch, expecting, loading, storing
from musair.interpreter.replays.slices import Slices
from musair.interpreter.routine import Routine
from musair.interpreter.semantics import translate
from musair.interpreter.semantics.table import Run
from musair.interpreter.values import Value, from_bytes, from_items, pick
from musair.runtime.arrays import Array, distinct
from musair.runtime.buffers import Sliced
from musair.runtime.footprints import Extent, Numbers
from musair.runtime.formats import format_of, result_format
from musair.runtime.streams import Threads

# A move weighs this much more than its lanes.
MOVE_WEIGHT = 64
# That of a replay with no moves, with the arguments by which it is found.
_LEAST_WEIGHT = 512
_UNIT_BYTES = 8
_NOWHERE = -1


class Unfit(Exception):
    """The launch cannot be replayed, or not within the room that there is."""


def weight_of(lanes: LaneSet, size: int) -> int:
    """Of a value that has `size` bytes in each of the lanes."""
    return lanes.size * -(-size // _UNIT_BYTES) + MOVE_WEIGHT


class Seen(NamedTuple):
    """`items` are those of a load that steers."""

    access: BufferAccess
    items: Array | None


def _part(index: int, _: object, results: tuple[Value, ...]) -> Value:
    return results[index]


class Builder:
    """What needs neither memory nor a varying argument is computed now, and makes no move."""

    def __init__(self, batch: Batch, routine: Routine, slices: Slices, room: int) -> None:
        self._batch, self._routine, self._slices, self._room = batch, routine, slices, room
        self._replay = Replay(weight=_LEAST_WEIGHT)
        everyone = batch.geometry.everyone
        # The lanes of each slot, and for each register and lane, the slot that has its value.
        self._owners: list[LaneSet] = []
        self._sources: dict[int, Array] = {}
        self._came_from = np.full(everyone.size, _NOWHERE)
        self._runs: dict[Instruction, Run] = {}
        # The size of the largest value that the present op takes or gives.
        self._size = 0
        self._weigh(sum(len(each.data) for each in batch.buffers.values()) // _UNIT_BYTES)
        for register in routine.constants & slices.data:
            (value,) = routine.values(routine.registers, [register])
            self._sources_of(register)[:] = self._slot(value, everyone)
        for number, register in enumerate(routine.flat.basic_blocks[0].parameters):
            if register in slices.data:
                self._sources_of(register)[:] = self._argument_slot(number, register)

    def _argument_slot(self, number: int, register: int) -> int:
        batch, read = (
            self._batch,
            partial(from_bytes, format_of(self._routine.flat.types[register])),
        )
        if number in self._slices.steering_arguments:
            return self._slot(read(batch.launch.arguments[number]), batch.geometry.everyone)
        slot = self._slot(None, batch.geometry.everyone)
        self._replay.arguments.append((slot, number, read))
        return slot

    def _weigh(self, weight: int) -> None:
        self._replay.weight += weight
        if self._replay.weight > self._room:
            raise Unfit

    def _sources_of(self, register: int) -> Array:
        if register not in self._sources:
            self._sources[register] = np.full(len(self._came_from), _NOWHERE, np.int32)
            # Where few lanes compute, these take far more memory than the values do.
            self._weigh(self._sources[register].nbytes // _UNIT_BYTES)
        return self._sources[register]

    def _slot(self, value: Value, lanes: LaneSet) -> int:
        self._owners.append(lanes)
        self._replay.slots.append(value)
        return len(self._owners) - 1

    def _move(self, run: Run, inputs: list[int], lanes: LaneSet) -> int:
        self._weigh(weight_of(lanes, self._size))
        slot = self._slot(None, lanes)
        self._replay.moves.append(Move(self._batch.instruction, run, inputs, slot))
        return slot

    def _compute(self, run: Run, inputs: list[int], lanes: LaneSet) -> int:
        values = [self._replay.slots[slot] for slot in inputs]
        if any(value is None for value in values):
            return self._move(run, inputs, lanes)
        self._weigh(weight_of(lanes, self._size))
        self._batch.lanes = lanes
        return self._slot(run(self._batch, *values), lanes)

    def _narrowed(self, slot: int, lanes: LaneSet) -> int:
        if (owner := self._owners[slot]).size == lanes.size:
            return slot
        positions = owner.index.searchsorted(lanes.index)
        return self._compute(lambda _, value: pick(value, positions), [slot], lanes)

    def _operand(self, register: int, lanes: LaneSet) -> int:
        sources, size = self._sources_of(register)[lanes.index], lanes.size
        slots = distinct(sources).tolist()
        if slots[0] == _NOWHERE:
            raise Unfit
        if len(slots) == 1:
            return self._narrowed(slots[0], lanes)
        places = [np.flatnonzero(sources == slot) for slot in slots]
        parts = [self._narrowed(s, lanes.subset(p)) for s, p in zip(slots, places, strict=True)]
        return self._compute(lambda _, *values: interleave(values, places, size), parts, lanes)

    def _pass_arguments(self, basic_block: BasicBlock, lanes: LaneSet) -> None:
        came_from = self._came_from[lanes.index]
        self._came_from[lanes.index] = basic_block.index
        wanted = [(n, r) for n, r in enumerate(basic_block.parameters) if r in self._slices.data]
        for index in distinct(came_from[came_from != _NOWHERE]).tolist() if wanted else ():
            edges = self._routine.flat.basic_blocks[index].edges
            arguments, *others = (edge.arguments for edge in edges if edge.target is basic_block)
            if any(each != arguments for each in others):
                raise Unfit
            chosen = lanes.index[came_from == index]
            sources = [self._sources_of(arguments[number])[chosen] for number, _ in wanted]
            for (_, register), slots in zip(wanted, sources, strict=True):
                self._sources_of(register)[chosen] = slots

    def _access(self, instruction: Instruction, access: BufferAccess, items: Array | None) -> int:
        buffer, runs, lanes, launch = access.buffer, access.runs, access.lanes, self._batch.launch
        if not isinstance(buffer, Sliced):
            buffer.settle()
            threads = Threads(
                Numbers(lanes.block << BLOCK_SHIFT | lanes.thread),
                partial(identify, launch.kernel.name, launch.grid, launch.block),
                instruction.call_notes,
                lambda *_: [],
            )
            touch = Touch(instruction, access.kind, buffer, runs, Extent.of(runs), threads)
            self._replay.touches.append(touch)
        if items is not None:
            self._move(expecting(buffer, runs, items), [], lanes)
            return self._slot(from_items(items, result_format(instruction)), lanes)
        if instruction.results:
            return self._move(loading(buffer, runs, result_format(instruction)), [], lanes)
        value = self._operand(instruction.operands[0], lanes)
        return self._move(storing(buffer, runs), [value], lanes)

    def visit(self, basic_block: BasicBlock, lanes: LaneSet, accesses: list[Seen]) -> None:
        self._pass_arguments(basic_block, lanes)
        if len(accesses) != sum(map(is_plain_access, basic_block.instructions)):
            raise Unfit
        made = iter(accesses)
        for instruction in filter(self._slices.repeated.__contains__, basic_block.instructions):
            self._batch.instruction, results = instruction, instruction.results
            types = (self._routine.flat.types[each] for each in (*instruction.operands, *results))
            self._size = max(format_of(type).size for type in types)
            if is_plain_access(instruction):
                slot = self._access(instruction, *next(made))
            else:
                if instruction not in self._runs:
                    self._runs[instruction] = translate(instruction)
                inputs = [self._operand(register, lanes) for register in instruction.inputs]
                slot = self._compute(self._runs[instruction], inputs, lanes)
            for index, register in enumerate(results):
                own = self._compute(partial(_part, index), [slot], lanes) if results[1:] else slot
                self._sources_of(register)[lanes.index] = own

    def finish(self) -> Replay:
        replay = self._replay
        used = {slot for move in replay.moves for slot in move.inputs}
        replay.slots = [value if slot in used else None for slot, value in enumerate(replay.slots)]
        return replay
