"""Calls that must wait for work which only the program's other threads can help to end."""

from __future__ import annotations

from musair.diagnostics import Fault, Note
from musair.musart.channel import Call, Channel


class MustWait(Exception):
    """The call has changed nothing so far, and is to be made again.

    `deadlock` is what that is, if no work can end unless the host helps. `is_final` says that the
    host has had its chance.
    """

    def __init__(self, deadlock: Fault | None, *, is_final: bool = False) -> None:
        self.deadlock, self.is_final = deadlock, is_final

    def raise_if_hopeless(self, call: Call, channel: Channel) -> None:
        if self.deadlock and (self.is_final or channel.program_threads() <= 1):
            if call.position:
                self.deadlock.notes.append(Note("the host waits here", call.position))
            raise self.deadlock
