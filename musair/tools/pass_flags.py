"""The flags that load plugins and add their passes to the standard pipeline."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from xdsl.passes import ModulePass

from musair.driver.nesting import Nested
from musair.driver.pass_options import make_pass, split_pipeline
from musair.driver.plugins import Registry


def add_plugin_flags(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--load-pass-plugin",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.py",
        help="make the passes and dialects of a Python file available",
    )
    for side in ("before", "after"):
        parser.add_argument(
            f"--insert-{side}",
            action="append",
            default=[],
            nargs=2,
            metavar=("STANDARD_PASS", "PASS"),
            help=f"add 'PASS{{key=value}}' {side} a standard pass, or {side} one of its steps",
        )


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
