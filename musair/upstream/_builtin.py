"""Mends to the printing of xDSL's builtin attributes."""

import math

from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    i1,
    i64,
)
from xdsl.printer import Printer

from musair.upstream._patch import replaces

# As in MLIR, longer constants print in hexadecimal.
_LONGEST_LIST = 100


@replaces(DenseIntOrFPElementsAttr, "is_splat")
def _is_splat(attr: DenseIntOrFPElementsAttr) -> bool:
    # By bytes: comparing values takes -0.0 for 0.0, and no NaN for another.
    data = attr.data.data
    return data.startswith(memoryview(data)[attr.get_element_type().compile_time_size :])


@replaces(DenseIntOrFPElementsAttr, "print_without_type")
def _print_dense(attr: DenseIntOrFPElementsAttr, printer: Printer) -> None:
    element, data = attr.get_element_type(), attr.data.data
    printer.print_string("dense<")
    if not data:
        pass
    elif attr.is_splat():
        attr._print_one_elem(element.unpack(data[: element.compile_time_size], 1)[0], printer)
    elif len(attr) > _LONGEST_LIST and element != i1:  # MLIR packs the bits of hexadecimal i1.
        printer.print_string(f'"0x{data.hex().upper()}"')
    else:
        attr._print_dense_list(attr.get_values(), attr.get_shape(), printer)
    printer.print_string(">")


_print_float = Printer.print_float


@replaces(Printer, "print_float")
def _print_float_as_mlir(printer: Printer, value: float, type: AnyFloat) -> None:
    if math.isfinite(value):
        _print_float(printer, value, type)
    else:
        printer.print_string("0x" + type.pack((value,))[::-1].hex().upper())


@replaces(MemRefType, "print_builtin")
def _print_memref(type: MemRefType, printer: Printer) -> None:
    # The original prints memory space 3 as `3 : i64`.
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
