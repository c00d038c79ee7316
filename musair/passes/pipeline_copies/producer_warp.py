"""Gives a loop's copies to an extra warp, which does nothing else."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.analysis.launches import block_size
from musair.dialects import musa, simt, tme
from musair.dialects.base import Mixed
from musair.dialects.traits import MAX_THREADS_ATTRIBUTE
from musair.hardware.targets import Target
from musair.passes.pipeline_copies.groups import (
    CopyGroup,
    RefusalError,
    computation,
    inputs_of,
    writes_global,
)
from musair.passes.pipeline_copies.rings import Ring, initialize
from musair.rewrite.barriers import team_barrier
from musair.rewrite.buffers import TEAM_ATTRIBUTE
from musair.rewrite.builder import INDEX, Builder
from musair.upstream import arith, scf

# Their results would change with another warp in the block, or they would wait for it.
_BLOCK_WIDE = (simt.BlockDimOp, simt.BarrierVoteOp)


def barriers_needed(groups: int, stages: int) -> int:
    return 2 * groups * stages + 1


def _producer_inputs(
    kernel: simt.KernelOp, loop: scf.ForOp, groups: Sequence[CopyGroup]
) -> list[Operation]:
    """What the producer computes before its loop."""
    given: list[SSAValue] = [*kernel.body.block.args, loop.body.block.args[0]]
    given += [buffer.result for group in groups for buffer in group.buffers]
    wanted = [loop.lb, loop.ub, loop.step, *(each for group in groups for each in inputs_of(group))]
    ops = computation(wanted, kernel, given)
    if any(isinstance(each, simt.ThreadIdOp) for op in ops for each in op.walk()):
        raise RefusalError("where it copies from depends on the thread")
    return [op for op in ops if not loop.is_ancestor(op)]


def check(
    kernel: simt.KernelOp,
    loop: scf.ForOp,
    groups: Sequence[CopyGroup],
    launches: Sequence[musa.LaunchOp],
    target: Target,
) -> None:
    """Raises RefusalError if `specialize` cannot be applied."""
    ops, threads = list(kernel.body.block.ops), groups[0].warps * target.warp_size
    if loop not in ops:
        raise RefusalError("it is not at the top level of its kernel")
    if threads + target.warp_size > target.max_threads:
        raise RefusalError("the block has no room for another warp")
    if launches and block_size(kernel, launches) != (threads, 1, 1):
        raise RefusalError(f"not every launch has 'block [{threads}]'")
    if any(isinstance(op, _BLOCK_WIDE) for op in kernel.walk()):
        raise RefusalError("the kernel asks for its block's size, or votes across it")
    if any(map(writes_global, ops[: ops.index(loop)])):
        raise RefusalError("the kernel writes global memory before it")
    _producer_inputs(kernel, loop, groups)


def _phase(code: Builder, laps: Mixed) -> SSAValue:
    return code.word(code.binary(arith.AndIOp, laps, 1))


def _produce(code: Builder, rings: Sequence[Ring], before: list[Operation]) -> None:
    values = code.clone(before)

    def refill(counter: Mixed, _: object) -> list[SSAValue]:
        for ring in rings:
            laps, slot = ring.turn(code, counter, values)
            # A fresh barrier lets a wait for phase 1 pass, so in the first lap every slot is free.
            empty = code.word(code.add(slot, ring.full + ring.stages))
            code.insert(tme.BarrierWaitOp(empty, _phase(code, code.add(laps, 1))))
            ring.issue(code, counter, slot, values)
            code.insert(tme.BarrierArriveOp(code.word(code.add(slot, ring.full))))
        return []

    loop = rings[0].loop
    start, stop, step = (values.get(each, each) for each in (loop.lb, loop.ub, loop.step))
    code.loop((start, stop, step), (), refill)


def _consume(ring: Ring) -> None:
    wait, body = ring.group.wait, ring.loop.body.block
    assert body.last_op is not None
    points = InsertPoint.at_start(body), InsertPoint.after(wait), InsertPoint.before(body.last_op)
    top, acquire, release = (Builder(wait, point) for point in points)
    laps, slot = ring.turn(top, body.args[0], {})
    full = acquire.word(acquire.add(slot, ring.full))
    acquire.insert(tme.BarrierWaitOp(full, _phase(acquire, laps)))
    release.insert(tme.BarrierArriveOp(release.word(release.add(slot, ring.full + ring.stages))))
    ring.take_over(top, slot)


def specialize(
    kernel: simt.KernelOp,
    loop: scf.ForOp,
    groups: Sequence[CopyGroup],
    stages: int,
    team: int,
    target: Target,
) -> int:
    """Uses the barrier ids from `team` on. Gives the new number of threads."""
    warps = groups[0].warps
    consumers = warps * target.warp_size
    *old_ops, end = (op for op in kernel.body.ops if not isinstance(op, tme.BarrierRecordOp))
    code = Builder(loop, InsertPoint.before(end))
    firsts = range(team + 1, team + barriers_needed(len(groups), stages), 2 * stages)
    rings = [
        Ring.declare(code, g, loop, stages, full) for g, full in zip(groups, firsts, strict=True)
    ]
    thread = code.once(simt.ThreadIdOp, musa.Axis.X, INDEX)
    is_producer = code.compare("uge", thread, consumers)
    with code.when(is_producer):
        initialize(code, team, 1, warps)
        for ring in rings:
            initialize(code, ring.full, stages, 1)
            initialize(code, ring.full + stages, stages, warps)
    code.insert(simt.BarrierOp())
    with code.when(is_producer):
        _produce(code, rings, _producer_inputs(kernel, loop, groups))

    rest = Block()
    for op in old_ops:
        kernel.body.block.detach_op(op)
    rest.add_ops([*old_ops, scf.YieldOp()])
    branch = code.insert(scf.IfOp(code.compare("ult", thread, consumers), [], Region(rest)))
    branch.attributes[TEAM_ATTRIBUTE] = IntegerAttr(team, i64)
    for ring in rings:
        _consume(ring)
    for barrier in [op for op in branch.walk() if isinstance(op, simt.BarrierOp)]:
        team_barrier(barrier, team)
        Rewriter.erase_op(barrier)
    threads = consumers + target.warp_size
    if kernel.max_threads is not None:
        kernel.attributes[MAX_THREADS_ATTRIBUTE] = IntegerAttr(threads, i64)
    return threads
