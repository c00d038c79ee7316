"""Floating-point arithmetic. Every op rounds to its type, and none is fused or reordered."""

from collections.abc import Callable
from operator import add, mul, neg, sub, truediv

import numpy as np
from xdsl.dialects.builtin import tf32
from xdsl.ir import Attribute, Operation

from musair.analysis.scalar_ops import EXACT_FUNCTIONS
from musair.flat.control_flow import Instruction
from musair.flat.operands import op_of
from musair.native.llvm import F64, I32, I64, Function, Type, Value
from musair.native.ops.narrow_floats import (
    is_narrow,
    round_in_mode,
    round_to,
    to_odd,
    widen,
    with_sign,
)
from musair.native.ops.table import intrinsic, writes
from musair.native.representation import element_of, from_code, result_type, to_code
from musair.runtime.formats import EXACT_INTEGERS, EXACT_MULTIPLES, limits_of, operand_format
from musair.upstream import arith, math, vector


def _ignoring_nan(name: str) -> Callable[[Value, Value], Value]:
    return lambda a, b: a.differs(a).select(b, a).intrinsic(name, b.differs(b).select(a, b))


# Computed in f32 and rounded again, these still give the correctly rounded narrow result.
EXACT: dict[type[Operation], Callable[..., Value]] = {
    arith.AddfOp: add,
    arith.SubfOp: sub,
    arith.MulfOp: mul,
    arith.DivfOp: truediv,
    arith.RemfOp: lambda a, b: a.binary("frem", b),
    arith.MaxnumfOp: _ignoring_nan("maximum"),
    arith.MinnumfOp: _ignoring_nan("minimum"),
    math.ClampFOp: lambda x, low, high: x.intrinsic("minimum", high).intrinsic("maximum", low),
    **{each: intrinsic(each) for each in (arith.MaximumfOp, arith.MinimumfOp, math.RoundOp)},
    **{each: intrinsic(each) for each in EXACT_FUNCTIONS},
}
# These leave the other bits of a NaN as they are. For each: how it computes on an f32 or f64, and
# where the new sign of a float that is held as its bits comes from.
_SIGNS: dict[type[Operation], tuple[Callable[..., Value], Callable[..., Value]]] = {
    arith.NegfOp: (neg, lambda bits: ~bits),
    math.AbsFOp: (intrinsic(math.AbsFOp), lambda bits: bits & 0),
    math.CopySignOp: (intrinsic(math.CopySignOp), lambda bits, other: other),
}


def exactly(op_class: type[Operation], type: Attribute, *operands: Value) -> Value:
    # Among the subnormals, an f32 has too few digits more than a tf32 to be rounded again.
    wide = F64 if element_of(type) == tf32 else None
    return round_to(EXACT[op_class](*(widen(operand, type, wide) for operand in operands)), type)


def _type_of(instruction: Instruction) -> Attribute:
    return instruction.op.operands[0].type


@writes(*EXACT)
def _exact(instruction: Instruction, *operands: Value) -> Value:
    return exactly(instruction.op_class, _type_of(instruction), *operands)


@writes(*_SIGNS)
def _change_sign(instruction: Instruction, value: Value, *other: Value) -> Value:
    compute, sign_of = _SIGNS[instruction.op_class]
    if value.type.is_float:
        return compute(value, *other)
    return with_sign(value, sign_of(value, *other), _type_of(instruction))


@writes(math.FmaOp, vector.FMAOp)
def _fused(instruction: Instruction, a: Value, b: Value, c: Value) -> Value:
    # LLVM holds that a square plus anything is never -0, so it must not see that this is one.
    return fused_multiply_add(
        instruction, a, b.intrinsic("arithmetic.fence") if b.type.is_float else b, c
    )


def fused_multiply_add(instruction: Instruction, *operands: Value) -> Value:
    if not is_narrow(_type_of(instruction)):
        return operands[0].intrinsic("fma", *operands[1:])
    a, b, c = (widen(operand, _type_of(instruction), F64) for operand in operands)
    total = (product := a * b) + c
    part = total - product
    error = (product - (total - part)) + (c - part)
    went_outward = error.bits() ^ total.bits() < 0
    return round_to(to_odd(total, went_outward, error.compare("one", 0)), _type_of(instruction))


@writes(math.IsNaNOp, math.IsInfOp, math.IsFiniteOp, math.IsNormalOp)
def _classify(instruction: Instruction, value: Value) -> Value:
    size = widen(value, _type_of(instruction)).intrinsic("fabs")
    least = 2.0 ** limits_of(operand_format(instruction)).smallest_exponent
    tests: dict[type[Operation], Callable[[], Value]] = {
        math.IsNaNOp: lambda: size.differs(size),
        math.IsInfOp: lambda: size.equals(np.inf),
        math.IsFiniteOp: lambda: size < np.inf,
        math.IsNormalOp: lambda: (size < np.inf) & (size >= least),
    }
    return tests[instruction.op_class]()


@writes(math.RsqrtOp)
def _inverse_root(instruction: Instruction, value: Value) -> Value:
    root = widen(value, _type_of(instruction), F64).intrinsic("sqrt")
    return round_to(value.code.constant(F64, 1) / root, _type_of(instruction))


@writes(arith.CmpfOp)
def _compare(instruction: Instruction, a: Value, b: Value) -> Value:
    predicate = arith.predicate(op_of(instruction, arith.CmpfOp))
    return widen(a, _type_of(instruction)).compare(predicate, widen(b, _type_of(instruction)))


@writes(arith.ExtFOp, arith.TruncFOp)
def _convert(instruction: Instruction, value: Value) -> Value:
    mode = (
        arith.rounding_mode(instruction.op) if isinstance(instruction.op, arith.TruncFOp) else None
    )
    if mode in (None, "to_nearest_even"):
        return round_to(widen(value, _type_of(instruction)), instruction.op.results[0].type)
    return round_in_mode(
        widen(value, _type_of(instruction)), instruction.op.results[0].type, str(mode)
    )


@writes(arith.SIToFPOp, arith.UIToFPOp)
def _from_integer(instruction: Instruction, value: Value) -> Value:
    name = "sitofp" if isinstance(instruction.op, arith.SIToFPOp) else "uitofp"
    if not is_narrow(instruction.op.results[0].type):
        return value.convert(name, result_type(instruction))
    if 1 << value.type.bits > EXACT_INTEGERS:
        # The low bits of an integer that is too long for an f64 matter only as a sticky bit.
        low = EXACT_MULTIPLES - 1
        sticky = (value | ((value & low) + low)) & ~low
        is_exact = value.convert(name, F64).intrinsic("fabs") < float(EXACT_INTEGERS)
        value = is_exact.select(value, sticky)
    return round_to(value.convert(name, F64), instruction.op.results[0].type)


def _saturated(name: str, value: Value, word: Type) -> Value:
    type = word.times(value.type.length)
    if type.length:
        # LLVM would take the vector apart.
        low = -(1 << (word.bits - 1)) if name == "fptosi" else 0
        end = low + (1 << word.bits)
        inside = (value >= float(low)).select(value, float(low))
        whole = (value >= float(end)).select(end - 1, inside.convert(name, word))
        return value.differs(value).select(0, whole) if low else whole
    return Function.of(value).external(
        f"llvm.{name}.sat.{type.suffix}.{value.type.suffix}", type, value
    )


@writes(arith.FPToSIOp, arith.FPToUIOp)
def _to_integer(instruction: Instruction, value: Value) -> Value:
    """By way of 32 or 64 bits, as the interpreter defines it."""
    name, type = (
        "fptosi" if isinstance(instruction.op, arith.FPToSIOp) else "fptoui",
        result_type(instruction),
    )
    wide, word = widen(value, _type_of(instruction)), I32 if type.bits <= I32.bits else I64
    top = 2.0 ** (word.bits - 1)
    # For a narrow result, a negative number counts as signed and the word's top bit is cut off.
    is_narrow_unsigned = name == "fptoui" and type.bits < word.bits

    def in_general() -> Value:
        if is_narrow_unsigned:
            return _saturated("fptosi", (wide >= top).select(wide - top, wide), word)
        return _saturated(name, wide, word)

    if not wide.type.length:
        return in_general().resize(type)
    is_signed, code = name == "fptosi" or is_narrow_unsigned, Function.of(wide)
    fits = wide.intrinsic("fabs") < top if is_signed else (wide < top) & (wide >= 0)
    whole = code.variable(wide.convert("fptosi", word))
    with code.unless(fits.all()):
        whole.set(in_general())
    return whole.get().resize(type)


@writes(arith.BitcastOp)
def _bitcast(instruction: Instruction, value: Value) -> Value:
    return from_code(to_code(value, _type_of(instruction)), instruction.op.results[0].type)
