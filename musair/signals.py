"""Lets temporary files be removed when the process is told to end."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Ended(BaseException):
    pass


def _unwind(number: int, frame: object) -> None:
    raise _Ended(number)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP leave the `with` blocks inside this one, and then end the process.

    It is for short stretches only: Python handles no signal while compiled code runs.
    """
    numbers = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is signal.SIG_DFL
        and threading.current_thread() is threading.main_thread()
    ]
    for number in numbers:
        signal.signal(number, _unwind)
    try:
        yield
    except _Ended as ended:
        if (number := ended.args[0]) in numbers:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        raise
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
