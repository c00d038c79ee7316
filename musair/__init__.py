"""A multi-level IR compiler framework for Moore Threads MUSA GPUs."""

from typing import TYPE_CHECKING

from musair.diagnostics import Fault, FaultKind, InputError, Mismatch, MusairError, MusairWarning

if TYPE_CHECKING:
    from musair.driver.program import Program, compile

__all__ = [
    "Fault",
    "FaultKind",
    "InputError",
    "Mismatch",
    "MusairError",
    "MusairWarning",
    "Program",
    "compile",
]


def __getattr__(name: str) -> object:
    # These need NumPy, which would slow the start of every command.
    if name in ("Program", "compile"):
        from musair.driver import program

        return getattr(program, name)
    raise AttributeError(f"module 'musair' has no attribute '{name}'")
