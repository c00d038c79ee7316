"""The tables in which compiled code looks up the buffer that a pointer belongs to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from musair.dialects.musa import Space
from musair.native.layout import BufferField, FrameLayout, space_bit
from musair.runtime.arrays import Array
from musair.runtime.device import Runtime
from musair.runtime.memory import Allocation, Source, number_of

_NOTHING = (0,) * len(BufferField)


def _table(records: Sequence[Sequence[int]]) -> Array:
    return np.array([*records, _NOTHING], np.int64)


def _record(runtime: Runtime, allocation: Allocation) -> tuple[int, ...]:
    if allocation.is_freed or runtime.is_remote(allocation):
        return allocation.base, *_NOTHING[1:]
    size, host = allocation.size, allocation.data.ctypes.data
    is_readonly = allocation.readonly or allocation.space is Space.CONSTANT
    return (
        allocation.base,
        size,
        0 if is_readonly or not allocation.data.flags.writeable else size,
        host,
        0,
        0,
        space_bit(allocation.space),
    )


def block_table(layout: FrameLayout, dynamic_bytes: int) -> Array:
    """For the buffers in a frame."""
    records = []
    for buffer in layout.buffers.values():
        start, thread_step, _ = layout.places[buffer]
        size = dynamic_bytes if buffer is layout.dynamic else buffer.size
        records.append((buffer.base, size, size, start, -1, thread_step, space_bit(buffer.space)))
    return _table(records)


class Allocations:
    """The tables of one run. They are brought up to date while no compiled code runs."""

    def __init__(self) -> None:
        self.windows = self.adopted = _table([])
        self._seen = self._changes = 0
        self._live: list[Allocation] = []
        self._adopted: list[Allocation] = []
        self._device = 0
        self._peers: set[tuple[int, int]] = set()

    def _set(self, runtime: Runtime, allocation: Allocation) -> None:
        self.windows[number_of(allocation.base)] = _record(runtime, allocation)
        # Compiled code does not track undefined bits, so whatever it can reach counts as defined.
        allocation.defined = None

    def add_new(self, runtime: Runtime) -> None:
        memory = runtime.memory
        if memory.count >= len(self.windows):
            # A record of zeros admits no access, and untouched pages of them take no memory.
            self.windows = np.zeros((2 * memory.count, len(BufferField)), np.int64)
            self._live, self._seen = [], 0
        for number, allocation in reversed(memory.live.items()):
            if number < self._seen:
                break
            if allocation.source is not Source.HOST:
                self._live.append(allocation)
                self._set(runtime, allocation)
        self._seen = memory.count

    def update(self, runtime: Runtime) -> None:
        memory, has_freed = runtime.memory, False
        has_moved = self._device != runtime.device or self._peers != runtime.peers
        if has_moved:
            self._device, self._peers = runtime.device, set(runtime.peers)
        for allocation in self._live:
            if allocation.is_freed or allocation.defined is not None or has_moved:
                self._set(runtime, allocation)
                has_freed |= allocation.is_freed
        if has_freed:
            self._live = [each for each in self._live if not each.is_freed]
        if self._changes != memory.changes:
            self._live, self._seen, self._changes = [], 0, memory.changes
        if self._seen != memory.count:
            self.add_new(runtime)
        while memory.moved:
            if (allocation := memory.moved.pop()).source is not Source.HOST:
                self._set(runtime, allocation)
        if not (memory.adopted or self._adopted):
            return
        if (adopted := [each for each in memory.adopted if not each.is_freed]) != self._adopted:
            self._adopted = adopted
            self.adopted = _table([_record(runtime, each) for each in adopted])

    def writable(self) -> list[Array]:
        return [each.data for each in (*self._live, *self._adopted) if not each.readonly]
