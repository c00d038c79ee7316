"""The ops of `arith`, `math` and `affine`, on scalars and on each element of a vector."""

import re
from functools import reduce
from typing import Any

import ml_dtypes
from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    VectorType,
    f32,
    f64,
)
from xdsl.ir import Attribute, Operation
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)
from xdsl.utils.type import get_element_type_or_self

from musair.cpp.emit._expressions import grouped
from musair.cpp.emit._numbers import (
    Number,
    bits_of,
    converted,
    is_integer,
    is_narrow_float,
    literal,
    number_type,
)
from musair.cpp.emit._writer import Writer, rule
from musair.dialects._base import require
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
    "arith.maxnumf": "fmax",
    "arith.minnumf": "fmin",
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
# {f} is the suffix of C's functions for the result's type, and {bits} its width.
_CONVERTED = {
    "arith.addi": "{0} + {1}",
    "arith.subi": "{0} - {1}",
    "arith.muli": "{0.wrapping} * {1.wrapping}",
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
    "arith.fptosi": "{whole}({0.real})",
    "arith.fptoui": "u{whole}({0.real})",
    "arith.addf": "{0.real} + {1.real}",
    "arith.subf": "{0.real} - {1.real}",
    "arith.mulf": "{0.real} * {1.real}",
    "arith.divf": "{0.real} / {1.real}",
    "arith.negf": "-({0.real})",
    "arith.extf": "{0.real}",
    "arith.minimumf": "musair::minimum({0.real}, {1.real})",
    "arith.maximumf": "musair::maximum({0.real}, {1.real})",
    "math.absi": "{0.signed} < 0 ? 0 - {0.unsigned} : {0.unsigned}",
    "math.ctlz": "musair::leading_zeros({0.unsigned}) - (64 - {bits})",
    "math.cttz": "{0} ? musair::count_ones(({0.unsigned} - 1) & ~{0.unsigned}) : {bits}",
    "math.ctpop": "musair::count_ones({0.unsigned})",
    "math.ipowi": "musair::integer_power({0.signed}, {1.signed})",
    "math.fpowi": "pow{f}({0.real}, {real}({1.signed}))",
    "math.rsqrt": "1 / sqrt{f}({0.real})",
    "math.clampf": "musair::maximum(musair::minimum({0.real}, {2.real}), {1.real})",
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
_DIRECTIONS = {"downward": -1, "toward_zero": 0, "upward": 1}
_PLAIN_CONSTANT = re.compile(r"c-?m?\d+(_\w+)?|cst|true|false|zero|one|")


def apply(name: str, type: Attribute, *operands: Number) -> str:
    """The expression for the op called `name`, with a result of scalar `type`."""
    if name in _EXACT:
        return _EXACT[name].format(*operands)
    suffix, real = ("", "double") if type == f64 else ("f", "float")
    if name in _C_FUNCTIONS:
        text = f"{_C_FUNCTIONS[name]}{suffix}({', '.join(each.real for each in operands)})"
    else:
        bits = bits_of(type)
        whole = "int64_t" if bits > 32 else "int32_t"
        text = _CONVERTED[name].format(*operands, f=suffix, bits=bits, real=real, whole=whole)
    # A wide literal that is narrowed with no cast draws a warning.
    is_narrowed = is_integer(type) and any(each.known is not None for each in operands[:1])
    if is_narrowed and bits_of(type) == 32 < bits_of(operands[0].type):
        return f"uint32_t({text})"
    return converted(text, type)


def _operands(w: Writer, op: Operation) -> list[Number]:
    return [w.number(operand) for operand in op.operands]


def _scalar_result(op: Operation) -> Attribute:
    return get_element_type_or_self(op.results[0].type)


@rule(*_C_FUNCTIONS, *_EXACT, *_CONVERTED)
def _elementwise(w: Writer, op: Operation) -> None:
    type, operands = _scalar_result(op), _operands(w, op)
    has_own_type = type in (f32, f64) and all(each.type == type for each in operands)
    if op.name in _TYPE_KEEPING:
        has_own_type = bits_of(type) >= 32 and any(each.known is None for each in operands)
    write = w.nest if has_own_type else w.compute
    write(op.results[0], apply(op.name, type, *operands))


@rule(arith.ConstantOp)
def _constant(w: Writer, op: arith.ConstantOp) -> None:
    element, result = _scalar_result(op), op.result
    w.unit.type(result.type)
    if isinstance(op.value, IntegerAttr | FloatAttr):
        values: Any = [op.value.value.data]
    elif isinstance(op.value, DenseIntOrFPElementsAttr) and is_integer(element):
        values = op.value.get_values()
    else:
        values = constant_array(op.value).ravel()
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


def _rounded_once(wide: str, type: Attribute) -> str:
    """A `double` as `type`. By way of a plain float, a narrow one would be rounded twice."""
    return converted(f"musair::round_to_odd({wide})" if is_narrow_float(type) else wide, type)


@rule(arith.SIToFPOp, arith.UIToFPOp)
def _to_float(w: Writer, op: arith.SIToFPOp | arith.UIToFPOp) -> None:
    source, type = w.number(op.input), _scalar_result(op)
    whole = source.signed if isinstance(op, arith.SIToFPOp) else source.unsigned
    # Only bf16 has the range for the integers that a float cannot hold.
    if str(type) == "bf16" and bits_of(source.type) > 24:
        w.compute(op.result, _rounded_once(f"double({whole})", type))
    else:
        w.compute(op.result, converted(f"{'double' if type == f64 else 'float'}({whole})", type))


@rule(arith.TruncFOp)
def _narrow_float(w: Writer, op: arith.TruncFOp) -> None:
    source, type, mode = w.number(op.input), _scalar_result(op), arith.rounding_mode(op)
    nearest = (
        _rounded_once(source.text, type) if source.type == f64 else converted(source.real, type)
    )
    if mode != "to_nearest_even":
        require(
            mode in _DIRECTIONS and bits_of(type) > 8,
            f"rounding to {type} in the mode '{mode}' cannot be written as C++",
        )
        arguments = f"{number_type(type)}, uint{bits_of(type)}_t"
        nearest = f"musair::redirect<{arguments}>({nearest}, {source.real}, {_DIRECTIONS[mode]})"
    w.compute(op.result, nearest)


@rule(arith.BitcastOp)
def _bitcast(w: Writer, op: arith.BitcastOp) -> None:
    w.compute(op.result, bit_cast(w.number(op.input), _scalar_result(op)))


def bit_cast(number: Number, type: Attribute) -> str:
    if number.type == type:
        return number.text
    # A literal may be wider than its type.
    source = number.text if number.known is None else f"{number_type(number.type)}({number})"
    return f"musair::bit_cast<{number_type(type)}>({source})"


@rule(arith.AddUIExtendedOp)
def _add_with_carry(w: Writer, op: arith.AddUIExtendedOp) -> None:
    left, right = _operands(w, op)
    w.compute(op.sum, converted(f"{left.unsigned} + {right.unsigned}", left.type))
    w.compute(op.overflow, f"{w.number(op.sum).unsigned} < {left.unsigned}")


@rule(arith.MulUIExtendedOp, arith.MulSIExtendedOp)
def _wide_product(w: Writer, op: arith.MulUIExtendedOp | arith.MulSIExtendedOp) -> None:
    left, right = _operands(w, op)
    bits, is_signed = bits_of(left.type), isinstance(op, arith.MulSIExtendedOp)
    require(bits <= 32 or bits == 64, f"'{op.name}' on {left.type} cannot be written as C++")
    a, b = (each.signed if is_signed else each.unsigned for each in (left, right))
    high = f"{'u' * (not is_signed)}int64_t({a}) * {b} >> {bits}"
    if bits == 64:
        high = f"musair::high_product({a}, {b}, {str(is_signed).lower()})"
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
    limits = ml_dtypes.finfo(numpy_dtype(number.type))  # type: ignore[no-untyped-call]
    least = literal(float(limits.smallest_normal), wide)
    is_finite = f"!musair::is_infinite({number.real})"
    w.compute(op.result, f"fabs{suffix}({number.real}) >= {least} && {is_finite}")


_AFFINE = {
    AffineBinaryOpKind.Add: "{0} + {1}",
    AffineBinaryOpKind.Mul: "{0} * {1}",
    AffineBinaryOpKind.Mod: "{0} - musair::floor_divide({0}, {1}) * {1}",
    AffineBinaryOpKind.FloorDiv: "musair::floor_divide({0}, {1})",
    AffineBinaryOpKind.CeilDiv: "musair::ceil_divide({0}, {1})",
}


@rule(affine.ApplyOp, affine.MinOp, MaxOp)
def _affine(w: Writer, op: affine.ApplyOp | affine.MinOp | MaxOp) -> None:
    def spell(expression: AffineExpr) -> str:
        if isinstance(expression, AffineConstantExpr):
            return str(expression.value)
        if isinstance(expression, AffineDimExpr | AffineSymExpr):
            first = op.map.data.num_dims if isinstance(expression, AffineSymExpr) else 0
            return w[op.operands[first + expression.position]]
        assert isinstance(expression, AffineBinaryOpExpr)
        sides = (grouped(spell(side)) for side in (expression.lhs, expression.rhs))
        return _AFFINE[expression.kind].format(*sides)

    extreme = "musair::maximum" if isinstance(op, MaxOp) else "musair::minimum"
    results = map(spell, op.map.data.results)
    w.define(op.results[0], reduce(lambda a, b: f"{extreme}<int64_t>({a}, {b})", results))
