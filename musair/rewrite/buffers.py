"""Which ops of a kernel touch which memory, for the passes that manage shared memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr, MemRefType, i1
from xdsl.ir import Operation, SSAValue
from xdsl.traits import MemoryEffectKind

from musair.analysis.accesses import access_of
from musair.analysis.dataflow import STRUCTURED, steering_operands
from musair.analysis.effects import effects, may_write
from musair.analysis.pointers import origin_of
from musair.analysis.uniformity import Uniformity, Varies
from musair.dialects import musa, simt, tce, tme
from musair.dialects.base import constant_int
from musair.dialects.hints import UNIFORM
from musair.dialects.musa.memory import static_bytes
from musair.dialects.traits import Touches, TouchKind
from musair.upstream import arith, memref, scf

# On an `scf.if`: the id of an async barrier at which exactly the warps that enter it arrive.
TEAM_ATTRIBUTE = "musa.team_barrier"
# On a `tile.gather` whose maker has seen to it that the indices lie inside the memref.
IN_BOUNDS = "musa.in_bounds"

COPIES = (tme.LoadOp, tme.LoadIm2colOp, tme.LoadBulkOp)
_DESCRIPTORS = (tce.SqmmaDescOp, tce.ConvDescOp)
_REFERENCES = (musa.PointerType, MemRefType, tce.DescriptorType)


class Touch(NamedTuple):
    op: Operation
    reference: SSAValue
    kind: TouchKind


def _is_reference(value: SSAValue) -> bool:
    return isinstance(value.type, _REFERENCES)


def _kind_of(op: Operation) -> TouchKind | None:
    """How `op` touches the memory that its operands refer to, if it says so."""
    if access := access_of(op):
        return (
            (TouchKind.ATOMIC if access.read else TouchKind.WRITE)
            if access.written
            else TouchKind.READ
        )
    return trait.kind if (trait := op.get_trait(Touches)) else None


def _worst_kind(op: Operation) -> TouchKind | None:
    """The most that the op's effects allow. Loops and branches only pass their operands on."""
    if isinstance(op, STRUCTURED):
        return None
    if may_write(op):
        return TouchKind.WRITE
    return TouchKind.READ if MemoryEffectKind.READ in (effects(op) or ()) else None


def touches(op: Operation) -> Iterator[Touch]:
    """Those of `op` itself. An op of unknown effects counts as writing."""
    if isinstance(op, simt.CopyAsyncOp | memref.CopyOp):
        yield Touch(op, op.destination, TouchKind.WRITE)
        yield Touch(op, op.source, TouchKind.READ)
        return
    references = [*filter(_is_reference, op.operands)]
    if not references or (kind := _kind_of(op) or _worst_kind(op)) is None:
        return
    for operand in references:
        if isinstance(operand.owner, _DESCRIPTORS):
            operand = operand.owner.start
        yield Touch(op, operand, kind)


def is_view_of(op: Operation, buffer: simt.SharedOp) -> bool:
    """Whether `op`, which uses the buffer or a view of it, gives another view."""
    if isinstance(op, _DESCRIPTORS):
        return True
    return bool(op.results) and origin_of(op.results[0]).root is buffer.result


def touches_of(buffer: simt.SharedOp) -> list[Touch] | None:
    """All of them, or None if the buffer's address goes where it cannot be followed.

    A thread's asynchronous copy counts as such a place, since its end is not known.
    """
    found, pending = [], list[SSAValue]([buffer.result])
    while pending:
        for use in (value := pending.pop()).uses:
            op, access = use.operation, access_of(use.operation)
            if (kind := _kind_of(op)) and not (access and access.written is value):
                found.append(Touch(op, value, kind))
            elif isinstance(op, memref.DimOp):
                continue
            elif isinstance(op, memref.CopyOp):
                found.append(Touch(op, value, (TouchKind.READ, TouchKind.WRITE)[use.index]))
            elif is_view_of(op, buffer):
                pending += op.results
            else:
                return None
    return found


def barrier_operand(op: Operation) -> SSAValue | None:
    return getattr(op, "barrier", None) if op.dialect_name() == "tme" else None


def wait_for(multiply: Operation) -> Operation | None:
    """The later op of the same block that is sure to wait for it."""
    op = multiply.next_op
    while op is not None and not (isinstance(op, tce.WaitOp) and op.pending is None):
        op = op.next_op
    return op


def team_of(op: Operation) -> int | None:
    team = op.attributes.get(TEAM_ATTRIBUTE) if isinstance(op, scf.IfOp) else None
    return int(team.value.data) if isinstance(team, IntegerAttr) else None


def _steering(op: Operation) -> Sequence[SSAValue]:
    decider = op.before_region.block.last_op if isinstance(op, scf.WhileOp) else op
    return steering_operands(decider) if decider else ()


def divergent_ops(kernel: simt.KernelOp) -> set[Operation]:
    """The loops and branches that the threads of a block, or of a team, may take differently."""
    holders = [op for op in kernel.body.walk() if op.regions]
    # Among the members of a team, its condition is as good as a constant.
    teams = {op: op.operands[0] for op in holders if team_of(op) is not None}
    steering = {
        op: _steering(op) for op in holders if not (op in teams or UNIFORM in op.attributes)
    }
    doubtful = {op for op, by in steering.items() if not by or None in map(constant_int, by)}
    if not doubtful:
        return doubtful
    always = arith.ConstantOp(IntegerAttr(1, i1))
    for op in teams:
        op.operands[0] = always.result
    uniformity = Uniformity(kernel)
    for op, condition in teams.items():
        op.operands[0] = condition
    return {
        op
        for op in doubtful
        if not steering[op] or Varies.BY_THREAD in map(uniformity.of, steering[op])
    }


def shared_buffers(kernel: simt.KernelOp) -> dict[simt.SharedOp, int]:
    """With their sizes."""
    return {
        op: static_bytes(op.result.type) or 0
        for op in kernel.walk()
        if isinstance(op, simt.SharedOp) and musa.space_of(op.result.type) is musa.Space.SHARED
    }
