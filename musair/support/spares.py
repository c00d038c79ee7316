"""Objects that are costly to set up, kept from one use to the next."""

from __future__ import annotations

from contextlib import suppress
from typing import Generic, TypeVar

_T = TypeVar("_T")


class Spares(Generic[_T]):
    """One that is taken has no other user, and one whose use goes wrong is never put back.

    Beyond `most`, those that have waited longest are dropped.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: dict[object, _T] = {}

    def take(self, key: object) -> _T | None:
        return self._kept.pop(key, None)

    def put(self, key: object, spare: _T) -> None:
        self._kept[key] = spare
        if len(self._kept) > self._most:
            # Another thread may take it first.
            with suppress(KeyError):
                del self._kept[next(iter(self._kept.copy()))]
