"""Cuts a kernel into the stages that a block's scheduler runs in turn.

A *collective* is one op that threads do together. A *region* is a run of basic blocks that a
thread, or a gang, goes through without regard to any other. A thread that is not running is in one
*row*, a mask of the block's threads, which says where it will go on.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import prod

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
from musair.flat.polling import polling_latches
from musair.native.planning.loops import Loop
from musair.native.planning.strides import GANG, UNIFORM, Strides
from musair.native.planning.values import Values
from musair.native.representation import is_scalar
from musair.runtime.image import Extents
from musair.upstream import func

# The interpreter does these for us.
HANDED_OVER = (ref.PrintOp, musa.MallocOp, musa.FreeOp)
# Copies and multiplies end as soon as they start, so there is nothing to wait for.
_WAITS = (ref.CommitOp, ref.DrainOp, ref.CopyCommitOp, ref.CopyWaitOp)
_FOR_THE_CHECKER = (musa.InBoundsOp, musa.NoOverlapOp, musa.EndLifetimeOp, func.ReturnOp)
WITHOUT_EFFECT = (*_WAITS, *_FOR_THE_CHECKER)
# A region is run by gangs unless their ways out would be this many times longer than its work.
_TOLERABLE_SPILLS = 8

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
    # Where gangs can start, and where single threads can. The rows of each are consecutive.
    gang_entries: list[BasicBlock] = field(default_factory=list)
    entries: list[BasicBlock] = field(default_factory=list)
    defined: set[int] = field(default_factory=set)
    touched: set[int] = field(default_factory=set)

    @property
    def is_empty(self) -> bool:
        """Then its threads are just moved to another row."""
        first, *rest = self.basic_blocks
        has_work = any(edge.arguments or edge.target is first for edge in first.edges)
        return not (rest or first.instructions or has_work or len(first.edges) > 1)


def _is_collective(instruction: Instruction) -> bool:
    return instruction.op.has_trait(Convergent) or instruction.op_class in HANDED_OVER


def _is_volatile_store(instruction: Instruction) -> bool:
    return isinstance(instruction.op, ref.StoreOp) and instruction.op.is_strong


def _uses(basic_block: BasicBlock) -> set[int]:
    instructions = [*basic_block.instructions, *filter(None, [basic_block.end])]
    passed = (register for edge in basic_block.edges for register in edge.arguments)
    return {*passed, *(register for instruction in instructions for register in instruction.inputs)}


class StagePlan:
    def __init__(self, flat: FlatFunction, block: Extents) -> None:
        self.flat = flat
        self.block = block
        self.threads = prod(block)
        self.values = Values(flat)
        self.strides = Strides(self.values, block)
        self._collectives: dict[BasicBlock, Collective] = {}
        # Basic blocks that are nothing but a branch on which a gang may split up.
        self.forks: set[BasicBlock] = set()
        # Lanes exchange values through volatile memory with no sync, as in the classic warp
        # reduction. So that they keep in step, each volatile store is a region of its own.
        self._volatile_stores: set[BasicBlock] = set()
        self.basic_blocks: list[BasicBlock] = []
        pieces = self._copy_basic_blocks()
        find_live_registers(self.basic_blocks, self.values.recomputed)
        self.loops = self._find_loops(pieces)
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

    def _pieces_of(self, original: BasicBlock) -> list[BasicBlock]:
        pieces = [BasicBlock(list(original.parameters) if original.index else [])]

        def add(piece: BasicBlock) -> None:
            pieces[-1].edges = [Edge(piece, [])]
            pieces.append(piece)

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
            else:
                pieces[-1].instructions.append(instruction)
        if original.end and original.edges and self.strides[original.end.operands[0]] != UNIFORM:
            add(fork := BasicBlock())
            self.forks.add(fork)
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
                inner = [loops[basic_block] for basic_block in members if basic_block in loops]
                loop.is_scheduled = any(each.polls for each in inner) or any(
                    each in self._collectives or each in self._volatile_stores for each in members
                )
                loop.choose_turn(self.values, is_innermost=not inner)
                loops[last] = loop
        return loops

    def _cut(self) -> list[Region | Collective]:
        apart = [loop for loop in self.loops.values() if loop.is_scheduled or loop.polls]
        starts = {index for o in apart for index in (o.header.index, o.latch.index + 1)}
        starts.update(store.index + after for store in self._volatile_stores for after in (0, 1))
        ends = {o.header: o.latch.index for o in self.loops.values() if not o.is_scheduled}
        stages: list[Region | Collective] = []
        loop_end, has_forked = -1, False
        for basic_block in self.basic_blocks:
            if basic_block in self._collectives:
                stages.append(self._collectives[basic_block])
                continue
            # A gang that has split up is put together again for a loop.
            regroups = has_forked and basic_block in ends and basic_block.index > loop_end
            region = stages[-1] if stages else None
            if not isinstance(region, Region) or basic_block.index in starts or regroups:
                stages.append(region := Region([]))
                has_forked = False
            region.basic_blocks.append(basic_block)
            has_forked |= basic_block in self.forks
            loop_end = max(loop_end, ends.get(basic_block, -1))
        return stages

    def _suits_gangs(self, region: Region) -> bool:
        """A thread that has or copies vectors of its own makes better use of the CPU's."""
        work = sum(len(basic_block.instructions) + 1 for basic_block in region.basic_blocks)
        spills = sum(
            len(s.live_in & region.touched) for s in region.basic_blocks if s in self.forks
        )
        copies = any(
            instruction.op_class is ref.CopyAsyncOp
            for basic_block in region.basic_blocks
            for instruction in basic_block.instructions
        )
        return (
            self.threads >= GANG
            and not copies
            and spills <= _TOLERABLE_SPILLS * work
            and all(is_scalar(self.flat.types[register]) for register in region.touched)
        )

    def _find_entries(self) -> None:
        incoming = incoming_edges(self.basic_blocks)
        yielding = {loop.header for loop in self.loops.values() if loop.turn}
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
                stage.touched |= _uses(basic_block)
                is_entered = any(source not in inside for source, _ in incoming[basic_block])
                if is_entered or not basic_block.index or basic_block in yielding:
                    stage.entries.append(basic_block)
            stage.touched |= stage.defined
            if self._suits_gangs(stage):
                stage.gang_entries = list(stage.entries)
                stage.entries += [
                    basic_block for basic_block in stage.basic_blocks if basic_block in self.forks
                ]
            for entry in stage.entries:
                self.rows[entry] = HELD + 1 + len(self.rows)
