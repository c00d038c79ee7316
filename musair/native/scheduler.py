"""A kernel's entry point: it claims blocks, and sweeps over the stages of each until it ends."""

from functools import partial, reduce
from operator import or_

from musair.dialects import ref
from musair.flat.control_flow import BasicBlock
from musair.hardware.targets import LANE_GROUP
from musair.native.collectives import COLLECTIVES, CollectiveSite
from musair.native.collectives.meetings import sync_across_ops
from musair.native.layout import (
    NO_INSTRUCTION,
    FrameField,
    FrameLayout,
    LaunchField,
    Report,
    Status,
)
from musair.native.llvm import I8, I64, Module, Value
from musair.native.planning.loops import Loop
from musair.native.planning.stages import EXITED, HELD, Collective, Region
from musair.native.regions import leave_if_stopped, note_loop, write_region
from musair.native.representation import store
from musair.native.scope import FunctionScope, Thread
from musair.native.views import find_record

# A block pauses when its warps have yielded this often to one another.
_ROUNDS_PER_TURN = 32


class _Sweep:
    """Stages run in the interpreter's order, so threads reconverge just as they do there."""

    def __init__(self, scope: FunctionScope) -> None:
        self._scope, self._code, self._plan = scope, scope.code, scope.plan
        self._has_moved = self._code.variable(scope.flag(False))
        self._rounds = self._code.variable(_ROUNDS_PER_TURN)
        self._labels: dict[BasicBlock, str] = {}
        loops = self._plan.loops.values()
        self._turns = {o: self._code.variable(o.turn or 0) for o in loops if o.is_scheduled}

    def write(self) -> None:
        scope, code, again = self._scope, self._code, self._code.label()
        code.place(again)
        self._has_moved.set(False)
        for stage in self._plan.stages:
            if isinstance(stage, Collective):
                self._write_collective(stage)
            else:
                self._write_region(stage)
        with code.when(scope.mask(EXITED).equals(-1).all(), likely=True):
            code.give(Status.DONE)
        with code.when(self._has_moved.get()):
            code.jump(again)
        syncs = [
            CollectiveSite(scope, s)
            for s in self._plan.collectives
            if s.instruction.op_class is ref.WarpSyncOp
        ]
        if len(syncs) > 1:
            with code.when(sync_across_ops(scope, syncs)):
                code.jump(again)
        if self._plan.yield_rows:
            self._next_round(again)
        code.give(Status.STUCK)

    def _runnable(self, basic_block: BasicBlock) -> Value:
        mask = self._scope.mask(self._plan.rows[basic_block])
        return mask & ~self._scope.mask(HELD) if self._plan.holds_warps else mask

    def _any_runnable(self, basic_blocks: list[BasicBlock]) -> Value:
        return reduce(or_, map(self._runnable, basic_blocks)).differs(0).any()

    def _begin(self, basic_block: BasicBlock) -> None:
        self._labels[basic_block] = self._code.label()
        self._code.place(self._labels[basic_block])

    def _write_collective(self, collective: Collective) -> None:
        scope, row, op_class = (
            self._scope,
            self._plan.rows[collective.basic_block],
            collective.instruction.op_class,
        )
        self._begin(collective.basic_block)
        before = scope.mask(row)
        here = (
            before if collective.basic_block.is_blocking else self._runnable(collective.basic_block)
        )
        with self._code.when(here.differs(0).any()):
            inlining = "alwaysinline" if op_class is ref.BarrierOp else "noinline"
            scope.call(
                ("collective", row),
                lambda s: COLLECTIVES[op_class](CollectiveSite(s, collective)),
                attributes=inlining,
            )
            self._has_moved.set(self._has_moved.get() | scope.mask(row).differs(before).any())

    def _write_region(self, region: Region) -> None:
        scope, plan, first = self._scope, self._plan, region.basic_blocks[0]
        self._begin(first)
        with self._code.when(self._any_runnable(region.entries)):
            self._has_moved.set(True)
            if region.is_empty:
                target = plan.rows[first.edges[0].target] if first.edges else EXITED
                scope.move_mask(plan.rows[first], target, self._runnable(first))
            else:
                scope.call(
                    ("region", plan.rows[region.entries[0]]), partial(write_region, region=region)
                )
            for loop in filter(None, map(plan.loops.get, region.basic_blocks)):
                if loop.is_scheduled:
                    self._go_round(loop)
                elif loop.turn:
                    self._set_holds(loop, held=True)

    def _go_round(self, loop: Loop) -> None:
        scope, plan = self._scope, self._plan
        leave_if_stopped(scope, loop)
        self._turns[loop].set(left := self._turns[loop].get() - 1)
        with self._code.when(left > 0):
            self._code.jump(self._labels[loop.header])
        self._turns[loop].set(loop.turn or 0)
        scope.move_mask(plan.rows[loop.header], plan.yield_rows[loop], self._runnable(loop.header))
        self._set_holds(loop, held=True)

    def _set_holds(self, loop: Loop, *, held: bool) -> None:
        """For the warps with a lane that has yielded in the loop."""
        scope, size = self._scope, self._scope.layout.warp_size
        with self._code.loop(self._plan.threads, size) as start:
            lanes = scope.lanes(self._plan.yield_rows[loop], start, size)
            with self._code.when(lanes.differs(0)):
                note_loop(scope, loop)
                scope.row(HELD).at(start >> 3).store(
                    self._code.constant(lanes.type, -1 if held else 0)
                )

    def _next_round(self, again: str) -> None:
        scope, code, rounds = self._scope, self._code, self._rounds
        has_yielded = {
            loop: scope.mask(row).differs(0).any() for loop, row in self._plan.yield_rows.items()
        }
        with code.when(reduce(or_, has_yielded.values())):
            # Python decides if the block waits in vain, so it is shown who has yielded.
            with code.when(rounds.get() <= 0):
                code.give(Status.PAUSED)
            for loop, row in self._plan.yield_rows.items():
                cost = code.word(1 if loop.polls else _ROUNDS_PER_TURN)
                rounds.set(rounds.get() - has_yielded[loop].select(cost, 0))
                self._set_holds(loop, held=False)
                scope.move_mask(row, self._plan.rows[loop.header], scope.mask(row))
            code.jump(again)


def _start_block(scope: FunctionScope, block: Value) -> None:
    code, layout, plan = scope.code, scope.layout, scope.plan
    scope.field(FrameField.BLOCK).store(block)
    for axis in range(2):
        extent = scope.read(LaunchField(LaunchField.GRID_X + axis))
        scope.field(FrameField(FrameField.BLOCK_X + axis)).store(block % extent)
        block //= extent
    scope.field(FrameField.BLOCK_Z).store(block)
    size = scope.read(LaunchField.DYNAMIC_BYTES) + (layout.frame_bytes - layout.rows)
    code.clear(scope.row(0), size)
    existing = ((1 << plan.threads) - 1).to_bytes(layout.row_bytes, "little")
    scope.row(plan.rows[plan.basic_blocks[0]]).store(everyone := code.vector(I8, existing))
    scope.row(EXITED).store(~everyone)
    scope.field(FrameField.INSTRUCTION).store(NO_INSTRUCTION)
    scope.field(FrameField.IS_RUNNING).store(1)


def _claim_blocks(scope: FunctionScope) -> None:
    count, counter = scope.read(LaunchField.BLOCKS_PER_CLAIM), scope.field(LaunchField.NEXT_BLOCK)
    first = scope.code.compute(I64, f"atomicrmw add {counter}, {count} monotonic")
    end = (first + count).intrinsic("smin", scope.read(LaunchField.BLOCKS))
    with scope.code.when(first >= end):
        scope.code.give(Status.DONE)
    scope.field(FrameField.NEXT_BLOCK).store(first)
    scope.field(FrameField.END_BLOCK).store(end)


def _write_entry(scope: FunctionScope) -> None:
    code = scope.code
    # The tables stay as they are until this function returns.
    for register, offset in scope.layout.records.items():
        scope.frame.at(offset).store(find_record(scope, scope.invariant(register)))
    with code.repeat(lambda: ~scope.is_asked(LaunchField.MUST_STOP)):
        with code.when(scope.read(FrameField.IS_RUNNING).equals(0)):
            with code.when(scope.is_asked(LaunchField.MUST_PAUSE)):
                code.give(Status.PAUSED)
            with code.when(scope.read(FrameField.NEXT_BLOCK) >= scope.read(FrameField.END_BLOCK)):
                _claim_blocks(scope)
            block = scope.read(FrameField.NEXT_BLOCK)
            scope.field(FrameField.NEXT_BLOCK).store(block + 1)
            _start_block(scope, block)
        scope.call(("block",), lambda callee: _Sweep(callee).write())
        scope.field(FrameField.IS_RUNNING).store(0)
    code.give(Status.STOPPED)


def write_kernel(layout: FrameLayout) -> Module:
    module = Module("run")
    FunctionScope.define(layout, module, ("run",), _write_entry)
    return module


def _write_reports(scope: FunctionScope) -> None:
    layout = scope.layout
    for collective in scope.plan.collectives:
        offsets = Report(collective.instruction, scope.plan.flat.types).offsets
        with (
            CollectiveSite(scope, collective).each_run(LANE_GROUP) as (start, lanes),
            scope.code.each_bit(lanes) as lane,
        ):
            thread = Thread(scope, start + lane)
            report = scope.frame.at(thread.number * layout.report_bytes + layout.reports)
            for place, offset in offsets.items():
                store(report.at(offset), thread[collective.instruction.inputs[place]])


def write_reporter(layout: FrameLayout) -> Module:
    """A function that writes the report of each thread at a collective. Few runs need it."""
    module = Module("report")
    FunctionScope.define(layout, module, ("report",), _write_reports)
    return module
