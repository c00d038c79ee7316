"""The state of a launch that outlasts each batch."""

from dataclasses import dataclass, field

from musair.runtime.buffers import BufferPlan
from musair.runtime.device import Launch

COUNTERS = ("tme_bytes", "sqmma_ops", "wmma_ops", "conv_ops")


@dataclass
class Grid:
    """What all batches of a launch share."""

    launch: Launch
    plan: BufferPlan
    # Whether the kernel has a loop that polls.
    polls: bool
    # Grows whenever something happens that a waiting thread might be waiting for.
    changes: int = 0
    counters: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTERS, 0))
    # Whether a write must really change memory to count. One change is enough between two looks.
    compares_writes: bool = False

    def note_change(self) -> None:
        self.changes += 1
        self.compares_writes = False

    def look(self) -> int:
        """The count of changes, for one who will ask later whether it is still the same."""
        self.compares_writes = self.polls
        return self.changes
