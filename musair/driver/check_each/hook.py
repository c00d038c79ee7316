"""What `--check-each` does around each pass."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.diagnostics import Fault, Mismatch, MusairError, MusairWarning, Note, Remark, UsageError
from musair.driver.check_each.changes import Snapshot, require_launched, unreached
from musair.driver.check_each.coverage import Coverage
from musair.driver.check_each.difference import blamed_first, difference
from musair.driver.check_each.left_out import LeftOut, warnings_about
from musair.driver.check_each.lowered_ops import LoweredOps, listed
from musair.driver.check_each.reproducer import write_reproducer
from musair.driver.check_each.trial_search import find_trials
from musair.driver.check_each.trials import Settings, Trial
from musair.driver.check_each.version import Version
from musair.driver.pass_failures import is_ours
from musair.driver.pass_hooks import Hook, PassRun, Timing
from musair.passes.pipeline import is_lowering
from musair.runtime.options import ignore
from musair.upstream.printer import print_module
from musair.verify.levels import ANCHORS
from musair.verify.unlowered import UnloweredOp


class EachPassCheck(Hook):
    """Takes what `module` gives now as what it must give after every pass. Call `finish` last.

    IR with an op that nothing lowers cannot run. The passes up to the next IR that can are checked
    as one, and if the input cannot, that IR stands for it.
    """

    def __init__(
        self,
        module: ModuleOp,
        settings: Settings,
        timing: Timing,
        take_remark: Callable[[Remark], None] | None = None,
    ) -> None:
        self._settings, self._timing, self._take_remark = settings, timing, take_remark or ignore
        self._warned: set[object] = set()
        self._trials: list[Trial] = []
        # The last IR that has passed, or else the input; and the passes that have changed it since.
        self._good: Version | None = None
        self._good_text = self._text = print_module(module)
        self._snapshot = Snapshot(module)
        self._passes: list[ModulePass] = []
        # Why the latest IR cannot run.
        self._obstacle: UnloweredOp | None = None
        self._lowered = LoweredOps()
        try:
            with timing.of("(check)"):
                if version := self._version_of(module):
                    self._start(version, version.lowered)
        except UsageError:
            raise
        except MusairError as error:
            error.message, error.failed_pass = f"before any pass: {error.message}", None
            raise

    def finish(self) -> None:
        """Raises if the last pass has left something that could not be checked."""
        if (error := self._obstacle) is None:
            return
        if not self._good:
            error.message = f"nothing is checked, since no IR can run: {error.message}"
        else:
            names = [each.name for each in self._passes]
            error.message = f"what {listed(names)} left cannot be checked: {error.message}"
            error.failed_pass = names[0]
        raise error

    def _warn(self, found: Iterable[Warning | str], prefix: str = "") -> None:
        """Each warning is given once, though many runs repeat it."""
        for warning in found:
            if (text := str(warning)) not in self._warned:
                self._warned.add(text)
                if isinstance(warning, MusairWarning):
                    warning.message = prefix + warning.message
                warnings.warn(warning, stacklevel=2)

    def _version_of(self, module: ModuleOp) -> Version | None:
        try:
            version, self._obstacle = self._settings.version_of(module), None
        except UnloweredOp as error:
            # A dialect's own lowering has failed to lower it.
            if error.failed_pass not in (None, *ANCHORS):
                raise
            version, self._obstacle = None, error
        return version

    def _start(self, version: Version, lowered: LoweredOps) -> None:
        left_out: list[LeftOut] = []

        def hear(each: LeftOut) -> None:
            each.require_excuse(lowered)
            left_out.append(each)
            self._take_remark(each.remark())

        try:
            trials = find_trials(version, self._settings, hear)
            for trial in (each for each in trials if each.expect):
                with self._blaming(trial, version):
                    trial.require(trial.baseline)
        except (Fault, Mismatch) as error:
            if place := version.lowered.place_of(error):
                error.message = f"{place}: {error.message}"
            else:
                error.notes += _lowering_notes(error, version.lowered, LoweredOps())
            raise
        self._trials, self._good = trials, version
        self._warn(warnings_about(left_out, lowered))
        for signature in {each.signature.name: each.signature for each in trials}.values():
            calls = [each.call for each in trials if each.signature is signature]
            said = f"'@{signature.name}' gets {len(calls)} trial{'s' * (len(calls) > 1)}:"
            self._take_remark(Remark("\n  ".join([said, *calls]), signature.position))
        self._warn(warning for trial in trials for warning in trial.baseline.warnings)

    @contextmanager
    def _blaming(self, trial: Trial, version: Version) -> Iterator[None]:
        try:
            yield
        except MusairError as error:
            error.notes += trial.notes()
            if isinstance(error, Fault | Mismatch) and trial.signature.name in version.signatures:
                from musair.driver.check_each.blame import blame

                error.notes += blame(error, trial, self._good, version)
            raise

    @contextmanager
    def around_pass(self, run: PassRun) -> Iterator[None]:
        try:
            with self._lowered.around_pass(run):
                yield
        except MusairError as error:
            self._passes.append(run.module_pass)
            error.notes.append(self._reproducer(next(iter(self._trials), None), None))
            raise
        with self._timing.of("(check)"):
            if (text := print_module(run.module)) != self._text:
                self._passes.append(run.module_pass)
                self._check(run, text)
                self._text = text
            elif not is_ours(run.module_pass):
                said = f"pass '{run.module_pass.name}' has changed nothing, so it is not checked"
                self._take_remark(Remark(said))

    def _check(self, run: PassRun, text: str) -> None:
        module_pass, module, sequence = run
        prefix, trial = f"after pass '{module_pass.name}': ", next(iter(self._trials), None)
        obstacle, entries = self._obstacle, {each.signature.name for each in self._trials}
        changed, version = self._snapshot.changed_ops(module), None
        try:
            if (version := self._version_of(module)) is None:
                return
            if not self._good:
                self._start(version, self._lowered)
                entries = {each.signature.name for each in self._trials}
            else:
                for trial in self._trials:
                    with self._blaming(trial, version):
                        found = version.run(trial.signature, trial.arguments, trial.timeout)
                        self._warn(found.warnings, prefix)
                        trial.require(found)
            require_launched(module, changed, entries)
        except UsageError:
            raise
        except MusairError as error:
            if self._good and version:
                error.notes += _lowering_notes(error, version.lowered, self._good.lowered)
            # A standard pass may have raised it, while it lowered what this pass has left.
            error.message, error.failed_pass = prefix + error.message, module_pass.name
            error.notes += self._suspects(obstacle)
            subject = "the passes" if self._passes[1:] else "the pass"
            lines = difference(self._good_text, text, blamed_first(module, error))
            error.notes.append(Note(f"{subject} changed:\n{lines}"))
            error.notes.append(self._reproducer(trial, text))
            raise
        if obstacle:
            self._warn([self._unchecked(obstacle, is_first=self._good is version)])
        self._warn(self._held_against_itself(module_pass.name))
        # Lowering rewrites everything, and adds guards that are not meant to be taken.
        by_line = bool(obstacle) or is_lowering((sequence or module_pass).name)
        coverage = version.coverage()
        if not by_line:
            inner = (op for member, ops in changed.items() for op in ops if op is not member)
            coverage.probe(module, inner, self._coverage_of)
        self._warn(unreached(module, changed, entries, coverage, by_line=by_line), prefix)
        self._good, self._good_text, self._snapshot = version, text, Snapshot(module)
        self._passes = []

    def _suspects(self, obstacle: UnloweredOp | None) -> Iterator[Note]:
        if obstacle:
            earlier = [each.name for each in self._passes[:-1]]
            suspects = [*([] if self._good else ["the input"]), *(earlier and [listed(earlier)])]
            message = "the IR before it cannot run, so the cause may also be in "
            yield Note(message + " or in ".join(suspects), obstacle.position)

    def _unchecked(self, obstacle: UnloweredOp, *, is_first: bool) -> MusairWarning:
        names = [each.name for each in self._passes]
        if not is_first:
            said = f"the IR between {listed(names)} cannot run, so they are checked as one"
        else:
            said = f"the input cannot run, so checking starts from what pass '{names[-1]}' leaves"
            if not self._settings.expect:
                said += ", whose results are taken as right"
        return MusairWarning(said, obstacle.position, [Note(obstacle.message, obstacle.position)])

    def _held_against_itself(self, name: str) -> Iterator[MusairWarning]:
        lowered = self._trials[0].first.lowered
        if name in lowered.passes and not self._settings.expect:
            said = f"the input also runs by way of pass '{name}', whose results are taken as right"
            yield MusairWarning(f"{said}; give --expect to check them", lowered.first_op_of(name))

    def _coverage_of(self, module: ModuleOp) -> Coverage:
        version = self._settings.version_of(module)
        for trial in self._trials:
            version.run(trial.signature, trial.arguments, trial.timeout)
        return version.coverage()

    def _reproducer(self, trial: Trial | None, after: str | None) -> Note:
        settings = self._settings
        if trial and self._good:
            name = trial.signature.name
            expected = trial.expected_outputs(self._good.signatures[name].written)
            settings = replace(
                settings, entry=name, input=trial.arguments, expect=expected, seed=0, extent=()
            )
        return write_reproducer(self._passes, settings, self._good_text, after)


def _lowering_notes(error: MusairError, now: LoweredOps, before: LoweredOps) -> Iterator[Note]:
    """Names the declared lowerings that may be at fault. Those of `before` have passed."""
    if place := now.place_of(error):
        yield Note(f"that is {place}", error.position)
    elif untried := [name for name in now.passes if name not in before.passes]:
        yield Note(f"it runs by way of {listed(untried)}, which may be at fault")
