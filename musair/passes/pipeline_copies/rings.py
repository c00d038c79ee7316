"""Turns a group's buffers into rings, with a slot and a barrier for each stage."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

from xdsl.dialects.builtin import IntegerAttr, MemRefType, i8, i64
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.analysis.dataflow import trip_count
from musair.analysis.ranges import Ranges
from musair.dialects import musa, simt, tme
from musair.dialects.base import Mixed
from musair.dialects.common.tiles import shape_of
from musair.dialects.musa.data_layout import round_up
from musair.dialects.musa.memory import static_bytes
from musair.passes.pipeline_copies.groups import CopyGroup, computation, inputs_of
from musair.rewrite.builder import Builder, replace_results
from musair.upstream import arith, memref, scf


def slot_bytes(buffer: simt.SharedOp) -> int:
    return round_up(static_bytes(buffer.result.type) or 0, buffer.alignment)


def _plain_pointers(buffer: simt.SharedOp) -> list[SSAValue]:
    """The pointers to its start, if it has no other uses."""
    users = [use.operation for use in buffer.result.uses]
    is_plain = all(isinstance(op, musa.PointerOfOp) and not op.indices for op in users)
    return [op.results[0] for op in users] if is_plain else []


def _ring_of(buffer: simt.SharedOp, stages: int) -> simt.SharedOp:
    """A buffer that is used as a memref gets a ring of bytes.

    Only `memref.view` gives a slot the buffer's own type, on which those of its views depend.
    """
    type, properties = buffer.result.type, dict(buffer.properties)
    if _plain_pointers(buffer):
        count = slot_bytes(buffer) // musa.size_of(type.element_type)
        row = type.get_shape()[1:] if count % prod(type.get_shape()[1:]) == 0 else ()
        element, shape = type.element_type, [stages, count // prod(row), *row]
    else:
        element, shape = i8, [stages * slot_bytes(buffer)]
        properties["align"] = IntegerAttr(buffer.alignment, i64)
    return simt.SharedOp.create(
        result_types=[MemRefType(element, shape, memory_space=type.memory_space)],
        properties=properties,
        attributes=buffer.attributes,
        location=buffer.location,
    )


@dataclass(frozen=True)
class Ring:
    """`full` is the id of the first slot's barrier.

    `starts` gives the ring for each value that a slot replaces: a buffer, or a pointer to it.
    """

    group: CopyGroup
    loop: scf.ForOp
    stages: int
    full: int
    starts: Mapping[SSAValue, SSAValue]

    @staticmethod
    def declare(code: Builder, group: CopyGroup, loop: scf.ForOp, stages: int, full: int) -> "Ring":
        starts: dict[SSAValue, SSAValue] = {}
        for buffer in group.buffers:
            ring = code.result(_ring_of(buffer, stages))
            starts |= dict.fromkeys(_plain_pointers(buffer) or [buffer.result], ring)
        return Ring(group, loop, stages, full, starts)

    def turn(
        self, code: Builder, counter: Mixed, values: Mapping[SSAValue, SSAValue]
    ) -> tuple[Mixed, Mixed]:
        """How often the ring has been gone round at this value of the counter, and the slot."""
        start, step = (values.get(each, each) for each in (self.loop.lb, self.loop.step))
        return code.divide(code.divide(code.sub(counter, start), step)[0], self.stages)

    def _slots(self, code: Builder, slot: Mixed) -> dict[SSAValue, SSAValue]:
        def start(old: SSAValue, ring: SSAValue) -> SSAValue:
            if isinstance(old.owner, simt.SharedOp):
                shift = code.value(code.mul(slot, slot_bytes(old.owner)))
                return code.once(memref.ViewOp, ring, shift, (), old.type)
            place = [slot, *(0 for _ in shape_of(ring)[1:])]
            return code.once(musa.PointerOfOp, ring, tuple(map(code.value, place)))

        return {old: start(old, ring) for old, ring in self.starts.items()}

    def issue(
        self, code: Builder, counter: Mixed, slot: Mixed, outer: Mapping[SSAValue, SSAValue]
    ) -> None:
        """Starts the copies of the iteration that has this counter."""
        values = {
            **outer,
            **self._slots(code, slot),
            self.loop.body.block.args[0]: code.value(counter),
        }
        values = code.clone(self._addressing(), values)
        barrier = code.word(code.add(slot, self.full))
        for copy in self.group.copies:
            new = copy.clone(values)
            new.operands[list(copy.operands).index(copy.barrier)] = barrier
            code.insert(new)

    def _addressing(self) -> list[Operation]:
        given = [self.loop.body.block.args[0], *self.starts]
        return computation(inputs_of(self.group), self.loop, given)

    def take_over(self, top: Builder, slot: Mixed) -> None:
        """Gives the readers this slot. `top` inserts at the start of the loop's body."""
        group, slots = self.group, self._slots(top, slot)
        for op in (group.issue, group.wait, group.arrival, group.init):
            Rewriter.erase_op(op)
        for old, new in slots.items():
            assert isinstance(old, OpResult)
            replace_results(old.op, [new])
        for buffer in group.buffers:
            if buffer.result not in slots:
                Rewriter.erase_op(buffer)


def initialize(code: Builder, first: int, count: int, warps: int) -> None:
    for barrier in range(first, first + count):
        code.insert(tme.BarrierInitOp(code.word(barrier), code.word(warps)))


def _lead_may_wrap(loop: scf.ForOp, turns: int) -> bool:
    ranges = Ranges()
    lead = ranges.of(loop.step).high * turns
    return max(ranges.of(loop.body.block.args[0]).high, 0) + lead >= 2**63


def _goes_on(code: Builder, loop: scf.ForOp, counter: SSAValue, turns: int) -> SSAValue:
    """Whether the loop has `turns` iterations after this one. Nothing in it can wrap."""
    left = code.sub(code.sub(loop.ub, counter), 1)
    return code.compare("uge", code.binary(arith.DivUIOp, left, turns), loop.step)


def run_ahead(group: CopyGroup, loop: scf.ForOp, stages: int, full: int) -> None:
    """Lets the issuing warp stay `stages - 1` iterations ahead of its own arithmetic.

    Once all warps have arrived for an iteration, they are done with the slot of the one before,
    so the barrier that says that one slot is full also says that another is free.
    """
    initialize(Builder(group.init), full, stages, group.warps)

    before = Builder(group.issue, InsertPoint.before(loop))
    ring = Ring.declare(before, group, loop, stages, full)
    lead, counter = before.mul(loop.step, stages - 1), loop.body.block.args[0]
    may_wrap = _lead_may_wrap(loop, stages - 1)
    chooser = before.clone(computation([group.issue.cond], loop, ()))
    is_issuer = chooser.get(group.issue.cond, group.issue.cond)

    def fill(early: Mixed, _: object) -> list[SSAValue]:
        ring.issue(before, early, ring.turn(before, early, {})[1], {})
        return []

    with before.when(is_issuer):
        end = before.add(loop.lb, lead)
        if may_wrap:
            end = before.select(_goes_on(before, loop, loop.lb, stages - 1), end, loop.ub)
        if (trip_count(loop) or 0) < stages:
            end = before.binary(arith.MinSIOp, end, loop.ub)
        before.loop((loop.lb, end, loop.step), (), fill)

    top = Builder(group.issue, InsertPoint.at_start(loop.body.block))
    code = Builder(group.wait, InsertPoint.after(group.wait))
    slot = ring.turn(top, counter, {})[1]
    barrier = code.word(code.add(slot, full))
    code.insert(tme.BarrierWaitOp(barrier, code.insert(tme.BarrierArriveOp(barrier)).result))
    ahead = code.add(counter, lead)
    if may_wrap:
        more = _goes_on(code, loop, counter, stages - 1)
    else:
        more = code.compare("slt", ahead, loop.ub)
    with code.when(code.binary(arith.AndIOp, is_issuer, more)):
        ring.issue(code, ahead, ring.turn(code, ahead, {})[1], {})
    ring.take_over(top, slot)
