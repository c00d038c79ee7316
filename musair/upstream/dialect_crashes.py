"""Tells an exception in the Python of a user's dialect from one in ours, and reports it."""

import sys
import traceback
from types import FrameType, TracebackType
from typing import Any

from xdsl.ir import Attribute, Operation

from musair.diagnostics import InputError, Note, Position
from musair.upstream.checks import is_users
from musair.upstream.locations import position_of
from musair.upstream.patches.core.speed.formats import WrongFormat

_LIBRARIES = sys.stdlib_module_names | {"musair", "xdsl", "numpy"}
# What methods, and xDSL's callers of traits, constraints and directives, call the op or attribute.
_SUBJECTS = ("self", "cls", "op", "op_type", "attr_def")


def _subject_of(frame: FrameType) -> Any:
    for value in map(frame.f_locals.get, _SUBJECTS):
        kind = value if isinstance(value, type) else type(value)
        if issubclass(kind, Operation | Attribute) and is_users(kind) and hasattr(kind, "name"):
            return value
    return None


def dialect_crash(error: BaseException, position: Position | None = None) -> InputError | None:
    """None unless a user's code has raised `error` while it worked for their op or attribute."""
    subject = culprit = None
    first: TracebackType | None = None
    entry = error.__traceback__
    while entry:
        if (found := _subject_of(entry.tb_frame)) is not None:
            subject = found
        package = entry.tb_frame.f_globals.get("__name__", "").partition(".")[0]
        if subject is not None and package not in _LIBRARIES:
            culprit, first = subject, first or entry
        entry = entry.tb_next
    if subject is not None and isinstance(error, WrongFormat):
        return InputError(str(error), position)
    if culprit is None:
        return None
    if position is None and isinstance(culprit, Operation) and hasattr(culprit, "location"):
        position = position_of(culprit)
    what = f"{type(error).__name__}: {error}".removesuffix(": ")
    message = f"the dialect '{culprit.name.partition('.')[0]}' raised {what}"
    lines = traceback.format_exception(type(error), error, first)
    return InputError(f"{message} (in '{culprit.name}')", position, [Note("".join(lines).rstrip())])
