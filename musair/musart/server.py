"""Serves a program's calls until it ends."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from musair.diagnostics import Note, Timeout
from musair.musart.channel import Call
from musair.musart.serving import serve_call
from musair.musart.session import Session

# The engines watch the clock and know the kernel's line, so they get this long to speak first.
_GRACE_SECONDS = 1
# Timers overflow at about 2^33 seconds.
_LONGEST_TIMEOUT = 1e9


class _ProgramExits(BaseException):
    """It does so while one of its threads is in a call."""


@contextmanager
def _interruptible(session: Session, timeout: float | None) -> Iterator[None]:
    """Lets the program's exit, and the time limit, cut a call short."""

    def on_signal(number: int, _: object) -> None:
        ignore_signals()
        # A request may be half done, so no other can follow.
        session.channel.is_waiting = False
        if number == signal.SIGUSR1:
            raise _ProgramExits
        message = f"the program ran for more than {timeout:g} seconds; it was in a runtime call"
        raise Timeout(message, session.call.position)

    def ignore_signals() -> None:
        for number in numbers:
            signal.signal(number, lambda *_: None)

    numbers = signal.SIGUSR1, signal.SIGALRM
    try:
        for number in numbers:
            signal.signal(number, on_signal)
        if timeout is not None:
            signal.setitimer(signal.ITIMER_REAL, timeout + _GRACE_SECONDS)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
        yield
    finally:
        ignore_signals()


def _add_name(session: Session, call: Call) -> None:
    bundle, stand_in = call.words
    session.code.add_name(bundle, stand_in, call.text)
    session.functions.pop(stand_in, None)


def _note_forks(session: Session, call: Call) -> None:
    session.runtime.streams.may_fork = bool(call.words[0])


# The messages that have no result.
_POSTED: dict[str, Callable[[Session, Call], None]] = {
    "add_bundle": lambda session, call: session.code.add_bundle(*call.words),
    "drop_bundle": lambda session, call: session.code.drop_bundle(*call.words),
    "add_name": _add_name,
    "thread_ended": lambda session, call: session.ended_threads.extend(call.words),
    "may_fork": _note_forks,
}


def _serve_calls(session: Session, timeout: float | None) -> None:
    channel, runtime = session.channel, session.runtime
    always_awaits_exit = runtime.options.keeps_statistics or runtime.options.leak_check
    always_awaits_exit |= runtime.reporter.has_more_to_say
    deadline = None if timeout is None else time.monotonic() + timeout
    while call := channel.next_call(None if deadline is None else deadline - time.monotonic()):
        if (name := call.name) in _POSTED:
            _POSTED[name](session, call)
            session.repeats.clear()
            continue
        channel.begin_call()
        if name == "exit":
            runtime.report_leaks()
            return
        result = serve_call(session, call)
        if name == "crash" and runtime.reporter.has_faults:
            return
        session.accesses.update_ranges()
        if is_busy := bool(runtime.backlog.ready):
            session.repeats.clear()
        channel.give_result(result, always_awaits_exit or bool(session.unfetched), is_busy)
    raise Timeout(f"the program ran for more than {timeout:g} seconds; it was in host code")


def serve(session: Session, timeout: float | None) -> None:
    """Returns when the program exits, and leaves it waiting for the verdict."""
    timeout = timeout and min(timeout, _LONGEST_TIMEOUT)
    with session.runtime.reporter.guard():
        with suppress(_ProgramExits), _interruptible(session, timeout):
            _serve_calls(session, timeout)
        for failure in session.unfetched.values():
            failure.notes.append(Note("the program never asked musaGetLastError about it"))
            raise failure
