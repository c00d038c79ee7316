"""The MUSA runtime: what host code calls, whether it is IR or C++."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from musair.diagnostics import Fault, FaultKind, Note
from musair.dialects import musa
from musair.dialects.hints import PRINT_LOCK
from musair.dialects.musa import Direction, Space
from musair.hardware import descriptors
from musair.hardware.targets import Target
from musair.runtime.abandoned import define_reachable
from musair.runtime.allocator import Allocator
from musair.runtime.arrays import Array, as_bytes
from musair.runtime.backlog import Steps
from musair.runtime.errors import ApiError
from musair.runtime.image import Extents, Image, Kernel
from musair.runtime.memory import Allocation
from musair.runtime.mirrors import ForeignMemory, Mirrors
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Stream, Work
from musair.runtime.reporter import Reporter
from musair.runtime.transfers import ONE_ROW, CallMode, Rows, Transfers
from musair.upstream.constants import constant_array
from musair.upstream.locations import position_of

if TYPE_CHECKING:
    from musair.runtime.launch_events import LaunchListeners

# A kernel that polls runs on for this long before its launch returns, then this long at a time.
_FIRST_TURN_SECONDS, _TURN_SECONDS = 2.0, 0.05


@dataclass(slots=True)
class Launch:
    """`arguments` holds the bytes of each parameter."""

    kernel: Kernel
    grid: Extents
    block: Extents
    dynamic_shared_bytes: int
    arguments: Sequence[bytes]
    runtime: Runtime
    # Whether all its blocks are resident at once, so that they may meet at a grid barrier.
    is_cooperative: bool = False
    # Each turn is new work, of which the host cannot have heard.
    work: Work = field(init=False)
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
    def resident_blocks(self) -> int:
        """How many of its blocks can have started and not finished."""
        return max(self.runtime.resident_blocks, self.blocks if self.is_cooperative else 0)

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
    # Whether it tells the streams of each access that a kernel makes, when checks are on.
    observes_accesses: bool

    def run(self, launch: Launch) -> Iterator[Fault | None]:
        """Does any compilation, which is not counted in the launch's time, and gives its steps.

        Those run it to its end, or raise a `Fault`. They pause while its threads poll. If those are
        stuck until someone else writes memory, the pause is the deadlock that this is otherwise. If
        they are still busy, it is None.
        """


def _listeners_of(options: RunOptions, mirrors: Mirrors) -> LaunchListeners | None:
    if options.on_launch is None and options.save_buffers is None:
        return None
    from musair.runtime.launch_events import LaunchListeners
    from musair.runtime.saved_buffers import BufferSaver

    listeners = [] if options.on_launch is None else [options.on_launch]
    if options.save_buffers:
        listeners.append(BufferSaver(options.save_buffers))
    return LaunchListeners(listeners, mirrors)


class Runtime(Allocator):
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
        super().__init__(target, options, reporter or Reporter(options), device_count)
        self.engine = engine
        self.sees_kernel_accesses = options.check and engine.observes_accesses
        self.deadline = None if options.timeout is None else time.monotonic() + options.timeout
        self.transfers = Transfers(self, foreign)
        self.launches: list[dict[str, Any]] = []
        self.listeners = _listeners_of(options, self.transfers.mirrors)
        self._symbols: dict[tuple[Image, str, int], Allocation] = {}

    def set_device(self, device: int) -> None:
        if not 0 <= device < self.device_count:
            message = f"there is no device {device}; the device count is {self.device_count}"
            raise self._refuse("InvalidDevice", message)
        self.device = device

    def report_leaks(self) -> None:
        """Under `leak_check`, one fault for each line whose device memory is still allocated."""
        if self.options.leak_check:
            self._report_leaks(self.transfers.mirrors.addresses)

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
            self.transfers.check_copy(direction, ends, size, rows, self._live(stream), mode)()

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
            self.transfers.check_fill(address, pattern, size, rows, self._live(stream), mode)()

    def symbol(self, image: Image, name: str) -> Allocation:
        """The current device's instance of a `musa.symbol`."""
        key = image, name, self.device
        if key not in self._symbols:
            op = image.symbols[name]
            assert isinstance(op, musa.SymbolOp)
            if op.space is Space.SHARED:
                raise self._refuse("InvalidSymbol", f"the host cannot reach shared '@{name}'")
            is_constant = op.readonly is not None and not any(op.relocations())
            if op.init is not None and is_constant and self.memory.may_share:
                data = image.initial_bytes(name, partial(constant_array, op.init))
            else:
                data = np.zeros(op.size, np.uint8)
            allocation = self._symbols[key] = self.memory.allocate(name, op.space, data)
            allocation.element_bytes = musa.size_of(op.type.element_type)
            allocation.position, allocation.device = position_of(op), self.device
            allocation.readonly = op.readonly is not None
            if data.flags.writeable:
                self._initialize(image, name, data)
        return self._symbols[key]

    def _initialize(self, image: Image, name: str, data: Array) -> None:
        """Writes a symbol's initial value over zeros."""
        op = image.symbols[name]
        assert isinstance(op, musa.SymbolOp)
        if op.init is not None:
            data[:] = as_bytes(constant_array(op.init).ravel()).ravel()
        for offset, other, addend in op.relocations():
            address = self.symbol(image, other).base + addend
            data[offset : offset + 8] = list(address.to_bytes(8, "little"))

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

    def check_launch(
        self, kernel: Kernel, grid: Extents, block: Extents, shared: int, stream: Stream | None
    ) -> None:
        code = "InvalidConfiguration"
        problem = kernel.launch_problem(self.target, grid, block, shared)
        if stream and stream.timeline.device != self.device:
            code = "InvalidResourceHandle"
            problem = f"a stream of device {stream.device} while device {self.device} is current"
        if problem:
            message = f"'{kernel.name}' is launched with {problem}"
            raise ApiError(code, FaultKind.INVALID_LAUNCH, message, self.position)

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
        op: musa.LaunchOp | None = None,
    ) -> None:
        queue = self._live(stream)
        self.check_launch(kernel, grid, block, shared, queue)
        self.start(Launch(kernel, grid, block, shared, arguments, self, is_cooperative), queue, op)

    def start(self, launch: Launch, stream: Stream, op: musa.LaunchOp | None = None) -> None:
        """For a launch that has been checked. `op` tells listeners what its pointers stand for."""
        notes: Sequence[Note] = ()
        if launch.kernel.is_launched_from_several_places and self.position:
            notes = [Note(f"'{launch.kernel.name}' was launched here", self.position)]
        steps = self._run(launch, stream)
        if self.listeners:
            steps = self.listeners.around(steps, launch, op)
        self.submit(stream, steps, (), notes)

    def _may_be_released(self, launch: Launch) -> bool:
        """Whether a kernel that is busy polling may be waiting for the host or another stream."""
        return not self.sees_kernel_accesses or self.streams.has_polled(launch.work)

    def _stop_sharing(self, launch: Launch) -> None:
        """Gives data of their own to the allocations that the launch may write."""
        memory, written = self.memory, self.memory.sharing
        if (numbers := launch.kernel.written_parameters) is not None:
            addresses = (int.from_bytes(launch.arguments[n][:8], "little") for n in numbers)
            written = written.intersection(map(memory.find, addresses))
        for allocation in list(written):
            memory.make_writable(allocation)

    def _run(self, launch: Launch, stream: Stream) -> Steps:
        is_timed, seconds, has_waited = self.options.keeps_statistics, 0.0, False
        if self.memory.sharing:
            self._stop_sharing(launch)
        try:
            pauses = self.engine.run(launch)
            while True:
                # This clock is a system call.
                start = time.process_time() if is_timed else 0
                stalls = self._launch_turn(launch, stream, pauses, has_waited)
                seconds += time.process_time() - start if is_timed else 0
                if not stalls:
                    break
                yield from stalls
                has_waited = True
        except Fault:
            # The run may go on, and a block that was printing has been cut short.
            if lock := self._symbols.get((launch.kernel.image, PRINT_LOCK, self.device)):
                lock.data.fill(0)
            if self.options.keep_going:
                define_reachable(self.memory, launch.arguments)
            raise
        if is_timed:
            self.launches.append(launch.statistics(seconds))

    def _launch_turn(
        self, launch: Launch, stream: Stream, pauses: Steps, has_waited: bool
    ) -> list[Fault | None]:
        """Gives the pause at which the turn ends, or nothing if the launch has ended."""
        launch.work = work = self.streams.begin(f"kernel '{launch.kernel.name}'", stream)
        work.launched_at, work.has_waited = self.position, has_waited
        mirrors = self.transfers.mirrors
        before, stalls = mirrors.begin_turn() if mirrors.mapped else None, []
        end = time.process_time() + _TURN_SECONDS if has_waited else 0
        for stall in pauses:
            end = end or time.process_time() + _FIRST_TURN_SECONDS
            if stall or (time.process_time() > end and self._may_be_released(launch)):
                stalls = [stall]
                break
        if before:
            mirrors.end_turn(before)
        work.released_to = launch.released_to
        return stalls
