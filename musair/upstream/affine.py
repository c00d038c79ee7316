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

__all__ = ["DIALECT", "ApplyOp", "MaxOp"]


@irdl_op_definition
class MaxOp(IRDLOperation):
    """The largest result of an affine map.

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
    for _method in ("parse", "print"):
        setattr(_op, _method, vars(MaxOp)[_method])
MinOp.traits.add_trait(Pure())

DIALECT = Dialect("affine", [ApplyOp, MaxOp, MinOp])
