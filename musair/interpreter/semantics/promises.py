"""Holds a program to what its source language promises. Only an assumption counts unchecked."""

import numpy as np

from musair.diagnostics import FaultKind, Note
from musair.dialects import musa
from musair.flat.control_flow import Instruction
from musair.flat.operands import op_of
from musair.interpreter.batch import Batch
from musair.interpreter.context import Context
from musair.interpreter.lifetimes import end_lifetime
from musair.interpreter.semantics.table import Run, direct, semantics
from musair.interpreter.values import (
    Undefined,
    Value,
    first_lane,
    mask_of,
    plain,
    undefined_among,
    whole_mask,
)
from musair.runtime.arrays import bits_of, distinct
from musair.runtime.memory import WINDOW_SHIFT
from musair.upstream import func


@semantics(musa.AssumeOp)
def _assume(instruction: Instruction) -> Run:
    op = op_of(instruction, musa.AssumeOp)

    def run(context: Context, condition: Value) -> None:
        holds = context.defined(condition, "in an assumption")
        if not holds.all():
            fault = context.fault(op.fault_kind, op.message.data, first_lane(~holds))
            # The native engine has stopped by now, and cannot go on.
            if not context.check:
                raise fault
            context.report(fault)

    return run


@semantics(musa.InBoundsOp)
def _in_bounds(instruction: Instruction) -> Run:
    op = op_of(instruction, musa.InBoundsOp)
    extent, name = op.extent.value.data, None if op.label is None else op.label.data
    array = f"an array of {extent} element{'s' * (extent > 1)}" + (f" in '{name}'" if name else "")
    way_out = Note("to walk across rows or members, use a pointer to the first element")

    def run(context: Context, index: Value) -> None:
        # An undefined index is reported by the access.
        if not context.check or type(index) is Undefined:
            return
        # Seen as unsigned, a negative index is too large as well.
        limit = min(extent, 1 << 8 * index.itemsize - 1)
        if int(bits_of(index).max()) >= limit and context.wants(FaultKind.OUT_OF_BOUNDS):
            lane = first_lane(bits_of(index) >= limit)
            message = f"subscript {index[lane]} is outside {array}"
            kind = FaultKind.OUT_OF_BOUNDS
            context.report(context.fault(kind, message, lane, [way_out], buffer=name))

    return run


@direct(musa.NoOverlapOp)
def _no_overlap(context: Context, *operands: Value) -> None:
    if not context.check or undefined_among(operands):
        return
    destination, source, size = operands
    distance = np.abs(destination - source)
    if int(distance.min()) < int(size.max()) and (bad := (distance < size) & (distance != 0)).any():
        lane = first_lane(bad)
        apart, copied = (np.broadcast_to(each, bad.shape)[lane] for each in (distance, size))
        message = (
            f"the ends of a copy of {copied} bytes overlap, as they are {apart} bytes apart; "
            "use memmove"
        )
        context.report(context.fault(FaultKind.UNDEFINED_BEHAVIOR, message, lane))


@direct(musa.PoisonOp)
def _poison(context: Context, value: Value, condition: Value) -> Value:
    if not context.check or not plain(condition).any():
        return value
    is_poison = plain(condition) & (mask_of(condition) == 0)
    if not is_poison.any():
        return value
    mask = mask_of(value) | whole_mask(is_poison, plain(value).dtype)
    return Undefined(plain(value), mask, context.instruction, is_computed=True)


@direct(musa.EndLifetimeOp)
def _end_lifetime(batch: Batch, pointer: Value) -> None:
    if not batch.check:
        return
    windows = batch.defined(pointer, "as an address") >> WINDOW_SHIFT
    for window in distinct(windows):
        buffer = batch.buffers.get(int(window))
        if buffer is None or buffer.space is not musa.Space.LOCAL:
            message = "only the life of a local array can be ended"
            raise batch.fault(FaultKind.INVALID_FREE, message, first_lane(windows == window))
        lanes = batch.lanes.index
        end_lifetime(batch, buffer, lanes if len(windows) == 1 else lanes[windows == window])


@semantics(func.ReturnOp)
def _leave_function(instruction: Instruction) -> Run:
    def run(batch: Batch) -> None:
        for array in instruction.ends if batch.check else ():
            # One that control cannot reach has no buffer.
            if planned := batch.grid.plan.buffers.get(array):
                end_lifetime(batch, batch.buffers[planned.base >> WINDOW_SHIFT], batch.lanes.index)

    return run
