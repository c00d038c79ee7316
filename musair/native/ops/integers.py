"""Integers and pointers. Unlike LLVM's instructions, these give a result for all operands."""

from collections.abc import Callable
from functools import partial
from operator import add, and_, mul, or_, sub, xor

from xdsl.ir import Operation

from musair.analysis.integer_ops import CASTS, ZERO_EXTENSIONS
from musair.analysis.scalar_ops import INTRINSICS
from musair.dialects import musa
from musair.flat.control_flow import Instruction
from musair.flat.operands import op_of
from musair.native.llvm import F64, I1, I32, I64, Function, Value, integer
from musair.native.ops.table import PRECONDITIONS, intrinsic, writes
from musair.native.representation import result_type
from musair.runtime.memory import SPACE_CODES, SPACE_SHIFT
from musair.upstream import arith, math


def _shift(name: str) -> Callable[[Value, Value], Value]:
    def shift(value: Value, amount: Value) -> Value:
        last = value.type.bits - 1
        moved = value.binary(name, amount.intrinsic("umin", last))
        return moved if name == "ashr" else amount.compare("ule", last).select(moved, 0)

    return shift


def _divide(name: str, a: Value, b: Value) -> Value:
    """CPUs divide integers lane by lane. The quotient of two i32s is right in an f64 too."""
    if not a.type.length or a.type.bits != I32.bits or b.number is not None:
        return a.binary(name, b)
    there, back = ("sitofp", "fptosi") if name in ("sdiv", "srem") else ("uitofp", "fptoui")
    quotient = (a.convert(there, F64) / b.convert(there, F64)).convert(back, I32)
    return quotient if name in ("sdiv", "udiv") else a - quotient * b


def _signed_quotient(a: Value, b: Value) -> Value:
    # The CPU traps on the smallest number divided by -1.
    negates = b.equals(-1)
    return negates.select(-a, _divide("sdiv", negates.select(0, a), b))


def _signed_remainder(a: Value, b: Value) -> Value:
    return _divide("srem", b.equals(-1).select(0, a), b)


def floor_quotient(a: Value, b: Value) -> Value:
    remainder = _signed_remainder(a, b)
    return _signed_quotient(a, b) - (remainder.differs(0) & (remainder ^ b < 0)).resize(a.type)


def _ceiling_quotient(a: Value, b: Value) -> Value:
    return floor_quotient(a, b) + _signed_remainder(a, b).differs(0).resize(a.type)


def _power(base: Value, exponent: Value) -> Value:
    def write(code: Function) -> None:
        x, n = code.parameters
        square, left = code.variable(x), code.variable((n < 0).select(n & 1, n))
        result = code.variable(code.constant(x.type, 1))
        with code.repeat(lambda: left.get().differs(0).any()):
            result.set(left.get().resize(I1).select(result.get() * square.get(), result.get()))
            square.set(square.get() * square.get())
            left.set(_shift("lshr")(left.get(), code.constant(n.type, 1)))
        code.give(((n < 0) & x.differs(1) & x.differs(-1)).select(0, result.get()))

    type = base.type
    function = Function.of(base).module.function(("power", type), type, [type, type], write)
    return Function.of(base).call(function, base, exponent)


def _total(op_class: type[Operation]) -> Callable[[Value], Value]:
    """An intrinsic with a flag that would leave its result open for one operand."""
    return lambda value: value.intrinsic(INTRINSICS[op_class], value.code.constant(I1, 0))


DIVISIONS: dict[type[Operation], Callable[[Value, Value], Value]] = {
    arith.DivSIOp: _signed_quotient,
    arith.DivUIOp: partial(_divide, "udiv"),
    arith.RemSIOp: _signed_remainder,
    arith.RemUIOp: partial(_divide, "urem"),
    arith.FloorDivSIOp: floor_quotient,
    arith.CeilDivSIOp: _ceiling_quotient,
    arith.CeilDivUIOp: lambda a, b: a // b + (a % b).differs(0).resize(a.type),
}
FUNCTIONS: dict[type[Operation], Callable[..., Value]] = {
    **DIVISIONS,
    arith.AddiOp: add,
    arith.SubiOp: sub,
    arith.MuliOp: mul,
    arith.AndIOp: and_,
    arith.OrIOp: or_,
    arith.XOrIOp: xor,
    **{op: intrinsic(op) for op in (arith.MinSIOp, arith.MaxSIOp, arith.MinUIOp, arith.MaxUIOp)},
    arith.ShLIOp: _shift("shl"),
    arith.ShRSIOp: _shift("ashr"),
    arith.ShRUIOp: _shift("lshr"),
    arith.SelectOp: Value.select,
    **{op: _total(op) for op in (math.AbsIOp, math.CountLeadingZerosOp, math.CountTrailingZerosOp)},
    math.CtPopOp: intrinsic(math.CtPopOp),
    math.IPowIOp: _power,
    musa.PtrAddOp: lambda pointer, offset: pointer + offset.resize(I64, signed=True),
    musa.PtrCastOp: lambda pointer: pointer,
    musa.PtrToIntOp: lambda pointer: pointer,
    musa.IntToPtrOp: lambda address: address,
    musa.PoisonOp: lambda value, condition: value,
}

PRECONDITIONS.update(dict.fromkeys(DIVISIONS, lambda instruction, a, b: b.differs(0)))


@writes(*FUNCTIONS)
def _arithmetic(instruction: Instruction, *operands: Value) -> Value:
    return FUNCTIONS[instruction.op_class](*operands)


@writes(*CASTS)
def _cast(instruction: Instruction, value: Value) -> Value:
    return value.resize(
        result_type(instruction), signed=instruction.op_class not in ZERO_EXTENSIONS
    )


@writes(arith.CmpiOp)
def _compare(instruction: Instruction, a: Value, b: Value) -> Value:
    return a.compare(arith.predicate(op_of(instruction, arith.CmpiOp)), b)


@writes(arith.AddUIExtendedOp)
def _add_with_carry(instruction: Instruction, a: Value, b: Value) -> tuple[Value, Value]:
    return (total := a + b), total.below(a)


@writes(arith.MulUIExtendedOp, arith.MulSIExtendedOp)
def _wide_multiply(instruction: Instruction, a: Value, b: Value) -> tuple[Value, Value]:
    wide, signed = integer(2 * a.type.bits), instruction.op_class is arith.MulSIExtendedOp
    product = a.resize(wide, signed=signed) * b.resize(wide, signed=signed)
    return product.resize(a.type), (product >> a.type.bits).resize(a.type)


@writes(musa.PtrIsOp)
def _pointer_is(instruction: Instruction, pointer: Value) -> Value:
    return (pointer >> SPACE_SHIFT).equals(SPACE_CODES[op_of(instruction, musa.PtrIsOp).space.data])
