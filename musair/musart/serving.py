"""Serves one call, and turns what becomes of it into its result."""

from __future__ import annotations

import struct
from functools import partial

from musair.diagnostics import Position
from musair.hardware.targets import TARGETS
from musair.musart.call_sites import call_start
from musair.musart.channel import ASK_AGAIN, Call
from musair.musart.dispatch import LAUNCH, entry_for
from musair.musart.errors import ERROR_CODES
from musair.musart.host_frames import position_in_frames
from musair.musart.session import Session
from musair.musart.waiting import MustWait
from musair.runtime.abandoned import define_reachable
from musair.runtime.errors import ApiError


def serve_call(session: Session, call: Call) -> int:
    """Gives the call's result or `ASK_AGAIN`, or raises the fault that ends the run."""
    session.call = call
    if session.code.read_bundles():
        # A static constructor may make calls before its file's device code is registered.
        session.runtime.target = TARGETS[min(session.code.targets)]
        session.functions.clear()
        _share_managed_variables(session)
    if (is_programs := call.name.startswith("musa")) and call.position:
        call.position = call_start(call.position, call.name)
    elif is_programs and call.name.startswith("musaMalloc") and session.runtime.options.leak_check:
        call.position = _find_caller(session)
    session.runtime.position = session.channel.position = call.position
    while session.ended_threads:
        session.end_thread(session.ended_threads.pop())
    session.accesses.follow_flags(call.thread)
    reporter = session.runtime.reporter
    reporter.locate = partial(_find_caller, session) if is_programs and not call.position else None
    try:
        with reporter.guard(survivable=call.name != "crash") as outcome:
            result = _handle(session, call)
    except MustWait as wait:
        wait.raise_if_hopeless(call, session.channel)
        return ASK_AGAIN
    finally:
        reporter.locate = None
    if outcome.is_abandoned:
        define_reachable(session.runtime.memory, [struct.pack(f"{len(call.words)}q", *call.words)])
        # An error code would make a program that checks its calls stop.
        return 0
    return result


def _find_caller(session: Session) -> Position | None:
    """A call from C, or through a pointer, does not say where it is."""
    return position_in_frames(session.channel.frames(), session.channel.program_id)


def _handle(session: Session, call: Call) -> int:
    try:
        return entry_for(call.name)(session, call.words) or 0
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
