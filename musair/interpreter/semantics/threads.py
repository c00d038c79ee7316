"""Ids, buffers, printing and run-time checks in device code."""

from functools import partial
from math import prod

import numpy as np

from musair.diagnostics import FaultKind
from musair.dialects import ref
from musair.dialects.musa import Space
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields, axis_of, op_of
from musair.interpreter.access import read_string
from musair.interpreter.batch import Batch
from musair.interpreter.lifetimes import begin_lifetime
from musair.interpreter.semantics.aggregates import undefined_value
from musair.interpreter.semantics.table import Run, direct, semantics
from musair.interpreter.values import Value, first_lane, plain, spread, uniform
from musair.runtime.arrays import Array
from musair.runtime.buffers import DYNAMIC
from musair.runtime.formats import result_format
from musair.runtime.image import Extents
from musair.runtime.memory import WINDOW_SHIFT
from musair.runtime.printf import Argument, FormatError, format_text


def _coordinate(numbers: Array, extents: Extents, axis: int) -> Array:
    if extents[axis] == 1:
        return np.zeros(1, numbers.dtype)
    coordinate: Array = numbers // prod(extents[:axis]) % extents[axis]
    return coordinate


@semantics(ref.ThreadIdOp)
def _thread_id(instruction: Instruction) -> Run:
    axis, dtype = axis_of(instruction), result_format(instruction).dtype

    def run(batch: Batch) -> Value:
        lanes, key = batch.lanes, ("thread_id", axis, dtype)
        if key not in lanes.tables:
            lanes.tables[key] = _coordinate(lanes.thread, batch.launch.block, axis).astype(dtype)
        return lanes.tables[key]

    return run


@semantics(ref.BlockIdOp)
def _block_id(instruction: Instruction) -> Run:
    axis, dtype = axis_of(instruction), result_format(instruction).dtype

    def run(batch: Batch) -> Value:
        blocks = batch.lanes.by_block
        ids = _coordinate(blocks.keys + batch.first_block, batch.launch.grid, axis).astype(dtype)
        return ids[:1] if (ids == ids[0]).all() else blocks.to_lanes(ids)

    return run


@semantics(ref.BlockDimOp, ref.GridDimOp)
def _extent(instruction: Instruction) -> Run:
    axis, dtype = axis_of(instruction), result_format(instruction).dtype
    is_block = instruction.op_class is ref.BlockDimOp
    return lambda batch: uniform(
        (batch.launch.block if is_block else batch.launch.grid)[axis], dtype
    )


@direct(ref.LinearThreadIdOp)
def _linear_thread_id(batch: Batch) -> Value:
    return batch.lanes.thread.astype(np.int32)


@direct(ref.IsCooperativeOp)
def _is_cooperative(batch: Batch) -> Value:
    return np.array([batch.launch.is_cooperative])


@semantics(ref.AllocOp)
def _alloc(instruction: Instruction) -> Run:
    if op_of(instruction, ref.AllocOp).result.type.data is not Space.LOCAL:
        return lambda batch: uniform(batch.grid.plan.buffers[instruction.op].base)

    def run(batch: Batch) -> Value:
        base = batch.grid.plan.buffers[instruction].base
        return begin_lifetime(batch, batch.buffers[base >> WINDOW_SHIFT])

    return run


@direct(ref.DynamicSharedOp)
def _dynamic_shared(batch: Batch) -> Value:
    buffer = batch.grid.plan.buffers[DYNAMIC]
    return uniform(buffer.base), uniform(buffer.size)


@semantics(ref.UndefOp)
def _undef(instruction: Instruction) -> Run:
    zeros = result_format(instruction).zeros()
    return lambda context: undefined_value(context, zeros)


@semantics(ref.CheckOp)
def _check(instruction: Instruction) -> Run:
    op = op_of(instruction, ref.CheckOp)
    kind, (start, *pieces) = FaultKind(op.kind.data), op.message.data.split("{}")

    def run(batch: Batch, condition: Value, *values: Value) -> None:
        holds = batch.defined(condition, "as an operand")
        if not holds.all():
            lane = first_lane(~holds)
            numbers = (spread(plain(value), batch.lanes.size)[lane] for value in values)
            filled = "".join(f"{int(n)}{piece}" for n, piece in zip(numbers, pieces, strict=True))
            raise batch.fault(kind, start + filled, lane)

    return run


@semantics(ref.PrintOp)
def _print(instruction: Instruction) -> Run:
    op, fields = op_of(instruction, ref.PrintOp), Fields(instruction)
    text = op.text
    widths = [getattr(argument.type, "bitwidth", 64) for argument in op.arguments]

    def column(batch: Batch, value: Value) -> list[int | float]:
        values = spread(batch.taken_as_is(value, "in a print"), batch.lanes.size)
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
