"""Serves one call, and turns what becomes of it into its result."""

from __future__ import annotations

import struct
from functools import partial
from typing import NoReturn

from musair.diagnostics import Fault, Position
from musair.hardware.targets import TARGETS
from musair.musart.call_sites import call_start
from musair.musart.channel import ASK_AGAIN, Call
from musair.musart.dispatch import LAUNCH, entry_for
from musair.musart.errors import ERROR_CODES
from musair.musart.host_frames import position_in_frames
from musair.musart.repeats import Repeat, is_steady
from musair.musart.session import Session
from musair.musart.waiting import MustWait
from musair.runtime.abandoned import define_reachable
from musair.runtime.errors import ApiError


def serve_call(session: Session, call: Call) -> int:
    """Gives the call's result or `ASK_AGAIN`, or raises the fault that ends the run."""
    session.call, runtime = call, session.runtime
    if (known := session.repeats.get(call)) is None:
        return _serve_anew(session, call)
    repeat, runtime.device = known
    runtime.position = session.channel.position = call.position
    try:
        return repeat() or 0
    except (Fault, MustWait) as error:
        return _conclude(session, call, partial(_raise, error))


def _raise(error: Exception) -> NoReturn:
    raise error


def _serve_anew(session: Session, call: Call) -> int:
    runtime, reporter = session.runtime, session.runtime.reporter
    if session.code.read_bundles():
        # A static constructor may make calls before its file's device code is registered.
        runtime.target = TARGETS[min(session.code.targets)]
        session.functions.clear()
        _share_managed_variables(session)
    if (is_programs := call.name.startswith("musa")) and call.end:
        call.position = call_start(call.end, call.name)
    elif call.name.startswith("musaMalloc") and runtime.options.leak_check:
        call.position = _find_caller(session)
    runtime.position = session.channel.position = call.position
    while session.ended_threads:
        session.end_thread(session.ended_threads.pop())
    session.accesses.follow_flags(call.thread)
    reporter.locate = partial(_find_caller, session) if is_programs and not call.position else None
    session.again = None
    try:
        result = _conclude(session, call, partial(entry_for(call.name), session, call.words))
    finally:
        reporter.locate = None
    if not is_steady(call.name) or session.captures or session.accesses.has_flags_to_follow:
        session.repeats.clear()
    elif session.again and call.end and not reporter.has_suppressions:
        session.repeats.add(call, session.again, session.thread.device)
    return result


def _conclude(session: Session, call: Call, work: Repeat) -> int:
    try:
        with session.runtime.reporter.guard(survivable=call.name != "crash") as outcome:
            result = _result_of(session, call, work)
    except MustWait as wait:
        wait.raise_if_hopeless(call, session.channel)
        return ASK_AGAIN
    if not outcome.is_abandoned:
        return result
    define_reachable(session.runtime.memory, [struct.pack(f"{len(call.words)}q", *call.words)])
    # An error code would make a program that checks its calls stop.
    return 0


def _find_caller(session: Session) -> Position | None:
    """A call from C, or through a pointer, does not say where it is."""
    return position_in_frames(session.channel.frames(), session.channel.program_id)


def _result_of(session: Session, call: Call, work: Repeat) -> int:
    try:
        return work() or 0
    except ApiError as error:
        # That work is not ready is an answer, and no error to be remembered.
        if error.code != "NotReady":
            session.thread.last_error = ERROR_CODES[error.code]
        if call.name == LAUNCH:
            error.position = call.position
            session.unfetched.setdefault(call.thread, error)
        return ERROR_CODES[error.code]


def _share_managed_variables(session: Session) -> None:
    for address, program, symbol in session.code.managed_variables():
        if not session.mirrors.within(address, address + 1):
            name = program.code.outline.names[symbol]
            session.runtime.move_to_host(program.variables, name, address)
