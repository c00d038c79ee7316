"""The block barrier, and the ops by which the lanes of an aligned group of 32 meet."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from musair.dialects import ref
from musair.flat.operands import op_of
from musair.hardware.targets import LANE_GROUP
from musair.native.collectives.site import CollectiveSite, collective
from musair.native.llvm import I32, I64, POINTER, Function, Value
from musair.native.planning.stages import EXITED
from musair.native.scope import FunctionScope

_MASK_BYTES = 4
_MISUSE = -1


def _population(mask: Value) -> Value:
    counts = mask.intrinsic("ctpop")
    return Function.of(mask).external(f"llvm.vector.reduce.add.{counts.type.suffix}", I64, counts)


@collective(ref.BarrierOp)
def _barrier(site: CollectiveSite) -> None:
    scope, code = site.scope, site.code
    here, exited = scope.mask(site.row), scope.mask(EXITED)
    is_complete = code.variable((here | exited).equals(-1).all())
    if site.registers["threads"] is not None:
        with site.each_run(LANE_GROUP) as (start, lanes):
            needed = site.number("threads", start + lanes.lowest_bit())
            is_complete.set(is_complete.get() | (_population(here) >= needed))
    with code.when(is_complete.get()):
        if site.instruction.results:
            count = code.variable(0)
            with site.each_run(LANE_GROUP) as (start, lanes), code.each_bit(lanes) as lane:
                count.set(count.get() + site.operand("predicate", start + lane).resize(I64))
            with site.each_run(LANE_GROUP) as (start, lanes):
                site.give(start, lanes, lambda _: count.get().resize(I32))
        scope.move_mask(site.row, site.next_row, here)


@collective(ref.MeetOp)
def _meet(site: CollectiveSite) -> None:
    with site.each_meeting(op_of(site.instruction, ref.MeetOp).threads.value.data):
        pass


def _write_admit(code: Function) -> None:
    """Gives the lanes whose masks name only lanes that are here or gone, or else `_MISUSE`."""
    masks, here, exited = code.parameters
    left, admitted = code.variable(here), code.variable(code.constant(I32, 0))
    with code.repeat(lambda: left.get().differs(0)):
        mask = masks.at(left.get().lowest_bit() * _MASK_BYTES).load(I32)
        alike = masks.load(I32.times(LANE_GROUP)).equals(mask).packed() & here
        with code.when(alike.differs(mask & here), likely=False):
            code.give(_MISUSE)
        admitted.set(admitted.get() | (mask & ~(here | exited)).equals(0).select(alike, 0))
        left.set(left.get() & ~alike)
    code.give(admitted.get().resize(I64))


def _admit(sites: Sequence[CollectiveSite], start: Value) -> Value:
    scope, code = sites[0].scope, sites[0].code
    masks, here = code.stack(LANE_GROUP * _MASK_BYTES), code.constant(I32, 0)
    code.clear(masks, LANE_GROUP * _MASK_BYTES)
    for site in sites:
        here |= (lanes := scope.lanes(site.row, start, LANE_GROUP))
        with code.each_bit(lanes) as lane:
            masks.at(lane * _MASK_BYTES).store(site.operand("mask", start + lane))
    function = code.module.function(("admit",), I64, [POINTER, I32, I32], _write_admit)
    return code.call(function, masks, here, scope.lanes(EXITED, start, LANE_GROUP))


@contextmanager
def _each_group(site: CollectiveSite) -> Iterator[tuple[Value, Value]]:
    """Over the groups with lanes that may go on: the first thread, and those lanes."""
    scope = site.scope
    with site.each_run(LANE_GROUP) as (start, lanes):
        if scope.plan.values.number(site.registers["mask"]) == -1:
            is_complete = (lanes | scope.lanes(EXITED, start, LANE_GROUP)).equals(-1)
            admitted = is_complete.select(lanes, 0)
        else:
            site.require((verdict := _admit([site], start)).differs(_MISUSE))
            admitted = verdict.resize(I32)
        yield start, admitted
        site.release(start, admitted)


@collective(ref.WarpSyncOp)
def _warp_sync(site: CollectiveSite) -> None:
    with _each_group(site):
        pass


def sync_across_ops(scope: FunctionScope, sites: Sequence[CollectiveSite]) -> Value:
    """Lets lanes meet that wait with one mask at different warp syncs, and says if any did."""
    has_met = scope.code.variable(scope.flag(False))
    with scope.code.loop(scope.plan.threads, LANE_GROUP) as start:
        verdict = _admit(sites, start)
        admitted = verdict.equals(_MISUSE).select(0, verdict).resize(I32)
        has_met.set(has_met.get() | admitted.differs(0))
        for site in sites:
            site.release(start, admitted & scope.lanes(site.row, start, LANE_GROUP))
    return has_met.get()


@collective(ref.BallotOp)
def _ballot(site: CollectiveSite) -> None:
    with _each_group(site) as (start, lanes):
        votes = site.code.variable(0)
        with site.code.each_bit(lanes) as lane:
            votes.set(votes.get() | site.operand("predicate", start + lane).resize(I64) << lane)
        site.give(start, lanes, lambda me: votes.get().resize(I32) & site.operand("mask", me))


@collective(ref.ExchangeOp)
def _exchange(site: CollectiveSite) -> None:
    def read(thread: Value) -> Value:
        source = site.operand("lane", thread) & (LANE_GROUP - 1)
        takes_part = ((lanes & site.operand("mask", thread)) >> source & 1).differs(0)
        return site.operand("value", takes_part.select(start + source.resize(I64), thread))

    with _each_group(site) as (start, lanes):
        site.give(start, lanes, read)


@collective(ref.ActiveMaskOp)
def _active_mask(site: CollectiveSite) -> None:
    with site.each_run(LANE_GROUP, unheld=True) as (start, lanes):
        site.give(start, lanes, lambda _: lanes)
        site.release(start, lanes)
