"""musa-update-checks: writes the CHECK lines of lit tests from current output."""

import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path

from musair.diagnostics import InputError
from musair.tools.command import CommandParser, run_command
from musair.tools.plugin_flags import add_load_flag
from musair.tools.update_checks.update import update_checks


def _run(words: Sequence[str] | None) -> None:
    parser = CommandParser(
        "musa-update-checks",
        description="Runs the RUN lines of each test, and rewrites its CHECK lines to match.",
    )
    parser.add_argument("tests", nargs="+", type=Path, metavar="TEST.mlir")
    add_load_flag(parser, "add this flag to the commands of the RUN lines that lack it")
    flags = parser.parse(words)
    if importlib.util.find_spec("lit") is None:
        raise InputError("the RUN lines are run by lit; install it with `pip install lit`")
    for test in flags.tests:
        update_checks(test, flags.load_pass_plugin)


def main(words: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(words))


if __name__ == "__main__":
    sys.exit(main())
