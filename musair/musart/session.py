"""The state of one run of a C++ program, and the table of the calls that it can make."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from musair.cpp.toolchain import INCLUDE
from musair.diagnostics import Fault, FaultKind
from musair.dialects.musa import SymbolOp
from musair.driver.device import Device
from musair.driver.passes import PassManager
from musair.hardware.targets import TARGETS
from musair.musart.callbacks import Callbacks
from musair.musart.channel import ASK_AGAIN, Call, Channel
from musair.musart.device_code import DeviceCode, ProgramImage
from musair.musart.host_accesses import HostAccesses
from musair.musart.host_memory import Arena
from musair.musart.waiting import MustWait
from musair.runtime.abandoned import define_reachable
from musair.runtime.errors import ApiError
from musair.runtime.image import Image
from musair.runtime.memory import Allocation, Source, is_foreign
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Stream
from musair.runtime.queues import Event
from musair.upstream.locations import position_of

_Handler = TypeVar("_Handler", bound=Callable[..., int | None])
_T = TypeVar("_T")

# Each takes the session and the call's words, and gives its result unless that is 0.
HANDLERS: dict[str, Callable[..., int | None]] = {}
ERROR_CODES = {
    name: int(code)
    for name, code in re.findall(
        r"musaError(\w+), (\d+)", (INCLUDE / "musair/errors.def").read_text()
    )
}
# Null, musaStreamLegacy and musaStreamPerThread.
_DEFAULT_STREAMS = (0, 1, 2)


Work = Callable[[Stream], None]


def handles(*names: str) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


@dataclass(eq=False)
class Graph:
    """Work that was captured from streams. It is replayed in order, in one stream."""

    work: list[Work] = field(default_factory=list)


class _ProgramDevice(Device):
    """Each kernel has an image of its own, yet a program's variables exist once."""

    def __init__(self, channel: Channel, options: RunOptions) -> None:
        super().__init__(options=options, foreign=channel)
        self.arena = Arena(channel, self.memory)

    def discard(self, allocation: Allocation) -> None:
        super().discard(allocation)
        if is_foreign(allocation.base):
            self.arena.release(allocation)

    def keep_waiting(self, deadlock: Fault | None) -> None:
        raise MustWait(deadlock)

    def symbol(self, image: Image, name: str) -> Allocation:
        op = image.symbols[name]
        if isinstance(image, ProgramImage) and isinstance(op, SymbolOp):
            common = image.program.variables
            if name in common.symbols:
                allocation = super().symbol(common, name)
                allocation.position = allocation.position or position_of(op)
                return allocation
        return super().symbol(image, name)

    def move_to_host(self, image: Image, name: str, address: int) -> Allocation:
        """Gives a `__managed__` variable the address that it has on the host."""
        key, initial = (image, name, self.device), self.symbol(image, name)
        self._symbols[key] = self.memory.adopt(name, address, initial.data, Source.MANAGED)
        self._symbols[key].element_bytes = initial.element_bytes
        return self._symbols[key]


class Session:
    def __init__(self, channel: Channel, options: RunOptions, passes: PassManager) -> None:
        self.channel = channel
        self.code = DeviceCode(channel, passes)
        self.call = Call("", "", None, 0, ())
        self.last_errors: dict[int, int] = {}
        # For each thread, a `<<<...>>>` that failed, of which it has not asked.
        self.unfetched: dict[int, Fault] = {}
        # What the program has set, to be given back when it asks.
        self.settings: dict[object, int] = {}
        self.captures: dict[Stream | Event, Graph] = {}
        self.runtime = _ProgramDevice(channel, options)
        self.mirrors = self.runtime.transfers.mirrors
        self.callbacks = Callbacks(channel, self.runtime)
        self.accesses = HostAccesses(channel, self.runtime)
        self._objects: dict[int, object] = {}
        self._handles = count(0x1000, 0x10)

    def serve(self, call: Call) -> int:
        """Gives the call's result or `ASK_AGAIN`, or raises the fault that ends the run."""
        self.call = call
        if self.code.read_bundles():
            # A static constructor may make calls before its file's device code is registered.
            self.runtime.target = TARGETS[min(self.code.targets)]
            self._share_managed_variables()
        self.runtime.position = call.position
        self.accesses.follow_flags(call.thread)
        try:
            with self.runtime.reporter.guard(survivable=call.name != "crash") as outcome:
                result = self._handle(call)
        except MustWait as wait:
            self.callbacks.hurry()
            wait.raise_if_hopeless(call, self.channel)
            return ASK_AGAIN
        if outcome.is_abandoned:
            define_reachable(self.runtime.memory, [struct.pack(f"{len(call.words)}q", *call.words)])
            # An error code would make a program that checks its calls stop.
            return 0
        return result

    def _handle(self, call: Call) -> int:
        try:
            return HANDLERS[call.name](self, *call.words) or 0
        except ApiError as error:
            self.last_errors[call.thread] = code = ERROR_CODES[error.code]
            if call.name == "launch":
                self.unfetched.setdefault(call.thread, error)
            return code

    def _share_managed_variables(self) -> None:
        for address, program, symbol in self.code.managed_variables():
            if not self.mirrors.within(address, address + 1):
                name = program.importer.names[symbol]
                variable = self.runtime.move_to_host(program.variables, name, address)
                self.channel.write(address, variable.data)
                self.mirrors.add(variable, address)
                self.mirrors.mapped.add(variable)

    def refuse(self, code: str, message: str = "") -> ApiError:
        """`code` is an error's name after `musaError`. Only a launch shows its `message`."""
        return ApiError(code, FaultKind.INVALID_LAUNCH, message, self.call.position)

    def put(self, address: int, format: str, *values: float | bytes) -> None:
        """Writes a result through one of the call's pointers."""
        if not address:
            raise self.refuse("InvalidValue")
        self.channel.write(address, struct.pack(format, *values))

    def put_handle(self, address: int, object: object) -> int:
        self.put(address, "q", handle := next(self._handles))
        self._objects[handle] = object
        return handle

    def object(self, handle: int, kind: type[_T]) -> _T:
        found = self._objects.get(handle)
        if not isinstance(found, kind):
            what = f"a {kind.__name__.lower()} that was never created, or has been destroyed"
            raise self.refuse("InvalidResourceHandle", f"the launch names {what}")
        return found

    def forget(self, handle: int) -> None:
        self.settings.pop(self._objects.pop(handle), None)

    def stream(self, handle: int) -> Stream:
        if handle in _DEFAULT_STREAMS:
            return self.runtime.streams.defaults[self.runtime.device]
        return self.object(handle, Stream)

    def issue(self, handle: int, work: Work) -> None:
        """Does the work in a stream, unless that stream is being captured."""
        stream, position = self.stream(handle), self.call.position

        def run(where: Stream) -> None:
            self.runtime.position = self.channel.position = position
            work(where)

        if stream in self.captures:
            self.captures[stream].work.append(run)
        else:
            run(stream)
