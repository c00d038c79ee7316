"""Tells a pointer into a local array from one that was made in an earlier life of that array.

Each thread counts how often the array has ended. The checker's pointers carry that *generation* in
address bits that no offset within the array reaches.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from musair.diagnostics import FaultKind, Note
from musair.interpreter.lanes import LaneSet
from musair.interpreter.values import first_lane, uniform
from musair.runtime.arrays import Array
from musair.runtime.buffers import Sliced
from musair.runtime.shadow import AccessKind

if TYPE_CHECKING:
    from musair.interpreter.batch import Batch

_SHIFT = 24
# How far apart the addresses of two generations are.
GENERATION_BYTES = 1 << _SHIFT
_HALF = 1 << _SHIFT - 1
# With more, an address would leave its allocation's window.
_GENERATIONS = 1 << 12


def end_lifetime(batch: Batch, buffer: Sliced, lanes: Array) -> None:
    if buffer.size >= _HALF:
        return
    if buffer.generations is None:
        buffer.generations = np.zeros(batch.geometry.everyone.size, np.int64)
    buffer.generations[lanes] = (buffer.generations[lanes] + 1) % _GENERATIONS
    buffer.ended_by = batch.instruction


def begin_lifetime(batch: Batch, buffer: Sliced) -> Array:
    """Makes the executing threads' arrays undefined, and gives their address."""
    lanes = batch.lanes.index
    if batch.check and buffer.has_been_declared and buffer.size:
        buffer.track_undefined().reshape(-1, buffer.pitch)[lanes, : buffer.size] = 0
    buffer.has_been_declared = True
    if buffer.generations is None:
        return uniform(buffer.base)
    own = buffer.generations[lanes]
    addresses: Array = buffer.base + ((own[:1] if (own == own[0]).all() else own) << _SHIFT)
    return addresses


def live_generation(buffer: Sliced, lanes: LaneSet, origin: int) -> int | None:
    """The generation bits of a pointer, unless they are stale in some lane."""
    assert buffer.generations is not None
    carried = (origin - (buffer.base - _HALF)) >> _SHIFT
    if lanes.size == 1:
        is_stale = buffer.generations.item(lanes.index.item()) != carried
    else:
        is_all = lanes.size == len(buffer.generations)
        own = buffer.generations if is_all else buffer.generations.take(lanes.index)
        is_stale = np.count_nonzero(own != carried)
    return None if is_stale else carried << _SHIFT


def generation_bits(
    batch: Batch, buffer: Sliced, lanes: LaneSet, origins: Array, kind: AccessKind
) -> Array:
    """Those of each lane's pointer. An access through one of an earlier life is reported."""
    assert buffer.generations is not None and buffer.ended_by is not None
    carried: Array = (origins - (buffer.base - _HALF)) >> _SHIFT
    if (is_stale := carried != buffer.generations[lanes.index]).any():
        message = f"{kind.value} of {buffer.describe()}, whose lifetime has ended"
        notes = [Note("its scope ended here", buffer.ended_by.position), *buffer.notes()]
        with batch.naming(lanes):
            lane, name = first_lane(is_stale), buffer.name
            batch.report(batch.fault(FaultKind.USE_AFTER_FREE, message, lane, notes, buffer=name))
    return carried << _SHIFT
