"""Which hardware does a product, and which descriptor a TME load goes through."""

from typing import NamedTuple

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.str_enum import StrEnum

from musair.hardware.mma import Shape

# On a parameter of a `tile.kernel`, with a `DescriptorAttr`.
DESCRIBES = "musa.describes"


class EngineKind(StrEnum):
    FMA = "fma"
    WMMA = "wmma"
    SQMMA = "sqmma"
    CONV = "conv"


class Engine(NamedTuple):
    """FMA alone has no `instruction`."""

    kind: EngineKind
    instruction: Shape | None = None


@irdl_attr_definition
class EngineAttr(Data[Engine]):
    """What does a `tile.dot` or `tile.conv`: `<fma>`, or an instruction such as `<wmma 16x16x16>`.

    The other instructions are `sqmma` and `conv`.
    """

    name = "tile.engine"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Engine:
        with parser.in_angle_brackets():
            if (kind := parser.parse_str_enum(EngineKind)) is EngineKind.FMA:
                return Engine(kind)
            extents = [parser.parse_shape_dimension(allow_dynamic=False)]
            while len(extents) < len(Shape._fields):
                parser.parse_shape_delimiter()
                extents.append(parser.parse_shape_dimension(allow_dynamic=False))
            return Engine(kind, Shape(*extents))

    def print_parameter(self, printer: Printer) -> None:
        kind, instruction = self.data
        printer.print_string(f"<{kind} {instruction}>" if instruction else f"<{kind}>")


class Descriptor(NamedTuple):
    """`order` lists the dimensions of that parameter, the contiguous one first."""

    parameter: int
    order: tuple[int, ...]


@irdl_attr_definition
class DescriptorAttr(Data[Descriptor]):
    """Says that a `!musa.tensor_desc` parameter describes the elements of a memref parameter.

    `#tile.descriptor<parameter 0, order [1, 0]>` is for the kernel's first parameter, with
    dimension 1 as the contiguous one.
    """

    name = "tile.descriptor"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Descriptor:
        with parser.in_angle_brackets():
            parser.parse_keyword("parameter")
            parameter = parser.parse_integer(allow_boolean=False, allow_negative=False)
            parser.parse_punctuation(",")
            parser.parse_keyword("order")
            order = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
            return Descriptor(parameter, tuple(order))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<parameter {self.data.parameter}, order {list(self.data.order)}>")
