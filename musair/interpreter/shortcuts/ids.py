"""The ids of threads and blocks, which batches of one shape compute once."""

from math import prod

import numpy as np

from musair.dialects import ref
from musair.flat.control_flow import Instruction
from musair.flat.operands import axis_of
from musair.interpreter.affine import DTypes, Term, affine
from musair.interpreter.batch import Batch
from musair.interpreter.shortcuts.table import Step, shortcut
from musair.interpreter.values import Value


@shortcut(ref.ThreadIdOp, ref.LinearThreadIdOp)
def _thread_id(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    axis = axis_of(instruction) if instruction.op_class is ref.ThreadIdOp else None
    (result,) = instruction.results

    def step(batch: Batch, registers: list[Value]) -> None:
        lanes, block = batch.lanes, batch.launch.block
        key = "thread_id", axis, block, dtypes[result]
        if (ids := lanes.tables.get(key)) is None:
            stride, extent = (1, prod(block)) if axis is None else (prod(block[:axis]), block[axis])
            ids = 0
            if extent > 1:
                own = (np.arange(prod(block)) // stride % extent).astype(dtypes[result])
                is_all = lanes is batch.geometry.everyone
                values = np.tile(own, batch.geometry.blocks) if is_all else own.take(lanes.thread)
                term = Term(values, 0, 0)
                term.is_kept = lanes.is_kept
                ids = affine(term.tighten())
            lanes.tables[key] = ids
        registers[result] = ids

    return step


@shortcut(ref.BlockIdOp)
def _block_id(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    axis, (result,) = axis_of(instruction), instruction.results
    dtype = dtypes[result]

    def step(batch: Batch, registers: list[Value]) -> None:
        lanes, grid, geometry = batch.lanes, batch.launch.grid, batch.geometry
        stride, extent = prod(grid[:axis]), grid[axis]
        offset, first = divmod(batch.first_block % (stride * extent), stride)
        rows = (first + geometry.blocks - 1) // stride
        if extent == 1 or rows == 0:
            registers[result] = offset
            return
        if offset + rows >= extent:
            # The ids start again within the batch, so they are no shifted copy of another's.
            offset, first = 0, first + offset * stride
        key = "block_id", lanes, first, stride, extent, dtype
        if (term := geometry.recall(instruction, key)) is None:
            ids = ((np.arange(geometry.blocks) + first) // stride % extent).astype(dtype)
            is_all = lanes is geometry.everyone
            values = ids.repeat(geometry.threads) if is_all else ids.take(lanes.block)
            term = Term(values, 0, 0).tighten()
            term.is_kept = lanes.is_kept and geometry.offer(instruction, key, term, lanes.size)
        registers[result] = affine(term, 1, offset)

    return step


@shortcut(ref.BlockDimOp, ref.GridDimOp)
def _extent(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    axis, (result,) = axis_of(instruction), instruction.results
    is_block = instruction.op_class is ref.BlockDimOp

    def step(batch: Batch, registers: list[Value]) -> None:
        registers[result] = (batch.launch.block if is_block else batch.launch.grid)[axis]

    return step
