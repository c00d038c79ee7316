"""Objects that are costly to set up, kept from one use to the next."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Generic, TypeVar
from weakref import ref

_T = TypeVar("_T")


class Spares(Generic[_T]):
    """One that is taken has no other user, and one whose use goes wrong is never put back.

    Beyond `most`, those that have waited longest are dropped. So are those whose owner has gone,
    whenever a new one is needed.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: dict[tuple[ref[object], object], _T] = {}

    def take(self, owner: object, key: object) -> _T | None:
        if (spare := self._kept.pop((ref(owner), key), None)) is None:
            self._drop(each for each in list(self._kept) if each[0]() is None)
        return spare

    def put(self, owner: object, key: object, spare: _T) -> None:
        self._kept[ref(owner), key] = spare
        if len(self._kept) > self._most:
            self._drop(list(self._kept)[:1])

    def _drop(self, keys: Iterable[tuple[ref[object], object]]) -> None:
        for key in keys:
            # Another thread may have taken it.
            self._kept.pop(key, None)
