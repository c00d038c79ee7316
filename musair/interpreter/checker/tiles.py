"""Checks that belong to matrix instructions: their accumulators, and their tiles' swizzles."""

from __future__ import annotations

import numpy as np

from musair.diagnostics import Actor, Fault, FaultKind, Note
from musair.flat.control_flow import Instruction
from musair.hardware.swizzle import Swizzle
from musair.interpreter.batch import Batch
from musair.interpreter.checker.order import Order
from musair.interpreter.checker.reports import progress_notes
from musair.interpreter.checker.stamps import BLOCK_SHIFT, TIME_SHIFT
from musair.interpreter.observer import Agent, BufferAccess
from musair.interpreter.places import TileRuns
from musair.runtime.arrays import Array, distinct
from musair.runtime.buffers import Sliced
from musair.runtime.memory import Allocation

_GRANULE_SHIFT = 4


class Accumulators:
    """Which bytes of local memory a warp's part of a multiply still owns."""

    def __init__(self, batch: Batch, order: Order) -> None:
        self._batch = batch
        self._order = order
        # For each buffer and (offset, size, writes), the time of each warp's latest multiply.
        self._owned: dict[Allocation, dict[tuple[int, int, bool], Array]] = {}

    def access(self, access: BufferAccess) -> None:
        buffer, lanes, clocks = access.buffer, access.lanes, self._order.clocks
        if access.agent is Agent.THREAD and buffer not in self._owned:
            return
        assert isinstance(buffer, Sliced)
        offsets = access.runs.starts - access.runs.starts // buffer.pitch * buffer.pitch
        if access.agent is Agent.MULTIPLY:
            ranges, now = self._owned.setdefault(buffer, {}), self._order.timeline.now
            is_uniform = not np.count_nonzero(offsets != offsets[0])
            for offset in (
                offsets[:1] if is_uniform else distinct(offsets[lanes.by_group.starts])
            ).tolist():
                times = ranges.setdefault(
                    (offset, access.runs.size, access.kind.writes), np.zeros(len(clocks.known), int)
                )
                times[lanes.by_group.keys if is_uniform else lanes.group[offsets == offset]] = now
            return
        own = clocks.columns.multiplies + lanes.group % clocks.columns.groups
        ended = clocks.known[lanes.group, own]
        for (offset, size, writes), times in self._owned[buffer].items():
            if not (writes or access.kind.writes):
                continue
            touches = (offsets < offset + size) & (offsets + access.runs.size > offset)
            is_early = touches.reshape(len(offsets), -1).any(axis=1) & (times[lanes.group] > ended)
            if is_early.any():
                lane = int(np.argmax(is_early))
                with self._batch.naming(lanes):
                    self._batch.report(self._hazard(access, lane, int(times[lanes.group[lane]])))

    def _hazard(self, access: BufferAccess, lane: int, time: int) -> Fault:
        multiply, name = self._order.timeline.instruction_at(time), access.buffer.name
        lanes = access.lanes
        who = int(lanes.block[lane] + self._batch.first_block) << BLOCK_SHIFT | int(
            lanes.thread[lane]
        )
        times = {f"this {access.kind.value}": self._order.tick(), "the matrix instruction": time}
        events = ((what, at << TIME_SHIFT | who) for what, at in times.items())
        fault = self._batch.fault(
            FaultKind.ASYNC_HAZARD,
            f"{access.kind.value} of the accumulator '{name}' while a matrix instruction owns it",
            lane,
            [
                Note("it starts here, and the warp must wait for it first", multiply.position),
                *multiply.call_notes(),
                *progress_notes(self._order.timeline, *events),
            ],
            buffer=name,
        )
        (thread,) = fault.actors
        fault.actors += (Actor(thread.kernel, thread.block, None, multiply.position),)
        return fault


class SwizzleTags:
    """Which TME load, if any, last wrote each 16 bytes of shared memory."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._tags: dict[int, Array] = {}
        # By tag. Tag 0 is for bytes that threads wrote, in a layout that only they know.
        self._loads: list[tuple[Swizzle | None, Instruction]] = [(None, batch.instruction)]

    def access(self, access: BufferAccess, buffer: Sliced) -> None:
        if access.agent is Agent.LOAD:
            if buffer.region not in self._tags:
                self._tags[buffer.region] = np.zeros(len(buffer.data) >> _GRANULE_SHIFT, np.int16)
            load = access.swizzle, self._batch.instruction
            if load not in self._loads:
                self._loads.append(load)
            self._tags[buffer.region][self._granules(access)] = self._loads.index(load)
        elif (tags := self._tags.get(buffer.region)) is None:
            return
        elif access.kind.writes:
            tags[self._granules(access)] = 0
        elif access.agent is Agent.MULTIPLY:
            is_other = np.array([mode not in (None, access.swizzle) for mode, _ in self._loads])
            if type(runs := access.runs) is TileRuns and not self._may_have(tags, runs, is_other):
                return
            found = tags[self._granules(access)]
            if is_other.any() and (is_wrong := is_other[found]).any():
                first = np.unravel_index(np.argmax(is_wrong), is_wrong.shape)
                with self._batch.naming(access.lanes):
                    self._batch.report(self._mismatch(access, int(first[0]), int(found[first])))

    def _may_have(self, tags: Array, runs: TileRuns, is_chosen: Array) -> bool:
        """Whether the tile's span has one of some tags in any block."""
        by_block = tags.reshape(self._batch.geometry.blocks, -1)
        span = by_block[:, runs.low >> _GRANULE_SHIFT : (runs.high - 1 >> _GRANULE_SHIFT) + 1]
        return bool(is_chosen[span.min() : span.max() + 1].any())

    @staticmethod
    def _granules(access: BufferAccess) -> Array:
        runs, granule = access.runs, 1 << _GRANULE_SHIFT
        return runs.cells(granule) if runs.alignment >= granule else runs.starts >> _GRANULE_SHIFT

    def _mismatch(self, access: BufferAccess, row: int, tag: int) -> Fault:
        written, load = self._loads[tag]
        name = access.buffer.name
        return self._batch.fault(
            FaultKind.LAYOUT_MISMATCH,
            f"a matrix instruction reads '{name}' with {access.swizzle}, but it has {written}",
            row,
            [Note(f"TME wrote it here, with {written}", load.position), *load.call_notes()],
            buffer=name,
        )
