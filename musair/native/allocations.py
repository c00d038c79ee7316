"""The tables in which compiled code looks up the buffer that a pointer belongs to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from musair.dialects.musa import Space
from musair.native.layout import BufferField, Layout, space_bit
from musair.runtime.arrays import Array
from musair.runtime.device import Runtime
from musair.runtime.memory import WINDOW_SHIFT, Allocation, Source, window_base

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
        0 if is_readonly else size,
        host,
        0,
        0,
        space_bit(allocation.space),
    )


def block_table(layout: Layout, dynamic_bytes: int) -> Array:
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
        self._seen = 0
        self._live: list[Allocation] = []
        self._reach: object = None

    def _set(self, runtime: Runtime, allocation: Allocation) -> None:
        number = allocation.base - window_base(allocation.space, 0) >> WINDOW_SHIFT
        self.windows[number] = _record(runtime, allocation)
        # Compiled code does not track undefined bits, so whatever it can reach counts as defined.
        allocation.defined = None

    def add_new(self, runtime: Runtime) -> None:
        numbered = runtime.memory.numbered
        if len(numbered) >= len(self.windows):
            self.windows = np.pad(self.windows, [(0, len(numbered)), (0, 0)])
        for allocation in numbered[self._seen :]:
            if allocation.source is not Source.HOST:
                self._live.append(allocation)
                self._set(runtime, allocation)
        self._seen = len(numbered)

    def update(self, runtime: Runtime) -> None:
        reach = runtime.device, frozenset(runtime.peers)
        for allocation in self._live:
            if allocation.is_freed or allocation.defined is not None or reach != self._reach:
                self._set(runtime, allocation)
        self._live, self._reach = [each for each in self._live if not each.is_freed], reach
        self.add_new(runtime)
        self.adopted = _table([_record(runtime, each) for each in runtime.memory.adopted])

    def writable(self, runtime: Runtime) -> list[Array]:
        return [each.data for each in (*self._live, *runtime.memory.adopted) if not each.readonly]
