"""The calls that allocate and free memory: from the host, in a stream, and in a kernel."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass

from musair.diagnostics import Fault, FaultKind
from musair.dialects.musa import Space
from musair.hardware.properties import DEVICE_PROPERTIES
from musair.hardware.targets import Target
from musair.runtime.memory import SEEN_BY_HOST, Allocation, Source, is_foreign
from musair.runtime.options import RunOptions
from musair.runtime.ordering import Stream
from musair.runtime.pools import Pool
from musair.runtime.queues import Queues
from musair.runtime.reporter import Reporter

_ON_DEVICE = (Source.MALLOC, Source.MANAGED)


@dataclass
class Heap:
    """What a device's kernels allocate from. With no `limit`, that is the same as for the host."""

    limit: int | None = None
    used: int = 0
    has_been_used: bool = False


class Allocator(Queues):
    def __init__(
        self, target: Target, options: RunOptions, reporter: Reporter, device_count: int
    ) -> None:
        super().__init__(options, reporter, device_count)
        self.target = target
        # Pairs (device, owner) for which kernels may reach another device's memory.
        self.peers: set[tuple[int, int]] = set()
        self.allocated_bytes = [0] * device_count
        self.heaps = [Heap() for _ in range(device_count)]

    def device_property(self, key: str) -> int:
        return DEVICE_PROPERTIES[key].of(self.target)

    def is_remote(self, allocation: Allocation) -> bool:
        """Whether it is on another device, which the current one's kernels cannot reach."""
        if self.device == allocation.device:
            return False
        if allocation.pool:
            return self.device not in allocation.pool.peers
        is_per_device = allocation.space is not Space.HOST and not is_foreign(allocation.base)
        return is_per_device and (self.device, allocation.device) not in self.peers

    def malloc(
        self,
        size: int,
        name: str,
        *,
        source: Source = Source.MALLOC,
        element_bytes: int = 1,
        pool: Pool | None = None,
    ) -> Allocation:
        """Allocates undefined bytes: on the device, or for `PINNED` and `HOST`, on the host."""
        on_device, device = source is Source.MALLOC, pool.device if pool else self.device
        used = self.allocated_bytes[device] if on_device else 0
        room = self.device_property("global_bytes") - used
        if pool and pool.most_bytes:
            room = min(room, pool.most_bytes - pool.used)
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
        allocation.device, allocation.pool = device, pool
        self._count(allocation, size)
        return allocation

    def _count(self, allocation: Allocation, change: int) -> None:
        if allocation.is_in_heap:
            self.heaps[allocation.device].used += change
        if allocation.source is Source.MALLOC:
            self.allocated_bytes[allocation.device] += change
        if allocation.pool:
            allocation.pool.take(change)

    def malloc_in_kernel(self, size: int, name: str) -> Allocation:
        heap = self.heaps[self.device]
        if heap.limit is None:
            return self.malloc(size, name)
        heap.has_been_used = True
        if size > (room := heap.limit - heap.used):
            raise self._refuse("MemoryAllocation", f"the heap has only {room} bytes left")
        allocation = self.malloc(size, name)
        allocation.is_in_heap = True
        heap.used += size
        return allocation

    def _to_free(
        self, address: int, sources: Sequence[Source], *, in_kernel: bool = False
    ) -> Allocation:
        allocation = self.memory.find(address)
        if allocation is None:
            message = f"free of address {address:#x}, which is not {sources[0].value}"
            raise Fault(FaultKind.INVALID_FREE, message, self.position)
        has_heap = self.heaps[allocation.device].limit is not None
        problems = {
            "a second time": allocation.is_freed,
            f"as {sources[0].value}, but it is {allocation.source.value}": (
                allocation.source not in sources
            ),
            f"through a pointer {address - allocation.base} bytes into it": (
                address != allocation.base
            ),
            "by the host, but only a kernel can free what a kernel has allocated": (
                allocation.is_in_heap and not in_kernel
            ),
            "by a kernel, but only the host can free what the host has allocated": (
                in_kernel and has_heap and not allocation.is_in_heap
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
        self._count(allocation, -allocation.size)
        self.streams.forget(allocation)
        self.memory.release(allocation, self.position)

    def free(self, address: int, sources: Sequence[Source] = _ON_DEVICE) -> None:
        """Frees an allocation that one of `sources` made. Null is ignored."""
        if address == 0:
            return
        allocation = self._to_free(address, sources)
        if allocation.source is not Source.HOST:
            if allocation.source in SEEN_BY_HOST:
                self.finish_work()
                for device in range(self.device_count):
                    self.synchronize_device(device)
            elif not allocation.pool:
                self.synchronize_device(allocation.device)
            self.streams.free(self.streams.host_work(), allocation, self.position)
        self.discard(allocation)

    def free_in_kernel(self, address: int) -> None:
        if address:
            self.discard(self._to_free(address, _ON_DEVICE, in_kernel=True))

    def allocate_in_stream(self, allocation: Allocation, stream: Stream | None) -> None:
        """Makes an allocation exist only for what comes after this point of a stream.

        One that has been freed comes back at its old address, as a graph's does at each launch.
        """
        queue = self._live(stream)

        def revive() -> None:
            if allocation.is_freed:
                self.memory.revive(allocation)
                self._count(allocation, allocation.size)

        def allocate() -> None:
            # The free of an earlier launch may have had its turn only now.
            revive()
            work = self.streams.begin("a call", queue)
            self.streams.allocate(work, allocation, self.position)

        revive()
        self.perform(queue, allocate)

    def free_in_stream(self, address: int, stream: Stream | None) -> None:
        queue = self._live(stream)

        def free() -> None:
            allocation = self._to_free(address, _ON_DEVICE)
            self.streams.free(self.streams.begin("a free", queue), allocation, self.position)
            self.discard(allocation)

        if address:
            self.perform(queue, free)

    def _report_leaks(self, variables: Container[Allocation]) -> None:
        leaks = defaultdict(list)
        for each in (*self.memory.live.values(), *self.memory.adopted):
            if each.source in _ON_DEVICE and not each.is_freed and each not in variables:
                leaks[each.position].append(each)
        for position, (first, *others) in leaks.items():
            message = f"{first.describe()} is never freed"
            if others:
                total = sum(each.size for each in others)
                message += f", and nor are {len(others)} more from here, of {total} bytes in all"
            self.reporter.report(Fault(FaultKind.LEAK, message, position, buffer=first.name))
