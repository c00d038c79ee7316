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
from musair.flat.control_flow import Instruction
from musair.interpreter.batch import Batch
from musair.interpreter.grid import Grid
from musair.interpreter.lanes import Cohort, Geometry, Held, LaneSet
from musair.interpreter.routine import Routine
from musair.interpreter.scheduler import Scheduler
from musair.interpreter.semantics import Gate, translate
from musair.interpreter.stalls import explain_stall
from musair.interpreter.values import Value, from_items, spread, to_items
from musair.native.layout import FrameField, Report
from musair.native.planning.stages import EXITED, HANDED_OVER, HELD, Collective
from musair.native.program import CompiledKernel, Frame, threads_in
from musair.runtime.arrays import Array, as_bytes, item_type
from musair.runtime.barriers import BARRIER_STATE
from musair.runtime.buffers import BufferPlan
from musair.runtime.device import Launch
from musair.runtime.formats import format_of
from musair.runtime.memory import WINDOW_SHIFT


class Handover:
    def __init__(self, launch: Launch, record: int, program: CompiledKernel) -> None:
        """`record` is the address of the launch record."""
        self._launch, self._record, self._program = launch, record, program
        self._layout, self._plan = program.layout, program.plan
        self._grid = Grid(launch, BufferPlan(launch), polls=False)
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

    def _operands(self, frame: Frame, instruction: Instruction, reports: Array) -> list[Value]:
        """From the reports with these numbers. Any other operand is zero, or true for a mask."""
        types, layout = self._plan.flat.types, self._layout
        offsets, operands = Report(instruction, types).offsets, []
        for place, register in enumerate(instruction.inputs):
            format = format_of(types[register])
            if place in offsets:
                starts = layout.reports + reports * layout.report_bytes + offsets[place]
                data = frame.bytes[starts[:, None] + np.arange(format.size)]
                operands.append(from_items(data.view(item_type(format.size))[:, 0], format))
            else:
                is_mask = format.bits == 1 and instruction.op.dialect_name() == "ref"
                operands.append(~format.zeros() if is_mask else format.zeros())
        return operands

    def _interpret(
        self, frame: Frame, instruction: Instruction, threads: Array, reports: Array
    ) -> Value:
        batch, operands = self._batch(frame), self._operands(frame, instruction, reports)
        batch.instruction, batch.lanes, run = (
            instruction,
            self._lanes(threads),
            translate(instruction),
        )
        with np.errstate(all="ignore"):
            if isinstance(run, Gate):
                is_admitted = run.admit(batch, *operands)
                positions = np.flatnonzero(np.broadcast_to(is_admitted, len(threads)))
                if 0 < len(positions) < len(threads):
                    return self._interpret(
                        frame, instruction, threads[positions], reports[positions]
                    )
            return run(batch, *operands)

    def _instruction_of(self, frame: Frame) -> Instruction:
        return self._layout.instructions[int(frame.words[FrameField.INSTRUCTION])]

    def _disagree(self, instruction: Instruction) -> NoReturn:
        message = (
            f"the native engine refused this '{instruction.op.name}', but the interpreter does not"
        )
        raise InternalError(message, instruction.position)

    def raise_fault(self, frame: Frame) -> NoReturn:
        instruction, threads = self._instruction_of(frame), frame.words[[FrameField.THREAD]]
        self._interpret(frame, instruction, threads, np.zeros(1, int))
        self._disagree(instruction)

    def run_collective(self, frame: Frame) -> Instruction:
        """Lets the threads at the collective go on, or raises their fault."""
        instruction, plan = self._instruction_of(frame), self._plan
        collective = next(
            collective for collective in plan.collectives if collective.instruction is instruction
        )
        row = frame.row(plan.rows[collective.basic_block])
        mask = row if collective.basic_block.is_blocking else row & ~frame.row(HELD)
        self._program.report(self._record, frame.address)
        threads = threads_in(mask)
        result = self._interpret(frame, instruction, threads, threads)
        if instruction.op_class not in HANDED_OVER:
            self._disagree(instruction)
        for register in instruction.results:
            size = size_of(plan.flat.types[register])
            places = self._layout.registers[register] + threads[:, None] * size + np.arange(size)
            frame.bytes[places] = as_bytes(to_items(spread(result, len(threads))))
        frame.row(plan.rows[collective.basic_block.edges[0].target])[:] |= mask
        row &= ~mask
        return instruction

    def _parked(self, frame: Frame, collective: Collective, original: Instruction) -> Cohort | None:
        if not len(threads := threads_in(frame.row(self._plan.rows[collective.basic_block]))):
            return None
        lanes, operands = (
            self._lanes(threads),
            self._operands(frame, collective.instruction, threads),
        )
        registers = zip(original.inputs, operands, strict=True)
        return Cohort(lanes, {register: Held(value, lanes) for register, value in registers})

    def explain_stall(self, frame: Frame, unstarted: int, resident: int) -> Fault:
        flat = self._plan.flat
        routine = Routine(flat)
        arguments = [None] * len(flat.basic_blocks[0].parameters)
        scheduler = Scheduler(self._batch(frame), routine, routine.registers, arguments)
        self._program.report(self._record, frame.address)
        for collective in self._plan.collectives:
            original = flat.basic_blocks[collective.original]
            if original.is_blocking and (
                cohort := self._parked(frame, collective, original.instructions[0])
            ):
                scheduler.parked[collective.original] = cohort
        for loop, row in self._plan.yield_rows.items():
            if len(threads := threads_in(frame.row(row))):
                scheduler.yielded[loop.original].append(Cohort(self._lanes(threads), {}))
        return explain_stall([scheduler], unstarted, resident)
