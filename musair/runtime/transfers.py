"""Copies and memsets that the host asks for."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from enum import Enum, auto
from functools import partial
from typing import NamedTuple
from weakref import proxy

import numpy as np

from musair.diagnostics import Fault, FaultKind, Position
from musair.dialects.musa import Direction, Scope
from musair.runtime.arrays import Array, Runs, item_type
from musair.runtime.memory import (
    DEFINED,
    Allocation,
    is_foreign,
)
from musair.runtime.mirrors import ForeignMemory, Mirrors
from musair.runtime.ordering import Stream, Work
from musair.runtime.queues import Queues
from musair.runtime.shadow import AccessKind
from musair.runtime.spans import Span, overlap, overlap_fault, usable

_WORD_BYTES = 8
# Whether the source, and the destination, is on the device.
_ON_DEVICE = {
    Direction.HOST_TO_HOST: (False, False),
    Direction.HOST_TO_DEVICE: (False, True),
    Direction.DEVICE_TO_HOST: (True, False),
    Direction.DEVICE_TO_DEVICE: (True, True),
    Direction.DEFAULT: (None, None),
}

# How a fault names the two sides.
_SIDES = {
    each: (f"{what} from", f"{what} to")
    for each in Direction
    for what in ["a copy" if each is Direction.DEFAULT else f"a {each} copy"]
}


class CallMode(Enum):
    """How the host asks for a copy or a memset."""

    BLOCKING = auto()
    ASYNC = auto()
    # The host never waits, and even pageable memory is used only in the work's turn.
    GRAPH_NODE = auto()


class Rows(NamedTuple):
    """A rectangle: how many runs of bytes there are, and how far apart they lie on each side."""

    height: int = 1
    to_pitch: int = 0
    of_pitch: int = 0


ONE_ROW = Rows()
# Issues a transfer that has been checked. It can be used again, for as long as no memory is
# freed, pinned or registered, and its stream is not destroyed.
Issue = Callable[[], None]


def _waiting(to: Span, of: Span, mode: CallMode) -> tuple[bool, str | None]:
    """Whether a copy has ended when its call returns, by CUDA's rules. If it only seems so, why."""
    if mode is CallMode.GRAPH_NODE:
        return False, None
    if to.is_pageable or not (to.is_on_device or of.is_on_device):
        return True, None
    if mode is CallMode.ASYNC:
        return False, None
    if to.is_seen_by_host or of.is_seen_by_host:
        return True, None
    if of.is_pageable:
        return False, "a blocking copy from pageable memory may return before the data lands"
    return False, "a copy from device to device returns before it has ended"


class Transfers:
    def __init__(self, queues: Queues, foreign: ForeignMemory | None) -> None:
        # The runtime owns this, and its memory must not wait for the cycle collector.
        self._queues: Queues = proxy(queues)
        self._streams, self._memory, self._backlog = queues.streams, queues.memory, queues.backlog
        self._foreign = foreign
        self.mirrors = Mirrors(foreign)

    def find(self, address: int) -> tuple[Allocation | None, int]:
        """The allocation that an address belongs to, and the offset in it."""
        for mirror in self.mirrors.within(address, address + 1) if self.mirrors.addresses else ():
            return mirror, address - self.mirrors.addresses[mirror]
        allocation = self._memory.find(address)
        return allocation, address - allocation.base if allocation else 0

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
        allocation, start = self.find(address)
        overruns = allocation is not None and start + size > allocation.size
        if allocation and overruns and is_foreign(address) and not is_foreign(allocation.base):
            # Only a part of this ordinary buffer is registered.
            allocation = None
        if allocation is None and not (self._foreign and address and is_foreign(address)):
            where = f"address {address:#x}, which is in no allocation" if address else "null"
            raise Fault(FaultKind.INVALID_ACCESS, f"{what} {where}", position)
        span = Span(allocation, start if allocation else address, size)
        if on_device not in (None, span.is_on_device) and not span.is_seen_by_host:
            raise Fault(
                FaultKind.INVALID_ACCESS,
                f"{what} {allocation.describe() if allocation else 'host memory'}, "
                f"but it must be {'device' if on_device else 'host'} memory",
                position,
                allocation.notes() if allocation else (),
                buffer=allocation.name if allocation else None,
            )
        if allocation is None:
            return span
        usable(allocation, what, position, writes=writes)
        if size < 0 or start < 0 or start + size > allocation.size:
            raise Fault(
                FaultKind.OUT_OF_BOUNDS,
                f"{what} bytes {start} to {start + size} of {allocation.describe()}",
                position,
                allocation.notes(),
                buffer=allocation.name,
            )
        return span

    def _rows(
        self,
        what: str,
        address: int,
        size: int,
        height: int,
        pitch: int,
        on_device: bool | None,
        *,
        writes: bool,
    ) -> list[Span]:
        position, spans = self._queues.position, []
        for row in range(height):
            start = address + row * pitch
            spans.append(self.span(what, start, size, position, on_device=on_device, writes=writes))
        return spans

    def _touch(self, work: Work, span: Span, written: Array | None = None) -> None:
        """Checks a read, or a write of `written`, against work in other streams."""
        allocation = span.allocation
        assert allocation is not None
        if allocation.is_freed:
            # Another stream has freed it since the work was issued.
            usable(allocation, f"{work.description} of", self._queues.position, writes=False)
        if self.mirrors.addresses:
            self.mirrors.fetch(allocation, span.start, span.size)
        if not self._streams.watches(allocation):
            return
        kind = AccessKind.READ if written is None else AccessKind.WRITE
        if written is not None and self._sets_flag(span):
            kind, work.released_to = AccessKind.ATOMIC_WRITE, Scope.SYSTEM
        items = None if written is None else written.view(item_type(span.size))
        runs = Runs(np.array([span.start]), span.size)
        self._streams.access(work, kind, allocation, runs, self._queues.position, items)

    def _sets_flag(self, span: Span) -> bool:
        """Whether it is one word that a kernel is polling."""
        assert span.allocation is not None
        if span.size > _WORD_BYTES or not self._backlog.has_started_work():
            return False
        ends = span.start, span.start + span.size
        polls = AccessKind.ATOMIC_READ, AccessKind.ATOMIC_WRITE
        return any(self._streams.unawaited(span.allocation, kind, *ends).any() for kind in polls)

    def _read(self, work: Work | None, span: Span) -> tuple[Array, Array | None]:
        """The bytes, and their defined bits unless all are."""
        allocation, start, size = span
        if allocation is None:
            assert self._foreign is not None
            return self._foreign.read(start, size), None
        if work:
            self._touch(work, span)
        if allocation.defined is not None:
            allocation.settle()
        data, defined = allocation.data[start : start + size], allocation.defined
        return data, None if defined is None else span.of(defined)

    def _write(
        self,
        work: Work,
        to: Span,
        data: Array,
        defined: Array | None = None,
        may_share: bool = False,
    ) -> None:
        if to.allocation is None:
            assert self._foreign is not None
            self._foreign.write(to.start, data)
            return
        self._touch(work, to, data)
        if not (may_share and self._memory.share(to.allocation, data)):
            self._memory.make_writable(to.allocation)
            to.of(to.allocation.data)[:] = data
        if self.mirrors.addresses:
            self.mirrors.store(to.allocation, to.start, to.size)
        if defined is not None or to.allocation.defined is not None:
            to.set_defined(None if self._is_programs_own(to) else defined)

    def _is_programs_own(self, span: Span) -> bool:
        """Whether a C++ program reaches it, whose host code does not track undefined bits."""
        return self._foreign is not None and (span.is_pageable or span.is_seen_by_host)

    def _doubt_undefined(self, to: Span, of: Span, defined: Array) -> None:
        """Host code in IR tracks them, and is at fault only if it uses them."""
        reporter, position = self._queues.reporter, self._queues.position
        is_untracked = self._is_programs_own(to)
        if not (is_untracked or (self._queues.options.strict and not to.is_on_device)):
            return
        if not of.is_on_device or not reporter.wants_doubt(FaultKind.UNINITIALIZED, position):
            return
        if count := np.count_nonzero(is_undefined := defined != DEFINED):
            assert of.allocation is not None
            first, name = of.start + int(is_undefined.argmax()), of.allocation.name
            message = (
                f"{count} of the {of.size} bytes that are copied to the host were never written; "
                f"the first is byte {first} of '{name}'"
            )
            kind, notes = FaultKind.UNINITIALIZED, of.allocation.notes()
            reporter.doubt(Fault(kind, message, position, notes, buffer=name))

    def _issue(self, stream: Stream, action: Callable[[], None], waits: bool) -> None:
        if waits and self._backlog.ready:
            self._queues.wait_for(self._backlog.before(stream))
        self._queues.perform(stream, action)
        if waits:
            self._streams.synchronize(stream)

    def check_copy(
        self,
        direction: Direction,
        ends: tuple[int, int],
        size: int,
        rows: Rows,
        stream: Stream,
        mode: CallMode,
    ) -> Issue:
        """`ends` are the destination and the source."""
        source_on_device, destination_on_device = _ON_DEVICE[direction]
        (reading, writing), (height, to_pitch, of_pitch) = _SIDES[direction], rows
        of = self._rows(reading, ends[1], size, height, of_pitch, source_on_device, writes=False)
        to = self._rows(
            writing, ends[0], size, height, to_pitch, destination_on_device, writes=True
        )
        waits, caveat = _waiting(to[0], of[0], mode)
        overlaps, pairs = overlap(to, of), list(zip(to, of, strict=True))

        def copy(staged: dict[Span, tuple[Array, Array | None]] | None = None) -> None:
            if overlaps:
                self._queues.reporter.report(overlap_fault(to[0], self._queues.position))
            work = self._streams.begin("a copy", stream)
            work.caveat = caveat
            for destination, source in pairs:
                data, defined = staged[source] if staged else self._read(work, source)
                if defined is not None:
                    self._doubt_undefined(destination, source, defined)
                may_share = self._memory.may_share and source.is_pageable
                self._write(work, destination, data, defined, may_share)

        def issue_from_pageable() -> None:
            action: Callable[[], None] = copy
            if mode is CallMode.BLOCKING:
                self._queues.synchronize(stream)
            elif mode is CallMode.ASYNC and not waits and self._backlog.before(stream):
                action = partial(copy, {row: deepcopy(self._read(None, row)) for row in of})
            self._issue(stream, action, waits)

        return (
            issue_from_pageable if of[0].is_pageable else partial(self._issue, stream, copy, waits)
        )

    def check_fill(
        self, address: int, pattern: bytes, size: int, rows: Rows, stream: Stream, mode: CallMode
    ) -> Issue:
        to = self._rows("a memset of", address, size, rows.height, rows.to_pitch, None, writes=True)
        if to[0].is_pageable:
            raise Fault(FaultKind.INVALID_ACCESS, "a memset of host memory", self._queues.position)
        is_blocking = mode is CallMode.BLOCKING
        waits = is_blocking and to[0].is_seen_by_host

        def fill() -> None:
            work = self._streams.begin("a memset", stream)
            if is_blocking:
                work.caveat = "a memset of device memory returns before it has ended"
            data = np.frombuffer(pattern * (size // len(pattern)), np.uint8)
            for row in to:
                self._write(work, row, data)

        return partial(self._issue, stream, fill, waits)
