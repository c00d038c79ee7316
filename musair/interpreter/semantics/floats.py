"""Floating-point arithmetic. Every op rounds to its type."""

import math
from typing import Any

import numpy as np

from musair.analysis.control_flow import Step
from musair.interpreter.semantics.elementwise import Function, elementwise
from musair.interpreter.semantics.integers import signed_view, unsigned_view
from musair.interpreter.semantics.rounding import (
    fused_multiply_add,
    integer_to_float,
    round_in_mode,
    round_to,
)
from musair.interpreter.semantics.table import Run, op_of, operand_format, result_format, semantics
from musair.interpreter.values import bits_of, rearrange
from musair.runtime.arrays import Array
from musair.upstream import arith


def _extreme(choose: Function, combine_zeros: Function) -> Function:
    """NumPy leaves open which of two zeros wins. Here -0 is the smaller."""

    def extreme(a: Array, b: Array) -> Any:
        result = choose(a, b)
        if (result == 0).any():
            tie = combine_zeros(bits_of(a), bits_of(b)).view(a.dtype)
            return np.where(a == b, tie, result)
        return result

    return extreme


def _round_half_away(values: Array) -> Any:
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


def _from_python(function: Function) -> Function:
    each = np.frompyfunc(function, 1, 1)
    return lambda values: each(values).astype(np.float64)


def _is_normal(values: Array) -> Any:
    # Loading it takes longer than most programs run.
    import ml_dtypes

    finfo: Any = ml_dtypes.finfo
    return np.isfinite(values) & (np.abs(values) >= finfo(values.dtype).tiny)


# These give the correctly rounded result in every type.
EXACT: dict[str, Function] = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.negf": np.negative,
    "arith.maximumf": _extreme(np.maximum, np.bitwise_and),
    "arith.minimumf": _extreme(np.minimum, np.bitwise_or),
    "arith.maxnumf": _extreme(np.fmax, np.bitwise_and),
    "arith.minnumf": _extreme(np.fmin, np.bitwise_or),
    "math.absf": np.abs,
    "math.copysign": np.copysign,
    "math.sqrt": np.sqrt,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
    "math.clampf": lambda values, low, high: np.minimum(np.maximum(values, low), high),
    "math.isnan": np.isnan,
    "math.isinf": np.isinf,
    "math.isfinite": np.isfinite,
    "math.isnormal": _is_normal,
    "math.fma": fused_multiply_add,
    "vector.fma": fused_multiply_add,
}
_SAME_NAME = "sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p cbrt"
_INVERSES = "sin cos tan sinh cosh tanh tan2"
# These are computed in f64 and rounded, so they hardly depend on the machine's math library.
_IN_DOUBLE: dict[str, Function] = {
    **{f"math.{name}": getattr(np, name) for name in _SAME_NAME.split()},
    **{f"math.a{name}": getattr(np, f"arc{name}") for name in _INVERSES.split()},
    "math.powf": np.power,
    "math.fpowi": np.power,
    "math.rsqrt": lambda values: 1 / np.sqrt(values),
    "math.round": _round_half_away,
    "math.erf": _from_python(math.erf),
    "math.erfc": _from_python(math.erfc),
}
_ORDERED: dict[str, Function] = {
    "false": lambda a, b: (a < b) & False,
    "oeq": np.equal,
    "ogt": np.greater,
    "oge": np.greater_equal,
    "olt": np.less,
    "ole": np.less_equal,
    "one": lambda a, b: (a < b) | (a > b),
    "ord": lambda a, b: (a == a) & (b == b),
}
# Each unordered predicate is the negation of an ordered one.
_NEGATED = {
    "true": "false",
    "une": "oeq",
    "ule": "ogt",
    "ult": "oge",
    "uge": "olt",
    "ugt": "ole",
    "ueq": "one",
    "uno": "ord",
}


@semantics(*EXACT)
def _exact(step: Step) -> Run:
    return elementwise(EXACT[step.op.name])


def _in_double(function: Function, dtype: np.dtype[Any]) -> Function:
    return lambda *operands: round_to(function(*(o.astype(np.float64) for o in operands)), dtype)


@semantics(*_IN_DOUBLE)
def _library(step: Step) -> Run:
    return elementwise(_in_double(_IN_DOUBLE[step.op.name], result_format(step).dtype))


@semantics("math.sincos")
def _sine_and_cosine(step: Step) -> Run:
    sine, cosine = (_in_double(each, result_format(step).dtype) for each in (np.sin, np.cos))
    return elementwise(lambda values: (sine(values), cosine(values)))


@semantics("arith.cmpf")
def _compare(step: Step) -> Run:
    predicate = arith.predicate(op_of(step, arith.CmpfOp))
    if predicate in _ORDERED:
        return elementwise(_ORDERED[predicate])
    opposite = _ORDERED[_NEGATED[predicate]]
    return elementwise(lambda a, b: ~opposite(a, b))


@semantics("arith.extf", "arith.truncf")
def _convert(step: Step) -> Run:
    dtype = result_format(step).dtype
    mode = arith.rounding_mode(step.op) if isinstance(step.op, arith.TruncFOp) else None
    if mode in (None, "to_nearest_even"):
        return elementwise(lambda values: round_to(values, dtype))
    return elementwise(lambda values: round_in_mode(values, dtype, str(mode)))


@semantics("arith.sitofp", "arith.uitofp")
def _from_integer(step: Step) -> Run:
    view = (signed_view if step.op.name == "arith.sitofp" else unsigned_view)(operand_format(step))
    dtype = result_format(step).dtype
    return elementwise(lambda values: integer_to_float(view(values), dtype))


@semantics("arith.fptosi", "arith.fptoui")
def _to_integer(step: Step) -> Run:
    """MLIR leaves values out of range open. As on GPUs, they saturate, and NaN gives 0."""
    format, is_signed = result_format(step), step.op.name == "arith.fptosi"
    limit = 1 << format.bits - is_signed
    wide = np.int64 if is_signed else np.uint64

    def convert(values: Array) -> Array:
        exact = values.astype(np.float64)
        fits = exact < limit
        clamped = np.maximum(np.where(fits, exact, 0), -limit * is_signed).astype(wide)
        return format.wrap(np.where(exact >= limit, wide(limit - 1), clamped))

    return elementwise(convert)


@semantics("arith.bitcast")
def _bitcast(step: Step) -> Run:
    dtype = result_format(step).dtype
    return lambda context, value: rearrange(lambda values: values.view(dtype), value)
