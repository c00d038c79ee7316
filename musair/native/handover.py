"""Shows a block to the interpreter, for what compiled code does not do itself.

That is printing, allocating, and saying what has gone wrong: the interpreter runs the op that
failed, with the same operands, so both engines give the same diagnostic.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NoReturn

import numpy as np

from musair.diagnostics import Fault, InternalError
from musair.dialects.musa import size_of
from musair.flat.control_flow import Step
from musair.interpreter.batch import Batch, Grid
from musair.interpreter.lanes import Cohort, Geometry, Held, LaneSet
from musair.interpreter.routine import Routine
from musair.interpreter.scheduler import Scheduler
from musair.interpreter.semantics import Gate, translate
from musair.interpreter.stalls import explain_stall
from musair.interpreter.values import Value, from_items, spread, to_items
from musair.native.layout import FrameField, Report
from musair.native.planning.stages import EXITED, HANDED_OVER, HELD, Stop
from musair.native.program import Frame, Program, threads_in
from musair.runtime.arrays import Array, as_bytes, item_type
from musair.runtime.barriers import BARRIER_STATE
from musair.runtime.buffers import BufferPlan
from musair.runtime.formats import format_of
from musair.runtime.launch import Launch
from musair.runtime.memory import WINDOW_SHIFT


class Handover:
    def __init__(self, launch: Launch, record: int, program: Program) -> None:
        """`record` is the address of the launch record."""
        self._launch, self._record, self._program = launch, record, program
        self._layout, self._plan = program.layout, program.plan
        self._grid = Grid(launch, BufferPlan(launch), compares_writes=False)
        self._geometry = Geometry(1, launch.threads, self._layout.warp_size)

    def _batch(self, frame: Frame) -> Batch:
        batch, layout = Batch(self._grid, self._geometry, frame.block), self._layout
        batch.check = False
        for buffer, (start, thread_step, scale) in layout.places.items():
            key = buffer.base >> WINDOW_SHIFT
            # An array with interleaved threads holds no text, and its contents cause no fault.
            if scale == 1:
                pitch = thread_step or buffer.pitch
                batch.buffers[key] = replace(
                    batch.buffers[key], data=frame.bytes[start:], start=0, pitch=pitch
                )
            batch.buffers[key].defined = None
        exited = threads_in(frame.row(EXITED))
        if len(exited := exited[exited < self._launch.threads]):
            batch.exit(self._lanes(exited))
        if layout.barrier_count:
            state = frame.bytes[layout.barriers :][: layout.barrier_count * BARRIER_STATE.itemsize]
            batch.phases.restore(0, state.view(BARRIER_STATE))
        return batch

    def _lanes(self, threads: Array) -> LaneSet:
        return self._geometry.everyone.subset(threads)

    def _operands(self, frame: Frame, step: Step, reports: Array) -> list[Value]:
        """From the reports with these numbers. Any other operand is zero, or true for a mask."""
        types, layout = self._plan.flat.types, self._layout
        offsets, operands = Report(step, types).offsets, []
        for place, slot in enumerate(step.operands):
            format = format_of(types[slot])
            if place in offsets:
                starts = layout.reports + reports * layout.report_bytes + offsets[place]
                data = frame.bytes[starts[:, None] + np.arange(format.size)]
                operands.append(from_items(data.view(item_type(format.size))[:, 0], format))
            else:
                is_mask = format.bits == 1 and step.op.dialect_name() == "ref"
                operands.append(~format.zeros() if is_mask else format.zeros())
        return operands

    def _interpret(self, frame: Frame, step: Step, threads: Array, reports: Array) -> Value:
        batch, operands = self._batch(frame), self._operands(frame, step, reports)
        batch.step, batch.lanes, run = step, self._lanes(threads), translate(step)
        with np.errstate(all="ignore"):
            if isinstance(run, Gate):
                is_admitted = run.admit(batch, *operands)
                positions = np.flatnonzero(np.broadcast_to(is_admitted, len(threads)))
                if 0 < len(positions) < len(threads):
                    return self._interpret(frame, step, threads[positions], reports[positions])
            return run(batch, *operands)

    def _step_of(self, frame: Frame) -> Step:
        return self._layout.steps[int(frame.words[FrameField.STEP])]

    def _disagree(self, step: Step) -> NoReturn:
        message = f"the native engine refused this '{step.op.name}', but the interpreter does not"
        raise InternalError(message, step.position)

    def raise_fault(self, frame: Frame) -> NoReturn:
        step, threads = self._step_of(frame), frame.words[[FrameField.THREAD]]
        self._interpret(frame, step, threads, np.zeros(1, int))
        self._disagree(step)

    def run_stop(self, frame: Frame) -> Step:
        """Lets the threads at the stop go on, or raises their fault."""
        step, plan = self._step_of(frame), self._plan
        stop = next(stop for stop in plan.stops if stop.step is step)
        row = frame.row(plan.rows[stop.basic_block])
        mask = row if stop.basic_block.is_blocking else row & ~frame.row(HELD)
        self._program.report(self._record, frame.address)
        threads = threads_in(mask)
        result = self._interpret(frame, step, threads, threads)
        if step.op.name not in HANDED_OVER:
            self._disagree(step)
        for slot in step.results:
            size = size_of(plan.flat.types[slot])
            places = self._layout.slots[slot] + threads[:, None] * size + np.arange(size)
            frame.bytes[places] = as_bytes(to_items(spread(result, len(threads))))
        frame.row(plan.rows[stop.basic_block.edges[0].target])[:] |= mask
        row &= ~mask
        return step

    def _parked(self, frame: Frame, stop: Stop, original: Step) -> Cohort | None:
        if not len(threads := threads_in(frame.row(self._plan.rows[stop.basic_block]))):
            return None
        lanes, operands = self._lanes(threads), self._operands(frame, stop.step, threads)
        slots = zip(original.operands, operands, strict=True)
        return Cohort(lanes, {slot: Held(value, lanes) for slot, value in slots})

    def explain_stall(self, frame: Frame, unstarted: int, resident: int) -> Fault:
        flat = self._plan.flat
        routine = Routine(flat)
        arguments = [None] * len(flat.basic_blocks[0].parameters)
        scheduler = Scheduler(self._batch(frame), routine, routine.registers, arguments)
        self._program.report(self._record, frame.address)
        for stop in self._plan.stops:
            original = flat.basic_blocks[stop.original]
            if original.is_blocking and (cohort := self._parked(frame, stop, original.steps[0])):
                scheduler.parked[stop.original] = cohort
        for loop, row in self._plan.yield_rows.items():
            if len(threads := threads_in(frame.row(row))):
                scheduler.yielded[loop.original].append(Cohort(self._lanes(threads), {}))
        return explain_stall([scheduler], unstarted, resident)
