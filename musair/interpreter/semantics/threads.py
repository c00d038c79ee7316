"""Ids, buffers, printing and run-time checks in device code."""

from functools import partial
from math import prod

import numpy as np

from musair.diagnostics import FaultKind
from musair.dialects import ref
from musair.dialects.common.thread_ops import IdBase
from musair.dialects.musa import Axis, Space
from musair.flat.control_flow import Step
from musair.flat.operands import Fields, op_of
from musair.interpreter.access import read_string
from musair.interpreter.batch import Batch
from musair.interpreter.semantics.aggregates import undefined_value
from musair.interpreter.semantics.table import Run, direct, semantics
from musair.interpreter.values import Value, first_lane, plain, spread, uniform
from musair.runtime.arrays import Array
from musair.runtime.buffers import DYNAMIC
from musair.runtime.formats import result_format
from musair.runtime.launch import Extents
from musair.runtime.memory import WINDOW_SHIFT
from musair.runtime.printf import Argument, FormatError, format_text


def _axis(step: Step) -> int:
    return list(Axis).index(op_of(step, IdBase).axis.data)


def _coordinate(numbers: Array, extents: Extents, axis: int) -> Array:
    if extents[axis] == 1:
        return np.zeros(1, numbers.dtype)
    coordinate: Array = numbers // prod(extents[:axis]) % extents[axis]
    return coordinate


@semantics("ref.thread_id")
def _thread_id(step: Step) -> Run:
    axis, dtype = _axis(step), result_format(step).dtype

    def run(batch: Batch) -> Value:
        lanes, key = batch.lanes, ("thread_id", axis, dtype)
        if key not in lanes.tables:
            lanes.tables[key] = _coordinate(lanes.thread, batch.launch.block, axis).astype(dtype)
        return lanes.tables[key]

    return run


@semantics("ref.block_id")
def _block_id(step: Step) -> Run:
    axis, dtype = _axis(step), result_format(step).dtype

    def run(batch: Batch) -> Value:
        blocks = batch.lanes.by_block
        ids = _coordinate(blocks.keys + batch.first_block, batch.launch.grid, axis).astype(dtype)
        return ids[:1] if (ids == ids[0]).all() else blocks.to_lanes(ids)

    return run


@semantics("ref.block_dim", "ref.grid_dim")
def _extent(step: Step) -> Run:
    axis, dtype = _axis(step), result_format(step).dtype
    is_block = step.op.name == "ref.block_dim"
    return lambda batch: uniform(
        (batch.launch.block if is_block else batch.launch.grid)[axis], dtype
    )


@direct("ref.linear_thread_id")
def _linear_thread_id(batch: Batch) -> Value:
    return batch.lanes.thread.astype(np.int32)


@semantics("ref.alloc")
def _alloc(step: Step) -> Run:
    if op_of(step, ref.AllocOp).result.type.data is not Space.LOCAL:
        return lambda batch: uniform(batch.grid.plan.buffers[step.op].base)

    def run(batch: Batch) -> Value:
        base = batch.grid.plan.buffers[step].base
        buffer = batch.buffers[base >> WINDOW_SHIFT]
        if batch.check and buffer.has_been_declared and buffer.size:
            slices = buffer.track_undefined().reshape(-1, buffer.pitch)
            slices[batch.lanes.index, : buffer.size] = 0
        buffer.has_been_declared = True
        return uniform(base)

    return run


@direct("ref.dynamic_shared")
def _dynamic_shared(batch: Batch) -> Value:
    buffer = batch.grid.plan.buffers[DYNAMIC]
    return uniform(buffer.base), uniform(buffer.size)


@semantics("ref.undef")
def _undef(step: Step) -> Run:
    zeros = result_format(step).zeros()
    return lambda context: undefined_value(context, zeros)


@semantics("ref.check")
def _check(step: Step) -> Run:
    op = op_of(step, ref.CheckOp)
    kind, (start, *pieces) = FaultKind(op.kind.data), op.message.data.split("{}")

    def run(batch: Batch, condition: Value, *values: Value) -> None:
        holds = batch.defined(condition, "as an operand")
        if not holds.all():
            lane = first_lane(~holds)
            numbers = (spread(plain(value), batch.lanes.size)[lane] for value in values)
            filled = "".join(f"{int(n)}{piece}" for n, piece in zip(numbers, pieces, strict=True))
            raise batch.fault(kind, start + filled, lane)

    return run


@semantics("ref.print")
def _print(step: Step) -> Run:
    op, fields = op_of(step, ref.PrintOp), Fields(step)
    text = op.text
    widths = [getattr(argument.type, "bitwidth", 64) for argument in op.arguments]

    def column(batch: Batch, value: Value) -> list[int | float]:
        values = spread(batch.defined(value, "in a print"), batch.lanes.size)
        wide = values.astype(np.int64 if values.dtype.kind in "biu" else np.float64)
        return list(wide.tolist())

    def run(batch: Batch, *operands: Value) -> Value:
        named = fields(operands)
        columns = [column(batch, argument) for argument in named["arguments"]]
        pointers = [] if text is not None else column(batch, named["text_pointer"])
        counts = np.full(batch.lanes.size, -1, np.int32)
        for lane in range(batch.lanes.size):
            if text is None and not pointers[lane]:
                continue
            read = partial(read_string, batch, lane)
            format = read(int(pointers[lane])) if text is None else text.data.encode()
            try:
                arguments = list(map(Argument, (each[lane] for each in columns), widths))
                printed, counts[lane] = format_text(
                    format, arguments, read, are_packed=text is None
                )
            except FormatError as error:
                raise batch.fault(FaultKind.INVALID_ACCESS, f"in printf, {error}", lane) from None
            batch.runtime.options.output(printed)
            if batch.trace:
                batch.trace.add_print(batch.launch, batch.actor(lane), printed)
        return counts

    return run
