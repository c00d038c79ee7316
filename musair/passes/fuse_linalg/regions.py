"""Makes and fills the regions that become one kernel each."""

from collections.abc import Collection, Sequence

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.analysis.dataflow import values_used
from musair.support.graphs import reachable
from musair.tensor_graph.tensor_ops import (
    FUSED,
    detached,
    is_elementwise,
    reads_from_memory,
)
from musair.upstream import arith, scf, tensor
from musair.upstream.linalg import IndexOp, YieldOp

_WIDENING = (arith.ExtFOp, arith.ExtSIOp, arith.ExtUIOp)
_FREE = (arith.ConstantOp, IndexOp, YieldOp, tensor.YieldOp, *_WIDENING)


def work(op: Operation) -> int:
    """The scalar ops per element. Widening is free: it is best left to whoever reads the result."""
    if not op.regions:
        return int(is_elementwise(op) and not isinstance(op, _FREE))
    return sum(not isinstance(each, _FREE) for region in op.regions for each in region.walk())


def _fused(results: Sequence[SSAValue], body: Region) -> scf.ExecuteRegionOp:
    fused = scf.ExecuteRegionOp([result.type for result in results], body)
    fused.attributes[FUSED] = UnitAttr()
    return fused


def wrap(members: Sequence[Operation]) -> scf.ExecuteRegionOp:
    """Moves `members` into a fused region, where the last of them was."""
    own = {each for member in members for each in member.walk()}
    used_outside = {
        result: uses
        for member in members
        for result in member.results
        if (uses := [use for use in result.uses if use.operation not in own])
    }
    block = Block()
    fused = _fused([*used_outside], Region(block))
    end = scf.YieldOp(*used_outside)
    fused.location = end.location = members[0].location
    Rewriter.insert_op(fused, InsertPoint.after(members[-1]))
    block.add_ops([*map(detached, members), end])
    for (old, uses), new in zip(used_outside.items(), fused.results, strict=True):
        new.name_hint = old.name_hint
        for use in uses:
            use.operation.operands[use.index] = new
    return fused


def producers_of(op: Operation, among: Collection[Operation]) -> list[Operation]:
    owners = [value.op for value in values_used(op) if isinstance(value, OpResult)]
    return [owner for owner in dict.fromkeys(owners) if owner in among]


def copy_producers(
    kernel: scf.ExecuteRegionOp, loose: dict[Operation, int], also_yield: Sequence[SSAValue] = ()
) -> None:
    """Copies into `kernel` the `loose` ops that it depends on, which map to their order.

    Other users of the values in `also_yield` then take them from the kernel.
    """
    block = kernel.region.block
    members = list(block.walk())
    needed = reachable(producers_of(kernel, loose), lambda op: producers_of(op, loose))
    values: dict[SSAValue, SSAValue] = {}
    copies = [op.clone(values) for op in sorted(needed, key=loose.__getitem__)]
    Rewriter.insert_op(copies, InsertPoint.at_start(block))
    for op in members:
        if not values.keys().isdisjoint(op.operands):
            op.operands = [values.get(operand, operand) for operand in op.operands]
    originals = {copy: original for original, copy in values.items()}
    for read in filter(reads_from_memory, block.walk()):
        read.operands[0] = originals.get(read.operands[0], read.operands[0])
    if also_yield := [value for value in also_yield if value.uses]:
        end = members[-1]
        end.operands = [*end.operands, *(values[value] for value in also_yield)]
        wider = _fused(end.operands, kernel.detach_region(0))
        wider.location, count = kernel.location, len(kernel.results)
        Rewriter.replace_op(kernel, wider, wider.results[:count])
        for old, new in zip(also_yield, wider.results[count:], strict=True):
            old.replace_all_uses_with(new)
