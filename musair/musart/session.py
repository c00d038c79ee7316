"""The state of one run of a C++ program."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from musair.diagnostics import Fault
from musair.musart.captures import Captures
from musair.musart.channel import Channel
from musair.musart.context import CallContext
from musair.musart.device_code import PassesFor
from musair.musart.graphs import Node
from musair.musart.host_accesses import HostAccesses
from musair.musart.operations import Operation
from musair.musart.state import ProgramEvent
from musair.musart.values import Flags, decodes, is_handle
from musair.runtime.memory import Allocation
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Stream
from musair.runtime.transfers import CallMode


class Session(CallContext):
    def __init__(self, channel: Channel, options: RunOptions, passes: PassesFor) -> None:
        super().__init__(channel, options, passes)
        self.captures = Captures(self)
        # For each thread, a `<<<...>>>` that failed, of which it has not asked.
        self.unfetched: dict[int, Fault] = {}
        self.accesses = HostAccesses(channel, self.runtime)
        # Their streams go at the next call, since only then does the program answer requests.
        self.ended_threads: list[int] = []
        self.pinned_flags: WeakKeyDictionary[Allocation, Flags] = WeakKeyDictionary()

    def end_thread(self, number: int) -> None:
        if thread := self.threads.pop(number, None):
            for stream in thread.streams.values():
                self.destroy_stream(stream)

    def destroy_stream(self, stream: Stream) -> None:
        self.captures.drop(stream)
        self.runtime.destroy(stream)
        self.handles.forget(stream)

    def node(self, operation: Operation, device: int | None = None) -> Node:
        """One that stands at this call, and is in no graph yet."""
        return Node(
            operation, self.call.position, self.runtime.device if device is None else device
        )

    def issue(self, stream: Stream, operation: Operation) -> None:
        """Does the work in a stream, unless that stream is being captured."""
        if capture := self.captures.for_work(stream):
            capture.add(stream, self.node(operation, stream.device))
        else:
            operation.run(self, stream, CallMode.ASYNC)


@decodes("Device")
def _device(session: CallContext, number: int) -> int | None:
    return number if 0 <= number < session.runtime.device_count else None


decodes("musaStream_t")(CallContext.stream)
is_handle("musaEvent_t", ProgramEvent)
