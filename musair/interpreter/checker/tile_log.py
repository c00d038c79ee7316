"""Copies and multiplies of shared tiles that come after all earlier ones of the same bytes.

That takes one question for each block, and none for each cell. As with `Claims`, such accesses are
only listed, until one is not known to be safe; then they are all sorted into the history.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from musair.interpreter.checker.history import History, Overwritten, Stamped
from musair.interpreter.checker.manners import Manner
from musair.interpreter.checker.order import Order
from musair.interpreter.checker.races import add_unraced_write, changed_items
from musair.interpreter.lanes import LaneSet
from musair.interpreter.observer import BufferAccess
from musair.interpreter.places import TileRuns
from musair.runtime.arrays import Array

_MOST_BYTES = 1 << 23
_ENTRY_BYTES = 1024
# Each access is compared with all open ones.
_MOST_OPEN = 64
_READS, _WRITES = (Manner.READ, True), (Manner.WRITE, True)


class _Entry(NamedTuple):
    runs: TileRuns
    stamped: Stamped
    writes: bool
    # The cells to which a write gave another value, as bits. None if no earlier entry has any.
    changes: Array | None


class _Open(NamedTuple):
    """Accesses to one span that no write has followed. `stamps` is by block, with 0 for none."""

    low: int
    high: int
    writes: bool
    stamps: Array


class TileLog:
    """Of shared buffers that overlap."""

    def __init__(self, history: History, order: Order) -> None:
        self._history = history
        self._order = order
        self._entries: list[_Entry] = []
        self._open: list[_Open] = []
        self._bytes = 0

    def admit(self, access: BufferAccess, runs: TileRuns, stamped: Stamped) -> bool:
        """Lists an asynchronous access, if it is known to conflict with none."""
        history, lanes, writes = self._history, access.lanes, access.written is not None
        if not self._entries:
            if not history.is_settled():
                return False
            history.fit(runs)
        is_full = self._bytes > _MOST_BYTES or len(self._open) > _MOST_OPEN
        if is_full or not runs.size == runs.alignment == history.cell:
            return False
        met = [each for each in self._open if each.low < runs.high and runs.low < each.high]
        if rivals := [each.stamps for each in met if writes or each.writes]:
            earlier = np.concatenate(rivals, axis=1)[lanes.block]
            rows, columns = earlier.nonzero()
            stamps = earlier[rows, columns]
            if self._order.first_unordered(lanes, rows, access.agent, stamps) is not None:
                return False
        history.set_of(_WRITES if writes else _READS)
        changes = None
        if writes and met:
            changes = np.packbits(changed_items(access))
            if any(each.writes for each in met):
                history.set_of((Overwritten(Manner.WRITE), True))
            self._close(met, lanes, runs)
        self._open.append(_Open(runs.low, runs.high, writes, _by_block(lanes, stamped)))
        # What the access has computed for each cell is not kept.
        bare = TileRuns(runs.offsets, runs.slices, runs.size, runs.alignment)
        self._entries.append(_Entry(bare, stamped._replace(runs=bare), writes, changes))
        self._bytes += _ENTRY_BYTES + runs.offsets.nbytes + (0 if changes is None else len(changes))
        return True

    def _close(self, met: list[_Open], lanes: LaneSet, runs: TileRuns) -> None:
        """Whatever comes after this write comes after those."""
        for each in met:
            if runs.low <= each.low and each.high <= runs.high:
                each.stamps[lanes.block] = 0
        self._open = [each for each in self._open if np.count_nonzero(each.stamps)]

    def hand_over(self) -> None:
        """Sorts all that is listed into the history."""
        entries, self._entries, self._open, self._bytes = self._entries[::-1], [], [], 0
        while entries:
            runs, stamped, writes, bits = entries.pop()
            if not writes:
                self._history.set_of(_READS).add_later(stamped)
                continue
            changes = None if bits is None else np.unpackbits(bits, count=runs.starts.size) != 0
            add_unraced_write(self._history, stamped, changes, is_asynchronous=True)


def _by_block(lanes: LaneSet, stamped: Stamped) -> Array:
    blocks = lanes.by_block
    table = np.zeros((lanes.geometry.blocks, int(blocks.sizes.max())), np.int64)
    columns = np.arange(lanes.size) - blocks.starts.repeat(blocks.sizes)
    table[lanes.block, columns] = stamped.actors + stamped.offset
    return table
