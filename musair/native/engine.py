"""Runs a launch's blocks on all cores, while this thread watches the clock and the keyboard.

A launch that would keep to one core anyway, and cannot be long, runs on this thread instead.
"""

from __future__ import annotations

import time
import zlib
from collections.abc import Iterator
from functools import cached_property, partial
from subprocess import TimeoutExpired
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from musair.diagnostics import Fault, Timeout, render
from musair.dialects import ref
from musair.flat.control_flow import Instruction
from musair.native.allocations import Allocations
from musair.native.launch_record import LaunchRecord
from musair.native.layout import NO_INSTRUCTION, FrameField, LaunchField, Status
from musair.native.program import CompiledKernel, Frame
from musair.native.workers import Job, Workers
from musair.runtime.device import Launch, Runtime
from musair.runtime.image import Extents, Kernel
from musair.support.cache import caching
from musair.support.progress import ProgressBar, compiling
from musair.support.spares import Spares
from musair.support.terminal import TERMINAL_LOCK
from musair.upstream.locations import position_of

if TYPE_CHECKING:
    from musair.native.handover import Handover

# A launch runs on one core for this long, which shows how long the rest will take.
_HEAD_START_SECONDS = 0.002
# Other cores start with cold caches, so they must promise to save this many head starts.
_LEAST_SAVING = 1.5
# It is so many times longer if atomics would then have to lock and to contend.
_HEAD_START_WITH_ATOMICS = 10
_WATCH_SECONDS = 0.1
# So many ops take about as long, so nobody need watch them.
_UNWATCHED_STEPS = 1 << 28
# A block that keeps pausing, and is not going round in circles, is resumed this often in a row.
_RESUMPTIONS = 64
_REMEMBERED_STATES = 1 << 16
_SPARE_RECORDS, _LARGEST_SPARE_FRAME = 32, 1 << 18
_DONE, _NEEDS_HELP = Status.DONE, (Status.FAULT, Status.HANDED_OVER)


def _is_brief(record: LaunchRecord) -> bool:
    """Whether, going by the launch before, no number of other cores would pay."""
    return record.blocks * record.seconds_per_block < _HEAD_START_SECONDS * (1 + _LEAST_SAVING)


class _Run:
    """In each round, every frame runs until no blocks are left or its own must wait."""

    def __init__(
        self, launch: Launch, record: LaunchRecord, tables: Allocations, workers: Workers
    ) -> None:
        self._launch, self._record, self._tables, self._workers = launch, record, tables, workers
        self._program, self._words, self._cores = record.program, record.words, record.cores
        self._resident = launch.resident_blocks
        self._frames = [record.frame]
        self._jobs: list[Job] = []
        self._failures: list[Exception] = []
        is_shown = launch.runtime.options.shows_progress
        self._bar = ProgressBar(launch.kernel.name, record.blocks, "block", is_shown=is_shown)
        self._shown = 0

    @cached_property
    def _handover(self) -> Handover:
        # It imports the interpreter, which few runs need.
        from musair.native.handover import Handover

        return Handover(self._launch, self._record.address, self._program)

    @property
    def _unstarted(self) -> int:
        return max(self._launch.blocks - int(self._words[LaunchField.NEXT_BLOCK]), 0)

    def _resume(self, frame: Frame) -> Status:
        while True:
            if frame.status in _NEEDS_HELP:
                self._help(frame)
            frame.status = Status(self._program.run(self._record.address, frame.address))
            if frame.status not in _NEEDS_HELP:
                return frame.status

    def _help(self, frame: Frame) -> None:
        if frame.status is Status.FAULT:
            self._handover.raise_fault(frame)
        if self._handover.run_collective(frame).op_class is not ref.PrintOp:
            self._record.update_tables(self._launch, self._tables)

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
        for worker in range(min(workers, len(frames))):
            self._jobs.append(self._workers.start(partial(self._work, frames[worker::workers])))

    def _jobs_end_within(self, seconds: float) -> bool:
        for job in self._jobs:
            if not job.ends_within(seconds):
                return False
        self._jobs.clear()
        return True

    def _show_progress(self) -> None:
        claimed = self._record.blocks - self._unstarted
        done = max(claimed - sum(frame.unfinished for frame in self._frames), self._shown)
        # A worker that reports something wipes the bar.
        with TERMINAL_LOCK:
            self._bar.advance(done - self._shown)
        self._shown = done

    def _halt(self) -> Instruction:
        """Stops the workers, and gives an op that one of them was at."""
        self._words[LaunchField.MUST_STOP] = 1
        while not self._jobs_end_within(_WATCH_SECONDS):
            pass
        numbers = (f.words[FrameField.INSTRUCTION] for f in self._frames if f.is_running)
        if (number := max(numbers, default=NO_INSTRUCTION)) != NO_INSTRUCTION:
            return self._program.layout.instructions[number]
        return self._launch.kernel.entry

    def _finishes_within(self, seconds: float) -> bool:
        runtime = self._launch.runtime
        have_ended = self._jobs_end_within(seconds)
        if self._failures:
            raise self._failures[0]
        if runtime.deadline is not None and time.monotonic() > runtime.deadline:
            instruction, name = self._halt(), self._launch.kernel.name
            message = f"timed out after {runtime.options.timeout:g} s in kernel '{name}'"
            raise Timeout(message, instruction.position, instruction.call_notes())
        return have_ended

    def _finish_round(self) -> None:
        while not self._finishes_within(_WATCH_SECONDS):
            self._show_progress()
        self._words[LaunchField.MUST_PAUSE] = 0
        self._frames = [frame for frame in self._frames if frame.status is not Status.DONE]
        self._frames.sort(key=lambda frame: frame.block)
        for frame in self._frames:
            if frame.status is Status.STUCK:
                raise self._handover.explain_stall(frame, 0, self._resident)

    def _needs_more_cores(self, head_start: float) -> bool:
        """Waits to see. On a crowded machine, the clock on the wall would say nothing."""
        start = time.process_time()
        wait = head_start * (1 + _LEAST_SAVING) if _is_brief(self._record) else head_start
        while not self._finishes_within(wait):
            spent, claimed = time.process_time() - start, self._record.blocks - self._unstarted
            # At least half as much again, since the last blocks may be the slow ones.
            rest = spent * max(self._unstarted / max(claimed, 1), 0.5)
            if rest * (1 - 1 / self._cores) >= head_start * _LEAST_SAVING:
                return True
        return False

    def _first_round(self) -> None:
        is_exclusive = self._program.has_global_atomics
        self._start(self._frames, 1)
        head_start = _HEAD_START_SECONDS * (_HEAD_START_WITH_ATOMICS if is_exclusive else 1)
        if self._cores > 1 and self._needs_more_cores(head_start):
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
            stall, memory = None, self._memory_state() if is_suspect else None
            if memory is None:
                seen_with_memory.clear()
            elif (state, memory) in seen_with_memory:
                first, unstarted = self._frames[0], self._unstarted
                stall = self._handover.explain_stall(first, unstarted, self._resident)
            else:
                seen_with_memory.add((state, memory))
            if self._frames:
                self._show_progress()
                yield stall
                self._record.update_tables(self._launch, self._tables)
                # Until someone else writes, each state of a cycle is a stall, however long it is.
                if memory is not None and memory != self._memory_state():
                    seen_with_memory.clear()

    def run(self) -> Iterator[Fault | None]:
        try:
            self._first_round()
            if self._frames:
                yield from self._later_rounds()
        except KeyboardInterrupt as interrupt:
            message = f"kernel '{self._launch.kernel.name}' was running here"
            interrupt.add_note(render("note", message, self._halt().position))
            raise
        finally:
            if self._jobs:
                self._halt()
            # A traceback leads back here, and the cycle would hold all of the run's memory.
            self._failures.clear()
            self._bar.wipe()


def _compiled(launch: Launch, *, was_too_slow: bool) -> CompiledKernel:
    kernel, position = f"kernel '{launch.kernel.name}'", position_of(launch.kernel.op)
    options = launch.runtime.options
    try:
        with caching(options.cache), compiling(kernel, is_shown=options.shows_progress):
            return CompiledKernel(launch, was_too_slow=was_too_slow)
    except TimeoutExpired:
        message = f"timed out after {options.timeout:g} s while compiling {kernel}"
        raise Timeout(message, position) from None
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(render("note", f"{kernel} was being compiled", position))
        raise


class Native:
    """The fast engine. It reports what would harm the process, and deadlock, but no races."""

    observes_accesses = False

    def __init__(self) -> None:
        self._programs: WeakKeyDictionary[Kernel, dict[Extents, CompiledKernel]] = (
            WeakKeyDictionary()
        )
        self._tables: WeakKeyDictionary[Runtime, Allocations] = WeakKeyDictionary()
        self._records = Spares[LaunchRecord](_SPARE_RECORDS)
        self._workers = Workers()

    def _new_record(self, launch: Launch) -> LaunchRecord:
        programs = self._programs.setdefault(launch.kernel, {})
        if (known := programs.get(launch.block)) is None or not known.suits(launch):
            programs[launch.block] = _compiled(launch, was_too_slow=known is not None)
        return LaunchRecord(programs[launch.block], launch)

    def run(self, launch: Launch) -> Iterator[Fault | None]:
        key = launch.block, launch.dynamic_shared_bytes
        record = self._records.take(launch.kernel, key)
        if record is None or not (record.is_trifling(launch) or record.program.suits(launch)):
            record = self._new_record(launch)
        if (tables := self._tables.get(launch.runtime)) is None:
            tables = self._tables[launch.runtime] = Allocations()
        return self._run(launch, key, record, tables)

    def _run(
        self, launch: Launch, key: object, record: LaunchRecord, tables: Allocations
    ) -> Iterator[Fault | None]:
        record.fill(launch, tables)
        program, frame, blocks = record.program, record.frame, record.blocks
        start, deadline, status = time.monotonic(), launch.runtime.deadline, None
        if (
            _is_brief(record)
            and blocks * program.most_steps <= _UNWATCHED_STEPS
            and (deadline is None or start < deadline)
        ):
            status = program.run(record.address, frame.address)
        if status != _DONE:
            frame.status = Status.PAUSED if status is None else Status(status)
            yield from _Run(launch, record, tables, self._workers).run()
        record.note_time(time.monotonic() - start)
        if len(frame.bytes) <= _LARGEST_SPARE_FRAME:
            self._records.put(launch.kernel, key, record)
