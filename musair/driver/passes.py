"""The pass manager. It holds each pass to account for the IR that it leaves."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException, VerifyException

from musair.diagnostics import (
    InputError,
    InternalError,
    MusairError,
    MusairWarning,
    Note,
    UsageError,
)
from musair.driver.context import make_context
from musair.driver.nesting import Nested
from musair.driver.pass_hooks import Hook, PassRun
from musair.passes.pipeline import contents_of, is_lowering, make_stage, stages_to
from musair.passes.sequence import PassSequence
from musair.rewrite.dead_code import erase_unreachable_code
from musair.support.collector import collecting_rarely
from musair.support.progress import announce
from musair.support.recursion import deep_recursion
from musair.upstream import patch_all_dialects
from musair.upstream.locations import blamed, inherit_locations, position_of
from musair.upstream.verifier import verify_ops
from musair.verify import check_module
from musair.verify.incremental import OpVerifier
from musair.verify.levels import LEVELS, STAGES, Stage
from musair.verify.unlowered import foreign_ops, unlowered

Insertions = Mapping[str, ModulePass | Sequence[ModulePass]]
"""Passes to add, by their anchor: the name of a pass of the pipeline, or of a step of one."""

VERIFY_VARIABLE = "MUSAIR_VERIFY_EACH"
"""If this is 1, the ops are verified after each pass, whatever `trusts_own_passes` says."""


@collecting_rarely()
def verify(module: ModuleOp) -> None:
    """Checks ops, dominance, isolation and the whole-module rules. Raises `InputError`."""
    verify_ops(module)
    check_module(module)


@dataclass(frozen=True)
class PassManager:
    """The passes of `before` and `after` run once, next to the first pass that their anchor names.

    The first of `hooks` is the outermost. `allow_tf32` is for the standard pipeline, of which only
    `stages` are run. With `trusts_own_passes`, a pipeline with no added pass is held only to the
    rules about the whole module: an invalid op would be a bug of musair's, which its tests seek.
    Without `verifies_each`, no pass's ops are verified.
    """

    allow_tf32: bool = False
    before: Insertions | None = None
    after: Insertions | None = None
    hooks: Sequence[Hook] = ()
    trusts_own_passes: bool = False
    stages: Sequence[Stage] = STAGES
    verifies_each: bool = True

    @deep_recursion()
    @collecting_rarely()
    def run(
        self, module: ModuleOp, pipeline: Sequence[ModulePass | str], ctx: Context | None = None
    ) -> None:
        """Applies `pipeline` in place. A level in it stands for the standard passes down to it."""
        run = _PipelineRun(self, module, ctx or make_context(), self.verifies_ops(pipeline))
        self.require_anchors(pipeline)
        with run.blaming_unverified():
            for item in pipeline:
                if isinstance(item, str):
                    run.lower(item)
                else:
                    run.apply(item)

    def lower(self, module: ModuleOp, level: str = "ref") -> None:
        self.run(module, [level])

    def verifies_ops(self, pipeline: Sequence[ModulePass | str]) -> bool:
        if not self.verifies_each:
            return False
        if not self.trusts_own_passes or os.environ.get(VERIFY_VARIABLE) == "1":
            return True
        return bool(self.before or self.after) or not all(isinstance(p, str) for p in pipeline)

    def require_anchors(self, pipeline: Sequence[ModulePass | str]) -> None:
        _require_anchors([*(self.before or ()), *(self.after or ())], pipeline)


def run_passes(module: ModuleOp, passes: Iterable[ModulePass]) -> None:
    """Applies `passes` in place, verifying after each."""
    PassManager().run(module, list(map(_require_pass, passes)))


def lower(module: ModuleOp, level: str = "ref", *, allow_tf32: bool = False) -> None:
    """Runs the standard pipeline in place, down to `level`: "tile", "simt" or "ref"."""
    PassManager(allow_tf32).lower(module, level)


def _require_pass(given: object) -> ModulePass:
    if not isinstance(given, ModulePass):
        raise UsageError(f"a pass is an instance of a ModulePass, as in MyPass(), got {given!r}")
    return given


def by_anchor(insertions: Insertions | None) -> dict[str, list[ModulePass]]:
    if insertions and not isinstance(insertions, Mapping):
        raise UsageError('say which pass to go next to, as in after={"lower-tile": [MyPass()]}')
    found = {}
    for anchor, given in (insertions or {}).items():
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        found[anchor] = list(map(_require_pass, given if is_list else [given]))  # type: ignore[arg-type]
    return found


def anchors_of(module_pass: ModulePass) -> list[str]:
    steps = module_pass.steps() if isinstance(module_pass, PassSequence) else ()
    return [module_pass.name, *(anchor for step in steps for anchor in anchors_of(step))]


def _require_anchors(anchors: list[str], pipeline: Sequence[ModulePass | str]) -> None:
    levels = {item: stages_to(item) for item in pipeline if isinstance(item, str)}
    level = max(levels, key=LEVELS.index, default="")
    stages = levels.get(level, [])
    if {stage.name for stage in stages}.issuperset(anchors):
        # Asking a pass for its steps would import it.
        return
    passes = [*map(make_stage, stages), *(p for p in pipeline if isinstance(p, ModulePass))]
    known = dict.fromkeys(anchor for each in passes for anchor in anchors_of(each))
    for anchor in anchors:
        if anchor not in known:
            subject = f"the pipeline down to {level}" if level else "the pipeline"
            raise UsageError(f"{subject} has no pass '{anchor}'; it has {', '.join(known)}")


class _PipelineRun:
    """One module's way through a pipeline. `before` and `after` have what is yet to be inserted."""

    def __init__(
        self, manager: PassManager, module: ModuleOp, ctx: Context, verifies_ops: bool
    ) -> None:
        self._manager, self._module, self._ctx = manager, module, ctx
        self.before, self.after = by_anchor(manager.before), by_anchor(manager.after)
        self._verifier = OpVerifier(module) if verifies_ops else None
        self._contents: set[str] | None = None
        # The latest pass that is not ours, if nothing has verified what it left.
        self._unverified: str | None = None

    @contextmanager
    def blaming_unverified(self) -> Iterator[None]:
        """Our code takes valid IR for granted, so its crash on unverified IR is no bug of ours."""
        try:
            yield
        except Exception as error:
            is_expected = isinstance(error, MusairError | MusairWarning | OSError | MemoryError)
            if not self._unverified or (is_expected and not isinstance(error, InternalError)):
                raise
            failed = getattr(error, "failed_pass", None)
            refusal = InputError(
                f"{f'pass {failed!r}' if failed else 'musair'} cannot work on what pass "
                f"'{self._unverified}' left, which is not verified; leave out --verify-each=false "
                "to see what is wrong with it",
                getattr(error, "position", None),
            )
            refusal.failed_pass = self._unverified
            raise refusal from error

    @contextmanager
    def _naming_unlowered(self, module_pass: ModulePass) -> Iterator[None]:
        foreign = foreign_ops(self._module) if _is_ours(module_pass) else []
        try:
            yield
        except (InputError, InternalError) as error:
            at_fault = [op for op in foreign if position_of(op) == error.position]
            if at_fault or (foreign and is_lowering(module_pass.name)):
                raise unlowered((at_fault or foreign)[0]) from error
            raise

    def lower(self, level: str) -> None:
        """A standard pass that has nothing to do is left out. Passes next to it still run."""
        stages = [stage for stage in stages_to(level) if stage in self._manager.stages]
        for stage in stages:
            with self._anchor(stage.name):
                self._contents = self._contents or contents_of(self._module)
                if stage.lowers & self._contents:
                    self._run(make_stage(stage, allow_tf32=self._manager.allow_tf32))
                elif {*self.before, *self.after} - {each.name for each in stages}:
                    self._pass_over_steps(make_stage(stage))

    def _pass_over_steps(self, module_pass: ModulePass) -> None:
        for step in module_pass.steps() if isinstance(module_pass, PassSequence) else ():
            with self._anchor(step.name):
                self._pass_over_steps(step)

    def apply(self, module_pass: ModulePass) -> None:
        with self._anchor(module_pass.name):
            self._run(module_pass)

    @contextmanager
    def _anchor(self, name: str) -> Iterator[None]:
        before, after = self.before.pop(name, ()), self.after.pop(name, ())
        for inserted in before:
            self._run(inserted)
        yield
        for inserted in after:
            self._run(inserted)

    def _run(self, module_pass: ModulePass, sequence: PassSequence | None = None) -> None:
        run = PassRun(module_pass, self._module, sequence)
        with _failing_in(module_pass), ExitStack() as hooks:
            if isinstance(module_pass, PassSequence):
                for hook in self._manager.hooks:
                    hooks.enter_context(hook.around_sequence(run))
                for step in module_pass.steps():
                    with self._anchor(step.name):
                        self._run(step, module_pass)
            else:
                for hook in self._manager.hooks:
                    hooks.enter_context(hook.around_pass(run))
                self._contents = None
                with self._naming_unlowered(module_pass):
                    self._transform(module_pass)
                self._verify_after(module_pass)

    def _transform(self, module_pass: ModulePass) -> None:
        name, module = module_pass.name, self._module
        announce(name)
        if _is_ours(module_pass):
            if not getattr(module_pass, "keeps_unreachable_code", False):
                erase_unreachable_code(module)
        else:
            patch_all_dialects()
            if self._verifier:
                self._verifier.forget()
            else:
                self._unverified = name
        try:
            module_pass.apply(self._ctx, module)
        except (MusairError, MusairWarning):  # The caller's filters may make a warning an error.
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

    def _verify_after(self, module_pass: ModulePass) -> None:
        name = module_pass.name
        if self._unverified:
            return
        try:
            if self._verifier:
                self._verifier.verify()
        except InputError as error:
            raise _fault_of(module_pass)(
                f"pass '{name}' left invalid IR: {error.message}", error.position, error.notes
            ) from None
        try:
            check_module(self._module, only_lowered=self._verifier is None)
        except InputError as error:
            error.notes.append(Note(f"found after pass '{name}'"))
            raise


@contextmanager
def _failing_in(module_pass: ModulePass) -> Iterator[None]:
    try:
        yield
    except MusairError as error:
        error.failed_pass = error.failed_pass or module_pass.name
        raise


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
