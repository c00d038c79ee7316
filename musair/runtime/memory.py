"""Allocations, and the 64-bit addresses that name them.

Bits 60 to 62 of an address hold its space and the next 22 the number of its allocation, which
starts in the middle of a window of 2^38 bytes. So addresses are never reused, a pointer that
strays by up to 2^37 bytes still tells where it came from, and the host CPU can dereference none.
Addresses below 2^60 are those of a C++ program's own process.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np

from musair.diagnostics import InputError, Note, Position
from musair.dialects.musa import Space
from musair.runtime.arrays import Array, Runs, as_bytes
from musair.runtime.pools import Pool

SPACE_SHIFT = 60
WINDOW_SHIFT = 38
SPACE_CODES = {
    Space.HOST: 1,
    Space.GLOBAL: 2,
    Space.SHARED: 3,
    Space.CONSTANT: 4,
    Space.LOCAL: 5,
    Space.UBUF: 6,
}
# The low bits of a shared pointer, which hold its real address.
SHARED_ADDRESS_MASK = (1 << 24) - 1
DEFINED = 0xFF

_MAX_ALLOCATIONS = 1 << (SPACE_SHIFT - WINDOW_SHIFT)
_SCAN_BYTES = 1 << 16
# That of NumPy's own arrays.
_DATA_ALIGNMENT = 16
_CACHE_LINE, _LARGE_BYTES = 64, 1 << 14
_NO_BYTES = np.zeros(0, np.uint8)


def _aligned_zeros(size: int) -> Array:
    """A vector that lies across two of the CPU's cache lines takes longer to load and store."""
    if size < _LARGE_BYTES:
        return np.zeros(size, np.uint8)
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size]


def window_base(space: Space, number: int) -> int:
    return SPACE_CODES[space] << SPACE_SHIFT | number << WINDOW_SHIFT | 1 << (WINDOW_SHIFT - 1)


def is_foreign(address: int) -> bool:
    """Whether `address` is in the process of a C++ program."""
    return 0 <= address < 1 << SPACE_SHIFT


class Source(Enum):
    """What made an allocation, which decides what may free it and who can reach it."""

    MALLOC = "a device allocation"
    MANAGED = "managed memory"
    PINNED = "pinned memory"
    HOST = "host memory"
    STATIC = "a variable"


# Both the host and the device reach these.
SEEN_BY_HOST = (Source.PINNED, Source.MANAGED)


class Origin(Note):
    """The note that stands where a buffer was allocated."""


@dataclass(eq=False)
class Allocation:
    """`size` bytes at the address `base`.

    `defined` has a set bit for each bit of `data` that has been written, or is None if all have.
    If `data` is a read-only array, it is someone else's, and is copied before the first write.
    """

    name: str
    space: Space
    base: int
    size: int
    data: Array
    defined: Array | None
    source: Source = Source.STATIC
    element_bytes: int = 1
    position: Position | None = None
    device: int = 0
    readonly: bool = False
    # It has one if it was allocated in a stream. Then no free of it waits for the device.
    pool: Pool | None = None
    # Whether a kernel allocated it, from a heap that is apart from the host's allocations.
    is_in_heap: bool = False
    is_freed: bool = False
    # Whether what freed it was a reset of its device.
    is_reset: bool = False
    freed_at: Position | None = None
    # Nonzero for each byte whose undefined bits came out of a computation, and not just a copy.
    computed: Array | None = None
    _defined_up_to: int = field(default=0, init=False)

    def describe(self) -> str:
        return f"'{self.name}' ({self.size} bytes of {self.space} memory)"

    def place(self, offset: int, access_bytes: int = 1) -> tuple[str, int]:
        """Names the element at a byte offset. Untyped memory counts in the access's own size."""
        size = self.element_bytes
        if size == 1 and access_bytes <= 8 and offset % access_bytes == 0:
            size = access_bytes
        return f"element {offset // size} (byte {offset}) of '{self.name}'", offset // size

    def offset_of(self, index: int) -> int:
        """The byte offset that an index into `data` stands for."""
        return index

    def notes(self) -> list[Note]:
        how = "by this reset of its device" if self.is_reset else "here"
        notes = [Note(f"'{self.name}' was freed {how}", self.freed_at)] if self.freed_at else []
        if self.position:
            notes.append(Origin(f"'{self.name}' comes from here", self.position))
        return notes

    def track_undefined(self) -> Array:
        """The mask, for the caller to clear bits in."""
        if self.defined is None:
            self.defined = np.full(len(self.data), DEFINED, np.uint8)
        self._defined_up_to = 0
        return self.defined

    def mark_computed(self, runs: Runs, is_computed: bool) -> None:
        if is_computed and self.computed is None:
            self.computed = np.zeros(len(self.data), np.uint8)
        if self.computed is not None:
            runs.fill(self.computed, is_computed)

    def is_computed(self, runs: Runs, undefined: Array) -> bool:
        """Whether any of the `undefined` bits that were read at `runs` were computed."""
        if self.computed is None:
            return False
        return bool(np.logical_and(as_bytes(runs.read(self.computed)), as_bytes(undefined)).any())

    def settle(self) -> None:
        """Drops the mask if every bit is defined, so that later accesses cost nothing."""
        while self.defined is not None:
            chunk = self.defined[self._defined_up_to : self._defined_up_to + _SCAN_BYTES]
            if not len(chunk):
                self.defined = self.computed = None
            elif chunk.min() == DEFINED:
                self._defined_up_to += _SCAN_BYTES
            else:
                return


class _Origin(NamedTuple):
    """What the allocations that one line makes and another frees have in common."""

    name: str
    space: Space
    source: Source
    element_bytes: int
    position: Position | None
    device: int
    is_reset: bool
    freed_at: Position | None


def number_of(address: int) -> int:
    """That of the allocation whose window holds `address`."""
    return (address >> WINDOW_SHIFT) % _MAX_ALLOCATIONS


def _base(allocation: Allocation) -> int:
    return allocation.base


class AddressSpace:
    """Every allocation that outlives a launch. Reports can name freed ones too."""

    def __init__(self, *, tracks_undefined: bool) -> None:
        self.tracks_undefined = tracks_undefined
        # Those that are not freed, by number and oldest first. Only this class changes these.
        self.live: dict[int, Allocation] = {}
        # By address.
        self.adopted: list[Allocation] = []
        # Grows when kernels gain or lose an allocation that is neither new nor just freed.
        self.changes = 0
        # Whether an upload may use read-only data in place, and the allocations that now do.
        self.may_share = False
        self.sharing: set[Allocation] = set()
        # Those whose `data` has become another array, for an engine that keeps its address.
        self.moved: set[Allocation] = set()
        # All that stays of a freed allocation, by its number.
        self._sizes = array("q")
        self._origins: list[_Origin | None] = []
        self._shared_origins: dict[_Origin, _Origin] = {}

    @property
    def count(self) -> int:
        """How many numbers have been given out."""
        return len(self._sizes)

    def allocate(
        self, name: str, space: Space, contents: int | Array, source: Source = Source.STATIC
    ) -> Allocation:
        """`contents` is a number of undefined bytes, or an array of bytes, which is not copied."""
        if (number := self.count) >= _MAX_ALLOCATIONS:
            raise InputError(f"a run can make at most {_MAX_ALLOCATIONS} allocations")
        defined = None
        if isinstance(contents, int):
            # Untouched pages of zeros take no memory.
            defined = np.zeros(contents, np.uint8) if self.tracks_undefined else None
            contents = _aligned_zeros(contents)
        base = window_base(space, number)
        self.live[number] = Allocation(name, space, base, len(contents), contents, defined, source)
        self._sizes.append(len(contents))
        self._origins.append(None)
        return self.live[number]

    def share(self, allocation: Allocation, data: Array) -> bool:
        """Makes `data` all of an allocation's contents without a copy, if it can."""
        if data.flags.writeable or len(data) != allocation.size:
            return False
        if allocation.source is not Source.MALLOC or data.ctypes.data % _DATA_ALIGNMENT:
            return False
        allocation.data = data
        self.sharing.add(allocation)
        self.moved.add(allocation)
        return True

    def make_writable(self, allocation: Allocation) -> None:
        if not allocation.data.flags.writeable:
            allocation.data = allocation.data.copy()
            self.sharing.discard(allocation)
            self.moved.add(allocation)

    def revive(self, allocation: Allocation) -> None:
        """Gives a freed allocation undefined bytes again, at the same address."""
        allocation.is_freed, allocation.freed_at = False, None
        allocation.data = _aligned_zeros(allocation.size)
        if self.tracks_undefined:
            allocation.track_undefined().fill(0)
        self.live[number_of(allocation.base)] = allocation
        self.changes += 1

    def adopt(self, name: str, address: int, contents: Array, source: Source) -> Allocation:
        """Makes memory that is shared with a C++ process known under its address there."""
        space = Space.GLOBAL if source is Source.MANAGED else Space.HOST
        allocation = Allocation(name, space, address, len(contents), contents, None, source)
        first = bisect_right(self.adopted, address, key=lambda each: each.base + each.size)
        after = bisect_left(self.adopted, address + len(contents), key=_base)
        self.adopted[first:after] = [allocation]
        return allocation

    def disown(self, allocation: Allocation) -> None:
        """Forgets an adopted allocation."""
        del self.adopted[bisect_left(self.adopted, allocation.base, key=_base)]

    def find(self, address: int) -> Allocation | None:
        """The allocation that `address` belongs to. It may lie outside its bounds."""
        if is_foreign(address):
            if not self.adopted:
                return None
            after = bisect_right(self.adopted, address, key=_base)
            found = self.adopted[after - 1] if after else None
            return found if found and address <= found.base + found.size else None
        found = self.live.get(number := number_of(address)) or self._freed(number)
        return found if found and found.base >> WINDOW_SHIFT == address >> WINDOW_SHIFT else None

    def _freed(self, number: int) -> Allocation | None:
        if number >= self.count or (origin := self._origins[number]) is None:
            return None
        base, size = window_base(origin.space, number), self._sizes[number]
        fields = origin._asdict()
        return Allocation(
            base=base, size=size, data=_NO_BYTES, defined=None, is_freed=True, **fields
        )

    def release(self, allocation: Allocation, position: Position | None) -> None:
        allocation.is_freed, allocation.freed_at = True, position
        allocation.data = _NO_BYTES
        self.sharing.discard(allocation)
        self.moved.discard(allocation)
        allocation.defined = allocation.computed = None
        if not is_foreign(allocation.base):
            number = number_of(allocation.base)
            origin = _Origin(*(getattr(allocation, name) for name in _Origin._fields))
            self._origins[number] = self._shared_origins.setdefault(origin, origin)
            del self.live[number]
