"""The command line of musa-opt."""

import argparse
import inspect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.passes import ModulePass

from musair.diagnostics import InputError, MusairError, UsageError
from musair.driver.context import dialect_names
from musair.driver.pass_options import describe_options, make_pass
from musair.driver.passes import Insertions
from musair.driver.plugins import Registry
from musair.hardware.targets import TARGETS
from musair.passes.table import PASSES
from musair.tools.command import CommandParser
from musair.tools.pass_flags import insertions, load_plugins
from musair.tools.plugin_flags import add_plugin_flags, add_printing_flags
from musair.tools.split_input import DEFAULT_SPLIT_MARKER
from musair.verify.levels import LEVELS

_SWITCHES = {
    "--split-input-file": f"treat the parts between '{DEFAULT_SPLIT_MARKER}' lines as files",
    "--verify-diagnostics": "match diagnostics against '// expected-error {{text}}' comments",
    "--verify-each": "verify the IR after each pass, unless this is given =false",
    "--verify-roundtrip": "check that the input and the result parse back from their text",
    "--allow-unregistered-dialect": "keep unknown ops, types and attributes",
    "--allow-tf32": "let --lower-to multiply f32 matrices in TF32",
    "--dump-pass-pipeline": "print the passes to stderr, as -p reads them",
    "--show-dialects": "list the dialects, those of plugins included",
}
# Passes of mlir-opt whose work one of ours does, under a name that no spelling check would find.
_COUNTERPARTS = {
    "loop-invariant-code-motion": "licm",
    "affine-loop-unroll": "unroll-loops",
    "linalg-fuse-elementwise-ops": "fuse-linalg",
}


class OptCommand(NamedTuple):
    """The flags, and the pipeline in its order: passes, and the levels that --lower-to names."""

    flags: argparse.Namespace
    pipeline: Sequence[ModulePass | str]
    before: Insertions
    after: Insertions
    registry: Registry


class _Step(argparse.Action):
    """Keeps the flags that run passes in the order given."""

    def __call__(
        self, parser: object, flags: argparse.Namespace, value: object, *_: object
    ) -> None:
        flags.steps = [*flags.steps, (self.dest, value)]


def _make_parser() -> CommandParser:
    parser = CommandParser(
        "musa-opt",
        usage="musa-opt [--PASS[='key=value ...']]... [FILE|-] [-o OUT] [flags]",
        description="Reads IR, runs passes in the order given, and prints the result.",
        add_help=False,
    )
    switches = {flag[2:].replace("-", "_"): flag == "--verify-each" for flag in _SWITCHES}
    parser.set_defaults(steps=[], check_each=False, **switches)
    add = parser.add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="standard input by default")
    add("-h", "--help", action="store_true", help="list the flags and the passes")
    add("--version", action="store_true", help="print musair's version")
    add("-o", dest="output", metavar="OUT", help="standard output by default")
    add("--target", choices=TARGETS, help="for a module that names none; mp_31 by default")
    add("--lower-to", action=_Step, choices=LEVELS, help="run the standard pipeline")
    add("-p", "--pass-pipeline", action=_Step, metavar="'A,B{key=value}'", help="run these passes")
    add("--pass", dest="one_pass", action=_Step, help=argparse.SUPPRESS)
    add_plugin_flags(parser, printing=False)
    return parser


def _add_rarer_flags(parser: CommandParser) -> None:
    for flag, text in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=text)
    add_printing_flags(parser)


def _add_check_flags(parser: CommandParser) -> dict[str, str]:
    """Gives the flags that are only for --check-each, by the name of their value."""
    from musair.runtime.options import OPTIONS
    from musair.tools.data_flags import DATA_FLAGS, add_data_flags
    from musair.tools.run_flags import add_run_flags

    checks = parser.add_argument_group("finding the pass that breaks a program")
    checks.add_argument(
        "--check-each", action="store_true", help="run it before and after each pass"
    )
    add_run_flags(checks, for_trials=True)
    add_data_flags(checks)
    return {name: f"--{name}" for name in DATA_FLAGS} | {n: o.flag for n, o in OPTIONS.items()}


def _may_need_more_flags(parser: CommandParser, words: Sequence[str]) -> bool:
    """Adding flags takes time. Help, suggestions and the names of plugins' passes need them all."""
    flags = {word.partition("=")[0].lstrip("-") for word in words if word.startswith("-")}
    return any(
        flag in ("h", "help", "load-pass-plugin")
        or not (parser.knows(f"--{flag}") or parser.knows(f"-{flag}"))
        for flag in flags - {"", *PASSES}
    )


def _help(parser: CommandParser, registry: Registry) -> str:
    lines = [parser.format_help(), "passes:"]
    for name in registry.names():
        try:
            pass_type = registry.find(name)
        except MusairError as error:
            lines.append(f"  --{name}\n      {error.message}")
            continue
        summary = " ".join((inspect.getdoc(pass_type) or "").split("\n\n")[0].split())
        lines.append(f"  --{name}\n      {summary}")
        lines += (f"        {option}" for option in describe_options(pass_type))
    lines += "", "xDSL's own passes can be named too; xdsl-opt --help lists them."
    return "\n".join(lines)


def _mark_passes(parser: CommandParser, words: Sequence[str]) -> Iterator[str]:
    """Any flag that argparse does not know may name a pass, of a plugin that is not loaded yet."""
    for index, word in enumerate(words):
        if word == "--":
            yield from words[index:]
            return
        is_flag = word.lstrip("-")[:1].isalpha() and word.startswith("-")
        yield f"--pass={word}" if is_flag and not parser.knows(word.partition("=")[0]) else word


def parse_options(words: Sequence[str]) -> OptCommand | str:
    """The options, or the text to print for --help, --version and --show-dialects."""
    parser = _make_parser()
    if _may_need_more_flags(parser, words):
        _add_rarer_flags(parser)
    for_checks = _add_check_flags(parser) if _may_need_more_flags(parser, words) else {}
    words = [*_mark_passes(parser, parser.with_two_dashes(words))]
    flags, extra = parser.parse_what_is_known(words)
    registry = load_plugins(flags.load_pass_plugin)
    for name in registry.plugin_names():
        if parser.knows(f"--{name}"):
            raise InputError(f"a plugin's pass is named '{name}', as a flag is; rename the pass")
    if flags.help:
        return _help(parser, registry)
    if flags.version:
        from importlib.metadata import version

        return f"musa-opt {version('musair')}"
    if flags.show_dialects:
        return f"Available Dialects: {','.join(dialect_names())}"

    steps: list[ModulePass | str] = []
    for kind, value in flags.steps:
        if kind == "lower_to":
            steps.append(value)
        elif kind == "pass_pipeline":
            from musair.driver.pipeline_text import passes_in

            steps += passes_in(value, registry)
        else:
            name, _, options = value.lstrip("-").partition("=")
            if name not in registry:
                if ours := _COUNTERPARTS.get(name):
                    raise UsageError(f"unknown flag '--{name}'; did you mean '--{ours}'?")
                parser.refuse(value, [f"--{known}" for known in registry.names()])
            steps.append(make_pass(registry.find(name), options))
    if extra:
        parser.error(f"expected one input file, got '{flags.file}' and '{extra[0]}'")
    for name, flag in for_checks.items():
        if getattr(flags, name, None) not in (None, []) and not flags.check_each:
            raise UsageError(f"{flag} is for --check-each, which is not given")
    before = insertions(flags.insert_before, registry)
    after = insertions(flags.insert_after, registry)
    if (before or after) and not steps:
        raise UsageError(
            "--insert-before and --insert-after need --lower-to, or a pass to go next to"
        )
    return OptCommand(flags, steps, before, after, registry)
