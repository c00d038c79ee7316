"""From the flags of `plugin_flags` to passes."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from xdsl.passes import ModulePass

from musair.driver.nesting import Nested
from musair.driver.pass_hooks import Remarks
from musair.driver.pass_options import make_pass, split_pipeline
from musair.driver.passes import PassManager
from musair.driver.plugins import Registry
from musair.tools.command import report


def load_plugins(files: Iterable[Path]) -> Registry:
    registry = Registry()
    for file in files:
        registry.load_file(file)
    return registry


def passes_in(pipeline: str, registry: Registry) -> list[ModulePass]:
    passes = []
    for anchors, name, options in split_pipeline(pipeline):
        made = make_pass(registry.find(name), options)
        passes.append(Nested(made, anchors) if anchors else made)
    return passes


def insertions(pairs: Iterable[Sequence[str]], registry: Registry) -> dict[str, list[ModulePass]]:
    """The `before` or `after` field of `PassManager`, from --insert-before or --insert-after."""
    inserted: dict[str, list[ModulePass]] = {}
    for anchor, pipeline in pairs:
        inserted.setdefault(anchor, []).extend(passes_in(pipeline, registry))
    return inserted


def pass_manager(flags: argparse.Namespace, *, allow_tf32: bool = False) -> PassManager:
    """For a command that lowers a program in order to run it."""
    registry = load_plugins(flags.load_pass_plugin)
    before, after = (
        insertions(each, registry) for each in (flags.insert_before, flags.insert_after)
    )
    hooks = [Remarks(report)] if flags.remarks else []
    return PassManager(allow_tf32, before, after, hooks, trusts_own_passes=True)
