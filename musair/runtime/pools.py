"""The pools that stream-ordered allocations come from."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(eq=False)
class Pool:
    """It counts bytes. A real one reserves them in large chunks, and this one exactly."""

    device: int
    # The most that may be in use, or 0 for no limit.
    most_bytes: int = 0
    # Other devices whose kernels reach its memory. Peer access has no say in that.
    peers: set[int] = field(default_factory=set)
    # What it may keep reserved when the host waits for work.
    release_threshold: int = 0
    used: int = 0
    most_used: int = 0
    reserved: int = 0
    most_reserved: int = 0

    def take(self, size: int) -> None:
        self.used += size
        self.reserved = max(self.reserved, self.used)
        self.most_used = max(self.most_used, self.used)
        self.most_reserved = max(self.most_reserved, self.reserved)

    def trim(self, kept: int) -> None:
        self.reserved = min(self.reserved, max(kept, self.used))
