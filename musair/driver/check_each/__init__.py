"""Runs a program before and after passes, to find the first pass that breaks it."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.diagnostics import MusairError, MusairWarning, Note, UsageError
from musair.driver.check_each.changes import Snapshot, require_launched, unreached
from musair.driver.check_each.coverage import Coverage
from musair.driver.check_each.reproducer import write_reproducer
from musair.driver.check_each.trials import Settings, Trial, find_trials
from musair.driver.pass_hooks import Hook, PassRun, Timing
from musair.passes.pipeline import is_lowering
from musair.upstream.printer import print_module

__all__ = ["EachPassCheck", "Settings"]

_MOST_DIFF_LINES = 40
_LONGEST_DIFF_LINE = 200


class EachPassCheck(Hook):
    """Takes what `module` gives now as what it must give after every pass."""

    def __init__(self, module: ModuleOp, settings: Settings, timing: Timing) -> None:
        self._settings, self._timing = settings, timing
        self._last_good = print_module(module)
        self._snapshot = Snapshot(module)
        self._warned: set[object] = set()
        try:
            with timing.of("(check)"):
                self._trials = find_trials(module, settings)
        except UsageError:
            raise
        except MusairError as error:
            error.message, error.failed_pass = f"before any pass: {error.message}", None
            raise
        self._written = {trial.signature.name: trial.signature.written for trial in self._trials}
        self._warn(warning for trial in self._trials for warning in trial.baseline.warnings)

    def _warn(self, found: Iterable[Warning | str], prefix: str = "") -> None:
        """Each warning is given once, though many runs repeat it."""
        for warning in found:
            if (text := str(warning)) not in self._warned:
                self._warned.add(text)
                if isinstance(warning, MusairWarning):
                    warning.message = prefix + warning.message
                warnings.warn(warning, stacklevel=2)

    @contextmanager
    def around_pass(self, run: PassRun) -> Iterator[None]:
        try:
            yield
        except MusairError as error:
            error.notes.append(self._reproducer(run.module_pass, self._trials[0], None))
            raise
        with self._timing.of("(check)"):
            self._check(run)

    def _check(self, run: PassRun) -> None:
        module_pass, module, sequence = run
        trial, text = self._trials[0], print_module(module)
        if text == self._last_good:
            return
        prefix, running = f"after pass '{module_pass.name}': ", False
        entries = {trial.signature.name for trial in self._trials}
        changed = self._snapshot.changed_ops(module)
        try:
            version = self._settings.version_of(module)
            for trial in self._trials:
                running = True
                found = version.run(trial.signature, trial.arguments, trial.timeout)
                self._warn(found.warnings, prefix)
                trial.require(found)
            running = False
            require_launched(module, changed, entries)
        except MusairError as error:
            # A standard pass may have raised it, while it lowered what this pass has left.
            error.message, error.failed_pass = prefix + error.message, module_pass.name
            if running:
                error.notes += trial.notes()
            error.notes.append(Note(f"the pass changed:\n{_difference(self._last_good, text)}"))
            error.notes.append(self._reproducer(module_pass, trial, text))
            raise
        # Lowering rewrites everything, and adds guards that are not meant to be taken.
        by_line, coverage = is_lowering((sequence or module_pass).name), version.coverage()
        if not by_line:
            inner = (op for member, ops in changed.items() for op in ops if op is not member)
            coverage.probe(module, inner, self._coverage_of)
        self._warn(unreached(module, changed, entries, coverage, by_line=by_line), prefix)
        self._last_good, self._snapshot = text, Snapshot(module)
        self._written = version.written

    def _coverage_of(self, module: ModuleOp) -> Coverage:
        version = self._settings.version_of(module)
        for trial in self._trials:
            version.run(trial.signature, trial.arguments, trial.timeout)
        return version.coverage()

    def _reproducer(self, module_pass: ModulePass, trial: Trial, after: str | None) -> Note:
        expected = trial.expected_outputs(self._written[trial.signature.name])
        return write_reproducer(module_pass, trial, expected, self._last_good, after)


def _difference(before: str, after: str) -> str:
    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), n=2, lineterm="")
    # The first two lines would name files.
    lines = [line[:_LONGEST_DIFF_LINE] for line in islice(diff, 2, 3 + _MOST_DIFF_LINES)]
    if len(lines) > _MOST_DIFF_LINES:
        lines[-1] = "... the reproducer has all of before.mlir and after.mlir"
    return "\n".join(lines)
