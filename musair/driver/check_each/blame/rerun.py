"""One more run of a failed trial, which is watched."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
from xdsl.ir import Operation

from musair.diagnostics import Actor, Note, Position
from musair.dialects.hints import PRINT_LOCK
from musair.dialects.musa import Direction
from musair.dialects.musa.module import device_count_of, target_of
from musair.driver.check_each.trials import Trial
from musair.driver.check_each.version import Version, compared
from musair.driver.device import Device
from musair.flat.control_flow import BasicBlock
from musair.interpreter.batch import Batch
from musair.interpreter.engine import Interpreter
from musair.interpreter.host import HostObserver
from musair.interpreter.memref import MemRef
from musair.interpreter.observer import Agent, BufferAccess, Observer
from musair.interpreter.values import Value
from musair.runtime.arrays import Array, Runs
from musair.runtime.buffers import Sliced
from musair.runtime.launch_events import LaunchEvent
from musair.runtime.memory import Allocation
from musair.runtime.options import ignore
from musair.runtime.ordering import Stream
from musair.runtime.transfers import ONE_ROW, CallMode, Rows
from musair.upstream.locations import position_of

# Takes an event and its time.
Listener = Callable[[LaunchEvent, int], object]


def name_of(allocation: Allocation) -> str | None:
    """In quotes, unless the source gives it none."""
    return None if allocation.name == "buffer" else f"'{allocation.name}'"


class Cell(NamedTuple):
    """The bytes of one element. Addresses are the same in each run of a version."""

    address: int
    size: int


@dataclass(frozen=True)
class Write:
    """One op's write of a cell, or for an atomic, the last of its `count` updates.

    A kernel's has an `actor` and the number of its `launch`. A copy has a `source`, and its name.
    """

    what: str
    position: Position | None
    time: int
    actor: Actor | None = None
    launch: int | None = None
    calls: Sequence[Note] = ()
    count: int = 0
    source: tuple[Cell, str] | None = None


class Returned(NamedTuple):
    """Memory whose contents at some time are a result."""

    memref: MemRef
    time: float = np.inf


class Rerun(Device, HostObserver):
    """Its `time` goes up after each event of a launch, and with each write by the host.

    `writes` has those that made the value which `cell` holds at the time `until`: the latest
    plain one, and the atomics since.
    """

    def __init__(
        self, subject: Subject, listen: Listener | None, cell: Cell | None, until: float
    ) -> None:
        version, module = subject.version, subject.version.code.module
        options = replace(
            version.options, timeout=subject.trial.timeout, output=ignore, on_launch=self._hear
        )
        count = device_count_of(module)
        super().__init__(target_of(module).name, options, engine=subject.engine, device_count=count)
        self.streams.may_fork = version.code.may_fork
        self._subject, self._listen = subject, listen
        self.cell, self._until = cell, until
        self.time = 0
        self.writes: list[Write] = []
        # For each compared port, once the entry has returned. None for a number that it computed.
        self.returned: list[Returned | None] = []
        self._loaded: dict[object, Returned] = {}
        self._events: dict[int, LaunchEvent] = {}
        # The numbers of the launches that use memory which is none of their buffers.
        self.straying: set[int] = set()

    def run(self, arguments: Sequence[Array]) -> list[Array]:
        version, signature = self._subject.version, self._subject.trial.signature
        # The trial's own run has given them.
        with warnings.catch_warnings(action="ignore"), self.reporter.whole_run():
            outcome = self.call(version.code, version.signatures[signature.name], arguments)
        return compared(signature, outcome.results, outcome.arguments)

    def _hear(self, event: LaunchEvent) -> None:
        self._events[id(event.launch)] = event
        if self._listen:
            self._listen(event, self.time)
        self.time += 1

    def watch(self, batch: Batch) -> Observer:
        return _Stores(self, batch, self._events[id(batch.launch)])

    def hits(self, runs: Runs, base: int = 0) -> Array:
        """Which of the runs, counted from `base`, touch the cell while that is of interest."""
        if self.cell is None or self.time > self._until:
            return np.zeros(1, bool)
        start = self.cell.address - base
        touches: Array = (runs.starts < start + self.cell.size) & (runs.starts + runs.size > start)
        return touches

    def own(self, position: Position | None) -> Position | None:
        """An op that a pass has made may have no better position than the module's."""
        return None if position == position_of(self._subject.version.code.module) else position

    def _buffer_name(self, allocation: Allocation) -> str:
        position = self.own(allocation.position)
        maker = f"at {position}" if position else "by a pass"
        return name_of(allocation) or f"the buffer of {allocation.size} bytes allocated {maker}"

    def add(self, write: Write) -> None:
        if not write.count:
            self.writes.clear()
        for same in [each for each in self.writes if each.position == write.position]:
            self.writes.remove(same)
            write = replace(write, count=same.count + write.count)
        self.writes.append(write)

    def _host_wrote(self, what: str, runs: Runs, sources: Runs | None) -> None:
        self.time += 1
        if self.cell and len(hits := np.flatnonzero(self.hits(runs))):
            source = None
            if sources:
                address = self.cell.address + int(sources.starts[hits[-1]] - runs.starts[hits[-1]])
                allocation = self.memory.find(address)
                assert allocation is not None
                element = (address - allocation.base) // self.cell.size
                place = f"element {element} of {self._buffer_name(allocation)}"
                source = Cell(address, self.cell.size), place
            self.add(Write(what, self.own(self.position), self.time, source=source))

    def host_write(self, runs: Runs, sources: Runs | None) -> None:
        self._host_wrote("copy" if sources else "store", runs, sources)

    def host_load(self, op: Operation, address: int, size: int) -> None:
        self._loaded[op] = Returned(MemRef.dense(address, size, ()), self.time)

    def host_return(
        self, op: Operation, arguments: Sequence[Value], results: Sequence[Value]
    ) -> None:
        whole = compared(self._subject.trial.signature, results, arguments)
        self.returned = [Returned(each) if isinstance(each, MemRef) else None for each in whole]
        for number, operand in enumerate(op.operands):
            self.returned[number] = self.returned[number] or self._loaded.get(operand.owner)

    def memcpy(
        self,
        direction: Direction,
        destination: int,
        source: int,
        size: int,
        *,
        rows: Rows = ONE_ROW,
        stream: Stream | None = None,
        mode: CallMode = CallMode.BLOCKING,
    ) -> None:
        super().memcpy(direction, destination, source, size, rows=rows, stream=stream, mode=mode)
        if size:
            to, of = (Runs(np.array([start]), size) for start in (destination, source))
            self._host_wrote("copy", to, of)

    def memset(
        self,
        address: int,
        pattern: bytes,
        size: int,
        *,
        rows: Rows = ONE_ROW,
        stream: Stream | None = None,
        mode: CallMode = CallMode.BLOCKING,
    ) -> None:
        super().memset(address, pattern, size, rows=rows, stream=stream, mode=mode)
        if size:
            self._host_wrote("fill", Runs(np.array([address]), size), None)


class _Stores(Observer):
    def __init__(self, rerun: Rerun, batch: Batch, event: LaunchEvent) -> None:
        self._rerun, self._batch, self._number = rerun, batch, event.number
        self._given = {each.allocation for each in event.buffers}

    def follows(self, basic_block: BasicBlock) -> bool:
        return False

    def _is_stray(self, buffer: Allocation) -> bool:
        is_data = not (isinstance(buffer, Sliced) or buffer.readonly or buffer.name == PRINT_LOCK)
        return is_data and buffer not in self._given

    def _has_cell(self, buffer: Allocation) -> bool:
        cell = self._rerun.cell
        return cell is not None and 0 <= cell.address - buffer.base < buffer.size

    def watches(self, buffer: Allocation) -> bool:
        return self._is_stray(buffer) or self._has_cell(buffer)

    def access(self, access: BufferAccess) -> None:
        if self._is_stray(access.buffer):
            self._rerun.straying.add(self._number)
        if not (access.kind.writes and self._has_cell(access.buffer)):
            return
        hits = self._rerun.hits(access.runs, access.buffer.base)
        by_lane = np.broadcast_to(hits.reshape(len(hits), -1).any(axis=1), access.lanes.size)
        is_atomic = access.updated is not None
        lanes = np.flatnonzero(by_lane if access.updated is None else by_lane & access.updated)
        if not len(lanes):
            return
        batch, instruction = self._batch, self._batch.instruction
        with batch.naming(access.lanes):
            actor = batch.actor(int(lanes[-1]))
        what = "atomic" if is_atomic else "store"
        if access.agent is not Agent.THREAD:
            what, actor = access.agent.value, replace(actor, thread=None)
        calls, count = instruction.call_notes(), len(lanes) if is_atomic else 0
        time, position = self._rerun.time, self._rerun.own(instruction.position)
        self._rerun.add(Write(what, position, time, actor, self._number, calls, count))


class Subject:
    """A version and a trial, to be run again and again."""

    def __init__(self, version: Version, trial: Trial) -> None:
        self.version, self.trial = version, trial
        self.engine = Interpreter([lambda batch: cast(Rerun, batch.runtime).watch(batch)])

    def rerun(
        self, listen: Listener | None = None, cell: Cell | None = None, until: float = np.inf
    ) -> Rerun:
        return Rerun(self, listen, cell, until)
