"""The flags that say how to run a program, and how they reach one that musa-cc built."""

import argparse
import shlex
from pathlib import Path

from musair.driver.engines import ENGINES
from musair.tools.data_flags import not_negative

OPTIONS_VARIABLE = "MUSAIR_OPTIONS"


def add_run_flags(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--engine", choices=ENGINES, default="interpreter")
    add("--no-check", action="store_true", help="do not look for races or uninitialized values")
    add("--stats", type=Path, metavar="S.json", help="write figures about each launch")
    add("--timeout", type=not_negative, metavar="SECONDS", help="give up after running this long")


def as_options(flags: argparse.Namespace) -> str:
    """The run and plugin flags that were given, as a value for `OPTIONS_VARIABLE`."""
    words = [f"--engine={flags.engine}"] * (flags.engine != "interpreter")
    words += ["--no-check"] * flags.no_check
    values = {"stats": flags.stats, "timeout": flags.timeout}
    words += (f"--{name}={value}" for name, value in values.items() if value is not None)
    words += (f"--load-pass-plugin={file}" for file in flags.load_pass_plugin)
    for flag, pairs in (("before", flags.insert_before), ("after", flags.insert_after)):
        words += (word for pair in pairs for word in (f"--insert-{flag}", *pair))
    return shlex.join(words)
