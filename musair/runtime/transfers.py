"""Copies and memsets that the host asks for."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from musair.diagnostics import Fault, FaultKind, Position
from musair.dialects.musa import Direction, Space
from musair.runtime.arrays import Array, Runs, item_type
from musair.runtime.memory import DEFINED, AddressSpace, Allocation, Source, is_foreign
from musair.runtime.ordering import Work
from musair.runtime.shadow import AccessKind
from musair.runtime.streams import Streams

# Whether the source, and the destination, is on the device.
_ON_DEVICE = {
    Direction.HOST_TO_HOST: (False, False),
    Direction.HOST_TO_DEVICE: (False, True),
    Direction.DEVICE_TO_HOST: (True, False),
    Direction.DEVICE_TO_DEVICE: (True, True),
    Direction.DEFAULT: (None, None),
}


class ForeignMemory(Protocol):
    """The ordinary memory of a C++ program's process."""

    def read(self, address: int, count: int) -> Array:
        """Gives `count` bytes as an array of uint8."""

    def write(self, address: int, data: Array) -> None: ...


class Span(NamedTuple):
    """Bytes of an allocation, or with none, of foreign memory at the address `start`."""

    allocation: Allocation | None
    start: int
    size: int

    @property
    def is_pageable(self) -> bool:
        return self.allocation is None or self.allocation.source is Source.HOST

    def of(self, array: Array) -> Array:
        return array[self.start : self.start + self.size]

    def set_defined(self, defined: Array | None) -> None:
        """None stands for all bits."""
        allocation = self.allocation
        if allocation is None or is_foreign(allocation.base):
            return
        if defined is not None:
            self.of(allocation.track_undefined())[:] = defined
        elif self.size == allocation.size:
            allocation.defined = None
        elif allocation.defined is not None:
            self.of(allocation.defined)[:] = DEFINED


def usable(allocation: Allocation, what: str, position: Position | None, *, writes: bool) -> None:
    """Raises the fault of an access, described as `what`, to memory that is gone or read-only."""
    if allocation.is_freed:
        kind, problem = FaultKind.USE_AFTER_FREE, "which has been freed"
    elif writes and allocation.readonly:
        kind, problem = FaultKind.INVALID_ACCESS, "which is read-only"
    else:
        return
    message = f"{what} {allocation.describe()}, {problem}"
    raise Fault(kind, message, position, allocation.notes(), buffer=allocation.name)


class Transfers:
    def __init__(
        self, memory: AddressSpace, streams: Streams, foreign: ForeignMemory | None
    ) -> None:
        self._memory = memory
        self._streams = streams
        self._foreign = foreign

    def span(
        self,
        what: str,
        address: int,
        size: int,
        position: Position | None,
        *,
        on_device: bool | None = None,
        writes: bool = False,
    ) -> Span:
        """Checks one side of a transfer. `what` reads like "a copy from"."""
        allocation = self._memory.find(address)
        if allocation is None and not (self._foreign and address and is_foreign(address)):
            where = f"address {address:#x}, which is in no allocation" if address else "null"
            raise Fault(FaultKind.INVALID_ACCESS, f"{what} {where}", position)
        is_device = allocation is not None and allocation.space is not Space.HOST
        is_managed = allocation is not None and allocation.source is Source.MANAGED
        if on_device not in (None, is_device) and not is_managed:
            raise Fault(
                FaultKind.INVALID_ACCESS,
                f"{what} {allocation.describe() if allocation else 'host memory'}, "
                f"but it must be {'device' if on_device else 'host'} memory",
                position,
                allocation.notes() if allocation else (),
                buffer=allocation.name if allocation else None,
            )
        if allocation is None:
            return Span(None, address, size)
        usable(allocation, what, position, writes=writes)
        start = address - allocation.base
        if size < 0 or start < 0 or start + size > allocation.size:
            raise Fault(
                FaultKind.OUT_OF_BOUNDS,
                f"{what} bytes {start} to {start + size} of {allocation.describe()}",
                position,
                allocation.notes(),
                buffer=allocation.name,
            )
        return Span(allocation, start, size)

    def observe(
        self, work: Work, span: Span, position: Position | None, written: Array | None = None
    ) -> None:
        """Checks a read, or a write of `written`, against work in other streams."""
        if not span.size or not span.allocation:
            return
        kind = AccessKind.READ if written is None else AccessKind.WRITE
        runs = Runs(np.array([span.start]), span.size)
        if not self._streams.watches(span.allocation):
            self._streams.put_off(work, kind, span.allocation, runs, position)
        else:
            items = None if written is None else written.view(item_type(span.size))
            self._streams.access(work, kind, span.allocation, runs, position, items)

    def sides(
        self, direction: Direction, to: int, of: int, size: int, position: Position | None
    ) -> tuple[Span, Span]:
        """The destination and the source of a copy."""
        source_on_device, destination_on_device = _ON_DEVICE[direction]
        what = "a copy" if direction is Direction.DEFAULT else f"a {direction} copy"
        source = self.span(f"{what} from", of, size, position, on_device=source_on_device)
        return self.span(
            f"{what} to", to, size, position, on_device=destination_on_device, writes=True
        ), source

    def copy(self, work: Work, to: Span, of: Span, position: Position | None) -> None:
        defined = None
        if of.allocation is None:
            assert self._foreign is not None
            data = self._foreign.read(of.start, of.size)
        else:
            self.observe(work, of, position)
            of.allocation.settle()
            data = of.of(of.allocation.data)
            if of.allocation.defined is not None:
                defined = of.of(of.allocation.defined)
        self.write(work, to, data, position)
        to.set_defined(defined)

    def write(self, work: Work, to: Span, data: Array, position: Position | None) -> None:
        if to.allocation is None:
            assert self._foreign is not None
            self._foreign.write(to.start, data)
        else:
            self.observe(work, to, position, data)
            to.of(to.allocation.data)[:] = data
