"""Order that comes from a release and an atomic that reads it, which alone can cross blocks.

Clocks over a whole grid would grow quadratically. So there is a graph of what was released,
which is only searched when two accesses conflict and nothing else orders them.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache
from heapq import heappop, heappush
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from musair.dialects.musa import MemoryOrder, Scope
from musair.hardware.targets import LANE_GROUP
from musair.interpreter.checker.clocks import Clocks, Columns
from musair.interpreter.checker.stamps import (
    ACTOR_MASK,
    BLOCK_SHIFT,
    TIME_SHIFT,
    WHO_MASK,
    FirstActor,
    block_of,
)
from musair.interpreter.lanes import LaneSet, run_starts
from musair.runtime.arrays import Array

_MOST_PROVEN = 256


class _Fence(NamedTuple):
    """A thread's own past and its clocks at a fence."""

    who: int
    clock: Array
    near: Array | None


class ReleaseNode:
    """All that its parents know, and `fact`: a fence, or the stamp of one atomic write."""

    __slots__ = ("fact", "parents", "proven", "time")

    def __init__(
        self, time: int, parents: tuple[ReleaseNode | None, ...], fact: _Fence | int | None = None
    ) -> None:
        self.time = time
        self.parents = parents
        self.fact = fact
        # Stamps that a search from here has found, so that later ones need not go further back.
        self.proven: set[int] | None = None

    def newest(self) -> ReleaseNode:
        """The latest release under this node. It mostly knows enough, and many lanes share it."""
        node = self
        while node.fact is None:
            node = max(filter(None, reversed(node.parents)), key=attrgetter("time"))
        return node


# What warps have acquired, and what they have fenced for their block and for the device.
Passed = list[ReleaseNode | None]


def join(nodes: Iterable[ReleaseNode | None]) -> ReleaseNode | None:
    distinct = [node for node in dict.fromkeys(nodes) if node is not None]
    if len(distinct) < 2:
        return next(iter(distinct), None)
    return ReleaseNode(max(node.time for node in distinct), tuple(distinct))


class _Search:
    """The facts under one node, newest first, and only as far back as anybody has asked."""

    def __init__(self, root: ReleaseNode) -> None:
        self._frontier = [(-root.time, id(root), root)]
        self._seen = {root}
        if root.proven is None:
            root.proven = set()
        self._proven = root.proven
        self._stamps: set[int] = set()
        self._threads: dict[int, int] = {}
        self._blocks: dict[int, Array] = {}

    def _learn(self, node: ReleaseNode) -> None:
        if node.proven:
            self._stamps |= node.proven
        if isinstance(fact := node.fact, int):
            self._stamps.add(fact)
        elif fact is not None:
            times = {fact.who: node.time}
            if fact.near is not None:
                first = fact.who - fact.who % LANE_GROUP
                times = dict(enumerate(fact.near.tolist(), first)) | times
            for who, time in times.items():
                self._threads[who] = max(time, self._threads.get(who, 0))
            block = block_of(fact.who)
            if self._blocks.setdefault(block, fact.clock) is not fact.clock:
                self._blocks[block] = np.maximum(self._blocks[block], fact.clock)
        for parent in node.parents:
            if parent is not None and parent not in self._seen:
                self._seen.add(parent)
                heappush(self._frontier, (-parent.time, id(parent), parent))

    def knows(self, stamp: int, columns: Columns) -> bool:
        time = stamp >> TIME_SHIFT
        while stamp not in self._stamps and self._frontier and -self._frontier[0][0] >= time:
            self._learn(heappop(self._frontier)[2])
        is_known = (
            stamp in self._stamps
            or self._threads.get(stamp & WHO_MASK, 0) >= time
            or self._time_in_clock(stamp, columns) >= time
        )
        if is_known and len(self._proven) < _MOST_PROVEN:
            self._proven.add(stamp)
        return is_known

    def _time_in_clock(self, stamp: int, columns: Columns) -> int:
        clock, actor = self._blocks.get(block_of(stamp)), stamp & ACTOR_MASK
        if clock is None:
            return 0
        if actor < FirstActor.LOAD:
            return int(clock[actor // LANE_GROUP])
        return int(columns.time_of(clock, np.zeros(1, int), np.array([actor]))[0])


class Released(NamedTuple):
    """What an atomic read of one address acquires: by any block, and by certain blocks."""

    anywhere: ReleaseNode | None
    by_block: dict[int, ReleaseNode]


class ReleaseAcquire:
    """For each lane of a batch: what it has acquired, and what its atomic writes release."""

    def __init__(self, clocks: Clocks, everyone: LaneSet, first_block: int) -> None:
        self._clocks = clocks
        self._everyone = everyone
        self._first_block = first_block
        self.acquired, self._for_block, self._for_device = np.full((3, everyone.size), None)
        # What relaxed reads have seen released, which only a fence acquires.
        self._observed = np.full(everyone.size, None)
        self.has_fenced = self.has_acquired = self._has_observed = False
        self._search = lru_cache(maxsize=8)(_Search)

    def _who(self, lanes: LaneSet) -> list[int]:
        return list(((lanes.block + self._first_block) << BLOCK_SHIFT | lanes.thread).tolist())

    @property
    def has_news(self) -> bool:
        """Whether lanes that meet have anything to pass on."""
        return self.has_fenced or self.has_acquired or self._has_observed

    def has_observed(self, lanes: LaneSet) -> bool:
        """Whether a relaxed read of one of them has seen a release that it has yet to acquire."""
        return self._has_observed and any(self._observed[lanes.index])

    def _pasts(self, lanes: LaneSet) -> dict[int, _Fence]:
        near, groups = self._clocks.near, lanes.by_group.keys
        clocks = dict(zip(groups.tolist(), self._clocks.known[groups], strict=True))
        columns = lanes.index.tolist(), lanes.group.tolist(), self._who(lanes)
        return {
            lane: _Fence(who, clocks[group], None if near is None else near[lane].copy())
            for lane, group, who in zip(*columns, strict=True)
        }

    def fence(self, lanes: LaneSet, scope: Scope, order: MemoryOrder, now: int) -> None:
        if order.acquires and self._has_observed:
            joined = cache(join)
            pairs = zip(self.acquired[lanes.index], self._observed[lanes.index], strict=True)
            self.acquired[lanes.index] = [joined(pair) for pair in pairs]
            self._observed[lanes.index], self.has_acquired = None, True
        if not order.releases:
            return
        self.has_fenced = True
        for lane, past in self._pasts(lanes).items():
            self._for_block[lane] = ReleaseNode(now, (self.acquired[lane],), past)
        if scope is not Scope.BLOCK:
            self._for_device[lanes.index] = self._for_block[lanes.index]

    def meet(self, parties: Iterable[Array | slice]) -> None:
        """The lanes of each party have met, so one's atomic also follows another's fence."""
        tables = [self.acquired] if self.has_acquired else []
        if self.has_fenced:
            tables += [self._for_block, self._for_device]
        if self._has_observed:
            tables.append(self._observed)
        for party in parties if tables else ():
            # Tables that agree must go on agreeing: that marks a fence for the whole device.
            joins: dict[tuple[ReleaseNode | None, ...], ReleaseNode | None] = {}
            for table in tables:
                nodes = tuple(dict.fromkeys(table[party].tolist()))
                table[party] = joins[nodes] = joins.get(nodes) or join(nodes)

    def warp_of(self, lane: int) -> slice:
        thread, threads = int(self._everyone.thread[lane]), self._everyone.geometry.threads
        first = thread - thread % LANE_GROUP
        return slice(lane - thread + first, lane - thread + min(first + LANE_GROUP, threads))

    def known_by_warp(self, lane: int) -> ReleaseNode | None:
        return join(self.acquired[self.warp_of(lane)].tolist())

    def passed_on(self, lane: int, earlier: Passed | None) -> Passed:
        """`earlier`, and what the warp of `lane` adds to it by arriving on an async barrier."""
        tables = self.acquired, self._for_block, self._for_device
        return [
            join([*table[self.warp_of(lane)].tolist(), before])
            for table, before in zip(tables, earlier or [None] * len(tables), strict=True)
        ]

    def teach_warp(self, lane: int, passed: Passed) -> None:
        tables = self.acquired, self._for_block, self._for_device
        for table, release in zip(tables, passed, strict=True):
            lanes = table[self.warp_of(lane)]
            joined = {own: join([own, release]) for own in set(lanes.tolist())}
            lanes[:] = [joined[own] for own in lanes]

    def atomics(
        self,
        lanes: LaneSet,
        addresses: Array,
        released: dict[int, Released],
        *,
        reads: bool,
        writes: Array,
        scope: Scope,
        order: MemoryOrder | None,
        now: int,
    ) -> None:
        """Applies atomics in lane order. `released` is by address, and `writes` by lane.

        One with no order acquires, since code that is older than orders has no fence there.
        """
        acquires = order is None or order.acquires
        learnt, pasts = self.acquired if acquires else self._observed, {}
        if order is not None and order.releases and writes.any():
            pasts = self._pasts(lanes.subset(np.flatnonzero(writes)))
        joins: dict[tuple[ReleaseNode | None, ...], ReleaseNode | None] = {}
        nothing = Released(None, {})
        # Most lanes of a spin loop neither write nor find anything released.
        matters = writes | np.fromiter(map(released.__contains__, addresses.tolist()), bool)
        if not matters.all():
            places = np.flatnonzero(matters)
            lanes, addresses, writes = lanes.subset(places), addresses[places], writes[places]
        for lane, who, address, does_write in zip(
            lanes.index.tolist(), self._who(lanes), addresses.tolist(), writes.tolist(), strict=True
        ):
            anywhere, by_block = released.get(address, nothing) if reads else nothing
            block = block_of(who)
            if anywhere or block in by_block:
                parts = learnt[lane], by_block.get(block), anywhere
                if parts not in joins:
                    joins[parts] = join(parts)
                learnt[lane] = joins[parts]
                self.has_acquired |= acquires
                self._has_observed |= not acquires
            if not does_write:
                continue
            for_block, for_device = self._for_block[lane], self._for_device[lane]
            if pasts:
                for_block = for_device = ReleaseNode(now, (self.acquired[lane],), pasts[lane])
            stamp, for_device = (
                now << TIME_SHIFT | who,
                None if scope is Scope.BLOCK else for_device,
            )
            if for_device:
                anywhere = ReleaseNode(now, (anywhere, for_device), stamp)
            if for_block is not for_device:
                by_block = by_block or {}
                by_block[block] = ReleaseNode(now, (by_block.get(block), for_block), stamp)
            if anywhere or by_block:
                released[address] = Released(anywhere, by_block)
            else:
                released.pop(address, None)

    def knows(self, lanes: Array, stamps: Array, *, as_warps: bool) -> Array:
        """Whether each lane has acquired each access. It stops at the first that has not."""
        answers = np.zeros(len(lanes), bool)
        nodes: dict[int, ReleaseNode | None] = {}
        newest, columns = cache(ReleaseNode.newest), self._clocks.columns
        settled: set[tuple[ReleaseNode, int]] = set()
        for place, (lane, stamp) in enumerate(zip(lanes.tolist(), stamps.tolist(), strict=True)):
            if lane not in nodes:
                nodes[lane] = self.known_by_warp(lane) if as_warps else self.acquired[lane]
            if (node := nodes[lane]) is None:
                break
            if (node, stamp) not in settled:
                roots = newest(node), node
                if not any(self._search(root).knows(stamp, columns) for root in roots):
                    break
                settled.add((node, stamp))
            answers[place] = True
        return answers

    def newest_releases(self, lanes: Array) -> tuple[list[ReleaseNode | None], Array]:
        """The distinct latest releases that `lanes` have acquired, and each lane's among them."""
        numbers: dict[ReleaseNode | None, int] = {}
        acquired = self.acquired[lanes].tolist()
        of_node = {
            node: numbers.setdefault(node and node.newest(), len(numbers))
            for node in dict.fromkeys(acquired)
        }
        return list(numbers), np.array([of_node[node] for node in acquired])

    def covers(self, releases: list[ReleaseNode | None], numbers: Array, stamps: Array) -> Array:
        """Whether `releases[numbers]` know `stamps`. A release is given up at its first no."""
        answers, columns = np.zeros(len(stamps), bool), self._clocks.columns
        order = np.argsort(numbers, kind="stable")
        for places in np.split(order, run_starts(numbers[order])[1:]):
            if release := releases[numbers[places[0]]]:
                search = self._search(release)
                answers[places] = all(search.knows(s, columns) for s in stamps[places].tolist())
        return answers
