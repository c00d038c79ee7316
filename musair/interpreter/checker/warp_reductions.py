"""Lets each warp of a block reduce its own part of a volatile array with no guard on the lanes.

In `s[t] += s[t + 16]; ...; s[t] += s[t + 1]` the upper lanes read the next warp's cells, but what
they get never reaches the first lane, which has the result.
"""

import numpy as np

from musair.interpreter.checker.manners import some_of
from musair.interpreter.observer import BufferAccess


class WarpReductions:
    def __init__(self, warp_size: int) -> None:
        self._warp_size = warp_size
        self._has_halved = False

    def without_idle_lanes(self, access: BufferAccess) -> BufferAccess | None:
        """For a volatile read of shared memory whose value goes back into the same array."""
        threads, starts, size = access.lanes.thread, access.runs.starts, access.runs.size
        if starts.shape != threads.shape:
            return access
        ahead = access.buffer.offset_of(int(starts[0])) // size - int(threads[0])
        distance = ahead % self._warp_size
        # With no wider step before it, a distance of one is that of a stencil or a scan.
        if distance.bit_count() != 1 or (distance == 1 and not self._has_halved):
            return access
        is_needed = threads % self._warp_size + distance < self._warp_size
        self._has_halved |= distance == 2
        if is_needed.all():
            return access
        # The cells of one block's lanes must be in the order of its threads.
        is_apart = np.diff(starts) != np.diff(threads) * size
        if (is_apart & (np.diff(access.lanes.block) == 0)).any():
            return access
        return some_of(access, np.flatnonzero(is_needed)) if is_needed.any() else None
