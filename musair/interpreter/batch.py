"""The state of some blocks that run together, as op semantics see it."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from musair.diagnostics import Actor, Position
from musair.interpreter.context import Context
from musair.interpreter.grid import Grid
from musair.interpreter.lanes import Geometry, LaneSet
from musair.interpreter.observer import Observer
from musair.interpreter.phases import Phases
from musair.runtime.arrays import Array, Runs, as_bytes
from musair.runtime.image import unravel
from musair.runtime.memory import Allocation
from musair.support.progress import ProgressBar

# Why a whole warp may be kept from running.
WAITING, YIELDED, OUT_OF_TURN = 1, 2, 4


class Batch(Context):
    """`lanes` are those that are executing `instruction`.

    What a batch owns refers back to it weakly, so its memory never waits for the cycle collector.
    """

    def __init__(self, grid: Grid, geometry: Geometry, first_block: int) -> None:
        super().__init__(grid.launch.runtime)
        self.instruction = grid.launch.kernel.entry
        self.grid = grid
        self.launch = grid.launch
        self.geometry = geometry
        self.first_block = first_block
        self.lanes = geometry.everyone
        self.buffers = grid.plan.instantiate(geometry.blocks, tracks_undefined=self.check)
        self.observers: list[Observer] = []
        self.is_holding = self.has_exits = False
        # Events since the scheduler last looked.
        self.lanes_exited = self.phases_ended = self.holds_lifted = False
        self.swaps_won = self.swaps_lost = 0
        # Those that are yet to be counted, since most kernels never ask who is alive.
        self._exits: list[LaneSet] = []

    # A small launch should pay only for the state that its kernel uses.

    @cached_property
    def phases(self) -> Phases:
        return Phases(weakref.proxy(self))

    @cached_property
    def holds(self) -> Array:
        """For each warp, the reasons why it is kept from running."""
        return np.zeros(self.geometry.blocks * self.geometry.warps_per_block, np.int8)

    @cached_property
    def synced_elsewhere(self) -> Array:
        """Lanes that met the others of their warp sync at another op."""
        return np.zeros(self.geometry.everyone.size, bool)

    @cached_property
    def _alive(self) -> tuple[Array, Array]:
        everyone = self.geometry.everyone
        in_group = np.bitwise_or.reduceat(everyone.bit, everyone.by_group.starts)
        return np.full(self.geometry.blocks, self.geometry.threads), in_group

    def _count_exits(self) -> tuple[Array, Array]:
        in_block, in_group = self._alive
        while self._exits:
            lanes = self._exits.pop()
            in_block[lanes.by_block.keys] -= lanes.by_block.sizes
            groups = lanes.by_group
            in_group[groups.keys] ^= np.bitwise_or.reduceat(lanes.bit, groups.starts)
        return in_block, in_group

    @property
    def alive_in_block(self) -> Array:
        return self._count_exits()[0]

    @property
    def alive_in_group(self) -> Array:
        """For each group of 32, the mask of the lanes that exist and have not exited."""
        return self._count_exits()[1]

    def exit(self, lanes: LaneSet) -> None:
        self._exits.append(lanes)
        self.has_exits = self.lanes_exited = True

    def hold(self, warps: Array, reason: int) -> None:
        self.holds[warps] |= reason
        self.is_holding = True

    def lift(self, warps: Array, reason: int) -> None:
        if self.is_holding:
            self.holds[warps] &= ~reason
            self.is_holding, self.holds_lifted = bool(self.holds.any()), True

    def note_write(self, runs: Runs, buffer: Allocation, items: Array) -> None:
        """Called before the write."""
        if (
            not self.grid.compares_writes
            or (as_bytes(runs.read(buffer.data)) != as_bytes(items)).any()
        ):
            self.grid.note_change()

    def settle_buffers(self) -> None:
        for buffer in self.buffers.values():
            buffer.settle()

    def release(self) -> None:
        """Frees most of its memory before the next batch takes its own."""
        del self.buffers, self.observers

    def actor_at(self, block: int, thread: int | None, position: Position | None) -> Actor:
        """`block` is counted through the whole grid."""
        launch = self.launch
        place = None if thread is None else unravel(thread, launch.block)
        return Actor(launch.kernel.name, unravel(block, launch.grid), place, position)

    def actor(self, position: int) -> Actor:
        block, thread = divmod(int(self.lanes.index[position]), self.geometry.threads)
        return self.actor_at(self.first_block + block, thread, self.instruction.position)

    @contextmanager
    def naming(self, lanes: LaneSet) -> Iterator[None]:
        """Makes a fault's thread one of `lanes`. The op may go on afterwards, with its own."""
        executing, self.lanes = self.lanes, lanes
        yield
        self.lanes = executing

    def running(self) -> str:
        return f"kernel '{self.launch.kernel.name}'"


class ShownBatch(Batch):
    """It keeps the launch's progress bar alive, however long its own blocks take."""

    def __init__(self, grid: Grid, geometry: Geometry, first_block: int, bar: ProgressBar) -> None:
        super().__init__(grid, geometry, first_block)
        self._bar = bar

    def check_time(self) -> None:
        self._bar.advance(0)
        super().check_time()
