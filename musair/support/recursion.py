"""Room on Python's stack for deeply nested IR."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# xDSL spends up to a dozen Python frames on each level of nesting that the parser allows.
_LIMIT = 10_000

_lock = threading.Lock()
_holders = 0
_limit_before: int | None = None


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Raises the recursion limit for a block or, as a decorator, for each call of a function.

    All threads share the limit, so the last one to leave restores it.
    """
    global _holders, _limit_before
    with _lock:
        _holders += 1
        if (limit := sys.getrecursionlimit()) < _LIMIT:
            _limit_before = limit
            sys.setrecursionlimit(_LIMIT)
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            # A limit that the program has set in the meantime stays.
            if not _holders and _limit_before is not None and sys.getrecursionlimit() == _LIMIT:
                # This thread may have gone past the old limit while another had it raised.
                with suppress(RecursionError):
                    sys.setrecursionlimit(_limit_before)
                    _limit_before = None
