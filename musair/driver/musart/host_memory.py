"""Memory that both the host and kernels reach."""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from musair.dialects.musa.data_layout import round_up
from musair.driver.musart.channel import ARENA, Channel, Request
from musair.runtime.arrays import Array

# Only address space: pages take memory when they are first written.
_ARENA_BYTES = 1 << 38


class Arena:
    """Pinned and managed memory: one file that both processes map.

    The host can touch only live allocations, and addresses are never reused.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._used = 0

    @cached_property
    def _mappings(self) -> tuple[mmap.mmap, int]:
        """Ours, and the address of the program's."""
        os.ftruncate(ARENA, _ARENA_BYTES)
        ours, theirs = (
            mmap.mmap(ARENA, _ARENA_BYTES),
            self._channel.request(Request.MAP, _ARENA_BYTES),
        )
        if theirs == -1:
            raise MemoryError
        return ours, theirs

    def allocate(self, size: int) -> tuple[int, Array]:
        try:
            ours, theirs = self._mappings
        except OSError:
            raise MemoryError from None
        start = self._used + mmap.PAGESIZE
        end = start + round_up(size, mmap.PAGESIZE)
        machine = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE
        if not 0 <= size <= machine or end > _ARENA_BYTES:
            raise MemoryError
        if self._channel.request(Request.PROTECT, theirs + start, size, True):
            raise MemoryError
        self._used = end
        return theirs + start, np.frombuffer(ours, np.uint8, size, start)

    def release(self, address: int, size: int) -> None:
        ours, theirs = self._mappings
        self._channel.request(Request.PROTECT, address, size, False)
        ours.madvise(mmap.MADV_REMOVE, address - theirs, round_up(size, mmap.PAGESIZE))


class Mirrors:
    """Copies of memory that the program had before kernels were given it, by its address."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.copies: dict[int, Array] = {}

    @contextmanager
    def in_step(self) -> Iterator[None]:
        """Work runs when it is issued, so the copies need only be right while it does."""
        before = {at: self._channel.read(at, len(copy)) for at, copy in self.copies.items()}
        for address, copy in self.copies.items():
            copy[:] = before[address]
        yield
        for address, copy in self.copies.items():
            if len(changed := np.flatnonzero(copy != before[address])):
                self._channel.write(address + int(changed[0]), copy[changed[0] : changed[-1] + 1])
