"""The MUSA runtime: what host code calls, whether it is IR or C++."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, Protocol

import numpy as np

from musair.diagnostics import Fault, FaultKind, Note, Position
from musair.dialects import musa
from musair.dialects.musa import Direction, Space
from musair.hardware import descriptors
from musair.hardware.properties import DEVICE_PROPERTIES
from musair.hardware.targets import Target
from musair.runtime.arrays import as_bytes
from musair.runtime.image import Extents, Image, Kernel
from musair.runtime.memory import AddressSpace, Allocation, Source, is_foreign
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Event, Stream, Work
from musair.runtime.reporter import Reporter
from musair.runtime.streams import Streams
from musair.runtime.transfers import ForeignMemory, Transfers
from musair.upstream.constants import constant_array
from musair.upstream.locations import position_of


class ApiError(Fault):
    """A call that the real runtime would refuse with an error code. In IR it is a fault.

    `code` is the name of that code after `musaError`.
    """

    def __init__(self, code: str, kind: FaultKind, message: str, position: Position | None) -> None:
        super().__init__(kind, message, position)
        self.code = code


@dataclass
class Launch:
    """`arguments` holds the bytes of each parameter."""

    kernel: Kernel
    grid: Extents
    block: Extents
    dynamic_shared_bytes: int
    arguments: Sequence[bytes]
    runtime: Runtime
    work: Work
    # Whether all its blocks are resident at once, so that they may meet at a grid barrier.
    is_cooperative: bool = False
    # The widest scope to which one of its threads has released its writes. The checker sets it.
    released_to: musa.Scope | None = None
    # What the engine adds to the launch's statistics.
    counters: dict[str, int] = field(default_factory=dict)

    @property
    def threads(self) -> int:
        return prod(self.block)

    @property
    def blocks(self) -> int:
        return prod(self.grid)

    @property
    def shared_bytes(self) -> int:
        return self.kernel.layouts[Space.SHARED].total_bytes(self.dynamic_shared_bytes)

    def statistics(self, cpu_seconds: float) -> dict[str, Any]:
        return {
            "kernel": self.kernel.name,
            "grid": list(self.grid),
            "block": list(self.block),
            "shared_bytes": self.shared_bytes,
            "cpu_seconds": cpu_seconds,
            **self.counters,
        }


class Engine(Protocol):
    def prepare(self, launch: Launch) -> None:
        """Does any compilation, which is not counted in the launch's time."""

    def run(self, launch: Launch) -> Iterator[Fault | None]:
        """Runs the launch to its end, or raises a `Fault`. It pauses while its threads poll.

        If they are stuck until someone else writes memory, it yields the deadlock that this is
        otherwise. If they are still busy, it yields None.
        """


class Runtime:
    """The state of one run. Callers set `position` to their source line before each call.

    A `stream` of None is the current device's default stream.
    """

    # How many blocks can have started and not finished, and so can wait for one another.
    resident_blocks = 1024

    def __init__(
        self,
        target: Target,
        engine: Engine,
        options: RunOptions,
        *,
        device_count: int = 1,
        foreign: ForeignMemory | None = None,
        reporter: Reporter | None = None,
    ) -> None:
        self.target = target
        self.engine = engine
        self.options = options
        self.reporter = reporter or Reporter(options)
        self.device_count = device_count
        self.device = 0
        # Pairs (device, owner) for which kernels may reach another device's memory.
        self.peers: set[tuple[int, int]] = set()
        self.position: Position | None = None
        self.deadline = None if options.timeout is None else time.monotonic() + options.timeout
        self.memory = AddressSpace(tracks_undefined=options.check)
        self.streams = Streams(device_count, self.reporter, check=options.check)
        self.transfers = Transfers(self.memory, self.streams, foreign)
        self.launches: list[dict[str, Any]] = []
        self.allocated_bytes = [0] * device_count
        self._kernel_seconds = 0.0
        self._symbols: dict[tuple[Image, str, int], Allocation] = {}

    def _refuse(self, code: str, message: str) -> ApiError:
        return ApiError(code, FaultKind.INVALID_ACCESS, message, self.position)

    def set_device(self, device: int) -> None:
        if not 0 <= device < self.device_count:
            message = f"there is no device {device}; the device count is {self.device_count}"
            raise self._refuse("InvalidDevice", message)
        self.device = device

    def is_remote(self, allocation: Allocation) -> bool:
        """Whether it is on another device, which the current one's kernels cannot reach."""
        is_per_device = allocation.space is not Space.HOST and not is_foreign(allocation.base)
        owners = self.device, allocation.device
        return is_per_device and self.device != allocation.device and owners not in self.peers

    def device_property(self, key: str) -> int:
        return DEVICE_PROPERTIES[key].of(self.target)

    def malloc(
        self, size: int, name: str, *, source: Source = Source.MALLOC, element_bytes: int = 1
    ) -> Allocation:
        """Allocates undefined bytes: on the device, or for `PINNED` and `HOST`, on the host."""
        on_device = source is Source.MALLOC
        used = self.allocated_bytes[self.device] if on_device else 0
        room = self.device_property("global_bytes") - used
        try:
            if not 0 <= size <= room:
                raise MemoryError
            space = Space.GLOBAL if on_device else Space.HOST
            allocation = self.memory.allocate(name, space, size, source)
        except MemoryError:
            limit = "this machine has too little" if 0 <= size <= room else f"{room} are left"
            raise self._refuse(
                "MemoryAllocation", f"cannot allocate {size} bytes; {limit}"
            ) from None
        allocation.element_bytes, allocation.position = element_bytes, self.position
        allocation.device = self.device
        if on_device:
            self.allocated_bytes[self.device] += size
        return allocation

    def free(
        self,
        address: int,
        sources: Sequence[Source] = (Source.MALLOC, Source.MANAGED),
        *,
        waits: bool = True,
    ) -> None:
        """Frees an allocation that one of `sources` made. Null is ignored."""
        if address == 0:
            return
        allocation = self.memory.find(address)
        if allocation is None:
            message = f"free of address {address:#x}, which is not {sources[0].value}"
            raise Fault(FaultKind.INVALID_FREE, message, self.position)
        problems = {
            "a second time": allocation.is_freed,
            f"as {sources[0].value}, but it is {allocation.source.value}": (
                allocation.source not in sources
            ),
            f"through a pointer {address - allocation.base} bytes into it": (
                address != allocation.base
            ),
        }
        for problem, is_present in problems.items():
            if is_present:
                message = f"{allocation.describe()} is freed {problem}"
                notes, name = allocation.notes(), allocation.name
                raise Fault(FaultKind.INVALID_FREE, message, self.position, notes, buffer=name)
        if waits and allocation.source is not Source.HOST:
            self.streams.synchronize_device(allocation.device)
        if allocation.source is Source.MALLOC:
            self.allocated_bytes[allocation.device] -= allocation.size
        self.streams.forget(allocation)
        self.memory.release(allocation, self.position)

    def memcpy(
        self,
        direction: Direction,
        destination: int,
        source: int,
        size: int,
        *,
        stream: Stream | None = None,
        waits: bool = True,
    ) -> None:
        if size == 0:
            return
        to, of = self.transfers.sides(direction, destination, source, size, self.position)
        queue = self._live(stream)
        self.transfers.copy(self.streams.begin("a copy", queue), to, of, self.position)
        # A copy into pageable memory returns only when it has ended.
        if waits or to.is_pageable:
            self.streams.synchronize(queue)

    def memset(self, address: int, byte: int, size: int, *, stream: Stream | None = None) -> None:
        if size == 0:
            return
        to = self.transfers.span("a memset of", address, size, self.position, writes=True)
        if to.is_pageable:
            raise Fault(FaultKind.INVALID_ACCESS, "a memset of host memory", self.position)
        work = self.streams.begin("a memset", self._live(stream))
        self.transfers.write(work, to, np.full(size, byte & 0xFF, np.uint8), self.position)
        to.set_defined(None)

    def symbol(self, image: Image, name: str) -> Allocation:
        """The current device's instance of a `musa.symbol`."""
        key = image, name, self.device
        if key not in self._symbols:
            op = image.symbols[name]
            assert isinstance(op, musa.SymbolOp)
            if op.space is Space.SHARED:
                raise self._refuse("InvalidSymbol", f"the host cannot reach shared '@{name}'")
            data = np.zeros(op.size, np.uint8)
            if op.init is not None:
                data[:] = as_bytes(constant_array(op.init).ravel()).ravel()
            allocation = self._symbols[key] = self.memory.allocate(name, op.space, data)
            allocation.element_bytes = musa.size_of(op.type.element_type)
            allocation.position, allocation.device = position_of(op), self.device
            allocation.readonly = op.readonly is not None
            for offset, other, addend in op.relocations():
                address = self.symbol(image, other).base + addend
                data[offset : offset + 8] = list(address.to_bytes(8, "little"))
        return self._symbols[key]

    def encode_tensor(
        self,
        element: str,
        base: int,
        dims: Sequence[int],
        strides: Sequence[int],
        **options: int,
    ) -> bytes:
        """As `descriptors.encode_tensor`, with a warning for doubtful alignment."""
        encoded = descriptors.encode_tensor(element, base, dims, strides, **options)
        safe = descriptors.SAFE_GLOBAL_ALIGNMENT
        if any(each % safe for each in (base, *strides)):
            message = (
                f"a tensor's start and strides should be multiples of {safe} bytes, which some "
                f"vendor code demands; the start is {base % safe} past one, "
                f"and the strides are {list(strides)}"
            )
            self.reporter.doubt(Fault(FaultKind.MISALIGNED, message, self.position))
        return encoded

    def _live(self, stream: Stream | None) -> Stream:
        if stream is not None and stream.is_destroyed:
            raise self._refuse("InvalidResourceHandle", f"{stream.name} has been destroyed")
        return stream or self.streams.defaults[self.device]

    def _live_event(self, event: Event) -> Event:
        if event.is_destroyed:
            raise self._refuse("InvalidResourceHandle", "the event has been destroyed")
        return event

    def create_stream(self, *, blocking: bool = True) -> Stream:
        return self.streams.create(self.device, blocking=blocking)

    def destroy(self, handle: Stream | Event) -> None:
        if isinstance(handle, Stream):
            self.streams.destroy(self._live(handle))
        else:
            self._live_event(handle).is_destroyed = True

    def record_event(self, event: Event, stream: Stream | None = None) -> None:
        self.streams.record(self._live_event(event), self._live(stream))
        event.seconds = self._kernel_seconds

    def wait_for_event(self, event: Event, stream: Stream | None = None) -> None:
        self.streams.wait(self._live(stream), self._live_event(event))

    def synchronize(self, waited: Stream | Event | None) -> None:
        live = self._live_event(waited) if isinstance(waited, Event) else self._live(waited)
        self.streams.synchronize(live)

    def synchronize_device(self) -> None:
        self.streams.synchronize_device(self.device)

    def launch(
        self,
        kernel: Kernel,
        grid: Extents,
        block: Extents,
        arguments: Sequence[bytes],
        *,
        shared: int = 0,
        stream: Stream | None = None,
        is_cooperative: bool = False,
    ) -> None:
        queue = self._live(stream)
        problem = kernel.launch_problem(self.target, grid, block, shared)
        if queue.device != self.device:
            problem = f"a stream of device {queue.device} while device {self.device} is current"
        if problem:
            message = f"'{kernel.name}' is launched with {problem}"
            raise ApiError("InvalidConfiguration", FaultKind.INVALID_LAUNCH, message, self.position)
        work = self.streams.begin(f"kernel '{kernel.name}'", queue)
        launch = Launch(kernel, grid, block, shared, arguments, self, work, is_cooperative)
        notes = []
        if self.position and kernel.op.sym_name.data in kernel.image.launched_from_several_places:
            notes.append(Note(f"'{kernel.name}' was launched here", self.position))
        with self.reporter.guard(notes):
            self.engine.prepare(launch)
            start = time.process_time()
            for stall in filter(None, self.engine.run(launch)):
                raise stall
        seconds = time.process_time() - start
        self._kernel_seconds += seconds
        if self.options.keeps_statistics:
            self.launches.append(launch.statistics(seconds))
