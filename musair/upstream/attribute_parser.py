"""The part of the parser that reads types, constants and locations."""

import math
import re
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.context import Context
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import (
    ArrayAttr,
    Builtin,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    FileLineColLoc,
    Float80Type,
    Float128Type,
    FloatAttr,
    FusedLoc,
    IndexType,
    IntAttr,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    NoneAttr,
    RankedStructure,
    ShapedType,
    StringAttr,
    i64,
)
from xdsl.ir import Attribute, TypeAttribute
from xdsl.ir.affine import AffineConstantExpr, AffineMap, AffineSet
from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind

from musair.upstream.lexer import TokenParser
from musair.upstream.locations import RangeStart
from musair.upstream.patches.core.dense import fills_its_bytes, part_type
from musair.upstream.resources import HEADER_BYTES, Resource, blob_beside
from musair.upstream.types import INT64, problem_with, without_defaults

MAX_NESTING = 256
MAX_OPERATORS = 1000
MAX_ALIAS_CHAIN = 1000
# Aliases that each use the last one twice would take for ever to print.
MAX_ALIAS_GROWTH = 1000

_OPERATOR = re.compile(r"[-+*]|div|mod")
_ALIAS = re.compile(r"[#!][\w$.-]+")
_T = TypeVar("_T")
_TYPE_TEXT = re.compile(
    r"(?:tensor|memref|vector|![\w.]++)<(?:[^<>\n]++|<[^<>\n]*+>)*+>|(?:[if]\d++|index)(?![\w$.])"
)
# Nothing that follows one of these can belong to it. The bounds leave out the data of constants.
_ATTRIBUTE_TEXT = re.compile(
    _TYPE_TEXT.pattern + r"|\{[^{}\n]{0,500}+\}|\[(?:[^\[\]\n]|\[[^\[\]\n]{0,99}+\]){0,500}+\]"
)
_LOCATION_ALIAS = re.compile(r"^[ \t]*(#[\w$.-]+)\s*=\s*(?=loc\b)", re.MULTILINE)


class AttributeParser(TokenParser):
    def __init__(self, ctx: Context, text: str, name: str, blobs: Sequence[bytes] = ()) -> None:
        super().__init__(ctx, text, name)
        self._blobs = blobs
        self._depth = 0
        self._types: dict[str, TypeAttribute] = {}
        self._attributes: dict[str, Attribute] = {}
        self._resources: dict[str, Resource] = {}
        self._resource_uses: list[tuple[Resource, DenseResourceAttr, int]] = []
        self._location_aliases: dict[str, int] | None = None
        self._read_ahead: set[str] = set()
        self._alias_extents: dict[str, tuple[int, int]] = {}

    def _nested(self, parse: Callable[[], _T]) -> _T:
        if self._depth >= MAX_NESTING:
            self.raise_error(f"nested more than {MAX_NESTING} levels deep")
        self._depth += 1
        try:
            return parse()
        finally:
            self._depth -= 1

    def parse_optional_attribute(self) -> Attribute | None:
        return self._remembering(_ATTRIBUTE_TEXT, self._attributes, self._parse_new_attribute)

    def _parse_new_attribute(self) -> Attribute | None:
        return self._nested(super().parse_optional_attribute)

    def _remembering(
        self, pattern: re.Pattern[str], known: dict[str, _T], parse: Callable[[], _T | None]
    ) -> _T | None:
        """Programs repeat a few types and attributes. `pattern` guesses the text of a whole one."""
        match = pattern.match(self._lexer.input.content, self.pos)
        if match and (found := known.get(match[0])) is not None:
            self._skip_to(match.end())
            return found
        found = parse()
        if match and found is not None and self.pos == self._lexer.next_token_start(match.end()):
            known[match[0]] = found
        return found

    def _parse_tensor_literal(self) -> tuple[list[Parser._TensorLiteralElement], list[int]]:
        return self._nested(super()._parse_tensor_literal)

    def parse_optional_type(self) -> TypeAttribute | None:
        return self._remembering(_TYPE_TEXT, self._types, self._parse_new_type)

    def _parse_new_type(self) -> TypeAttribute | None:
        start = self.pos
        parsed = self._nested(super().parse_optional_type)
        if parsed is None:
            return None
        if problem := problem_with(parsed):
            self.raise_error(problem, start)
        return without_defaults(parsed)

    def parse_dimension_list(self) -> list[int]:
        # The original steps back one character from the element type, which fails on `4 x f32`.
        sizes: list[int] = []
        kinds = (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.QUESTION)
        while self._current_token.kind in kinds:
            sizes.append(self.parse_shape_dimension())
            delimiter = self.pos
            if not self._parse_optional_shape_delimiter():
                break
            if self._current_token.kind not in kinds:
                self._resume_from(delimiter)
        return sizes

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        start = self.pos
        try:
            attr = super().parse_optional_builtin_int_or_float_attr()
        except (OverflowError, ValueError):
            self.raise_error("this number is too large for its type", start)
        if isinstance(attr, IntegerAttr) and isinstance(attr.type, IndexType):
            if (value := i64.normalized_value(attr.value.data)) is None:
                self.raise_error("this number is too large for index, which has 64 bits", start)
            return attr if value == attr.value.data else IntegerAttr(value, attr.type)
        return attr

    def _affine(self, parse: Callable[[], _T]) -> _T:
        start = self.pos
        parsed = parse()
        if len(_OPERATOR.findall(self._lexer.input.content, start, self.pos)) > MAX_OPERATORS:
            self.raise_error(f"an affine map or set has at most {MAX_OPERATORS} operators", start)
        return parsed

    def parse_affine_map(self) -> AffineMap:
        start = self.pos
        parsed = self._affine(super().parse_affine_map)
        for part in (part for result in parsed.results for part in result.dfs()):
            if isinstance(part, AffineConstantExpr) and part.value not in INT64:
                self.raise_error(f"{part.value} is too large for index, which has 64 bits", start)
        return parsed

    def parse_affine_set(self) -> AffineSet:
        return self._affine(super().parse_affine_set)

    def parse_dense_int_or_fp_elements_attr(
        self, type: RankedStructure[Any] | None
    ) -> DenseIntOrFPElementsAttr:
        start = self.pos
        self.parse_punctuation("<", " in dense attribute")
        hexadecimal = self.parse_optional_str_literal()
        elements: list[Parser._TensorLiteralElement] = []
        shape = None
        if hexadecimal is None and self._current_token.kind != MLIRTokenKind.GREATER:
            elements, shape = self._parse_tensor_literal()
        self.parse_punctuation(">", " in dense attribute")
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_dense_literal_type()

        count = math.prod(type.get_shape())
        size = type.element_type.compile_time_size
        if count * size > sys.maxsize:
            self.raise_error(f"{type} has more bytes than 64 bits can count", start)
        if shape and tuple(shape) != type.get_shape():
            self.raise_error(f"the elements have shape {shape}, but the type is {type}", start)
        if hexadecimal is None:
            data = b"".join(self._element_bytes(e, type.element_type) for e in elements)
        else:
            data = self._hexadecimal_elements(hexadecimal, type.element_type, count, start)
        if len(data) not in (size, count * size):
            self.raise_error(f"{type} needs {count * size} bytes of data, got {len(data)}", start)
        return DenseIntOrFPElementsAttr(type, BytesAttr(data))

    def _hexadecimal_bytes(self, text: str, start: int) -> bytes:
        try:
            if text.startswith("0x"):
                return bytes.fromhex(text[2:])
        except ValueError:
            pass
        self.raise_error('expected "0x" and then pairs of hexadecimal digits', start)

    def _hexadecimal_elements(self, text: str, element: Any, count: int, start: int) -> bytes:
        data, part = self._hexadecimal_bytes(text, start), part_type(element)
        try:
            if isinstance(part, IntegerType) and part.bitwidth == 1:
                if part is not element:
                    raise ValueError(f"write the elements of {element} as a list")
                true = _without_spare_bits(b"\x01", part)
                return _unpack_bits(data, count).replace(b"\x01", true)
            if not fills_its_bytes(part):
                return _without_spare_bits(data, part)
            if isinstance(part, Float80Type | Float128Type):
                return part.pack(list(part.iter_unpack(data)))
        except ValueError as error:
            self.raise_error(str(error), start)
        return data

    def _element_bytes(self, element: Parser._TensorLiteralElement, type: Any) -> bytes:
        try:
            value = element.to_type(self, type)
            if isinstance(type, IndexType):
                value = i64.get_normalized_value(value)
            return bytes(type.pack((value,)))
        except (OverflowError, ValueError, struct.error):
            self.raise_error(f"{element.span.text} is out of range for {type}", element.span)

    def _parse_dialect_resource_handle(
        self, dialect_name: str, interface: OpAsmDialectInterface
    ) -> Resource:
        name = self.expect(self.parse_optional_identifier_or_str_literal, "expected a name")
        return self._resources.setdefault(name, Resource(name))

    def _parse_builtin_dense_resource_attr(self) -> DenseResourceAttr:
        return parse_resource(self, None)

    def _parse_resource(self, dialect_name: str, interface: OpAsmDialectInterface) -> None:
        resource = self._parse_dialect_resource_handle(dialect_name, interface)
        self.parse_punctuation(":")
        start = self.pos
        text = self._parse_token(MLIRTokenKind.STRING_LIT, "expected a string").text[1:-1]
        if (blob := blob_beside(text, self._blobs)) is None:
            whole = self._hexadecimal_bytes(text, start)
            blob = whole[:HEADER_BYTES], whole[HEADER_BYTES:]
        resource.header, resource.data = blob

    def _check_resources(self) -> None:
        for resource, attr, start in self._resource_uses:
            element = getattr(attr.type, "element_type", None)
            size = attr.type.element_count() * getattr(element, "compile_time_size", 0)
            if resource.data is not None and len(resource.data) != size:
                self.raise_error(
                    f"{attr.type} needs {size} bytes, but resource '{resource}' holds "
                    f"{len(resource.data)}",
                    start,
                )

    def _parse_location(self) -> LocationAttr:
        return self._nested(self._parse_location_kind)

    def _parse_location_kind(self) -> LocationAttr:
        token = self._current_token
        if token.kind == MLIRTokenKind.HASH_IDENT and token.text not in self.attribute_aliases:
            self._read_location_alias(token.text)
        elif self.parse_optional_keyword("fused"):
            metadata: Attribute = NoneAttr()
            if self.parse_optional_punctuation("<"):
                metadata = self.parse_attribute()
                self.parse_punctuation(">")
            parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
            return FusedLoc(ArrayAttr(parts), metadata)
        elif (file := self.parse_optional_str_literal()) is not None:
            if self.parse_optional_punctuation(":"):
                return self._parse_position(file)
            self._resume_from(token.span.start)
        return super()._parse_location()

    def _parse_position(self, file: str) -> FileLineColLoc:
        """Reads `line`, `line:column` or a range."""
        line = self.parse_integer(False, False)
        column = self.parse_integer(False, False) if self.parse_optional_punctuation(":") else 0
        if self.parse_optional_keyword("to"):
            last_line = self.parse_optional_integer(False, False)
            self.parse_punctuation(":")
            column = RangeStart(column)
            column.end = line if last_line is None else last_line, self.parse_integer(False, False)
        return FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))

    def _read_location_alias(self, alias: str) -> None:
        """MLIR prints the aliases of locations after their uses."""
        if self._location_aliases is None:
            definitions = _LOCATION_ALIAS.finditer(self._lexer.input.content)
            self._location_aliases = {match[1]: match.end() for match in definitions}
        if (definition := self._location_aliases.pop(alias, None)) is not None:
            resume = self.pos
            self._resume_from(definition)
            # A chain of call sites is as long as a Python stack, and is limited as a chain.
            depth, self._depth = self._depth, 0
            self.attribute_aliases[alias] = self.parse_attribute()
            self._depth = depth
            self._read_ahead.add(alias)
            self._resume_from(resume)

    def _parse_alias_def(self) -> None:
        if (alias := self._current_token.text) in self._read_ahead:
            self._read_ahead.remove(alias)
            del self.attribute_aliases[alias]
        start = self.pos
        super()._parse_alias_def()  # type: ignore[no-untyped-call]
        text = self._lexer.input.content
        names = _ALIAS.findall(text, start + 1, self.pos)
        used = [self._alias_extents[name] for name in names if name in self._alias_extents]
        size = self.pos - start + sum(size for size, _ in used)
        chain = 1 + max((chain for _, chain in used), default=0)
        if chain > MAX_ALIAS_CHAIN or size > MAX_ALIAS_GROWTH * len(text):
            self.raise_error(f"{alias} is too large once its aliases are written out", start)
        self._alias_extents[alias] = size, chain


def parse_resource(parser: Parser, type: ShapedType | None) -> DenseResourceAttr:
    """Reads the `<name>` of a `dense_resource`, and then its type unless that is given."""
    start = parser.pos
    interface = Builtin.get_interface(OpAsmDialectInterface)
    assert interface is not None
    with parser.in_angle_brackets():
        name = parser._parse_dialect_resource_handle("builtin", interface)
    if type is None:
        parser.parse_punctuation(":")
        type = parser._parse_dense_literal_type()
    attr = DenseResourceAttr.from_params(name, type)
    if isinstance(parser, AttributeParser):
        parser._resource_uses.append((parser._resources[name], attr, start))
    return attr


def _unpack_bits(data: bytes, count: int) -> bytes:
    """MLIR writes eight bits to a byte, or one byte for a splat. xDSL writes a byte for each."""
    if len(data) == (count + 7) // 8:
        return bytes((data[i // 8] >> (i % 8)) & 1 for i in range(count))
    if len(data) == 1 and data not in (b"\x00", b"\xff"):
        raise ValueError(f"{count} bits need {(count + 7) // 8} bytes of data, got 1")
    return bytes(byte != 0 for byte in data)


def _without_spare_bits(data: bytes, type: Any) -> bytes:
    """Elements that leave bits of their bytes unused, as we store them."""
    if len(data) % (size := type.size):
        raise ValueError(f"{len(data)} bytes are no whole number of {type}")
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    values = [int.from_bytes(chunk, "little") % (1 << type.bitwidth) for chunk in chunks]
    if isinstance(type, IntegerType):
        return type.pack([IntegerAttr(v, type, truncate_bits=True).value.data for v in values])
    return b"".join(value.to_bytes(size, "little") for value in values)
