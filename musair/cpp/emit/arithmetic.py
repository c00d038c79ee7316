"""The ops of `arith` and `math`, on scalars and on each element of a vector."""

import re
from collections.abc import Callable
from typing import Any

import ml_dtypes
from xdsl.dialects.builtin import IndexType, IntegerType, VectorType, f32, f64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Operation
from xdsl.utils.type import get_element_type_or_self

from musair.analysis.scalar_ops import C_FUNCTIONS
from musair.cpp.emit.numbers import (
    Number,
    bits_of,
    converted,
    is_integer,
    is_narrow_float,
    literal,
    number_type,
)
from musair.cpp.emit.writer import Writer, rule
from musair.upstream import arith, math, vector
from musair.upstream.constants import constant_array, numpy_dtype

_Forms = dict[type[Operation], str]

_C_FUNCTIONS = C_FUNCTIONS | {vector.FMAOp: "fma"}
C_MATH_NAMES = {name + suffix for name in _C_FUNCTIONS.values() for suffix in ("", "f")}

# {0}, {1} and {2} are the operands. These results need no wrapping or rounding.
_EXACT: _Forms = {
    arith.AndIOp: "{0} & {1}",
    arith.OrIOp: "{0} | {1}",
    arith.XOrIOp: "{0} ^ {1}",
    arith.MinSIOp: "{0.signed} < {1.signed} ? {0} : {1}",
    arith.MaxSIOp: "{0.signed} > {1.signed} ? {0} : {1}",
    arith.MinUIOp: "{0.unsigned} < {1.unsigned} ? {0} : {1}",
    arith.MaxUIOp: "{0.unsigned} > {1.unsigned} ? {0} : {1}",
    math.IsNaNOp: "{0.real} != {0.real}",
    math.IsInfOp: "musair::is_infinite({0.real})",
    math.IsFiniteOp: "{0.real} == {0.real} && !musair::is_infinite({0.real})",
}
_INTEGER_EXTREMES = (arith.MinSIOp, arith.MaxSIOp, arith.MinUIOp, arith.MaxUIOp)
# {f} is the suffix of C's functions for the result's type, {bits} its width, and {word} the signed
# type of 32 or 64 bits that has room for it.
_CONVERTED: _Forms = {
    arith.AddiOp: "{0} + {1}",
    arith.SubiOp: "{0} - {1}",
    arith.MuliOp: "{0.unsigned} * {1.unsigned}",
    arith.DivUIOp: "{0.unsigned} / {1.unsigned}",
    arith.RemUIOp: "{0.unsigned} % {1.unsigned}",
    arith.DivSIOp: "{0.signed} / {1.signed}",
    arith.RemSIOp: "{0.signed} % {1.signed}",
    arith.CeilDivUIOp: "{0.unsigned} / {1.unsigned} + ({0.unsigned} % {1.unsigned} != 0)",
    arith.FloorDivSIOp: "musair::floor_divide({0.signed}, {1.signed})",
    arith.CeilDivSIOp: "musair::ceil_divide({0.signed}, {1.signed})",
    arith.ShLIOp: "{0.unsigned} << {1}",
    arith.ShRUIOp: "{0.unsigned} >> {1}",
    arith.ShRSIOp: "{0.shiftable} >> {1}",
    arith.ExtUIOp: "{0}",
    arith.ExtSIOp: "{0.signed}",
    arith.IndexCastOp: "{0.signed}",
    arith.IndexCastUIOp: "{0.unsigned}",
    arith.TruncIOp: "{0}",
    arith.FPToSIOp: "musair::to_integer<{word}>({0.real})",
    arith.FPToUIOp: "musair::to_integer<u{word}>({0.real})",
    arith.AddfOp: "{0.real} + {1.real}",
    arith.SubfOp: "{0.real} - {1.real}",
    arith.MulfOp: "musair::multiply({0.real}, {1.real})",
    arith.DivfOp: "{0.real} / {1.real}",
    arith.NegfOp: "-({0.real})",
    arith.ExtFOp: "{0.real}",
    arith.MinimumfOp: "musair::minimum({0.real}, {1.real})",
    arith.MaximumfOp: "musair::maximum({0.real}, {1.real})",
    arith.MinnumfOp: "musair::minimum_number({0.real}, {1.real})",
    arith.MaxnumfOp: "musair::maximum_number({0.real}, {1.real})",
    math.AbsIOp: "{0.signed} < 0 ? 0 - {0.unsigned} : {0.unsigned}",
    math.CountLeadingZerosOp: "musair::leading_zeros({0.unsigned}) - (64 - {bits})",
    math.CountTrailingZerosOp: (
        "{0} ? musair::count_ones(({0.unsigned} - 1) & ~{0.unsigned}) : {bits}"
    ),
    math.CtPopOp: "musair::count_ones({0.unsigned})",
    math.IPowIOp: "musair::integer_power({0.signed}, {1.signed})",
    math.RsqrtOp: "1 / sqrt{f}({0.real})",
    math.ClampFOp: "musair::maximum(musair::minimum({0.real}, {2.real}), {1.real})",
}
# For the operands that the forms above leave undefined. MLIR gives poison for them, which a program
# may go on to discard, or the manual promises a result.
_GUARDED: _Forms = {
    arith.ShLIOp: "{1.unsigned} < {bits} ? {0.unsigned} << {1} : 0",
    arith.ShRUIOp: "{1.unsigned} < {bits} ? {0.unsigned} >> {1} : 0",
    arith.ShRSIOp: "{0.shiftable} >> ({1.unsigned} < {bits} ? {1} : {bits} - 1)",
    arith.DivSIOp: "{1.signed} == -1 ? 0 - {0.unsigned} : {0.signed} / {1.signed}",
    arith.RemSIOp: "{1.signed} == -1 ? 0 : {0.signed} % {1.signed}",
    arith.FPToUIOp: "{0.real} < 0 ? u{word}(musair::to_integer<{word}>({0.real}))"
    " : musair::to_integer<u{word}>({0.real})",
}
# The same, where that operand is a literal: compilers warn of a bad one even on a dead path.
_ALWAYS_GUARDED: _Forms = {
    arith.ShLIOp: "0",
    arith.ShRUIOp: "0",
    arith.ShRSIOp: "{0.shiftable} >> ({bits} - 1)",
    arith.DivSIOp: "0 - {0.unsigned}",
    arith.RemSIOp: "0",
}
_INDEX_OPERATORS: _Forms = {arith.AddiOp: "+", arith.SubiOp: "-", arith.MuliOp: "*"}
# The range of an index that may have wrapped.
_ANY_INDEX = -(2**63), 2**63 - 1
# On the bits of a narrow float, since by way of a `float` a NaN would lose its own.
_SIGN_CHANGES: _Forms = {
    arith.NegfOp: "{0} ^ {sign:#x}",
    math.AbsFOp: "{0} & ~{sign:#x}",
    math.CopySignOp: "({0} & ~{sign:#x}) | ({1} & {sign:#x})",
}
# With an operand of 32 or 64 bits that is no literal, C++ gives these the type of that operand.
_TYPE_KEEPING = (*_INDEX_OPERATORS, arith.AndIOp, arith.OrIOp, arith.XOrIOp)
_SHIFTS = (arith.ShLIOp, arith.ShRUIOp, arith.ShRSIOp)
_PLAIN_CONSTANT = re.compile(r"c-?m?\d+(_\w+)?|cst|true|false|zero|one|")


def _form(kind: type[Operation], bits: int, last: Number) -> str:
    """The cheapest that is defined for every value that the last operand may have."""
    if kind is arith.FPToUIOp:
        return (_CONVERTED if bits in (32, 64) else _GUARDED)[kind]
    is_shift = kind in _SHIFTS
    # A narrower quotient is computed in a wider type.
    if kind not in _GUARDED or not (is_shift or bits in (32, 64)):
        return _CONVERTED[kind]
    if last.known is None:
        return _GUARDED[kind]
    value = last.known % (1 << bits)
    is_plain = value < bits if is_shift else value != (1 << bits) - 1
    return (_CONVERTED if is_plain else _ALWAYS_GUARDED)[kind]


def _rounded_once(wide: str, type: Attribute) -> str:
    """A `double` as `type`. By way of a plain float, a narrow one would be rounded twice."""
    if is_narrow_float(type):
        return converted(f"musair::round_to_odd({wide})", type)
    return f"float({wide})" if type == f32 else wide


def bit_cast(number: Number, type: Attribute) -> str:
    if number.type == type:
        return number.text
    # A literal may be wider than its type.
    source = number.text if number.known is None else f"{number_type(number.type)}({number})"
    return f"musair::bit_cast<{number_type(type)}>({source})"


def _narrow_fma(kind: type[Operation], type: Attribute, a: Number, b: Number, c: Number) -> str:
    return converted(f"musair::sum_to_odd(double({a.real}) * {b.real}, {c.real})", type)


def _narrow_sign(kind: type[Operation], type: Attribute, *operands: Number) -> str:
    code = IntegerType(bits_of(type))
    codes = (bit_cast(each, code) for each in operands)
    changed = _SIGN_CHANGES[kind].format(*codes, sign=1 << (bits_of(type) - 1))
    return bit_cast(Number(converted(changed, code), code), type)


_ON_NARROW_FLOATS: dict[type[Operation], Callable[..., str]] = {
    **dict.fromkeys((math.FmaOp, vector.FMAOp), _narrow_fma),
    **dict.fromkeys(_SIGN_CHANGES, _narrow_sign),
}


def apply(kind: type[Operation], type: Attribute, *operands: Number) -> str:
    """The expression for an op of the class `kind`, with a result of scalar `type`."""
    # Compilers warn of a comparison of something with itself.
    if kind in _INTEGER_EXTREMES and operands[0] == operands[1]:
        return operands[0].text
    if kind in _EXACT:
        return _EXACT[kind].format(*operands)
    if kind in _ON_NARROW_FLOATS and is_narrow_float(type):
        return _ON_NARROW_FLOATS[kind](kind, type, *operands)
    if kind in _INDEX_OPERATORS and isinstance(type, IndexType):
        left, right = operands
        # A negative literal that becomes unsigned with no cast draws a warning.
        other = f"uint64_t({right})" if (right.known or 0) < 0 else right.text
        return f"int64_t({left.unsigned} {_INDEX_OPERATORS[kind]} {other})"
    suffix, bits = "" if type == f64 else "f", bits_of(type)
    if kind in _C_FUNCTIONS:
        text = f"{_C_FUNCTIONS[kind]}{suffix}({', '.join(each.real for each in operands)})"
    else:
        word = "int64_t" if bits > 32 else "int32_t"
        text = _form(kind, bits, operands[-1]).format(*operands, f=suffix, bits=bits, word=word)
    # A wide literal that is narrowed with no cast draws a warning.
    is_narrowed = is_integer(type) and any(each.known is not None for each in operands[:1])
    if is_narrowed and bits_of(type) == 32 < bits_of(operands[0].type):
        return f"uint32_t({text})"
    return converted(text, type)


def _scalar_result(op: Operation) -> Attribute:
    return get_element_type_or_self(op.results[0].type)


def _plainly(w: Writer, op: Operation, operands: list[Number]) -> str | None:
    """The op as a bare operator, if that needs no care here."""
    if isinstance(op, arith.MulfOp) and FastMathFlag.ALLOW_CONTRACT in op.fastmath.data:
        return converted(" * ".join(each.real for each in operands), operands[0].type)
    is_index = type(op) in _INDEX_OPERATORS and isinstance(operands[0].type, IndexType)
    if is_index and w.unit.ranges.of(op.results[0]) != _ANY_INDEX:
        return f" {_INDEX_OPERATORS[type(op)]} ".join(each.text for each in operands)
    return None


@rule(*_C_FUNCTIONS, *_EXACT, *_CONVERTED)
def _elementwise(w: Writer, op: Operation) -> None:
    element, operands = _scalar_result(op), w.operands(op)
    has_own_type = element in (f32, f64) and all(each.type == element for each in operands)
    if type(op) in _TYPE_KEEPING:
        has_own_type = bits_of(element) >= 32 and any(each.known is None for each in operands)
    write = w.nest if has_own_type else w.compute
    write(op.results[0], _plainly(w, op, operands) or apply(type(op), element, *operands))


@rule(arith.ConstantOp)
def _constant(w: Writer, op: arith.ConstantOp) -> None:
    element, result = _scalar_result(op), op.result
    w.unit.type(result.type)
    values: Any = constant_array(op.value)
    # A splat holds one element, however long it is.
    values = values.flat[:] if any(values.strides) else values.flat[:1]
    texts = [literal(value, element) for value in values]
    if len(set(texts)) > 1:
        w.define(result, f"{{{{{', '.join(texts)}}}}}")
    elif isinstance(result.type, VectorType) or _PLAIN_CONSTANT.fullmatch(result.name_hint or ""):
        known = int(values[0]) if is_integer(element) else None
        w.uniform(result, Number(texts[0], element, known), is_literal=True)
    else:
        w.define(result, texts[0])


@rule(arith.SelectOp)
def _select(w: Writer, op: arith.SelectOp) -> None:
    if isinstance(op.cond.type, VectorType):
        w.compute(op.result, "{} ? {} : {}".format(*w.operands(op)))
    else:
        w.define(op.result, f"{w[op.cond]} ? {w[op.lhs]} : {w[op.rhs]}")


@rule(math.FPowIOp)
def _integer_power(w: Writer, op: math.FPowIOp) -> None:
    base, exponent = w.operands(op)
    power = f"musair::real_power({base.real}, {exponent.signed})"
    w.compute(op.result, _rounded_once(power, base.type))


@rule(arith.SIToFPOp, arith.UIToFPOp)
def _to_float(w: Writer, op: arith.SIToFPOp | arith.UIToFPOp) -> None:
    source, type = w.number(op.input), _scalar_result(op)
    whole = source.signed if isinstance(op, arith.SIToFPOp) else source.unsigned
    # Only bf16 has the range for the integers that a float cannot hold.
    if str(type) == "bf16" and bits_of(source.type) > 24:
        # A double holds each part exactly.
        parts = f"double({whole} & ~2047), double({whole} & 2047)"
        w.compute(op.result, converted(f"musair::sum_to_odd({parts})", type))
    else:
        w.compute(op.result, converted(f"{'double' if type == f64 else 'float'}({whole})", type))


def _limits(type: Attribute) -> Any:
    return ml_dtypes.finfo(numpy_dtype(type))  # type: ignore[no-untyped-call]


@rule(arith.TruncFOp)
def _narrow_float(w: Writer, op: arith.TruncFOp) -> None:
    source, type, mode = w.number(op.input), _scalar_result(op), arith.rounding_mode(op)
    if mode != "to_nearest_even":
        limits = _limits(type)
        bounds = (literal(each, f64) for each in (limits.eps, limits.smallest_normal, limits.max))
        call = f"musair::round_in_mode<musair::Rounding::{mode}>"
        w.compute(op.result, converted(f"{call}({source.real}, {', '.join(bounds)})", type))
    elif source.type == f64:
        w.compute(op.result, _rounded_once(source.text, type))
    else:
        w.compute(op.result, converted(source.real, type))


@rule(arith.BitcastOp)
def _bitcast(w: Writer, op: arith.BitcastOp) -> None:
    w.compute(op.result, bit_cast(w.number(op.input), _scalar_result(op)))


@rule(arith.AddUIExtendedOp)
def _add_with_carry(w: Writer, op: arith.AddUIExtendedOp) -> None:
    left, right = w.operands(op)
    w.compute(op.sum, converted(f"{left.unsigned} + {right.unsigned}", left.type))
    w.compute(op.overflow, f"{w.number(op.sum).unsigned} < {left.unsigned}")


@rule(arith.MulUIExtendedOp, arith.MulSIExtendedOp)
def _wide_product(w: Writer, op: arith.MulUIExtendedOp | arith.MulSIExtendedOp) -> None:
    left, right = w.operands(op)
    bits, is_signed = bits_of(left.type), isinstance(op, arith.MulSIExtendedOp)
    a, b = (each.signed if is_signed else each.unsigned for each in (left, right))
    high = f"musair::high_product({a}, {b}, {str(is_signed).lower()})"
    if bits <= 32:
        high = f"{'int64_t' if is_signed else 'uint64_t'}({a}) * {b} >> {bits}"
    elif bits < 64:
        high = f"({high} << {64 - bits}) | (uint64_t({a}) * uint64_t({b}) >> {bits})"
    w.compute(op.low, converted(f"{left.unsigned} * {right.unsigned}", left.type))
    w.compute(op.high, converted(high, left.type))


@rule(math.SincosOp)
def _sincos(w: Writer, op: math.SincosOp) -> None:
    for function, result in ((math.SinOp, op.sin), (math.CosOp, op.cos)):
        w.compute(result, apply(function, _scalar_result(op), w.number(op.operand)))


@rule(math.IsNormalOp)
def _is_normal(w: Writer, op: math.IsNormalOp) -> None:
    number = w.number(op.operand)
    wide, suffix = (f64, "") if number.type == f64 else (f32, "f")
    least = literal(float(_limits(number.type).smallest_normal), wide)
    is_finite = f"!musair::is_infinite({number.real})"
    w.compute(op.result, f"fabs{suffix}({number.real}) >= {least} && {is_finite}")
