"""The streams whose work goes into a graph, and the calls that are illegal meanwhile."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from weakref import WeakKeyDictionary

from musair.musart.context import CallContext
from musair.musart.errors import Refusal, require
from musair.musart.graphs import Graph, Node
from musair.musart.state import ProgramEvent
from musair.runtime.ordering import Mark, Stream
from musair.support.graphs import reachable

_GLOBAL, _RELAXED = "musaStreamCaptureModeGlobal", "musaStreamCaptureModeRelaxed"
# Why a `<<<...>>>` can fail.
_MESSAGES = {
    "StreamCaptureImplicit": (
        "the launch is in the default stream, which cannot be used while a blocking stream is "
        "being captured; name the capturing stream"
    ),
    "StreamCaptureInvalidated": "the launch is in a capture that an earlier call has invalidated",
}


class Capture:
    def __init__(self, number: int, origin: Stream, mode: str, thread: int) -> None:
        self.number, self.origin, self.mode, self.thread = number, origin, mode, thread
        self.graph = Graph()
        self.graph.is_owned = True
        # For each stream that takes part, what its next node will depend on.
        self.tails: dict[Stream, list[Node]] = {origin: []}
        self.is_invalid = self.has_ended = False

    def add(self, stream: Stream, node: Node) -> None:
        self.tails[stream] = [self.graph.add(node, self.tails[stream])]

    def depend(self, stream: Stream, nodes: Iterable[Node]) -> None:
        self.tails[stream] = list(dict.fromkeys([*self.tails.get(stream, ()), *nodes]))

    def is_joined(self) -> bool:
        joined = set(reachable(self.tails[self.origin], lambda node: node.dependencies))
        return all(joined.issuperset(each) for each in self.tails.values())


def _invalidate(captures: Iterable[Capture], code: str) -> None:
    """Refuses the call, if there are any."""
    found = list(captures)
    for each in found:
        each.is_invalid = True
    require(not found, code, _MESSAGES.get(code, ""))


class Captures:
    def __init__(self, session: CallContext) -> None:
        self._session = session
        self._numbers = count(1)
        self._by_stream: dict[Stream, Capture] = {}
        # Events that were last recorded in a capture, with the nodes that they stand for there.
        # A real record gives an event a new mark, and so ends that.
        self._recorded = WeakKeyDictionary[Mark, tuple[Capture, list[Node]]]()

    def __bool__(self) -> bool:
        return bool(self._by_stream)

    def _is_legacy(self, stream: Stream) -> bool:
        return stream is self._session.runtime.streams.defaults[stream.device]

    def _blocking(self, stream: Stream) -> list[Capture]:
        """Those that a use of the legacy stream would have to wait for."""
        others = self._by_stream.items() if self._is_legacy(stream) else ()
        return [each for s, each in others if s.is_blocking and s.device == stream.device]

    def is_building(self, graph: Graph) -> bool:
        return any(each.graph is graph for each in self._by_stream.values())

    def for_query(self, stream: Stream) -> Capture | None:
        require(not self._blocking(stream), "StreamCaptureImplicit")
        return self._by_stream.get(stream)

    def for_work(self, stream: Stream) -> Capture | None:
        """The capture that takes a stream's work, if any does."""
        if not self._by_stream:
            return None
        _invalidate(self._blocking(stream), "StreamCaptureImplicit")
        capture = self._by_stream.get(stream)
        _invalidate([capture] if capture and capture.is_invalid else [], "StreamCaptureInvalidated")
        return capture

    def require_none(self, stream: Stream) -> None:
        """For a call that a graph has no node for, such as a wait."""
        if capture := self.for_work(stream):
            _invalidate([capture], "StreamCaptureUnsupported")

    def require_none_on(self, device: int) -> None:
        found = (each for stream, each in self._by_stream.items() if stream.device == device)
        _invalidate(found, "StreamCaptureUnsupported")

    def record(self, event: ProgramEvent, capture: Capture, stream: Stream) -> None:
        self._recorded[event.mark] = capture, list(capture.tails[stream])

    def require_real(self, event: ProgramEvent) -> None:
        """A captured event stands for no work that runs, even when its capture has ended."""
        if event.mark in self._recorded:
            _invalidate([self._recorded[event.mark][0]], "CapturedEvent")

    def check_unsafe_call(self) -> None:
        """For a call that the graph would not repeat, though its work may rely on it."""
        if not self._by_stream or (thread := self._session.thread).capture_mode == _RELAXED:
            return

        def forbids(capture: Capture) -> bool:
            if capture.thread == thread.number:
                return capture.mode != _RELAXED
            return capture.mode == thread.capture_mode == _GLOBAL

        _invalidate(filter(forbids, self._by_stream.values()), "StreamCaptureUnsupported")

    def begin(self, stream: Stream, mode: str) -> None:
        require(not self._is_legacy(stream), "StreamCaptureUnsupported")
        require(stream not in self._by_stream, "IllegalState")
        thread = self._session.thread.number
        self._by_stream[stream] = Capture(next(self._numbers), stream, mode, thread)

    def wait(self, stream: Stream, event: ProgramEvent) -> bool:
        """Forks or joins. False if this is an ordinary wait, which has to do with no capture."""
        own = self.for_work(stream)
        other, nodes = self._recorded.get(event.mark, (None, []))
        if other is None:
            # An event that was never recorded stands for no work.
            _invalidate([own] if own and event.task else [], "StreamCaptureIsolation")
            return own is not None
        require(not other.has_ended, "CapturedEvent")
        require(not other.is_invalid, "StreamCaptureInvalidated")
        _invalidate([other] if self._is_legacy(stream) else [], "StreamCaptureImplicit")
        _invalidate([own, other] if own and own is not other else [], "StreamCaptureMerge")
        self._by_stream[stream] = other
        other.depend(stream, nodes)
        return True

    def end(self, stream: Stream) -> Graph:
        if (capture := self._by_stream.get(stream)) is None:
            raise Refusal("IllegalState")
        _invalidate([] if stream is capture.origin else [capture], "StreamCaptureUnmatched")
        is_own = capture.mode == _RELAXED or capture.thread == self._session.thread.number
        problems = {
            "StreamCaptureWrongThread": not is_own,
            "StreamCaptureInvalidated": capture.is_invalid,
            "StreamCaptureUnjoined": not capture.is_joined(),
        }
        self._close(capture)
        for code, is_present in problems.items():
            if is_present:
                capture.graph.destroy(self._session.handles)
                raise Refusal(code)
        capture.graph.is_owned = False
        return capture.graph

    def _close(self, capture: Capture) -> None:
        for stream in capture.tails:
            self._by_stream.pop(stream, None)
            self._session.handles.forget((capture, stream))
        capture.has_ended, capture.tails = True, {}

    def drop(self, stream: Stream) -> None:
        """The stream is destroyed. What it has captured must still be joined."""
        capture = self._by_stream.pop(stream, None)
        if capture and stream is capture.origin:
            self._close(capture)
            capture.graph.destroy(self._session.handles)
