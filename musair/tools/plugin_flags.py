"""The flags that load plugins and add their passes to the standard pipeline."""

import argparse
from collections.abc import Iterator
from pathlib import Path


def add_plugin_flags(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--load-pass-plugin",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.py",
        help="make the passes and dialects of a Python file available",
    )
    parser.add_argument(
        "--remarks", action="store_true", help="print what passes chose to do, and why, to stderr"
    )
    for side in ("before", "after"):
        parser.add_argument(
            f"--insert-{side}",
            action="append",
            default=[],
            nargs=2,
            metavar=("ANCHOR", "PASS"),
            help=f"add 'PASS{{key=value}}' {side} a standard pass, or {side} one of its steps",
        )


def plugin_words(flags: argparse.Namespace) -> Iterator[str]:
    """Spells out again what `add_plugin_flags` has read."""
    yield from (f"--load-pass-plugin={file}" for file in flags.load_pass_plugin)
    if flags.remarks:
        yield "--remarks"
    for side, pairs in (("before", flags.insert_before), ("after", flags.insert_after)):
        yield from (word for pair in pairs for word in (f"--insert-{side}", *pair))
