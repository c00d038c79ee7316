"""The ops of `arith`, `math` and `affine`, on scalars and on each element of a vector."""

import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import ml_dtypes
from xdsl.dialects import affine
from xdsl.dialects.builtin import IndexType, IntegerType, VectorType, f32, f64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Operation
from xdsl.ir.affine import AffineBinaryOpKind
from xdsl.utils.type import get_element_type_or_self

from musair.analysis.affine import AffineArithmetic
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
from musair.rewrite.builder import INDEX
from musair.upstream import arith, math
from musair.upstream.affine import MaxOp
from musair.upstream.constants import constant_array, numpy_dtype

# Those with `f` after them take floats.
_C_FUNCTIONS = {
    **{
        f"math.{name}": name
        for name in """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc
        exp exp2 expm1 floor fma log log10 log1p log2 round sin sinh sqrt tan tanh trunc""".split()  # noqa: SIM905
    },
    "math.absf": "fabs",
    "math.powf": "pow",
    "math.roundeven": "rint",
    "arith.remf": "fmod",
    "vector.fma": "fma",
}
C_MATH_NAMES = {name + suffix for name in _C_FUNCTIONS.values() for suffix in ("", "f")}

# {0}, {1} and {2} are the operands. These results need no wrapping or rounding.
_EXACT = {
    "arith.andi": "{0} & {1}",
    "arith.ori": "{0} | {1}",
    "arith.xori": "{0} ^ {1}",
    "arith.minsi": "{0.signed} < {1.signed} ? {0} : {1}",
    "arith.maxsi": "{0.signed} > {1.signed} ? {0} : {1}",
    "arith.minui": "{0.unsigned} < {1.unsigned} ? {0} : {1}",
    "arith.maxui": "{0.unsigned} > {1.unsigned} ? {0} : {1}",
    "math.isnan": "{0.real} != {0.real}",
    "math.isinf": "musair::is_infinite({0.real})",
    "math.isfinite": "{0.real} == {0.real} && !musair::is_infinite({0.real})",
}
_INTEGER_EXTREMES = ("arith.minsi", "arith.maxsi", "arith.minui", "arith.maxui")
# {f} is the suffix of C's functions for the result's type, {bits} its width, and {word} the signed
# type of 32 or 64 bits that has room for it.
_CONVERTED = {
    "arith.addi": "{0} + {1}",
    "arith.subi": "{0} - {1}",
    "arith.muli": "{0.unsigned} * {1.unsigned}",
    "arith.divui": "{0.unsigned} / {1.unsigned}",
    "arith.remui": "{0.unsigned} % {1.unsigned}",
    "arith.divsi": "{0.signed} / {1.signed}",
    "arith.remsi": "{0.signed} % {1.signed}",
    "arith.ceildivui": "{0.unsigned} / {1.unsigned} + ({0.unsigned} % {1.unsigned} != 0)",
    "arith.floordivsi": "musair::floor_divide({0.signed}, {1.signed})",
    "arith.ceildivsi": "musair::ceil_divide({0.signed}, {1.signed})",
    "arith.shli": "{0.unsigned} << {1}",
    "arith.shrui": "{0.unsigned} >> {1}",
    "arith.shrsi": "{0.shiftable} >> {1}",
    "arith.extui": "{0}",
    "arith.extsi": "{0.signed}",
    "arith.index_cast": "{0.signed}",
    "arith.index_castui": "{0.unsigned}",
    "arith.trunci": "{0}",
    "arith.fptosi": "musair::to_integer<{word}>({0.real})",
    "arith.fptoui": "musair::to_integer<u{word}>({0.real})",
    "arith.addf": "{0.real} + {1.real}",
    "arith.subf": "{0.real} - {1.real}",
    "arith.mulf": "musair::multiply({0.real}, {1.real})",
    "arith.divf": "{0.real} / {1.real}",
    "arith.negf": "-({0.real})",
    "arith.extf": "{0.real}",
    "arith.minimumf": "musair::minimum({0.real}, {1.real})",
    "arith.maximumf": "musair::maximum({0.real}, {1.real})",
    "arith.minnumf": "musair::minimum_number({0.real}, {1.real})",
    "arith.maxnumf": "musair::maximum_number({0.real}, {1.real})",
    "math.absi": "{0.signed} < 0 ? 0 - {0.unsigned} : {0.unsigned}",
    "math.ctlz": "musair::leading_zeros({0.unsigned}) - (64 - {bits})",
    "math.cttz": "{0} ? musair::count_ones(({0.unsigned} - 1) & ~{0.unsigned}) : {bits}",
    "math.ctpop": "musair::count_ones({0.unsigned})",
    "math.ipowi": "musair::integer_power({0.signed}, {1.signed})",
    "math.rsqrt": "1 / sqrt{f}({0.real})",
    "math.clampf": "musair::maximum(musair::minimum({0.real}, {2.real}), {1.real})",
}
# For the operands that the forms above leave undefined. MLIR gives poison for them, which a program
# may go on to discard, or the manual promises a result.
_GUARDED = {
    "arith.shli": "{1.unsigned} < {bits} ? {0.unsigned} << {1} : 0",
    "arith.shrui": "{1.unsigned} < {bits} ? {0.unsigned} >> {1} : 0",
    "arith.shrsi": "{0.shiftable} >> ({1.unsigned} < {bits} ? {1} : {bits} - 1)",
    "arith.divsi": "{1.signed} == -1 ? 0 - {0.unsigned} : {0.signed} / {1.signed}",
    "arith.remsi": "{1.signed} == -1 ? 0 : {0.signed} % {1.signed}",
    "arith.fptoui": "{0.real} < 0 ? u{word}(musair::to_integer<{word}>({0.real}))"
    " : musair::to_integer<u{word}>({0.real})",
}
# The same, where that operand is a literal: compilers warn of a bad one even on a dead path.
_ALWAYS_GUARDED = {
    "arith.shli": "0",
    "arith.shrui": "0",
    "arith.shrsi": "{0.shiftable} >> ({bits} - 1)",
    "arith.divsi": "0 - {0.unsigned}",
    "arith.remsi": "0",
}
_INDEX_OPERATORS = {"arith.addi": "+", "arith.subi": "-", "arith.muli": "*"}
# The range of an index that may have wrapped.
_ANY_INDEX = -(2**63), 2**63 - 1
# On the bits of a narrow float, since by way of a `float` a NaN would lose its own.
_SIGN_CHANGES = {
    "arith.negf": "{0} ^ {sign:#x}",
    "math.absf": "{0} & ~{sign:#x}",
    "math.copysign": "({0} & ~{sign:#x}) | ({1} & {sign:#x})",
}
# With an operand of 32 or 64 bits that is no literal, C++ gives these the type of that operand.
_TYPE_KEEPING = {f"arith.{name}" for name in ("addi", "subi", "muli", "andi", "ori", "xori")}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
_FLOAT_PREDICATES = {
    "false": "false",
    "true": "true",
    "oeq": "{0} == {1}",
    "une": "{0} != {1}",
    "one": "{0} < {1} || {0} > {1}",
    "ueq": "!({0} < {1} || {0} > {1})",
    "ord": "{0} == {0} && {1} == {1}",
    "uno": "{0} != {0} || {1} != {1}",
    **{f"o{name}": f"{{0}} {_RELATIONS[name]} {{1}}" for name in _OPPOSITES},
    **{f"u{name}": f"!({{0}} {_RELATIONS[other]} {{1}})" for name, other in _OPPOSITES.items()},
}
_PLAIN_CONSTANT = re.compile(r"c-?m?\d+(_\w+)?|cst|true|false|zero|one|")


def _form(name: str, bits: int, last: Number) -> str:
    """The cheapest that is defined for every value that the last operand may have."""
    if name == "arith.fptoui":
        return (_CONVERTED if bits in (32, 64) else _GUARDED)[name]
    is_shift = name.startswith("arith.sh")
    # A narrower quotient is computed in a wider type.
    if name not in _GUARDED or not (is_shift or bits in (32, 64)):
        return _CONVERTED[name]
    if last.known is None:
        return _GUARDED[name]
    value = last.known % (1 << bits)
    is_plain = value < bits if is_shift else value != (1 << bits) - 1
    return (_CONVERTED if is_plain else _ALWAYS_GUARDED)[name]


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


def _narrow_fma(name: str, type: Attribute, a: Number, b: Number, c: Number) -> str:
    return converted(f"musair::sum_to_odd(double({a.real}) * {b.real}, {c.real})", type)


def _narrow_sign(name: str, type: Attribute, *operands: Number) -> str:
    code = IntegerType(bits_of(type))
    codes = (bit_cast(each, code) for each in operands)
    changed = _SIGN_CHANGES[name].format(*codes, sign=1 << (bits_of(type) - 1))
    return bit_cast(Number(converted(changed, code), code), type)


_ON_NARROW_FLOATS: dict[str, Callable[..., str]] = {
    **dict.fromkeys(("math.fma", "vector.fma"), _narrow_fma),
    **dict.fromkeys(_SIGN_CHANGES, _narrow_sign),
}


def apply(name: str, type: Attribute, *operands: Number) -> str:
    """The expression for the op called `name`, with a result of scalar `type`."""
    # Compilers warn of a comparison of something with itself.
    if name in _INTEGER_EXTREMES and operands[0] == operands[1]:
        return operands[0].text
    if name in _EXACT:
        return _EXACT[name].format(*operands)
    if name in _ON_NARROW_FLOATS and is_narrow_float(type):
        return _ON_NARROW_FLOATS[name](name, type, *operands)
    if name in _INDEX_OPERATORS and isinstance(type, IndexType):
        left, right = operands
        # A negative literal that becomes unsigned with no cast draws a warning.
        other = f"uint64_t({right})" if (right.known or 0) < 0 else right.text
        return f"int64_t({left.unsigned} {_INDEX_OPERATORS[name]} {other})"
    suffix, bits = "" if type == f64 else "f", bits_of(type)
    if name in _C_FUNCTIONS:
        text = f"{_C_FUNCTIONS[name]}{suffix}({', '.join(each.real for each in operands)})"
    else:
        word = "int64_t" if bits > 32 else "int32_t"
        text = _form(name, bits, operands[-1]).format(*operands, f=suffix, bits=bits, word=word)
    # A wide literal that is narrowed with no cast draws a warning.
    is_narrowed = is_integer(type) and any(each.known is not None for each in operands[:1])
    if is_narrowed and bits_of(type) == 32 < bits_of(operands[0].type):
        return f"uint32_t({text})"
    return converted(text, type)


def _operands(w: Writer, op: Operation) -> list[Number]:
    return [w.number(operand) for operand in op.operands]


def _scalar_result(op: Operation) -> Attribute:
    return get_element_type_or_self(op.results[0].type)


def _plainly(w: Writer, op: Operation, operands: list[Number]) -> str | None:
    """The op as a bare operator, if that needs no care here."""
    if isinstance(op, arith.MulfOp) and FastMathFlag.ALLOW_CONTRACT in op.fastmath.data:
        return converted(" * ".join(each.real for each in operands), operands[0].type)
    is_index = op.name in _INDEX_OPERATORS and isinstance(operands[0].type, IndexType)
    if is_index and w.unit.ranges.of(op.results[0]) != _ANY_INDEX:
        return f" {_INDEX_OPERATORS[op.name]} ".join(each.text for each in operands)
    return None


@rule(*_C_FUNCTIONS, *_EXACT, *_CONVERTED)
def _elementwise(w: Writer, op: Operation) -> None:
    type, operands = _scalar_result(op), _operands(w, op)
    has_own_type = type in (f32, f64) and all(each.type == type for each in operands)
    if op.name in _TYPE_KEEPING:
        has_own_type = bits_of(type) >= 32 and any(each.known is None for each in operands)
    write = w.nest if has_own_type else w.compute
    write(op.results[0], _plainly(w, op, operands) or apply(op.name, type, *operands))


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
        w.compute(op.result, "{} ? {} : {}".format(*_operands(w, op)))
    else:
        w.define(op.result, f"{w[op.cond]} ? {w[op.lhs]} : {w[op.rhs]}")


@rule(arith.CmpiOp)
def _compare_integers(w: Writer, op: arith.CmpiOp) -> None:
    predicate = arith.predicate(op)
    left, right = (
        {"s": each.signed, "u": each.unsigned}.get(predicate[0], each.text)
        for each in _operands(w, op)
    )
    relation = _RELATIONS[predicate[-2:]]
    # Compilers warn of a comparison of something with itself.
    is_reflexive = literal(relation in ("==", "<=", ">="), _scalar_result(op))
    w.nest(op.result, is_reflexive if left == right else f"{left} {relation} {right}")


@rule(arith.CmpfOp)
def _compare_floats(w: Writer, op: arith.CmpfOp) -> None:
    operands = [each.real for each in _operands(w, op)]
    w.nest(op.result, _FLOAT_PREDICATES[arith.predicate(op)].format(*operands))


@rule(math.FPowIOp)
def _integer_power(w: Writer, op: math.FPowIOp) -> None:
    base, exponent = _operands(w, op)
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
    left, right = _operands(w, op)
    w.compute(op.sum, converted(f"{left.unsigned} + {right.unsigned}", left.type))
    w.compute(op.overflow, f"{w.number(op.sum).unsigned} < {left.unsigned}")


@rule(arith.MulUIExtendedOp, arith.MulSIExtendedOp)
def _wide_product(w: Writer, op: arith.MulUIExtendedOp | arith.MulSIExtendedOp) -> None:
    left, right = _operands(w, op)
    bits, is_signed = bits_of(left.type), isinstance(op, arith.MulSIExtendedOp)
    a, b = (each.signed if is_signed else each.unsigned for each in (left, right))
    high = f"musair::high_product({a}, {b}, {str(is_signed).lower()})"
    if bits <= 32:
        high = f"{'' if is_signed else 'u'}int64_t({a}) * {b} >> {bits}"
    elif bits < 64:
        high = f"({high} << {64 - bits}) | (uint64_t({a}) * uint64_t({b}) >> {bits})"
    w.compute(op.low, converted(f"{left.unsigned} * {right.unsigned}", left.type))
    w.compute(op.high, converted(high, left.type))


@rule(math.SincosOp)
def _sincos(w: Writer, op: math.SincosOp) -> None:
    for name, result in (("math.sin", op.sin), ("math.cos", op.cos)):
        w.compute(result, apply(name, _scalar_result(op), w.number(op.operand)))


@rule(math.IsNormalOp)
def _is_normal(w: Writer, op: math.IsNormalOp) -> None:
    number = w.number(op.operand)
    wide, suffix = (f64, "") if number.type == f64 else (f32, "f")
    least = literal(float(_limits(number.type).smallest_normal), wide)
    is_finite = f"!musair::is_infinite({number.real})"
    w.compute(op.result, f"fabs{suffix}({number.real}) >= {least} && {is_finite}")


def _on_indices(function: str) -> Callable[[Number, Number], Number]:
    return lambda a, b: Number(f"musair::{function}({a}, {b})", INDEX)


_AFFINE = AffineArithmetic[Number](
    lambda value: Number(literal(value, INDEX), INDEX, value),
    {
        AffineBinaryOpKind.Add: lambda a, b: Number(apply("arith.addi", INDEX, a, b), INDEX),
        AffineBinaryOpKind.Mul: lambda a, b: Number(apply("arith.muli", INDEX, a, b), INDEX),
        AffineBinaryOpKind.Mod: _on_indices("modulo"),
        AffineBinaryOpKind.FloorDiv: _on_indices("floor_divide"),
        AffineBinaryOpKind.CeilDiv: _on_indices("ceil_divide"),
    },
)


@rule(affine.ApplyOp, affine.MinOp, MaxOp)
def _affine(w: Writer, op: affine.ApplyOp | affine.MinOp | MaxOp) -> None:
    extreme = "musair::maximum" if isinstance(op, MaxOp) else "musair::minimum"
    results = (each.text for each in _AFFINE.results(op.map.data, _operands(w, op)))
    w.define(op.results[0], reduce(lambda a, b: f"{extreme}<int64_t>({a}, {b})", results))
