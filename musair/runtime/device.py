"""The MUSA runtime: what host code calls, whether it is IR or C++."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import prod
from typing import Any, Protocol

import numpy as np

from musair.diagnostics import Fault, FaultKind, Note
from musair.dialects import musa
from musair.dialects.musa import Direction, Space
from musair.hardware import descriptors
from musair.hardware.properties import DEVICE_PROPERTIES
from musair.hardware.targets import Target
from musair.runtime.abandoned import define_reachable
from musair.runtime.arrays import as_bytes
from musair.runtime.backlog import Steps
from musair.runtime.errors import ApiError
from musair.runtime.image import Extents, Image, Kernel
from musair.runtime.memory import SEEN_BY_HOST, Allocation, Source, is_foreign
from musair.runtime.mirrors import ForeignMemory
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Stream, Work
from musair.runtime.queues import Queues, at_once
from musair.runtime.reporter import Reporter
from musair.runtime.transfers import ONE_ROW, CallMode, Rows, Transfers
from musair.upstream.constants import constant_array
from musair.upstream.locations import position_of

# A kernel that keeps polling runs this long before its launch returns, then this long at a time.
_FIRST_TURN_SECONDS, _TURN_SECONDS = 2.0, 0.05
_ON_DEVICE = (Source.MALLOC, Source.MANAGED)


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


class Runtime(Queues):
    """The state of one run."""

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
        super().__init__(options, reporter or Reporter(options), device_count)
        self.target = target
        self.engine = engine
        # Pairs (device, owner) for which kernels may reach another device's memory.
        self.peers: set[tuple[int, int]] = set()
        self.deadline = None if options.timeout is None else time.monotonic() + options.timeout
        self.transfers = Transfers(self, foreign)
        self.launches: list[dict[str, Any]] = []
        self.allocated_bytes = [0] * device_count
        self._symbols: dict[tuple[Image, str, int], Allocation] = {}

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

    def _to_free(self, address: int, sources: Sequence[Source]) -> Allocation:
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
        return allocation

    def discard(self, allocation: Allocation) -> None:
        """Frees it, with no check and no wait."""
        if allocation.source is Source.MALLOC:
            self.allocated_bytes[allocation.device] -= allocation.size
        self.streams.forget(allocation)
        self.memory.release(allocation, self.position)

    def free(
        self, address: int, sources: Sequence[Source] = _ON_DEVICE, *, waits: bool = True
    ) -> None:
        """Frees an allocation that one of `sources` made. Null is ignored."""
        if address == 0:
            return
        allocation = self._to_free(address, sources)
        if waits and allocation.source is not Source.HOST:
            if allocation.source in SEEN_BY_HOST:
                self.finish_work()
                for device in range(self.device_count):
                    self.synchronize_device(device)
            elif not allocation.is_pooled:
                self.synchronize_device(allocation.device)
            self.streams.free(self.streams.host_work(), allocation, self.position)
        self.discard(allocation)

    def allocate_in_stream(self, allocation: Allocation, stream: Stream | None) -> None:
        """Makes an allocation exist only for what comes after this point of a stream."""
        queue, allocation.is_pooled = self._live(stream), True

        def allocate() -> None:
            work = self.streams.begin("a call", queue)
            self.streams.allocate(work, allocation, self.position)

        self.submit(queue, at_once(allocate))

    def free_in_stream(self, address: int, stream: Stream | None) -> None:
        queue = self._live(stream)

        def free() -> None:
            allocation = self._to_free(address, _ON_DEVICE)
            self.streams.free(self.streams.begin("a free", queue), allocation, self.position)
            self.discard(allocation)

        if address:
            self.submit(queue, at_once(free))

    def report_leaks(self) -> None:
        """Under `leak_check`, one fault for each line whose device memory is still allocated."""
        if not self.options.leak_check:
            return
        leaks = defaultdict(list)
        for each in (*self.memory.live.values(), *self.memory.adopted):
            is_variable = each in self.transfers.mirrors.addresses
            if each.source in _ON_DEVICE and not each.is_freed and not is_variable:
                leaks[each.position].append(each)
        for position, (first, *others) in leaks.items():
            message = f"{first.describe()} is never freed"
            if others:
                total = sum(each.size for each in others)
                message += f", and nor are {len(others)} more from here, of {total} bytes in all"
            self.reporter.report(Fault(FaultKind.LEAK, message, position, buffer=first.name))

    def memcpy(
        self,
        direction: Direction,
        destination: int,
        source: int,
        size: int,
        *,
        rows: Rows = ONE_ROW,
        stream: Stream | None = None,
        mode: CallMode = CallMode.BLOCKING,
    ) -> None:
        if size and rows.height:
            ends = destination, source
            self.transfers.copy(direction, ends, size, rows, self._live(stream), mode)

    def memset(
        self,
        address: int,
        pattern: bytes,
        size: int,
        *,
        rows: Rows = ONE_ROW,
        stream: Stream | None = None,
        mode: CallMode = CallMode.BLOCKING,
    ) -> None:
        """Repeats `pattern` over `size` bytes of each row."""
        if size and rows.height:
            self.transfers.fill(address, pattern, size, rows, self._live(stream), mode)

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
        work = Work(f"kernel '{kernel.name}'", queue, 0)
        launch = Launch(kernel, grid, block, shared, arguments, self, work, is_cooperative)
        notes = []
        if self.position and kernel.op.sym_name.data in kernel.image.launched_from_several_places:
            notes.append(Note(f"'{kernel.name}' was launched here", self.position))
        self.submit(queue, self._run(launch, queue), notes=notes)

    def _may_be_released(self, launch: Launch) -> bool:
        """Whether a kernel that is busy polling may be waiting for the host or another stream."""
        is_observed = self.options.check and self.options.engine == "interpreter"
        return not is_observed or self.streams.has_polled(launch.work)

    def _run(self, launch: Launch, stream: Stream) -> Steps:
        try:
            yield from self._turns(launch, stream)
        except Fault:
            if self.options.keep_going:
                define_reachable(self.memory, launch.arguments)
            raise

    def _turns(self, launch: Launch, stream: Stream) -> Steps:
        self.engine.prepare(launch)
        pauses, seconds = self.engine.run(launch), 0.0
        for turn in count():
            # Each turn is new work, of which the host cannot have heard.
            launch.work = self.streams.begin(launch.work.description, stream)
            launch.work.launched_at = self.position
            launch.work.has_waited, start = turn > 0, time.process_time()
            end, stalls = start + (_TURN_SECONDS if turn else _FIRST_TURN_SECONDS), []
            with self.transfers.mirrors.in_step():
                for stall in pauses:
                    if stall or (time.process_time() > end and self._may_be_released(launch)):
                        stalls = [stall]
                        break
            launch.work.released_to = launch.released_to
            seconds += time.process_time() - start
            if not stalls:
                break
            yield from stalls
        if self.options.keeps_statistics:
            self.launches.append(launch.statistics(seconds))
