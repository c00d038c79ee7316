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
    # Whether a write must really change memory to count as a change.
    compares_writes: bool
    # Grows whenever something happens that a waiting thread might be waiting for.
    changes: int = 0
    counters: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTERS, 0))
