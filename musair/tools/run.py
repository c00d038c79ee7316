"""musa-run: lowers a program, runs it and checks it."""

import argparse
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from musair.diagnostics import InputError, Mismatch, Note, UsageError
from musair.driver.outputs import require_apart, write_output, write_outputs
from musair.driver.run_log import logged
from musair.hardware.targets import TARGETS
from musair.runtime.options import RunOptions, ignore
from musair.support import cache
from musair.tools.command import CommandParser, run_command
from musair.tools.data_flags import (
    DATA_FLAGS,
    add_data_flags,
    add_files_flag,
    add_sign_flags,
    arguments_from,
    expectations_from,
)
from musair.tools.plugin_flags import add_plugin_flags
from musair.tools.run_flags import (
    OPTIONS_VARIABLE,
    add_run_flags,
    as_variable,
    require_outputs_apart,
    run_options,
)
from musair.tools.start_up import hasten_imports, hasten_xdsl

_FLAGS_FOR_IR = (*DATA_FLAGS, "output", "signed", "unsigned")
_HOW_TO_LOCATE = (
    "to find the pass and the store behind this, give the same file, passes and arrays to "
    "musa-opt --lower-to=ref --check-each"
)


class _ClearCache(argparse.Action):
    """Like --help, it needs no file."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        cache.clear()
        parser.exit()


def _parser() -> CommandParser:
    parser = CommandParser("musa-run", description="Lowers a program, runs it and checks it.")
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="IR, MUSA C++ (.mu), or - for IR on standard input")
    add("--target", choices=TARGETS, help="the target, if the module names none (default: mp_31)")
    add_data_flags(parser)
    add_files_flag(parser, "--output", "R.npy", "where to write a result; give one for each")
    add_sign_flags(parser)
    add_run_flags(parser)
    add("--allow-tf32", action="store_true", help="let f32 contractions round their inputs to TF32")
    add_plugin_flags(parser)
    add("--clear-cache", action=_ClearCache, nargs=0, help="empty the cache, and run nothing")
    return parser


def _run_cpp(flags: argparse.Namespace) -> None:
    from musair.driver.build import become_program

    for name in _FLAGS_FOR_IR:
        if getattr(flags, name) not in (None, []):
            raise UsageError(f"--{name} is for IR; a C++ program has a main of its own")
    options = f"{os.environ.get(OPTIONS_VARIABLE, '')} {as_variable(flags)}"
    become_program(flags.file, flags.target, os.environ | {OPTIONS_VARIABLE: options})


def _run(flags: argparse.Namespace) -> None:
    options, sources = run_options(flags), [flags.file, *flags.load_pass_plugin]
    require_apart(flags.output, [*sources, options.suppressions])
    require_outputs_apart(options, [*sources, *flags.input, *flags.expect], flags.output)
    with logged(options) as options:
        if flags.file.suffix in (".mu", ".cu"):
            with cache.caching(options.cache):
                _run_cpp(flags)
        else:
            hasten_xdsl()
            _run_ir(flags, options)


def _run_ir(flags: argparse.Namespace, options: RunOptions) -> None:
    from musair.driver.arrays import format_result, npy_bytes
    from musair.driver.compare import Comparison, Tolerance, require_numbers, with_sign_of
    from musair.driver.loading import Entry, load_program
    from musair.driver.program import Program, run_program
    from musair.driver.run_log import statistics_text
    from musair.runtime.arrays import Array
    from musair.tools.pass_flags import pass_manager, reporting

    passes = pass_manager(flags, allow_tf32=flags.allow_tf32)
    entry = Entry(flags.entry, flags.signed, flags.unsigned)
    with reporting(passes.hooks):
        code, signature = load_program(flags.file, flags.target, passes, options, entry)
    program = Program(code, signature, options)
    arguments, expected = arguments_from(flags, signature), expectations_from(flags, signature)
    if flags.output:
        signature.require_output_count(len(flags.output), "--output files")
    outcome = run_program(program, arguments)
    stats = [(flags.stats, statistics_text(program.stats["launches"]))] if flags.stats else []
    # A pass may have added a write, which is shown like any other.
    added = [n for n in outcome.changed if n in signature.unreturned and n not in signature.written]
    freed = [n for n in signature.written if n in outcome.freed]
    taken = max(len(flags.output), len(flags.expect))
    if freed and taken > len(signature.results):
        port = signature.arguments[freed[0]]
        raise InputError(f"{port.label} has been freed, so it is no output", port.position)
    kept = [n for n in signature.written if n not in freed]
    signature = replace(signature, written=[*kept, *added])
    ports, outputs = signature.outputs, outcome.outputs(signature)
    if expected is None:
        signature.require_known_signs(arguments, outcome.results)
    else:

        def run_again(moved: Sequence[Array]) -> list[Array]:
            with warnings.catch_warnings(record=True):
                again = run_program(
                    program,
                    moved,
                    shows_progress=False,
                    output=ignore,
                    on_finding=ignore,
                    save_buffers=None,
                )
            return again.outputs(signature)

        comparison = Comparison(run_again, arguments, outputs, Tolerance(flags.rtol, flags.atol))
        try:
            comparison.require(ports, outputs, expected)
        except Mismatch as error:
            if passes.before or passes.after or flags.load_pass_plugin:
                error.notes.append(Note(_HOW_TO_LOCATE))
            raise
        require_numbers(ports, expected, "choose arguments for which it is not")
        outputs[: len(expected)] = map(with_sign_of, ports, outputs, expected)
    write_outputs([*stats, *zip(flags.output, map(npy_bytes, outputs), strict=False)])
    for port, array in zip(ports[taken:], outputs[taken:], strict=True):
        write_output(None, "".join(f"{line}\n" for line in format_result(port, array)))


def main(words: Sequence[str] | None = None) -> int:
    """Runs musa-run on `words`, or on the command line, and returns its exit status."""
    if words is None:
        hasten_imports()
    return run_command(lambda: _run(_parser().parse(words)))
