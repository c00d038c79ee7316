"""--pack-shared"""

from dataclasses import dataclass
from math import inf

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from musair.dialects import musa, simt
from musair.dialects.musa.data_layout import round_up
from musair.dialects.musa.memory import static_bytes
from musair.dialects.traits import TouchKind
from musair.passes.place_barriers import Hazards, place_barriers
from musair.rewrite.buffers import (
    Touch,
    divergent_ops,
    structured_kernels,
    touches_of,
    wait_for,
)
from musair.upstream import scf

__all__ = ["PackShared"]

# The first and last place in the kernel's text at which a buffer's contents matter.
_Lifetime = tuple[float, float]
_ALWAYS: _Lifetime = (0, inf)


class _Lifetimes:
    def __init__(self, kernel: simt.KernelOp, *, scoped: bool) -> None:
        self._scoped, self._divergent = scoped, divergent_ops(kernel)
        ops = list(kernel.walk())
        self._first = {op: place for place, op in enumerate(ops)}
        self._last = {op: len(ops) - 1 - place for place, op in enumerate(ops[::-1])}
        for op in reversed(ops[1:]):
            parent = op.parent_op()
            assert parent is not None
            self._last[parent] = max(self._last[parent], self._last[op])

    def _widened(self, op: Operation, buffer: simt.SharedOp) -> Operation:
        """The outermost op around `op` within which the order of the text says nothing."""
        parent = op.parent_op()
        while parent is not None:
            is_loop = isinstance(parent, scf.ForOp | scf.WhileOp)
            carries = is_loop and not (self._scoped and parent.is_ancestor(buffer))
            if carries or parent in self._divergent:
                op = parent
            parent = parent.parent_op()
        return op

    def _of_touch(self, touch: Touch, buffer: simt.SharedOp) -> _Lifetime:
        end = None if touch.kind is TouchKind.COPY_OUT else touch.op
        if touch.kind is TouchKind.MULTIPLY:
            end = wait_for(touch.op)
        last = inf if end is None else self._last[self._widened(end, buffer)]
        return self._first[self._widened(touch.op, buffer)], last

    def of(self, buffer: simt.SharedOp) -> _Lifetime:
        if buffer.offset is not None or not (touches := touches_of(buffer)):
            return _ALWAYS
        firsts, lasts = zip(*(self._of_touch(touch, buffer) for touch in touches), strict=True)
        # Only a later read shows that a copy has been waited for.
        in_flight = max(touches, key=lambda touch: self._first[touch.op]).kind is TouchKind.COPY_IN
        return min(firsts), inf if in_flight else max(lasts)


def shared_buffers(kernel: simt.KernelOp) -> dict[simt.SharedOp, int]:
    """With their sizes."""
    return {
        op: static_bytes(op.result.type) or 0
        for op in kernel.walk()
        if isinstance(op, simt.SharedOp) and musa.space_of(op.result.type) is musa.Space.SHARED
    }


def assign_offsets(kernel: simt.KernelOp, *, scoped: bool = False) -> int:
    """Gives the bytes used. If `scoped`, no buffer declared in a loop outlives an iteration."""
    if not (sizes := shared_buffers(kernel)):
        return 0
    lifetimes = _Lifetimes(kernel, scoped=scoped)
    placed: list[tuple[int, int, _Lifetime]] = []
    for buffer in sorted(
        sizes, key=lambda each: (each.offset is None, -each.alignment, -sizes[each])
    ):
        first, last = lifetimes.of(buffer)
        if buffer.offset is None:
            offset = 0
            for start, end, (other_first, other_last) in sorted(placed):
                meets = first <= other_last and other_first <= last
                if meets and start < offset + sizes[buffer] and offset < end:
                    offset = round_up(end, buffer.alignment)
            buffer.offset = IntegerAttr(offset, i64)
        start = buffer.offset.value.data
        placed.append((start, start + sizes[buffer], (first, last)))
    return max(end for _, end, _ in placed)


@dataclass(frozen=True)
class PackShared(ModulePass):
    """Gives each `simt.shared` an offset. Buffers that are never live together share their bytes.

    Where no barrier separates the two tenants of some bytes, it adds one. A buffer that is used in
    a loop, or in a branch that threads take differently, is live in all of that.

        %first = simt.shared offset 0 : memref<64xf32, 3>
        %second = simt.shared offset 0 : memref<32xf32, 3>
    """

    name = "pack-shared"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in structured_kernels(op, self.name):
            assign_offsets(kernel)
            place_barriers(kernel, Hazards.TENANTS)
