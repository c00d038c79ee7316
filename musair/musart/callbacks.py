"""Host functions that run in a stream's turn, each on a thread of its own.

A callback may wake the host by means that we cannot see, so once it has started, the host counts
as having waited for all before it. It therefore starts late: when the host waits for it, or has
had time to show what it does without waiting.
"""

from __future__ import annotations

import os
from itertools import count

from musair.diagnostics import InputError
from musair.musart.channel import Channel, HostRequest
from musair.runtime.backlog import Steps, Task
from musair.runtime.device import Runtime
from musair.runtime.ordering import Stream

# In seconds of the program's own time. It halves each time that it runs out, since a program that
# waits for one callback by its own means will do so for many.
_PATIENCE, _LEAST_PATIENCE = 0.25, 0.001


class Callbacks:
    def __init__(self, channel: Channel, runtime: Runtime) -> None:
        self._channel, self._runtime = channel, runtime
        self._numbers = count(1)
        self._latest = 0
        self._tasks: dict[int, Task] = {}
        # When each that is running started.
        self._running: dict[int, float] = {}
        # Those up to the first number start as soon as they can. For those up to the second, the
        # host has been held in vain.
        self._hurried = self._given_up = 0
        self._held_since: float | None = None
        self._patience = _PATIENCE

    def _has_run_out(self, since: float) -> bool:
        if self._channel.idle_seconds - since < self._patience:
            return False
        self._patience = max(self._patience / 2, _LEAST_PATIENCE)
        return True

    def issue(self, stream: Stream, function: int, first: int, third: int = 0) -> None:
        """Calls `function(first, 0, third)`, which suits both forms of callback."""
        number = self._latest = next(self._numbers)
        steps = self._run(number, stream, (function, first, third), self._channel.idle_seconds)
        self._tasks[number] = self._runtime.submit(stream, steps)

    def _run(self, number: int, stream: Stream, words: tuple[int, ...], issued: float) -> Steps:
        yield None
        while number > self._hurried and not self._has_run_out(issued):
            yield None
        # Programs rely on the one thread that CUDA has for all, unless a callback blocks.
        while any(self._channel.idle_seconds - at < _PATIENCE for at in self._running.values()):
            yield None
        self._runtime.streams.synchronize(stream)
        if error := self._channel.request(HostRequest.CALL, number, *words):
            message = f"cannot start a thread for this callback: {os.strerror(error)}"
            raise InputError(message, self._runtime.position)
        self._running[number] = self._channel.idle_seconds
        while number in self._running:
            yield None

    def end(self, number: int) -> None:
        del self._running[number], self._tasks[number]
        self._held_since = None

    def hurry(self) -> None:
        self._hurried = self._latest

    def holds_host(self) -> bool:
        """Whether the host should stand still, so that work behind callbacks can run first.

        Only work that has run is checked against the host's accesses. A callback that ends
        meanwhile shows that it was not waiting for them.
        """
        last = next((n for n, task in reversed(self._tasks.items()) if task.followers), 0)
        if last <= self._given_up:
            return False
        self._hurried = max(self._hurried, last)
        if self._held_since is None:
            self._held_since = self._channel.idle_seconds
        if self._has_run_out(self._held_since):
            self._given_up, self._held_since = last, None
        return last > self._given_up
