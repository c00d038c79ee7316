"""Gathers and scatters with no mask, whose offsets are the same in all lanes.

They are done an element at a time, each as an access of a scalar is.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from musair.dialects import ref
from musair.dialects.musa import space_of
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields
from musair.interpreter.affine import Affine, DTypes
from musair.interpreter.batch import Batch
from musair.interpreter.observer import Agent, BufferAccess
from musair.interpreter.places import VectorRuns
from musair.interpreter.shortcuts.accesses import are_defined
from musair.interpreter.shortcuts.sites import Reached, Site
from musair.interpreter.shortcuts.table import Step, shortcut
from musair.interpreter.values import Value
from musair.runtime.arrays import bits_of
from musair.runtime.formats import operand_format, result_format
from musair.runtime.memory import DEFINED
from musair.runtime.shadow import AccessKind

# With fewer, one pass over all elements is quicker than a call for each.
_FEWEST_LANES = 2048


def _moved(pointer: Affine | int, by: int) -> Affine | int:
    if isinstance(pointer, int):
        return pointer + by
    return Affine(pointer.term, pointer.scale, pointer.offset + by)


def _locate(
    batch: Batch, site: Site, named: dict[str, Value], size: int
) -> tuple[Reached, VectorRuns] | None:
    pointer, offsets, mask = named["pointer"], named["offsets"], named["mask"]
    if type(pointer) not in (int, Affine) or type(offsets) is not np.ndarray:
        return None
    if offsets.shape[-1] > 1 or not (mask is None or (type(mask) is np.ndarray and mask.all())):
        return None
    steps, origin = offsets.ravel().tolist(), named["pointer_origin"]
    least = min(steps)
    if not site.locate(batch, _moved(pointer, max(steps) * size), origin):
        return None
    found = site.locate(batch, _moved(pointer, least * size), origin)
    if not found or not found[1].places:
        return None
    return found[0], VectorRuns(found[1], [each - least for each in steps])


@shortcut(ref.GatherOp, ref.ScatterOp)
def _access(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    op: Any = instruction.op
    writes = isinstance(op, ref.ScatterOp)
    format = operand_format(instruction) if writes else result_format(instruction)
    size, fields, inputs = format.dtype.itemsize, Fields(instruction), instruction.inputs
    element = format._replace(shape=(), size=size)
    site = Site(instruction, space_of(op.pointer.type), element, size, writes=writes)

    def gather(batch: Batch, registers: list[Value]) -> None:
        if batch.lanes.size < _FEWEST_LANES:
            return general(batch, registers)
        if not (found := _locate(batch, site, fields([registers[i] for i in inputs]), size)):
            return general(batch, registers)
        (reached, runs), lanes = found, batch.lanes
        if not all(are_defined(reached.buffer, each, lanes) for each in runs.elements()):
            return general(batch, registers)
        access = BufferAccess(AccessKind.READ, Agent.THREAD, reached.buffer, lanes, runs)
        for observer in reached.observers:
            observer.access(access)
        rows = np.empty((len(runs.steps), lanes.size), format.dtype)
        for row, each in zip(rows, runs.elements(), strict=True):
            row[:] = each.take(reached.items)
        registers[instruction.results[0]] = rows.reshape(*format.shape, -1)
        return None

    def scatter(batch: Batch, registers: list[Value]) -> None:
        if batch.lanes.size < _FEWEST_LANES:
            return general(batch, registers)
        named = fields([registers[i] for i in inputs])
        value = named["value"]
        if type(value) is not np.ndarray or not (found := _locate(batch, site, named, size)):
            return general(batch, registers)
        (reached, runs), rows = found, value.reshape(-1, value.shape[-1])
        if len(set(runs.steps)) < len(rows):
            return general(batch, registers)
        buffer, items = reached.buffer, bits_of(rows).T
        access = BufferAccess(AccessKind.WRITE, Agent.THREAD, buffer, batch.lanes, runs, items)
        for observer in reached.observers:
            observer.access(access)
        batch.note_write(runs, buffer, items)
        for row, each in zip(rows, runs.elements(), strict=True):
            each.put(reached.items, row)
            if buffer.defined is not None:
                each.fill(buffer.defined, DEFINED)
        return None

    if not site.is_scalar or not format.shape:
        return general
    return scatter if writes else gather
