"""Lowers a program, or takes the result from the cache.

A user's pass may read a file, print or count, so no key can stand for it, and it always runs. What
is kept is each stretch of musair's own passes: the first under the key of the input, and a later
one under the IR that the user's pass has left. Nothing is kept of an input that uses a dialect of
the user's, whose code our passes call.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp

from musair.diagnostics import MusairWarning, Remark
from musair.driver.describing import lower_describing
from musair.driver.pass_hooks import Remarks
from musair.driver.passes import PassManager, by_anchor
from musair.driver.plugins import plugins_version, uses_other_dialects
from musair.rewrite.remarks import hearing_warnings, remark_listener, warn
from musair.support import cache
from musair.upstream.plain_values import Unstorable
from musair.upstream.snapshot import Snapshot, take_snapshot
from musair.verify.levels import ANCHORS, STAGES, Stage, uninterrupted

_KIND = "lowered"


class Loaded(NamedTuple):
    """A verified module, and plain data about the input that lowering would lose."""

    module: ModuleOp
    facts: Any = None


def lower_cached(
    load: Callable[[], ModuleOp],
    key: str | None,
    passes: PassManager,
    shared: Sequence[object] = (),
    describe: Callable[[ModuleOp], Any] | None = None,
) -> Loaded:
    """Gives what `load` does, at the last level. On a hit, `load` is not called.

    `describe` gives the facts. `key` is a digest of all that the two depend on, or None. `shared`
    is as for a snapshot.
    """
    describe = describe or (lambda _: None)

    def without_cache(module: ModuleOp) -> Loaded:
        return Loaded(module, lower_describing(module, passes, describe))

    if not (cache.is_on() and _can_run_in_parts(passes)):
        return without_cache(load())
    if not passes.hooks and (listener := remark_listener()):
        # Only what a hook hears is kept, to be said again on a hit.
        passes = replace(passes, hooks=[Remarks(lambda r: listener(r.message, r.position))])
    passes = replace(passes, trusts_own_passes=not passes.verifies_ops(["ref"]))
    stages = uninterrupted(STAGES, passes.before or (), passes.after or ())
    first = _Stretch(passes, stages, shared)
    if (found := first.find(key)) is None:
        said: list[MusairWarning] = []
        with hearing_warnings(said.append):
            module = load()
        if uses_other_dialects(module):
            return without_cache(module)
        found = first.lower(Loaded(module, describe(module)), key, said)
    if not (passes.before or passes.after):
        return found

    def shortcut(module: ModuleOp, stages: Sequence[Stage]) -> ModuleOp | None:
        # This key leaves out the data of resources, which no pass of ours may look at.
        if uses_other_dialects(module) or (key := key_of(module, shared)) is None:
            return None
        stretch = _Stretch(passes, stages, shared)
        return (stretch.find(key) or stretch.lower(Loaded(module), key, [])).module

    return Loaded(passes.lower_further(found.module, stages, shortcut), found.facts)


def _can_run_in_parts(passes: PassManager) -> bool:
    if passes.dialects or any(not isinstance(hook, Remarks) for hook in passes.hooks):
        return False
    return {*by_anchor(passes.before), *by_anchor(passes.after)} <= {*ANCHORS}


def key_of(module: ModuleOp, shared: Sequence[object] = ()) -> str | None:
    try:
        return cache.digest(take_snapshot(module, shared=shared)) if cache.is_on() else None
    except Unstorable:
        return None


@dataclass(frozen=True)
class _Stretch:
    """Stages of the standard pipeline with no user's pass among them."""

    passes: PassManager
    stages: Sequence[Stage]
    shared: Sequence[object]

    def _key(self, input_key: str | None) -> str | None:
        if input_key is None:
            return None
        passes, names = self.passes, [stage.name for stage in self.stages]
        options = passes.allow_tf32, passes.trusts_own_passes, bool(passes.hooks)
        return cache.digest(input_key, names, options, plugins_version())

    def find(self, input_key: str | None) -> Loaded | None:
        if not ((key := self._key(input_key)) and (data := cache.read_entry(_KIND, key))):
            return None
        snapshot = Snapshot(data, self.shared)
        facts, messages = snapshot.facts
        for is_remark, *message in messages:
            if is_remark:
                self._give_remark(Remark(*message))
            else:
                warn(MusairWarning(*message))
        return Loaded(snapshot.module(), facts)

    def _give_remark(self, remark: Remark) -> None:
        for hook in self.passes.hooks:
            assert isinstance(hook, Remarks)
            hook.take(remark)

    def lower(self, loaded: Loaded, input_key: str | None, said: list[MusairWarning]) -> Loaded:
        """Keeps the result with its warnings and remarks, which follow those of `said`."""

        def take(remark: Remark) -> None:
            said.append(remark)
            self._give_remark(remark)

        hooks = [Remarks(take)] if self.passes.hooks else []
        passes = replace(self.passes, before=None, after=None, hooks=hooks, stages=self.stages)
        if self.stages:
            with hearing_warnings(said.append):
                passes.run(loaded.module, ["ref"])
        if key := self._key(input_key):
            messages = [(isinstance(m, Remark), m.message, m.position, m.notes) for m in said]
            with suppress(Unstorable):
                data = take_snapshot(loaded.module, (loaded.facts, messages), self.shared)
                cache.write_entry(_KIND, key, data)
        return loaded
