"""The numbers by which a program knows streams, events, graphs and pools."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import TypeVar

from musair.musart.errors import Refusal
from musair.musart.program_device import ProgramDevice
from musair.runtime.memory import Allocation, Source

_T = TypeVar("_T")
# No reset frees memory of this device.
_NO_DEVICE = -1


class Handles:
    """No number is used twice, so that of a destroyed object is always refused."""

    def __init__(self, runtime: ProgramDevice) -> None:
        self._runtime = runtime
        self._numbers = count(0x1000, 0x10)
        self._objects: dict[int, object] = {}
        self._handles: dict[object, int] = {}
        self._loans: dict[object, Allocation] = {}

    def __contains__(self, owner: object) -> bool:
        return owner in self._handles

    def of(self, owner: object) -> int:
        if owner not in self._handles:
            self._handles[owner] = handle = next(self._numbers)
            self._objects[handle] = owner
        return self._handles[owner]

    def find(self, handle: int, kind: type[_T]) -> _T | None:
        found = self._objects.get(handle)
        return found if isinstance(found, kind) else None

    def all(self, kind: type[_T]) -> Iterator[_T]:
        return (each for each in list(self._handles) if isinstance(each, kind))

    def forget(self, owner: object) -> None:
        self._objects.pop(self._handles.pop(owner, 0), None)
        self._recall(owner)

    def lend(self, owner: object, size: int, name: str) -> Allocation:
        """Memory in the program, for a result that points into an object and goes with it."""
        if owner not in self._loans or self._loans[owner].size < size:
            self._recall(owner)
            try:
                loan = self._runtime.arena.allocate(name, max(size, 1), Source.PINNED)
            except MemoryError:
                raise Refusal("MemoryAllocation") from None
            loan.device, loan.position = _NO_DEVICE, self._runtime.position
            self._loans[owner] = loan
        return self._loans[owner]

    def _recall(self, owner: object) -> None:
        if loan := self._loans.pop(owner, None):
            self._runtime.discard(loan)
