"""The casts of the arith dialect, on scalars, vectors and tensors."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from xdsl.dialects import arith as _xdsl
from xdsl.dialects.builtin import (
    I32,
    IndexType,
    IntegerAttr,
    MemRefType,
    i32,
)
from xdsl.ir import Attribute, Operation, SSAValue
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
from xdsl.traits import Pure
from xdsl.utils.type import get_element_type_or_self

from musair.upstream.checks import require
from musair.upstream.elementwise import (
    FASTMATH,
    parse_fastmath,
    print_plain,
    with_element,
)
from musair.upstream.patches.ops import optional, patch_op
from musair.upstream.patches.patch import replaces

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")

_INTEGERS = _xdsl.signlessIntegerLike
_FLOATS = _xdsl.floatingPointLike
_CAST_TYPES = "attr-dict `:` type($input) `to` type($result)"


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


# This installs the declared syntax, so it comes before the methods that replace that.
_patch_casts()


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
