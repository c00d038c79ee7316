"""The functions that take a block's threads through a region, by gangs or one by one."""

from musair.flat.control_flow import BasicBlock, Edge
from musair.hardware.targets import LANE_GROUP
from musair.native.gang_ops import ComputingGang
from musair.native.gang_transfers import JointStore
from musair.native.gangs import Gang
from musair.native.lanes import Lanes
from musair.native.layout import NO_INSTRUCTION, FrameField, LaunchField, Status
from musair.native.llvm import Value, integer
from musair.native.planning.loops import Loop
from musair.native.planning.stages import EXITED, HELD, Region
from musair.native.planning.strides import UNIFORM
from musair.native.planning.walks import ArrayWalk
from musair.native.planning.ways import last_stores, repeated_gathers, short_arm
from musair.native.runners import Crowd, Loner, Runner
from musair.native.scope import FunctionScope
from musair.native.steady_loads import SteadyLoad
from musair.native.walks import walk_ahead
from musair.upstream import cf
from musair.upstream.constants import constant_array

# So many cost less than to guess wrongly whether any lane takes an edge.
_CHEAP_BLENDS = 2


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


def _cases(basic_block: BasicBlock) -> list[int]:
    assert basic_block.end is not None
    cases: list[int] = constant_array(basic_block.end.op.properties["case_values"]).ravel().tolist()
    return cases


class _Walk:
    """Writes the way of one thread through a region. It ends where it has joined a row."""

    def __init__(self, region: Region, runner: Runner) -> None:
        self._region = region
        self._runner = runner
        self._scope, self._code, self._plan = runner.scope, runner.code, runner.scope.plan
        self._labels = {basic_block: self._code.label() for basic_block in region.basic_blocks}
        self._done = self._code.label()
        loops = (self._plan.loops.get(basic_block) for basic_block in region.basic_blocks)
        self._turns = {o: self._code.variable(o.turn) for o in loops if o and o.turn}

    def write(self, choice: Value) -> None:
        """Starts at the entry with the number `choice`."""
        code, entries = self._code, self._region.entries
        for register in sorted(self._region.used_in_loops & self._plan.values.recomputed.keys()):
            if register not in self._plan.values.invariant:
                self._runner.prepare(register)
        labels = [code.label() for _ in entries]
        code.switch(choice, labels[0], dict(enumerate(labels[1:], 1)))
        for entry, label in zip(entries, labels, strict=True):
            code.place(label)
            with self._runner.path():
                self._start(
                    entry, sorted(self._region.touched & {*entry.live_in, *entry.parameters})
                )
            code.jump(self._labels[entry])
        for basic_block in self._labels:
            with self._runner.path():
                self._begin(basic_block)
                self._write_basic_block(basic_block)
        code.place(self._done)

    def _start(self, entry: BasicBlock, needed: list[int]) -> None:
        self._runner.restore(needed)

    def _begin(self, basic_block: BasicBlock) -> None:
        self._code.place(self._labels[basic_block])

    def _after(self, basic_block: BasicBlock) -> str:
        """Where to go on when what ran this basic block has been set aside."""
        return self._done

    def _write_basic_block(self, basic_block: BasicBlock) -> None:
        runner, walks = self._runner, self._region.walks
        if basic_block in walks:
            self._walk_ahead(walks[basic_block])
        for instruction in basic_block.instructions:
            runner.execute(instruction)
        later = [edge.target.live_in for edge in basic_block.edges if edge.target in self._labels]
        if any(target in walks for target in basic_block.successors()):
            later.append(frozenset(s for each in basic_block.instructions for s in each.results))
        kept = [
            register
            for instruction in basic_block.instructions
            for register in instruction.results
            if any(register in live for live in later)
        ]
        runner.assign(kept, kept)
        if not basic_block.edges:
            runner.enter_row(EXITED)
        elif basic_block.end is None:
            self._follow(basic_block, basic_block.edges[0])
        else:
            self._branch(basic_block)
        self._code.jump(self._after(basic_block))

    def _walk_ahead(self, walk: ArrayWalk) -> None:
        """It leaves to the body's own code the iterations that may fault."""
        code, checked, loop = self._code, self._code.label(), self._plan.loops[walk.body]
        with self._runner.path():
            has_ended = walk_ahead(self._runner, walk, checked)
        with code.when(has_ended, likely=True), self._runner.path():
            self._follow(loop.header, loop.header.edges[1])
            code.jump(self._done)
        leave_if_stopped(self._scope, loop)
        code.jump(self._labels[loop.header])
        code.place(checked)

    def _branch(self, basic_block: BasicBlock) -> None:
        code, end = self._code, basic_block.end
        assert end is not None
        labels, selector = [code.label() for _ in basic_block.edges], self._runner[end.operands[0]]
        if end.op_class is cf.ConditionalBranchOp:
            code.branch(selector, *labels)
        else:
            code.switch(
                selector, labels[0], dict(zip(_cases(basic_block), labels[1:], strict=True))
            )
        for edge, label in zip(basic_block.edges, labels, strict=True):
            code.place(label)
            with self._runner.path():
                self._follow(basic_block, edge)
            code.jump(self._after(basic_block))

    def _follow(self, source: BasicBlock, edge: Edge) -> None:
        """Jumps to the target, or else sets the runner aside."""
        code, loop = self._code, self._plan.loops.get(source)
        if edge.target not in self._labels:
            self._leave(edge, self._plan.rows[edge.target])
            return
        if loop in self._turns:
            self._turns[loop].set(left := self._turns[loop].get() - 1)
            with code.when(left.equals(0), likely=False), self._runner.path():
                self._leave(edge, self._plan.yield_rows[loop])
                code.jump(self._after(source))
        elif loop and not loop.is_short:
            leave_if_stopped(self._scope, loop)
        self._go(source, edge)

    def _go(self, source: BasicBlock, edge: Edge) -> None:
        self._runner.assign(edge.target.parameters, edge.arguments)
        self._code.jump(self._labels[edge.target])

    def _leave(self, edge: Edge, row: int) -> None:
        changed = sorted(edge.target.live_in & self._region.defined)
        self._runner.spill([*changed, *edge.target.parameters], [*changed, *edge.arguments])
        self._runner.enter_row(row)


class _GangWalk(_Walk):
    """Lanes that part wait at their basic blocks, and the gang runs the earliest of those."""

    def __init__(self, region: Region, gang: Gang) -> None:
        super().__init__(region, gang)
        self._gang, self._strides = gang, self._plan.strides
        code, divergence = self._code, self._strides.divergence
        # The lanes that have started this walk, and those that are active.
        self.taken, self._mask = code.variable(gang.mask), code.variable(gang.mask)
        heads = (self._plan.heads[self._plan.originals[each]] for each in region.basic_blocks)
        waiting = [
            s
            for s in dict.fromkeys(heads)
            if s in self._labels and self._plan.originals[s] in divergence.waiting
        ]
        self._waiting = {each: code.variable(code.constant(gang.mask.type, 0)) for each in waiting}
        self._checks = {each: code.label() for each in waiting}
        self._joint_stores: dict[BasicBlock, JointStore] = {}
        for join in waiting:
            if stores := last_stores(self._plan, region, join):
                joint = JointStore(code, self._scope.type_of(stores[0].operands[0]), gang.width)
                self._joint_stores[join] = joint
                gang.joint_stores.update(dict.fromkeys(stores, joint))
        for load in repeated_gathers(self._plan, region):
            gang.steady_loads[load] = SteadyLoad(self._scope, load, region)
        # Values that start as zero are not carried from one gang to the next.
        for basic_block in region.basic_blocks:
            for edge in basic_block.edges:
                for register in self._escaping(basic_block, edge):
                    gang.escaped(register).set(0)
        for basic_block in waiting:
            for register in self._strides.merged.intersection(basic_block.parameters):
                gang.merged(register).set(0)

    def _escaping(self, source: BasicBlock, edge: Edge) -> list[int]:
        if edge.target not in self._waiting:
            return []
        here, there = (self._plan.originals[each] for each in (source, edge.target))
        return [
            register
            for register in sorted(edge.target.live_in & self._region.touched)
            if self._strides.has_escaped(register, there)
            and not self._strides.has_escaped(register, here)
        ]

    def _start(self, entry: BasicBlock, needed: list[int]) -> None:
        self._gang.at = self._plan.originals[entry]
        self._gang.restore(needed)
        self.taken.set(self._gang.mask)
        self._mask.set(self._gang.mask)

    def _begin(self, basic_block: BasicBlock) -> None:
        gang, code = self._gang, self._code
        gang.at = self._plan.originals[basic_block]
        if basic_block in self._waiting:
            code.place(self._checks[basic_block])
            if basic_block in self._joint_stores:
                self._joint_stores[basic_block].finish()
            self._mask.set(mask := self._waiting[basic_block].get())
            self._waiting[basic_block].set(0)
            for register in basic_block.parameters:
                if register in self._strides.merged:
                    gang.keep(register, Lanes.of(gang.merged(register).get()))
                    gang.merged(register).set(0)
            code.branch(mask.differs(0), self._labels[basic_block], self._after(basic_block))
        super()._begin(basic_block)
        gang.mask = self._mask.get()

    def _after(self, basic_block: BasicBlock) -> str:
        index, heads = self._strides.divergence.next_waiting[self._gang.at], self._plan.heads
        return self._checks.get(heads[index], self._done) if index < len(heads) else self._done

    def _branch(self, basic_block: BasicBlock) -> None:
        gang, end = self._gang, basic_block.end
        assert end is not None
        if gang.stride(end.operands[0]) == UNIFORM:
            super()._branch(basic_block)
            return
        selector, rest = gang.vector(end.operands[0]), gang.mask
        if end.op_class is cf.ConditionalBranchOp:
            if self._choose(basic_block, selector):
                return
            masks = [selector.packed() & rest, ~selector.packed() & rest]
        else:
            masks = [selector.equals(case).packed() & rest for case in _cases(basic_block)]
            for mask in masks:
                rest &= ~mask
            masks.insert(0, rest)
        for edge, mask in zip(basic_block.edges, masks, strict=True):
            with gang.path():
                gang.mask = mask
                blends = len(edge.arguments) + len(self._escaping(basic_block, edge))
                if edge.target in self._waiting and blends <= _CHEAP_BLENDS:
                    self._follow(basic_block, edge)
                    continue
                with self._code.when(mask.differs(0)):
                    self._follow(basic_block, edge)

    def _choose(self, fork: BasicBlock, condition: Value) -> bool:
        """Where both ways are short and harmless, all lanes go both and pick their results."""
        gang, arms = self._gang, [short_arm(self._plan, edge) for edge in fork.edges]
        join = arms[0][1].target
        if (
            join is not arms[1][1].target
            or join not in self._waiting
            or not self._strides.merged.issuperset(join.parameters)
        ):
            return False
        if any(
            fork in loop.basic_blocks and join not in loop.basic_blocks
            for loop in self._plan.loops.values()
        ):
            return False
        for instructions, _ in arms:
            for instruction in instructions:
                gang.execute(instruction)
        is_alone = len(self._plan.incoming[join]) == len(arms)
        for parameter, *choices in zip(
            join.parameters, *(e.arguments for _, e in arms), strict=True
        ):
            chosen, merged = condition.select(*map(gang.vector, choices)), gang.merged(parameter)
            merged.set(chosen if is_alone else gang.active.select(chosen, merged.get()))
        self._waiting[join].set(self._waiting[join].get() | gang.mask)
        return True

    def _go(self, source: BasicBlock, edge: Edge) -> None:
        gang, target = self._gang, edge.target
        if target not in self._waiting or target.index <= source.index:
            super()._go(source, edge)
            return
        for register in self._escaping(source, edge):
            gang.blend(gang.escaped(register), register)
        for parameter, argument in zip(target.parameters, edge.arguments, strict=True):
            if parameter in self._strides.merged:
                gang.blend(gang.merged(parameter), argument)
            else:
                gang.assign([parameter], [argument])
        self._waiting[target].set(self._waiting[target].get() | gang.mask)


def _write_threads(
    scope: FunctionScope, region: Region, choice: Value, start: Value, lanes: Value
) -> None:
    code, rows = scope.code, scope.plan.rows_after(region)
    # If there is one row, all join it.
    joined = {row: code.variable(code.constant(lanes.type, 0)) for row in rows if len(rows) > 1}
    with code.each_bit_by_runs(lanes) as lane:
        _Walk(region, Loner(scope, start, lane, joined)).write(choice)
    for row in rows:
        scope.add_lanes(row, start, joined[row].get() if joined else lanes)


def _write_gangs(
    scope: FunctionScope, region: Region, choice: Value, start: Value, lanes: Value
) -> None:
    """Lanes that turn out not to fit together go in several gangs."""
    code, left, again, done = (
        scope.code,
        scope.code.variable(lanes),
        scope.code.label(),
        scope.code.label(),
    )
    code.place(again)
    walk = _GangWalk(region, ComputingGang(scope, start, left.get()))
    walk.write(choice)
    left.set(rest := left.get() ^ walk.taken.get())
    code.branch(rest.equals(0), done, again, likely=True)
    code.place(done)


def write_region(scope: FunctionScope, region: Region) -> None:
    code, plan = scope.code, scope.plan
    if region.is_common:
        with code.loop(len(region.entries)) as choice:
            row = choice + plan.rows[region.entries[0]]
            mask = scope.mask(row) & ~scope.mask(HELD)
            with code.when(mask.differs(0).any()):
                scope.row(row).store(scope.mask(row) ^ mask)
                _Walk(region, Crowd(scope, mask)).write(choice)
        return
    count, write = (plan.gang, _write_gangs) if region.has_gangs else (LANE_GROUP, _write_threads)
    with code.loop(len(region.entries)) as choice, code.loop(plan.threads, count) as start:
        place = scope.row(choice + plan.rows[region.entries[0]]).at(start >> 3)
        lanes = here = place.load(integer(count))
        if plan.holds_warps:
            lanes &= ~scope.lanes(HELD, start, count)
        with code.when(lanes.differs(0)):
            place.store(here ^ lanes)
            write(scope, region, choice, start, lanes)
