"""Keeps custom syntax from leaving out a part of an op."""

from collections.abc import Callable
from typing import Any

from xdsl.ir import Block, Operation
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer

from musair.upstream.patches.patch import replaces

# The hand-written printers of xDSL's other dialects may leave attributes out.
_CHECKED_DIALECTS = ("builtin", "linalg", "memref", "scf", "tensor", "vector")

_print_block = Printer.print_block
_print_op = Printer.print_op
_CONDITIONS: dict[type[Operation], Callable[[Any], bool]] = {}


def custom_form_only_if(op_type: type[Operation], fits: Callable[[Any], bool]) -> None:
    """Prints the op in generic form wherever `fits` says that its syntax cannot express it."""
    _CONDITIONS[op_type] = fits


def also_read_leading_attributes(op_type: type[Operation]) -> None:
    """For an op whose dictionary xDSL writes before the operands, and MLIR after them."""
    parse = op_type.parse

    @replaces(op_type, "parse", staticmethod)
    def _parse(parser: Parser) -> Operation:
        attributes = parser.parse_optional_attr_dict()
        op = parse(parser)
        op.attributes |= attributes
        return op


@replaces(Printer, "print_block")
def _print_block_with_attributes(
    printer: Printer,
    block: Block,
    print_block_args: bool = True,
    print_block_terminator: bool = True,
) -> None:
    # The terminator that a parser adds has no attributes.
    has_attributes = block.last_op is not None and bool(block.last_op.attributes)
    _print_block(printer, block, print_block_args, print_block_terminator or has_attributes)


def _fits_custom_form(op: Operation) -> bool:
    if op.attributes and isinstance(op, IRDLOperation):
        definition = op.get_irdl_definition()
        # Custom syntax has one dictionary for both.
        if not definition.properties.keys().isdisjoint(op.attributes):
            return False
        if (
            type(op).print.__module__.startswith("xdsl.dialects.")
            and op.dialect_name() not in _CHECKED_DIALECTS
            and not op.attributes.keys() <= definition.attributes.keys()
        ):
            return False
    fits = _CONDITIONS.get(type(op))
    return fits is None or fits(op)


@replaces(Printer, "print_op")
def _print_op_in_a_form_that_fits(printer: Printer, op: Operation) -> None:
    state = vars(printer)
    outer = printer.print_generic_format, state.get("_fell_back", False)
    # The ops inside one that fell back to generic form need not follow it.
    asked_for_generic = outer == (True, False)
    state["_fell_back"] = not (asked_for_generic or _fits_custom_form(op))
    printer.print_generic_format = asked_for_generic or state["_fell_back"]
    try:
        _print_op(printer, op)
    finally:
        printer.print_generic_format, state["_fell_back"] = outer
