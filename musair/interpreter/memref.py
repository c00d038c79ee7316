"""Memrefs in host code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from musair.analysis import views
from musair.analysis.strided import reach
from musair.analysis.views import INTEGERS
from musair.diagnostics import FaultKind
from musair.interpreter.host import Host
from musair.runtime.arrays import Array, Runs, item_type
from musair.runtime.memory import DEFINED, Allocation
from musair.runtime.shadow import AccessKind


@dataclass(frozen=True)
class MemRef(views.Strided[int]):
    """`base` is an address."""

    base: int
    element_bytes: int

    @staticmethod
    def dense(base: int, element_bytes: int, sizes: Sequence[int]) -> MemRef:
        return MemRef(0, tuple(sizes), views.row_major(sizes, INTEGERS), base, element_bytes)

    @property
    def bytes(self) -> int:
        return prod(self.sizes) * self.element_bytes

    def address(self, indices: Sequence[int] = ()) -> int:
        return self.base + self.position(indices, INTEGERS) * self.element_bytes

    def has_index(self, indices: Sequence[int]) -> bool:
        return all(0 <= index < size for index, size in zip(indices, self.sizes, strict=True))

    def element(self, host: Host, indices: Sequence[int]) -> MemRef:
        if not self.has_index(indices):
            message = f"index {list(indices)} is outside a memref of shape {list(self.sizes)}"
            raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
        return MemRef(self.position(indices, INTEGERS), (), (), self.base, self.element_bytes)

    def _runs(self, start: int) -> Runs:
        """Of all elements, if the first is at `start`."""
        places = np.tensordot(self.strides, np.indices(self.sizes), 1) if self.sizes else 0
        return Runs(np.ravel(start + places * self.element_bytes), self.element_bytes)

    def locate(self, host: Host, kind: AccessKind, copy_of: MemRef | None = None) -> HostView:
        """Checks an access by the host to all elements, of which there must be some."""
        runtime, size = host.call_runtime(), self.element_bytes
        low, high = reach(self.sizes, self.strides)
        lowest = self.address() + low * size
        if (own := runtime.memory.find(self.base)) and runtime.memory.find(lowest) is not own:
            message = f"a {kind.value} by host code is far outside {own.describe()}"
            raise host.fault(FaultKind.OUT_OF_BOUNDS, message, 0, own.notes(), buffer=own.name)
        allocation, start, _ = runtime.transfers.span(
            f"a {kind.value} by host code of",
            lowest,
            (high - low + 1) * size,
            runtime.position,
            on_device=False,
            writes=kind.writes,
        )
        assert allocation is not None
        if kind.writes:
            runtime.memory.make_writable(allocation)
            if host.observer:
                sources = copy_of._runs(copy_of.address()) if copy_of else None
                host.observer.host_write(self._runs(self.address()), sources)
        view = HostView(allocation, start - low * size, self)
        if runtime.streams.watches(allocation):
            work, runs = runtime.streams.host_work(), self._runs(view.start)
            runtime.streams.access(work, kind, allocation, runs, runtime.position)
        return view


class HostView(NamedTuple):
    allocation: Allocation
    start: int
    memref: MemRef

    def of(self, memory: Array) -> Array:
        """The memref's items in the allocation's data, or in its mask."""
        size = self.memref.element_bytes
        # The stride of a dimension of size 1 may be too large for NumPy.
        paired = zip(self.memref.sizes, self.memref.strides, strict=True)
        strides = [0 if extent == 1 else stride * size for extent, stride in paired]
        return np.ndarray(self.memref.sizes, item_type(size), memory, self.start, strides)

    def read(self) -> tuple[Array, Array | None]:
        """The items, and their defined bits unless all are."""
        self.allocation.settle()
        defined = self.allocation.defined
        return self.of(self.allocation.data), None if defined is None else self.of(defined)

    def write(self, items: Array, defined: Array | None) -> None:
        allocation = self.allocation
        self.of(allocation.data)[...] = items
        if defined is not None:
            self.of(allocation.track_undefined())[...] = defined
        elif allocation.defined is not None:
            ones = np.full(self.memref.element_bytes, DEFINED, np.uint8)
            self.of(allocation.defined)[...] = ones.view(items.dtype)[0]
