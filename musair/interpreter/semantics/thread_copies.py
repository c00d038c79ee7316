"""A thread's own asynchronous copies. They take effect at once, as those of TME do."""

import numpy as np

from musair.diagnostics import FaultKind
from musair.dialects import ref
from musair.dialects.musa import Space
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields, op_of
from musair.interpreter import access
from musair.interpreter.access import AccessRequest, Contents
from musair.interpreter.batch import Batch
from musair.interpreter.observer import Agent
from musair.interpreter.semantics.table import Run, agreeing, direct, semantics
from musair.interpreter.values import Value, first_lane, uniform
from musair.runtime.arrays import Array, as_bytes, item_type
from musair.runtime.shadow import AccessKind


def _padded(items: Array, size: int) -> Array:
    """With zeros at the end of each item."""
    if items.itemsize == size:
        return items
    return np.pad(as_bytes(items), [(0, 0), (0, size - items.itemsize)]).view(item_type(size))[:, 0]


def _copy(batch: Batch, source: AccessRequest, destination: AccessRequest) -> None:
    size, contents = destination.size, Contents(np.zeros(1, item_type(destination.size)))
    if source.size:
        items, undefined, is_computed, _ = access.read(batch, source)
        undefined = None if undefined is None else _padded(undefined, size)
        contents = Contents(_padded(items, size), undefined, is_computed)
    access.write(batch, destination, contents)


@semantics(ref.CopyAsyncOp)
def _copy_async(instruction: Instruction) -> Run:
    op, fields = op_of(instruction, ref.CopyAsyncOp), Fields(instruction)
    size, alignment = op.size, op.alignment

    def run(batch: Batch, *operands: Value) -> None:
        named = fields(operands)

        def request(kind: AccessKind, name: str, count: int, space: Space) -> AccessRequest:
            addresses, origin = batch.defined(named[name], "as an address"), named[f"{name}_origin"]
            return AccessRequest(
                kind, batch.lanes, addresses, origin, count, alignment, space, Agent.COPY
            )

        reads = (
            uniform(size) if named["reads"] is None else batch.defined(named["reads"], "as a size")
        )
        if (is_wrong := (reads < 0) | (reads > size)).any():
            lane = first_lane(is_wrong)
            message = f"an asynchronous copy of {size} bytes cannot read {reads[lane]}"
            raise batch.fault(FaultKind.INVALID_ACCESS, message, lane)
        for (count,), positions in agreeing([reads]):
            ends = [
                request(AccessKind.READ, "source", count, Space.GLOBAL),
                request(AccessKind.WRITE, "destination", size, Space.SHARED),
            ]
            _copy(batch, *(end if positions is None else end.select(positions) for end in ends))

    return run


@direct(ref.CopyCommitOp)
def _commit(batch: Batch) -> None:
    for observer in batch.observers:
        observer.copy_commit(batch.lanes)


@semantics(ref.CopyWaitOp)
def _wait(instruction: Instruction) -> Run:
    op = op_of(instruction, ref.CopyWaitOp)
    pending = None if op.pending is None else op.pending.value.data

    def run(batch: Batch) -> None:
        for observer in batch.observers:
            observer.copy_wait(batch.lanes, pending)

    return run
