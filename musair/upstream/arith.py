"""xDSL's arith dialect, on scalars, vectors and tensors, as MLIR 22 spells it.

Added properties: `isExact` on divisions and right shifts, `overflowFlags` on `trunci`, `fastmath`
on `extf` and `truncf`, and `roundingmode` on `truncf` (an index into `ROUNDING_MODES`).
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from xdsl.dialects import arith as _xdsl
from xdsl.dialects.arith import *  # noqa: F403
from xdsl.dialects.builtin import (
    I32,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    UnitAttr,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    PropertyDef,
    base,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Commutative, ConditionallySpeculatable, NoMemoryEffect, Pure
from xdsl.utils.type import get_element_type_or_self

from musair.upstream.checks import require
from musair.upstream.elementwise import (
    FASTMATH,
    NO_FASTMATH,
    keep_fastmath_as_property,
    parse_fastmath,
    parse_operands,
    print_plain,
    with_element,
)
from musair.upstream.patches.ops import extended, optional, patch_op
from musair.upstream.patches.patch import replaces

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")

_INTEGERS = _xdsl.signlessIntegerLike
_FLOATS = _xdsl.floatingPointLike
_CAST_TYPES = "attr-dict `:` type($input) `to` type($result)"


@irdl_op_definition
class RemfOp(_xdsl.FloatingPointLikeBinaryOperation):
    """The remainder of a division that rounds toward zero, like C's `fmod`.

    Example:
        %r = arith.remf %a, %b : f32
    """

    name = "arith.remf"
    traits = traits_def(Pure())


@irdl_op_definition
class IndexCastUIOp(IRDLOperation):
    """Converts between `index` and an integer, extending with zeros.

    Example:
        %i = arith.index_castui %n : i32 to index
    """

    name = "arith.index_castui"
    input = operand_def(_INTEGERS)
    result = result_def(_INTEGERS)
    traits = traits_def(Pure())
    assembly_format = f"$input {_CAST_TYPES}"

    def __init__(self, input: SSAValue | Operation, target_type: Attribute) -> None:
        super().__init__(operands=[input], result_types=[target_type])

    def verify_(self) -> None:
        _verify_cast("index", self)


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


def _width(type: Any) -> int:
    return 0 if isinstance(type, IndexType) else int(type.bitwidth)


# By kind of cast: a rule on the two widths, of which that of `index` counts as 0, and its wording.
_CAST_RULES: dict[str, tuple[Callable[[int, int], object], str]] = {
    "widen": (lambda a, b: 0 < a < b, "the result must be wider than the operand, neither index"),
    "narrow": (
        lambda a, b: a > b > 0,
        "the result must be narrower than the operand, neither index",
    ),
    "convert": (operator.mul, "index cannot be converted directly; use arith.index_cast first"),
    "index": (lambda a, b: bool(a) != bool(b), "exactly one of the two types must be index"),
    "bits": (lambda a, b: a == b != 0, "the two types must have one width, and neither be index"),
}


def _verify_cast(kind: str, op: Operation) -> None:
    source, result = op.operands[0].type, op.results[0].type
    source_element, result_element = map(get_element_type_or_self, (source, result))
    holds, rule = _CAST_RULES[kind]
    if isinstance(source, MemRefType) or isinstance(result, MemRefType):
        rule = "memrefs cannot be cast; cast each element"
    elif with_element(source, result_element) != result:
        rule = "the two types must have one shape"
    elif holds(_width(source_element), _width(result_element)):
        return
    require(False, f"cannot cast {source} to {result}: {rule}")


def _patch_casts() -> None:
    for cast, source, result, kind in (
        (_xdsl.ExtSIOp, _INTEGERS, _INTEGERS, "widen"),
        (_xdsl.ExtUIOp, _INTEGERS, _INTEGERS, "widen"),
        (_xdsl.TruncIOp, _INTEGERS, _INTEGERS, "narrow"),
        (_xdsl.ExtFOp, _FLOATS, _FLOATS, "widen"),
        (_xdsl.TruncFOp, _FLOATS, _FLOATS, "narrow"),
        (_xdsl.SIToFPOp, _INTEGERS, _FLOATS, "convert"),
        (_xdsl.UIToFPOp, _INTEGERS, _FLOATS, "convert"),
        (_xdsl.FPToSIOp, _FLOATS, _INTEGERS, "convert"),
        (_xdsl.FPToUIOp, _FLOATS, _INTEGERS, "convert"),
        (_xdsl.IndexCastOp, _INTEGERS, _INTEGERS, "index"),
    ):
        patch_op(
            cast,
            "It must take vectors and tensors, check widths and shapes as MLIR does, and be pure.",
            types={"input": source, "result": result},
            verify=partial(_verify_cast, kind),
            add_traits=(Pure(),),
        )
    patch_op(
        _xdsl.BitcastOp,
        "It must refuse `index`, memrefs and a change of shape.",
        verify=partial(_verify_cast, "bits"),
    )
    overflow = PropertyDef(base(_xdsl.IntegerOverflowAttr), _xdsl.IntegerOverflowAttr("none"))
    patch_op(
        _xdsl.TruncIOp,
        "xDSL lacks `overflow<...>`.",
        properties={"overflowFlags": overflow},
        syntax=f"$input (`overflow` `` $overflowFlags^)? {_CAST_TYPES}",
    )
    fastmath = optional(_xdsl.FastMathFlagsAttr)
    patch_op(
        _xdsl.ExtFOp,
        "xDSL lacks `fastmath<...>`.",
        properties={"fastmath": fastmath},
        syntax=f"$input {FASTMATH} {_CAST_TYPES}",
    )
    patch_op(
        _xdsl.TruncFOp,
        "xDSL lacks `fastmath<...>` and the rounding mode.",
        properties={"fastmath": fastmath, "roundingmode": optional(IntegerAttr[I32])},
        verify=_verify_truncf,
    )


def _verify_truncf(op: _xdsl.TruncFOp) -> None:
    _verify_cast("narrow", op)
    if isinstance(mode := op.properties.get("roundingmode"), IntegerAttr):
        require(0 <= mode.value.data < len(ROUNDING_MODES), f"unknown rounding mode {mode}")


def rounding_mode(op: _xdsl.TruncFOp) -> str:
    """One of `ROUNDING_MODES`."""
    mode = op.properties.get("roundingmode")
    return ROUNDING_MODES[mode.value.data if isinstance(mode, IntegerAttr) else 0]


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
_patch_casts()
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


@replaces(_xdsl.TruncFOp, "parse", classmethod)
def _parse_truncf(op_type: type[_xdsl.TruncFOp], parser: Parser) -> Operation:
    """xDSL lacks `fastmath<...>` and the rounding mode."""
    operand = parser.parse_unresolved_operand()
    mode = next((m for m in ROUNDING_MODES if parser.parse_optional_keyword(m)), None)
    flags = parse_fastmath(parser)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    source = parser.resolve_operand(operand, parser.parse_type())
    parser.parse_keyword("to")
    return op_type.build(
        operands=[source],
        result_types=[parser.parse_type()],
        attributes=attributes,
        properties={
            "roundingmode": IntegerAttr(ROUNDING_MODES.index(mode), i32) if mode else None,
            "fastmath": flags if flags.data else None,
        },
    )


@replaces(_xdsl.TruncFOp, "print")
def _print_truncf(op: _xdsl.TruncFOp, printer: Printer) -> None:
    """xDSL lacks `fastmath<...>` and the rounding mode."""
    mode = f" {rounding_mode(op)}" if "roundingmode" in op.properties else ""
    print_plain(printer, op, [op.input.type], after_operands=mode)
    printer.print_string(" to ")
    printer.print_attribute(op.result.type)


DIALECT = extended(_xdsl.Arith, RemfOp, IndexCastUIOp)
