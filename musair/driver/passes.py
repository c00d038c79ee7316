"""Runs passes, and holds each to account for the IR that it leaves."""

from collections.abc import Iterable

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException, VerifyException

from musair.diagnostics import InputError, InternalError, MusairError, Note, UsageError
from musair.driver.context import make_context
from musair.driver.nesting import Nested
from musair.passes.pipeline import Insertions, standard_passes
from musair.upstream.dominance import erase_unreachable
from musair.upstream.locations import blamed, inherit_locations
from musair.upstream.verifier import verify_ops
from musair.verify import check_module


def verify(module: ModuleOp) -> None:
    """Checks ops, dominance, isolation and the whole-module rules. Raises `InputError`."""
    verify_ops(module)
    check_module(module)


def _is_ours(module_pass: ModulePass) -> bool:
    inner = module_pass.inner if isinstance(module_pass, Nested) else module_pass
    return type(inner).__module__.startswith("musair.")


def _fault_of(module_pass: ModulePass) -> type[MusairError]:
    """A broken pass of ours is our bug. A user's pass is part of the input."""
    return InternalError if _is_ours(module_pass) else InputError


def _pass_traceback(error: BaseException) -> str:
    import traceback

    frames = error.__traceback__
    lines = traceback.format_exception(type(error), error, frames.tb_next if frames else None)
    return "".join(lines).rstrip()


def run_pass(ctx: Context, module: ModuleOp, module_pass: ModulePass) -> None:
    """Applies one pass, gives new ops a location, and verifies the result."""
    if not isinstance(module_pass, ModulePass):
        raise UsageError(
            f"a pass is an instance of a ModulePass, as in MyPass(), got {module_pass!r}"
        )
    name = module_pass.name
    if _is_ours(module_pass):
        erase_unreachable(module)
    try:
        module_pass.apply(ctx, module)
    except MusairError:
        raise
    except MemoryError:
        raise InputError(f"this machine has too little memory for pass '{name}'") from None
    except (Exception, SystemExit) as error:
        _, position = blamed(error) or (None, None)
        if isinstance(error, DiagnosticException) and not isinstance(error, VerifyException):
            raise InputError(f"pass '{name}' failed: {error}", position) from error
        raise _fault_of(module_pass)(
            f"pass '{name}' raised {type(error).__name__}: {error}",
            position,
            [Note(_pass_traceback(error))],
        ) from error
    inherit_locations(module, module.location)
    try:
        verify_ops(module)
    except InputError as error:
        raise _fault_of(module_pass)(
            f"pass '{name}' left invalid IR: {error.message}", error.position, error.notes
        ) from None
    try:
        check_module(module)
    except InputError as error:
        error.notes.append(Note(f"found after pass '{name}'"))
        raise


def run_passes(module: ModuleOp, passes: Iterable[ModulePass]) -> None:
    """Applies `passes` in place, verifying after each."""
    ctx = make_context()
    for module_pass in passes:
        run_pass(ctx, module, module_pass)


def lower(
    module: ModuleOp,
    level: str = "ref",
    *,
    allow_tf32: bool = False,
    before: Insertions | None = None,
    after: Insertions | None = None,
) -> None:
    """Runs the standard pipeline in place, down to `level`: "tile", "simt" or "ref".

    `before` and `after` add passes next to standard ones: `after={"lower-tile": [MyPass()]}`.
    """
    passes = standard_passes(module, level, allow_tf32=allow_tf32, before=before, after=after)
    run_passes(module, passes)
