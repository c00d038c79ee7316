"""The `affine` ops that compute an index: apply, min and max."""

from typing import Self

from xdsl.dialects.affine import ApplyOp, MinOp
from xdsl.dialects.builtin import AffineMapAttr, IndexType
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from musair.upstream.patches.ops import patch_op
from musair.upstream.patches.patch import patch

__all__ = ["DIALECT", "ApplyOp", "MaxOp", "MinOp"]


@irdl_op_definition
class MaxOp(IRDLOperation):
    """The largest result of an affine map.

    Example:
        %size = affine.max affine_map<(d0)[s0] -> (s0 - d0, 0)>(%i)[%n]
    """

    name = "affine.max"
    arguments = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        function = self.map.data
        if (count := function.num_dims + function.num_symbols) != len(self.operands):
            raise VerifyException(f"the map takes {count} operands, found {len(self.operands)}")
        if not function.results:
            raise VerifyException("the map must have at least one result, found none")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        function = parser.parse_attribute()
        operands = [
            operand
            for brackets in (Parser.Delimiter.PAREN, Parser.Delimiter.SQUARE)
            for operand in parser.parse_optional_comma_separated_list(
                brackets, lambda: parser.parse_operand(IndexType())
            )
            or ()
        ]
        return cls.create(
            operands=operands,
            result_types=[IndexType()],
            properties={"map": function},
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        dims = self.map.data.num_dims
        printer.print_string(" ")
        printer.print_attribute(self.map)
        with printer.in_parens():
            printer.print_list(self.operands[:dims], printer.print_ssa_value)
        if self.operands[dims:]:
            with printer.in_square_brackets():
                printer.print_list(self.operands[dims:], printer.print_ssa_value)
        printer.print_op_attributes(self.attributes)


for _op in (ApplyOp, MinOp):
    patch(
        _op,
        "It must have MLIR's syntax, with attributes.",
        {name: vars(MaxOp)[name] for name in ("parse", "print")},
    )
patch_op(MinOp, "xDSL does not know that it is pure.", add_traits=(Pure(),))

DIALECT = Dialect("affine", [ApplyOp, MaxOp, MinOp])
