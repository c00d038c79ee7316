"""Loops make the same calls again and again, and these need be decoded and checked only once.

A call that has come before is served by what it did then. That holds while nothing changes that
it was checked against, so all is forgotten at any call that is not known to be steady, when
memory is freed, and while there is a capture or unfinished work.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from musair.musart.channel import Call

# Gives the call's status, unless that is 0.
Repeat = Callable[[], int | None]

_MOST_CALLS = 256
# How the names of the calls start that change no handle, setting, current device or host memory.
_STEADY = (
    *("launch", "musaLaunchKernel", "musaLaunchCooperativeKernel", "musaMemcpy", "musaMemset"),
    *("musaDeviceSynchronize", "musaStreamSynchronize", "musaEventSynchronize"),
    *("musaStreamQuery", "musaEventQuery", "musaEventElapsedTime"),
    *("musaEventRecord", "musaStreamWaitEvent", "musaGetLastError", "musaPeekAtLastError"),
    *("host_page", "host_access"),
)


@cache
def is_steady(name: str) -> bool:
    return name.startswith(_STEADY)


class Repeats(dict[Call, tuple[Repeat, int]]):
    """Each with the device that was current."""

    def add(self, call: Call, repeat: Repeat, device: int) -> None:
        if len(self) == _MOST_CALLS:
            self.clear()
        self[call] = repeat, device
