"""The flags that say how to run a program, and how they reach one that musa-cc built."""

import argparse
import shlex
import sys
from dataclasses import replace

from musair.runtime.options import OPTIONS, RunOptions
from musair.tools.data_flags import flag_type
from musair.tools.pass_flags import plugin_words

OPTIONS_VARIABLE = "MUSAIR_OPTIONS"


def add_run_flags(parser: argparse._ActionsContainer, *, for_trials: bool = False) -> None:
    """A flag that is not given is None."""
    for name, option in OPTIONS.items():
        if for_trials and not option.for_trials:
            continue
        if option.convert:
            action = parser.add_argument(
                option.flag, dest=name, type=flag_type(option.convert), metavar=option.metavar
            )
        else:
            action = parser.add_argument(
                option.flag, dest=name, action="store_const", const=not option.default
            )
        action.help = option.help


def run_options(flags: argparse.Namespace) -> RunOptions:
    given = {name: each for name in OPTIONS if (each := getattr(flags, name, None)) is not None}
    options = RunOptions(**given, shows_progress=sys.stderr.isatty())
    return replace(options, keeps_statistics=options.stats is not None)


def as_variable(flags: argparse.Namespace) -> str:
    """The run and plugin flags that were given, as a value for `OPTIONS_VARIABLE`."""
    return shlex.join([*run_options(flags).as_flags(), *plugin_words(flags)])
