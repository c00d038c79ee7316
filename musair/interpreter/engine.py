"""Runs a launch as batches of blocks, so that memory use follows the batch and not the grid."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakKeyDictionary, proxy

import numpy as np

from musair.diagnostics import Fault, render
from musair.interpreter.batch import Batch
from musair.interpreter.checker import KernelChecks, Watch
from musair.interpreter.context import Context
from musair.interpreter.grid import Grid
from musair.interpreter.lanes import Geometry
from musair.interpreter.routine import Routine
from musair.interpreter.scheduler import Outcome, Scheduler
from musair.interpreter.shuffling import Shuffler
from musair.interpreter.stalls import explain_stall
from musair.interpreter.values import from_bytes
from musair.runtime.buffers import BufferPlan
from musair.runtime.device import Launch, Runtime
from musair.runtime.image import Kernel
from musair.support.terminal import printable

# Enough lanes to hide the cost of a NumPy call, and few enough for values to stay in the cache.
BATCH_LANES = 1 << 15
_BATCH_VECTOR_ELEMENTS = 1 << 19
_BATCH_BUFFER_BYTES = 1 << 24
_HEAP_RESERVE_BYTES = 31 << 20
_PROGRESS_DELAY_SECONDS = 2


@contextmanager
def noting_interrupts(context: Context) -> Iterator[None]:
    """Says what was running at Ctrl-C. Overflow and NaN are ordinary results meanwhile."""
    try:
        with np.errstate(all="ignore"):
            yield
    except KeyboardInterrupt as interrupt:
        message = f"{context.running()} was running here"
        interrupt.add_note(render("note", message, context.instruction.position))
        raise


@contextmanager
def _progress_bar(launch: Launch) -> Iterator[Callable[[int], object]]:
    if not launch.runtime.options.shows_progress:
        yield lambda _: None
        return
    from tqdm import tqdm

    name, delay = printable(launch.kernel.name), _PROGRESS_DELAY_SECONDS
    with tqdm(total=launch.blocks, desc=name, unit="block", delay=delay, leave=False) as bar:
        yield bar.update


class _Unstarted:
    """The blocks that have yet to start."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._ranges = [range(count)]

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
        self, launch: Launch, routine: Routine, watches: Sequence[Watch], shuffler: Shuffler | None
    ) -> None:
        self._launch = launch
        self._routine = shuffler.with_atomics_in_turns(routine) if shuffler else routine
        self._registers = list(routine.registers)
        self._grid = Grid(launch, BufferPlan(launch), compares_writes=routine.polls)
        self._shuffler = shuffler
        types = launch.kernel.op.function_type.inputs.data
        self._arguments = [from_bytes(*each) for each in zip(launch.arguments, types, strict=True)]
        self._watches = watches
        lanes = min(BATCH_LANES, _BATCH_VECTOR_ELEMENTS // routine.widest_vector)
        by_memory = _BATCH_BUFFER_BYTES // max(self._grid.plan.bytes_per_block, 1)
        self._batch_blocks = max(1, min(lanes // launch.threads, by_memory))
        self._geometry: Geometry | None = None
        self._unstarted = _Unstarted(launch.blocks)
        # The batches that were set aside, and for a stuck one, the count of changes by then.
        self._resident: dict[Scheduler, int | None] = {}

    def _start(self, startable: int) -> Scheduler:
        """A GPU would have the next `startable` blocks resident, so any of them may run first."""
        launch, shuffler = self._launch, self._shuffler
        most = min(self._batch_blocks, startable)
        skipped = most * shuffler.below(startable // most) if shuffler else 0
        blocks = len(taken := self._unstarted.take(most, skipped))
        if self._geometry is None or self._geometry.blocks != blocks:
            self._geometry = Geometry(blocks, launch.threads, launch.runtime.target.warp_size)
        batch = Batch(self._grid, self._geometry, taken.start)
        batch.observers = [watch(proxy(batch)) for watch in self._watches]
        return Scheduler(batch, self._routine, self._registers, self._arguments, shuffler)

    def _give_turn(self, scheduler: Scheduler, advance: Callable[[int], object]) -> None:
        batch = scheduler.batch
        with noting_interrupts(batch):
            outcome = scheduler.run()
        self._resident[scheduler] = self._grid.changes if outcome is Outcome.STUCK else None
        if outcome is Outcome.FINISHED:
            del self._resident[scheduler]
            for observer in batch.observers:
                observer.finish()
            advance(batch.geometry.blocks)
            batch.release()

    def run(self, advance: Callable[[int], object]) -> Iterator[Fault | None]:
        launch, resident = self._launch, self._resident
        most = launch.resident_blocks
        while resident or self._unstarted.count:
            turns = [each for each, stuck_at in resident.items() if stuck_at != self._grid.changes]
            for scheduler in turns:
                self._give_turn(scheduler, advance)
            unstarted = self._unstarted.count
            room = most - sum(np.count_nonzero(s.batch.alive_in_block) for s in resident)
            # A batch with no warp that polls cannot be helped by any other.
            is_hopeless = any(at is not None and not s.yielded for s, at in resident.items())
            if not is_hopeless and (startable := int(min(unstarted, room))):
                self._give_turn(self._start(startable), advance)
            elif is_hopeless:
                raise explain_stall(list(resident), unstarted, most)
            elif not turns or None in resident.values():
                yield None if turns else explain_stall(list(resident), unstarted, most)
                if not turns:
                    # The host or another stream may have written meanwhile.
                    self._grid.changes += 1
        launch.counters.update(self._grid.counters)


class Interpreter:
    """The engine that defines what is right. No verdict depends on the size of a batch."""

    def __init__(self, watches: Sequence[Watch] = ()) -> None:
        """Each batch gets an observer from each of `watches`, after the checker's."""
        self._watches = watches
        # glibc hands freed memory back to the system, and the next batch pays for it in page
        # faults, unless it has once freed a block this large.
        np.empty(_HEAP_RESERVE_BYTES, np.uint8)
        self._prepared = WeakKeyDictionary[Kernel, tuple[Routine, KernelChecks]]()
        self._launches_shuffled = WeakKeyDictionary[Runtime, int]()

    def prepare(self, launch: Launch) -> None:
        kernel = launch.kernel
        if kernel not in self._prepared:
            self._prepared[kernel] = Routine(kernel.flat), KernelChecks(kernel.flat)

    def _shuffler(self, runtime: Runtime) -> Shuffler | None:
        """Each launch of a run has its own order."""
        if runtime.options.shuffle is None:
            return None
        self._launches_shuffled[runtime] = number = self._launches_shuffled.get(runtime, 0) + 1
        return Shuffler(np.random.default_rng([number, runtime.options.shuffle]))

    def run(self, launch: Launch) -> Iterator[Fault | None]:
        routine, checks = self._prepared[launch.kernel]
        shuffler = self._shuffler(launch.runtime)
        checkers = checks.watches(launch) if launch.runtime.options.check else []
        with _progress_bar(launch) as advance:
            yield from _Run(launch, routine, [*checkers, *self._watches], shuffler).run(advance)
