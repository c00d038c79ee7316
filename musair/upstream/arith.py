"""xDSL's arith dialect, on scalars, vectors and tensors, as MLIR 22 spells it.

Added properties: `isExact` on divisions and right shifts, `overflowFlags` on `trunci`, `fastmath`
on `extf` and `truncf`, and `roundingmode` on `truncf` (an index into `ROUNDING_MODES`).
"""

import math
from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex, cast

from xdsl.dialects import arith as _xdsl
from xdsl.dialects.arith import *  # noqa: F403
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    TensorType,
    UnitAttr,
    VectorType,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Commutative, ConditionallySpeculatable, NoMemoryEffect, Pure

from musair.upstream.arith_casts import ROUNDING_MODES as ROUNDING_MODES
from musair.upstream.arith_casts import IndexCastUIOp as IndexCastUIOp
from musair.upstream.arith_casts import rounding_mode as rounding_mode
from musair.upstream.checks import require
from musair.upstream.elementwise import (
    NO_FASTMATH,
    keep_fastmath_as_property,
    parse_fastmath,
    parse_operands,
    print_plain,
    with_element,
)
from musair.upstream.patches.ops import extended, optional, patch_op
from musair.upstream.patches.patch import replaces


@irdl_op_definition
class RemfOp(_xdsl.FloatingPointLikeBinaryOperation):
    """The remainder of a division that rounds toward zero, like C's `fmod`.

    Example:
        %r = arith.remf %a, %b : f32
    """

    name = "arith.remf"
    traits = traits_def(Pure())


def constant_integer(value: SSAValue) -> int | None:
    """The signed value of an integer constant, or of every element of a splat."""
    if not (isinstance(value, OpResult) and isinstance(value.op, _xdsl.ConstantOp)):
        return None
    attr = value.op.value
    if isinstance(attr, IntegerAttr):
        return attr.value.data
    if isinstance(attr, DenseIntOrFPElementsAttr) and len(attr) and attr.is_splat():
        first = next(attr.iter_values())
        return first if isinstance(first, int) else None
    return None


DIVISIONS = (
    *(_xdsl.DivSIOp, _xdsl.DivUIOp, _xdsl.RemSIOp, _xdsl.RemUIOp),
    *(_xdsl.CeilDivSIOp, _xdsl.CeilDivUIOp, _xdsl.FloorDivSIOp),
)
"""The integer ops whose second operand must not be zero."""


class _SpeculatableBySafeDivisor(ConditionallySpeculatable):
    """A division may move out of a branch or loop only if it can neither trap nor overflow."""

    @classmethod
    def is_speculatable(cls, op: Operation) -> bool:
        return constant_integer(op.operands[1]) not in (None, 0, -1)


def _patch_integer_ops() -> None:
    for division in DIVISIONS:
        patch_op(
            division,
            "A division may run early only if its divisor is a safe constant.",
            drop_traits=(NoMemoryEffect, ConditionallySpeculatable),
            add_traits=(NoMemoryEffect(), _SpeculatableBySafeDivisor()),
        )
    for exact in (_xdsl.DivSIOp, _xdsl.DivUIOp, _xdsl.ShRSIOp, _xdsl.ShRUIOp):
        patch_op(
            exact,
            "xDSL lacks `exact`.",
            properties={"isExact": optional(UnitAttr)},
            syntax="$lhs `,` $rhs (`exact` $isExact^)? attr-dict `:` type($result)",
        )
    for extremum in (_xdsl.MinSIOp, _xdsl.MinUIOp, _xdsl.MaxSIOp, _xdsl.MaxUIOp):
        patch_op(extremum, "xDSL does not know that it commutes.", add_traits=(Commutative(),))


def _verify_mask(mask: Attribute, values: Attribute, what: str) -> None:
    if mask != (wanted := with_element(values, i1)):
        require(False, f"{what} must be {wanted}, got {mask}")


_PREDICATES: dict[type[Operation], Sequence[str]] = {
    _xdsl.CmpiOp: _xdsl.CMPI_COMPARISON_OPERATIONS,
    _xdsl.CmpfOp: _xdsl.CMPF_COMPARISON_OPERATIONS,
}


def predicate(op: _xdsl.CmpiOp | _xdsl.CmpfOp) -> str:
    """The name of a comparison's predicate, such as "slt" or "oeq"."""
    return _PREDICATES[type(op)][op.predicate.value.data]


def scalar_of(number: float, type: Attribute) -> IntegerAttr | FloatAttr:
    if isinstance(type, AnyFloat):
        return FloatAttr(float(number), type)
    assert isinstance(type, IntegerType | IndexType)
    return IntegerAttr(int(number), type)


def constant_of(number: float, type: Attribute) -> Attribute:
    """A scalar or a splat. It refuses a number that the type cannot hold, even rounded."""
    element = type.element_type if isinstance(type, VectorType | TensorType) else type
    is_static = not isinstance(type, TensorType) or type.has_static_shape()
    if not (is_static and isinstance(element, AnyFloat | IntegerType | IndexType)):
        raise TypeError(f"a constant is an integer, a float, a vector or a tile, got {type}")
    if not isinstance(number, SupportsFloat):
        raise TypeError(f"a constant needs a Python number, got {number.__class__.__name__}")
    if not isinstance(element, AnyFloat):
        count = 2 ** getattr(element, "bitwidth", 64)
        if not (isinstance(number, SupportsIndex) and -count // 2 <= number < count):
            raise ValueError(f"{element} cannot hold {number}")
        # An attribute of a signless type does this itself.
        if isinstance(element, IndexType) and number >= count // 2:
            number = int(number) - count
    scalar = scalar_of(number, element)
    rounded = scalar.value.data
    kinds = math.isinf, math.isnan, bool
    if isinstance(element, AnyFloat) and any(kind(rounded) != kind(number) for kind in kinds):
        raise ValueError(f"{element} cannot hold {number}, which would become {rounded}")
    if isinstance(type, VectorType | TensorType):
        return DenseIntOrFPElementsAttr.from_list(cast(Any, type), [scalar.value.data])
    return scalar


def _verify_comparison(op: _xdsl.CmpiOp | _xdsl.CmpfOp) -> None:
    if op.lhs.type != op.rhs.type:
        require(False, f"the operands must have one type, got {op.lhs.type} and {op.rhs.type}")
    code = op.predicate.value.data
    require(0 <= code < len(_PREDICATES[type(op)]), f"unknown predicate {code}")
    _verify_mask(op.result.type, op.lhs.type, "the result")


def _verify_select(op: _xdsl.SelectOp) -> None:
    if op.cond.type != i1:
        _verify_mask(op.cond.type, op.result.type, "the condition, if not i1,")


_patch_integer_ops()
keep_fastmath_as_property(_xdsl.NegfOp)
patch_op(
    _xdsl.SelectOp,
    "xDSL refuses a vector or tensor as the condition.",
    types={"cond": _xdsl.boolLike},
    verify=_verify_select,
)
for _comparison in (_xdsl.CmpiOp, _xdsl.CmpfOp):
    patch_op(
        _comparison,
        "xDSL's result is one `i1`, whatever the operands.",
        types={"result": _xdsl.boolLike},
        verify=_verify_comparison,
    )


@replaces(_xdsl.AddUIExtendedOp, "infer_overflow_type", staticmethod)
def _carry_type(type: Attribute) -> Attribute:
    """xDSL refuses `index`."""
    return with_element(type, i1)


@replaces(_xdsl.CmpiOp, "__init__")
@replaces(_xdsl.CmpfOp, "__init__")
def _construct_comparison(
    op: IRDLOperation,
    operand1: SSAValue | Operation,
    operand2: SSAValue | Operation,
    arg: int | str,
    fastmath: _xdsl.FastMathFlagsAttr = NO_FASTMATH,
) -> None:
    """xDSL's result is one `i1`, whatever the operands."""
    if isinstance(arg, str):
        names = _PREDICATES[type(op)]
        if arg not in names:
            require(False, f"unknown predicate '{arg}'; choose from {', '.join(names)}")
        arg = names.index(arg)
    IRDLOperation.__init__(
        op,
        operands=[operand1, operand2],
        result_types=[with_element(SSAValue.get(operand1).type, i1)],
        properties={
            "predicate": IntegerAttr(arg, i64),
            "fastmath": fastmath if isinstance(op, _xdsl.CmpfOp) else None,
        },
    )


@replaces(_xdsl.CmpiOp, "parse", classmethod)
@replaces(_xdsl.CmpfOp, "parse", classmethod)
def _parse_comparison(op_type: Any, parser: Parser) -> Any:
    """A comparison may be of vectors or tensors, and may have attributes."""
    name = parser.expect(parser.parse_optional_identifier_or_str_literal, "expected a predicate")
    parser.parse_punctuation(",")
    operands = parse_operands(parser, 2)
    flags = parse_fastmath(parser) if op_type is _xdsl.CmpfOp else NO_FASTMATH
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    type = parser.parse_type()
    op = op_type(*(parser.resolve_operand(operand, type) for operand in operands), name, flags)
    op.attributes |= attributes
    return op


@replaces(_xdsl.CmpiOp, "print")
@replaces(_xdsl.CmpfOp, "print")
def _print_comparison(op: _xdsl.CmpiOp | _xdsl.CmpfOp, printer: Printer) -> None:
    """A comparison may be of vectors or tensors, and may have attributes."""
    printer.print_string(f" {predicate(op)},")
    print_plain(printer, op, [op.lhs.type])


@replaces(_xdsl.SelectOp, "parse", classmethod)
def _parse_select(op_type: type[Operation], parser: Parser) -> Operation:
    """A condition that is not `i1` has its type written out."""
    operands = parse_operands(parser, 3)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    condition: Attribute = i1
    type = parser.parse_type()
    if parser.parse_optional_punctuation(","):
        condition, type = type, parser.parse_type()
    values = parser.resolve_operands(operands, [condition, type, type], parser.pos)
    return op_type.create(operands=values, result_types=[type], attributes=attributes)


@replaces(_xdsl.SelectOp, "print")
def _print_select(op: _xdsl.SelectOp, printer: Printer) -> None:
    """A condition that is not `i1` has its type written out."""
    condition = [] if op.cond.type == i1 else [op.cond.type]
    print_plain(printer, op, [*condition, op.result.type])


DIALECT = extended(_xdsl.Arith, RemfOp, IndexCastUIOp)

NO_SIGNED_WRAP = _xdsl.IntegerOverflowAttr([_xdsl.IntegerOverflowFlag.NSW])
