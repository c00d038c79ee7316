"""The tables from an op's class to what writes its code."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from xdsl.ir import Operation

from musair.analysis.scalar_ops import INTRINSICS
from musair.diagnostics import InputError
from musair.dialects import musa, ref
from musair.flat.control_flow import Instruction
from musair.flat.operands import refusing_at
from musair.native.llvm import Value
from musair.upstream import cf, func

# Takes the instruction and its operands.
Writer = Callable[..., Value | Sequence[Value]]
_WriterT = TypeVar("_WriterT", bound=Writer)

WRITERS: dict[type[Operation], Writer] = {}
# Each gives what must be true, of every element, for the op not to fault; or None if nothing.
PRECONDITIONS: dict[type[Operation], Callable[..., Value | None]] = {
    cf.AssertOp: lambda instruction, condition: condition,
    musa.AssumeOp: lambda instruction, condition: condition,
    ref.CheckOp: lambda instruction, condition, *values: condition,
}
# Copies and multiplies end as soon as they start, so there is nothing to wait for.
_WAITS = (ref.CommitOp, ref.DrainOp, ref.CopyCommitOp, ref.CopyWaitOp)
_FOR_THE_CHECKER = (musa.InBoundsOp, musa.NoOverlapOp, musa.EndLifetimeOp, func.ReturnOp)
WITHOUT_EFFECT = (*_WAITS, *_FOR_THE_CHECKER)


def writes(*classes: type[Operation]) -> Callable[[_WriterT], _WriterT]:
    def register(writer: _WriterT) -> _WriterT:
        WRITERS.update(dict.fromkeys(classes, writer))
        return writer

    return register


def intrinsic(op_class: type[Operation]) -> Callable[..., Value]:
    return lambda first, *rest: first.intrinsic(INTRINSICS[op_class], *rest)


def compute(instruction: Instruction, operands: Sequence[Value]) -> Sequence[Value]:
    if instruction.op_class not in WRITERS:
        raise InputError(f"'{instruction.op.name}' cannot run in device code", instruction.position)
    with refusing_at(instruction):
        results = WRITERS[instruction.op_class](instruction, *operands)
    return [results] if isinstance(results, Value) else results
