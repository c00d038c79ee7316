"""The types that host code and every level of device code share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import ArrayAttr, IntAttr, IntegerAttr, MemRefType, NoneAttr, i64
from xdsl.ir import Attribute, Data, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.str_enum import StrEnum

from musair.hardware import descriptors
from musair.upstream.checks import require


class Space(StrEnum):
    """A kind of memory. A generic pointer may point into any that device code can reach."""

    GENERIC = "generic"
    HOST = "host"
    GLOBAL = "global"
    SHARED = "shared"
    CONSTANT = "constant"
    LOCAL = "local"
    UBUF = "ubuf"

    @property
    def memref_space(self) -> Attribute:
        """What a memref in this space has as its memory space."""
        return NoneAttr() if self is Space.HOST else IntegerAttr(_MEMREF_SPACES[self], i64)


_MEMREF_SPACES = {
    Space.HOST: 0,
    Space.GLOBAL: 1,
    Space.SHARED: 3,
    Space.CONSTANT: 4,
    Space.LOCAL: 5,
    Space.UBUF: 6,
}
_SPACES_BY_NUMBER = {number: space for space, number in _MEMREF_SPACES.items()}


@irdl_attr_definition
class PointerType(Data[Space], TypeAttribute):
    """A 64-bit byte address: `!musa.ptr<shared>`, or `!musa.ptr` for a generic one."""

    name = "musa.ptr"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Space:
        if parser.parse_optional_punctuation("<") is None:
            return Space.GENERIC
        space = parser.parse_str_enum(Space)
        parser.parse_punctuation(">")
        return space

    def print_parameter(self, printer: Printer) -> None:
        if self.data is not Space.GENERIC:
            printer.print_string(f"<{self.data}>")


GENERIC_PTR = PointerType(Space.GENERIC)
GLOBAL_PTR = PointerType(Space.GLOBAL)
SHARED_PTR = PointerType(Space.SHARED)
LOCAL_PTR = PointerType(Space.LOCAL)


def space_of(reference: Attribute) -> Space:
    """The space of a pointer or memref type."""
    if isinstance(reference, PointerType):
        return reference.data
    assert isinstance(reference, MemRefType)
    number = reference.memory_space
    if isinstance(number, NoneAttr):
        return Space.HOST
    if isinstance(number, IntegerAttr) and number.value.data in _SPACES_BY_NUMBER:
        return _SPACES_BY_NUMBER[number.value.data]
    known = ", ".join(f"{n} ({space})" for n, space in _SPACES_BY_NUMBER.items() if n)
    raise VerifyException(f"a memory space must be none (host), {known}; got {number}")


@irdl_attr_definition
class StructType(ParametrizedAttribute, TypeAttribute):
    """A POD struct, laid out as in C: `!musa.struct<i32, f64>`, `!musa.struct<f32, align 16>`."""

    name = "musa.struct"
    fields: ArrayAttr[Attribute]
    least_alignment: IntAttr

    def __init__(self, fields: Sequence[Attribute], alignment: int = 1) -> None:
        super().__init__(ArrayAttr(fields), IntAttr(alignment))

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        fields: list[Attribute] = []
        alignment = 1
        with parser.in_angle_brackets():
            while (field := parser.parse_optional_type()) is not None:
                fields.append(field)
                if parser.parse_optional_punctuation(",") is None:
                    break
            if parser.parse_optional_keyword("align"):
                alignment = parser.parse_integer()
        return ArrayAttr(fields), IntAttr(alignment)

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_list(self.fields.data, printer.print_attribute)
            if self.least_alignment.data != 1:
                printer.print_string(f", align {self.least_alignment.data}")

    def verify(self) -> None:
        require(self.fields.data, "a struct needs at least one field")
        alignment = self.least_alignment.data
        require(
            alignment > 0 and alignment & (alignment - 1) == 0,
            f"a struct's alignment must be a power of two, got {alignment}",
        )


@irdl_attr_definition
class ArrayType(ParametrizedAttribute, TypeAttribute):
    """A C array held by value, most often as a field: `!musa.array<3 x f32>`."""

    name = "musa.array"
    length: IntAttr
    element: Attribute

    def __init__(self, length: int, element: Attribute) -> None:
        super().__init__(IntAttr(length), element)

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            length = parser.parse_shape_dimension()
            parser.parse_shape_delimiter()
            return IntAttr(length), parser.parse_type()

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string(f"{self.length.data} x ")
            printer.print_attribute(self.element)

    def verify(self) -> None:
        require(self.length.data > 0, f"an array needs a positive length, got {self.length.data}")


class EncodedType(ParametrizedAttribute, TypeAttribute):
    """Bytes that one of the host's encoders made. `musa.extract` reads their fields."""

    ENCODING: ClassVar[descriptors.Encoding]


@irdl_attr_definition
class TensorDescType(EncodedType):
    """The 64 bytes that describe a global tensor to TME."""

    name = "musa.tensor_desc"
    ENCODING: ClassVar[descriptors.Encoding] = descriptors.TENSOR


@irdl_attr_definition
class Im2colParamsType(EncodedType):
    """The padding, stride and dilation of an im2col load: three 32-bit words."""

    name = "musa.im2col_params"
    ENCODING: ClassVar[descriptors.Encoding] = descriptors.IM2COL


@irdl_attr_definition
class ConvParamsType(EncodedType):
    """The geometry of a direct convolution. Experimental."""

    name = "musa.conv_params"
    ENCODING: ClassVar[descriptors.Encoding] = descriptors.CONV


@irdl_attr_definition
class StreamType(ParametrizedAttribute, TypeAttribute):
    """A queue of device work."""

    name = "musa.stream"


@irdl_attr_definition
class EventType(ParametrizedAttribute, TypeAttribute):
    """A point in a stream."""

    name = "musa.event"
