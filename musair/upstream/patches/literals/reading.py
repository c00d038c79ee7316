"""Reads a hexadecimal literal of float type as its bits, wherever it stands.

That is how infinities and NaNs are written. xDSL takes it for an integer in a dense attribute, and
refuses it in an array.
"""

from typing import Any

from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    f64,
    i64,
)
from xdsl.parser import AttrParser
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from musair.upstream.patches.patch import replaces

_Element = AttrParser._TensorLiteralElement
_convert = _Element.to_type


def _parse_scalar(parser: AttrParser) -> _Element:
    number = parser._parse_optional_bool_int_or_float()
    if number is None:
        parser.raise_error("expected a number")
    value, span = number
    return _Element(value < 0, value, span)


@replaces(AttrParser, "_parse_tensor_literal_element")
def _parse_element(parser: AttrParser) -> _Element:
    """Each part of a complex number must keep its text, which may be hexadecimal."""
    start = parser.pos
    if not parser.parse_optional_punctuation("("):
        return _parse_scalar(parser)
    real = _parse_scalar(parser)
    parser.parse_punctuation(",")
    parts: Any = real, _parse_scalar(parser)
    parser.parse_punctuation(")")
    return _Element(False, parts, Span(start, parser.pos, real.span.input))


def _float_from_bits(element: _Element, parser: AttrParser, type: AnyFloat) -> float:
    bits, text = element.value, element.span.text
    assert isinstance(bits, int)
    if text.startswith("-"):
        parser.raise_error("the bits of a float cannot have a minus sign", element.span)
    if bits.bit_length() > type.bitwidth:
        parser.raise_error(f"{text} is out of range for {type}", element.span)
    try:
        return type.unpack(bits.to_bytes(type.compile_time_size, "little"), 1)[0]
    except ValueError as error:
        parser.raise_error(str(error), element.span)


@replaces(_Element, "to_type")
def _value(element: _Element, parser: AttrParser, type: Any) -> Any:
    """xDSL takes a hexadecimal float in a dense attribute for an integer."""
    parts: Any = element.value
    is_complex = isinstance(type, ComplexType)
    is_float = isinstance(type, AnyFloat)
    if is_complex != isinstance(parts, tuple) or (is_float and isinstance(parts, bool)):
        parser.raise_error(f"expected a value of type {type}", element.span)
    if is_complex:
        return tuple(_value(part, parser, type.element_type) for part in parts)
    if is_float and "x" in element.span.text:
        return _float_from_bits(element, parser, type)
    value = _convert(element, parser, type)
    if isinstance(type, IntegerType) and (value := type.normalized_value(value)) is None:
        parser.raise_error(f"{element.span.text} is out of range for {type}", element.span)
    return value


@replaces(AttrParser, "_parse_builtin_densearray_attr")
def _parse_array(parser: AttrParser) -> DenseArrayBase[Any]:
    """xDSL refuses a hexadecimal float in an array."""
    with parser.in_angle_brackets():
        start = parser.pos
        type: Any = parser.parse_type()
        if not isinstance(type, IntegerType | AnyFloat):
            parser.raise_error(f"an array holds integers or floats, not {type}", start)
        values = []
        if parser.parse_optional_punctuation(":"):
            values = parser.parse_comma_separated_list(
                parser.Delimiter.NONE, lambda: _value(_parse_scalar(parser), parser, type)
            )
    if not isinstance(type, IntegerType):
        values = [type.round(value) for value in values]
    return DenseArrayBase.from_list(type, values)


@replaces(AttrParser, "parse_optional_builtin_int_or_float_attr")
def _parse_number(parser: AttrParser) -> IntegerAttr[Any] | FloatAttr[Any] | None:
    """A lone number must be read and checked as an element of a dense attribute is."""
    numeric = (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.FLOAT_LIT, MLIRTokenKind.MINUS)
    if parser._current_token.kind not in numeric:
        return parser.try_parse_builtin_boolean_attr()
    element = _parse_scalar(parser)
    value = element.value
    type: Any = f64 if isinstance(value, float) else i64
    if parser.parse_optional_punctuation(":"):
        type = parser.parse_type()
    if isinstance(type, AnyFloat):
        return FloatAttr(_value(element, parser, type), type)
    if not (isinstance(value, int) and type.name in ("integer_type", "index")):
        parser.raise_error(f"{element.span.text} is no value of type {type}", element.span)
    return IntegerAttr(value, type)


@replaces(FloatAttr, "parse_with_type", staticmethod)
def _parse_float_of_type(parser: AttrParser, type: AnyFloat) -> FloatAttr[Any]:
    """xDSL does not read a hexadecimal float as its bits where the type is known."""
    return FloatAttr(_value(_parse_scalar(parser), parser, type), type)
