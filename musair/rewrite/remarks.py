"""What passes say: warnings, and for users who ask, remarks and statistics on what they did."""

import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from xdsl.ir import Operation

from musair.diagnostics import MusairWarning, Position
from musair.upstream.locations import position_of

Listener = Callable[[str, Position | None], None]

_listener: ContextVar[Listener | None] = ContextVar("remark listener", default=None)
_hearers: ContextVar[tuple[Callable[[MusairWarning], None], ...]] = ContextVar(
    "hearers of warnings", default=()
)
_counter: ContextVar[Callable[[str, int, str], None] | None] = ContextVar("counter", default=None)


def warn(warning: MusairWarning) -> None:
    """Our passes warn through this, so that the cache can say the same when it skips them."""
    for hear in _hearers.get():
        hear(warning)
    warnings.warn(warning, stacklevel=2)


@contextmanager
def hearing_warnings(hear: Callable[[MusairWarning], None]) -> Iterator[None]:
    """Unlike `warnings.catch_warnings`, it leaves the filters and other threads alone."""
    token = _hearers.set((*_hearers.get(), hear))
    try:
        yield
    finally:
        _hearers.reset(token)


def remark(op: Operation, message: str) -> None:
    """Tells whoever listens what became of `op`."""
    if listener := _listener.get():
        listener(message, position_of(op))


def remark_listener() -> Listener | None:
    return _listener.get()


def add_statistic(name: str, amount: int = 1, description: str = "") -> None:
    """Adds to a counter of the running pass, which `--mlir-pass-statistics` shows."""
    if add := _counter.get():
        add(name, amount, description)


@contextmanager
def counting(add: Callable[[str, int, str], None]) -> Iterator[None]:
    """Hands each `add_statistic` made inside the `with` block to `add`."""
    token = _counter.set(add)
    try:
        yield
    finally:
        _counter.reset(token)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Hands each remark made inside the `with` block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def leaving_out(positions: Collection[Position | None]) -> Iterator[None]:
    """Drops the remarks made inside the `with` block at these positions."""
    outer = _listener.get()

    def pass_on(message: str, position: Position | None) -> None:
        if outer and position not in positions:
            outer(message, position)

    with listening(pass_on):
        yield
