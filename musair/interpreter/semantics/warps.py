"""Ops by which the lanes of an aligned group of 32 meet, vote and exchange values."""

from collections.abc import Sequence

import numpy as np

from musair.diagnostics import FaultKind
from musair.dialects import ref
from musair.hardware.targets import LANE_GROUP
from musair.interpreter.batch import Batch
from musair.interpreter.lanes import LaneSet, interleave, unite
from musair.interpreter.semantics.table import EVERYONE, Gate, direct, semantics
from musair.interpreter.values import (
    Undefined,
    Value,
    mask_of,
    pick,
    plain,
    rearrange,
    spread,
    whole_mask,
)
from musair.runtime.arrays import Array, bits_of

_ALL_LANES = 2**LANE_GROUP - 1


def _group_bits(lanes: LaneSet, bits: Array) -> Array:
    """For each lane, the `or` of `bits` over its group."""
    return lanes.by_group.to_lanes(np.bitwise_or.reduceat(bits, lanes.by_group.starts))


def _present(lanes: LaneSet) -> Array:
    if "present" not in lanes.tables:
        lanes.tables["present"] = _group_bits(lanes, lanes.bit)
    present: Array = lanes.tables["present"]
    return present


def _absent(batch: Batch, lanes: LaneSet, masks: Array) -> Array:
    """For each lane, the lanes that its mask names, that have not exited and that are not here."""
    if len(masks) == 1 and masks[0] == _ALL_LANES and lanes is batch.geometry.everyone:
        return np.zeros(1, np.uint32)
    batch.lanes = lanes
    if (is_left_out := masks & lanes.bit == 0).any():
        lane = int(np.argmax(is_left_out))
        message = (
            f"lane {lanes.thread[lane] % LANE_GROUP} executes this op, but its mask "
            f"{spread(masks, lanes.size)[lane]:#010x} does not name it"
        )
        raise batch.fault(FaultKind.WARP_MISUSE, message, lane)
    absent: Array = masks & batch.alive_in_group[lanes.group] & ~_present(lanes)
    return absent


def _disagreeing(lanes: LaneSet, masks: Array) -> Array:
    """For each lane, the lanes here that its mask names, but that have another mask."""
    if len(masks) == 1:
        return np.zeros(1, np.uint32)
    _, which = np.unique(lanes.group << LANE_GROUP | masks, return_inverse=True)
    alike = np.zeros(lanes.size, np.uint32)
    np.bitwise_or.at(alike, which, lanes.bit)
    disagreeing: Array = masks & _present(lanes) & ~alike[which]
    return disagreeing


def _masks(batch: Batch, mask: Value) -> Array:
    return bits_of(batch.defined(mask, "as a mask"))


class _Masked(Gate):
    def admit(self, batch: Batch, /, *operands: Value) -> Array:
        masks = _masks(batch, operands[0])
        absent = _absent(batch, batch.lanes, masks)
        if (others := _disagreeing(batch.lanes, masks)).any():
            lane = int(np.argmax(others != 0))
            message = (
                f"the mask {masks[lane]:#010x} names the lanes {others[lane]:#010x}, "
                "which execute this op with another mask"
            )
            raise batch.fault(FaultKind.WARP_MISUSE, message, lane)
        return absent == 0 if absent.any() else EVERYONE

    def describe(self, batch: Batch, /, *operands: Value) -> str:
        masks = _masks(batch, operands[0])
        absent = _absent(batch, batch.lanes, masks)
        return f"for the lanes {absent[0]:#010x}, which the mask {masks[0]:#010x} names"


@semantics(ref.WarpSyncOp)
class WarpSync(_Masked):
    def admit(self, batch: Batch, /, *operands: Value) -> Array:
        has_met: Array = batch.synced_elsewhere[batch.lanes.index]
        return has_met if has_met.any() else super().admit(batch, *operands)

    def __call__(self, batch: Batch, /, *operands: Value) -> None:
        lanes = batch.lanes
        if batch.synced_elsewhere[lanes.index[0]]:
            batch.synced_elsewhere[lanes.index] = False
        else:
            for observer in batch.observers:
                observer.warp_sync(lanes, bits_of(operands[0]))


def sync_across_ops(batch: Batch, waiting: Sequence[tuple[LaneSet, Value]]) -> bool:
    """Lets lanes meet that wait with one mask at different warp syncs, and says if any did."""
    lanes, places = unite([lanes for lanes, _ in waiting])
    masks = bits_of(interleave([mask for _, mask in waiting], places, lanes.size))
    is_complete = _absent(batch, lanes, masks) | _disagreeing(lanes, masks) == 0
    met, _ = lanes.split(is_complete)
    if met:
        batch.synced_elsewhere[met.index] = True
        for observer in batch.observers:
            observer.warp_sync(met, pick(masks, met.positions_in(lanes)))
    return met is not None


@semantics(ref.BallotOp)
class _Ballot(_Masked):
    def __call__(self, batch: Batch, /, *operands: Value) -> Value:
        lanes, (mask, predicate) = batch.lanes, operands

        def ballot(votes: Array) -> Array:
            bits: Array = _group_bits(lanes, lanes.bit * votes) & bits_of(mask)
            return bits.view(np.int32)

        return rearrange(ballot, predicate)


@semantics(ref.ExchangeOp)
class _Exchange(_Masked):
    def __call__(self, batch: Batch, /, *operands: Value) -> Value:
        lanes, (mask, value, lane) = batch.lanes, operands[:3]
        source = bits_of(batch.defined(lane, "as the lane of a shuffle")) % LANE_GROUP
        source_bit, present = np.uint32(1) << source, _present(lanes)
        takes_part = source_bit & present & bits_of(mask) != 0
        if "group_starts" not in lanes.tables:
            lanes.tables["group_starts"] = lanes.by_group.to_lanes(lanes.by_group.starts)
        positions = lanes.tables["group_starts"] + np.bitwise_count(present & (source_bit - 1))
        positions = spread(positions, lanes.size)
        if takes_part.all():
            return pick(value, positions)
        result = pick(value, np.where(takes_part, positions, np.arange(lanes.size)))
        if not batch.check:
            return result
        undefined = mask_of(result) | whole_mask(~takes_part, plain(result).dtype)
        return Undefined(plain(result), undefined, self.instruction, False)


@direct(ref.ActiveMaskOp)
def _active_mask(batch: Batch) -> Value:
    return _present(batch.lanes).view(np.int32)
