"""The functions that take a block's threads through a region: first by gangs, then one by one."""

from collections.abc import Callable

from musair.flat.control_flow import BasicBlock, Edge
from musair.hardware.targets import LANE_GROUP
from musair.native.gangs import Gang
from musair.native.layout import NO_INSTRUCTION, FrameField, LaunchField, Status
from musair.native.llvm import I8, I32, Value
from musair.native.planning.loops import Loop
from musair.native.planning.stages import EXITED, HELD, Region
from musair.native.planning.strides import GANG
from musair.native.runners import Runner
from musair.native.scope import FunctionScope
from musair.upstream import cf
from musair.upstream.constants import constant_array


def note_loop(scope: FunctionScope, loop: Loop) -> None:
    """So that a timeout can say where the block was."""
    instructions = (
        s for at in loop.basic_blocks for s in (*filter(None, [at.end]), *at.instructions)
    )
    number = next(
        (scope.layout.instruction_numbers[instruction] for instruction in instructions),
        NO_INSTRUCTION,
    )
    scope.field(FrameField.INSTRUCTION).store(number)


def leave_if_stopped(scope: FunctionScope, loop: Loop) -> None:
    with scope.code.when(scope.is_asked(LaunchField.MUST_STOP), likely=False):
        note_loop(scope, loop)
        scope.code.give(Status.STOPPED)


class _Walk:
    """Writes the way of one runner through a region. It ends where it has joined a row."""

    def __init__(self, region: Region, runner: Runner) -> None:
        self._region = region
        self._runner = runner
        self._scope, self._code, self._plan = runner.scope, runner.code, runner.scope.plan
        self._labels = {basic_block: self._code.label() for basic_block in region.basic_blocks}
        self._done = self._code.label()
        loops = (self._plan.loops.get(basic_block) for basic_block in region.basic_blocks)
        self._turns = {o: self._code.variable(o.turn) for o in loops if o and o.turn}

    def write(self, entries: list[BasicBlock], choice: Value, take: Callable[[], None]) -> None:
        """Starts at the entry with the number `choice`. `take` is for when the runner does go."""
        code, labels = self._code, [self._code.label() for _ in entries]
        code.switch(choice, labels[0], dict(enumerate(labels[1:], 1)))
        for entry, label in zip(entries, labels, strict=True):
            code.place(label)
            needed = sorted(self._region.touched & {*entry.live_in, *entry.parameters})
            with code.when(self._runner.restore(needed), likely=True):
                take()
                code.jump(self._labels[entry])
            code.jump(self._done)
        for basic_block, label in self._labels.items():
            code.place(label)
            with self._runner.path():
                self._write_basic_block(basic_block)
        code.place(self._done)

    def _write_basic_block(self, basic_block: BasicBlock) -> None:
        runner = self._runner
        for instruction in basic_block.instructions:
            runner.execute(instruction)
        later = {register for edge in basic_block.edges for register in edge.target.live_in}
        kept = [
            register
            for instruction in basic_block.instructions
            for register in instruction.results
            if register in later
        ]
        runner.assign(kept, kept)
        if not basic_block.edges:
            runner.enter_row(EXITED)
            self._code.jump(self._done)
        elif basic_block.end is None:
            self._follow(basic_block.edges[0], self._plan.loops.get(basic_block))
        else:
            self._branch(basic_block)

    def _branch(self, basic_block: BasicBlock) -> None:
        runner, code, end = self._runner, self._code, basic_block.end
        assert end is not None
        if isinstance(runner, Gang) and basic_block in self._plan.forks:
            with self._scope.unless(runner.agrees_on(end.operands[0])):
                self._leave(Edge(basic_block, []), self._plan.rows[basic_block])
        labels, selector = [code.label() for _ in basic_block.edges], runner[end.operands[0]]
        if end.op_class is cf.ConditionalBranchOp:
            code.branch(selector, *labels)
        else:
            cases = constant_array(end.op.properties["case_values"]).ravel().tolist()
            code.switch(selector, labels[0], dict(zip(cases, labels[1:], strict=True)))
        for edge, label in zip(basic_block.edges, labels, strict=True):
            code.place(label)
            with runner.path():
                self._follow(edge, None)

    def _follow(self, edge: Edge, loop: Loop | None) -> None:
        code = self._code
        if edge.target not in self._labels:
            self._leave(edge, self._plan.rows[edge.target])
            return
        if loop in self._turns:
            self._turns[loop].set(left := self._turns[loop].get() - 1)
            with code.when(left.equals(0), likely=False):
                self._leave(edge, self._plan.yield_rows[loop])
        elif loop and not loop.is_short:
            leave_if_stopped(self._scope, loop)
        self._runner.assign(edge.target.parameters, edge.arguments)
        code.jump(self._labels[edge.target])

    def _leave(self, edge: Edge, row: int) -> None:
        runner, changed = self._runner, sorted(edge.target.live_in & self._region.defined)
        with runner.path():
            pairs = zip(
                [*changed, *edge.target.parameters], [*changed, *edge.arguments], strict=True
            )
            for target, source in pairs:
                runner.spill(target, source)
        runner.enter_row(row)
        self._code.jump(self._done)


def _unheld(scope: FunctionScope, place: Value, start: Value, count: int) -> Value:
    lanes = place.load(I8 if count == GANG else I32)
    return lanes & ~scope.lanes(HELD, start, count) if scope.plan.holds_warps else lanes


def write_gangs(scope: FunctionScope, region: Region) -> None:
    code, entries = scope.code, region.gang_entries
    with code.loop(len(entries)) as choice, code.loop(scope.plan.threads // GANG) as gang:
        place, first = scope.row(choice + scope.plan.rows[entries[0]]).at(gang), gang * GANG
        with code.when(_unheld(scope, place, first, GANG).equals(-1)):
            walk = _Walk(region, Gang(scope, first))
            walk.write(entries, choice, lambda: place.store(code.constant(I8, 0)))


def write_threads(scope: FunctionScope, region: Region) -> None:
    code, entries = scope.code, region.entries
    with code.loop(len(entries)) as choice, code.loop(scope.plan.threads, LANE_GROUP) as start:
        place = scope.row(choice + scope.plan.rows[entries[0]]).at(start >> 3)
        lanes = _unheld(scope, place, start, LANE_GROUP)
        place.store(place.load(I32) & ~lanes)
        with code.each_bit(lanes) as lane:
            _Walk(region, Runner(scope, start + lane)).write(entries, choice, lambda: None)
