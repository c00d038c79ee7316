"""Memory that both the host and kernels reach."""

from __future__ import annotations

import mmap
import os
import resource
from collections import deque

import numpy as np

from musair.dialects.musa.data_layout import round_up
from musair.musart.channel import ARENA, Channel, HostRequest
from musair.runtime.memory import AddressSpace, Allocation, Source

# Each of our mappings takes a descriptor, so small allocations share one of this size.
_CHUNK_BYTES = 1 << 24
# Reports can name this many freed allocations.
_REMEMBERED_FREES = 1024
# Under a limit on address space, they hold at most this share of it.
_FREED_SHARE = 1 / 32


def _pages(size: int) -> int:
    return round_up(size, mmap.PAGESIZE)


class Arena:
    """Pinned and managed memory: parts of one file, which both processes map.

    The host can touch only live allocations. Addresses are reused only if they are limited.
    """

    def __init__(self, channel: Channel, memory: AddressSpace) -> None:
        self._channel, self._memory = channel, memory
        self._file_bytes = 0
        # The mapping that ends the file, and how much of it is left.
        self._chunk: mmap.mmap | None = None
        self._room = 0
        # A chunk is unmapped when its last allocation has gone from here.
        self._places: dict[Allocation, tuple[mmap.mmap, int]] = {}
        self._freed: deque[Allocation] = deque()
        self._freed_bytes = 0
        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        self._most_freed_bytes = None if limit == resource.RLIM_INFINITY else limit * _FREED_SHARE
        is_file_limited = resource.getrlimit(resource.RLIMIT_FSIZE)[0] != resource.RLIM_INFINITY
        self._chunk_bytes = 0 if is_file_limited else _CHUNK_BYTES
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    def _add_chunk(self, size: int) -> mmap.mmap:
        try:
            os.ftruncate(ARENA, self._file_bytes + size)
            self._chunk = mmap.mmap(ARENA, size, offset=self._file_bytes)
        except OSError:
            raise MemoryError from None
        self._file_bytes, self._room = self._file_bytes + size, size
        return self._chunk

    def allocate(self, name: str, size: int, source: Source) -> Allocation:
        if not 0 <= size <= os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE:
            raise MemoryError
        chunk, needed = self._chunk, _pages(size)
        # A small allocation that stays must not keep the addresses of a large one.
        is_large = needed > self._chunk_bytes // 16
        if chunk is None or is_large or needed > self._room:
            chunk = self._add_chunk(needed if is_large else self._chunk_bytes)
        address = self._channel.request(HostRequest.MAP, self._file_bytes - self._room, needed)
        start = len(chunk) - self._room
        self._room -= needed
        if not self._room:
            self._chunk = None
        if not address:
            raise MemoryError
        data = np.frombuffer(chunk, np.uint8, size, start)
        allocation = self._memory.adopt(name, address, data, source)
        self._places[allocation] = chunk, start
        return allocation

    def release(self, allocation: Allocation) -> None:
        (chunk, start), size = self._places.pop(allocation), _pages(allocation.size)
        self._channel.request(HostRequest.SEAL, allocation.base, size)
        chunk.madvise(mmap.MADV_REMOVE, start, size)
        self._freed.append(allocation)
        self._freed_bytes += size
        most = self._most_freed_bytes
        while len(self._freed) > _REMEMBERED_FREES or (most and self._freed_bytes > most):
            oldest = self._freed.popleft()
            self._freed_bytes -= _pages(oldest.size)
            self._memory.disown(oldest)
            if most:
                self._channel.request(HostRequest.UNMAP, oldest.base, _pages(oldest.size))
