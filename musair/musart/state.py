"""What a program has set for a thread or a device, and its events."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from musair.runtime.ordering import Stream
from musair.runtime.queues import Event


@dataclass(eq=False)
class HostThread:
    number: int
    device: int = 0
    last_error: int = 0
    capture_mode: str = "musaStreamCaptureModeGlobal"
    # Its per-thread streams, by device.
    streams: dict[int, Stream] = field(default_factory=dict)


@dataclass
class DeviceState:
    """A reset makes a new one."""

    # What the program has set, to be given back when it asks.
    settings: dict[object, Any] = field(default_factory=dict)
    has_run_kernels: bool = False
    # The end of the latest peer copy, which even streams that are created later follow.
    peer_copy: Event | None = None


@dataclass(eq=False)
class ProgramEvent(Event):
    device: int = 0
    is_timed: bool = True
