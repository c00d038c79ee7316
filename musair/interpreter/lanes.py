"""Sets of lanes, and the values that a set carries from basic block to basic block.

A lane is one thread of a batch of blocks, numbered block by block. Ops see only the lanes that
execute them, so an inactive lane cannot fault, and a value that those lanes agree on stays one
number whatever other lanes hold.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from musair.hardware.targets import LANE_GROUP
from musair.interpreter.values import Undefined, Value, pick, rearrange
from musair.runtime.arrays import Array, distinct

# How many lanes the remembered splits and unions may hold in all.
_REMEMBERED_LANES = 1 << 21


def run_starts(keys: Array) -> Array:
    """Where each run of equal keys begins."""
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)


class Geometry:
    """The shape of a batch. Batches of one shape share their lane sets.

    So do later launches of the kernel with the same block and dynamic shared memory. The sets'
    tables therefore hold nothing that depends on the grid, the arguments or memory.
    """

    def __init__(self, blocks: int, threads: int, warp_size: int) -> None:
        self.blocks = blocks
        self.threads = threads
        self.warp_size = warp_size
        self.warps_per_block = -(-threads // warp_size)
        self.groups_per_block = -(-threads // LANE_GROUP)
        # Sets refer back weakly, so that they are all freed as soon as the shape is.
        self.everyone = LaneSet(weakref.proxy(self), np.arange(blocks * threads))
        # Kernels split the same way again and again, and a set's tables are costly to make.
        self.remembered: dict[object, Any] = {}
        self._remembered_lanes = 0

    @property
    def held_lanes(self) -> int:
        """A measure of the memory that its sets take."""
        return self.everyone.size + self._remembered_lanes

    def remember(self, key: object, result: Any, lanes: int) -> None:
        self._remembered_lanes += lanes + 1024
        if self._remembered_lanes > _REMEMBERED_LANES:
            self.remembered.clear()
            self._remembered_lanes = 0
        self.remembered[key] = result


class LaneSet:
    """`index` is sorted. Only the set of a masked access has a lane more than once."""

    def __init__(self, geometry: Geometry, index: Array, parent: LaneSet | None = None) -> None:
        self.geometry = geometry
        self.index = index
        self.size = len(index)
        self.parent = weakref.ref(parent) if parent else lambda: None
        self.positions = index
        self.tables: dict[object, Any] = {}

    def subset(self, positions: Array) -> LaneSet:
        child = LaneSet(self.geometry, self.index[positions], self)
        child.positions = positions
        return child

    def split(self, condition: Array) -> tuple[LaneSet | None, LaneSet | None]:
        """The lanes where `condition` is true, and the others. None is an empty set."""
        count = np.count_nonzero(condition)
        if count in (0, len(condition)):
            return (self, None) if count else (None, self)
        key = self, np.packbits(condition).tobytes()
        halves: tuple[LaneSet, LaneSet] | None = self.geometry.remembered.get(key)
        if halves is None:
            halves = self.subset(np.flatnonzero(condition)), self.subset(np.flatnonzero(~condition))
            self.geometry.remember(key, halves, self.size)
        return halves

    def positions_in(self, owner: LaneSet) -> Array:
        if owner is self.geometry.everyone:
            return self.index
        if owner is self.parent():
            return self.positions
        return np.searchsorted(owner.index, self.index)

    @cached_property
    def block(self) -> Array:
        return self.index // self.geometry.threads

    @cached_property
    def thread(self) -> Array:
        return self.index % self.geometry.threads

    def _run_number(self, size: int, per_block: int) -> Array:
        numbers: Array = self.block * per_block + self.thread // size
        return numbers

    @cached_property
    def group(self) -> Array:
        """Each lane's aligned group of 32, numbered through the batch."""
        return self._run_number(LANE_GROUP, self.geometry.groups_per_block)

    @cached_property
    def bit(self) -> Array:
        """Each lane's bit in a mask."""
        return np.uint32(1) << (self.thread % LANE_GROUP).astype(np.uint32)

    @cached_property
    def warp(self) -> Array:
        return self._run_number(self.geometry.warp_size, self.geometry.warps_per_block)

    @cached_property
    def by_block(self) -> Partition:
        return Partition.of(self.block)

    @cached_property
    def by_group(self) -> Partition:
        return Partition.of(self.group)

    @cached_property
    def by_warp(self) -> Partition:
        return Partition.of(self.warp)

    @cached_property
    def leaders(self) -> LaneSet:
        """The first of these lanes in each warp."""
        return self.subset(self.by_warp.starts)

    @cached_property
    def turns(self) -> list[LaneSet]:
        """The leaders, in sets with at most one warp of each block, in the order that they act."""
        starts = self.by_warp.starts
        number = self.thread[starts] // self.geometry.warp_size
        return [self.subset(starts[number == each]) for each in distinct(number)]


class Partition(NamedTuple):
    """Runs of lanes with equal keys."""

    keys: Array
    starts: Array
    sizes: Array

    @staticmethod
    def of(keys: Array) -> Partition:
        starts = run_starts(keys)
        return Partition(keys[starts], starts, np.diff(starts, append=len(keys)))

    def to_lanes(self, values: Array) -> Array:
        """Gives each lane the value of its run."""
        return values if len(values) == 1 else values.repeat(self.sizes)


class Held:
    """A value and the lanes that computed it. Subsets of them gather it only if they use it."""

    __slots__ = ("_narrowed", "lanes", "value")

    def __init__(self, value: Value, lanes: LaneSet) -> None:
        self.value = value
        self.lanes = lanes
        self._narrowed: tuple[LaneSet, Value] | None = None

    def on(self, lanes: LaneSet) -> Value:
        value = self.value
        if lanes is self.lanes or (type(value) is not Undefined and value.shape[-1] == 1):
            return value
        if self._narrowed is None or self._narrowed[0] is not lanes:
            self._narrowed = lanes, pick(value, lanes.positions_in(self.lanes))
        return self._narrowed[1]


class Cohort(NamedTuple):
    """Lanes that are at the same place, with their live values by register."""

    lanes: LaneSet
    values: dict[int, Held]

    def split(self, condition: Array) -> tuple[Cohort | None, Cohort | None]:
        yes, no = self.lanes.split(condition)
        if yes is None or no is None:
            return (self, None) if yes else (None, self)
        return Cohort(yes, self.values), Cohort(no, dict(self.values))


def unite(parts: Sequence[LaneSet]) -> tuple[LaneSet, list[Array]]:
    """The union of disjoint sets, and where each one's lanes are in it."""
    geometry, size = parts[0].geometry, sum(part.size for part in parts)
    parent = parts[0].parent()
    if size == geometry.everyone.size:
        return geometry.everyone, [part.index for part in parts]
    if parent and parent.size == size and all(part.parent() is parent for part in parts):
        return parent, [part.positions for part in parts]
    key = tuple(parts)
    union: tuple[LaneSet, list[Array]] | None = geometry.remembered.get(key)
    if union is None:
        lanes = LaneSet(geometry, np.sort(np.concatenate([p.index for p in parts]), kind="stable"))
        union = lanes, [part.positions_in(lanes) for part in parts]
        geometry.remember(key, union, size)
    return union


def interleave(values: Sequence[Value], places: Iterable[Array], lanes: int) -> Value:
    """One value from those of several sets of lanes."""

    def join(*arrays: Array) -> Array:
        first = arrays[0]
        if all(array.shape[-1] == 1 and array.tobytes() == first.tobytes() for array in arrays):
            return first
        joined = np.empty((*first.shape[:-1], lanes), first.dtype)
        for array, positions in zip(arrays, places, strict=True):
            if first.ndim == 1:  # Indexing through an ellipsis takes a slower path.
                joined[positions] = array
            else:
                joined[..., positions] = array
        return joined

    return rearrange(join, *values)


def merge(cohorts: Sequence[Cohort]) -> Cohort:
    """Joins cohorts that have reached the same basic block."""
    if len(cohorts) == 1:
        return cohorts[0]
    lanes, places = unite([cohort.lanes for cohort in cohorts])
    values = dict(cohorts[0].values)
    for register, held in values.items():
        if any(cohort.values[register] is not held for cohort in cohorts):
            parts = [cohort.values[register].on(cohort.lanes) for cohort in cohorts]
            values[register] = Held(interleave(parts, places, lanes.size), lanes)
    return Cohort(lanes, values)
