"""How far a thread had got at some time: in which iteration it was, and past which barriers.

Only a report asks. So a run just notes which lanes enter certain basic blocks, and a report counts
those entries for its one lane. The oldest entries are summed up, which keeps memory bounded.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from musair.diagnostics import Note, Position
from musair.dialects import ref
from musair.flat.control_flow import Instruction, incoming_edges
from musair.flat.functions import FlatFunction
from musair.interpreter.lanes import Geometry, LaneSet
from musair.runtime.arrays import Array

# A batch keeps up to twice this many bytes of entries, and so do all finished batches together.
_MOST_BYTES = 1 << 22
_ENTRY_BYTES = 128
# The counter of block barriers. That of a loop is the index of its latch.
_BARRIERS = -1


def forgotten(what: str, instruction: Instruction) -> Note:
    return Note(f"{what} is too long ago for its iteration to be known", instruction.position)


class Milestones:
    """The basic blocks at which a thread's counters change. A kernel with no loop has none."""

    def __init__(self, flat: FlatFunction) -> None:
        blocks = flat.basic_blocks
        # By basic block: each counter, and whether it goes up or back to zero.
        self.steps: dict[int, list[tuple[int, bool]]] = defaultdict(list)
        # The loops around each op, innermost first.
        self.loops: dict[Instruction, list[int]] = defaultdict(list)
        self.headers: dict[int, int] = {}
        self.positions: dict[int, Position | None] = {}
        incoming = incoming_edges(blocks)
        for latch in blocks:
            loop = latch.loop or range(0)
            members = blocks[loop.start : loop.stop]
            inside = [s for block in members for s in block.instructions]
            if not (inside := [s for s in inside if s.op.dialect_name() == "ref"]):
                continue
            for instruction in inside:
                self.loops[instruction].append(latch.index)
            self.headers[latch.index] = loop.start
            self.positions[latch.index] = (members[0].end or inside[0]).position
            self.steps[loop.start].append((latch.index, True))
            for source in {source.index for block in members for source, _ in incoming[block]}:
                if source not in loop:
                    self.steps[source].append((latch.index, False))
        for block in blocks if self.loops else ():
            if block.is_blocking and block.instructions[0].op_class is ref.BarrierOp:
                self.steps[block.index].append((_BARRIERS, True))


class _Members(NamedTuple):
    """A set of lanes, as bits from the lane `first` on."""

    first: int
    bits: bytes

    @staticmethod
    def of(lanes: LaneSet) -> _Members:
        first = int(lanes.index[0])
        mask = np.zeros(int(lanes.index[-1]) + 1, bool)
        mask[slice(first, None) if len(mask) - first == lanes.size else lanes.index] = True
        return _Members(first, np.packbits(mask[first:], bitorder="little").tobytes())

    def has(self, lane: int) -> bool:
        byte, bit = divmod(lane - self.first, 8)
        return 0 <= byte < len(self.bits) and bool(self.bits[byte] >> bit & 1)

    def lanes(self) -> Array:
        mask = np.unpackbits(np.frombuffer(self.bits, np.uint8), bitorder="little")
        return np.flatnonzero(mask) + self.first


class _Phases(NamedTuple):
    """Warps, by their first active lanes, have waited for phases or started loads for them."""

    time: int
    is_load: bool
    lanes: Array
    ids: Array
    numbers: Array


class Journal:
    """Of one batch. An entry at time t comes after the event of that time."""

    def __init__(self, milestones: Milestones, geometry: Geometry, first_block: int) -> None:
        self._milestones = milestones
        self._threads, self._warp_size = geometry.threads, geometry.warp_size
        self.blocks = range(first_block, first_block + geometry.blocks)
        self._entries: list[tuple[int, int, _Members]] = []
        self._phases: list[_Phases] = []
        # The counters of each lane as of `_start`, where the entries begin.
        self._sums: dict[int, Array] = {}
        self._start = 0
        # How many entries of both lists are older than the last `_bytes`.
        self._old = 0, 0
        self._bytes = self._old_bytes = 0

    @property
    def size(self) -> int:
        sums = sum(each.nbytes for each in self._sums.values())
        return _ENTRY_BYTES + self._bytes + self._old_bytes + sums

    def enter(self, index: int, lanes: LaneSet, now: int) -> None:
        if (members := lanes.tables.get(_Members)) is None:
            members = lanes.tables[_Members] = _Members.of(lanes)
            self._bytes += len(members.bits)
        self._entries.append((now, index, members))
        self._bytes += _ENTRY_BYTES
        if self._bytes > _MOST_BYTES:
            self._sum_up()

    def note_phases(
        self, warps: LaneSet, ids: Array, numbers: Array, now: int, *, is_load: bool
    ) -> None:
        self._phases.append(_Phases(now, is_load, warps.index, ids, numbers))
        self._bytes += 3 * (_ENTRY_BYTES + ids.nbytes)

    def _sum_up(self) -> None:
        """Entries of the same lanes are summed first, so that it takes few array operations."""
        old = self._entries[: self._old[0]]
        for counter, changes in self._changes(old).items():
            if counter not in self._sums:
                self._sums[counter] = np.zeros(len(self.blocks) * self._threads, np.int32)
            for members, count in changes:
                lanes = members.lanes()
                self._sums[counter][lanes] = self._sums[counter][lanes] + count if count else 0
        self._start = old[-1][0] if old else self._start
        del self._entries[: self._old[0]], self._phases[: self._old[1]]
        self._old = len(self._entries), len(self._phases)
        self._old_bytes, self._bytes = self._bytes, 0

    def _changes(
        self, entries: list[tuple[int, int, _Members]]
    ) -> dict[int, list[tuple[_Members, int]]]:
        """For each counter, in order: lanes, and by how much it goes up, or 0 for a reset."""
        changes: dict[int, list[tuple[_Members, int]]] = defaultdict(list)
        for _, index, members in entries:
            for counter, goes_up in self._milestones.steps[index]:
                own, count = changes[counter], int(goes_up)
                while own and own[-1][0] is members and (own[-1][1] or not goes_up):
                    count += own.pop()[1] * goes_up
                own.append((members, count))
        return changes

    def _issuer(self, threads: range, loop: int, time: int) -> int:
        """Which of these lanes was the last to start an iteration."""
        for at, index, members in reversed(self._entries):
            is_start = at < time and index == self._milestones.headers[loop]
            if is_start and (lanes := list(filter(members.has, threads))):
                return lanes[0]
        return threads[0]

    def _phase(self, lanes: range, time: int, load_on: int | None) -> tuple[int, int, int] | None:
        """The lane, barrier and phase of the latest wait of these lanes, or of their load."""
        for each in reversed(self._phases):
            if each.time < time and each.is_load == (load_on is not None):
                is_own = (each.lanes >= lanes.start) & (each.lanes < lanes.stop)
                # The first wait on a barrier may be for the phase before any.
                is_own &= each.numbers >= 0
                for row in np.flatnonzero(is_own & (load_on is None or each.ids == load_on)):
                    return int(each.lanes[row]), int(each.ids[row]), int(each.numbers[row])
        return None

    def notes(
        self,
        what: str,
        instruction: Instruction,
        time: int,
        block: int,
        threads: range,
        load_on: int | None = None,
    ) -> Iterator[Note]:
        """For an event by one of `threads`. `load_on` is the barrier, if it is a TME load."""
        if time <= self._start:
            yield forgotten(what, instruction)
            return
        first, loops = (
            (block - self.blocks.start) * self._threads,
            self._milestones.loops.get(instruction, []),
        )
        lanes = range(first + threads.start, first + min(threads.stop, self._threads))
        lane = self._issuer(lanes, loops[0], time) if loops else lanes[0]
        start = lane - (lane - first) % self._warp_size
        warp = range(start, min(start + self._warp_size, first + self._threads))
        if phase := self._phase(warp if load_on is None else lanes, time, load_on):
            lane = lane if load_on is None else phase[0]
        counts = defaultdict(int, {key: int(sums[lane]) for key, sums in self._sums.items()})
        for at, index, members in self._entries:
            if at < time and members.has(lane):
                for counter, goes_up in self._milestones.steps[index]:
                    counts[counter] = counts[counter] + 1 if goes_up else 0
        for loop in loops:
            message = (
                f"{what} is in iteration {max(counts[loop] - 1, 0)} of this loop, counting from 0"
            )
            yield Note(message, self._milestones.positions[loop])
        passed = counts[_BARRIERS]
        message = f"{what} comes after {passed} block barrier{'s' * (passed != 1)}"
        if phase:
            link = "a wait for" if load_on is None else "belongs to"
            message += f", and {link} phase {phase[2]} of async barrier {phase[1]}"
        yield Note(message, instruction.position)


class Journals:
    """Of a launch: those of the running batches, and of the latest that have finished."""

    def __init__(self, milestones: Milestones) -> None:
        self.milestones = milestones
        self._running: list[Journal] = []
        self._finished: list[Journal] = []
        self._finished_bytes = 0

    def open(self, geometry: Geometry, first_block: int) -> Journal | None:
        if not self.milestones.loops:
            return None
        self._running.append(Journal(self.milestones, geometry, first_block))
        return self._running[-1]

    def close(self, journal: Journal) -> None:
        self._running.remove(journal)
        self._finished.append(journal)
        self._finished_bytes += journal.size
        while self._finished_bytes > 2 * _MOST_BYTES:
            self._finished_bytes -= self._finished.pop(0).size

    def of(self, block: int) -> Journal | None:
        return next((each for each in self._running + self._finished if block in each.blocks), None)
