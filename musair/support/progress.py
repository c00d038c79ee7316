"""The progress bar of a launch or a compile. It appears only once the work has proved long."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from musair.support.terminal import TERMINAL_LOCK, printable, wipers

DELAY_SECONDS = 2.0
_TICK_SECONDS = 0.25

_step = ""


class ProgressBar:
    """A context manager that draws on standard error, and wipes the bar at its end.

    Until the delay is over, it costs a look at the clock.
    """

    def __init__(self, name: str, total: int | None, unit: str, *, is_shown: bool) -> None:
        """`is_shown` is usually whether standard error is a terminal."""
        self._name, self._total, self._unit = name, total, unit
        self._is_shown = is_shown
        self._start = time.monotonic()
        self._done = 0
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.wipe()

    def advance(self, count: int = 1, doing: str = "") -> None:
        """Call it with 0 during a long step, so that the clock on the bar goes on."""
        self._done += count
        if self._bar is not None:
            self._bar.set_postfix_str(printable(doing), refresh=False)
            self._bar.update(count)
        elif self._is_shown and (elapsed := time.monotonic() - self._start) >= DELAY_SECONDS:
            self._draw(elapsed, doing)

    def wipe(self) -> None:
        """Makes room for other output. The next `advance` draws the bar again."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None
            wipers.remove(self.wipe)

    def _draw(self, elapsed: float, doing: str) -> None:
        from shutil import get_terminal_size

        from tqdm import tqdm

        # tqdm draws nothing on a terminal that does not know its size.
        columns, rows = get_terminal_size()

        class Bar(tqdm):  # type: ignore[type-arg]
            # The monitor is a thread, and in a built program only one thread may write.
            monitor_interval = 0

        self._bar = Bar(
            total=self._total,
            desc=printable(self._name),
            unit=self._unit,
            postfix=printable(doing),
            ncols=columns - 1,
            nrows=rows,
            miniters=0,
            smoothing=0,
            leave=False,
            bar_format=None if self._unit else "{desc} [{elapsed}{postfix}]",
        )
        wipers.append(self.wipe)
        self._bar.start_t -= elapsed
        self._bar.n = self._done
        self._bar.refresh()


def announce(step: str) -> None:
    """Names what the bar of `compiling` shows from now on."""
    global _step
    _step = step


@contextmanager
def compiling(name: str, *, is_shown: bool) -> Iterator[None]:
    """For work that cannot count its steps, or be called back in them. A thread keeps the clock."""
    if not is_shown:
        yield
        return
    bar, ended = ProgressBar(f"compiling {name}", None, "", is_shown=True), threading.Event()

    def tick() -> None:
        with suppress(OSError):
            while not ended.wait(_TICK_SECONDS):
                with TERMINAL_LOCK:
                    bar.advance(0, _step)

    announce("")
    (clock := threading.Thread(target=tick, daemon=True)).start()
    with bar:
        try:
            yield
        finally:
            ended.set()
            clock.join()
