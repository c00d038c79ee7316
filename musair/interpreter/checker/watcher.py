"""The observer that runs all the checks."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from musair.diagnostics import Actor, InputError, Position
from musair.dialects import musa, ref
from musair.dialects.musa import Scope, Space
from musair.dialects.ref import Queue
from musair.flat.control_flow import BasicBlock
from musair.hardware.targets import LANE_GROUP, SQUAD_THREADS
from musair.interpreter.batch import Batch
from musair.interpreter.checker.clocks import WARPS_PER_SQUAD, Columns
from musair.interpreter.checker.exits import Exits
from musair.interpreter.checker.facts import KernelFacts, Root
from musair.interpreter.checker.history import History, Stamped
from musair.interpreter.checker.order import Order, Timeline
from musair.interpreter.checker.phase_rules import PhaseRules
from musair.interpreter.checker.races import RaceCheck
from musair.interpreter.checker.release_acquire import Released
from musair.interpreter.checker.stamps import (
    ACTOR_MASK,
    BLOCK_SHIFT,
    MAX_BLOCKS,
    TIME_SHIFT,
    FirstActor,
    block_of,
    kind_of,
)
from musair.interpreter.checker.tiles import Accumulators, SwizzleTags
from musair.interpreter.lanes import LaneSet
from musair.interpreter.observer import Agent, BufferAccess, Observer
from musair.interpreter.values import spread
from musair.runtime.arrays import Array, Runs, item_type
from musair.runtime.buffers import Sliced
from musair.runtime.device import Launch
from musair.runtime.image import Extents, unravel
from musair.runtime.memory import Allocation
from musair.runtime.shadow import CONFLICTS, AccessKind
from musair.runtime.streams import Threads


class _Watched:
    """What is remembered about one buffer, or about shared buffers that overlap."""

    def __init__(self, history: History, kinds: set[AccessKind]) -> None:
        self.history = history
        # The accesses that another one of this kernel could conflict with.
        self.remembers = {kind for kind in AccessKind if not kinds.isdisjoint(CONFLICTS[kind])}
        self.released: dict[int, Released] = {}


def _identify(
    kernel: str, grid: Extents, block: Extents, who: int, position: Position | None
) -> Actor:
    is_thread = kind_of(who) is FirstActor.THREAD
    thread = unravel(who & ACTOR_MASK, block) if is_thread else None
    return Actor(kernel, unravel(block_of(who), grid), thread, position)


class LaunchChecker:
    def __init__(self, launch: Launch, facts: KernelFacts) -> None:
        if launch.blocks > MAX_BLOCKS:
            message = f"a grid of over {MAX_BLOCKS} blocks cannot be checked; use --no-check"
            raise InputError(message, launch.runtime.position)
        self.launch = launch
        self.facts = facts
        self.timeline = Timeline()
        groups = -(-launch.threads // LANE_GROUP)
        self.columns = Columns(groups, is_asynchronous=facts.is_asynchronous)
        self._watched: dict[Allocation, _Watched] = {}
        # Streams keep this after the launch, so it must not hold on to that.
        self.identify = partial(_identify, launch.kernel.name, launch.grid, launch.block)

    def _may_be(self, root: Root, allocation: Allocation) -> bool:
        runtime, image = self.launch.runtime, self.launch.kernel.image
        if isinstance(root, str):
            symbol = image.symbols[root]
            is_shared = isinstance(symbol, musa.SymbolOp) and symbol.space is Space.SHARED
            return not is_shared and runtime.symbol(image, root) is allocation
        if root is None:
            return True
        address = int.from_bytes(self.launch.arguments[root[0]][root[1] : root[1] + 8], "little")
        return runtime.memory.find(address) is allocation

    def watched(self, allocation: Allocation) -> _Watched:
        if allocation not in self._watched:
            accesses = self.facts.global_accesses
            kinds = {kind for root, kind in accesses if self._may_be(root, allocation)}
            history = History(allocation.size, blocks_are_unordered=not self.facts.has_fences)
            self._watched[allocation] = _Watched(history, kinds)
        return self._watched[allocation]

    def has_seen(self, allocation: Allocation) -> bool:
        return allocation in self._watched

    def forget(self, allocation: Allocation) -> None:
        del self._watched[allocation]

    def watch(self, batch: Batch) -> Observer:
        return _BatchChecker(self, batch)


def _some(access: BufferAccess, positions: Array, kind: AccessKind) -> BufferAccess:
    runs = Runs(access.runs.starts[positions], access.runs.size, access.runs.alignment)
    return replace(access, kind=kind, lanes=access.lanes.subset(positions), runs=runs)


class _BatchChecker(Observer):
    def __init__(self, checker: LaunchChecker, batch: Batch) -> None:
        self._checker = checker
        self._batch = batch
        self._exits = Exits(batch, checker.facts) if checker.facts.has_barriers else None
        has_fences = checker.facts.has_fences
        self._order = Order(batch, checker.timeline, checker.columns, has_fences=has_fences)
        self._phases = PhaseRules(batch, self._order)
        self._accumulators = Accumulators(batch, self._order)
        self._swizzles = SwizzleTags(batch)
        self._regions: dict[int, _Watched] = {}
        self._last_barrier = np.zeros(batch.geometry.blocks, np.int64)

    def _actors(self, access: BufferAccess) -> Array:
        """Each lane's block within the batch, and the actor that makes its access."""
        lanes, key = access.lanes, ("actors", access.agent, access.kind.writes)
        if access.barriers is not None:
            ids: Array = access.barriers[lanes.block]
            return np.asarray(lanes.block << BLOCK_SHIFT | (FirstActor.LOAD + ids))
        if key not in lanes.tables:
            first, threads = FirstActor.THREAD, 1
            if access.agent is Agent.MULTIPLY:
                first, threads = FirstActor.MULTIPLY, SQUAD_THREADS
            elif access.agent is Agent.STORE:
                first = FirstActor.STORE_WRITE if access.kind.writes else FirstActor.STORE_READ
                threads = LANE_GROUP
            lanes.tables[key] = lanes.block << BLOCK_SHIFT | (first + lanes.thread // threads)
        actors: Array = lanes.tables[key]
        return actors

    def _watched(self, buffer: Allocation) -> _Watched:
        if not isinstance(buffer, Sliced):
            return self._checker.watched(buffer)
        if buffer.region not in self._regions:
            history = History(len(buffer.data), blocks_are_unordered=False)
            self._regions[buffer.region] = _Watched(history, set(AccessKind))
        return self._regions[buffer.region]

    def enter_block(self, basic_block: BasicBlock, lanes: LaneSet) -> None:
        if self._exits:
            self._exits.enter_block(basic_block.index, lanes)

    def access(self, access: BufferAccess) -> None:
        batch, buffer, lanes = self._batch, access.buffer, access.lanes
        if access.agent is Agent.MULTIPLY or buffer.space is not Space.LOCAL:
            now = self._order.tick()
        if access.agent is Agent.MULTIPLY:
            parts = np.arange(1 if buffer.space is Space.LOCAL else WARPS_PER_SQUAD)
            rows = lanes.by_group.keys[:, None] + parts
            self._order.clocks.start(rows, Queue.MULTIPLIES, now)
        elif access.agent is Agent.STORE:
            self._order.clocks.start(lanes.group, Queue.STORES, now)
        if buffer.space is Space.LOCAL:
            self._accumulators.access(access)
            return
        is_seed = access.kind is AccessKind.READ and batch.instruction in self._checker.facts.seeds
        watched = self._watched(buffer)
        self._release_or_acquire(access, watched.released, now)
        for part in self._parts(
            replace(access, kind=AccessKind.ATOMIC_READ) if is_seed else access
        ):
            if not isinstance(buffer, Sliced) and batch.runtime.streams.watches(buffer):
                batch.runtime.streams.access(
                    batch.launch.work,
                    part.kind,
                    buffer,
                    part.runs,
                    batch.instruction.position,
                    part.written,
                    Threads(
                        self._actors(part) + (batch.first_block << BLOCK_SHIFT),
                        self._checker.identify,
                    ),
                )
            if part.kind in watched.remembers or watched.history.sets:
                offset = now << TIME_SHIFT | batch.first_block << BLOCK_SHIFT
                stamped = Stamped(part.runs, self._actors(part), offset)
                check = RaceCheck(batch, self._order, watched.history, part, stamped)
                check.run(is_needed_later=part.kind in watched.remembers)
        if isinstance(buffer, Sliced):
            self._swizzles.access(access, buffer)

    def free(self, lane: LaneSet, buffer: Allocation) -> None:
        """It conflicts with every earlier access, as a write of other values would."""
        if self._checker.has_seen(buffer):
            runs, written = Runs(np.zeros(1, np.int64), buffer.size), ~buffer.data
            written = written.view(item_type(buffer.size))
            self.access(BufferAccess(AccessKind.WRITE, Agent.THREAD, buffer, lane, runs, written))
            self._checker.forget(buffer)

    @staticmethod
    def _parts(access: BufferAccess) -> list[BufferAccess]:
        """A compare-and-swap that fails has only read."""
        if access.updated is None or access.updated.all():
            return [access]
        sides = (access.updated, AccessKind.ATOMIC_WRITE), (~access.updated, AccessKind.ATOMIC_READ)
        return [_some(access, np.flatnonzero(side), kind) for side, kind in sides if side.any()]

    def _release_or_acquire(
        self, access: BufferAccess, released: dict[int, Released], now: int
    ) -> None:
        release_acquire, kind, lanes = self._order.release_acquire, access.kind, access.lanes
        if release_acquire is None or kind is AccessKind.READ:
            return
        if kind is AccessKind.WRITE:
            for address in released.keys() & set(access.runs.starts.flat) if released else ():
                del released[address]
        elif released or (release_acquire.has_fenced and kind.writes):
            writes = np.array([kind.writes]) if access.updated is None else access.updated
            release_acquire.atomics(
                lanes,
                spread(access.runs.starts, lanes.size),
                released,
                reads=access.updated is not None or not kind.writes,
                writes=spread(writes, lanes.size),
                now=now,
            )

    def block_barrier(self, lanes: LaneSet) -> None:
        op = self._batch.instruction.op
        is_whole = isinstance(op, ref.BarrierOp) and op.threads is None
        self._order.block_barrier(lanes, is_whole=is_whole)
        if not is_whole:
            return
        if self._exits:
            self._exits.at_barrier(lanes)
        self._last_barrier[lanes.by_block.keys] = self._order.timeline.now
        floor = int(self._last_barrier[self._batch.alive_in_block > 0].min()) << TIME_SHIFT | 1
        for watched in self._regions.values():
            for (_, is_asynchronous), accesses in watched.history.sets.items():
                if not is_asynchronous:
                    accesses.raise_floor(floor)

    def warp_sync(self, lanes: LaneSet, masks: Array) -> None:
        self._order.warp_sync(lanes, masks)

    def fence(self, lanes: LaneSet, scope: Scope) -> None:
        assert self._order.release_acquire is not None
        self._order.release_acquire.fence(lanes, scope, self._order.tick())

    def phase_init(self, warps: LaneSet, ids: Array) -> None:
        self._phases.initialize(warps, ids)

    def phase_use(self, warps: LaneSet, ids: Array) -> None:
        self._phases.use(warps, ids)

    def phase_arrive(self, warps: LaneSet, ids: Array) -> None:
        self._phases.arrive(warps, ids)

    def phase_announce(self, warps: LaneSet, ids: Array) -> None:
        self._phases.announce(warps, ids)

    def phase_copy(self, warps: LaneSet, ids: Array) -> None:
        self._phases.copy(warps, ids)

    def phase_end(self, warps: LaneSet, ids: Array) -> None:
        self._phases.end(warps, ids)

    def phase_wait_begins(self, warps: LaneSet, ids: Array, blocks: Array) -> None:
        self._phases.begin_wait(warps, ids, blocks)

    def phase_wait_ends(self, warps: LaneSet, ids: Array) -> None:
        self._phases.end_wait(warps, ids)

    def commit(self, lanes: LaneSet, queue: Queue) -> None:
        self._order.clocks.commit(lanes, queue)

    def drain(self, lanes: LaneSet, queue: Queue, pending: int | None) -> None:
        self._order.clocks.drain(lanes, queue, pending)

    def finish(self) -> None:
        self._phases.finish()
