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
from musair.interpreter.affine import Affine, DTypes, Term, affine, contracted, expanded
from musair.interpreter.values import Value, pick, rearrange
from musair.runtime.arrays import Array, distinct

# How many lanes the remembered splits and unions may hold in all.
_REMEMBERED_LANES = 1 << 21
# An op that has made this many new things in a row depends on data. To keep more of them would
# only push the working set out of the cache.
_MOST_MISSES = 16
# A search takes about as long for one lane as a table does for this many.
_LANES_PER_SEARCH = 24


def run_starts(keys: Array) -> Array:
    """Where each run of equal keys begins."""
    is_first = np.empty(len(keys), bool)
    is_first[:1] = True
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return is_first.nonzero()[0]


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
        self._misses: dict[object, int] = {}
        self.everyone.is_kept = True

    def recall(self, site: object, key: object) -> Any:
        """What was remembered, or None. `site` stands for the op that asks."""
        if (found := self.remembered.get(key)) is not None:
            self._misses[site] = 0
        return found

    def offer(self, site: object, key: object, result: Any, lanes: int) -> bool:
        """Remembers what could not be recalled, if that seems worthwhile, and says whether."""
        self._misses[site] = misses = self._misses.get(site, 0) + 1
        if misses <= _MOST_MISSES:
            self.remember(key, result, lanes)
        return misses <= _MOST_MISSES

    @property
    def held_lanes(self) -> int:
        """A measure of the memory that its sets take."""
        return self.everyone.size + self._remembered_lanes

    def remember(self, key: object, result: Any, lanes: int) -> None:
        self._remembered_lanes += lanes + 1024
        if self._remembered_lanes > _REMEMBERED_LANES:
            self.remembered.clear()
            self._misses.clear()
            self._remembered_lanes = 0
        self.remembered[key] = result


class LaneSet:
    """`index` is sorted. Only the set of a masked access has a lane more than once.

    It `is_kept` if its geometry has it, so that what is made from it is worth keeping too.
    """

    def __init__(self, geometry: Geometry, index: Array, parent: LaneSet | None = None) -> None:
        self.geometry = geometry
        self.index = index
        self.size = len(index)
        self.parent = weakref.ref(parent) if parent else lambda: None
        self.positions = index
        self.is_kept = False
        self.tables: dict[object, Any] = {}

    def subset(self, positions: Array) -> LaneSet:
        # Positions are always in range, and `take` is quicker in a mode that does not check.
        child = LaneSet(self.geometry, self.index.take(positions, mode="wrap"), self)
        child.positions = positions
        return child

    def split(self, condition: Array, site: object = None) -> tuple[LaneSet | None, LaneSet | None]:
        """The lanes where `condition` is true, and the others. None is an empty set."""
        count = np.count_nonzero(condition)
        if count in (0, len(condition)):
            return (self, None) if count else (None, self)
        if not self.is_kept:
            return self._halves(condition)
        key = self, np.packbits(condition).tobytes()
        halves: tuple[LaneSet, LaneSet] | None = self.geometry.recall(site, key)
        if halves is None:
            yes, no = halves = self._halves(condition)
            yes.is_kept = no.is_kept = self.geometry.offer(site, key, halves, self.size)
        return halves

    def half(self, condition: Array, site: object, *, when: bool) -> LaneSet:
        """One result of `split`, for lanes that do not all agree."""
        if not self.is_kept:
            return self.subset((condition if when else ~condition).nonzero()[0])
        half = self.split(condition, site)[not when]
        assert half is not None
        return half

    def _halves(self, condition: Array) -> tuple[LaneSet, LaneSet]:
        return self.subset(condition.nonzero()[0]), self.subset((~condition).nonzero()[0])

    def positions_in(self, owner: LaneSet) -> Array:
        if owner is self.geometry.everyone:
            return self.index
        if owner is (parent := self.parent()):
            return self.positions
        if parent and owner is parent.parent():
            return parent.positions.take(self.positions)
        if self.size * _LANES_PER_SEARCH < owner.size:
            return owner.index.searchsorted(self.index)
        ranks: Array = owner._ranks.take(self.index - owner.index[0])
        return ranks

    @cached_property
    def _ranks(self) -> Array:
        """The position of each of these lanes, by its distance from the first."""
        distances = self.index - self.index.item(0)
        ranks = np.empty(distances.item(-1) + 1, np.int64)
        ranks[distances] = np.arange(self.size)
        return ranks

    @cached_property
    def block(self) -> Array:
        return self.index // self.geometry.threads

    @cached_property
    def thread(self) -> Array:
        thread: Array = self.index - self.block * self.geometry.threads
        return thread

    def _run_number(self, size: int, per_block: int) -> Array:
        if self.geometry.threads % size == 0:
            return self.index // size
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
        geometry = self.geometry
        if self is geometry.everyone:
            keys = np.arange(geometry.blocks)
            return Partition(keys, keys * geometry.threads, np.full(len(keys), geometry.threads))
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
        sizes = np.empty_like(starts)
        sizes[:-1], sizes[-1:] = starts[1:], len(keys)
        return Partition(keys.take(starts), starts, sizes - starts)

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
        value, owner = self.value, self.lanes
        if lanes is owner or isinstance(value, int):
            return value
        if type(value) is np.ndarray and value.shape[-1] == 1:
            return value
        if self._narrowed is not None:
            if self._narrowed[0] is lanes:
                return self._narrowed[1]
            if self._narrowed[0] is lanes.parent() and not isinstance(self._narrowed[1], int):
                owner, value = self._narrowed
        self._narrowed = lanes, _narrowed(value, owner, lanes)
        return self._narrowed[1]


def _narrowed(value: Value, owner: LaneSet, lanes: LaneSet) -> Value:
    if type(value) is not Affine:
        return pick(value, lanes.positions_in(owner))
    whole, geometry = value.term, lanes.geometry
    if lanes.size == 1:
        return whole.values.item(lanes.positions_in(owner).item()) * value.scale + value.offset
    is_kept = whole.is_kept and lanes.is_kept
    if not is_kept or (term := geometry.remembered.get((whole, lanes))) is None:
        term = Term(
            whole.values.take(lanes.positions_in(owner), mode="wrap"), whole.low, whole.high
        )
        term.whole = (whole, owner.index) if whole.is_kept else whole.whole
        if is_kept:
            term.tighten().is_kept = True
            geometry.remember((whole, lanes), term, lanes.size)
    return affine(term, value.scale, value.offset)


class Cohort(NamedTuple):
    """Lanes that are at the same place, with their live values by register."""

    lanes: LaneSet
    values: dict[int, Held]

    def split(self, condition: Array) -> tuple[Cohort | None, Cohort | None]:
        yes, no = self.lanes.split(condition)
        if yes is None or no is None:
            return (self, None) if yes else (None, self)
        return Cohort(yes, self.values), Cohort(no, dict(self.values))

    def apart_from(self, other: Cohort) -> Cohort:
        """With only its own lanes' part of each value that it does not share with `other`."""
        lanes, values = self
        for register, held in values.items():
            if held is not other.values[register] and held.lanes is not lanes:
                values[register] = Held(held.on(lanes), lanes)
        return self


def unite(
    parts: Sequence[LaneSet], supersets: Iterable[LaneSet] = (), *, with_places: bool = True
) -> tuple[LaneSet, list[Array]]:
    """The union of disjoint sets, and where each one's lanes are in it.

    It may well be one of `supersets`, each of which has all their lanes.
    """
    geometry, size = parts[0].geometry, sum(part.size for part in parts)
    parent = parts[0].parent()
    if size == geometry.everyone.size:
        return geometry.everyone, [part.index for part in parts]
    if parent and parent.size == size and all(part.parent() is parent for part in parts):
        return parent, [part.positions for part in parts]
    key = tuple(parts)
    union: tuple[LaneSet, list[Array]] | None = geometry.remembered.get(key)
    if union is None:
        lanes = next((each for each in supersets if each.size == size), None) or _union(parts)
        is_kept = all(part.is_kept for part in parts)
        union = lanes, [part.positions_in(lanes) for part in parts if with_places or is_kept]
        if is_kept:
            lanes.is_kept = True
            geometry.remember(key, union, size)
    return union


def _union(parts: Sequence[LaneSet]) -> LaneSet:
    geometry = parts[0].geometry
    is_member = np.zeros(geometry.everyone.size, bool)
    for part in parts:
        is_member[part.index] = True
    return LaneSet(geometry, is_member.nonzero()[0])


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


def merge(cohorts: Sequence[Cohort], dtypes: DTypes) -> Cohort:
    """Joins cohorts that have reached the same basic block."""
    if len(cohorts) == 1:
        return cohorts[0]
    values = dict(cohorts[0].values)
    differing = {
        register
        for cohort in cohorts[1:]
        for register, held in values.items()
        if cohort.values[register] is not held
    }
    supersets = (held.lanes for register, held in values.items() if register not in differing)
    lanes, places = unite([each.lanes for each in cohorts], supersets, with_places=bool(differing))
    for register in differing:
        parts = [cohort.values[register].on(cohort.lanes) for cohort in cohorts]
        if all(isinstance(part, int) and part == parts[0] for part in parts):
            value = parts[0]
        else:
            dtype = dtypes[register]
            value = interleave([expanded(part, dtype) for part in parts], places, lanes.size)
        values[register] = Held(value if dtypes[register] is None else contracted(value), lanes)
    return Cohort(lanes, values)
