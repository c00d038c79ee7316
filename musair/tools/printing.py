"""From the printing flags to hooks. Only a command that is given one imports this."""

import argparse
from collections.abc import Callable
from functools import partial

from musair.diagnostics import MusairWarning
from musair.driver.ir_dumps import DumpTree, PrintIr
from musair.driver.pass_hooks import Hook, PassRun, Timing
from musair.driver.pass_statistics import Statistics
from musair.driver.passes import verify
from musair.driver.plugins import Registry
from musair.tools.command import report
from musair.upstream.printer import print_module, print_unverified


def module_printer(flags: argparse.Namespace) -> Callable[..., str]:
    """`print_module`, in the form that the flags ask for."""
    is_verified = getattr(flags, "verify_each", True)
    return partial(
        print_module if is_verified else partial(print_unverified, verify=verify),
        generic=bool(flags.mlir_print_op_generic),
        debuginfo=bool(flags.mlir_print_debuginfo),
        most_elements=flags.mlir_elide_elementsattrs_if_larger,
        most_characters=flags.mlir_elide_resource_strings_if_larger,
    )


def _to_stderr(run: PassRun, dump: str) -> None:
    report(dump)


def printing_hooks(flags: argparse.Namespace, registry: Registry) -> list[Hook]:
    """The timer is the innermost, so that it does not count the others' work."""
    hooks: list[Hook] = []
    moments = ("before", "after", "before_all", "after_all", "after_change", "after_failure")
    chosen = {key: given for key in moments if (given := getattr(flags, f"mlir_print_ir_{key}"))}
    for name in (*chosen.get("before", ()), *chosen.get("after", ())):
        registry.find(name)
    folder = flags.mlir_print_ir_tree_dir
    if chosen:
        write = DumpTree(folder, [getattr(flags, "file", None)]).write if folder else _to_stderr
        hooks.append(PrintIr(write, print_module=module_printer(flags), **chosen))
    elif folder:
        advice = "add a flag such as --mlir-print-ir-after-all"
        report(MusairWarning(f"nothing is dumped into {folder}; {advice}"))
    if flags.mlir_pass_statistics or flags.pass_statistics_by_op:
        as_list = flags.mlir_pass_statistics_display == "list"
        hooks.append(Statistics(as_list=as_list, by_op=bool(flags.pass_statistics_by_op)))
    if flags.mlir_timing:
        hooks.append(Timing())
    return hooks
