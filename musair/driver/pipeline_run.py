"""One module's way through a pipeline."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect, Operation
from xdsl.passes import ModulePass

from musair.analysis.symbols import written_name
from musair.diagnostics import (
    InputError,
    InternalError,
    MusairError,
    MusairWarning,
    Note,
    UsageError,
)
from musair.driver.pass_failures import (
    crash_of,
    failing_in,
    fault_of,
    is_crash,
    is_ours,
    unverified,
)
from musair.driver.pass_hooks import Hook, PassRun
from musair.driver.plugins import plugin_dialects_in_use
from musair.passes.pipeline import contents_of, make_stage, stages_to
from musair.passes.sequence import PassSequence
from musair.rewrite.dead_code import erase_unreachable_code
from musair.rewrite.remarks import warn
from musair.support.collector import collecting_rarely
from musair.support.progress import announce
from musair.support.recursion import deep_recursion
from musair.upstream import patch_all_dialects
from musair.upstream.locations import inherit_locations, locating_new_ops, position_of
from musair.verify import check_module
from musair.verify.incremental import OpVerifier
from musair.verify.levels import (
    ANCHORS,
    POINTS,
    STAGES,
    Point,
    Stage,
    points_leaving,
    uninterrupted,
)
from musair.verify.unlowered import foreign_ops

if TYPE_CHECKING:
    from musair.driver.lowerings import Lowerings

_STAGE_NAMES = [stage.name for stage in STAGES]
# It reports on kernels as they are at the simt level, and leaves the module as it is.
_REPORT = "print-occupancy"


Shortcut = Callable[[ModuleOp, Sequence[Stage]], ModuleOp | None]
"""Gives what the stages would make of a module, or None if they are to run in the usual way."""


@dataclass(eq=False, repr=False)
class PipelineRun:
    """`pipeline`, `before` and `after` hold what is yet to run. The rest is as in `PassManager`."""

    module: ModuleOp
    ctx: Context
    pipeline: list[ModulePass | str]
    before: dict[str, list[ModulePass]]
    after: dict[str, list[ModulePass]]
    hooks: Sequence[Hook]
    stages: Sequence[Stage]
    dialects: Sequence[Dialect]
    allow_tf32: bool
    verifies_each: bool
    verifier: OpVerifier | None
    # Whether the IR is to run or to become C++, so that what stands ahead of the next level is due.
    is_final: bool = False
    shortcut: Shortcut | None = None
    # The standard passes whose work is done already. What stands next to them is yet to run.
    done: Sequence[Stage] = ()
    # The latest pass that is not ours, if nothing has verified what it left.
    _unverified: str | None = None
    _contents: set[str] | None = None
    _foreign: Sequence[Operation] = ()
    # Whether a standard pass is under way, which brings the lowerings of dialects with it.
    _is_standard: bool = False
    _reached: set[Point] = field(default_factory=set)
    _has_lowered_a_dialect: bool = False

    @cached_property
    def _lowerings(self) -> Lowerings:
        from musair.driver.lowerings import Lowerings

        return Lowerings(self.dialects)

    @property
    def _meets_dialects(self) -> bool:
        """Most runs need not even import what follows them."""
        is_made = "_lowerings" in vars(self)
        return is_made or bool(self._foreign or self.dialects or plugin_dialects_in_use())

    def _look_at_module(self) -> None:
        self._foreign = foreign_ops(self.module)
        if self._meets_dialects:
            self._lowerings.look_at(self.module, self._foreign)

    def run(self) -> None:
        self.run_pipeline(requires_anchors=True)
        for anchor in [*self.before, *self.after]:
            raise UsageError(f"the pipeline ends before it comes to '{anchor}'")

    @deep_recursion()
    @collecting_rarely()
    def run_pipeline(self, *, requires_anchors: bool = False) -> None:
        self._look_at_module()
        if requires_anchors:
            self.require_anchors()
        try:
            while self.pipeline:
                item = self.pipeline.pop(0)
                self._is_standard = isinstance(item, str) or item.name in _STAGE_NAMES
                if isinstance(item, str):
                    self._lower(item)
                else:
                    self._apply(item)
        except Exception as error:
            if self._unverified and is_crash(error):
                raise unverified(self._unverified, error) from error
            raise

    def require_anchors(self) -> None:
        if not (self.before or self.after):
            return
        from musair.driver.anchors import anchors_of, missing_anchor

        stages = [s for item in self.pipeline if isinstance(item, str) for s in stages_to(item)]
        level = next((s.level for s in reversed(STAGES) if s in stages), None)
        known = [name for stage in stages for name in (stage.name, *stage.steps)]
        known += (
            a for item in self.pipeline if not isinstance(item, str) for a in anchors_of(item)
        )
        if self.is_final and level:
            known += (
                point.anchor for point in points_leaving(level) if point.anchor not in self.after
            )
        unknown = [each for each in (*self.before, *self.after) if each not in known]
        if unknown and set(known).intersection(_STAGE_NAMES):
            known += self._lowerings.names(unknown)
        for anchor in (each for each in unknown if each not in known):
            raise missing_anchor(anchor, known, level, is_final=self.is_final)

    def refuse_unlowered(self) -> None:
        """For IR that is to run, or to become C++."""
        for op in self._foreign:
            raise self._lowerings.refusal(op, None)

    def report_unlowered(self, level: str) -> None:
        """For IR that is only printed, and that the user's next command may lower."""
        for op in (each for each in self._foreign if self._lowerings.is_left(each)):
            raise self._lowerings.refusal(op, None)
        if level == "ref" and not self.ctx.allow_unregistered:
            for op in self._foreign[:1]:
                found = self._lowerings.refusal(op, None)
                warn(MusairWarning(found.message, found.position))

    def _lower(self, level: str) -> None:
        """A standard pass that has nothing to do is left out. Passes next to it still run."""
        stages = [stage for stage in stages_to(level) if stage in self.stages]
        for number, stage in enumerate(stages):
            with self._place(stage.name):
                self._go_back(STAGES[: STAGES.index(stage)])
                if stage not in self.done:
                    self._take_shortcut(stages[number:])
                if stage not in self.done and not self._run_if_needed(stage):
                    for step in stage.steps:
                        with self._place(step):
                            pass
        passed = STAGES[: STAGES.index(stages[-1]) + 1]
        for point in points_leaving(level) if self.is_final else ():
            self._reached.add(point)
            self._lower_dialects()
            self._insert(self.before, point.anchor)
            self._lower_dialects()
            self._go_back(passed)
        self._go_back(passed)

    def _take_shortcut(self, stages: Sequence[Stage]) -> None:
        """It leads as far as the next inserted pass, unless a dialect's lowering may come first."""
        if not self.shortcut or self._foreign:
            return
        if self._meets_dialects and self._lowerings.next_due(POINTS, (), ()):
            return
        stretch = uninterrupted(stages, self.before, self.after)
        if stretch and (module := self.shortcut(self.module, stretch)):
            self.module, self.done, self._contents = module, stretch, None
            self.verifier = self.verifier and OpVerifier(module)

    def _run_if_needed(self, stage: Stage) -> bool:
        self._contents = self._contents or contents_of(self.module)
        if is_needed := bool(stage.lowers & self._contents):
            self._run(make_stage(stage, allow_tf32=self.allow_tf32))
        return is_needed

    def _go_back(self, passed: Sequence[Stage]) -> None:
        """A dialect's lowering may have made ops of a level that the pipeline has left."""
        while self._has_lowered_a_dialect:
            self._has_lowered_a_dialect = False
            for stage in passed:
                self._run_if_needed(stage)

    def _lower_dialects(self) -> None:
        while self._meets_dialects:
            passes = chain(self.pipeline, *self.before.values(), *self.after.values())
            awaited = {each.name for each in passes if not isinstance(each, str)}
            due = self._lowerings.next_due(self._reached, {*self.before, *self.after}, awaited)
            if due is None:
                return
            with self._anchor(due.name):
                if self._lowerings.has_work(due):
                    self._run(due.module_pass)
                    self._has_lowered_a_dialect = True

    def _apply(self, module_pass: ModulePass, sequence: PassSequence | None = None) -> None:
        with self._place(module_pass.name):
            self._run(module_pass, sequence)

    @contextmanager
    def _place(self, name: str) -> Iterator[None]:
        """Inserted passes stand nearest to their anchor, and lowerings of dialects around them."""
        self._reach(Point("before", name))
        with self._anchor(name):
            # An inserted pass may have made their ops.
            self._reach(Point("before", name))
            yield
        self._reach(Point("after", name))

    def _reach(self, point: Point) -> None:
        if self._is_standard and point in POINTS:
            self._reached.update(POINTS[: POINTS.index(point) + 1])
            self._lower_dialects()

    @contextmanager
    def _anchor(self, name: str) -> Iterator[None]:
        self._insert(self.before, name)
        yield
        self._insert(self.after, name)

    def _insert(self, side: dict[str, list[ModulePass]], name: str) -> None:
        for inserted in side.pop(name, ()):
            is_lowering = self._meets_dialects and inserted.name in self._lowerings.names()
            with self._anchor(inserted.name if is_lowering else ""):
                self._run(inserted)
            self._has_lowered_a_dialect |= is_lowering

    def _run(self, module_pass: ModulePass, sequence: PassSequence | None = None) -> None:
        run = PassRun(module_pass, self.module, sequence)
        with failing_in(module_pass), ExitStack() as hooks:
            if isinstance(module_pass, PassSequence):
                for hook in self.hooks:
                    hooks.enter_context(hook.around_sequence(run))
                for step in module_pass.steps():
                    self._apply(step, module_pass)
            else:
                for hook in self.hooks:
                    hooks.enter_context(hook.around_pass(run))
                self._contents = None
                with self._naming_unlowered(module_pass):
                    self._transform(module_pass)
                    self._verify_after(module_pass)
            if self._foreign or not is_ours(module_pass):
                self._look_at_module()
            if self._meets_dialects:
                self._lowerings.has_run(module_pass, self._reached)

    @contextmanager
    def _naming_unlowered(self, module_pass: ModulePass) -> Iterator[None]:
        """A standard pass that trips on an op that it does not know may say anything."""
        name = module_pass.name
        try:
            yield
        except (InputError, InternalError) as error:
            if not (self._foreign and is_ours(module_pass) and name in (*ANCHORS, _REPORT)):
                raise
            suspects = [op for op in self._foreign if position_of(op) == error.position]
            if isinstance(error, InternalError):
                suspects += self._foreign
            elif not (self.before or self.after or self.pipeline):
                suspects += (op for op in self._foreign if not self._lowerings.is_awaited(op))
            if not suspects:
                op = self._foreign[0]
                error.notes.append(
                    Note(f"'{written_name(op)}' is not lowered yet", position_of(op))
                )
                raise
            refusal = self._lowerings.refusal(suspects[0], name, is_alone=not self._is_standard)
            raise refusal from error

    def _transform(self, module_pass: ModulePass) -> None:
        module = self.module
        announce(module_pass.name)
        if is_ours(module_pass):
            if not getattr(module_pass, "keeps_unreachable_code", False):
                erase_unreachable_code(module)
            if self._foreign and module_pass.name == _REPORT:
                module = self._lowered_copy("simt")
        else:
            patch_all_dialects()
            if self.verifies_each:
                # It may edit what no snapshot shows, such as an attribute.
                self.verifier = OpVerifier(module)
            else:
                self._unverified = module_pass.name
        try:
            with nullcontext() if is_ours(module_pass) else locating_new_ops(module):
                module_pass.apply(self.ctx, module)
        except (MusairError, MusairWarning):  # The caller's filters may make a warning an error.
            raise
        except (Exception, SystemExit) as error:
            raise crash_of(module_pass, error) from error
        inherit_locations(module, module.location)

    def _lowered_copy(self, level: str) -> ModuleOp:
        copy = replace(self, module=self.module.clone(), pipeline=[level], _reached=set())
        copy.before, copy.after, copy.hooks, copy.verifier = {}, {}, (), None
        copy.is_final, copy.shortcut, copy.done = True, None, ()
        copy.run()
        return copy.module

    def _verify_after(self, module_pass: ModulePass) -> None:
        name = module_pass.name
        if self._unverified:
            return
        try:
            if self.verifier:
                self.verifier.verify()
        except InputError as error:
            raise fault_of(module_pass)(
                f"pass '{name}' left invalid IR: {error.message}", error.position, error.notes
            ) from None
        try:
            check_module(self.module, only_lowered=self.verifier is None)
        except InputError as error:
            error.notes.append(Note(f"found after pass '{name}'"))
            raise
