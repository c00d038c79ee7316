"""The pass manager. It holds each pass to account for the IR that it leaves."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from musair.diagnostics import UsageError
from musair.driver.context import make_context
from musair.driver.pass_hooks import Hook
from musair.driver.pipeline_run import PipelineRun, Shortcut
from musair.driver.plugins import Registry
from musair.passes.pipeline import require_level
from musair.support.collector import collecting_rarely
from musair.upstream.verifier import verify_ops
from musair.verify import check_module
from musair.verify.incremental import OpVerifier
from musair.verify.levels import STAGES, Stage

GivenPass = ModulePass | str
"""A pass, or one or more as `musa-opt -p` spells them."""

Insertions = Mapping[str, GivenPass | Sequence[GivenPass]]
"""Passes to add, by their anchor: the name of a pass of the pipeline, or of a step of one."""

VERIFY_VARIABLE = "MUSAIR_VERIFY_EACH"
"""If this is 1, the ops are verified after each pass, whatever `trusts_own_passes` says."""


@collecting_rarely()
def verify(module: ModuleOp) -> None:
    """Checks ops, dominance, isolation and the whole-module rules. Raises `InputError`."""
    verify_ops(module)
    check_module(module)


@dataclass(frozen=True, eq=False, repr=False)
class PassManager:
    """The passes of `before` and `after` run once, next to the first pass that their anchor names.

    The first of `hooks` is the outermost. `allow_tf32` is for the standard pipeline, of which only
    `stages` are run. With `trusts_own_passes`, a pipeline with no added pass is held only to the
    rules about the whole module: an invalid op would be a bug of musair's, which its tests seek.
    Without `verifies_each`, no pass's ops are verified.

    The standard passes bring with them the `Lowering`s of `dialects`, of plugins' dialects, and of
    any other dialect that stands beside the class of one of the module's ops.
    """

    allow_tf32: bool = False
    before: Insertions | None = None
    after: Insertions | None = None
    hooks: Sequence[Hook] = ()
    trusts_own_passes: bool = False
    stages: Sequence[Stage] = STAGES
    verifies_each: bool = True
    dialects: Sequence[Dialect] = ()

    def run(
        self, module: ModuleOp, pipeline: Sequence[ModulePass | str], ctx: Context | None = None
    ) -> None:
        """Applies `pipeline` in place. A level in it stands for the standard passes down to it."""
        run = self._prepare(module, pipeline, ctx)
        run.run()
        if pipeline and isinstance(level := pipeline[-1], str) and self.stages is STAGES:
            run.report_unlowered(level)

    def lower(self, module: ModuleOp, level: str = "ref") -> None:
        """For IR that is to run or to become C++: also runs what stands before the next passes.

        Raises `UnloweredOp` if an op of another dialect is left.
        """
        run = self._prepare(module, [level], None)
        run.is_final = True
        run.run()
        run.refuse_unlowered()

    def lower_further(self, module: ModuleOp, done: Sequence[Stage], by: Shortcut) -> ModuleOp:
        """Goes on as `lower` would from what the stages `done` have left. May give a new module."""
        run = self._prepare(module, ["ref"], None)
        run.done, run.shortcut = done, by
        run.run()
        run.refuse_unlowered()
        return run.module

    def lower_partly(self, module: ModuleOp, level: str) -> None:
        """Stops after the passes to `level`. Later insertions and lowerings do not run."""
        self._prepare(module, [level], None).run_pipeline()

    def require_anchors(self, pipeline: Sequence[ModulePass | str]) -> None:
        """Refuses an inserted pass that has no place, as `run` would."""
        self._prepare(ModuleOp([]), pipeline, None).require_anchors()

    def _prepare(
        self, module: ModuleOp, pipeline: Sequence[ModulePass | str], ctx: Context | None
    ) -> PipelineRun:
        return PipelineRun(
            module,
            ctx or make_context(dialects=self.dialects),
            list(pipeline),
            by_anchor(self.before, self.dialects),
            by_anchor(self.after, self.dialects),
            self.hooks,
            self.stages,
            self.dialects,
            self.allow_tf32,
            self.verifies_each,
            OpVerifier(module) if self.verifies_ops(pipeline) else None,
        )

    def verifies_ops(self, pipeline: Sequence[ModulePass | str]) -> bool:
        if not self.verifies_each:
            return False
        if not self.trusts_own_passes or os.environ.get(VERIFY_VARIABLE) == "1":
            return True
        return bool(self.before or self.after) or not all(isinstance(p, str) for p in pipeline)


def run_passes(module: ModuleOp, passes: Iterable[GivenPass]) -> None:
    """Applies `passes` in place, verifying after each."""
    PassManager().run(module, as_passes(passes))


def lower(module: ModuleOp, level: str = "ref", *, allow_tf32: bool = False) -> None:
    """Runs the standard pipeline in place, down to `level`: "tile", "simt" or "ref"."""
    PassManager(allow_tf32).lower(module, level)


def as_passes(given: Iterable[object], dialects: Sequence[Dialect] = ()) -> list[ModulePass]:
    """Makes those that are given by name. The lowerings of `dialects` can be named too."""
    passes = []
    for each in given:
        if isinstance(each, ModulePass):
            passes.append(each)
        elif isinstance(each, str):
            from musair.driver.pipeline_text import passes_in

            passes += passes_in(each, Registry(dialects))
        else:
            raise UsageError(
                "a pass is an instance of a ModulePass, as in MyPass(), or a name, as in "
                f'"cse", got {each!r}'
            )
    return passes


def pipeline_of(
    passes: Iterable[object], lower_to: str | None, dialects: Sequence[Dialect]
) -> list[ModulePass | str]:
    """The passes, and then the standard ones down to a level, if one is given."""
    given = as_passes(passes, dialects)
    return [*given] if lower_to is None else [*given, require_level(lower_to)]


def by_anchor(
    insertions: Insertions | None, dialects: Sequence[Dialect] = ()
) -> dict[str, list[ModulePass]]:
    if insertions and not isinstance(insertions, Mapping):
        raise UsageError('say which pass to go next to, as in after={"lower-tile": [MyPass()]}')
    found = {}
    for anchor, given in (insertions or {}).items():
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        found[anchor] = as_passes(given if is_list else [given], dialects)  # type: ignore[arg-type]
    return found
