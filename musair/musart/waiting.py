"""Calls that must wait for work which only the program's other threads can help to end."""

from __future__ import annotations

from musair.diagnostics import Fault, Note
from musair.musart.channel import Call, Channel

# Other threads of the program get this long to release kernels that are stuck.
_DEADLOCK_SECONDS = 10


class MustWait(Exception):
    """The call has changed nothing so far, and is to be made again.

    `deadlock` is what that is, if no work can end unless the host helps.
    """

    def __init__(self, deadlock: Fault | None) -> None:
        self.deadlock = deadlock


class Waits:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        # By thread, since when its call has found all work stuck.
        self._stuck_since: dict[int, float] = {}

    def end(self, call: Call) -> None:
        self._stuck_since.pop(call.thread, None)

    def go_on(self, call: Call, deadlock: Fault | None) -> None:
        """Raises the deadlock if nobody is left to end it."""
        if deadlock is None:
            return self.end(call)
        now = self._channel.idle_seconds
        if self._channel.program_threads() > 1:
            if now - self._stuck_since.setdefault(call.thread, now) < _DEADLOCK_SECONDS:
                return None
            message = f"no other thread of the host has released it in {_DEADLOCK_SECONDS} seconds"
            deadlock.notes.append(Note(message, deadlock.position))
        if call.position:
            deadlock.notes.append(Note("the host waits here", call.position))
        raise deadlock
