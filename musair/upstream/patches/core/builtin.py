"""Patches to the printing of xDSL's builtin attributes."""

import math

from xdsl.dialects.builtin import AnyFloat, FileLineColLoc, IntegerAttr, MemRefType, NoneAttr, i64
from xdsl.printer import Printer

from musair.upstream.locations import RangeStart
from musair.upstream.patches.patch import replaces

_print_float = Printer.print_float


@replaces(Printer, "print_float")
def _print_float_as_mlir(printer: Printer, value: float, type: AnyFloat) -> None:
    """xDSL prints the bits of an infinity or NaN in lower case, and MLIR in upper case."""
    if math.isfinite(value):
        _print_float(printer, value, type)
    else:
        printer.print_string("0x" + type.pack((value,))[::-1].hex().upper())


@replaces(MemRefType, "print_builtin")
def _print_memref(type: MemRefType, printer: Printer) -> None:
    """xDSL prints memory space 3 as `3 : i64`."""
    printer.print_string("memref<")
    if type.shape.data:
        printer.print_dimension_list(type.get_shape())
        printer.print_string("x")
    printer.print_attribute(type.element_type)
    for part in (type.layout, type.memory_space):
        if isinstance(part, IntegerAttr) and part.type == i64:
            printer.print_string(f", {part.value.data}")
        elif not isinstance(part, NoneAttr):
            printer.print_string(", ")
            printer.print_attribute(part)
    printer.print_string(">")


@replaces(FileLineColLoc, "print_builtin")
def _print_position(location: FileLineColLoc, printer: Printer) -> None:
    """xDSL has no ranges of positions."""
    line, column = location.line.data, location.column.data
    with printer.in_location():
        printer.print_attribute(location.filename)
        printer.print_string(f":{line}:{column:d}")
        if isinstance(column, RangeStart):
            last_line, last_column = column.end
            printer.print_string(f" to {'' if last_line == line else last_line}:{last_column}")
