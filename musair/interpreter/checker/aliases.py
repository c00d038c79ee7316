"""Finds bytes that are written, and are reached through a restricted pointer and another too.

A kernel promises that for all its threads together, and a device function for each call by each
thread. One exception is made, for a kernel that is run in place: a thread may overwrite what it
alone has read, if that was its latest read through the other pointer, or if it stores something
that it made from what it read.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from musair.diagnostics import FaultKind, Note
from musair.flat.control_flow import BasicBlock, Instruction
from musair.interpreter.batch import Batch
from musair.interpreter.checker.restricted import Base, Promise, RestrictedPointers
from musair.interpreter.lanes import LaneSet
from musair.interpreter.observer import BufferAccess, Observer
from musair.runtime.arrays import Array, Runs, distinct
from musair.runtime.buffers import Sliced
from musair.runtime.memory import Allocation
from musair.runtime.shadow import LARGEST_CELL
from musair.upstream.locations import position_of

# An owner is a thread, or one call by one thread. Their numbers start at 1, and wrap.
_NOBODY, _SEVERAL, _MOST_OWNERS = 0, -1, 2**31 - 1


class _Marks:
    """For each cell of a buffer, the owner and the op of the latest access of one kind."""

    def __init__(self, size: int) -> None:
        self._size, self._cell = size, LARGEST_CELL
        self._low, self._high = size, 0
        self.owners, self.ops = self._blank(), self._blank()

    def _blank(self) -> Array:
        # Untouched pages of zeros take no memory.
        return np.zeros(self._size // self._cell + 1, np.int32)

    def cells(self, runs: Runs) -> Array:
        """By lane. The cells become smaller if the runs need that."""
        if runs.alignment < self._cell:
            factor, first = self._cell // runs.alignment, self._low // self._cell
            used = [each[first : self._high // self._cell] for each in (self.owners, self.ops)]
            self._cell = runs.alignment
            self.owners, self.ops = self._blank(), self._blank()
            for new, old in zip((self.owners, self.ops), used, strict=True):
                new[first * factor :][: len(old) * factor] = old.repeat(factor)
        return runs.cells(self._cell).reshape(len(runs.starts), -1)

    def may_meet(self, low: int, high: int) -> bool:
        return low < self._high and self._low < high

    def add(self, runs: Runs, span: tuple[int, int], owners: Array, op: int, joins: bool) -> None:
        """With `joins`, a cell that has more than one owner says so."""
        cells, owners = np.broadcast_arrays(self.cells(runs), owners[:, None])
        self._low, self._high = min(self._low, span[0]), max(self._high, span[1])
        before = self.owners[cells] if joins else owners
        self.owners[cells], self.ops[cells] = owners, op
        if joins:
            is_shared = (before != _NOBODY) & (before != owners) | (self.owners[cells] != owners)
            self.owners[cells[is_shared]] = _SEVERAL


# By promise, base, buffer and whether they are of writes.
_Trails = dict[tuple[Promise, Base, Allocation, bool], _Marks]


class LaunchAliases:
    """`rivals` has what `Promise.rivals` gave, for the promises that have any."""

    def __init__(
        self, pointers: RestrictedPointers, rivals: dict[Promise, dict[Base, list[Base]]]
    ) -> None:
        self.pointers, self.rivals = pointers, rivals
        self.watched: dict[Instruction, list[Promise]] = defaultdict(list)
        for promise, own in rivals.items():
            for instruction, base in promise.accesses.items():
                if base in own:
                    self.watched[instruction].append(promise)
        self.instructions = list(self.watched)
        self.numbers = {instruction: at for at, instruction in enumerate(self.instructions)}
        self.trails: _Trails = {}
        self._owners = 0

    def new_owners(self, count: int) -> Array:
        self._owners += count
        return (np.arange(self._owners - count, self._owners) % _MOST_OWNERS + 1).astype(np.int32)

    def watch(self, batch: Batch) -> Observer:
        return _BatchAliases(self, batch)


class _BatchAliases(Observer):
    def __init__(self, launch: LaunchAliases, batch: Batch) -> None:
        self._launch, self._batch = launch, batch
        lanes = batch.geometry.everyone.size
        self._owners = {promise: launch.new_owners(lanes) for promise in launch.rivals}
        self._calls = {promise.path: promise for promise in launch.rivals}
        self._trails: _Trails = {}
        # Where each thread's latest read through a base starts and ends.
        self._latest: dict[tuple[Promise, Base], Array] = defaultdict(
            lambda: np.zeros((2, lanes), np.int64)
        )

    def follows(self, basic_block: BasicBlock) -> bool:
        return bool(basic_block.entered)

    def enter_block(self, basic_block: BasicBlock, lanes: LaneSet) -> None:
        for path in basic_block.entered:
            if promise := self._calls.get(path):
                self._owners[promise][lanes.index] = self._launch.new_owners(lanes.size)

    def access(self, access: BufferAccess) -> None:
        for promise in self._launch.watched.get(self._batch.instruction, ()):
            self._check(promise, access)

    def _check(self, promise: Promise, access: BufferAccess) -> None:
        instruction, buffer, runs = self._batch.instruction, access.buffer, access.runs
        base, writes = promise.accesses[instruction], access.kind.writes
        owners = self._owners[promise][access.lanes.index]
        span = int(runs.starts.min()), int(runs.starts.max()) + runs.size
        trails = self._trails if isinstance(buffer, Sliced) else self._launch.trails
        for rival in self._launch.rivals[promise][base]:
            for were_written in (True, False) if writes else (True,):
                marks = trails.get((promise, rival, buffer, were_written))
                if marks and marks.may_meet(*span):
                    self._compare(promise, access, rival, marks, were_written=were_written)
        if (key := (promise, base, buffer, writes)) not in trails:
            trails[key] = _Marks(len(buffer.data))
        joins = not writes and not promise.path
        trails[key].add(runs, span, owners, self._launch.numbers[instruction], joins)
        if not writes and runs.starts.ndim == 1:
            first, last = self._latest[promise, base]
            first[access.lanes.index], last[access.lanes.index] = (
                runs.starts,
                runs.starts + runs.size,
            )

    def _is_in_place(
        self, promise: Promise, access: BufferAccess, rival: Base, ops: Array
    ) -> Array:
        """For each cell, which its writer alone has read with these ops."""
        launch, store, starts = self._launch, self._batch.instruction, access.runs.starts
        is_needed = np.zeros(len(launch.instructions), bool)
        for op in distinct(ops):
            is_needed[op] = launch.pointers.depends_on(store, launch.instructions[op])
        is_fine: Array = is_needed[ops]
        if starts.ndim == 1:
            first, last = self._latest[promise, rival][:, access.lanes.index]
            is_fine |= ((first <= starts) & (starts + access.runs.size <= last))[:, None]
        return is_fine

    def _compare(
        self, promise: Promise, access: BufferAccess, rival: Base, marks: _Marks, were_written: bool
    ) -> None:
        owners = self._owners[promise][access.lanes.index][:, None]
        cells, owners = np.broadcast_arrays(marks.cells(access.runs), owners)
        earlier = marks.owners[cells]
        is_bad = earlier == owners if promise.path else earlier != _NOBODY
        if not is_bad.any():
            return
        ops = marks.ops[cells]
        if not were_written:
            is_bad &= (earlier != owners) | ~self._is_in_place(promise, access, rival, ops)
        if is_bad.any():
            lane, cell = np.unravel_index(np.argmax(is_bad), is_bad.shape)
            other = self._launch.instructions[ops[lane, cell]]
            run = int(cell) * access.runs.starts[0].size // cells.shape[1]
            self._report(promise, access, (int(lane), run), other, were_written)

    def _report(
        self,
        promise: Promise,
        access: BufferAccess,
        at: tuple[int, int],
        other: Instruction,
        was_written: bool,
    ) -> None:
        batch, buffer, (lane, run) = self._batch, access.buffer, at
        bases = promise.accesses[batch.instruction], promise.accesses[other]
        own, rival = (base.describe() for base in bases)
        restricted = next(base for base in bases if base in promise.restricted).describe()
        starts = access.runs.starts.reshape(len(access.runs.starts), -1)
        start = int(starts[lane % len(starts), run])
        place, element = buffer.place(buffer.offset_of(start), access.runs.size)
        done = "written" if was_written else "read"
        message = (
            f"{access.kind.value} of {place} through {own}, which was {done} through {rival}, "
            f"though {restricted} is restricted"
        )
        notes = [
            Note(f"it was {done} here", other.position),
            *other.call_notes(),
            Note(
                "give it memory that lies apart, or restrict neither pointer",
                position_of(promise.function),
            ),
        ]
        with batch.naming(access.lanes):
            fault = batch.fault(
                FaultKind.UNDEFINED_BEHAVIOR,
                message,
                lane,
                notes,
                buffer=buffer.name,
                element=element,
            )
        batch.report(fault)
