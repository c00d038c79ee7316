"""Allocations, and the 64-bit addresses that name them.

Bits 60 to 62 of an address hold its space and the next 22 the number of its allocation, which
starts in the middle of a window of 2^38 bytes. So addresses are never reused, a pointer that
strays by up to 2^37 bytes still tells where it came from, and the host CPU can dereference none.
Addresses below 2^60 are those of a C++ program's own process.
"""

from __future__ import annotations

from bisect import bisect_right, insort
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from musair.diagnostics import InputError, Note, Position
from musair.dialects.musa import Space
from musair.runtime.arrays import Array, Runs, as_bytes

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

_MAX_ALLOCATIONS = 1 << SPACE_SHIFT - WINDOW_SHIFT
_SCAN_BYTES = 1 << 16


def window_base(space: Space, number: int) -> int:
    return SPACE_CODES[space] << SPACE_SHIFT | number << WINDOW_SHIFT | 1 << WINDOW_SHIFT - 1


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


@dataclass(eq=False)
class Allocation:
    """`size` bytes at the address `base`.

    `defined` has a set bit for each bit of `data` that has been written, or is None if all have.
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
    is_freed: bool = False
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
        notes = [Note(f"'{self.name}' was freed here", self.freed_at)] if self.freed_at else []
        if self.position:
            notes.append(Note(f"'{self.name}' comes from here", self.position))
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


class AddressSpace:
    """Every allocation that outlives a launch. Freed ones stay, so that reports can name them."""

    def __init__(self, *, tracks_undefined: bool) -> None:
        self.tracks_undefined = tracks_undefined
        self._windows: dict[int, Allocation] = {}
        # By number, and by address. Only this class changes them.
        self.numbered: list[Allocation] = []
        self.adopted: list[Allocation] = []

    def allocate(
        self, name: str, space: Space, contents: int | Array, source: Source = Source.STATIC
    ) -> Allocation:
        """`contents` is a number of undefined bytes, or an array of bytes, which is not copied."""
        if len(self._windows) >= _MAX_ALLOCATIONS:
            raise InputError(f"a run can make at most {_MAX_ALLOCATIONS} allocations")
        defined = None
        if isinstance(contents, int):
            # Untouched pages of zeros take no memory.
            defined = np.zeros(contents, np.uint8) if self.tracks_undefined else None
            contents = np.zeros(contents, np.uint8)
        base = window_base(space, len(self._windows))
        allocation = Allocation(name, space, base, len(contents), contents, defined, source)
        self._windows[base >> WINDOW_SHIFT] = allocation
        self.numbered.append(allocation)
        return allocation

    def adopt(self, name: str, address: int, contents: Array, source: Source) -> Allocation:
        """Makes memory that is shared with a C++ process known under its address there."""
        end = address + len(contents)
        self.adopted = [a for a in self.adopted if a.base >= end or a.base + a.size <= address]
        space = Space.GLOBAL if source is Source.MANAGED else Space.HOST
        allocation = Allocation(name, space, address, len(contents), contents, None, source)
        insort(self.adopted, allocation, key=lambda each: each.base)
        return allocation

    def find(self, address: int) -> Allocation | None:
        """The allocation that `address` belongs to. It may lie outside its bounds."""
        if not is_foreign(address):
            return self._windows.get(address >> WINDOW_SHIFT)
        after = bisect_right(self.adopted, address, key=lambda each: each.base)
        found = self.adopted[after - 1] if after else None
        return found if found and address <= found.base + found.size else None

    @staticmethod
    def release(allocation: Allocation, position: Position | None) -> None:
        allocation.is_freed, allocation.freed_at = True, position
        allocation.data = np.zeros(0, np.uint8)
        allocation.defined = allocation.computed = None
