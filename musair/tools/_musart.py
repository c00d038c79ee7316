"""The process that libmusart starts. Its flags come from the variable MUSAIR_OPTIONS."""

import io
import json
import os
import shlex
import signal
import sys
from functools import partial
from typing import TYPE_CHECKING

from musair.diagnostics import UsageError
from musair.driver.outputs import write_output
from musair.tools._command import CommandParser, run_command
from musair.tools._start_up import hasten_imports

if TYPE_CHECKING:
    from musair.driver.musart.channel import Channel


class _ErrorStream(io.TextIOBase):
    """Makes the program flush what it has printed before a report appears."""

    def __init__(self, channel: "Channel") -> None:
        self._channel = channel

    def write(self, text: str) -> int:
        self._channel.report(text)
        return len(text)

    def isatty(self) -> bool:
        return os.isatty(2)


def _run(channel: "Channel") -> None:
    from musair.driver.musart.server import serve
    from musair.driver.musart.session import Session
    from musair.driver.passes import lower
    from musair.runtime.device import Options
    from musair.tools._pass_flags import add_plugin_flags, insertions, load_plugins
    from musair.tools._run_flags import OPTIONS_VARIABLE, add_run_flags

    parser = CommandParser("musa-run", add_help=False)
    add_run_flags(parser)
    add_plugin_flags(parser)
    try:
        flags = parser.parse(shlex.split(os.environ.get(OPTIONS_VARIABLE, "")))
    except (UsageError, ValueError) as error:
        raise UsageError(f"in {OPTIONS_VARIABLE}: {error.args[0]}") from None
    registry = load_plugins(flags.load_pass_plugin)
    before, after = (
        insertions(each, registry) for each in (flags.insert_before, flags.insert_after)
    )
    options = Options(not flags.no_check, flags.timeout, sys.stderr.isatty(), channel.print)
    session = Session(channel, flags.engine, options, partial(lower, before=before, after=after))
    serve(session, flags.timeout)
    if flags.stats:
        write_output(
            flags.stats, json.dumps({"launches": session.runtime.launches}, indent=2) + "\n"
        )


def main() -> None:
    # Ctrl-C is for the program, whose end is also ours.
    signal.pthread_sigmask(signal.SIG_SETMASK, {signal.SIGINT, signal.SIGQUIT, signal.SIGHUP})
    hasten_imports()
    from musair.driver.musart.channel import Channel

    channel = Channel()
    sys.stderr = _ErrorStream(channel)
    channel.end(run_command(lambda: _run(channel)))


if __name__ == "__main__":
    main()
