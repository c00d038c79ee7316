"""`--check-each` for a test in Python."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect

from musair.diagnostics import MusairError, UsageError
from musair.driver.check_each.hook import EachPassCheck
from musair.driver.check_each.trials import Settings
from musair.driver.compare import Tolerance
from musair.driver.foreign_arrays import as_array
from musair.driver.pass_hooks import Timing
from musair.driver.passes import GivenPass, Insertions, PassManager, pipeline_of
from musair.driver.plugins import added_dialects
from musair.driver.source import IrSource, load_module
from musair.runtime.arrays import Array
from musair.runtime.options import OPTIONS, RunOptions, not_negative
from musair.support.recursion import deep_recursion
from musair.upstream import patch_all_dialects


def check_each(
    source: IrSource,
    *passes: GivenPass,
    lower_to: str | None = None,
    before: Insertions | None = None,
    after: Insertions | None = None,
    dialects: Sequence[Dialect] = (),
    target: str | None = None,
    allow_tf32: bool = False,
    entry: str | None = None,
    inputs: object = None,
    expect: object = None,
    seed: int | None = None,
    extent: int | Sequence[int | Sequence[int]] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    **options: object,
) -> ModuleOp:
    """What `musa-opt --check-each` does: runs the program before `passes`, and after each.

    `lower_to` adds the standard passes down to a level, and `before` and `after` put passes among
    those. `dialects` are read besides musair's own. `inputs` and `expect` are lists of arrays and
    numbers. `extent` lists the sizes to try, each a number, or a tuple with one for each dynamic
    extent. The other keywords are musa-opt's flags, such as `strict=True`.

    Gives the final module. Raises the `MusairError` that the command would print.
    """
    __tracebackhide__ = True
    given, extents = _as_list(inputs), _extents(extent)
    if given and (seed is not None or extents):
        raise UsageError(f"give either inputs or {'extent' if seed is None else 'seed'}, not both")
    dialects = added_dialects(dialects)
    pipeline = pipeline_of(passes, lower_to, dialects)
    settings = Settings(
        entry=entry,
        input=given,
        expect=list(map(_expected, _as_list(expect))),
        seed=_whole("seed", 0 if seed is None else seed),
        extent=extents,
        tolerance=Tolerance(_tolerance("rtol", rtol), _tolerance("atol", atol)),
        options=_run_options(options),
        allow_tf32=allow_tf32,
        plugins=None,
        dialects=dialects,
    )
    try:
        with deep_recursion():
            # The caller may go on to build ops in the result.
            patch_all_dialects()
            module = load_module(source, target=target, dialects=settings.dialects)
            check = EachPassCheck(module, settings, Timing())
            manager = PassManager(allow_tf32, before, after, [check], dialects=settings.dialects)
            manager.run(module, pipeline)
            check.finish()
    except MusairError as error:
        # The report says it all, and pytest would print each of our frames above it.
        raise error.with_traceback(None) from None
    return module


def _as_list(given: Any) -> list[Any]:
    """One array stands for a list of one, and not for its rows."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def _expected(given: object) -> Array:
    try:
        return np.asarray(given) if isinstance(given, int | float) else as_array(given)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise UsageError(f"expect takes a list of arrays and numbers: {error}") from None


def _whole(name: str, given: object) -> int:
    if not isinstance(given, Integral) or int(given) < 0:
        raise UsageError(f"{name} needs a whole number that is not negative, got {given!r}")
    return int(given)


def _extents(given: Any) -> list[list[int]]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    trials = given if is_many else _as_list(given)
    return [[_whole("extent", number) for number in _as_list(each)] for each in trials]


def _tolerance(name: str, given: float | None) -> float | None:
    try:
        return None if given is None else not_negative(given)
    except (TypeError, ValueError):
        raise UsageError(f"{name} needs a number that is not negative, got {given!r}") from None


def _run_options(keywords: dict[str, object]) -> RunOptions:
    known = [name for name, option in OPTIONS.items() if option.for_trials]
    for name in keywords.keys() - known:
        advice = "inputs" if name == "input" else ", ".join(known)
        raise UsageError(f"check_each has no keyword '{name}'; a trial takes {advice}")
    return RunOptions.from_keywords(keywords)
