"""Run-time checks that a VF function uses no address on the scalar core's stack."""

from collections.abc import Iterator

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.traits import MemoryEffectKind

from musair.analysis.accesses import access_of
from musair.analysis.dataflow import forwarded
from musair.analysis.effects import effects
from musair.analysis.pointers import stack_variable
from musair.diagnostics import FaultKind
from musair.dialects import musa, ref, simt, vf
from musair.dialects.musa.data_layout import is_pod
from musair.rewrite.builder import Builder
from musair.support.graphs import reachable
from musair.upstream import arith

_MESSAGE = (
    "a VF function uses an address on the scalar core's stack; put the data in the unified buffer"
)


def _is_pointer(value: SSAValue) -> bool:
    return isinstance(value.type, musa.PointerType)


def _can_hold_address(value: SSAValue) -> bool:
    return is_pod(value.type) and musa.size_of(value.type) >= musa.size_of(musa.GENERIC_PTR)


def _may_load(op: Operation) -> bool:
    """For an op that does not say which access it makes. A shuffle only passes its value on."""
    takes_memory = any(isinstance(type, musa.PointerType | MemRefType) for type in op.operand_types)
    if not takes_memory or isinstance(op, simt.ShuffleOp):
        return False
    return (kinds := effects(op)) is None or MemoryEffectKind.READ in kinds


def _flows(op: Operation) -> Iterator[tuple[SSAValue | None, SSAValue]]:
    """Where an address may pass from and to. None is outside the thread.

    One of the thread's own arrays stands for what it holds.
    """
    if (access := access_of(op)) is not None:
        own = stack_variable(access.reference)
        if access.read and _can_hold_address(access.read):
            yield own, access.read
        if access.written and own:
            yield access.written, own
    elif op.regions or not op.results:
        yield from forwarded(op)
    elif not isinstance(op, musa.PointerOfOp) and op.dialect_name() != "memref":
        sources: list[SSAValue | None] = list(op.operands)
        if isinstance(op, musa.PtrAddOp):
            sources = [op.pointer]
        elif isinstance(op, arith.SelectOp):
            sources = [op.lhs, op.rhs]
        elif _may_load(op) and any(map(_can_hold_address, op.results)):
            sources.append(None)
        yield from ((each, result) for each in sources for result in op.results)


def _foreign_values(function: vf.FuncOp) -> set[SSAValue | None]:
    """What may be an address that came from outside, other than as a pointer parameter."""
    parameters = function.body.blocks[0].args
    receivers: dict[SSAValue | None, list[SSAValue]] = {
        None: [p for p in parameters if _can_hold_address(p) and not _is_pointer(p)]
    }
    for op in function.body.walk():
        for source, receiver in _flows(op):
            receivers.setdefault(source, []).append(receiver)
    return set(reachable([None], lambda value: receivers.get(value, ())))


def insert_stack_checks(builder: Builder, function: vf.FuncOp) -> None:
    foreign = _foreign_values(function)
    for op in list(function.body.walk()):
        access = access_of(op)
        if access and access.reference in foreign and _is_pointer(access.reference):
            builder.cursor = op
            on_stack = builder.once(musa.PtrIsOp, access.reference, musa.Space.LOCAL)
            elsewhere = builder.binary(arith.XOrIOp, on_stack, 1)
            builder.insert(ref.CheckOp(elsewhere, FaultKind.INVALID_ACCESS, _MESSAGE))
