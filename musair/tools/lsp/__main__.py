"""musa-lsp: the command."""

import logging
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from musair.diagnostics import InputError
from musair.hardware.targets import TARGETS
from musair.tools.command import CommandParser, run_command
from musair.tools.lsp.settings import Settings, plugin_path
from musair.tools.plugin_flags import add_load_flag

_LOG_LEVELS = {"error": logging.ERROR, "info": logging.INFO, "verbose": logging.DEBUG}


def _parser() -> CommandParser:
    parser = CommandParser(
        "musa-lsp", description="A language server for IR, on standard input and output."
    )
    add = parser.add_argument
    add_load_flag(parser, "make the dialects of a Python file available")
    add("--target", choices=TARGETS, help="for a module that names none; mp_31 by default")
    add(
        "--allow-unregistered-dialect",
        action="store_true",
        help="accept unknown ops, types and attributes",
    )
    add("--log", choices=_LOG_LEVELS, default="error", help="how much to write to stderr")
    add("--stdio", "--pretty", action="store_true", help="no effect; editors may pass them")
    return parser


def _run(words: Sequence[str] | None) -> int:
    flags = _parser().parse(words)
    if find_spec("pygls") is None:
        raise InputError("musa-lsp needs pygls; install it with `pip install 'musair[lsp]'`")
    from musair.tools.lsp.server import serve

    logging.basicConfig(level=_LOG_LEVELS[flags.log])
    plugins = tuple(plugin_path(name, Path.cwd()) for name in flags.load_pass_plugin)
    return serve(Settings(plugins, flags.target, flags.allow_unregistered_dialect))


def main(words: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(words))


if __name__ == "__main__":
    sys.exit(main())
