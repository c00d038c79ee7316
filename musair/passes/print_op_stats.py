"""--print-op-stats"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from musair.analysis.op_counts import count_by_name
from musair.support.terminal import show

__all__ = ["PrintOpStats"]


@dataclass(frozen=True)
class PrintOpStats(ModulePass):
    """Prints how many ops of each name there are, as a table or as JSON.

    The report goes to standard error, as mlir-opt's does. The IR does not change. Under
    `func.func(print-op-stats)`, there is one report for each function.

        Operations encountered:
        -----------------------
            arith.constant , 5
          builtin.module   , 1
    """

    name = "print-op-stats"
    keeps_unreachable_code: ClassVar[bool] = True
    json: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.report_on(op)

    def report_on(self, op: Operation) -> None:
        counts = count_by_name(op.walk())
        show("".join(f"{line}\n" for line in (_as_json if self.json else _as_table)(counts)))


def _as_json(counts: Counter[str]) -> Iterator[str]:
    yield "{"
    yield ",\n".join(f"  {json.dumps(name)} : {counts[name]}" for name in sorted(counts))
    yield "}"


def _as_table(counts: Counter[str]) -> Iterator[str]:
    """The dots after the dialects stand in one column."""
    parts = {name: name.partition(".") if "." in name else ("", " ", name) for name in counts}
    left = max(len(dialect) for dialect, _, _ in parts.values())
    right = max(len(rest) for _, _, rest in parts.values())
    yield from ("Operations encountered:", "-----------------------")
    for name, (dialect, dot, rest) in sorted(parts.items()):
        yield f"  {dialect:>{left}}{dot}{rest:<{right}} , {counts[name]}"
