"""The process that libmusart starts. Its flags come from the variable MUSAIR_OPTIONS.

It has none of the program's files. What it writes to its own standard error, the program shows
as it ends; musair/musart/library/process.cpp is the other side. Built programs hold this module's
name, so it is part of the protocol, and stays as it is.
"""

import io
import os
import re
import shlex
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from musair.diagnostics import InputError, UsageError
from musair.driver.outputs import write_output
from musair.tools.command import CommandParser, run_command
from musair.tools.start_up import hasten_imports, hasten_xdsl

if TYPE_CHECKING:
    from musair.musart.channel import Channel

# Raise it, here and in process.cpp, when the two sides change what they agree on.
_PROTOCOL = "6"
_STANDARD_STREAMS = {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}


class _ProgramStream(io.TextIOBase):
    """Standard output or error of the program."""

    def __init__(self, channel: "Channel", descriptor: int, *, is_terminal: bool = False) -> None:
        self._channel, self._descriptor, self._is_terminal = channel, descriptor, is_terminal

    def write(self, text: str) -> int:
        self._channel.print(text.encode(errors="replace"), self._descriptor)
        return len(text)

    def isatty(self) -> bool:
        return self._is_terminal


class _RelayedErrors(io.TextIOWrapper):
    """Our own standard error, which the program copies to its own."""

    def isatty(self) -> bool:
        return sys.argv[2:3] == ["terminal"]


def _write_file(channel: "Channel", path: Path, text: str) -> None:
    """A path that names a descriptor means that of the program."""
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", str(path))
    descriptor = int(numbered[1]) if numbered else _STANDARD_STREAMS.get(str(path))
    if descriptor is None:
        write_output(path, text)
    elif error := channel.print(text.encode(), descriptor):
        raise InputError(f"cannot write {path}: {os.strerror(error)}")


def _run(channel: "Channel") -> None:
    from musair.driver.pass_hooks import Hook
    from musair.driver.passes import PassManager
    from musair.driver.run_log import logged, statistics_text
    from musair.musart.server import serve
    from musair.musart.session import Session
    from musair.support.cache import caching
    from musair.tools.pass_flags import load_plugins, pass_manager, reporting
    from musair.tools.plugin_flags import add_plugin_flags
    from musair.tools.run_flags import (
        OPTIONS_VARIABLE,
        add_run_flags,
        require_outputs_apart,
        run_options,
    )

    parser = CommandParser("musa-run", add_help=False)
    add_run_flags(parser)
    add_plugin_flags(parser)
    try:
        words = shlex.split(os.environ.get(OPTIONS_VARIABLE, ""))
        flags = parser.parse(words)
    except (UsageError, ValueError) as error:
        raise UsageError(f"in {OPTIONS_VARIABLE}: {error.args[0]}") from None
    options = replace(run_options(flags), output=channel.print)
    require_outputs_apart(options, flags.load_pass_plugin)
    with logged(options, partial(_write_file, channel)) as options:
        registry, hooks = load_plugins(flags.load_pass_plugin), list[Hook]()

        @cache
        def passes_for(built_with: tuple[str, ...]) -> PassManager:
            passes = pass_manager(parser.parse([*built_with, *words]), registry, hooks=hooks)
            # All sources share one report, and one series of dumps.
            hooks[:] = passes.hooks
            return passes

        session = Session(channel, options, passes_for)
        with reporting(hooks), caching(options.cache), session.runtime.reporter.whole_run():
            serve(session, options.timeout)
    if options.stats:
        _write_file(channel, options.stats, statistics_text(session.runtime.launches))


def _run_with_programs_streams() -> None:
    from musair.musart.channel import STDERR, STDOUT, Channel

    if sys.argv[1:2] != [_PROTOCOL]:
        raise UsageError("this program was built by another version of musair; build it again")
    channel = Channel()
    errors = _ProgramStream(channel, STDERR, is_terminal=sys.stderr.isatty())
    try:
        with redirect_stdout(_ProgramStream(channel, STDOUT)), redirect_stderr(errors):  # type: ignore[type-var, unused-ignore]
            _run(channel)
    finally:
        sys.stderr.buffer.write(channel.take_unprinted())


def main() -> None:
    # The program sends SIGUSR1 if it exits during a call, which may be before we can act on it.
    signal.pthread_sigmask(signal.SIG_SETMASK, {signal.SIGINT, signal.SIGUSR1})
    hasten_imports()
    # A Python that lacks a dependency fails here, which libmusart reports as the wrong Python.
    hasten_xdsl()
    import_module("musair.musart.server")
    relay = open(sys.stderr.fileno(), "wb", closefd=False)  # noqa: SIM115
    sys.stderr = _RelayedErrors(relay, "utf-8", "replace", line_buffering=True)
    status = run_command(_run_with_programs_streams)
    # The null byte tells a verdict from a death.
    print(end="\0", file=sys.stderr, flush=True)
    os._exit(status)


if __name__ == "__main__":
    main()
