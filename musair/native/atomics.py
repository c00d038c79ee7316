"""Atomic updates of bytes that have been found and checked."""

from collections.abc import Callable, Sequence
from operator import add, and_, or_, sub, xor

from xdsl.ir import Operation

from musair.dialects import ref
from musair.dialects.musa import AtomicKind, Space, space_of
from musair.flat.control_flow import Instruction
from musair.native.layout import LaunchField
from musair.native.llvm import I1, POINTER, Function, Value
from musair.native.ops.floats import exactly
from musair.native.representation import is_integer
from musair.native.scope import FunctionScope
from musair.upstream import arith

# Each kind's function of the old value and the operand, and LLVM's name for it.
_INTEGER_UPDATES: dict[AtomicKind, tuple[Callable[[Value, Value], Value], str]] = {
    AtomicKind.ADD: (add, "add"),
    AtomicKind.SUB: (sub, "sub"),
    AtomicKind.AND: (and_, "and"),
    AtomicKind.OR: (or_, "or"),
    AtomicKind.XOR: (xor, "xor"),
    AtomicKind.EXCH: (lambda old, new: new, "xchg"),
    AtomicKind.MIN: (lambda a, b: a.intrinsic("smin", b), "min"),
    AtomicKind.MAX: (lambda a, b: a.intrinsic("smax", b), "max"),
    AtomicKind.UMIN: (lambda a, b: a.intrinsic("umin", b), "umin"),
    AtomicKind.UMAX: (lambda a, b: a.intrinsic("umax", b), "umax"),
    AtomicKind.INC: (lambda old, limit: old.below(limit).select(old + 1, 0), "uinc_wrap"),
    AtomicKind.DEC: (lambda old, limit: (old - 1).below(limit).select(old - 1, limit), "udec_wrap"),
}
_FLOAT_UPDATES: dict[AtomicKind, type[Operation]] = {
    AtomicKind.ADD: arith.AddfOp,
    AtomicKind.SUB: arith.SubfOp,
    AtomicKind.MIN: arith.MinnumfOp,
    AtomicKind.MAX: arith.MaxnumfOp,
}


def is_private_to_block(instruction: Instruction) -> bool:
    return space_of(instruction.op.operands[0].type) in (Space.SHARED, Space.UBUF)


def is_alone(scope: FunctionScope, instruction: Instruction) -> Value:
    """Whether no other worker can reach the bytes."""
    if is_private_to_block(instruction):
        return scope.flag(True)
    return scope.once("alone", lambda: scope.read(LaunchField.IS_ALONE).differs(0))


def adds_integers(instruction: Instruction) -> bool:
    op = instruction.op
    return (
        isinstance(op, ref.AtomicOp)
        and op.kind.data is AtomicKind.ADD
        and is_integer(op.value.type)
    )


def _float_update(op: ref.AtomicOp) -> type[Operation] | None:
    return None if is_integer(op.value.type) else _FLOAT_UPDATES.get(op.kind.data)


def _updated(instruction: Instruction, old: Value, operands: Sequence[Value]) -> Value:
    if not isinstance(op := instruction.op, ref.AtomicOp):
        return old.equals(operands[0]).select(operands[1], old)
    if op_class := _float_update(op):
        return exactly(op_class, op.value.type, old, operands[0])
    return _INTEGER_UPDATES[op.kind.data][0](old, operands[0])


def _swap(place: Value, expected: Value, new: Value) -> Value:
    code = place.code
    pair = code.compute(I1, f"cmpxchg {place}, {expected}, {new} seq_cst seq_cst").text
    return code.compute(new.type, f"extractvalue {{{new.type}, i1}} {pair}, 0")


def _locked(instruction: Instruction, place: Value, operands: Sequence[Value]) -> Value:
    code, type = Function.of(place), operands[0].type
    if not isinstance(op := instruction.op, ref.AtomicOp):
        return _swap(place, *operands)
    if not _float_update(op):
        name = _INTEGER_UPDATES[op.kind.data][1]
        return code.compute(type, f"atomicrmw {name} {place}, {operands[0]} seq_cst")
    seen, again, done = code.variable(place.load(type).bits()), code.label(), code.label()
    code.place(again)
    old = (expected := seen.get()).bitcast(type)
    seen.set(found := _swap(place, expected, _updated(instruction, old, operands).bits()))
    code.branch(found.equals(expected), done, again)
    code.place(done)
    return old


def update(
    scope: FunctionScope,
    instruction: Instruction,
    place: Value,
    operands: Sequence[Value],
    alone: Value | None = None,
) -> Value:
    """Gives the old value."""
    type = operands[0].type

    def write(code: Function) -> None:
        is_plain, at, *values = code.parameters
        with code.when(is_plain):
            old = at.load(type)
            at.store(_updated(instruction, old, values))
            code.give(old)
        code.give(_locked(instruction, at, values))

    key = "atomic", instruction.op.properties.get("kind"), instruction.op.results[0].type
    parameters = [I1, POINTER, *(operand.type for operand in operands)]
    function = scope.code.module.function(key, type, parameters, write, "alwaysinline")
    return scope.code.call(function, alone or is_alone(scope, instruction), place, *operands)
