"""Calls that the runtime refuses."""

from musair.diagnostics import Fault, FaultKind, Position


class ApiError(Fault):
    """A call that the real runtime would refuse with an error code. In IR it is a fault.

    `code` is the name of that code after `musaError`.
    """

    def __init__(self, code: str, kind: FaultKind, message: str, position: Position | None) -> None:
        super().__init__(kind, message, position)
        self.code = code
