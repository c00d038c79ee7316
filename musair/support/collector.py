"""Keeps Python's cycle collector from searching IR again and again while it is built."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

RARELY = 100_000
"""New objects between two collections. Erased IR is cyclic, so the collector cannot be off."""

_lock = threading.Lock()
_holders = 0
_before: tuple[int, int, int] | None = None


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For a block or, as a decorator, for each call of a function.

    All threads share the collector, so the last one to leave restores it.
    """
    global _holders, _before
    with _lock:
        _holders += 1
        # A threshold of 0 turns the collector off.
        if 0 < (threshold := gc.get_threshold())[0] < RARELY:
            _before = threshold
            gc.set_threshold(RARELY)
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders and _before is not None:
                # A threshold that the program has set in the meantime stays.
                if gc.get_threshold()[0] == RARELY:
                    gc.set_threshold(_before[0])
                _before = None
