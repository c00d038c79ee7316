"""Elementwise maps, reductions and matrix products."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    I64,
    AnyFloat,
    IntegerAttr,
    IntegerType,
    TensorType,
    UnitAttr,
    f32,
    i64,
)
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.irdl import (
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.hints import isa

from musair.dialects.base import Op, Value, require_among
from musair.dialects.common.tiles import TileOp, element_of, plain_type, shape_of
from musair.dialects.tile.engines import EngineAttr
from musair.dialects.traits import NoArithmetic
from musair.upstream.checks import require


@irdl_op_definition
class YieldOp(Op):
    """Gives the elements that the body of a `tile.map` or `tile.reduce` has computed.

    Example:
        tile.yield %sum : f32
    """

    name = "tile.yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator(), Pure(), NoArithmetic())
    assembly_format = "attr-dict ($values^ `:` type($values))?"

    def verify_(self) -> None:
        require(
            isinstance(self.parent_op(), _WithBody),
            "'tile.yield' must stand directly in a tile.map or tile.reduce",
        )

    def __init__(self, *values: Value) -> None:
        self._init(values=values)


def _names(types: Sequence[Attribute]) -> str:
    return f"({', '.join(map(str, types))})"


class _WithBody(TileOp):
    """An op whose body names `COPIES` elements of each input: first one of each, then the next."""

    COPIES: ClassVar[int]
    inputs = var_operand_def(TensorType)
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def _verify_body(self, tiles: Sequence[SSAValue]) -> None:
        require(tiles, f"'{self.name}' needs at least one tile")
        for tile in tiles:
            require(
                shape_of(tile) == shape_of(tiles[0]),
                f"all tiles must have one shape, got {tiles[0].type} and {tile.type}",
            )
        block = self.body.block
        taken = tuple(map(element_of, self.inputs)) * self.COPIES
        require(
            block.arg_types == taken,
            f"the body must take {_names(taken)}, got {_names(block.arg_types)}",
        )
        given = tuple(map(element_of, self.results))
        last = block.last_op
        require(
            isinstance(last, YieldOp) and tuple(last.operand_types) == given,
            f"the body must end in a tile.yield of {_names(given)}",
        )

    @classmethod
    def _parse_properties(cls, parser: Parser) -> dict[str, Attribute]:
        return {}

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        names: list[list[Parser.UnresolvedArgument]] = [[] for _ in range(cls.COPIES)]
        inputs = []

        def parse_binding() -> None:
            for copy, found in enumerate(names):
                if copy:
                    parser.parse_punctuation(",")
                found.append(parser.parse_argument(expect_type=False))
            parser.parse_punctuation("=")
            inputs.append(parser.parse_unresolved_operand())

        parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_binding)
        properties = cls._parse_properties(parser)
        attributes = parser.parse_optional_attr_dict()
        types: list[Attribute] = []
        if parser.parse_optional_punctuation(":"):
            types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        results: list[Attribute] = []
        if parser.parse_optional_punctuation("->"):
            results = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        operands = parser.resolve_operands(inputs, types, start)
        arguments = [
            name.resolve(element_of(operand))
            for found in names
            for name, operand in zip(found, operands, strict=True)
        ]
        return cls.create(
            operands=operands,
            result_types=results,
            properties=properties,
            attributes=attributes,
            regions=[parser.parse_region(arguments)],
        )

    def print(self, printer: Printer) -> None:
        def print_binding(index: int) -> None:
            printer.print_list(
                self.body.block.args[index :: len(self.inputs)], printer.print_operand
            )
            printer.print_string(" = ")
            printer.print_operand(self.inputs[index])

        printer.print_string(" ")
        with printer.in_parens():
            printer.print_list(range(len(self.inputs)), print_binding)
        if isinstance(self, ReduceOp):
            printer.print_string(f" axis {self.axis.value.data}")
        printer.print_op_attributes(self.attributes)
        for lead, types in ((" : ", self.operand_types), (" -> ", self.result_types)):
            printer.print_string(lead if types else "")
            printer.print_list(types, printer.print_attribute)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)


@irdl_op_definition
class MapOp(_WithBody):
    """Runs a scalar body for each element, in no particular order and perhaps more than once.

    The body may use scalars from outside, `arith`, `math`, `scf`, `memref.load` and `cf.assert`.

    Example:
        %y = tile.map (%a = %x, %b = %bias) : tensor<64xf32>, tensor<64xf32> -> tensor<64xf16> {
          %sum = arith.addf %a, %b : f32
          %half = arith.truncf %sum : f32 to f16
          tile.yield %half : f16
        }
    """

    name = "tile.map"
    COPIES: ClassVar[int] = 1
    outputs = var_result_def(TensorType)

    def __init__(self, inputs: Sequence[Value], shape: Sequence[int], body: Block) -> None:
        """`body` takes one element of each input, and already ends in its `tile.yield`."""
        assert body.last_op is not None
        results = [TensorType(type, shape) for type in body.last_op.operand_types]
        super().__init__(operands=[inputs], result_types=[results], regions=[Region(body)])

    def verify_(self) -> None:
        self._verify_body([*self.inputs, *self.outputs])


def _reduced(tile: Value, axis: int) -> Attribute:
    shape = [extent for index, extent in enumerate(shape_of(tile)) if index != axis]
    return TensorType(element_of(tile), shape) if shape else element_of(tile)


@irdl_op_definition
class ReduceOp(_WithBody):
    """Combines the elements along one axis, which the results lack. Rank 1 gives scalars.

    The body takes two elements of each input, and must be associative and commutative. Several
    inputs are reduced together, as an arg-max needs: `(%a, %b = %values, %i, %j = %indices)`.

    Example:
        %sums = tile.reduce (%a, %b = %x) axis 1 : tensor<64x32xf32> -> tensor<64xf32> {
          %sum = arith.addf %a, %b : f32
          tile.yield %sum : f32
        }
    """

    name = "tile.reduce"
    COPIES: ClassVar[int] = 2
    axis = prop_def(IntegerAttr[I64])
    outputs = var_result_def()

    def __init__(self, inputs: Sequence[Value], axis: int, body: Block) -> None:
        """`body` takes one element of each input, then a second one of each."""
        super().__init__(
            operands=[inputs],
            result_types=[[_reduced(tile, axis) for tile in inputs]],
            properties={"axis": IntegerAttr(axis, i64)},
            regions=[Region(body)],
        )

    @classmethod
    def _parse_properties(cls, parser: Parser) -> dict[str, Attribute]:
        parser.parse_keyword("axis")
        return {"axis": IntegerAttr(parser.parse_integer(), i64)}

    def verify_(self) -> None:
        self._verify_body(self.inputs)
        axis = self.axis.value.data
        require_among("'axis'", axis, range(len(shape_of(self.inputs[0]))))
        wanted = tuple(_reduced(tile, axis) for tile in self.inputs)
        require(
            tuple(map(plain_type, self.results)) == wanted,
            f"the results must be {_names(wanted)}, got {_names(self.result_types)}",
        )


def verify_product(a: Attribute, b: Attribute, total: Attribute, *, tf32: bool) -> None:
    """Checks the element types of a multiply-accumulate."""
    for factor in (a, b):
        floats = isa(factor, AnyFloat) and isa(total, AnyFloat)
        integers = isinstance(factor, IntegerType) and isinstance(total, IntegerType)
        widens = getattr(factor, "bitwidth", 0) < getattr(total, "bitwidth", 0)
        require(
            (floats or integers) and (factor == total or widens),
            f"{factor} cannot be accumulated in {total}; use the same type, or a wider one of "
            "the same kind",
        )
    require(not tf32 or a == b == f32, f"'tf32' is for f32 operands, got {a} and {b}")


@irdl_op_definition
class DotOp(TileOp):
    """Gives A x B + C. Elements are widened to C's type first, integers as signed ones.

    `tf32` allows the tensor engines to round f32 operands to 10 bits of mantissa. An engine, as in
    `on <wmma 16x16x16>`, says which hardware does it.

    Example:
        %d = tile.dot %a, %b, %c : tensor<64x32xf16>, tensor<32x64xf16> -> tensor<64x64xf32>
    """

    name = "tile.dot"
    TOTAL: ClassVar = VarConstraint("TOTAL", base(TensorType))
    a = operand_def(TensorType)
    b = operand_def(TensorType)
    c = operand_def(TOTAL)
    tf32 = opt_prop_def(UnitAttr)
    engine = opt_prop_def(EngineAttr)
    result = result_def(TOTAL)
    traits = traits_def(Pure())
    assembly_format = (
        "$a `,` $b `,` $c (`tf32` $tf32^)? (`on` $engine^)? attr-dict "
        "`:` type($a) `,` type($b) `->` type($result)"
    )

    def __init__(self, a: Value, b: Value, c: Value, *, tf32: bool = False) -> None:
        self._init(SSAValue.get(c).type, a=a, b=b, c=c, tf32=tf32)

    def verify_(self) -> None:
        a, b, c = map(shape_of, self.operands)
        require(
            len(a) == len(b) == 2 and a[1] == b[0] and c == (a[0], b[1]),
            f"the shapes must be MxK, KxN and MxN, got {_names(self.operand_types)}",
        )
        verify_product(*map(element_of, self.operands), tf32=self.tf32 is not None)
