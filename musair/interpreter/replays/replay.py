"""The ops of a launch on its data, in a straight line."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from musair.flat.control_flow import Instruction
from musair.interpreter.context import Context, Misspeculation
from musair.interpreter.grid import COUNTERS
from musair.interpreter.semantics.table import Run
from musair.interpreter.values import Undefined, Value, from_items, to_items
from musair.runtime.arrays import Array, Runs, as_bytes
from musair.runtime.buffers import Sliced
from musair.runtime.device import Launch, Runtime
from musair.runtime.footprints import Extent, Site
from musair.runtime.formats import Format
from musair.runtime.memory import DEFINED, Allocation
from musair.runtime.shadow import AccessKind
from musair.runtime.streams import Threads

_NO_COUNTS = dict.fromkeys(COUNTERS, 0)


class Move(NamedTuple):
    """Its inputs and its result are slots. Each holds a value in the lanes that computed it."""

    instruction: Instruction
    run: Run
    inputs: list[int]
    result: int


class Touch(NamedTuple):
    """An access to memory that outlasts the launch."""

    instruction: Instruction
    kind: AccessKind
    buffer: Allocation
    runs: Runs
    extent: Extent
    threads: Threads


class _Attempt(Context):
    is_speculating = True

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self.overwritten: list[tuple[Allocation, Runs, Array]] = []


def loading(buffer: Allocation, runs: Runs, format: Format) -> Run:
    return lambda attempt: from_items(runs.read(buffer.data), format)


def expecting(buffer: Allocation, runs: Runs, items: Array) -> Run:
    """For a load that steers."""
    expected = items.tobytes()

    def compare(attempt: _Attempt) -> None:
        if runs.read(buffer.data).tobytes() != expected:
            raise Misspeculation

    return compare


def storing(buffer: Allocation, runs: Runs) -> Run:
    is_lasting = not isinstance(buffer, Sliced)

    def store(attempt: _Attempt, value: Value) -> None:
        if type(value) is Undefined:
            raise Misspeculation
        if is_lasting:
            attempt.overwritten.append((buffer, runs, runs.read(buffer.data)))
        runs.write(buffer.data, to_items(value))

    return store


@dataclass
class Replay:
    """It holds the blocks' own buffers, of which it reads only what it has just written."""

    # Those that are the same at each launch. The others are None.
    slots: list[Value] = field(default_factory=list)
    # The slot of each argument that may vary, its number, and what makes a value of its bytes.
    arguments: list[tuple[int, int, Callable[[bytes], Value]]] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    touches: list[Touch] = field(default_factory=list)
    weight: int = 0
    # How often in a row it could not be used.
    failures: int = 0

    @property
    def is_stale(self) -> bool:
        return any(each.buffer.is_freed for each in self.touches)

    def _watched_touches(self, launch: Launch) -> list[Touch] | None:
        """Those that streams must hear of. None if any access may be at fault this time."""
        runtime, watched = launch.runtime, []
        for touch in self.touches:
            buffer = touch.buffer
            if buffer.is_freed or runtime.is_remote(buffer):
                return None
            if (
                buffer.defined is not None
                and as_bytes(touch.runs.read(buffer.defined)).min() != DEFINED
            ):
                return None
            if runtime.streams.watches(buffer):
                if runtime.streams.may_race(launch.work, touch.kind, buffer, touch.extent):
                    return None
                watched.append(touch)
        return watched

    @np.errstate(all="ignore")
    def run(self, launch: Launch) -> bool:
        """If false, nothing has changed."""
        if (watched := self._watched_touches(launch)) is None:
            return False
        attempt, slots = _Attempt(launch.runtime), self.slots.copy()
        for slot, number, read in self.arguments:
            slots[slot] = read(launch.arguments[number])
        try:
            for attempt.instruction, run, inputs, result in self.moves:
                slots[result] = run(attempt, *map(slots.__getitem__, inputs))
        except Misspeculation:
            for buffer, runs, items in reversed(attempt.overwritten):
                runs.write(buffer.data, items)
            return False
        for instruction, kind, buffer, runs, extent, threads in watched:
            site = Site(
                launch.work, kind, instruction.position, threads.identify, threads.call_notes
            )
            launch.runtime.streams.record_access(site, buffer, runs, extent, threads.numbers)
        launch.counters.update(_NO_COUNTS)
        self.failures = 0
        return True
