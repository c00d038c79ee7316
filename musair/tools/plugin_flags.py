"""The flags that load plugins, add their passes to the standard pipeline, and watch passes."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def _size(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"needs a whole number that is not negative, got '{text}'")
    return int(text)


def _folder(text: str) -> Path | None:
    return Path(text) if text else None


_SWITCH = {"action": "store_true"}
_SIZE = {"type": _size, "metavar": "N"}
_PASSES = {"action": "extend", "type": lambda names: names.split(","), "metavar": "PASS,..."}
# Those that mlir-opt has are spelled as there. One that is not given is None.
_PRINTING: dict[str, tuple[dict[str, Any], str]] = {
    "--mlir-print-ir-before": (_PASSES, "print the IR to stderr before these passes"),
    "--mlir-print-ir-after": (_PASSES, "print the IR to stderr after these passes"),
    "--mlir-print-ir-before-all": (_SWITCH, "print the IR to stderr before each pass"),
    "--mlir-print-ir-after-all": (_SWITCH, "print the IR to stderr after each pass"),
    "--mlir-print-ir-after-change": (_SWITCH, "print after a pass only if it changed the IR"),
    "--mlir-print-ir-after-failure": (_SWITCH, "print the IR that a failing pass left"),
    "--mlir-print-ir-tree-dir": (
        {"type": _folder, "metavar": "DIR"},
        "write each of those dumps to a file under DIR instead",
    ),
    "--mlir-print-op-generic": (_SWITCH, "print ops in generic form"),
    "--mlir-print-debuginfo": (_SWITCH, "print source locations"),
    "--mlir-elide-elementsattrs-if-larger": (_SIZE, "leave out constants of over N elements"),
    "--mlir-elide-resource-strings-if-larger": (_SIZE, "leave out resources of over N characters"),
    "--mlir-timing": (_SWITCH, "print the time of each pass to stderr"),
    "--mlir-pass-statistics": (_SWITCH, "print the ops that each pass added and removed to stderr"),
    "--mlir-pass-statistics-display": (
        {"choices": ("pipeline", "list")},
        "keep the order of the pipeline, or sum the passes of one name",
    ),
    "--pass-statistics-by-op": (_SWITCH, "print those statistics with a line for each kind of op"),
    # These ask mlir-opt for what musair always does.
    "--mlir-print-local-scope": (_SWITCH, argparse.SUPPRESS),
    "--mlir-print-ir-module-scope": (_SWITCH, argparse.SUPPRESS),
    "--mlir-disable-threading": (_SWITCH, argparse.SUPPRESS),
}


def add_printing_flags(parser: argparse._ActionsContainer) -> None:
    group = parser.add_argument_group("watching the passes")
    for flag, (kind, text) in _PRINTING.items():
        group.add_argument(flag, default=None, help=text, **kind)


def printing_words(flags: argparse.Namespace) -> list[str]:
    """Spells out again what `add_printing_flags` has read, if it was called."""
    words = []
    for flag in _PRINTING:
        value = getattr(flags, flag[2:].replace("-", "_"), None)
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words.append(f"{flag}={','.join(value) if isinstance(value, list) else value}")
    return words


def add_load_flag(parser: argparse._ActionsContainer, help: str) -> None:
    parser.add_argument(
        "--load-pass-plugin", action="append", default=[], type=Path, metavar="FILE.py", help=help
    )


def add_plugin_flags(parser: argparse._ActionsContainer, *, printing: bool = True) -> None:
    """Without `printing`, those flags are left for the caller to add when they are needed."""
    if printing:
        add_printing_flags(parser)
    add_load_flag(parser, "make the passes and dialects of a Python file available")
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
    yield from printing_words(flags)
    for side, pairs in (("before", flags.insert_before), ("after", flags.insert_after)):
        yield from (word for pair in pairs for word in (f"--insert-{side}", *pair))
