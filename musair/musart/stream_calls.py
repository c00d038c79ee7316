"""Streams, events, callbacks and captured graphs."""

from __future__ import annotations

from musair.musart.session import ERROR_CODES, Graph, Session, handles
from musair.runtime.ordering import Stream
from musair.runtime.queues import Event

_NON_BLOCKING = 1
_DISABLE_TIMING = 2


@handles("musaStreamCreate", "musaStreamCreateWithFlags", "musaStreamCreateWithPriority")
def _create_stream(session: Session, result: int, flags: int = 0, priority: int = 0) -> None:
    session.put_handle(result, session.runtime.create_stream(blocking=not flags & _NON_BLOCKING))


@handles("musaStreamGetFlags")
def _stream_flags(session: Session, stream: int, result: int) -> None:
    session.put(result, "i", 0 if session.stream(stream).is_blocking else _NON_BLOCKING)


@handles("musaStreamGetPriority")
def _priority(session: Session, stream: int, result: int) -> None:
    session.stream(stream)
    session.put(result, "i", 0)


@handles("musaDeviceGetStreamPriorityRange")
def _priorities(session: Session, *results: int) -> None:
    for result in filter(None, results):
        session.put(result, "i", 0)


@handles("musaStreamDestroy")
def _destroy_stream(session: Session, stream: int) -> None:
    session.runtime.destroy(session.object(stream, Stream))
    session.forget(stream)


def _wait_or_query(session: Session, waited: Stream | Event) -> int:
    """Work that is not ready is no error, so it is not kept as the last one."""
    if session.call.name.endswith("Query"):
        return 0 if session.runtime.query(waited) else ERROR_CODES["NotReady"]
    session.runtime.synchronize(waited)
    return 0


@handles("musaStreamSynchronize", "musaStreamQuery")
def _synchronize_stream(session: Session, stream: int) -> int:
    if session.stream(stream) in session.captures:
        raise session.refuse("StreamCaptureUnsupported")
    return _wait_or_query(session, session.stream(stream))


@handles("musaStreamAttachMemAsync")
def _attach(session: Session, stream: int, *_: int) -> None:
    session.stream(stream)


@handles("musaDeviceSynchronize", "musaThreadSynchronize")
def _synchronize_device(session: Session) -> None:
    session.runtime.synchronize_device()


def _call_back(session: Session, stream: int, *words: int) -> None:
    session.issue(stream, lambda queue: session.callbacks.issue(queue, *words))


@handles("musaLaunchHostFunc")
def _host_function(session: Session, stream: int, function: int, data: int) -> None:
    _call_back(session, stream, function, data)


@handles("musaStreamAddCallback")
def _callback(session: Session, stream: int, function: int, data: int, flags: int) -> None:
    _call_back(session, stream, function, stream, data)


@handles("musaEventCreate", "musaEventCreateWithFlags")
def _create_event(session: Session, result: int, flags: int = 0) -> None:
    session.put_handle(result, event := Event())
    session.settings[event] = flags


@handles("musaEventDestroy")
def _destroy_event(session: Session, event: int) -> None:
    session.runtime.destroy(session.object(event, Event))
    session.forget(event)


@handles("musaEventRecord", "musaEventRecordWithFlags")
def _record(session: Session, handle: int, stream: int, *_: int) -> None:
    event, queue = session.object(handle, Event), session.stream(stream)
    session.captures.pop(event, None)
    if queue in session.captures:
        session.captures[event] = session.captures[queue]
    else:
        session.runtime.record_event(event, queue)


@handles("musaStreamWaitEvent")
def _wait(session: Session, stream: int, handle: int, flags: int) -> None:
    event, queue = session.object(handle, Event), session.stream(stream)
    if event in session.captures:
        session.captures[queue] = session.captures[event]
    else:
        session.runtime.wait_for_event(event, queue)


@handles("musaEventSynchronize", "musaEventQuery")
def _synchronize_event(session: Session, event: int) -> int:
    return _wait_or_query(session, session.object(event, Event))


@handles("musaEventElapsedTime")
def _elapsed(session: Session, result: int, *handles: int) -> int:
    start, end = (session.object(handle, Event) for handle in handles)
    is_timed = not any(session.settings.get(each, 0) & _DISABLE_TIMING for each in (start, end))
    if start.task is None or end.task is None or not is_timed:
        raise session.refuse("InvalidResourceHandle")
    if start.mark.seconds is None or end.mark.seconds is None:
        return ERROR_CODES["NotReady"]
    session.put(result, "f", 1000 * (end.mark.seconds - start.mark.seconds))
    return 0


@handles("musaStreamBeginCapture")
def _begin_capture(session: Session, stream: int, mode: int) -> None:
    if session.stream(stream) in session.captures:
        raise session.refuse("IllegalState")
    session.captures[session.stream(stream)] = Graph()


@handles("musaStreamEndCapture")
def _end_capture(session: Session, stream: int, result: int) -> None:
    if (graph := session.captures.get(session.stream(stream))) is None:
        raise session.refuse("IllegalState")
    session.captures = {key: each for key, each in session.captures.items() if each is not graph}
    session.put_handle(result, graph)


@handles("musaStreamIsCapturing")
def _is_capturing(session: Session, stream: int, result: int) -> None:
    session.put(result, "i", session.stream(stream) in session.captures)


@handles("musaGraphInstantiate", "musaGraphInstantiateWithFlags")
def _instantiate(session: Session, result: int, graph: int, *_: int) -> None:
    session.put_handle(result, session.object(graph, Graph))


@handles("musaGraphLaunch")
def _launch_graph(session: Session, graph: int, stream: int) -> None:
    for work in session.object(graph, Graph).work:
        session.issue(stream, work)


@handles("musaGraphDestroy", "musaGraphExecDestroy")
def _destroy_graph(session: Session, graph: int) -> None:
    session.object(graph, Graph)
    session.forget(graph)
