"""What compiled code is told of a launch."""

from __future__ import annotations

import struct
from math import inf

from musair.native.allocations import Allocations, block_table
from musair.native.layout import WORD, LaunchField
from musair.native.program import CompiledKernel, Frame, Record
from musair.native.workers import core_count
from musair.runtime.arrays import Array
from musair.runtime.device import Launch

_THREADS_PER_CLAIM, _CLAIMS_PER_CORE = 1 << 13, 16
# More blocks than this would take centuries, and could overflow the count.
_MOST_BLOCKS = 1 << 62
# Better code would gain little on a launch that takes less, beside its fixed cost.
_TRIFLING_SECONDS = 25e-6
_NEXT_BLOCK, _IS_ALONE = LaunchField.NEXT_BLOCK.value, LaunchField.IS_ALONE.value


class LaunchRecord(Record):
    """With its first frame, it serves one launch after another, for as long as they end well.

    They all have the same kernel, block and dynamic shared memory.
    """

    def __init__(self, program: CompiledKernel, launch: Launch) -> None:
        layout, dynamic_bytes = program.layout, launch.dynamic_shared_bytes
        super().__init__(layout.launch_bytes)
        self.program = program
        self.frame = Frame(program, dynamic_bytes)
        self.blocks = self.cores = 0
        # As measured at the latest launch.
        self.seconds_per_block = inf
        self._grid: object = None
        self._was_trifling = False
        # The tables that it points to, which it keeps alive.
        self._block_table = self._windows = self._adopted = block_table(layout, dynamic_bytes)
        # These are faster than NumPy's views for one item.
        self._bytes = self.bytes.data
        self._words = self._bytes.cast("q")
        self._symbols = layout.symbols
        self._first_argument = end = min(layout.arguments.values(), default=0)
        fields = []
        for offset, size in zip(
            layout.arguments.values(), launch.kernel.argument_sizes, strict=True
        ):
            fields.append(f"{offset - end}x{size}s")
            end = offset + size
        self._pack_arguments = struct.Struct("".join(fields)).pack_into
        self._point_to(LaunchField.BLOCK_BUFFERS, self._block_table)
        self._words[LaunchField.SHARED_BYTES] = launch.shared_bytes
        self._words[LaunchField.DYNAMIC_BYTES] = dynamic_bytes

    def _set_grid(self, launch: Launch) -> None:
        program, words = self.program, self._words
        self.blocks = blocks = launch.blocks
        # One worker keeps prints in order, and frees nothing under another's feet.
        self.cores = 1 if program.hands_over or blocks == 1 else min(core_count(), blocks)
        share = blocks // (self.cores * _CLAIMS_PER_CORE)
        # A block may wait for an earlier one, which must not sit in another frame's claim.
        claim = 1 if program.polls else min(share, _THREADS_PER_CLAIM // launch.threads)
        words[LaunchField.BLOCKS] = min(blocks, _MOST_BLOCKS)
        words[LaunchField.BLOCKS_PER_CLAIM] = max(claim, 1)
        for field, extent in enumerate(launch.grid, LaunchField.GRID_X):
            words[field] = extent
        words[LaunchField.IS_COOPERATIVE] = launch.is_cooperative

    def fill(self, launch: Launch, tables: Allocations) -> None:
        if self._grid != (grid := (launch.grid, launch.is_cooperative)):
            self._set_grid(launch)
            self._grid = grid
        self._words[_NEXT_BLOCK], self._words[_IS_ALONE] = 0, 1
        self._pack_arguments(self._bytes, self._first_argument, *launch.arguments)
        if self._symbols:
            for name, offset in self._symbols.items():
                self._words[offset // WORD] = launch.runtime.symbol(launch.kernel.image, name).base
        self.update_tables(launch, tables)

    def note_time(self, seconds: float) -> None:
        """That of the launch which has just ended."""
        self.seconds_per_block = seconds / self.blocks
        self._was_trifling = seconds < _TRIFLING_SECONDS
        if not self._was_trifling:
            self.program.blocks_run += self.blocks

    def is_trifling(self, launch: Launch) -> bool:
        """Going by the one before."""
        return self._was_trifling and self._grid == (launch.grid, launch.is_cooperative)

    def update_tables(self, launch: Launch, tables: Allocations) -> None:
        tables.update(launch.runtime)
        if tables.windows is not self._windows or tables.adopted is not self._adopted:
            self._windows, self._adopted = tables.windows, tables.adopted
            self._point_to(LaunchField.WINDOWS, tables.windows)
            self._point_to(LaunchField.ADOPTED, tables.adopted)

    def _point_to(self, field: LaunchField, table: Array) -> None:
        self._words[field], self._words[field + 1] = table.ctypes.data, len(table) - 1
