"""Finds ids for new async barriers."""

from collections.abc import Collection, Iterator
from itertools import groupby

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import Operation

from musair.analysis.ranges import Ranges
from musair.analysis.symbols import ModuleIndex
from musair.dialects import simt, tme
from musair.hardware.targets import ASYNC_BARRIER_IDS
from musair.rewrite.buffers import barrier_operand
from musair.upstream.locations import error_at


def _ops_run_by(kernel: Operation) -> Iterator[Operation]:
    functions, module = [kernel], kernel.parent_op()
    if isinstance(module, ModuleOp) and any("callee" in op.properties for op in kernel.walk()):
        functions = ModuleIndex(module).reachable(functions)
    return (op for function in functions for op in function.walk())


class BarrierIds:
    """Hands out ids that neither a kernel nor a function that it calls uses, each only once."""

    def __init__(self, kernel: simt.KernelOp) -> None:
        if not isinstance(kernel, simt.KernelOp):
            raise TypeError(
                f"async barriers belong to a simt.kernel, got {getattr(kernel, 'name', kernel)!r}; "
                "a tile kernel is one after --distribute-tiles"
            )
        ops, ranges = list(_ops_run_by(kernel)), Ranges()
        self._kernel, self._free = kernel, set(ASYNC_BARRIER_IDS)
        self._records = [op for op in ops if isinstance(op, tme.BarrierRecordOp)]
        last = max((op.highest.value.data for op in self._records), default=ASYNC_BARRIER_IDS[-1])
        self.is_unbounded = False
        """Whether some computed id might be any, so that none is known to be free."""
        for barrier in set(filter(None, map(barrier_operand, ops))):
            low, high = ranges.of(barrier)
            if low != high:
                self.is_unbounded |= not self._records and low <= 1 and high >= last
                high = min(high, last)
            self._free -= {each for each in self._free if low <= each <= high}

    def _runs(self, reusing: Collection[int]) -> list[list[int]]:
        runs = groupby(ASYNC_BARRIER_IDS, lambda each: each in self._free or each in reusing)
        return [list(run) for is_free, run in runs if is_free]

    def most(self, reusing: Collection[int] = ()) -> int:
        """The largest count that `take` accepts."""
        return max(map(len, self._runs(reusing)), default=0)

    def take(self, count: int = 1, *, reusing: Collection[int] = ()) -> int:
        """The first of `count` ids in a row. The caller gives up the ids in `reusing`."""
        if count < 1:
            raise ValueError(f"the count of barrier ids must be at least 1, got {count}")
        first = next((run[0] for run in self._runs(reusing) if len(run) >= count), None)
        if first is None:
            wanted = "no free barrier id" if count == 1 else f"no {count} free barrier ids in a row"
            reason = "; it computes its ids, so state the highest with 'tme.barrier_record'"
            raise error_at(self._kernel, f"this kernel has {wanted}{reason * self.is_unbounded}")
        self._free = {*self._free, *reusing} - {*range(first, first + count)}
        for record in self._records:
            record.highest = IntegerAttr(max(record.highest.value.data, first + count - 1), i64)
        return first
