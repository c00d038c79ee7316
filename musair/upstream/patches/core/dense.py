"""Patches xDSL's dense attribute. A splat stores one element, however large its type is."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import Any

from xdsl.dialects.builtin import (
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
)
from xdsl.printer import Printer

from musair.diagnostics import InputError
from musair.upstream.patches.patch import replaces

MAX_CONSTANT_BYTES = 1 << 30
# As in MLIR, longer constants print in hexadecimal.
_LONGEST_LIST = 100

_Dense = DenseIntOrFPElementsAttr[Any]


def part_type(element: Any) -> Any:
    """The type of each number in an element."""
    return element.element_type if isinstance(element, ComplexType) else element


def fills_its_bytes(type: Any) -> bool:
    return isinstance(type, IndexType) or type.bitwidth % 8 == 0


def _stored_count(attr: _Dense) -> int:
    return int(len(attr.data.data) // attr.type.element_type.compile_time_size)


_verify_parameters: Callable[[_Dense], None] = DenseIntOrFPElementsAttr.__post_init__


@replaces(DenseIntOrFPElementsAttr, "__post_init__")
def _keep_one_element_of_a_splat(attr: _Dense) -> None:
    """xDSL writes out each element of a splat, which can take more memory than there is."""
    # Every constructor ends here, so that equal constants hold equal bytes.
    _verify_parameters(attr)
    count, stored = math.prod(attr.get_shape()), _stored_count(attr)
    if (stored == count > 1 and attr.is_splat()) or (stored, count) == (1, 0):
        size = attr.type.element_type.compile_time_size if count else 0
        vars(attr)["data"] = BytesAttr(attr.data.data[:size])


@replaces(DenseIntOrFPElementsAttr, "from_list", staticmethod)
def _from_list(type: Any, data: Sequence[Any]) -> _Dense:
    """xDSL writes out each element of a splat."""
    element = type.element_type
    if isinstance(element, IntegerType):
        data = [element.get_normalized_value(value) for value in data]
    return DenseIntOrFPElementsAttr(type, BytesAttr(element.pack(data)))


@replaces(DenseIntOrFPElementsAttr, "__len__")
def _length(attr: _Dense) -> int:
    """A splat stores one element."""
    stored = _stored_count(attr)
    return math.prod(attr.get_shape()) if stored == 1 else stored


@replaces(DenseIntOrFPElementsAttr, "iter_values")
def _iter_values(attr: _Dense) -> Iterator[Any]:
    """A splat stores one element."""
    values: Iterator[Any] = attr.type.element_type.iter_unpack(attr.data.data)
    return repeat(next(values), len(attr)) if _stored_count(attr) == 1 else values


@replaces(DenseIntOrFPElementsAttr, "get_values")
def _get_values(attr: _Dense) -> tuple[Any, ...]:
    """A splat stores one element, and may have too many to list."""
    if len(attr) * attr.type.element_type.compile_time_size > MAX_CONSTANT_BYTES:
        raise InputError(f"cannot list the elements of {attr}: over {MAX_CONSTANT_BYTES} bytes")
    return tuple(attr.iter_values())


def _as_attributes(attr: _Dense, values: Any) -> Iterator[Any]:
    element = attr.type.element_type
    scalar: Any = IntegerAttr if isinstance(element, IntegerType | IndexType) else FloatAttr
    return (scalar(value, element) for value in values)


@replaces(DenseIntOrFPElementsAttr, "iter_attrs")
def _iter_attrs(attr: _Dense) -> Iterator[Any]:
    """A splat stores one element."""
    return _as_attributes(attr, attr.iter_values())


@replaces(DenseIntOrFPElementsAttr, "get_attrs")
def _get_attrs(attr: _Dense) -> Sequence[Any]:
    """A splat stores one element."""
    return tuple(_as_attributes(attr, attr.get_values()))


@replaces(DenseIntOrFPElementsAttr, "print_without_type")
def _print_dense(attr: _Dense, printer: Printer) -> None:
    """A splat stores one element, and hexadecimal data must be what MLIR would read."""
    data = attr.data.data
    limit = getattr(printer, "most_elements", None)
    if limit is not None and len(attr) > limit and not attr.is_splat():
        printer.print_string("dense_resource<__elided__>")
        return
    printer.print_string("dense<")
    if not data:
        pass
    elif attr.is_splat():
        attr._print_one_elem(next(_iter_values(attr)), printer)
    # MLIR and xDSL differ in the spare bits of the other types.
    elif len(attr) > _LONGEST_LIST and fills_its_bytes(part_type(attr.type.element_type)):
        printer.print_string(f'"0x{data.hex().upper()}"')
    else:
        attr._print_dense_list(attr.get_values(), attr.get_shape(), printer)
    printer.print_string(">")
