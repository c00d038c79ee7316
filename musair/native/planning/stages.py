"""Cuts a kernel into the stages that a block's scheduler runs in turn.

A *collective* is one op that threads do together. A *region* is a run of basic blocks that a
thread, or a gang, goes through without regard to any other. A thread that is not running is in one
*row*, a mask of the block's threads, which says where it will go on.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, prod

from musair.dialects import musa, ref
from musair.dialects.traits import Convergent
from musair.flat.control_flow import (
    BasicBlock,
    Edge,
    Instruction,
    find_live_registers,
    incoming_edges,
)
from musair.flat.functions import FlatFunction
from musair.flat.polling import polling_latches, sweeps
from musair.native.ops.table import WITHOUT_EFFECT
from musair.native.planning.hoisting import hoist_limits
from musair.native.planning.lockstep import common_registers
from musair.native.planning.loops import Loop
from musair.native.planning.strides import Strides
from musair.native.planning.values import Values
from musair.native.planning.walks import ArrayWalk
from musair.runtime.image import Extents

# The interpreter does these for us.
HANDED_OVER = (ref.PrintOp, musa.MallocOp, musa.FreeOp)
# LLVM's time grows faster than a function's length, so a region ends after so many ops if it can.
_LONG_REGION = 500
# An access to memory makes as much code as so many other ops.
_ACCESS_WEIGHT = 8
# With more work than this for each gather, vectors pay.
_OPS_PER_GATHER = 6
# How many threads run as the lanes of one vector, if the rows of a block are a multiple of that.
_WIDE_GANG, NARROW_GANG = 16, 8
# Code that runs no more often than this is not worth optimizing.
FEW_RUNS = 1 << 14

# Rows of the table of lanes: those that have ended, and those whose warp waits for a barrier.
EXITED, HELD = 0, 1


@dataclass(eq=False)
class Collective:
    """`original` is the index of its basic block in the kernel's `FlatFunction`."""

    basic_block: BasicBlock
    original: int

    @property
    def instruction(self) -> Instruction:
        return self.basic_block.instructions[0]


@dataclass(eq=False)
class Region:
    basic_blocks: list[BasicBlock]
    # Where threads can start. Their rows are consecutive.
    entries: list[BasicBlock] = field(default_factory=list)
    has_gangs: bool = False
    # It only computes common values, so it is run once for all its threads.
    is_common: bool = False
    # By their bodies.
    walks: dict[BasicBlock, ArrayWalk] = field(default_factory=dict)
    defined: set[int] = field(default_factory=set)
    touched: set[int] = field(default_factory=set)
    used_in_loops: set[int] = field(default_factory=set)

    @property
    def is_empty(self) -> bool:
        """Then its threads are just moved to another row."""
        first, *rest = self.basic_blocks
        has_work = any(edge.arguments or edge.target is first for edge in first.edges)
        return not (rest or first.instructions or has_work or len(first.edges) > 1)


def _gang_for(block: Extents) -> int:
    width, *rest = block
    fits = width % _WIDE_GANG == 0 or (rest == [1, 1] and width > _WIDE_GANG)
    return _WIDE_GANG if fits else NARROW_GANG


def _is_collective(instruction: Instruction) -> bool:
    return instruction.op.has_trait(Convergent) or instruction.op_class in HANDED_OVER


def _is_volatile_store(instruction: Instruction) -> bool:
    return isinstance(instruction.op, ref.StoreOp) and instruction.op.is_strong


def _weight(instruction: Instruction) -> int:
    return _ACCESS_WEIGHT if instruction.origins else 1


def _uses(basic_block: BasicBlock) -> set[int]:
    instructions = [*basic_block.instructions, *filter(None, [basic_block.end])]
    passed = (register for edge in basic_block.edges for register in edge.arguments)
    return {*passed, *(register for instruction in instructions for register in instruction.inputs)}


class StagePlan:
    def __init__(self, flat: FlatFunction, block: Extents, blocks: float) -> None:
        """It is expected to run this many `blocks`."""
        self.flat = flat = hoist_limits(flat)
        self.block = block
        self.threads = prod(block)
        self.values = Values(flat)
        self.gang = _gang_for(block)
        self._collectives: dict[BasicBlock, Collective] = {}
        # Lanes exchange values through volatile memory with no sync, as in the classic warp
        # reduction. So that they keep in step, each volatile store is a region of its own.
        self._volatile_stores: set[BasicBlock] = set()
        self.basic_blocks: list[BasicBlock] = []
        pieces = self._copy_basic_blocks()
        # The first piece of each basic block of `flat`, and the index there of each piece.
        self.heads = [own[0] for own in pieces]
        self.originals = {piece: index for index, own in enumerate(pieces) for piece in own}
        find_live_registers(self.basic_blocks, self.values.recomputed)
        self.incoming = incoming_edges(self.basic_blocks)
        self.loops = self._find_loops(pieces)
        self.length = sum(1 + len(each.instructions) for each in self.basic_blocks)
        # How often a block runs the mean op.
        self._runs = self.steps(lambda loop: loop.trips or inf) / self.length
        # Then the code is made to compile fast, and not to run fast.
        self.is_quick = self.has_few_runs(blocks)
        placed = [(each.original, each.instruction) for each in self.collectives]
        self.common = (
            set()
            if self.is_quick
            else common_registers(self.values, block, self.loops.values(), placed)
        )
        self.stages = self._cut()
        self.rows: dict[BasicBlock, int] = {}
        self._find_entries()
        first = HELD + 1 + len(self.rows)
        # Where the threads are that have yielded at the top of a loop.
        self.yield_rows = {
            loop: row
            for row, loop in enumerate(filter(lambda o: o.turn, self.loops.values()), first)
        }
        self.row_count = first + len(self.yield_rows)
        waits = any(
            collective.instruction.op_class is ref.PhaseWaitOp for collective in self.collectives
        )
        self.holds_warps = waits or bool(self.yield_rows)
        stored = {register for at in self.rows for register in (*at.live_in, *at.parameters)}
        stored.update(
            register
            for collective in self.collectives
            for register in collective.instruction.results
        )
        self.stored = sorted(stored)

    @property
    def collectives(self) -> list[Collective]:
        return list(self._collectives.values())

    def has_few_runs(self, blocks: float) -> bool:
        return blocks * self._runs <= FEW_RUNS

    @cached_property
    def strides(self) -> Strides:
        return Strides(self.values, self.block, self.gang)

    def rows_after(self, region: Region) -> list[int]:
        """Those that its threads can join."""
        inside, rows = set(region.basic_blocks), set[int]()
        for basic_block in inside:
            rows.update(self.rows[s] for s in basic_block.successors() if s not in inside)
            if not basic_block.edges:
                rows.add(EXITED)
            elif (loop := self.loops.get(basic_block)) in self.yield_rows:
                rows.add(self.yield_rows[loop])
        return sorted(rows)

    def steps(self, trips: Callable[[Loop], float]) -> float:
        """The most ops that a block's threads execute, if no loop goes round more than `trips`."""
        steps: list[float] = [1 + len(each.instructions) for each in self.basic_blocks]
        for loop in self.loops.values():
            for each in loop.basic_blocks:
                steps[each.index] *= trips(loop)
        return self.threads * sum(steps)

    def mostly_gathers(self, loop: Loop) -> bool:
        """In lists of unequal length. A gang would fetch lane by lane too, and for idle ones."""

        def is_irregular(instruction: Instruction, at: BasicBlock) -> bool:
            return self.strides.seen(instruction.operands[0], self.originals[at]).delta is None

        forks = [is_irregular(at.end, at) for at in loop.basic_blocks if at.end]
        gathers = sum(
            each.op_class is ref.LoadOp and is_irregular(each, at)
            for at in loop.basic_blocks
            for each in at.instructions
        )
        length = sum(len(each.instructions) for each in loop.basic_blocks)
        return forks == [True] and gathers > 1 and length <= _OPS_PER_GATHER * gathers

    def _outermost_loops(self) -> list[Loop]:
        """Among those that lie in one region."""
        loops = [loop for loop in self.loops.values() if not loop.is_scheduled]
        inner = {each for loop in loops for each in loop.basic_blocks[:-1]}
        return [loop for loop in loops if loop.latch not in inner]

    def _pieces_of(self, original: BasicBlock) -> list[BasicBlock]:
        pieces = [BasicBlock(list(original.parameters) if original.index else [])]

        def add(piece: BasicBlock) -> None:
            pieces[-1].edges = [Edge(piece, [])]
            pieces.append(piece)

        weight = 0
        for instruction in original.instructions:
            is_recomputed = instruction.results and instruction.results[0] in self.values.recomputed
            if is_recomputed or instruction.op_class in WITHOUT_EFFECT:
                continue
            instruction = replace(
                instruction, origins=list(map(self.values.origin, instruction.origins))
            )
            if original.is_blocking:
                pieces[0].instructions, pieces[0].is_blocking = [instruction], True
                self._collectives[pieces[0]] = Collective(pieces[0], original.index)
            elif _is_collective(instruction):
                add(collective := BasicBlock(instructions=[instruction]))
                self._collectives[collective] = Collective(collective, original.index)
                add(BasicBlock())
            elif _is_volatile_store(instruction):
                add(store := BasicBlock(instructions=[instruction]))
                self._volatile_stores.add(store)
                add(BasicBlock())
            elif (weight := weight + _weight(instruction)) <= _LONG_REGION + _ACCESS_WEIGHT:
                pieces[-1].instructions.append(instruction)
            else:
                add(BasicBlock(instructions=[instruction]))
                weight = _weight(instruction)
        pieces[-1].end = original.end
        return pieces

    def _copy_basic_blocks(self) -> list[list[BasicBlock]]:
        pieces = [self._pieces_of(original) for original in self.flat.basic_blocks]
        for original, own in zip(self.flat.basic_blocks, pieces, strict=True):
            own[-1].edges = [Edge(pieces[e.target.index][0], e.arguments) for e in original.edges]
            self.basic_blocks += own
        for index, basic_block in enumerate(self.basic_blocks):
            basic_block.index = index
        return pieces

    def _find_loops(self, pieces: list[list[BasicBlock]]) -> dict[BasicBlock, Loop]:
        """By latch, inner ones first."""
        loops: dict[BasicBlock, Loop] = {}
        polling = polling_latches(self.flat)
        for latch in self.flat.basic_blocks:
            if latch.loop:
                first, last = pieces[latch.loop[0]][0], pieces[latch.index][-1]
                members = self.basic_blocks[first.index : last.index + 1]
                loop = Loop(members, latch.loop[0], latch in polling)
                loop.sweeps = loop.polls and sweeps(self.flat, latch)
                inner = [loops[basic_block] for basic_block in members if basic_block in loops]
                loop.is_scheduled = any(each.polls for each in inner) or any(
                    each in self._collectives or each in self._volatile_stores for each in members
                )
                loop.choose_turn(self.values, is_innermost=not inner)
                loops[last] = loop
        return loops

    def _cut(self) -> list[Region | Collective]:
        apart = [loop for loop in self.loops.values() if loop.is_scheduled or loop.polls]
        if not self.is_quick:
            # Their threads run one by one. Gangs can then do what comes before and after.
            apart += filter(self.mostly_gathers, self._outermost_loops())
        starts = {index for o in apart for index in (o.header.index, o.latch.index + 1)}
        starts.update(store.index + after for store in self._volatile_stores for after in (0, 1))
        ends = {o.header: o.latch.index for o in self.loops.values() if not o.is_scheduled}
        stages: list[Region | Collective] = []
        loop_end, length = -1, 0
        for basic_block in self.basic_blocks:
            if basic_block in self._collectives:
                stages.append(self._collectives[basic_block])
                continue
            is_long = length >= _LONG_REGION and basic_block.index > loop_end
            region = stages[-1] if stages else None
            if not isinstance(region, Region) or basic_block.index in starts or is_long:
                stages.append(region := Region([]))
                length = 0
            region.basic_blocks.append(basic_block)
            length += 1 + sum(map(_weight, basic_block.instructions))
            loop_end = max(loop_end, ends.get(basic_block, -1))
        return stages

    def _find_entries(self) -> None:
        yielding = {loop.header for loop in self.loops.values() if loop.turn}
        looping = {s for o in self.loops.values() if not o.is_scheduled for s in o.basic_blocks}
        for stage in self.stages:
            if isinstance(stage, Collective):
                self.rows[stage.basic_block] = HELD + 1 + len(self.rows)
                continue
            inside = set(stage.basic_blocks)
            for basic_block in stage.basic_blocks:
                stage.defined.update(
                    basic_block.parameters,
                    *(instruction.results for instruction in basic_block.instructions),
                )
                stage.touched |= (uses := _uses(basic_block))
                if basic_block in looping:
                    stage.used_in_loops |= uses
                is_entered = any(source not in inside for source, _ in self.incoming[basic_block])
                if is_entered or not basic_block.index or basic_block in yielding:
                    stage.entries.append(basic_block)
            stage.touched |= stage.defined
            for entry in stage.entries:
                self.rows[entry] = HELD + 1 + len(self.rows)
