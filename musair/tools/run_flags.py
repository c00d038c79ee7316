"""The flags that say how to run a program, and how they reach one that musa-cc built."""

import argparse
import shlex
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from musair.diagnostics import UsageError
from musair.driver.outputs import require_apart
from musair.runtime.findings import Finding
from musair.runtime.options import OPTIONS, RunOptions
from musair.tools.command import report
from musair.tools.data_flags import flag_type
from musair.tools.plugin_flags import plugin_words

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


def _show_at_once(finding: Finding) -> None:
    """Warnings are shown through `warnings`."""
    if not finding.is_warning and not finding.silenced_by:
        # The status is the verdict, also where nobody reads the message.
        with suppress(OSError):
            sys.stdout.flush()
            report(finding.fault)


def run_options(flags: argparse.Namespace) -> RunOptions:
    given = {name: each for name in OPTIONS if (each := getattr(flags, name, None)) is not None}
    options = RunOptions(**given, shows_progress=sys.stderr.isatty())
    if options.keep_going:
        options = replace(options, on_finding=_show_at_once)
    return replace(options, keeps_statistics=options.stats is not None)


def require_outputs_apart(
    options: RunOptions, inputs: Iterable[Path] = (), results: Sequence[Path] = ()
) -> None:
    """Refuses a file of the run's that would take the place of another, or of one of `inputs`."""
    inputs = list(inputs)
    require_apart([options.stats, options.sarif], [options.suppressions, *inputs])
    if options.save_buffers:
        from musair.runtime.saved_buffers import require_outside

        require_outside(options.save_buffers, "input", inputs)
        require_outside(options.save_buffers, "output", [options.stats, options.sarif, *results])
    if options.sarif and options.sarif in (options.stats, *results):
        raise UsageError(f"{options.sarif} is given for two outputs; name a file for each")


def as_variable(flags: argparse.Namespace) -> str:
    """The run and plugin flags that were given, as a value for `OPTIONS_VARIABLE`."""
    return shlex.join([*run_options(flags).as_flags(), *plugin_words(flags)])
