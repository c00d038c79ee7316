"""A setting of the whole process that is raised only while musair works."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


class SharedSetting:
    """All threads share it, so the last one to leave restores it."""

    def __init__(self, get: Callable[[], int], put: Callable[[int], None], least: int) -> None:
        self._get, self._put, self._least = get, put, least
        self._lock = threading.Lock()
        self._holders = 0
        self._before: int | None = None

    @contextmanager
    def raised(self) -> Iterator[None]:
        """For a block or, as a decorator, for each call of a function."""
        with self._lock:
            self._holders += 1
            # A setting of 0 is off, and stays so.
            if 0 < (value := self._get()) < self._least:
                self._before = value
                self._put(self._least)
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders and self._before is not None:
                    # This thread may have gone past the old recursion limit while it was raised.
                    with suppress(RecursionError):
                        # What the program has set in the meantime stays.
                        if self._get() == self._least:
                            self._put(self._before)
                        self._before = None
