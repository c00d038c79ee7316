"""What libmusart asks by itself: turns for unfinished work, and checks of the host's accesses."""

from __future__ import annotations

from musair.diagnostics import Note
from musair.musart.channel import ASK_AGAIN
from musair.musart.dispatch import handles
from musair.musart.session import Session
from musair.musart.waiting import MustWait

# A host that polls, or has other threads, gets this long to release kernels that are stuck.
_DEADLOCK_SECONDS = 10


@handles("advance")
def _advance(session: Session) -> None:
    backlog = session.runtime.backlog
    if (deadlock := backlog.advance()) and backlog.still_seconds() >= _DEADLOCK_SECONDS:
        message = f"the host has waited for {_DEADLOCK_SECONDS} seconds, and has not released it"
        deadlock.notes.append(Note(message, deadlock.position))
        raise MustWait(deadlock, is_final=True)


@handles("callback_ended")
def _callback_ended(session: Session, number: int) -> None:
    session.callbacks.end(number)


@handles("finish_work")
def _finish_work(session: Session) -> None:
    session.runtime.finish_work()


@handles("host_page")
def _host_page(session: Session, address: int, size: int, result: int, *more: int) -> int:
    """A callback that starts would order the access, so first come the races that it has now."""
    access, bytes, kind, is_callback = more
    kinds = session.accesses.describe_page(address, size, result)
    may_race = session.accesses.may_race(access, bytes, kind)
    if not is_callback and not may_race and session.callbacks.holds_host():
        return ASK_AGAIN
    return kinds


@handles("host_access")
def _host_access(session: Session, address: int, size: int, kind: int) -> int:
    return session.accesses.check(address, size, kind, session.call.thread, session.call.text)
