"""What every part of a call works with: the program's devices, threads, streams and handles."""

from __future__ import annotations

from musair.musart.callbacks import Callbacks
from musair.musart.channel import Call, Channel
from musair.musart.device_code import DeviceCode, PassesFor
from musair.musart.errors import Refusal
from musair.musart.handles import Handles
from musair.musart.program_device import ProgramDevice
from musair.musart.program_pools import Pools
from musair.musart.repeats import Repeat
from musair.musart.state import DeviceState, Function, HostThread
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Stream

_NULL, _LEGACY, _PER_THREAD = range(3)


class CallContext:
    def __init__(self, channel: Channel, options: RunOptions, passes: PassesFor) -> None:
        self.channel = channel
        self.code = DeviceCode(channel, passes, shows_progress=options.shows_progress)
        self.call = Call("", "", None, 0, ())
        self.runtime = ProgramDevice(channel, options)
        self.repeats = self.runtime.repeats
        # What the present call would do if it came again, if that is known.
        self.again: Repeat | None = None
        self.mirrors = self.runtime.transfers.mirrors
        self.callbacks = Callbacks(channel, self.runtime)
        self.handles = Handles(self.runtime)
        self.pools = Pools(self.runtime.device_count)
        self.devices = [DeviceState() for _ in range(self.runtime.device_count)]
        self.threads: dict[int, HostThread] = {}
        # The kernels that have been used, by their stand-ins.
        self.functions: dict[int, Function] = {}
        # Until a thread has chosen another device than the first, calls need not look for one.
        self.uses_several_devices = False

    @property
    def thread(self) -> HostThread:
        """The one that makes the call."""
        if (number := self.call.thread) not in self.threads:
            self.threads[number] = HostThread(number)
        return self.threads[number]

    @property
    def device(self) -> DeviceState:
        return self.devices[self.runtime.device]

    def create_stream(self, *, blocking: bool, name: str | None = None) -> Stream:
        stream = self.runtime.create_stream(blocking=blocking, name=name)
        if self.device.peer_copy:
            self.runtime.wait_for_event(self.device.peer_copy, stream)
        return stream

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
