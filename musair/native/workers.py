"""Threads that wait for jobs. An executor's futures cost more than a small launch does."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable
from queue import SimpleQueue


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Job:
    def __init__(self, work: Callable[[], None]) -> None:
        """`work` must not raise."""
        self._work: Callable[[], None] | None = work
        self._end = threading.Lock()
        self._end.acquire()

    def run(self, before_end: Callable[[], None]) -> None:
        assert self._work
        try:
            self._work()
            # Linux counts a running thread's time only at a tick, or when it is asked for.
            time.thread_time()
            before_end()
        finally:
            # An idle thread must not hold on to a run's memory.
            self._work = None
            self._end.release()

    def ends_within(self, seconds: float) -> bool:
        return self._work is None or self._end.acquire(timeout=seconds)


_Inbox = SimpleQueue[Job | None]


def _serve(inbox: _Inbox, idle: list[_Inbox]) -> None:
    while job := inbox.get():
        job.run(lambda: idle.append(inbox))


def _dismiss(inboxes: list[_Inbox]) -> None:
    for inbox in inboxes:
        inbox.put(None)


class Workers:
    """There are as many as have been busy at once. They end with this object."""

    def __init__(self) -> None:
        self._all: list[_Inbox] = []
        self._idle: list[_Inbox] = []
        self._process = os.getpid()
        weakref.finalize(self, _dismiss, self._all).atexit = False

    def start(self, work: Callable[[], None]) -> Job:
        # Threads do not survive a fork.
        if self._process != os.getpid():
            self._process, self._idle = os.getpid(), []
        try:
            inbox = self._idle.pop()
        except IndexError:
            self._all.append(inbox := _Inbox())
            arguments = inbox, self._idle
            threading.Thread(target=_serve, name="musair", args=arguments, daemon=True).start()
        inbox.put(job := Job(work))
        return job
