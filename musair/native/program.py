"""A kernel that has been compiled for one shape of block, and the frames that it runs in."""

from __future__ import annotations

from functools import cached_property
from math import inf

import numpy as np

from musair.dialects import ref
from musair.dialects.musa import size_of
from musair.flat.polling import steering_registers
from musair.native.atomics import is_private_to_block
from musair.native.jit import Compiled
from musair.native.layout import CACHE_LINE, WORD, FrameField, FrameLayout, Status
from musair.native.planning.loops import Loop
from musair.native.planning.stages import HANDED_OVER, StagePlan
from musair.native.planning.ways import choose_ways
from musair.native.scheduler import write_kernel, write_reporter
from musair.runtime.arrays import Array
from musair.runtime.device import Launch
from musair.support.cache import caching, is_on

# No loop that yields goes round more often before its block pauses.
_MOST_TRIPS = 1 << 13
# Work that is spread over launches counts for less, since it may be nearly over.
_PATIENCE = 8


def _trips_before_pause(loop: Loop) -> float:
    counted = inf if loop.trips is None else loop.trips + 2
    return min(counted, _MOST_TRIPS) if loop.turn else counted


class CompiledKernel:
    def __init__(self, launch: Launch, *, was_too_slow: bool) -> None:
        kernel = launch.kernel
        sites = len(kernel.image.launches.get(kernel.op.sym_name.data, ()))
        blocks = inf if was_too_slow else launch.blocks * (1 + max(sites - 1, 0) / _PATIENCE)
        self.blocks_run = 0
        # A worker may compile the reporter, and threads do not inherit this setting.
        self._uses_cache = is_on()
        self.plan = plan = StagePlan(kernel.flat, launch.block, blocks)
        choose_ways(plan)
        self.layout = FrameLayout(launch, plan)
        self.run = Compiled(
            write_kernel(self.layout), launch.runtime.deadline, is_quick=plan.is_quick
        )
        self.hands_over = any(
            collective.instruction.op_class in HANDED_OVER for collective in plan.collectives
        )
        self.polls = any(loop.polls for loop in plan.loops.values())
        self.has_global_atomics = any(
            isinstance(instruction.op, ref.AtomicOp | ref.AtomicCasOp)
            and not is_private_to_block(instruction)
            for instruction in self.layout.instructions
        )

    def suits(self, launch: Launch) -> bool:
        """Code that was compiled quickly is replaced once that would have paid."""
        if not self.plan.is_quick:
            return True
        return self.plan.has_few_runs(self.blocks_run / _PATIENCE + launch.blocks)

    @cached_property
    def most_steps(self) -> float:
        """A bound on the ops that a block's threads execute before it ends or pauses."""
        return self.plan.steps(_trips_before_pause)

    @cached_property
    def report(self) -> Compiled:
        with caching(self._uses_cache):
            return Compiled(write_reporter(self.layout))

    @cached_property
    def steering(self) -> list[slice]:
        """The parts of a frame that can affect what a loop does."""
        plan, layout = self.plan, self.layout
        registers = sorted(steering_registers(plan.flat) & layout.registers.keys())
        sizes = (
            (layout.registers[s], plan.threads * size_of(plan.flat.types[s])) for s in registers
        )
        return [
            slice(0, FrameField.INSTRUCTION * WORD),
            slice(layout.rows, None),
            *(slice(start, start + size) for start, size in sizes),
        ]


class Record:
    """Zeroed bytes that start a cache line and share none."""

    def __init__(self, size: int) -> None:
        size += -size % CACHE_LINE
        room = np.zeros(size + CACHE_LINE, np.uint8)
        start = room.ctypes.data
        self.address = start + -start % CACHE_LINE
        self.bytes = room[self.address - start :][:size]
        self.words = self.bytes.view(np.int64)


class Frame(Record):
    """Runs one block after another."""

    def __init__(self, program: CompiledKernel, dynamic_bytes: int) -> None:
        super().__init__(program.layout.frame_bytes + dynamic_bytes)
        self._program = program
        self.status = Status.PAUSED

    @property
    def block(self) -> int:
        return int(self.words[FrameField.BLOCK])

    @property
    def is_running(self) -> bool:
        """Whether it holds a block that has started and not ended."""
        return bool(self.words[FrameField.IS_RUNNING])

    @property
    def unfinished(self) -> int:
        """How many blocks it has claimed and not ended."""
        waiting = int(self.words[FrameField.END_BLOCK] - self.words[FrameField.NEXT_BLOCK])
        return waiting + self.is_running

    def row(self, row: int) -> Array:
        layout = self._program.layout
        return self.bytes[layout.rows + row * layout.row_bytes :][: layout.row_bytes]

    def state(self) -> int:
        return hash(b"".join(self.bytes[part].data for part in self._program.steering))


def threads_in(mask: Array) -> Array:
    return np.flatnonzero(np.unpackbits(mask, bitorder="little"))
