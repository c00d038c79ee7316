"""Source positions of ops."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
    UnknownLoc,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from musair.diagnostics import InputError, Position

__all__ = ["error_at", "position_of"]


class RangeStart(int):
    """The column at which a range starts, with its last line and column. xDSL has no ranges."""

    end: tuple[int, int]
    __hash__ = int.__hash__

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.end == getattr(other, "end", None)


def position_in(location: Attribute) -> Position | None:
    """The first file position that `location` holds."""
    if isinstance(location, FileLineColLoc):
        column = max(int(location.column.data), 1)  # It is 0 where only the line is known.
        return Position(location.filename.data, location.line.data, column)
    if isinstance(location, CallSiteLoc):
        return position_in(location.callee) or position_in(location.caller)
    if isinstance(location, NameLoc):
        return position_in(location.location)
    if isinstance(location, FusedLoc):
        parts = cast(ArrayAttr[Attribute], location.locations)
        return next(filter(None, map(position_in, parts)), None)
    return None


def position_of(op: Operation) -> Position | None:
    """Where `op` came from, or else the nearest op around it."""
    current: Operation | None = op
    while current is not None:
        if position := position_in(current.location):
            return position
        current = current.parent_op()
    return None


def error_at(op: Operation, message: str) -> InputError:
    """An error, for the caller to raise, that refuses the input at `op`."""
    return InputError(message, position_of(op))


@contextmanager
def blaming(op: Operation, *, named: bool = False) -> Iterator[None]:
    """Refuses the input at `op` if a requirement fails. With `named`, the message names the op.

    Valid IR may ask for more than a lowering or an engine has, which they report as verifiers do.
    """
    try:
        yield
    except VerifyException as error:
        raise error_at(op, f"'{op.name}': {error}" if named else str(error)) from None


def inherit_locations(op: Operation, location: LocationAttr) -> None:
    """Gives `location` to `op` if it has none; ops inside it that have none take their parent's."""
    if isinstance(op.location, UnknownLoc):
        op.location = location
    for region in op.regions:
        for block in region.blocks:
            for child in block.ops:
                inherit_locations(child, op.location)


def blame(op: Operation, error: BaseException) -> None:
    """Records on `error` the op that was being verified or rewritten."""
    vars(error)["_blamed"] = op.name, position_of(op)


def blamed(error: BaseException) -> tuple[str, Position | None] | None:
    """The name and position of the op that `blame` recorded."""
    return vars(error).get("_blamed")
