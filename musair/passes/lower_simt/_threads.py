"""The lowerings of `simt` ops that involve no memref."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.ir import Operation, SSAValue

from musair.diagnostics import FaultKind
from musair.dialects import musa, ref, simt
from musair.dialects._base import Mixed, constant_int
from musair.dialects.simt.cooperation import SHUFFLE_WIDTHS
from musair.hardware.targets import LANE_GROUP
from musair.passes._emitter import Emitter, folded
from musair.upstream import arith

Lowering = Callable[[Emitter, Any], Sequence[SSAValue]]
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
}


def _rename(emitter: Emitter, op: Operation) -> Sequence[SSAValue]:
    renamed = _COUNTERPARTS[type(op)].create(
        operands=op.operands,
        result_types=op.result_types,
        properties=op.properties,
        attributes=op.attributes,
    )
    return emitter.insert(renamed).results


def _warp_size(emitter: Emitter, op: simt.WarpSizeOp) -> Sequence[SSAValue]:
    module = op.parent_op()
    while not isinstance(module, ModuleOp):
        assert module is not None
        module = module.parent_op()
    return [emitter.value(musa.pin_target(module).warp_size, i32)]


def _tally(emitter: Emitter, how: str, predicate: SSAValue, meet: Callable[..., Any]) -> SSAValue:
    """Lowers a vote, given an op that gathers predicates into a number that is 0 for none."""
    if how in (simt.Vote.ALL, simt.Tally.AND):
        objections = emitter.insert(meet(emitter.binary(arith.XOrIOp, predicate, 1)))
        return emitter.compare("eq", objections.results[0], 0)
    gathered: SSAValue = emitter.insert(meet(predicate)).results[0]
    return emitter.compare("ne", gathered, 0) if how in (simt.Vote.ANY, simt.Tally.OR) else gathered


def _barrier_vote(emitter: Emitter, op: simt.BarrierVoteOp) -> Sequence[SSAValue]:
    def meet(predicate: SSAValue) -> Operation:
        return ref.BarrierOp(predicate, threads=op.threads)

    return [_tally(emitter, op.tally.data, op.predicate, meet)]


def _vote(emitter: Emitter, op: simt.VoteOp) -> Sequence[SSAValue]:
    return [_tally(emitter, op.kind.data, op.predicate, lambda vote: ref.BallotOp(op.mask, vote))]


def _last_in_segment(emitter: Emitter, width: SSAValue | None) -> Mixed:
    """The width less one, which masks a lane's place in its segment."""
    last = emitter.add(LANE_GROUP if width is None else width, -1)
    if width is not None and constant_int(width) not in SHUFFLE_WIDTHS:
        # A power of two shares no bit with its predecessor, which must also fit in five bits.
        stray = emitter.binary(arith.AndIOp, last, emitter.binary(arith.OrIOp, width, -LANE_GROUP))
        message = f"the width of a shuffle must be a power of two up to {LANE_GROUP}, got {{}}"
        valid = emitter.compare("eq", stray, 0)
        emitter.insert(ref.CheckOp(valid, FaultKind.WARP_MISUSE, message, [width]))
    return last


def _source_lane(emitter: Emitter, op: simt.ShuffleOp) -> SSAValue:
    """Only the low five bits count, so thread numbers serve as lane numbers."""
    mode, last = op.mode.data, folded(_last_in_segment(emitter, op.width))
    if mode is simt.ShuffleMode.INDEX and last == LANE_GROUP - 1:
        return op.lane
    own = emitter.once(ref.LinearThreadIdOp)
    if mode is simt.ShuffleMode.XOR:
        flipped = constant_int(op.lane)
        if isinstance(last, int) and flipped is not None and 0 <= flipped <= last:
            return emitter.binary(arith.XOrIOp, own, op.lane)
        lane = emitter.binary(arith.AndIOp, own, LANE_GROUP - 1)
        partner = emitter.binary(arith.XOrIOp, lane, op.lane)
        reachable = emitter.compare("ule", partner, emitter.binary(arith.OrIOp, lane, last))
        return emitter.select(reachable, partner, lane)
    before = emitter.binary(arith.AndIOp, own, last)
    if mode is simt.ShuffleMode.INDEX:
        start = emitter.binary(arith.SubiOp, own, before)
        return emitter.binary(arith.OrIOp, start, emitter.binary(arith.AndIOp, op.lane, last))
    if mode is simt.ShuffleMode.UP:
        room, wanted = before, emitter.binary(arith.SubiOp, own, op.lane)
    else:
        room = emitter.binary(arith.SubiOp, last, before)
        wanted = emitter.binary(arith.AddiOp, own, op.lane)
    return emitter.select(emitter.compare("ule", op.lane, room), wanted, own)


def _shuffle(emitter: Emitter, op: simt.ShuffleOp) -> Sequence[SSAValue]:
    return emitter.insert(ref.ExchangeOp(op.mask, op.value, _source_lane(emitter, op))).results


THREAD_LOWERINGS: dict[type[Operation], Lowering] = {
    **dict.fromkeys(_COUNTERPARTS, _rename),
    simt.WarpSizeOp: _warp_size,
    simt.PrefetchOp: lambda emitter, op: (),
    simt.BarrierOp: lambda emitter, op: emitter.insert(ref.BarrierOp(threads=op.threads)).results,
    simt.BarrierVoteOp: _barrier_vote,
    simt.VoteOp: _vote,
    simt.ShuffleOp: _shuffle,
}
