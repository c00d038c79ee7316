"""The runs of bytes that the host's copies and memsets read and write."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from musair.diagnostics import Fault, FaultKind, Position
from musair.dialects.musa import Space
from musair.runtime.arrays import Array
from musair.runtime.memory import DEFINED, SEEN_BY_HOST, Allocation, Source


class Span(NamedTuple):
    """Bytes of an allocation, or with none, of foreign memory at the address `start`."""

    allocation: Allocation | None
    start: int
    size: int

    @property
    def is_pageable(self) -> bool:
        return self.allocation is None or self.allocation.source is Source.HOST

    @property
    def is_on_device(self) -> bool:
        return self.allocation is not None and self.allocation.space is not Space.HOST

    @property
    def is_seen_by_host(self) -> bool:
        """Whether it is pinned or managed."""
        return self.allocation is not None and self.allocation.source in SEEN_BY_HOST

    def of(self, array: Array) -> Array:
        return array[self.start : self.start + self.size]

    def set_defined(self, defined: Array | None) -> None:
        """None stands for all bits."""
        allocation = self.allocation
        if allocation is None:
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


def overlap(to: Sequence[Span], of: Sequence[Span]) -> bool:
    """A copy of some bytes to themselves changes nothing, so it is let pass."""
    if to[0].allocation is not of[0].allocation or to == of:
        return False
    sources, starts = (np.array([row.start for row in side]) for side in (of, to))
    size = to[0].size
    return bool(
        (sources.searchsorted(starts - size, "right") < sources.searchsorted(starts + size)).any()
    )


def overlap_fault(to: Span, position: Position | None) -> Fault:
    allocation = to.allocation
    memory, notes = (
        (allocation.describe(), allocation.notes()) if allocation else ("host memory", [])
    )
    message = f"the source and the destination of a copy overlap in {memory}"
    name = allocation.name if allocation else None
    return Fault(FaultKind.UNDEFINED_BEHAVIOR, message, position, notes, buffer=name)
