"""Gives `vector.print` the syntax and properties that it has in MLIR."""

from enum import auto

from xdsl.dialects.builtin import MemRefType, StringAttr, TensorType
from xdsl.dialects.utils import EnumAttribute
from xdsl.dialects.vector import PrintOp
from xdsl.irdl import AnyAttr, OptOperandDef, PropertyDef, base, irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.str_enum import StrEnum

from musair.upstream.checks import require
from musair.upstream.patches.ops import custom_form_only_if, optional, patch_op


class Punctuation(StrEnum):
    NO_PUNCTUATION = auto()
    NEWLINE = auto()
    COMMA = auto()
    OPEN = auto()
    CLOSE = auto()


@irdl_attr_definition
class PunctuationAttr(EnumAttribute[Punctuation]):
    """What `vector.print` writes after its value: `#vector.punctuation<comma>`."""

    name = "vector.punctuation"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Punctuation:
        with parser.in_angle_brackets():
            return parser.parse_str_enum(Punctuation)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data.value}>")


_NEWLINE = PunctuationAttr(Punctuation.NEWLINE)
_DEFAULTS = {"punctuation": _NEWLINE}


def _verify(op: PrintOp) -> None:
    for type in op.operand_types:
        require(not isinstance(type, TensorType | MemRefType), f"cannot print a {type}")
    if "stringLiteral" in op.properties:
        alone = not op.operands and op.properties["punctuation"] == _NEWLINE
        require(alone, "a string is printed alone, with no value or punctuation")


patch_op(
    PrintOp,
    "xDSL has only the generic form, and lacks strings and punctuation.",
    operands={"source": OptOperandDef(AnyAttr())},
    properties={
        "punctuation": PropertyDef(base(PunctuationAttr), _NEWLINE),
        "stringLiteral": optional(StringAttr),
    },
    syntax="($source^ `:` type($source))? (`str` $stringLiteral^)? "
    "(`punctuation` $punctuation^)? attr-dict",
    verify=_verify,
)
custom_form_only_if(
    PrintOp,
    "With nothing after its name, it would take the result of the next op for its operand.",
    lambda op: bool(op.operands) or op.properties != _DEFAULTS,
)
