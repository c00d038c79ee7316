"""The state of one run of a C++ program."""

from __future__ import annotations

import struct
from weakref import WeakKeyDictionary

from musair.diagnostics import Fault, Position
from musair.driver.passes import PassManager
from musair.hardware.targets import TARGETS
from musair.musart.call_sites import call_start
from musair.musart.callbacks import Callbacks
from musair.musart.captures import Captures
from musair.musart.channel import ASK_AGAIN, Call, Channel
from musair.musart.device_code import DeviceCode
from musair.musart.dispatch import LAUNCH, entry_for
from musair.musart.errors import ERROR_CODES, Refusal
from musair.musart.graphs import Node
from musair.musart.handles import Handles
from musair.musart.host_accesses import HostAccesses
from musair.musart.host_frames import position_in_frames
from musair.musart.operations import Operation
from musair.musart.program_device import ProgramDevice
from musair.musart.program_pools import Pools
from musair.musart.state import DeviceState, HostThread, ProgramEvent
from musair.musart.values import Flags, decodes, is_handle
from musair.musart.waiting import MustWait
from musair.runtime.abandoned import define_reachable
from musair.runtime.errors import ApiError
from musair.runtime.memory import Allocation
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Stream
from musair.runtime.transfers import CallMode

_NULL, _LEGACY, _PER_THREAD = range(3)


class Session:
    def __init__(self, channel: Channel, options: RunOptions, passes: PassManager) -> None:
        self.channel = channel
        self.code = DeviceCode(channel, passes)
        self.call = Call("", "", None, 0, ())
        # For each thread, a `<<<...>>>` that failed, of which it has not asked.
        self.unfetched: dict[int, Fault] = {}
        self.runtime = ProgramDevice(channel, options)
        self.mirrors = self.runtime.transfers.mirrors
        self.callbacks = Callbacks(channel, self.runtime)
        self.accesses = HostAccesses(channel, self.runtime)
        self.handles = Handles(self.runtime)
        self.captures = Captures(self)
        self.pools = Pools(self.runtime.device_count)
        self.devices = [DeviceState() for _ in range(self.runtime.device_count)]
        self.threads: dict[int, HostThread] = {}
        # Their streams go at the next call, since only then does the program answer requests.
        self.ended_threads: list[int] = []
        # Until a thread has chosen another device than the first, calls need not look for one.
        self.uses_several_devices = False
        self.pinned_flags: WeakKeyDictionary[Allocation, Flags] = WeakKeyDictionary()

    @property
    def thread(self) -> HostThread:
        """The one that makes the call."""
        if (number := self.call.thread) not in self.threads:
            self.threads[number] = HostThread(number)
        return self.threads[number]

    @property
    def device(self) -> DeviceState:
        return self.devices[self.runtime.device]

    def serve(self, call: Call) -> int:
        """Gives the call's result or `ASK_AGAIN`, or raises the fault that ends the run."""
        self.call = call
        if self.code.read_bundles():
            # A static constructor may make calls before its file's device code is registered.
            self.runtime.target = TARGETS[min(self.code.targets)]
            self._share_managed_variables()
        if (is_programs := call.name.startswith("musa")) and call.position:
            start = call_start(call.position, call.name.partition(".")[0])
            self.call = call = Call(call.name, call.text, start, *call[3:])
        elif call.name.startswith("musaMalloc") and self.runtime.options.leak_check:
            self.call = call = call._replace(position=self._find_caller())
        self.runtime.position = self.channel.position = call.position
        while self.ended_threads:
            self._end_thread(self.ended_threads.pop())
        self.accesses.follow_flags(call.thread)
        reporter = self.runtime.reporter
        reporter.locate = self._find_caller if is_programs and not call.position else None
        try:
            with reporter.guard(survivable=call.name != "crash") as outcome:
                result = self._handle(call)
        except MustWait as wait:
            wait.raise_if_hopeless(call, self.channel)
            return ASK_AGAIN
        finally:
            reporter.locate = None
        if outcome.is_abandoned:
            define_reachable(self.runtime.memory, [struct.pack(f"{len(call.words)}q", *call.words)])
            # An error code would make a program that checks its calls stop.
            return 0
        return result

    def _find_caller(self) -> Position | None:
        """A call from C, or through a pointer, does not say where it is."""
        return position_in_frames(self.channel.frames(), self.channel.program_id)

    def _handle(self, call: Call) -> int:
        try:
            return entry_for(call.name)(self, call.words) or 0
        except ApiError as error:
            # That work is not ready is an answer, and no error to be remembered.
            if error.code != "NotReady":
                self.thread.last_error = ERROR_CODES[error.code]
            if call.name == LAUNCH:
                error.position = call.position
                self.unfetched.setdefault(call.thread, error)
            return ERROR_CODES[error.code]

    def _share_managed_variables(self) -> None:
        for address, program, symbol in self.code.managed_variables():
            if not self.mirrors.within(address, address + 1):
                name = program.importer.names[symbol]
                self.runtime.move_to_host(program.variables, name, address)

    def _end_thread(self, number: int) -> None:
        if thread := self.threads.pop(number, None):
            for stream in thread.streams.values():
                self.destroy_stream(stream)

    def create_stream(self, *, blocking: bool, name: str | None = None) -> Stream:
        stream = self.runtime.create_stream(blocking=blocking, name=name)
        if self.device.peer_copy:
            self.runtime.wait_for_event(self.device.peer_copy, stream)
        return stream

    def destroy_stream(self, stream: Stream) -> None:
        self.captures.drop(stream)
        self.runtime.destroy(stream)
        self.handles.forget(stream)

    def streams_of(self, device: int) -> list[Stream]:
        """All but the legacy one."""
        own = (each.streams[device] for each in self.threads.values() if device in each.streams)
        return [*own, *(each for each in self.handles.all(Stream) if each.device == device)]

    def stream(self, handle: int = _NULL) -> Stream:
        device = self.runtime.device
        if handle == _NULL:
            handle = _PER_THREAD if self.call.is_per_thread else _LEGACY
        if handle == _LEGACY:
            return self.runtime.streams.defaults[device]
        if handle == _PER_THREAD:
            if device not in (streams := self.thread.streams):
                name = f"the per-thread stream of host thread {self.thread.number}"
                streams[device] = self.create_stream(blocking=True, name=name)
            return streams[device]
        if stream := self.handles.find(handle, Stream):
            return stream
        message = "the launch names a stream that was never created, or has been destroyed"
        raise Refusal("InvalidResourceHandle", message)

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
def _device(session: Session, number: int) -> int | None:
    return number if 0 <= number < session.runtime.device_count else None


decodes("musaStream_t")(Session.stream)
is_handle("musaEvent_t", ProgramEvent)
