"""The lowerings of `simt` ops that involve no memref."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.ir import Operation, SSAValue

from musair.diagnostics import FaultKind
from musair.dialects import musa, ref, simt
from musair.dialects.base import Mixed, constant_int
from musair.dialects.simt.cooperation import SHUFFLE_WIDTHS
from musair.hardware.targets import LANE_GROUP
from musair.rewrite.builder import Builder, folded
from musair.upstream import arith

Lowering = Callable[[Builder, Any], Sequence[SSAValue]]
"""Builds what stands for an op, and gives the values of its results."""

_COUNTERPARTS: dict[type[Operation], type[Operation]] = {
    simt.ReturnOp: ref.ReturnOp,
    simt.ThreadIdOp: ref.ThreadIdOp,
    simt.BlockIdOp: ref.BlockIdOp,
    simt.BlockDimOp: ref.BlockDimOp,
    simt.GridDimOp: ref.GridDimOp,
    simt.LoadOp: ref.LoadOp,
    simt.StoreOp: ref.StoreOp,
    simt.GatherOp: ref.GatherOp,
    simt.ScatterOp: ref.ScatterOp,
    simt.UndefOp: ref.UndefOp,
    simt.PrintfOp: ref.PrintOp,
    simt.WarpSyncOp: ref.WarpSyncOp,
    simt.ActiveMaskOp: ref.ActiveMaskOp,
    simt.FenceOp: ref.FenceOp,
    simt.AtomicOp: ref.AtomicOp,
    simt.AtomicCasOp: ref.AtomicCasOp,
    simt.CopyAsyncOp: ref.CopyAsyncOp,
    simt.CopyCommitOp: ref.CopyCommitOp,
    simt.CopyWaitOp: ref.CopyWaitOp,
    simt.IsCooperativeOp: ref.IsCooperativeOp,
}


def _rename(builder: Builder, op: Operation) -> Sequence[SSAValue]:
    renamed = _COUNTERPARTS[type(op)].create(
        operands=op.operands,
        result_types=op.result_types,
        properties=op.properties,
        attributes=op.attributes,
    )
    return builder.insert(renamed).results


def _warp_size(builder: Builder, op: simt.WarpSizeOp) -> Sequence[SSAValue]:
    module = op.parent_op()
    while not isinstance(module, ModuleOp):
        assert module is not None
        module = module.parent_op()
    return [builder.value(musa.pin_target(module).warp_size, i32)]


def _tally(builder: Builder, how: str, predicate: SSAValue, meet: Callable[..., Any]) -> SSAValue:
    """Lowers a vote, given an op that gathers predicates into a number that is 0 for none."""
    if how in (simt.Vote.ALL, simt.Tally.AND):
        objections = builder.insert(meet(builder.binary(arith.XOrIOp, predicate, 1)))
        return builder.compare("eq", objections.results[0], 0)
    gathered: SSAValue = builder.insert(meet(predicate)).results[0]
    return builder.compare("ne", gathered, 0) if how in (simt.Vote.ANY, simt.Tally.OR) else gathered


def _barrier_vote(builder: Builder, op: simt.BarrierVoteOp) -> Sequence[SSAValue]:
    def meet(predicate: SSAValue) -> Operation:
        return ref.BarrierOp(predicate, threads=op.threads)

    return [_tally(builder, op.tally.data, op.predicate, meet)]


def _vote(builder: Builder, op: simt.VoteOp) -> Sequence[SSAValue]:
    return [_tally(builder, op.kind.data, op.predicate, lambda vote: ref.BallotOp(op.mask, vote))]


def _last_in_segment(builder: Builder, width: SSAValue | None) -> Mixed:
    """The width less one, which masks a lane's place in its segment."""
    last = builder.add(LANE_GROUP if width is None else width, -1)
    if width is not None and constant_int(width) not in SHUFFLE_WIDTHS:
        # A power of two shares no bit with its predecessor, which must also fit in five bits.
        stray = builder.binary(arith.AndIOp, last, builder.binary(arith.OrIOp, width, -LANE_GROUP))
        message = f"the width of a shuffle must be a power of two up to {LANE_GROUP}, got {{}}"
        valid = builder.compare("eq", stray, 0)
        builder.insert(ref.CheckOp(valid, FaultKind.WARP_MISUSE, message, [width]))
    return last


def _source_lane(builder: Builder, op: simt.ShuffleOp) -> SSAValue:
    """Only the low five bits count, so thread numbers serve as lane numbers."""
    mode, last = op.mode.data, folded(_last_in_segment(builder, op.width))
    if mode is simt.ShuffleMode.INDEX and last == LANE_GROUP - 1:
        return op.lane
    own = builder.once(ref.LinearThreadIdOp)
    if mode is simt.ShuffleMode.XOR:
        flipped = constant_int(op.lane)
        if isinstance(last, int) and flipped is not None and 0 <= flipped <= last:
            return builder.binary(arith.XOrIOp, own, op.lane)
        lane = builder.binary(arith.AndIOp, own, LANE_GROUP - 1)
        partner = builder.binary(arith.XOrIOp, lane, op.lane)
        reachable = builder.compare("ule", partner, builder.binary(arith.OrIOp, lane, last))
        return builder.select(reachable, partner, lane)
    before = builder.binary(arith.AndIOp, own, last)
    if mode is simt.ShuffleMode.INDEX:
        start = builder.binary(arith.SubiOp, own, before)
        return builder.binary(arith.OrIOp, start, builder.binary(arith.AndIOp, op.lane, last))
    if mode is simt.ShuffleMode.UP:
        room, wanted = before, builder.binary(arith.SubiOp, own, op.lane)
    else:
        room = builder.binary(arith.SubiOp, last, before)
        wanted = builder.binary(arith.AddiOp, own, op.lane)
    return builder.select(builder.compare("ule", op.lane, room), wanted, own)


def _shuffle(builder: Builder, op: simt.ShuffleOp) -> Sequence[SSAValue]:
    return builder.insert(ref.ExchangeOp(op.mask, op.value, _source_lane(builder, op))).results


def _require_cooperative(builder: Builder, op: simt.RequireCooperativeOp) -> Sequence[SSAValue]:
    message = (
        "a grid barrier needs a cooperative launch, which runs all blocks at once; "
        "start the kernel with musaLaunchCooperativeKernel"
    )
    check = ref.CheckOp(builder.once(ref.IsCooperativeOp), FaultKind.INVALID_LAUNCH, message)
    return builder.insert(check).results


THREAD_LOWERINGS: dict[type[Operation], Lowering] = {
    **dict.fromkeys(_COUNTERPARTS, _rename),
    simt.WarpSizeOp: _warp_size,
    simt.PrefetchOp: lambda builder, op: (),
    simt.BarrierOp: lambda builder, op: builder.insert(ref.BarrierOp(threads=op.threads)).results,
    simt.BarrierVoteOp: _barrier_vote,
    simt.VoteOp: _vote,
    simt.ShuffleOp: _shuffle,
    simt.RequireCooperativeOp: _require_cooperative,
}
