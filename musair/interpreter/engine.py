"""Runs a launch as batches of blocks, so that memory use follows the batch and not the grid."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import call
from weakref import WeakKeyDictionary, proxy

import numpy as np

from musair.diagnostics import Fault
from musair.interpreter.affine import DType
from musair.interpreter.batch import Batch, ShownBatch
from musair.interpreter.checker import KernelChecks, Watch
from musair.interpreter.context import noting_interrupts
from musair.interpreter.grid import Grid
from musair.interpreter.lanes import Geometry
from musair.interpreter.replays import Repetition
from musair.interpreter.routine import Routine
from musair.interpreter.scheduler import Outcome, Scheduler
from musair.interpreter.shuffling import Shuffler
from musair.interpreter.stalls import explain_stall
from musair.interpreter.values import Value, from_bytes
from musair.runtime.buffers import BufferPlan
from musair.runtime.device import Launch, Runtime
from musair.runtime.formats import Format, format_of
from musair.runtime.image import Kernel
from musair.support.progress import ProgressBar
from musair.support.spares import Spares

# Enough lanes to hide the cost of a NumPy call, and few enough for values to stay in the cache.
BATCH_LANES = 1 << 15
_BATCH_VECTOR_ELEMENTS = 1 << 19
_BATCH_BUFFER_BYTES = 1 << 24
_HEAP_RESERVE_BYTES = 31 << 20
# The lane sets of a larger batch are not worth the memory that they would keep between launches.
_SPARE_SETUPS, _MOST_SPARE_LANES = 32, 1 << 15


def _argument_reader(format: Format, dtype: DType | None) -> Callable[[bytes], Value]:
    """`dtype` is that of the register, if it may hold a Python integer."""
    if format.shape or format.bits != 8 * format.size:
        return partial(from_bytes, format)
    if dtype is not None and dtype.kind == "i":
        return partial(int.from_bytes, byteorder="little", signed=True)
    return partial(np.frombuffer, dtype=format.dtype)


class _Setup:
    """What the launches of a kernel share, if they have one block and dynamic shared memory."""

    def __init__(self, launch: Launch, routine: Routine) -> None:
        self.routine = routine
        self.plan = BufferPlan(launch)
        self.threads, self._warp_size = launch.threads, launch.runtime.target.warp_size
        flat = routine.flat
        self._readers = [
            _argument_reader(format_of(flat.types[register]), routine.dtypes[register])
            for register in flat.basic_blocks[0].parameters
        ]
        self._geometry: Geometry | None = None

    def arguments(self, launch: Launch) -> list[Value]:
        return list(map(call, self._readers, launch.arguments))

    def batch_blocks(self) -> int:
        elements = _BATCH_VECTOR_ELEMENTS * (2 if self.routine.is_bulk else 1)
        lanes = min(BATCH_LANES, elements // self.routine.widest_vector)
        if not self.plan.bytes_per_block and self.routine.is_ragged:
            # Each batch pays in full for the last iterations, in which few of its lanes are left.
            lanes *= 2
        by_memory = _BATCH_BUFFER_BYTES // (self.plan.bytes_per_block or 1)
        return min(lanes // self.threads, by_memory) or 1

    def geometry(self, blocks: int) -> Geometry:
        if self._geometry is None or self._geometry.blocks != blocks:
            self._geometry = Geometry(blocks, self.threads, self._warp_size)
        return self._geometry

    def trim(self) -> None:
        if self._geometry and self._geometry.held_lanes > _MOST_SPARE_LANES:
            self._geometry = None


class _Unstarted:
    """The blocks that have yet to start."""

    def __init__(self, blocks: range) -> None:
        self.count = blocks.stop - blocks.start
        self._ranges = [blocks]

    def take(self, most: int, skipped: int) -> range:
        """Consecutive blocks, from the one that has `skipped` others before it."""
        at = 0
        while skipped >= len(self._ranges[at]):
            skipped, at = skipped - len(self._ranges[at]), at + 1
        found = self._ranges[at]
        taken = found[skipped : skipped + most]
        self._ranges[at : at + 1] = filter(None, (found[:skipped], found[skipped + most :]))
        self.count -= len(taken)
        return taken


class _Run:
    def __init__(
        self, launch: Launch, setup: _Setup, watches: Sequence[Watch], shuffler: Shuffler | None
    ) -> None:
        self._launch, self._setup, routine = launch, setup, setup.routine
        self._routine = shuffler.with_atomics_in_turns(routine) if shuffler else routine
        self._registers = list(routine.registers)
        self._grid = Grid(launch, setup.plan, routine.polls)
        self._shuffler = shuffler
        self._arguments = setup.arguments(launch)
        self._watches = watches
        self._batch_blocks = setup.batch_blocks()
        self._bar: ProgressBar | None = None
        # The batches that were set aside, and for a stuck one, the count of changes by then.
        self._resident: dict[Scheduler, int | None] = {}

    def _start(self, blocks: range) -> Scheduler:
        geometry = self._setup.geometry(len(blocks))
        if self._bar:
            batch: Batch = ShownBatch(self._grid, geometry, blocks.start, self._bar)
        else:
            batch = Batch(self._grid, geometry, blocks.start)
        for watch in self._watches:
            batch.observers.append(watch(proxy(batch)))
        return Scheduler(batch, self._routine, self._registers, self._arguments, self._shuffler)

    def _start_next(self, unstarted: _Unstarted, startable: int) -> Scheduler:
        """A GPU would have the next `startable` blocks resident, so any of them may run first."""
        most = min(self._batch_blocks, startable)
        skipped = most * self._shuffler.below(startable // most) if self._shuffler else 0
        return self._start(unstarted.take(most, skipped))

    def _give_turn(self, scheduler: Scheduler) -> None:
        batch = scheduler.batch
        with noting_interrupts(batch):
            outcome = scheduler.run()
        if outcome is not Outcome.FINISHED:
            self._resident[scheduler] = self._grid.look() if outcome is Outcome.STUCK else None
            return
        self._resident.pop(scheduler, None)
        for observer in batch.observers:
            observer.finish()
        if self._bar:
            self._bar.advance(batch.geometry.blocks)
        batch.release()

    def run(self) -> Iterator[Fault | None]:
        launch = self._launch
        blocks = launch.blocks
        if launch.runtime.options.shows_progress:
            self._bar = ProgressBar(launch.kernel.name, blocks, "block", is_shown=True)
        try:
            if self._shuffler:
                yield from self._take_turns(_Unstarted(range(blocks)))
            else:
                # Most launches need no more than this.
                first = min(blocks, self._batch_blocks, launch.resident_blocks)
                self._give_turn(self._start(range(first)))
                if self._resident or first < blocks:
                    yield from self._take_turns(_Unstarted(range(first, blocks)))
        finally:
            if self._bar:
                self._bar.wipe()
        launch.counters.update(self._grid.counters)

    def _take_turns(self, waiting: _Unstarted) -> Iterator[Fault | None]:
        launch, resident = self._launch, self._resident
        most = launch.resident_blocks
        while resident or waiting.count:
            turns = [each for each, stuck_at in resident.items() if stuck_at != self._grid.changes]
            for scheduler in turns:
                self._give_turn(scheduler)
            unstarted = waiting.count
            room = most - sum(np.count_nonzero(s.batch.alive_in_block) for s in resident)
            # A batch with no warp that polls cannot be helped by any other.
            is_hopeless = any(at is not None and not s.yielded for s, at in resident.items())
            if not is_hopeless and (startable := int(min(unstarted, room))):
                self._give_turn(self._start_next(waiting, startable))
            elif is_hopeless:
                raise explain_stall(list(resident), unstarted, most)
            elif not turns or None in resident.values():
                yield None if turns else explain_stall(list(resident), unstarted, most)
                if not turns:
                    # The host or another stream may have written meanwhile.
                    self._grid.changes += 1


class Interpreter:
    """The engine that defines what is right. No verdict depends on the size of a batch."""

    observes_accesses = True

    def __init__(self, watches: Sequence[Watch] = ()) -> None:
        """Each batch gets an observer from each of `watches`, after the checker's."""
        self._watches = watches
        # glibc hands freed memory back to the system, and the next batch pays for it in page
        # faults, unless it has once freed a block this large.
        np.empty(_HEAP_RESERVE_BYTES, np.uint8)
        self._prepared = WeakKeyDictionary[Kernel, tuple[Repetition, KernelChecks]]()
        self._launches_shuffled = WeakKeyDictionary[Runtime, int]()
        self._setups = Spares[_Setup](_SPARE_SETUPS)

    def _shuffler(self, runtime: Runtime) -> Shuffler | None:
        """Each launch of a run has its own order."""
        if runtime.options.shuffle is None:
            return None
        self._launches_shuffled[runtime] = number = self._launches_shuffled.get(runtime, 0) + 1
        return Shuffler(np.random.default_rng([number, runtime.options.shuffle]))

    def _repetitions(self) -> list[Repetition]:
        # Another thread may prepare a kernel meanwhile.
        kernels = (each() for each in self._prepared.keyrefs())
        return [self._prepared[kernel][0] for kernel in kernels if kernel]

    def run(self, launch: Launch) -> Iterator[Fault | None]:
        if (prepared := self._prepared.get(kernel := launch.kernel)) is None:
            prepared = Repetition(Routine(kernel.flat)), KernelChecks(kernel.flat)
            self._prepared[kernel] = prepared
        return self._run(launch, *prepared)

    def _run(
        self, launch: Launch, repetition: Repetition, checks: KernelChecks
    ) -> Iterator[Fault | None]:
        options, key, recorder = launch.runtime.options, None, None
        if options.check and options.shuffle is None and not (options.trace or self._watches):
            key = repetition.key_of(launch)
        if key and repetition.repeat(launch, key):
            return
        watches = checks.watches(launch) if options.check else []
        # What `__restrict__` promises may depend on the data.
        if key and len(watches) == 1:
            recorder = repetition.recorder(launch, key, self._repetitions)
        if recorder:
            watches.append(recorder.watch)
        shape = launch.block, launch.dynamic_shared_bytes
        setup = self._setups.take(launch.kernel, shape) or _Setup(launch, repetition.routine)
        shuffler = self._shuffler(launch.runtime)
        yield from _Run(launch, setup, [*watches, *self._watches], shuffler).run()
        setup.trim()
        self._setups.put(launch.kernel, shape, setup)
        if recorder:
            repetition.keep(launch, key, recorder)
