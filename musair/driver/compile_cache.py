"""Lowers a program, or takes the result from the cache.

A user's pass may read a file, print or count, so no key can stand for it, and it always runs. What
is kept is each stretch of musair's own passes: the first under the key of the input, and a later
one under the IR that the user's pass has left.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp

from musair.diagnostics import MusairWarning, Remark
from musair.driver.pass_hooks import Remarks
from musair.driver.passes import PassManager, anchors_of, by_anchor
from musair.driver.plugins import plugins_version
from musair.passes.pipeline import make_stage
from musair.rewrite.remarks import hearing_warnings, warn
from musair.support import cache
from musair.upstream.plain_values import Unstorable
from musair.upstream.snapshot import Snapshot, take_snapshot
from musair.verify.levels import STAGES, Stage

_KIND = "lowered"


class Loaded(NamedTuple):
    """A verified module, and plain data about the input that lowering would lose."""

    module: ModuleOp
    facts: Any = None


def lower_cached(
    load: Callable[[], Loaded],
    key: str | None,
    passes: PassManager,
    shared: Sequence[object] = (),
) -> Loaded:
    """Gives what `load` does, at the last level. On a hit, `load` is not called.

    `key` is a digest of all that `load` depends on, or None. `shared` is as for a snapshot.
    """
    is_watched = any(not isinstance(hook, Remarks) for hook in passes.hooks)
    if is_watched or not cache.is_on():
        loaded = load()
        passes.lower(loaded.module)
        return loaded
    passes = replace(passes, trusts_own_passes=not passes.verifies_ops(["ref"]))
    first, *later = _parts(passes)
    assert isinstance(first, tuple)
    module, facts = _Stretch(passes, first, shared).run(load, key)
    for part in later:
        if not isinstance(part, tuple):
            part(module)
        elif part:
            # This key leaves out the data of resources, which no pass of ours may look at.
            stretch = _Stretch(passes, part, shared)
            module = stretch.run(partial(Loaded, module), key_of(module, shared)).module
    return Loaded(module, facts)


def key_of(module: ModuleOp, shared: Sequence[object] = ()) -> str | None:
    try:
        return cache.digest(take_snapshot(module, shared=shared)) if cache.is_on() else None
    except Unstorable:
        return None


def _parts(passes: PassManager) -> Iterator[tuple[Stage, ...] | Callable[[ModuleOp], None]]:
    """Stretches of stages, which may be empty, and between them what must run each time."""
    before, after = by_anchor(passes.before), by_anchor(passes.after)
    passes, alone = replace(passes, before=before, after=after), PassManager(hooks=passes.hooks)
    passes.require_anchors(["ref"])
    steps = {*before, *after} - {stage.name for stage in STAGES}
    stretch: tuple[Stage, ...] = ()
    for stage in STAGES:
        if stage.name in before:
            yield from (stretch, partial(alone.run, pipeline=before[stage.name]))
            stretch = ()
        if inner := steps and steps.intersection(anchors_of(make_stage(stage))):
            ahead, behind = ({k: each[k] for k in inner & each.keys()} for each in (before, after))
            yield from (stretch, replace(passes, before=ahead, after=behind, stages=[stage]).lower)
            stretch, steps = (), steps - inner
        else:
            stretch += (stage,)
        if stage.name in after:
            yield from (stretch, partial(alone.run, pipeline=after[stage.name]))
            stretch = ()
    yield stretch


@dataclass(frozen=True)
class _Stretch:
    """Stages of the standard pipeline with no user's pass among them."""

    passes: PassManager
    stages: tuple[Stage, ...]
    shared: Sequence[object]

    def _key(self, input_key: str | None) -> str | None:
        if input_key is None or (plugins := plugins_version()) is None:
            return None
        passes, names = self.passes, [stage.name for stage in self.stages]
        options = passes.allow_tf32, passes.trusts_own_passes, bool(passes.hooks)
        return cache.digest(input_key, names, options, plugins)

    def run(self, load: Callable[[], Loaded], input_key: str | None) -> Loaded:
        if (key := self._key(input_key)) and (data := cache.read_entry(_KIND, key)):
            snapshot = Snapshot(data, self.shared)
            facts, messages = snapshot.facts
            for is_remark, *message in messages:
                if is_remark:
                    self._give_remark(Remark(*message))
                else:
                    warn(MusairWarning(*message))
            return Loaded(snapshot.module(), facts)
        loaded, said = self._lower(load)
        # Reading the input may have brought in a plugin's dialect.
        if key and key == self._key(input_key):
            messages = [(isinstance(m, Remark), m.message, m.position, m.notes) for m in said]
            with suppress(Unstorable):
                data = take_snapshot(loaded.module, (loaded.facts, messages), self.shared)
                cache.write_entry(_KIND, key, data)
        return loaded

    def _give_remark(self, remark: Remark) -> None:
        for hook in self.passes.hooks:
            assert isinstance(hook, Remarks)
            hook.take(remark)

    def _lower(self, load: Callable[[], Loaded]) -> tuple[Loaded, list[MusairWarning]]:
        """Also gives the warnings and remarks, in their order."""
        said: list[MusairWarning] = []

        def take(remark: Remark) -> None:
            said.append(remark)
            self._give_remark(remark)

        hooks = [Remarks(take)] if self.passes.hooks else []
        passes = replace(self.passes, before=None, after=None, hooks=hooks, stages=self.stages)
        with hearing_warnings(said.append):
            loaded = load()
            passes.lower(loaded.module)
        return loaded, said
