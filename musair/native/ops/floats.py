"""Floating-point arithmetic. Every op rounds to its type, and none is fused or reordered."""

import math
from collections.abc import Callable
from operator import add, mul, neg, sub

import numpy as np
from xdsl.ir import Attribute

from musair.analysis.control_flow import Step
from musair.interpreter.semantics.table import op_of
from musair.native.llvm import F64, I1, Function, Value, integer
from musair.native.ops.narrow_floats import limits_of, round_to, to_odd, widen
from musair.native.ops.table import writes
from musair.native.representation import element_of, is_integer, result_type
from musair.upstream import arith

_SAME_NAME = (
    "sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh atan2 "
    "exp exp2 expm1 log log2 log10 log1p cbrt erf erfc"
)
# These are computed in f64 by the C library and rounded, so they hardly depend on that library.
_LIBRARY = {
    **{f"math.{name}": name for name in _SAME_NAME.split()},
    "math.powf": "pow",
    "math.fpowi": "pow",
}
# An integer's bits below these are at most a sticky bit once it is too large for an f64.
_STICKY_BIT, _EXACT_INTEGERS = 1 << 11, 1 << 53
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
    "arith.negf": neg,
    "arith.divf": lambda a, b: a.binary("fdiv", b),
    "arith.remf": lambda a, b: a.binary("frem", b),
    "arith.maximumf": _intrinsic("maximum"),
    "arith.minimumf": _intrinsic("minimum"),
    "arith.maxnumf": _ignoring_nan("maximum"),
    "arith.minnumf": _ignoring_nan("minimum"),
    "math.absf": _intrinsic("fabs"),
    "math.clampf": lambda x, low, high: x.intrinsic("maximum", low).intrinsic("minimum", high),
    **{
        f"math.{name}": _intrinsic(name)
        for name in ("copysign", "sqrt", "floor", "ceil", "trunc", "round", "roundeven")
    },
}


def exactly(name: str, type: Attribute, *operands: Value) -> Value:
    return round_to(EXACT[name](*(widen(operand, type) for operand in operands)), type)


def _type_of(step: Step) -> Attribute:
    return step.op.operands[0].type


@writes(*EXACT)
def _exact(step: Step, *operands: Value) -> Value:
    return exactly(step.op.name, _type_of(step), *operands)


@writes("math.fma", "vector.fma")
def _fused(step: Step, *operands: Value) -> Value:
    if operands[0].type.is_float:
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
    tests = {
        "math.isnan": lambda: size.differs(size),
        "math.isinf": lambda: size.equals(np.inf),
        "math.isfinite": lambda: size < np.inf,
        "math.isnormal": lambda: (size < np.inf) & (size >= float(limits_of(_type_of(step)).tiny)),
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
    return [
        value.convert("sitofp", F64) if is_integer(element_of(type)) else widen(value, type, F64)
        for value, type in zip(operands, step.op.operand_types, strict=True)
    ]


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


def _round_in_mode(exact: Value, type: Attribute, mode: str) -> Value:
    def size_of(bits: Value) -> Value:
        return widen(bits.convert("bitcast", nearest.type), type, F64).intrinsic("fabs")

    nearest, size = round_to(exact, type), exact.intrinsic("fabs")
    bits = nearest.bits()
    went_outward = size_of(bits) > size
    smaller = bits - went_outward.resize(bits.type)
    low, high = size_of(smaller), size_of(smaller + 1)
    goes_outward = {
        "downward": exact < 0,
        "upward": exact > 0,
        "toward_zero": exact.code.constant(I1, 0),
        "to_nearest_away": (size - low >= high - size) | went_outward,
    }[mode]
    return (smaller + (goes_outward & (low < size)).resize(bits.type)).bitcast(nearest.type)


@writes("arith.extf", "arith.truncf")
def _convert(step: Step, value: Value) -> Value:
    mode = arith.rounding_mode(step.op) if isinstance(step.op, arith.TruncFOp) else None
    if mode in (None, "to_nearest_even"):
        return round_to(widen(value, _type_of(step)), step.op.results[0].type)
    return _round_in_mode(widen(value, _type_of(step), F64), step.op.results[0].type, str(mode))


@writes("arith.sitofp", "arith.uitofp")
def _from_integer(step: Step, value: Value) -> Value:
    name = step.op.name.removeprefix("arith.")
    if result_type(step).is_float:
        return value.convert(name, result_type(step))
    if 1 << value.type.bits > _EXACT_INTEGERS:
        sticky = (value | (value & _STICKY_BIT - 1) + (_STICKY_BIT - 1)) & -_STICKY_BIT
        is_exact = value.convert(name, F64).intrinsic("fabs") < float(_EXACT_INTEGERS)
        value = is_exact.select(value, sticky)
    return round_to(value.convert(name, F64), step.op.results[0].type)


@writes("arith.fptosi", "arith.fptoui")
def _to_integer(step: Step, value: Value) -> Value:
    wide = widen(value, _type_of(step))
    type = integer(result_type(step).bits).times(wide.type.length)
    name = f"llvm.{step.op.name.removeprefix('arith.')}.sat.{type.suffix}.{wide.type.suffix}"
    return value.code.external(name, type, wide)


@writes("arith.bitcast")
def _bitcast(step: Step, value: Value) -> Value:
    return value.convert("bitcast", result_type(step))
