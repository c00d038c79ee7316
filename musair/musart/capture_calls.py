"""Beginning and ending a capture, and asking about one. captures.py has the rules."""

from __future__ import annotations

from musair.musart import values
from musair.musart.c_types import layout_of
from musair.musart.dispatch import Results, handles
from musair.musart.errors import Refusal
from musair.musart.graphs import Graph, Node
from musair.musart.session import Session
from musair.musart.values import Flags, is_handle
from musair.runtime.ordering import Stream

is_handle("musaGraph_t", Graph)
is_handle("musaGraphNode_t", Node)


@handles("musaStreamBeginCapture")
def _begin(session: Session, stream: Stream, mode: str) -> None:
    session.captures.begin(stream, mode)


@handles("musaStreamEndCapture")
def _end(session: Session, stream: Stream) -> Graph:
    return session.captures.end(stream)


@handles("musaStreamIsCapturing")
def _status(session: Session, stream: Stream) -> str:
    if capture := session.captures.for_query(stream):
        return f"musaStreamCaptureStatus{'Invalidated' if capture.is_invalid else 'Active'}"
    return "musaStreamCaptureStatusNone"


@handles("musaStreamGetCaptureInfo", "musaStreamGetCaptureInfo_v2")
def _info(session: Session, stream: Stream) -> Results:
    results, capture = Results(status=_status(session, stream)), session.captures.for_query(stream)
    if capture and not capture.is_invalid:
        tails = capture.tails[stream]
        nodes = values.pack_array(session, "musaGraphNode_t", tails)
        data = nodes + bytes(len(tails) * layout_of("musaGraphEdgeData").size)
        # Each stream's array stays valid while the others are asked about.
        address = session.handles.lend((capture, stream), len(data), "dependencies").base
        session.channel.write(address, data)
        results.update(id=capture.number, graph=capture.graph, count=len(tails))
        results.update(dependencies=address, edge_data=address + len(nodes))
    return results


@handles("musaStreamUpdateCaptureDependencies")
def _depend(session: Session, stream: Stream, nodes: list[Node], flags: Flags) -> None:
    if (capture := session.captures.for_work(stream)) is None:
        raise Refusal("IllegalState")
    capture.graph.require_own(nodes)
    if "musaStreamSetCaptureDependencies" in flags:
        capture.tails[stream] = []
    capture.depend(stream, nodes)


@handles("musaThreadExchangeStreamCaptureMode")
def _exchange_mode(session: Session, mode: int) -> None:
    wanted = values.read(session, "musaStreamCaptureMode", mode)
    values.write(session, "musaStreamCaptureMode", mode, session.thread.capture_mode)
    session.thread.capture_mode = wanted
