"""Watches a launch that is run in the usual way, and makes a replay of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from musair.dialects import ref
from musair.flat.control_flow import BasicBlock
from musair.interpreter.access import undefined_bits
from musair.interpreter.batch import Batch
from musair.interpreter.context import Misspeculation
from musair.interpreter.lanes import LaneSet
from musair.interpreter.observer import BufferAccess, Observer
from musair.interpreter.replays.builder import MOVE_WEIGHT, Builder, Seen, Unfit, weight_of
from musair.interpreter.replays.replay import Replay
from musair.interpreter.replays.slices import Slices
from musair.interpreter.routine import Routine
from musair.runtime.arrays import distinct
from musair.runtime.buffers import Sliced


def _have_one_writer(writes: list[BufferAccess]) -> bool:
    """Threads may write one cell if they write one value, which other data might not let them."""
    cell, parts = min(each.runs.alignment for each in writes), []
    for each in writes:
        cells = each.runs.cells(cell).reshape(len(each.runs.starts), -1)
        parts.append((cells << 32 | each.lanes.index[:, None]).ravel())
    cells = distinct(np.concatenate(parts)) >> 32
    return not (cells[1:] == cells[:-1]).any()


class Recorder(Observer):
    """`replay` is there once the launch has ended, unless that cannot be replayed."""

    def __init__(self, routine: Routine, slices: Slices, room: int) -> None:
        self._routine, self._slices, self._room = routine, slices, room
        self.replay: Replay | None = None
        self._is_fit = True
        self._visits: list[tuple[BasicBlock, LaneSet, list[Seen]]] = []
        # The writes that no barrier has ordered yet, by buffer or shared region.
        self._writes: dict[object, list[BufferAccess]] = defaultdict(list)

    def watch(self, batch: Batch) -> Observer:
        self._batch = batch
        self._is_fit = batch.geometry.blocks == batch.launch.blocks
        return self if self._is_fit else Observer()

    def enter_block(self, basic_block: BasicBlock, lanes: LaneSet) -> None:
        if self._is_fit:
            self._room -= MOVE_WEIGHT
            is_known = self._slices.known.issuperset(basic_block.instructions)
            self._is_fit = is_known and self._room > 0
            self._visits.append((basic_block, lanes, []))

    def access(self, access: BufferAccess) -> None:
        if not self._is_fit:
            return
        _, lanes, accesses = self._visits[-1]
        steers = self._batch.instruction in self._slices.steering_loads
        accesses.append(Seen(access, access.runs.read(access.buffer.data) if steers else None))
        self._room -= weight_of(lanes, access.runs.size)
        self._is_fit = access.lanes is lanes and self._room > 0
        if access.kind.writes:
            buffer = access.buffer
            self._writes[buffer.region if isinstance(buffer, Sliced) else buffer].append(access)
        elif undefined_bits(access) is not None:
            self._is_fit = False

    def _take_writes(self, *, only_shared: bool) -> Iterator[list[BufferAccess]]:
        keys = [key for key in self._writes if isinstance(key, int) or not only_shared]
        return map(self._writes.pop, keys)

    def block_barrier(self, lanes: LaneSet) -> None:
        op, geometry = self._batch.instruction.op, self._batch.geometry
        is_whole = isinstance(op, ref.BarrierOp) and op.threads is None
        if self._is_fit and is_whole and lanes.size == geometry.everyone.size:
            writes = self._take_writes(only_shared=geometry.blocks > 1)
            self._is_fit = all(map(_have_one_writer, writes))

    def finish(self) -> None:
        if not (self._is_fit and all(map(_have_one_writer, self._take_writes(only_shared=False)))):
            return
        self._batch.is_speculating = True
        with suppress(Unfit, Misspeculation), np.errstate(all="ignore"):
            builder = Builder(self._batch, self._routine, self._slices, self._room)
            for visit in self._visits:
                builder.visit(*visit)
            self.replay = builder.finish()
