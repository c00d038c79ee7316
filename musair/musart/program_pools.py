"""A program's pools, and the memory of its graphs."""

from __future__ import annotations

from weakref import WeakValueDictionary

from musair.runtime.memory import Allocation
from musair.runtime.pools import Pool


class Pools:
    """They outlive a reset."""

    def __init__(self, device_count: int) -> None:
        self.defaults = [Pool(device) for device in range(device_count)]
        self.current = list(self.defaults)
        # Each pool that is not destroyed, with the attributes of reuse that the program has set.
        self.reuse: dict[Pool, dict[str, int]] = {each: {} for each in self.defaults}
        # By address. Each is freed whenever its graph has not allocated it.
        self.of_graphs: WeakValueDictionary[int, Allocation] = WeakValueDictionary()
        # The addresses of those for which no free has been issued since their graph's launch.
        self.unfreed: set[int] = set()

    def release_spare(self) -> None:
        """For when the host has waited for a stream, an event or a device."""
        for pool in self.reuse:
            if pool.reserved > pool.used:
                pool.trim(pool.release_threshold)
