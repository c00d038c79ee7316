"""What a program has set for a thread or a device, and its kernels and events."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from musair.dialects.musa import Space
from musair.runtime.image import Kernel
from musair.runtime.ordering import Stream
from musair.runtime.queues import Event


class Function(NamedTuple):
    """A kernel, with the address of its stand-in and whether it runs on a scalar core."""

    address: int
    kernel: Kernel
    is_scalar: bool

    @property
    def static_bytes(self) -> int:
        return self.kernel.layouts[Space.SHARED].static_bytes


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
