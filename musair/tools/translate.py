"""musa-translate: turns IR into C++, and C++ into IR."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from musair.driver.outputs import require_apart, write_output
from musair.hardware.targets import TARGETS
from musair.tools.command import CommandParser, run_command
from musair.tools.data_flags import add_sign_flags
from musair.tools.plugin_flags import add_plugin_flags
from musair.tools.start_up import hasten_imports, hasten_xdsl

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = CommandParser("musa-translate", description="Turns IR into C++, and C++ into IR.")
    modes = parser.add_mutually_exclusive_group()
    for mode, help in (
        ("--emit-musa", "write MUSA C++, from IR at any level above ref"),
        ("--emit-cuda", "write CUDA C++, for a program with no TME or TCE"),
        ("--import-musa", "print the device code of a .mu file as IR"),
    ):
        modes.add_argument(mode, dest="mode", action="store_const", const=mode, help=help)
    parser.add_argument("file", nargs="?", default="-", help="the input; - is standard input")
    parser.add_argument("-o", dest="output", metavar="OUT", help="the output file")
    parser.add_argument("--target", choices=TARGETS, help="if the module names none")
    parser.add_argument(
        "--driver", action="store_true", help="add a main that reads and writes .npy files"
    )
    parser.add_argument("--entry", metavar="NAME", help="the function that --driver calls")
    add_sign_flags(parser)
    parser.add_argument("--allow-tf32", action="store_true", help="multiply f32 matrices in TF32")
    add_plugin_flags(parser)
    for flag, metavar in (("-I", "DIR"), ("-D", "MACRO")):
        parser.add_argument(
            flag,
            dest="compiler_flags",
            action="append",
            default=[],
            type=flag.__add__,
            metavar=metavar,
            help="as for a compiler, with --import-musa",
        )
    flags = parser.parse(words)
    if flags.mode is None:
        parser.error("give one of --emit-musa, --emit-cuda and --import-musa")
    if flags.entry is not None and not flags.driver:
        parser.error("--entry needs --driver")
    if (flags.signed or flags.unsigned) and not flags.driver:
        parser.error("--signed and --unsigned need --driver")
    if flags.mode == "--import-musa" and (flags.driver or flags.allow_tf32 or flags.file == "-"):
        parser.error("--import-musa takes a file by name, and neither --driver nor --allow-tf32")
    if flags.mode != "--import-musa" and flags.compiler_flags:
        parser.error("-I and -D need --import-musa")
    if flags.mode == "--import-musa" and (flags.insert_before or flags.insert_after):
        parser.error("--import-musa runs no pass; give its output to musa-opt")
    return flags


def _emit(flags: argparse.Namespace) -> str:
    hasten_xdsl()
    from musair.analysis.written_arguments import may_be_freed, written_arguments
    from musair.cpp.emit import CUDA, MUSA, Outputs, emit
    from musair.driver.context import make_context
    from musair.driver.describing import lower_describing
    from musair.driver.signature import Signature, find_entry
    from musair.driver.source import load_text, read_source
    from musair.rewrite.parallel_loops import serialize_parallel_loops
    from musair.tools.pass_flags import pass_manager, reporting

    def driven(module: "ModuleOp") -> tuple[str | None, Outputs | None]:
        if not flags.driver:
            return None, None
        function = find_entry(module, flags.entry)
        if flags.signed or flags.unsigned:
            Signature.of(function).with_signs(signed=flags.signed, unsigned=flags.unsigned)
        # The driver could not tell whether the memory is still there.
        written = [n for n in written_arguments(function) if not may_be_freed(function, n)]
        return function.sym_name.data, Outputs(written, flags.signed, flags.unsigned)

    passes = replace(pass_manager(flags, allow_tf32=flags.allow_tf32), trusts_own_passes=False)
    module = load_text(make_context(), *read_source(flags.file), flags.target)
    with reporting(passes.hooks):
        name, outputs = lower_describing(module, passes, driven, "simt")
    serialize_parallel_loops(module)
    entry = None if name is None else find_entry(module, name)
    return emit(module, MUSA if flags.mode == "--emit-musa" else CUDA, entry=entry, outputs=outputs)


def _import(flags: argparse.Namespace) -> str:
    from musair.driver.build import import_musa
    from musair.tools.pass_flags import load_plugins
    from musair.tools.printing import module_printer

    load_plugins(flags.load_pass_plugin)
    module = import_musa(Path(flags.file), target=flags.target, flags=flags.compiler_flags)
    return module_printer(flags)(module)


def _run(words: Sequence[str]) -> None:
    flags = _parse(words)
    require_apart([flags.output], [flags.file, *flags.load_pass_plugin])
    write_output(flags.output, _import(flags) if flags.mode == "--import-musa" else _emit(flags))


def main(words: Sequence[str] | None = None) -> int:
    """Runs musa-translate on `words`, or on the command line, and returns its exit status."""
    if words is None:
        hasten_imports()
    return run_command(lambda: _run(sys.argv[1:] if words is None else words))


if __name__ == "__main__":
    sys.exit(main())
