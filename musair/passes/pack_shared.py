"""--pack-shared"""

from dataclasses import dataclass
from math import gcd, inf

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from musair.dialects import musa, simt
from musair.dialects.base import constant_int
from musair.dialects.hints import SCRATCH, FromTiles
from musair.dialects.musa.data_layout import round_up
from musair.dialects.traits import TouchKind
from musair.rewrite.barriers import Hazards, place_barriers
from musair.rewrite.buffers import (
    Touch,
    divergent_ops,
    shared_buffers,
    touches_of,
    wait_for,
)
from musair.rewrite.index_folding import fold_indices
from musair.rewrite.kernel_steps import kernels_for, last_step, record_step
from musair.upstream import memref, scf
from musair.upstream.locations import error_at

__all__ = ["PackShared"]

# The first and last place in the kernel's text at which a buffer's contents matter.
_Lifetime = tuple[float, float]
_ALWAYS: _Lifetime = (0, inf)


class _Lifetimes:
    def __init__(self, kernel: simt.KernelOp) -> None:
        self._divergent = divergent_ops(kernel)
        ops = list(kernel.walk())
        self._first = {op: place for place, op in enumerate(ops)}
        self._last = {op: len(ops) - 1 - place for place, op in enumerate(ops[::-1])}
        for op in reversed(ops[1:]):
            parent = op.parent_op()
            assert parent is not None
            self._last[parent] = max(self._last[parent], self._last[op])

    def _widened(self, op: Operation, scope: _Lifetime) -> Operation:
        """The outermost op around `op` within which the order of the text says nothing.

        A loop around all of `scope` carries nothing from one iteration to the next.
        """
        parent = op.parent_op()
        while parent in self._first:
            is_loop = isinstance(parent, scf.ForOp | scf.WhileOp)
            is_around = self._first[parent] <= scope[0] and scope[1] <= self._last[parent]
            if (is_loop and not is_around) or parent in self._divergent:
                op = parent
            parent = parent.parent_op()
        return op

    def _of_touch(self, touch: Touch, scope: _Lifetime) -> _Lifetime:
        end = None if touch.kind is TouchKind.COPY_OUT else touch.op
        if touch.kind is TouchKind.MULTIPLY:
            end = wait_for(touch.op)
        last = inf if end is None else self._last[self._widened(end, scope)]
        return self._first[self._widened(touch.op, scope)], last

    def of(self, buffer: simt.SharedOp) -> _Lifetime:
        if buffer.offset is not None or not (touches := touches_of(buffer)):
            return _ALWAYS
        places = [self._first[touch.op] for touch in touches]
        scope = (min(places), max(places)) if SCRATCH in buffer.attributes else _ALWAYS
        firsts, lasts = zip(*(self._of_touch(touch, scope) for touch in touches), strict=True)
        # Only a later read shows that a copy has been waited for.
        in_flight = max(touches, key=lambda touch: self._first[touch.op]).kind is TouchKind.COPY_IN
        return min(firsts), inf if in_flight else max(lasts)


def _assign_offsets(kernel: simt.KernelOp) -> int:
    """Gives the bytes used."""
    if not (sizes := shared_buffers(kernel)):
        return 0
    lifetimes = _Lifetimes(kernel)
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


def _pitches(buffer: simt.SharedOp) -> dict[Operation, int]:
    """The ops that ask for the length of a row, with their answer."""
    shape, users = buffer.result.type.get_shape(), [use.operation for use in buffer.result.uses]
    sizes = (op for op in users if isinstance(op, memref.DimOp))
    return {op: shape[-1] for op in sizes if constant_int(op.index) == len(shape) - 1}


def _limit_alignment(buffer: simt.SharedOp) -> None:
    """The accesses must claim no more alignment than the buffer's rows have."""
    shape = buffer.result.type.get_shape()
    if len(shape) < 2 or shape[0] == 1:
        return
    row_bytes = shape[-1] * musa.size_of(buffer.result.type.element_type)
    for op, *_ in touches_of(buffer) or ():
        if isinstance(op, simt.LoadOp | simt.StoreOp) and row_bytes % op.alignment:
            op.align = IntegerAttr(gcd(row_bytes, op.alignment), i64)


def _pack_generated(kernel: simt.KernelOp) -> None:
    # The shapes are final now.
    pitches: dict[Operation, int] = {}
    for buffer in shared_buffers(kernel):
        if SCRATCH in buffer.attributes:
            pitches |= _pitches(buffer)
            _limit_alignment(buffer)
    if pitches:
        fold_indices(kernel, pitches)
    target = musa.target_of(kernel)
    if (needed := _assign_offsets(kernel)) > target.shared_bytes:
        raise error_at(
            kernel,
            f"this kernel needs {needed} bytes of shared memory, but {target.name} has "
            f"{target.shared_bytes}; give its dots smaller operands",
        )
    record_step(kernel, FromTiles.PACKED)


@dataclass(frozen=True)
class PackShared(ModulePass):
    """Gives each `simt.shared` an offset. Buffers that are never live together share their bytes.

    Where no barrier separates the two tenants of some bytes, it adds one. A buffer that is used in
    a loop, or in a branch that threads take differently, is live in all of that.

    If there are kernels from `--distribute-tiles`, or with `from-tiles`, it works on those alone,
    and leaves their barriers to `--place-barriers`.

        %first = simt.shared offset 0 : memref<64xf32, 3>
        %second = simt.shared offset 0 : memref<32xf32, 3>
    """

    name = "pack-shared"
    from_tiles: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in kernels_for(op, self.name, from_tiles=self.from_tiles):
            if last_step(kernel) is None:
                _assign_offsets(kernel)
                place_barriers(kernel, Hazards.TENANTS)
            else:
                _pack_generated(kernel)
