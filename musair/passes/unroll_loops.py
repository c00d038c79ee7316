"""--unroll-loops"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from musair.analysis.dataflow import constant_bound, constant_trips, trip_count
from musair.analysis.effects import is_convergent
from musair.analysis.integer_ops import width_of
from musair.analysis.uniformity import Uniformity, Varies
from musair.dialects.base import constant_int
from musair.dialects.hints import UNROLL
from musair.dialects.traits import enclosing_function, runs_on_device
from musair.rewrite.builder import Builder, replace_results
from musair.rewrite.cloning import MAX_OPS, copy_block, count_ops, shared_buffers_in
from musair.rewrite.remarks import remark
from musair.upstream import arith, scf
from musair.upstream.locations import inherit_locations

__all__ = ["UnrollLoops"]

# As with `#pragma unroll`, a factor that is not a positive `int` is ignored.
_FACTORS = range(2, 2**31)

_Loop = scf.ForOp | scf.WhileOp


@dataclass(frozen=True)
class UnrollLoops(ModulePass):
    """Unrolls each `scf.for` and `scf.while` that has the hint `musa.unroll`.

    The hint is a factor, or has no value to unroll a loop with a constant trip count fully. A
    second loop takes the iterations left over. Threads must meet at one and the same barrier or
    shuffle, so a `for` loop with one stays rolled if its trip count may differ within a block.
    `--remarks` says why a loop stays.

        scf.for %i = %zero to %n step %one {
          ...
        } {musa.unroll = 4}
    """

    name = "unroll-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        loops: dict[Operation, list[_Loop]] = {}
        for loop in op.walk(region_first=True):
            if isinstance(loop, _Loop) and UNROLL in loop.attributes:
                loops.setdefault(enclosing_function(loop) or op, []).append(loop)
        for function, hinted in loops.items():
            divergent = _divergent(function, hinted)
            for loop in hinted:
                if reason := _unroll(loop, loop in divergent):
                    remark(loop, f"the loop is not unrolled: {reason}")


def _divergent(function: Operation, loops: Sequence[_Loop]) -> set[_Loop]:
    """The loops in which threads meet, but which they may run different numbers of times."""
    meeting = [each for each in loops if isinstance(each, scf.ForOp) and is_convergent(each)]
    if not meeting or not runs_on_device(function):
        return set()
    uniformity = Uniformity(function)
    return {each for each in meeting if uniformity.of(each.body.block.args[0]) is Varies.BY_THREAD}


def _largest(loop: scf.ForOp) -> int:
    """The largest value that the counter or the step can have."""
    bits = width_of(loop.lb.type)
    return (1 << (bits if scf.is_unsigned(loop) else bits - 1)) - 1


def _unroll(loop: _Loop, is_divergent: bool) -> str | None:
    """Unrolls the loop, or gives the reason why not."""
    hint, trips, count = loop.attributes[UNROLL], constant_trips(loop), trip_count(loop)
    if isinstance(hint, IntegerAttr):
        factor = hint.value.data
        if factor not in _FACTORS:
            return f"its hint is {factor}"
    elif count is None:
        return "its trip count is not a constant; give a factor"
    else:
        factor = count
    factor = factor if count is None else min(factor, count)
    if is_divergent and count is None:
        return "threads meet in it, and its trip count may differ between them"
    if factor * count_ops(loop) > MAX_OPS:
        return f"it would have over {MAX_OPS} ops"
    if isinstance(loop, scf.ForOp) and factor != count:
        step = constant_bound(loop, loop.step)
        if step is not None and step < 1:
            return f"its step is {step}"
        if factor * (step or 1) > _largest(loop):
            return f"{factor} times its step does not fit {loop.step.type}"

    assert loop.parent is not None
    for buffer in shared_buffers_in(loop):
        assert buffer.parent is not None
        loop.parent.insert_op_before(buffer.parent.detach_op(buffer), loop)
    del loop.attributes[UNROLL]
    builder = Builder(loop, entry=loop.parent)
    if isinstance(loop, scf.WhileOp):
        _unroll_while(loop, factor)
    elif trips is not None and factor == count:
        _unroll_fully(builder, loop, trips)
    else:
        _unroll_by(builder, loop, factor, trips)
    builder.sweep()
    return None


def _unroll_fully(builder: Builder, loop: scf.ForOp, trips: range) -> None:
    carried: Sequence[SSAValue] = loop.iter_args
    for counter in trips:
        arguments = [builder.value(counter, loop.lb.type), *carried]
        carried = copy_block(loop.body.block, arguments, builder.insert)
    replace_results(loop, carried)


def _constant_rounds(loop: scf.ForOp, factor: int, trips: range) -> tuple[int, int]:
    """The end and the step of the unrolled loop."""
    stride = factor * trips.step
    # A round may end just past the last iteration, if the counter can hold that.
    limit = min(trips[-1] + trips.step, _largest(loop))
    return limit - ((limit - trips.start) % stride), stride


def _computed_rounds(builder: Builder, loop: scf.ForOp, factor: int) -> tuple[SSAValue, SSAValue]:
    """The end and the step of the unrolled loop. The end lies between the bounds, so cannot wrap.

    A step that is not positive, or too large to multiply, leaves all iterations to the second loop.
    """
    runs = builder.compare("ult" if scf.is_unsigned(loop) else "slt", loop.lb, loop.ub)
    step = loop.step
    if constant_int(step) is None:
        fits = builder.compare("ult", builder.add(step, -1), _largest(loop) // factor)
        step, runs = builder.select(fits, step, 1), builder.binary(arith.AndIOp, runs, fits)
    stride = builder.value(builder.mul(step, factor), step.type)
    # The distance between the bounds may not fit a signed number, so it is divided unsigned.
    span = builder.binary(arith.SubiOp, loop.ub, loop.lb)
    end = builder.binary(arith.SubiOp, loop.ub, builder.binary(arith.RemUIOp, span, stride))
    return builder.select(runs, end, loop.lb), stride


def _unroll_by(builder: Builder, loop: scf.ForOp, factor: int, trips: range | None) -> None:
    source, is_exact = loop.body.block, False
    if trips is None:
        end, stride = _computed_rounds(builder, loop, factor)
    else:
        numbers = _constant_rounds(loop, factor, trips)
        end, stride = (builder.value(number, loop.lb.type) for number in numbers)
        is_exact = numbers[0] >= trips.stop
    body = Block(arg_types=source.arg_types)
    for new, old in zip(body.args, source.args, strict=True):
        new.name_hint = old.name_hint
    counter: SSAValue = body.args[0]
    carried: Sequence[SSAValue] = body.args[1:]
    for copy in range(factor):
        if copy:
            body.add_op(following := arith.AddiOp(counter, loop.step))
            counter = following.result
        carried = copy_block(source, [counter, *carried], body.add_op)
    body.add_op(scf.YieldOp(*carried))
    rounds = builder.insert(scf.ForOp(loop.lb, end, stride, loop.iter_args, body))
    rounds.properties |= loop.properties
    rounds.attributes |= loop.attributes
    if is_exact:
        replace_results(loop, rounds.results)
    else:
        loop.operands = [end, loop.ub, loop.step, *rounds.results]


def _unroll_while(loop: scf.WhileOp, factor: int) -> None:
    """Ends the first region with further iterations, each of which runs if the last says so."""
    before, after = loop.before_region.block, loop.after_region.block
    iterations = [Block() for _ in range(factor - 1)]
    condition = before.last_op
    assert condition is not None
    state: Sequence[SSAValue] = tuple(condition.operands)
    guards = []
    for block in iterations:
        passed = copy_block(after, state[1:], block.add_op)
        block.add_op(scf.YieldOp(*copy_block(before, passed, block.add_op)))
        finished = Region(Block([scf.YieldOp(*state)]))
        guards.append(scf.IfOp(state[0], condition.operand_types, Region(block), finished))
        inherit_locations(guards[-1], loop.location)
        state = guards[-1].results
    before.insert_ops_before(guards, condition)
    condition.operands = state
