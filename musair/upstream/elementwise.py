"""What arith and math share: ops that work alike on scalars, vectors and tensors."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import TensorType, UnrankedTensorType, VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from musair.upstream.patches.patch import replaces

FASTMATH = "(`fastmath` `` $fastmath^)?"
NO_FASTMATH = FastMathFlagsAttr("none")


def with_element(type: Attribute, element: Attribute) -> Attribute:
    """`element` in the shape of `type`, which is a scalar, a vector or a tensor."""
    if isinstance(type, VectorType):
        return VectorType(element, type.shape, type.scalable_dims)
    if isinstance(type, TensorType):
        return TensorType(element, type.shape, type.encoding)
    return UnrankedTensorType(element) if isinstance(type, UnrankedTensorType) else element


def parse_operands(parser: Parser, count: int) -> list[UnresolvedOperand]:
    operands = [parser.parse_unresolved_operand()]
    while len(operands) < count:
        parser.parse_punctuation(",")
        operands.append(parser.parse_unresolved_operand())
    return operands


def parse_fastmath(parser: Parser) -> FastMathFlagsAttr:
    if parser.parse_optional_keyword("fastmath"):
        return FastMathFlagsAttr(FastMathFlagsAttr.parse_parameter(parser))
    return NO_FASTMATH


def print_plain(
    printer: Printer, op: Operation, types: Sequence[Attribute], after_operands: str = ""
) -> None:
    """Prints ` %a, %b fastmath<...> {attributes} : types`."""
    printer.print_string(" ")
    printer.print_list(op.operands, printer.print_ssa_value)
    printer.print_string(after_operands)
    flags = op.properties.get("fastmath")
    if isinstance(flags, FastMathFlagsAttr) and flags.data:
        printer.print_string(" fastmath")
        flags.print_parameter(printer)
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_list(types, printer.print_attribute)


def keep_fastmath_as_property(op_type: type[Operation]) -> None:
    construct: Callable[..., None] = op_type.__init__

    @replaces(op_type, "__init__")
    def _construct(op: Operation, *operands: SSAValue, **options: Any) -> None:
        """xDSL's constructor files the flags among the attributes, where nothing looks."""
        construct(op, *operands, **options)
        op.properties["fastmath"] = op.attributes.pop("fastmath", NO_FASTMATH)
