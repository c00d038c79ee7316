"""The observer that runs all the checks."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import numpy as np

from musair.diagnostics import Note
from musair.dialects import ref
from musair.dialects.common.atomic_ops import Ordered
from musair.dialects.musa import MemoryOrder, Scope, Space
from musair.dialects.ref import Queue
from musair.flat.control_flow import BasicBlock
from musair.hardware.targets import LANE_GROUP, SQUAD_THREADS
from musair.interpreter.batch import Batch
from musair.interpreter.checker.claims import Claims
from musair.interpreter.checker.clocks import WARPS_PER_SQUAD
from musair.interpreter.checker.exits import Exits
from musair.interpreter.checker.history import History, Stamped
from musair.interpreter.checker.launches import LaunchChecker, Watched
from musair.interpreter.checker.manners import (
    ATOMIC_WRITE,
    DISTURBED_BY_UPDATE,
    PLAIN_READ,
    PLAIN_WRITE,
    Manner,
    Role,
    parts_of,
)
from musair.interpreter.checker.order import Order
from musair.interpreter.checker.phase_rules import PhaseRules
from musair.interpreter.checker.races import RaceCheck
from musair.interpreter.checker.release_acquire import Released
from musair.interpreter.checker.reports import progress_notes
from musair.interpreter.checker.stamps import BLOCK_SHIFT, TIME_SHIFT, FirstActor
from musair.interpreter.checker.thread_copies import ThreadCopies
from musair.interpreter.checker.tile_log import TileLog
from musair.interpreter.checker.tiles import Accumulators, SwizzleTags
from musair.interpreter.checker.warp_reductions import WarpReductions
from musair.interpreter.lanes import LaneSet
from musair.interpreter.observer import Agent, BufferAccess, Observer
from musair.interpreter.places import PlacedRuns, TileRuns, VectorRuns
from musair.interpreter.values import spread
from musair.runtime.arrays import Array, Runs, item_type
from musair.runtime.buffers import Sliced
from musair.runtime.footprints import Numbers
from musair.runtime.memory import Allocation
from musair.runtime.shadow import AccessKind
from musair.runtime.streams import Threads

_EVERY_MANNER = frozenset(Manner)
_ATOMIC = frozenset({Manner.ATOMIC_READ, Manner.ATOMIC_WRITE})


class BatchChecker(Observer):
    def __init__(self, checker: LaunchChecker, batch: Batch) -> None:
        self._checker = checker
        self._batch = batch
        self._streams, self._reporter = batch.runtime.streams, batch.runtime.reporter
        self._exits = Exits(batch, checker.facts) if checker.facts.has_barriers else None
        self._order = Order(
            batch, checker.timeline, checker.columns, releases=checker.facts.releases
        )
        self._steps = checker.facts.milestones.steps
        self._journal = checker.timeline.journals.open(batch.geometry, batch.first_block)
        self._copies = ThreadCopies(batch, self._order) if checker.facts.has_thread_copies else None
        self._regions: dict[int, Watched] = {}

    # A small launch should pay only for the checks that its kernel needs.

    @cached_property
    def _phases(self) -> PhaseRules:
        return PhaseRules(self._batch, self._order, self._journal)

    @cached_property
    def _polled(self) -> Array:
        """For each lane: the address that it last polled, and when."""
        return np.zeros((2, self._batch.geometry.everyone.size), np.int64)

    @cached_property
    def _reductions(self) -> WarpReductions:
        return WarpReductions(self._batch.geometry.warp_size)

    @cached_property
    def _accumulators(self) -> Accumulators:
        return Accumulators(self._batch, self._order)

    @cached_property
    def _swizzles(self) -> SwizzleTags:
        return SwizzleTags(self._batch)

    @cached_property
    def _last_barrier(self) -> Array:
        return np.zeros(self._batch.geometry.blocks, np.int64)

    def _actors(self, access: BufferAccess) -> Array:
        """Each lane's block within the batch, and the actor that makes its access."""
        lanes, key = access.lanes, ("actors", access.agent, access.kind.writes)
        if access.barriers is not None:
            ids: Array = access.barriers[lanes.block]
            return np.asarray(lanes.block << BLOCK_SHIFT | (FirstActor.LOAD.value + ids))
        if key not in lanes.tables:
            first, threads = FirstActor.THREAD, 1
            if access.agent is Agent.MULTIPLY:
                first, threads = FirstActor.MULTIPLY, SQUAD_THREADS
            elif access.agent is Agent.STORE:
                first = FirstActor.STORE_WRITE if access.kind.writes else FirstActor.STORE_READ
                threads = LANE_GROUP
            numbers = lanes.thread if threads == 1 else first + lanes.thread // threads
            lanes.tables[key] = lanes.block << BLOCK_SHIFT | numbers
        actors: Array = lanes.tables[key]
        return actors

    def _watched(self, buffer: Allocation) -> Watched:
        if not isinstance(buffer, Sliced):
            return self._checker.watched(buffer)
        if buffer.region not in self._regions:
            history = History(len(buffer.data), blocks_are_unordered=False)
            claims = Claims(history, self._batch.geometry.threads, is_shared=True)
            self._regions[buffer.region] = Watched(history, _EVERY_MANNER, claims)
            if self._checker.facts.is_asynchronous:
                self._regions[buffer.region].tiles = TileLog(history, self._order)
        return self._regions[buffer.region]

    def follows(self, basic_block: BasicBlock) -> bool:
        index = basic_block.index
        return index in self._steps or bool(self._exits and self._exits.follows(index))

    def watches(self, buffer: Allocation) -> bool:
        return buffer.space is not Space.LOCAL or self._checker.facts.is_asynchronous

    def enter_block(self, basic_block: BasicBlock, lanes: LaneSet) -> None:
        if self._exits:
            self._exits.enter_block(basic_block.index, lanes)
        if self._journal and basic_block.index in self._steps:
            self._journal.enter(basic_block.index, lanes, self._order.timeline.now)

    def access(self, access: BufferAccess) -> None:
        batch, buffer, runs, facts = self._batch, access.buffer, access.runs, self._checker.facts
        if type(runs) is not PlacedRuns or not facts.is_plain or facts.polls:
            return self._any_access(access)
        if type(buffer) is not Sliced and self._streams.watches(buffer):
            return self._any_access(access)
        # All that is left for the access to do wrong is to race within its launch.
        watched, instruction = self._watched(buffer), batch.instruction
        if (role := facts.roles.get(instruction)) is None:
            role = PLAIN_READ if access.written is None else PLAIN_WRITE
        elif watched.remembers & _ATOMIC or watched.history.sets or role is not ATOMIC_WRITE:
            return self._any_access(access)
        now = self._checker.timeline.tick(instruction)
        if role.manner in watched.remembers or watched.history.sets:
            self._check(access, role, watched, now)
        return None

    def _any_access(self, access: BufferAccess) -> None:
        batch, buffer, lanes = self._batch, access.buffer, access.lanes
        if access.agent is Agent.MULTIPLY or buffer.space is not Space.LOCAL:
            now = self._order.tick()
        if access.agent is Agent.MULTIPLY:
            warps = np.arange(1 if buffer.space is Space.LOCAL else WARPS_PER_SQUAD)
            rows = lanes.by_group.keys[:, None] + warps
            self._order.clocks.start(rows, Queue.MULTIPLIES, now)
        elif access.agent is Agent.STORE:
            self._order.clocks.start(lanes.group, Queue.STORES, now)
        if buffer.space is Space.LOCAL:
            self._accumulators.access(access)
            return
        watched = self._watched(buffer)
        parts = parts_of(access, self._checker.facts.roles.get(batch.instruction))
        # An atomic might have come before the release that it reads, so it is checked before it
        # acquires. Only a write that has waited for that release follows it.
        postponed = DISTURBED_BY_UPDATE if self._has_waited(access) else ()
        checks = []
        for part, role in parts:
            if not isinstance(buffer, Sliced) and batch.runtime.streams.watches(buffer):
                batch.runtime.streams.access(
                    batch.launch.work,
                    part.kind,
                    buffer,
                    part.runs,
                    batch.instruction.position,
                    part.written,
                    Threads(
                        Numbers(self._actors(part), batch.first_block << BLOCK_SHIFT),
                        self._checker.identify,
                        batch.instruction.call_notes,
                        self._progress,
                        role.manner is Manner.VOLATILE_WRITE and not role.is_read_back,
                    ),
                )
            if role.manner in watched.remembers or watched.history.sets:
                checks.append(self._check(part, role, watched, now, postponed))
        if parts[0][1].manner not in (None, Manner.VOLATILE_READ):
            self._release_or_acquire(access, watched.released, now)
        for check in filter(None, checks) if postponed else ():
            check.resume()
        if batch.instruction in self._checker.facts.polls:
            self._polled[0, lanes.index] = access.runs.starts + buffer.base
            self._polled[1, lanes.index] = now
        if isinstance(buffer, Sliced):
            self._swizzles.access(access, buffer)

    def _has_waited(self, access: BufferAccess) -> bool:
        """Whether it is a compare-and-swap, or an update that follows a relaxed poll."""
        release_acquire = self._order.release_acquire
        if release_acquire is None or access.updated is None:
            return False
        is_swap = self._batch.instruction.op_class is ref.AtomicCasOp
        return is_swap or release_acquire.has_observed(access.lanes)

    def _progress(self, what: str, actor: int) -> list[Note]:
        timeline = self._order.timeline
        return progress_notes(timeline, (what, timeline.now << TIME_SHIFT | actor))

    def _is_listed(self, access: BufferAccess, watched: Watched, offset: int) -> bool:
        """Tries to spare a plain access the full check."""
        batch, runs, tiles = self._batch, access.runs, watched.tiles
        if not self._checker.may_list or self._reporter.has_tolerated:
            return False
        if type(runs) is TileRuns and tiles:
            watched.claims.hand_over()
            return tiles.admit(access, runs, Stamped(runs, self._actors(access), offset))
        if tiles:
            tiles.hand_over()
        if type(runs) is PlacedRuns and (access.written is not None or watched.remembers_reads):
            return watched.claims.admit(batch, access, runs, offset)
        if type(runs) is VectorRuns and access.written is not None:
            return watched.claims.admit_scatter(batch, access, runs, offset)
        return False

    def _check(
        self,
        access: BufferAccess,
        role: Role,
        watched: Watched,
        now: int,
        postponed: Collection[Manner] = (),
    ) -> RaceCheck | None:
        batch = self._batch
        if role.manner is None or self._checker.is_alone:
            return None
        offset = now << TIME_SHIFT | batch.first_block << BLOCK_SHIFT
        if (role is PLAIN_READ or role is PLAIN_WRITE) and self._is_listed(access, watched, offset):
            return None
        watched.hand_over()
        if role.is_folded and isinstance(access.buffer, Sliced):
            if (needed := self._reductions.without_idle_lanes(access)) is None:
                return None
            access = needed
        stamped, seen_until = Stamped(access.runs, self._actors(access), offset), None
        if role.manner is Manner.VOLATILE_UPDATE and self._checker.facts.polls:
            addresses, times = self._polled[:, access.lanes.index]
            seen_until = times * (addresses == access.runs.starts + access.buffer.base)
        is_needed = role.manner in watched.remembers
        check = RaceCheck(self._batch, self._order, watched.history, access, role.manner, stamped)
        check.run(
            is_needed_later=is_needed,
            is_read_back=role.is_read_back,
            seen_until=seen_until,
            postponed=postponed,
        )
        if self._copies and access.agent is Agent.COPY and is_needed:
            self._copies.start(access, watched.history, stamped)
        return check

    def free(self, lane: LaneSet, buffer: Allocation) -> None:
        """It conflicts with every earlier access, as a write of other values would."""
        if self._checker.has_seen(buffer):
            runs, written = Runs(np.zeros(1, np.int64), buffer.size), ~buffer.data
            written = written.view(item_type(buffer.size))
            self.access(BufferAccess(AccessKind.WRITE, Agent.THREAD, buffer, lane, runs, written))
            self._checker.forget(buffer)

    def _release_or_acquire(
        self, access: BufferAccess, released: dict[int, Released], now: int
    ) -> None:
        release_acquire, kind, lanes = self._order.release_acquire, access.kind, access.lanes
        if release_acquire is None or kind is AccessKind.READ:
            return
        if kind is AccessKind.WRITE:
            for address in released.keys() & set(access.runs.starts.flat) if released else ():
                del released[address]
            return
        op = self._batch.instruction.op
        assert isinstance(op, Ordered)
        releases = kind.writes and op.memory_order is not None and op.memory_order.releases
        if releases and (access.updated is None or access.updated.any()):
            self._checker.release_to(op.memory_scope)
        if released or releases or (release_acquire.has_fenced and kind.writes):
            writes = np.array([kind.writes]) if access.updated is None else access.updated
            release_acquire.atomics(
                lanes,
                spread(access.runs.starts, lanes.size),
                released,
                reads=access.updated is not None or not kind.writes,
                writes=spread(writes, lanes.size),
                scope=op.memory_scope,
                order=op.memory_order,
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
        earliest = self._order.timeline.now
        if lanes is self._batch.geometry.everyone:
            self._last_barrier.fill(earliest)
        else:
            self._last_barrier[lanes.by_block.keys] = earliest
            earliest = int(self._last_barrier[self._batch.alive_in_block > 0].min())
        floor = earliest << TIME_SHIFT | 1
        for watched in self._regions.values():
            watched.raise_floor(floor)

    def warp_sync(self, lanes: LaneSet, masks: Array) -> None:
        self._order.warp_sync(lanes, masks)

    def fence(self, lanes: LaneSet, scope: Scope, order: MemoryOrder) -> None:
        if order.releases:
            self._checker.release_to(scope)
        if self._order.release_acquire:
            self._order.release_acquire.fence(lanes, scope, order, self._order.tick())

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

    def copy_commit(self, lanes: LaneSet) -> None:
        if self._copies:
            self._copies.commit(lanes)

    def copy_wait(self, lanes: LaneSet, pending: int | None) -> None:
        if self._copies:
            self._copies.wait(lanes, pending)

    def finish(self) -> None:
        if self._checker.facts.is_asynchronous:
            self._phases.finish()
        if self._copies:
            self._copies.finish()
        if self._journal:
            self._checker.timeline.journals.close(self._journal)
