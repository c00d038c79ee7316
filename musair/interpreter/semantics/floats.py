"""Floating-point arithmetic. Every op rounds to its type."""

import math
from functools import partial
from typing import Any

import numpy as np

from musair.flat.control_flow import Step
from musair.flat.operands import op_of
from musair.interpreter.semantics.elementwise import Function, elementwise
from musair.interpreter.semantics.integers import signed_view, unsigned_view
from musair.interpreter.semantics.rounding import (
    fused_multiply_add,
    integer_to_float,
    round_as,
    round_half_away,
    round_in_mode,
)
from musair.interpreter.semantics.table import Run, semantics
from musair.interpreter.values import rearrange
from musair.runtime.arrays import Array, bits_of
from musair.runtime.formats import (
    EXACT_INTEGERS,
    EXACT_MULTIPLES,
    Format,
    limits_of,
    operand_format,
    result_format,
)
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


def _ignoring_nan(extreme: Function) -> Function:
    """NumPy's `fmax` ignores only a quiet NaN for certain."""

    def choose(a: Array, b: Array) -> Any:
        result = extreme(a, b)
        if (is_nan := np.isnan(result)).any():
            return np.where(is_nan, np.where(np.isnan(a), b, a), result)
        return result

    return choose


_maximum, _minimum = _extreme(np.maximum, np.bitwise_and), _extreme(np.minimum, np.bitwise_or)


def _power(base: Array, exponent: Array) -> Any:
    """`np.power` is faster, but may take a root for 0.5, which is wrong for -0 and -inf."""
    return (np.float_power if (exponent == 0.5).any() else np.power)(base, exponent)


def _from_python(function: Function) -> Function:
    each = np.frompyfunc(function, 1, 1)
    return lambda values: each(values).astype(np.float64)


# These give the correctly rounded result in every type.
_EXACT: dict[str, Function] = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.maximumf": _maximum,
    "arith.minimumf": _minimum,
    "arith.maxnumf": _ignoring_nan(_maximum),
    "arith.minnumf": _ignoring_nan(_minimum),
    "math.sqrt": np.sqrt,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
    "math.clampf": lambda values, low, high: _maximum(_minimum(values, high), low),
}
# These round nothing, and leave the other bits of a NaN as they are.
_ON_BITS: dict[str, Function] = {
    "arith.negf": np.negative,
    "math.absf": np.abs,
    "math.copysign": np.copysign,
    "math.isnan": np.isnan,
    "math.isinf": np.isinf,
    "math.isfinite": np.isfinite,
}
_SAME_NAME = "sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p cbrt"
_INVERSES = "sin cos tan sinh cosh tanh tan2"
# These are computed in f64 and rounded, so they hardly depend on the machine's math library.
_IN_DOUBLE: dict[str, Function] = {
    **{f"math.{name}": getattr(np, name) for name in _SAME_NAME.split()},
    **{f"math.a{name}": getattr(np, f"arc{name}") for name in _INVERSES.split()},
    "math.powf": _power,
    "math.rsqrt": lambda values: 1 / np.sqrt(values),
    "math.round": round_half_away,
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


def _in_double(function: Function, format: Format) -> Function:
    return lambda *operands: round_as(function(*(o.astype(np.float64) for o in operands)), format)


def exact_function(name: str, format: Format) -> Function:
    return _in_double(_EXACT[name], format) if format.is_tf32 else _EXACT[name]


@semantics(*_EXACT)
def _exact(step: Step) -> Run:
    return elementwise(exact_function(step.op.name, result_format(step)))


@semantics(*_ON_BITS)
def _on_bits(step: Step) -> Run:
    return elementwise(_ON_BITS[step.op.name])


@semantics("math.fma", "vector.fma")
def _fused(step: Step) -> Run:
    return elementwise(partial(fused_multiply_add, result_format(step)))


@semantics("math.isnormal")
def _is_normal(step: Step) -> Run:
    least = 2.0 ** limits_of(operand_format(step)).smallest_exponent
    return elementwise(lambda values: np.isfinite(values) & (np.abs(values) >= least))


@semantics(*_IN_DOUBLE)
def _library(step: Step) -> Run:
    return elementwise(_in_double(_IN_DOUBLE[step.op.name], result_format(step)))


@semantics("math.fpowi")
def _integer_power(step: Step) -> Run:
    format, signed = result_format(step), signed_view(operand_format(step, 1))

    def power(values: Array, exponents: Array) -> Array:
        base, exponent = values.astype(np.float64), signed(exponents).astype(np.int64)
        is_long = (exponent > EXACT_INTEGERS) | (exponent < -EXACT_INTEGERS)
        rest = np.where(is_long, np.fmod(exponent, EXACT_MULTIPLES), 0)
        result = np.power(base, exponent - rest)
        return round_as(result * np.power(base, rest) if rest.any() else result, format)

    return elementwise(power)


@semantics("math.sincos")
def _sine_and_cosine(step: Step) -> Run:
    sine, cosine = (_in_double(each, result_format(step)) for each in (np.sin, np.cos))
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
    format = result_format(step)
    mode = arith.rounding_mode(step.op) if isinstance(step.op, arith.TruncFOp) else None
    if mode in (None, "to_nearest_even"):
        return elementwise(lambda values: round_as(values, format))
    return elementwise(lambda values: round_in_mode(values, format, str(mode)))


@semantics("arith.sitofp", "arith.uitofp")
def _from_integer(step: Step) -> Run:
    view = (signed_view if step.op.name == "arith.sitofp" else unsigned_view)(operand_format(step))
    format = result_format(step)
    return elementwise(lambda values: integer_to_float(view(values), format))


def _saturated(exact: Array, bits: int, *, is_signed: bool) -> Array:
    limit = 1 << (bits - 1 if is_signed else bits)
    wide, least = (np.int64, -limit) if is_signed else (np.uint64, 0)
    clamped = np.maximum(np.where(exact < limit, exact, 0), least).astype(wide)
    return np.where(exact >= limit, wide(limit - 1), clamped)


@semantics("arith.fptosi", "arith.fptoui")
def _to_integer(step: Step) -> Run:
    """MLIR leaves values out of range open.

    As on GPUs, the conversion is to 32 or 64 bits, saturates, and gives 0 for NaN. A narrower
    integer takes the low bits of that, also of a negative number if it is unsigned.
    """
    format, is_signed = result_format(step), step.op.name == "arith.fptosi"
    bits = 32 if format.bits <= 32 else 64

    def convert(values: Array) -> Array:
        exact = values.astype(np.float64)
        result = format.wrap(_saturated(exact, bits, is_signed=is_signed))
        if is_signed or format.bits == bits:
            return result
        return np.where(exact < 0, format.wrap(_saturated(exact, bits, is_signed=True)), result)

    return elementwise(convert)


@semantics("arith.bitcast")
def _bitcast(step: Step) -> Run:
    source, format = operand_format(step), result_format(step)

    def cast(values: Array) -> Array:
        if source.is_tf32 or format.is_tf32:
            return format.decode(source.encode(values))
        return values.view(format.dtype)

    return lambda context, value: rearrange(cast, value)
