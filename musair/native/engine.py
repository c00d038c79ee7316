"""Runs a launch's blocks on all cores, while this thread watches the clock and the keyboard."""

from __future__ import annotations

import os
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property
from subprocess import TimeoutExpired
from weakref import WeakKeyDictionary

from musair.diagnostics import Fault, Timeout, render
from musair.dialects import ref
from musair.flat.control_flow import Instruction
from musair.native.allocations import Allocations, block_table
from musair.native.handover import Handover
from musair.native.layout import NO_INSTRUCTION, FrameField, LaunchField, Status
from musair.native.program import CompiledKernel, Frame, Record
from musair.runtime.arrays import Array
from musair.runtime.device import Launch, Runtime
from musair.runtime.image import Extents, Kernel
from musair.support.cache import caching
from musair.support.progress import compiling
from musair.upstream.locations import position_of

# Waking other cores is not worth it for a launch that ends within this time.
_HEAD_START_SECONDS = 0.002
# Nor for a longer one, if its atomics would then have to lock and to contend.
_HEAD_START_WITH_ATOMICS = 10
_WATCH_SECONDS = 0.1
# A block that keeps pausing, and is not going round in circles, is resumed this often in a row.
_RESUMPTIONS = 64
_THREADS_PER_CLAIM, _CLAIMS_PER_CORE = 1 << 13, 16
_REMEMBERED_STATES = 1 << 16
# More blocks than this would take centuries, and could overflow the count.
_MOST_BLOCKS = 1 << 62


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Run:
    """In each round, every frame runs until no blocks are left or its own must wait."""

    def __init__(
        self, launch: Launch, program: CompiledKernel, tables: Allocations, pool: ThreadPoolExecutor
    ) -> None:
        self._launch, self._program, self._tables, self._pool = launch, program, tables, pool
        # One worker keeps prints in order, and frees nothing under another's feet.
        self._cores = 1 if program.hands_over else min(_core_count(), launch.blocks)
        self._record = Record(program.layout.launch_bytes)
        self._words = self._record.words
        self._block_table = block_table(program.layout, launch.dynamic_shared_bytes)
        self._resident = launch.resident_blocks
        self._frames: list[Frame] = []
        self._futures: list[Future[None]] = []
        # Not left to the futures: a traceback leads back to its future, and the cycle would hold
        # all of the run's memory.
        self._failures: list[Exception] = []
        self._fill_record()

    def _fill_record(self) -> None:
        launch, layout, words = self._launch, self._program.layout, self._words
        share = launch.blocks // (self._cores * _CLAIMS_PER_CORE)
        # A block may wait for an earlier one, which must not sit in another frame's claim.
        claim = 1 if self._program.polls else min(share, _THREADS_PER_CLAIM // launch.threads)
        words[LaunchField.BLOCKS] = min(launch.blocks, _MOST_BLOCKS)
        words[LaunchField.BLOCKS_PER_CLAIM] = max(claim, 1)
        words[LaunchField.GRID_X : LaunchField.GRID_Z + 1] = launch.grid
        words[LaunchField.IS_COOPERATIVE] = launch.is_cooperative
        words[LaunchField.SHARED_BYTES] = launch.shared_bytes
        words[LaunchField.DYNAMIC_BYTES] = launch.dynamic_shared_bytes
        symbols = (launch.runtime.symbol(layout.image, name).base for name in layout.symbols)
        contents = [*(base.to_bytes(8, "little") for base in symbols), *launch.arguments]
        offsets = [*layout.symbols.values(), *layout.arguments.values()]
        for offset, data in zip(offsets, contents, strict=True):
            self._record.bytes.data[offset : offset + len(data)] = data
        self._tables.update(launch.runtime)
        self._point_to(LaunchField.BLOCK_BUFFERS, self._block_table)
        self._point_to_tables()

    def _point_to(self, field: LaunchField, table: Array) -> None:
        self._words[field : field + 2] = table.ctypes.data, len(table) - 1

    def _point_to_tables(self) -> None:
        self._point_to(LaunchField.WINDOWS, self._tables.windows)
        self._point_to(LaunchField.ADOPTED, self._tables.adopted)

    @cached_property
    def _handover(self) -> Handover:
        return Handover(self._launch, self._record.address, self._program)

    @property
    def _unstarted(self) -> int:
        return max(self._launch.blocks - int(self._words[LaunchField.NEXT_BLOCK]), 0)

    def _resume(self, frame: Frame) -> Status:
        while True:
            frame.status = Status(self._program.run(self._record.address, frame.address))
            if frame.status is Status.FAULT:
                self._handover.raise_fault(frame)
            if frame.status is not Status.HANDED_OVER:
                return frame.status
            if self._handover.run_collective(frame).op_class is not ref.PrintOp:
                self._tables.update(self._launch.runtime)
                self._point_to_tables()

    def _work(self, frames: list[Frame]) -> None:
        try:
            for frame in frames:
                states: set[int] = set()
                while self._resume(frame) is Status.PAUSED and len(states) < _RESUMPTIONS:
                    if self._words[LaunchField.MUST_PAUSE] or (state := frame.state()) in states:
                        break
                    states.add(state)
        except Exception as failure:
            self._failures.append(failure)

    def _new_frames(self, count: int) -> list[Frame]:
        count = min(count, self._unstarted, self._resident - len(self._frames))
        frames = [Frame(self._program, self._launch.dynamic_shared_bytes) for _ in range(count)]
        self._frames += frames
        return frames

    def _start(self, frames: list[Frame], workers: int) -> None:
        shares = (frames[worker::workers] for worker in range(min(workers, len(frames))))
        self._futures += [self._pool.submit(self._work, share) for share in shares]

    def _halt(self) -> Instruction:
        """Stops the workers, and gives an op that one of them was at."""
        self._words[LaunchField.MUST_STOP] = 1
        wait(self._futures)
        numbers = (f.words[FrameField.INSTRUCTION] for f in self._frames if f.is_running)
        if (number := max(numbers, default=NO_INSTRUCTION)) != NO_INSTRUCTION:
            return self._program.layout.instructions[number]
        return Instruction(self._launch.kernel.op, [], [], ())

    def _finishes_within(self, seconds: float) -> bool:
        runtime = self._launch.runtime
        running = wait(self._futures, seconds).not_done
        if self._failures:
            raise self._failures[0]
        if runtime.deadline is not None and time.monotonic() > runtime.deadline:
            instruction, name = self._halt(), self._launch.kernel.name
            message = f"timed out after {runtime.options.timeout:g} s in kernel '{name}'"
            raise Timeout(message, instruction.position, instruction.call_notes())
        return not running

    def _finish_round(self) -> None:
        while not self._finishes_within(_WATCH_SECONDS):
            pass
        self._words[LaunchField.MUST_PAUSE] = 0
        self._futures.clear()
        self._frames = [frame for frame in self._frames if frame.status is not Status.DONE]
        self._frames.sort(key=lambda frame: frame.block)
        for frame in self._frames:
            if frame.status is Status.STUCK:
                raise self._handover.explain_stall(frame, 0, self._resident)

    def _first_round(self) -> None:
        is_exclusive = self._program.has_global_atomics
        self._words[LaunchField.IS_ALONE] = 1
        self._start(self._new_frames(1), 1)
        head_start = _HEAD_START_SECONDS * (_HEAD_START_WITH_ATOMICS if is_exclusive else 1)
        if self._cores > 1 and not self._finishes_within(head_start):
            if is_exclusive:
                self._words[LaunchField.MUST_PAUSE] = 1
            else:
                self._start(self._new_frames(self._cores - 1), self._cores)
        self._finish_round()

    def _memory_state(self) -> int:
        return hash(tuple(zlib.crc32(a.data) for a in self._tables.writable()))

    def _later_rounds(self) -> Iterator[Fault | None]:
        """With one worker a round is deterministic, so a state that comes again is a deadlock."""
        seen: set[int] = set()
        seen_with_memory: set[tuple[int, int]] = set()
        is_suspect = False
        while self._frames:
            workers = 1 if is_suspect else self._cores
            self._words[LaunchField.IS_ALONE] = workers == 1
            waiting = sum(frame.is_running for frame in self._frames)
            self._new_frames(max(waiting, workers - len(self._frames)))
            self._start(self._frames, workers)
            self._finish_round()
            state = hash(tuple(frame.state() for frame in self._frames))
            is_suspect = state in seen
            if len(seen) + len(seen_with_memory) > _REMEMBERED_STATES:
                seen.clear()
            seen.add(state)
            stall = None
            if not is_suspect:
                seen_with_memory.clear()
            elif (whole := (state, self._memory_state())) in seen_with_memory:
                first, unstarted = self._frames[0], self._unstarted
                stall = self._handover.explain_stall(first, unstarted, self._resident)
                seen_with_memory.clear()
            else:
                seen_with_memory.add(whole)
            if self._frames:
                yield stall
                self._tables.update(self._launch.runtime)
                self._point_to_tables()

    def run(self) -> Iterator[Fault | None]:
        try:
            self._first_round()
            yield from self._later_rounds()
        except KeyboardInterrupt as interrupt:
            message = f"kernel '{self._launch.kernel.name}' was running here"
            interrupt.add_note(render("note", message, self._halt().position))
            raise
        finally:
            if self._futures:
                self._halt()
            self._failures.clear()


def _compiled(launch: Launch) -> CompiledKernel:
    kernel, position = f"kernel '{launch.kernel.name}'", position_of(launch.kernel.op)
    options = launch.runtime.options
    try:
        with caching(options.cache), compiling(kernel, is_shown=options.shows_progress):
            return CompiledKernel(launch)
    except TimeoutExpired:
        message = f"timed out after {options.timeout:g} s while compiling {kernel}"
        raise Timeout(message, position) from None
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(render("note", f"{kernel} was being compiled", position))
        raise


class Native:
    """The fast engine. It reports what would harm the process, and deadlock, but no races."""

    def __init__(self) -> None:
        self._programs: WeakKeyDictionary[Kernel, dict[Extents, CompiledKernel]] = (
            WeakKeyDictionary()
        )
        self._tables: WeakKeyDictionary[Runtime, Allocations] = WeakKeyDictionary()
        self._pool = ThreadPoolExecutor(_core_count(), "musair")
        self._process = os.getpid()

    def prepare(self, launch: Launch) -> None:
        programs = self._programs.setdefault(launch.kernel, {})
        if launch.block not in programs:
            programs[launch.block] = _compiled(launch)
        # Threads do not survive a fork.
        if self._process != os.getpid():
            self._pool, self._process = ThreadPoolExecutor(_core_count(), "musair"), os.getpid()

    def run(self, launch: Launch) -> Iterator[Fault | None]:
        if launch.runtime not in self._tables:
            self._tables[launch.runtime] = Allocations()
        program = self._programs[launch.kernel][launch.block]
        return _Run(launch, program, self._tables[launch.runtime], self._pool).run()
