"""Keeps custom syntax from leaving out a part of an op."""

from collections.abc import Callable
from typing import Any

from xdsl.ir import Block, Operation
from xdsl.irdl import IRDLOperation
from xdsl.printer import Printer

from musair.support.recursion import deep_recursion
from musair.upstream.patches.patch import replaces

# The hand-written printers of xDSL's other dialects may leave attributes out.
_CHECKED_DIALECTS = ("builtin", "linalg", "memref", "scf", "tensor", "vector")

_print_block = Printer.print_block
_print_op = Printer.print_op
# Filled by `custom_form_only_if`.
CONDITIONS: dict[type[Operation], Callable[[Any], bool]] = {}


@replaces(Printer, "print_block")
def _print_block_with_attributes(
    printer: Printer,
    block: Block,
    print_block_args: bool = True,
    print_block_terminator: bool = True,
) -> None:
    """xDSL leaves out an implicit terminator even if it has attributes."""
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
    fits = CONDITIONS.get(type(op))
    return fits is None or fits(op)


@replaces(Printer, "print_op")
def _print_op_in_a_form_that_fits(printer: Printer, op: Operation) -> None:
    """xDSL uses custom syntax even where that leaves out a part of the op."""
    state = vars(printer)
    outer = printer.print_generic_format, state.get("_fell_back", False)
    # The ops inside one that fell back to generic form need not follow it.
    asked_for_generic = outer == (True, False)
    state["_fell_back"] = not (asked_for_generic or _fits_custom_form(op))
    printer.print_generic_format = asked_for_generic or state["_fell_back"]
    try:
        if op.regions:  # So that `str(module)` works on all that parses.
            with deep_recursion():
                _print_op(printer, op)
        else:
            _print_op(printer, op)
    finally:
        printer.print_generic_format, state["_fell_back"] = outer
