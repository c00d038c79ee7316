"""From the flags of `plugin_flags` to passes."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from xdsl.passes import ModulePass

from musair.driver.pass_hooks import Hook, Remarks
from musair.driver.passes import PassManager
from musair.driver.plugins import Registry
from musair.tools.command import report
from musair.tools.plugin_flags import printing_words


def load_plugins(files: Iterable[Path], registry: Registry | None = None) -> Registry:
    registry = registry or Registry()
    for file in files:
        registry.load_file(file)
    return registry


def insertions(pairs: Iterable[Sequence[str]], registry: Registry) -> dict[str, list[ModulePass]]:
    """The `before` or `after` field of `PassManager`, from --insert-before or --insert-after."""
    inserted: dict[str, list[ModulePass]] = {}
    for anchor, pipeline in pairs:
        from musair.driver.pipeline_text import passes_in

        inserted.setdefault(anchor, []).extend(passes_in(pipeline, registry))
    return inserted


def watchers(flags: argparse.Namespace, registry: Registry) -> list[Hook]:
    """The hooks that the printing flags ask for."""
    if not printing_words(flags):
        return []
    from musair.tools.printing import printing_hooks

    return printing_hooks(flags, registry)


@contextmanager
def reporting(hooks: Iterable[Hook]) -> Iterator[None]:
    """Prints the hooks' reports after the block, also if it fails."""
    try:
        yield
    finally:
        for text in filter(None, (hook.report() for hook in hooks)):
            report(text)


def pass_manager(
    flags: argparse.Namespace,
    registry: Registry | None = None,
    *,
    allow_tf32: bool = False,
    hooks: Sequence[Hook] = (),
) -> PassManager:
    """For a command that lowers a program in order to run it. `hooks` replace those of `flags`."""
    registry = load_plugins(flags.load_pass_plugin, registry)
    before, after = (
        insertions(each, registry) for each in (flags.insert_before, flags.insert_after)
    )
    hooks = hooks or [*watchers(flags, registry), *([Remarks(report)] if flags.remarks else [])]
    return PassManager(allow_tf32, before, after, hooks, trusts_own_passes=True)
