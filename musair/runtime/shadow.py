"""What the race checks remember about memory, and which accesses conflict."""

from enum import Enum

import numpy as np

from musair.runtime.arrays import Array, Runs

# Larger cells would seldom fit the next access.
LARGEST_CELL = 16


class AccessKind(Enum):
    READ = "read"
    WRITE = "write"
    ATOMIC_READ = "atomic read"
    ATOMIC_WRITE = "atomic write"

    @property
    def writes(self) -> bool:
        return self in (AccessKind.WRITE, AccessKind.ATOMIC_WRITE)


CONFLICTS = {
    AccessKind.READ: (AccessKind.WRITE, AccessKind.ATOMIC_WRITE),
    AccessKind.WRITE: tuple(AccessKind),
    AccessKind.ATOMIC_READ: (AccessKind.WRITE,),
    AccessKind.ATOMIC_WRITE: (AccessKind.WRITE, AccessKind.READ),
}


class Shadow:
    """A number for each cell of some memory. Cells shrink when a finer access comes."""

    def __init__(self, size: int, cell: int) -> None:
        self.cell = min(cell, LARGEST_CELL)
        self.values: Array = np.zeros(-(-size // self.cell), np.int64)

    def cells(self, runs: Runs) -> Array | slice:
        if runs.alignment < self.cell:
            self.values = self.values.repeat(self.cell // runs.alignment)
            self.cell = runs.alignment
        if runs.starts.size == 1:
            first = runs.starts.item() // self.cell
            return slice(first, first + runs.size // self.cell)
        return runs.cells(self.cell)
