"""The work that a stream or a graph's node can be given. Each holds a copy of its arguments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from musair.dialects.musa import Direction
from musair.musart.context import CallContext
from musair.musart.state import ProgramEvent
from musair.musart.values import Record
from musair.runtime.image import Extents, Kernel
from musair.runtime.memory import Allocation
from musair.runtime.ordering import Stream
from musair.runtime.transfers import ONE_ROW, CallMode, Issue, Rows


class Operation(Protocol):
    def run(self, session: CallContext, stream: Stream, mode: CallMode) -> None:
        """Issues it."""


class KernelLaunch(NamedTuple):
    """`address` is that of the kernel's stand-in on the host."""

    address: int
    kernel: Kernel
    grid: Extents
    block: Extents
    arguments: Sequence[bytes]
    shared: int
    is_cooperative: bool

    def run(self, session: CallContext, stream: Stream, mode: CallMode) -> None:
        session.device.has_run_kernels = True
        session.runtime.launch(
            self.kernel,
            self.grid,
            self.block,
            self.arguments,
            shared=self.shared,
            stream=stream,
            is_cooperative=self.is_cooperative,
        )


class Side(NamedTuple):
    """Where a box of bytes starts, and how far apart its rows and its slices lie."""

    address: int
    pitch: int
    slice_pitch: int = 0

    def of_slice(self, index: int) -> int:
        return self.address + index * self.slice_pitch


def _rows(width: int, height: int, *pitches: int) -> tuple[int, Rows]:
    """The length of the runs of bytes in a rectangle, and where they lie."""
    if height == 1 or set(pitches) == {width}:
        return width * height, ONE_ROW
    return width, Rows(height, *pitches)


class Copy(NamedTuple):
    """`extent` starts with a width in bytes. `box` is the struct that asked for it, if one did."""

    direction: Direction
    to: Side
    source: Side
    extent: Extents
    box: Record | None = None

    def slices(self, session: CallContext, stream: Stream, mode: CallMode) -> Iterator[Issue]:
        """Checks each as it is asked for."""
        width, height, depth = self.extent
        size, rows = _rows(width, height, self.to.pitch, self.source.pitch)
        for index in range(depth if size and height else 0):
            ends = self.to.of_slice(index), self.source.of_slice(index)
            yield session.runtime.transfers.check_copy(
                self.direction, ends, size, rows, stream, mode
            )

    def run(self, session: CallContext, stream: Stream, mode: CallMode) -> None:
        for issue in self.slices(session, stream, mode):
            issue()


class Fill(NamedTuple):
    to: Side
    pattern: bytes
    extent: Extents

    def slices(self, session: CallContext, stream: Stream, mode: CallMode) -> Iterator[Issue]:
        width, height, depth = self.extent
        size, rows = _rows(width, height, self.to.pitch)
        for index in range(depth if size and height else 0):
            start = self.to.of_slice(index)
            yield session.runtime.transfers.check_fill(
                start, self.pattern, size, rows, stream, mode
            )

    def run(self, session: CallContext, stream: Stream, mode: CallMode) -> None:
        for issue in self.slices(session, stream, mode):
            issue()


class HostCall(NamedTuple):
    function: int
    data: int

    def run(self, session: CallContext, stream: Stream, mode: CallMode) -> None:
        session.callbacks.issue(stream, self.function, self.data)


class RecordEvent(NamedTuple):
    event: ProgramEvent

    def run(self, session: CallContext, stream: Stream, mode: CallMode) -> None:
        session.runtime.record_event(self.event, stream)


class WaitForEvent(NamedTuple):
    event: ProgramEvent

    def run(self, session: CallContext, stream: Stream, mode: CallMode) -> None:
        session.runtime.wait_for_event(self.event, stream)


class Allocate(NamedTuple):
    """Of a graph's memory, whose address is the same at each launch."""

    allocation: Allocation

    def run(self, session: CallContext, stream: Stream, mode: CallMode) -> None:
        session.pools.unfreed.add(self.allocation.base)
        session.runtime.allocate_in_stream(self.allocation, stream)


class Free(NamedTuple):
    address: int

    def run(self, session: CallContext, stream: Stream, mode: CallMode) -> None:
        session.pools.unfreed.discard(self.address)
        session.runtime.free_in_stream(self.address, stream)


class Nothing:
    def run(self, session: CallContext, stream: Stream, mode: CallMode) -> None:
        pass
