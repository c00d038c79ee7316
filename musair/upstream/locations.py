"""Source positions of ops."""

from xdsl.dialects.builtin import CallSiteLoc, FileLineColLoc
from xdsl.ir import Attribute, Operation

from musair.diagnostics import InputError, Position


def _position(location: Attribute) -> Position | None:
    if isinstance(location, CallSiteLoc):
        return _position(location.callee)
    if isinstance(location, FileLineColLoc):
        return Position(location.filename.data, location.line.data, location.column.data)
    return None


def position_of(op: Operation) -> Position | None:
    """Where `op` came from, or else the nearest op around it."""
    current: Operation | None = op
    while current is not None:
        if position := _position(current.location):
            return position
        current = current.parent_op()
    return None


def error_at(op: Operation, message: str) -> InputError:
    """An error, for the caller to raise, that refuses the input at `op`."""
    return InputError(message, position_of(op))
