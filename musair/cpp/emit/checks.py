"""What the engines check as a program runs, as assertions in the IR that is to be emitted."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from musair.analysis.ranges import Ranges
from musair.analysis.stack_cells import refuse_lasting_cells
from musair.cpp.emit.operand_checks import check_operands
from musair.diagnostics import FaultKind
from musair.dialects.traits import runs_on_device
from musair.rewrite.loop_steps import check_steps
from musair.rewrite.memref_checks import MemrefChecks
from musair.upstream import cf, scf


def _assertion(
    holds: SSAValue, kind: FaultKind, message: str, values: Sequence[SSAValue]
) -> Operation:
    """The message of an assertion is fixed, so it has the names of the values."""
    return cf.AssertOp(holds, message.format(*(each.name_hint or "?" for each in values)))


def add_checks(module: ModuleOp) -> None:
    ranges = Ranges(module)
    checks = MemrefChecks(ranges, _assertion, is_engine=False)
    for function in module.ops:
        if runs_on_device(function):
            refuse_lasting_cells(function)
        checks.insert_into(function)
    check_steps([op for op in module.walk() if isinstance(op, scf.ForOp)], ranges)
    check_operands(module, ranges)
