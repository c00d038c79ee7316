"""Floating-point arithmetic. Every op rounds to its type."""

import ctypes
import math as python_math
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from xdsl.ir import Operation

from musair.analysis.scalar_ops import EXACT_FUNCTIONS, LIBRARY_FUNCTIONS
from musair.flat.control_flow import Instruction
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
from musair.upstream import arith, math, vector

# Python calls C's library for these, and more quickly than ctypes does.
_THROUGH_PYTHON: dict[str, Callable[..., float]] = {
    "erf": python_math.erf,
    "erfc": python_math.erfc,
}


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


def named_function(name: str, operands: int) -> Function:
    """NumPy's function of that name, or else C's."""
    if hasattr(np, name):
        return cast(Function, getattr(np, name))
    if (function := _THROUGH_PYTHON.get(name)) is None:
        signature = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * operands)
        function = signature((name, ctypes.CDLL(None)))
    each = np.frompyfunc(function, operands, 1)
    return lambda *values: each(*values).astype(np.float64)


def _functions(names: dict[type[Operation], str]) -> dict[type[Operation], Function]:
    return {
        op_class: named_function(name, len(cast(Any, op_class).get_irdl_definition().operands))
        for op_class, name in names.items()
    }


# These give the correctly rounded result in every type.
_EXACT: dict[type[Operation], Function] = {
    arith.AddfOp: np.add,
    arith.SubfOp: np.subtract,
    arith.MulfOp: np.multiply,
    arith.DivfOp: np.divide,
    arith.RemfOp: np.fmod,
    arith.MaximumfOp: _maximum,
    arith.MinimumfOp: _minimum,
    arith.MaxnumfOp: _ignoring_nan(_maximum),
    arith.MinnumfOp: _ignoring_nan(_minimum),
    **_functions(EXACT_FUNCTIONS),
    math.ClampFOp: lambda values, low, high: _maximum(_minimum(values, high), low),
}
# These round nothing, and leave the other bits of a NaN as they are.
_ON_BITS: dict[type[Operation], Function] = {
    arith.NegfOp: np.negative,
    math.AbsFOp: np.abs,
    math.CopySignOp: np.copysign,
    math.IsNaNOp: np.isnan,
    math.IsInfOp: np.isinf,
    math.IsFiniteOp: np.isfinite,
}
# These are computed in f64 and rounded, so they hardly depend on the machine's math library.
_IN_DOUBLE: dict[type[Operation], Function] = {
    **_functions(LIBRARY_FUNCTIONS),
    math.PowFOp: _power,
    math.RsqrtOp: lambda values: 1 / np.sqrt(values),
    math.RoundOp: round_half_away,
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


def exact_function(op_class: type[Operation], format: Format) -> Function:
    return _in_double(_EXACT[op_class], format) if format.is_tf32 else _EXACT[op_class]


@semantics(*_EXACT)
def _exact(instruction: Instruction) -> Run:
    return elementwise(exact_function(instruction.op_class, result_format(instruction)))


@semantics(*_ON_BITS)
def _on_bits(instruction: Instruction) -> Run:
    return elementwise(_ON_BITS[instruction.op_class])


@semantics(math.FmaOp, vector.FMAOp)
def _fused(instruction: Instruction) -> Run:
    return elementwise(partial(fused_multiply_add, result_format(instruction)))


@semantics(math.IsNormalOp)
def _is_normal(instruction: Instruction) -> Run:
    least = 2.0 ** limits_of(operand_format(instruction)).smallest_exponent
    return elementwise(lambda values: np.isfinite(values) & (np.abs(values) >= least))


@semantics(*_IN_DOUBLE)
def _library(instruction: Instruction) -> Run:
    return elementwise(_in_double(_IN_DOUBLE[instruction.op_class], result_format(instruction)))


@semantics(math.FPowIOp)
def _integer_power(instruction: Instruction) -> Run:
    format, signed = result_format(instruction), signed_view(operand_format(instruction, 1))

    def power(values: Array, exponents: Array) -> Array:
        base, exponent = values.astype(np.float64), signed(exponents).astype(np.int64)
        is_long = (exponent > EXACT_INTEGERS) | (exponent < -EXACT_INTEGERS)
        rest = np.where(is_long, np.fmod(exponent, EXACT_MULTIPLES), 0)
        result = np.power(base, exponent - rest)
        return round_as(result * np.power(base, rest) if rest.any() else result, format)

    return elementwise(power)


@semantics(math.SincosOp)
def _sine_and_cosine(instruction: Instruction) -> Run:
    sine, cosine = (_in_double(each, result_format(instruction)) for each in (np.sin, np.cos))
    return elementwise(lambda values: (sine(values), cosine(values)))


@semantics(arith.CmpfOp)
def _compare(instruction: Instruction) -> Run:
    predicate = arith.predicate(op_of(instruction, arith.CmpfOp))
    if predicate in _ORDERED:
        return elementwise(_ORDERED[predicate])
    opposite = _ORDERED[_NEGATED[predicate]]
    return elementwise(lambda a, b: ~opposite(a, b))


@semantics(arith.ExtFOp, arith.TruncFOp)
def _convert(instruction: Instruction) -> Run:
    format = result_format(instruction)
    mode = (
        arith.rounding_mode(instruction.op) if isinstance(instruction.op, arith.TruncFOp) else None
    )
    if mode in (None, "to_nearest_even"):
        return elementwise(lambda values: round_as(values, format))
    return elementwise(lambda values: round_in_mode(values, format, str(mode)))


@semantics(arith.SIToFPOp, arith.UIToFPOp)
def _from_integer(instruction: Instruction) -> Run:
    view = (signed_view if instruction.op_class is arith.SIToFPOp else unsigned_view)(
        operand_format(instruction)
    )
    format = result_format(instruction)
    return elementwise(lambda values: integer_to_float(view(values), format))


def _saturated(exact: Array, bits: int, *, is_signed: bool) -> Array:
    limit = 1 << (bits - 1 if is_signed else bits)
    wide, least = (np.int64, -limit) if is_signed else (np.uint64, 0)
    clamped = np.maximum(np.where(exact < limit, exact, 0), least).astype(wide)
    return np.where(exact >= limit, wide(limit - 1), clamped)


@semantics(arith.FPToSIOp, arith.FPToUIOp)
def _to_integer(instruction: Instruction) -> Run:
    """MLIR leaves values out of range open.

    As on GPUs, the conversion is to 32 or 64 bits, saturates, and gives 0 for NaN. A narrower
    integer takes the low bits of that, also of a negative number if it is unsigned.
    """
    format, is_signed = result_format(instruction), instruction.op_class is arith.FPToSIOp
    bits = 32 if format.bits <= 32 else 64

    def convert(values: Array) -> Array:
        exact = values.astype(np.float64)
        result = format.wrap(_saturated(exact, bits, is_signed=is_signed))
        if is_signed or format.bits == bits:
            return result
        return np.where(exact < 0, format.wrap(_saturated(exact, bits, is_signed=True)), result)

    return elementwise(convert)


@semantics(arith.BitcastOp)
def _bitcast(instruction: Instruction) -> Run:
    source, format = operand_format(instruction), result_format(instruction)

    def cast(values: Array) -> Array:
        if source.is_tf32 or format.is_tf32:
            return format.decode(source.encode(values))
        return values.view(format.dtype)

    return lambda context, value: rearrange(cast, value)
