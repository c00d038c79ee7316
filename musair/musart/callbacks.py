"""Host functions that run in a stream's turn, each on a thread of its own.

A callback may wake the host by means that we cannot see, so once it has started, the host counts
as having waited for all before it. It therefore starts late: when the host waits for it, or has
had time to show what it does without waiting. And of several that could start, the latest does,
so that the work of earlier streams is still unordered with it and with all behind it.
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
        self._tasks: dict[int, Task] = {}
        # Those that have not started, though all before them in their streams has ended.
        self._next: dict[int, None] = {}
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
        number = next(self._numbers)
        steps = self._run(number, stream, (function, first, third), self._channel.idle_seconds)
        self._tasks[number] = self._runtime.submit(stream, steps)

    def _is_wanted(self, number: int) -> bool:
        return number <= self._hurried or self._tasks[number].is_needed

    def _must_give_way(self, number: int) -> bool:
        # Programs rely on the one thread that CUDA has for all, unless a callback blocks.
        if any(self._channel.idle_seconds - at < _PATIENCE for at in self._running.values()):
            return True
        return any(each > number and self._is_wanted(each) for each in reversed(self._next))

    def _run(self, number: int, stream: Stream, words: tuple[int, ...], issued: float) -> Steps:
        self._next[number] = None
        yield None
        while not self._is_wanted(number) and not self._has_run_out(issued):
            yield None
        while self._must_give_way(number):
            yield None
        del self._next[number]
        self._runtime.streams.synchronize(stream)
        if error := self._channel.request(HostRequest.CALL, number, *words):
            message = f"cannot start a thread for this callback: {os.strerror(error)}"
            raise InputError(message, self._runtime.position)
        self._running[number] = self._channel.idle_seconds
        while number in self._tasks:
            yield None

    def end(self, number: int) -> None:
        """The work behind it runs before another callback starts."""
        del self._tasks[number]
        self._held_since = None
        self._runtime.backlog.advance()
        del self._running[number]
        self._runtime.backlog.advance()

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
