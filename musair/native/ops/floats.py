"""Floating-point arithmetic. Every op rounds to its type, and none is fused or reordered."""

import math
from collections.abc import Callable
from operator import add, mul, neg, sub

import numpy as np
from xdsl.dialects.builtin import tf32
from xdsl.ir import Attribute

from musair.flat.control_flow import Step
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
from musair.native.ops.table import writes
from musair.native.representation import element_of, from_code, result_type, to_code
from musair.runtime.formats import EXACT_INTEGERS, EXACT_MULTIPLES, limits_of, operand_format
from musair.upstream import arith

_SAME_NAME = (
    "sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh atan2 "
    "exp exp2 expm1 log log2 log10 log1p cbrt erf erfc"
)
# These are computed in f64 by the C library and rounded, so they hardly depend on that library.
_LIBRARY = {
    **{f"math.{name}": name for name in _SAME_NAME.split()},
    "math.powf": "pow",
}
_EXP_RANGE, _EXP_TERMS, _ROUNDER = 200.0, 12, 1.5 * 2**52


def _intrinsic(name: str) -> Callable[..., Value]:
    return lambda first, *rest: first.intrinsic(name, *rest)


def _ignoring_nan(name: str) -> Callable[[Value, Value], Value]:
    return lambda a, b: a.differs(a).select(b, a).intrinsic(name, b.differs(b).select(a, b))


# Computed in f32 and rounded again, these still give the correctly rounded narrow result.
EXACT: dict[str, Callable[..., Value]] = {
    "arith.addf": add,
    "arith.subf": sub,
    "arith.mulf": mul,
    "arith.divf": lambda a, b: a.binary("fdiv", b),
    "arith.remf": lambda a, b: a.binary("frem", b),
    "arith.maximumf": _intrinsic("maximum"),
    "arith.minimumf": _intrinsic("minimum"),
    "arith.maxnumf": _ignoring_nan("maximum"),
    "arith.minnumf": _ignoring_nan("minimum"),
    "math.clampf": lambda x, low, high: x.intrinsic("minimum", high).intrinsic("maximum", low),
    **{
        f"math.{name}": _intrinsic(name)
        for name in ("sqrt", "floor", "ceil", "trunc", "round", "roundeven")
    },
}
# These leave the other bits of a NaN as they are. For each: how it computes on an f32 or f64, and
# where the new sign of a float that is held as its bits comes from.
_SIGNS: dict[str, tuple[Callable[..., Value], Callable[..., Value]]] = {
    "arith.negf": (neg, lambda bits: ~bits),
    "math.absf": (_intrinsic("fabs"), lambda bits: bits & 0),
    "math.copysign": (_intrinsic("copysign"), lambda bits, other: other),
}


def exactly(name: str, type: Attribute, *operands: Value) -> Value:
    # Among the subnormals, an f32 has too few digits more than a tf32 to be rounded again.
    wide = F64 if element_of(type) == tf32 else None
    return round_to(EXACT[name](*(widen(operand, type, wide) for operand in operands)), type)


def _type_of(step: Step) -> Attribute:
    return step.op.operands[0].type


@writes(*EXACT)
def _exact(step: Step, *operands: Value) -> Value:
    return exactly(step.op.name, _type_of(step), *operands)


@writes(*_SIGNS)
def _change_sign(step: Step, value: Value, *other: Value) -> Value:
    compute, sign_of = _SIGNS[step.op.name]
    if value.type.is_float:
        return compute(value, *other)
    return with_sign(value, sign_of(value, *other), _type_of(step))


@writes("math.fma", "vector.fma")
def _fused(step: Step, a: Value, b: Value, c: Value) -> Value:
    # LLVM holds that a square plus anything is never -0, so it must not see that this is one.
    return fused_multiply_add(step, a, b.intrinsic("arithmetic.fence") if b.type.is_float else b, c)


def fused_multiply_add(step: Step, *operands: Value) -> Value:
    if not is_narrow(_type_of(step)):
        return operands[0].intrinsic("fma", *operands[1:])
    a, b, c = (widen(operand, _type_of(step), F64) for operand in operands)
    total = (product := a * b) + c
    part = total - product
    error = (product - (total - part)) + (c - part)
    went_outward = error.bits() ^ total.bits() < 0
    return round_to(to_odd(total, went_outward, error.compare("one", 0)), _type_of(step))


@writes("math.isnan", "math.isinf", "math.isfinite", "math.isnormal")
def _classify(step: Step, value: Value) -> Value:
    size = widen(value, _type_of(step)).intrinsic("fabs")
    least = 2.0 ** limits_of(operand_format(step)).smallest_exponent
    tests = {
        "math.isnan": lambda: size.differs(size),
        "math.isinf": lambda: size.equals(np.inf),
        "math.isfinite": lambda: size < np.inf,
        "math.isnormal": lambda: (size < np.inf) & (size >= least),
    }
    return tests[step.op.name]()


def _call_library(name: str, *operands: Value) -> Value:
    caller, type = operands[0].code, operands[0].type
    if not type.length:
        return caller.external(name, F64, *operands)

    def write(code: Function) -> None:
        arrays = [code.stack(8 * type.length) for _ in operands]
        for array, parameter in zip(arrays, code.parameters, strict=True):
            array.store(parameter)
        with code.loop(8 * type.length, 8) as offset:
            result = code.external(name, F64, *(array.at(offset).load(F64) for array in arrays))
            arrays[0].at(offset).store(result)
        code.give(arrays[0].load(type))

    function = caller.module.function((name, type), type, [type] * len(operands), write)
    return caller.call(function, *operands)


def _in_double(step: Step, *operands: Value) -> list[Value]:
    return [widen(value, _type_of(step), F64) for value in operands]


def _exponential(x: Value) -> Value:
    """Good to about 46 bits, which is plenty for an f32, and done in vector instructions."""
    x = (x > _EXP_RANGE).select(_EXP_RANGE, (x < -_EXP_RANGE).select(-_EXP_RANGE, x))
    # The sum is rounded to an integer, which is left in its low bits.
    shifted = x * math.log2(math.e) + _ROUNDER
    rest = x - (shifted - _ROUNDER) * math.log(2)
    series = x.code.constant(x.type, 0)
    for power in reversed(range(_EXP_TERMS)):
        series = series.intrinsic("fmuladd", rest, 1 / math.factorial(power))
    return series * (shifted.bits() + 1023 << 52).bitcast(x.type)


@writes(*_LIBRARY)
def _library(step: Step, *operands: Value) -> Value:
    if step.op.name == "math.exp" and result_type(step).bits < F64.bits:
        return round_to(_exponential(*_in_double(step, *operands)), _type_of(step))
    result = _call_library(_LIBRARY[step.op.name], *_in_double(step, *operands))
    return round_to(result, _type_of(step))


@writes("math.fpowi")
def _integer_power(step: Step, value: Value, exponent: Value) -> Value:
    def power(count: Value) -> Value:
        return _call_library("pow", widen(value, _type_of(step), F64), count.convert("sitofp", F64))

    if 1 << (exponent.type.bits - 1) <= EXACT_INTEGERS:
        return round_to(power(exponent), _type_of(step))
    is_long = (exponent > EXACT_INTEGERS) | (exponent < -EXACT_INTEGERS)
    rest = is_long.select(exponent.binary("srem", EXACT_MULTIPLES), 0)
    return round_to(power(exponent - rest) * power(rest), _type_of(step))


@writes("math.sincos")
def _sine_and_cosine(step: Step, value: Value) -> list[Value]:
    wide = widen(value, _type_of(step), F64)
    return [round_to(_call_library(name, wide), _type_of(step)) for name in ("sin", "cos")]


@writes("math.rsqrt")
def _inverse_root(step: Step, value: Value) -> Value:
    root = widen(value, _type_of(step), F64).intrinsic("sqrt")
    return round_to(value.code.constant(F64, 1).binary("fdiv", root), _type_of(step))


@writes("arith.cmpf")
def _compare(step: Step, a: Value, b: Value) -> Value:
    predicate = arith.predicate(op_of(step, arith.CmpfOp))
    return widen(a, _type_of(step)).compare(predicate, widen(b, _type_of(step)))


@writes("arith.extf", "arith.truncf")
def _convert(step: Step, value: Value) -> Value:
    mode = arith.rounding_mode(step.op) if isinstance(step.op, arith.TruncFOp) else None
    if mode in (None, "to_nearest_even"):
        return round_to(widen(value, _type_of(step)), step.op.results[0].type)
    return round_in_mode(widen(value, _type_of(step)), step.op.results[0].type, str(mode))


@writes("arith.sitofp", "arith.uitofp")
def _from_integer(step: Step, value: Value) -> Value:
    name = step.op.name.removeprefix("arith.")
    if not is_narrow(step.op.results[0].type):
        return value.convert(name, result_type(step))
    if 1 << value.type.bits > EXACT_INTEGERS:
        # The low bits of an integer that is too long for an f64 matter only as a sticky bit.
        low = EXACT_MULTIPLES - 1
        sticky = (value | ((value & low) + low)) & ~low
        is_exact = value.convert(name, F64).intrinsic("fabs") < float(EXACT_INTEGERS)
        value = is_exact.select(value, sticky)
    return round_to(value.convert(name, F64), step.op.results[0].type)


def _saturated(name: str, value: Value, word: Type) -> Value:
    type = word.times(value.type.length)
    return value.code.external(f"llvm.{name}.sat.{type.suffix}.{value.type.suffix}", type, value)


@writes("arith.fptosi", "arith.fptoui")
def _to_integer(step: Step, value: Value) -> Value:
    """By way of 32 or 64 bits, as the interpreter defines it."""
    name, type = step.op.name.removeprefix("arith."), result_type(step)
    wide, word = widen(value, _type_of(step)), I32 if type.bits <= I32.bits else I64
    whole = _saturated(name, wide, word)
    if name == "fptoui" and type.bits < word.bits:
        whole = (wide < 0).select(_saturated("fptosi", wide, word), whole)
    return whole.resize(type)


@writes("arith.bitcast")
def _bitcast(step: Step, value: Value) -> Value:
    return from_code(to_code(value, _type_of(step)), step.op.results[0].type)
