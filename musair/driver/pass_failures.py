"""Whose fault it is when a pass fails: ours, or that of the pass or op that a user has brought."""

from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException, VerifyException

from musair.diagnostics import InputError, InternalError, MusairError, MusairWarning, Note
from musair.upstream.locations import blamed


def defined_in(module_pass: ModulePass) -> str:
    """The Python module of the pass, or of the one that it nests."""
    return getattr(module_pass, "defined_in", type(module_pass).__module__)


def _package_of(module_pass: ModulePass) -> str:
    return defined_in(module_pass).partition(".")[0]


def is_ours(module_pass: ModulePass) -> bool:
    return _package_of(module_pass) == "musair"


def fault_of(module_pass: ModulePass) -> type[MusairError]:
    """A broken pass of ours is our bug. Any other is part of the input."""
    return InternalError if is_ours(module_pass) else InputError


@contextmanager
def failing_in(module_pass: ModulePass) -> Iterator[None]:
    try:
        yield
    except MusairError as error:
        error.failed_pass = error.failed_pass or module_pass.name
        raise


def crash_of(module_pass: ModulePass, error: BaseException) -> MusairError:
    """For an exception that is not musair's."""
    import traceback

    from musair.upstream.dialect_crashes import dialect_crash

    name, (_, position) = module_pass.name, blamed(error) or (None, None)
    if isinstance(error, MemoryError):
        return InputError(f"this machine has too little memory for pass '{name}'")
    if isinstance(error, DiagnosticException) and not isinstance(error, VerifyException):
        said = str(error)
        if _package_of(module_pass) == "xdsl" and said.count("\n") > 2:
            # It quotes a whole op, which may be the module.
            said = f"{said.splitlines()[0]}...{said.splitlines()[-1]}"
        return InputError(f"pass '{name}' failed: {said}", position)
    frames = error.__traceback__
    homes = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(frames)]
    what = f"{type(error).__name__}: {error}"
    if _package_of(module_pass) == "xdsl":
        # Its traceback is of no use to one who has only named it.
        *_, last = traceback.extract_tb(frames)
        return InputError(
            f"xDSL's pass '{name}' has given up with {what.removesuffix(': ')}",
            position,
            [Note(f"raised in {homes[-1]}, line {last.lineno}: {last.line}")],
        )
    lines = traceback.format_exception(type(error), error, frames.tb_next if frames else None)
    kind = InputError if dialect_crash(error) else fault_of(module_pass)
    return kind(f"pass '{name}' raised {what}", position, [Note("".join(lines).rstrip())])


def is_crash(error: Exception) -> bool:
    is_expected = isinstance(error, MusairError | MusairWarning | OSError | MemoryError)
    return isinstance(error, InternalError) or not is_expected


def unverified(name: str, crash: Exception) -> InputError:
    """Our code takes valid IR for granted, so its crash on what `name` has left is no bug."""
    failed = getattr(crash, "failed_pass", None)
    error = InputError(
        f"{f'pass {failed!r}' if failed else 'musair'} cannot work on what pass '{name}' left, "
        "which is not verified; leave out --verify-each=false to see what is wrong with it",
        getattr(crash, "position", None),
    )
    error.failed_pass = name
    return error
