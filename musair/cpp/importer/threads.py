"""Builds the ops for ids, synchronisation, atomics, copies, printing and assertions."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.ir import Operation, SSAValue

from musair.cpp.importer.basics import OpBuilder
from musair.cpp.importer.emitter import OpEmitter
from musair.cpp.importer.orders import IN_SCOPE, fence_ordering, ordering_of
from musair.cpp.importer.ssa import Value, constant, unsupported
from musair.cpp.importer.ssa.types import I1, I32
from musair.dialects import simt
from musair.dialects.musa import AtomicKind, Axis, Space
from musair.hardware.descriptors import PREFETCH_BYTES
from musair.hardware.targets import LANE_GROUP, THREAD_COPY_ALIGNMENT
from musair.runtime.printf import reads_widths
from musair.upstream import cf


def _id(op_type: Callable[[Axis], Operation]) -> OpBuilder:
    return lambda emit, value: op_type(Axis(value.text))


def _shuffle(emit: OpEmitter, value: Value) -> Operation:
    *operands, width = value.args
    mask, shuffled, lane = map(emit, operands)
    given = None if width is constant(I32, LANE_GROUP) else emit(width)
    return simt.ShuffleOp(simt.ShuffleMode(value.text), mask, shuffled, lane, given)


def _atomic_pointer(emit: OpEmitter, value: Value) -> SSAValue:
    if value.args[1].type.size == 1:
        raise unsupported("an atomic on one byte", value.position)
    return emit.pointer(value.args[0], Space.GENERIC, Space.GLOBAL, Space.SHARED, Space.UBUF)


def _atomic(emit: OpEmitter, value: Value) -> Operation:
    kind, _, words = value.text.partition(" ")
    if kind not in list(AtomicKind):
        raise unsupported(f"the atomic operation '{kind}'", value.position)
    operands = _atomic_pointer(emit, value), emit(value.args[1])
    return simt.AtomicOp(AtomicKind(kind), *operands, **ordering_of(words, value.args[0]))


def _compare_and_swap(emit: OpEmitter, value: Value) -> Operation:
    operands = _atomic_pointer(emit, value), emit(value.args[1]), emit(value.args[2])
    return simt.AtomicCasOp(*operands, **ordering_of(value.text, value.args[0]))


def _copy_async(emit: OpEmitter, value: Value) -> Operation:
    destination, source, bytes, align, reads = value.args
    size, alignment = emit.known(bytes, "the size"), emit.known(align, "the alignment")
    return simt.CopyAsyncOp(
        emit.pointer(destination, Space.SHARED),
        emit.pointer(source, Space.GLOBAL),
        size,
        reads=None if reads is constant(I32, size) else emit(reads),
        align=None if alignment == min(size, THREAD_COPY_ALIGNMENT) else alignment,
    )


def _copy_wait(emit: OpEmitter, value: Value) -> Operation:
    return simt.CopyWaitOp(*(emit.known(pending, "the count") for pending in value.args))


def _printf(emit: OpEmitter, value: Value) -> Operation:
    format, *arguments = value.args
    text, operands = emit.text(format), [emit(arg) for arg in arguments]
    # With a literal, the op converts each argument to the format's width, which C does not.
    if text is None or not reads_widths(text.encode(), [8 * arg.type.size for arg in arguments]):
        return simt.PrintfOp(emit(format), operands)
    return simt.PrintfOp(text, operands)


def _assertion(emit: OpEmitter, value: Value) -> Operation:
    text = emit.text(value.args[0])
    return cf.AssertOp(emit(constant(I1, 0)), text or "an assertion")


def _prefetch(emit: OpEmitter, value: Value) -> Operation:
    pointer, size = value.args
    is_known = size.op == "const" and size.number in PREFETCH_BYTES
    return simt.PrefetchOp(emit(pointer), size.number if is_known else None)


BUILDERS: dict[str, OpBuilder] = {
    **{op.name: _id(op) for op in (simt.ThreadIdOp, simt.BlockIdOp)},
    **{op.name: _id(op) for op in (simt.BlockDimOp, simt.GridDimOp)},
    "simt.barrier": lambda emit, value: simt.BarrierOp(),
    "simt.barrier_vote": lambda emit, value: simt.BarrierVoteOp(
        simt.Tally(value.text), emit(value.args[0])
    ),
    "simt.warp_sync": lambda emit, value: simt.WarpSyncOp(emit(value.args[0])),
    "simt.fence": lambda emit, value: simt.FenceOp(*fence_ordering(value)),
    "simt.vote": lambda emit, value: simt.VoteOp(simt.Vote(value.text), *map(emit, value.args)),
    "simt.activemask": lambda emit, value: simt.ActiveMaskOp(),
    "simt.shuffle": _shuffle,
    "simt.atomic": _atomic,
    "simt.atomic_cas": _compare_and_swap,
    IN_SCOPE: lambda emit, value: emit(value.args[0]),
    "simt.copy_async": _copy_async,
    "simt.copy_commit": lambda emit, value: simt.CopyCommitOp(),
    "simt.copy_wait": _copy_wait,
    "simt.is_cooperative": lambda emit, value: simt.IsCooperativeOp(),
    "simt.require_cooperative": lambda emit, value: simt.RequireCooperativeOp(),
    "simt.printf": _printf,
    "simt.prefetch": _prefetch,
    "assert": _assertion,
    "cf.assert": lambda emit, value: cf.AssertOp(emit(value.args[0]), value.text),
}
