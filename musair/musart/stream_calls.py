"""Streams, events and callbacks."""

from __future__ import annotations

from musair.musart.dispatch import handles
from musair.musart.errors import require
from musair.musart.operations import HostCall, RecordEvent, WaitForEvent
from musair.musart.session import Session
from musair.musart.state import ProgramEvent
from musair.musart.values import NO_FLAGS, Flags
from musair.runtime.ordering import Stream

_NON_BLOCKING = Flags({"musaStreamNonBlocking"})


@handles("musaStreamCreate", "musaStreamCreateWithFlags", "musaStreamCreateWithPriority")
def _create_stream(session: Session, flags: Flags = NO_FLAGS) -> Stream:
    return session.create_stream(blocking=flags != _NON_BLOCKING)


@handles("musaStreamGetFlags")
def _stream_flags(session: Session, stream: Stream) -> Flags:
    return NO_FLAGS if stream.is_blocking else _NON_BLOCKING


@handles("musaStreamGetPriority")
def _priority(session: Session) -> int:
    """Any priority is clamped to the device's range, which has no other."""
    return 0


@handles("musaStreamGetDevice")
def _stream_device(session: Session, stream: Stream) -> int:
    return stream.device


@handles("musaStreamDestroy")
def _destroy_stream(session: Session, stream: Stream) -> None:
    require(stream in session.handles, "InvalidResourceHandle")
    session.destroy_stream(stream)


def _wait_or_query(session: Session, waited: Stream | ProgramEvent) -> None:
    if session.call.name.endswith("Query"):
        require(session.runtime.query(waited), "NotReady")
    else:
        session.runtime.synchronize(waited)
        session.pools.release_spare()


@handles("musaStreamSynchronize", "musaStreamQuery")
def _synchronize_stream(session: Session, stream: Stream) -> None:
    session.captures.require_none(stream)
    _wait_or_query(session, stream)


@handles("musaEventSynchronize", "musaEventQuery")
def _synchronize_event(session: Session, event: ProgramEvent) -> None:
    session.captures.require_real(event)
    _wait_or_query(session, event)


@handles("musaLaunchHostFunc")
def _host_function(session: Session, stream: Stream, function: int, data: int) -> None:
    session.issue(stream, HostCall(function, data))


@handles("musaStreamAddCallback")
def _callback(session: Session, stream: Stream, function: int, data: int) -> None:
    session.captures.require_none(stream)
    # It is given the handle as the program spelled it.
    session.callbacks.issue(stream, function, session.call.words[0], data)


@handles("musaEventCreate", "musaEventCreateWithFlags")
def _create_event(session: Session, flags: Flags = NO_FLAGS) -> ProgramEvent:
    is_timed = "musaEventDisableTiming" not in flags
    require(not (is_timed and "musaEventInterprocess" in flags))
    return ProgramEvent(device=session.runtime.device, is_timed=is_timed)


@handles("musaEventDestroy")
def _destroy_event(session: Session, event: ProgramEvent) -> None:
    session.runtime.destroy(event)
    session.handles.forget(event)


@handles("musaEventRecord", "musaEventRecordWithFlags")
def _record(session: Session, event: ProgramEvent, stream: Stream, flags: Flags = NO_FLAGS) -> None:
    """In a capture it marks a place in the graph, unless the flag makes it a node."""
    require(event.device == stream.device, "InvalidResourceHandle")
    if (capture := session.captures.for_work(stream)) and not flags:
        session.captures.record(event, capture, stream)
    else:
        session.issue(stream, RecordEvent(event))


@handles("musaStreamWaitEvent")
def _wait(session: Session, stream: Stream, event: ProgramEvent, flags: Flags) -> None:
    if flags or not session.captures.wait(stream, event):
        session.issue(stream, WaitForEvent(event))


@handles("musaEventElapsedTime")
def _elapsed(session: Session, start: ProgramEvent, end: ProgramEvent) -> float:
    for event in (start, end):
        session.captures.require_real(event)
        require(
            event.task and event.is_timed and event.device == end.device, "InvalidResourceHandle"
        )
    # It is a query of both, so a program that has not waited for them gets no time.
    require(session.runtime.query(end) & session.runtime.query(start), "NotReady")
    assert start.mark.seconds is not None and end.mark.seconds is not None
    return 1000 * (end.mark.seconds - start.mark.seconds)
