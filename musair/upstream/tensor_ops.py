"""The ops of MLIR's tensor dialect that xDSL lacks."""

from typing import ClassVar

from xdsl.dialects.builtin import (
    DenseArrayBase,
    FixedBitwidthType,
    IndexType,
    IntegerType,
    TensorType,
    UnitAttr,
    UnrankedTensorType,
    i64,
)
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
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
)
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from musair.upstream.tensor_shapes import (
    expect_element_body,
    expect_same_elements,
    expect_shape,
    ranked,
    shape_of,
    verify_dynamic_sizes,
)


@irdl_custom_directive
class IntegerList(CustomDirective):
    """A dense array of i64, written `[0, 1]`."""

    values: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        values = parser.parse_comma_separated_list(Parser.Delimiter.SQUARE, parser.parse_integer)
        self.values.set(state, DenseArrayBase.from_list(i64, values))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        values = self.values.get(op)
        assert isinstance(values, DenseArrayBase)
        state.print_whitespace(printer)
        printer.print_string(str(list(values.get_values())))

    def is_anchorable(self) -> bool:
        return True

    def is_present(self, op: IRDLOperation) -> bool:
        return self.values.get(op) is not None


@irdl_op_definition
class BitcastOp(IRDLOperation):
    """Reads the bits of each element as another type of the same width.

    Example:
        %signless = tensor.bitcast %x : tensor<4xui8> to tensor<4xi8>
    """

    name = "tensor.bitcast"
    source = operand_def(TensorType)
    dest = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($dest)"

    def verify_(self) -> None:
        expect_shape("the result", shape_of(self.dest), shape_of(self.source))
        old, new = ranked(self.source).element_type, self.dest.type.element_type
        if not (
            isinstance(old, FixedBitwidthType)
            and isinstance(new, FixedBitwidthType)
            and old.bitwidth == new.bitwidth
        ):
            raise VerifyException(f"element types must have one width, found {old} and {new}")


@irdl_op_definition
class RankOp(IRDLOperation):
    """The number of dimensions.

    Example:
        %rank = tensor.rank %x : tensor<4x?xf32>
    """

    name = "tensor.rank"
    source = operand_def(base(TensorType) | base(UnrankedTensorType))
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source)"


@irdl_op_definition
class GenerateOp(IRDLOperation):
    """Computes each element from its position.

    Example:
        %iota = tensor.generate %n {
        ^bb0(%i: index):
          tensor.yield %i : index
        } : tensor<?xindex>
    """

    name = "tensor.generate"
    dynamic_sizes = var_operand_def(IndexType)
    body = region_def("single_block")
    result = result_def(TensorType)
    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "$dynamic_sizes $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        verify_dynamic_sizes(self.dynamic_sizes, self.result)
        expect_element_body(self.body, self.result)


def _verify_indexed(
    whole: SSAValue, indices: SSAValue, dims: DenseArrayBase[IntegerType], slices: SSAValue
) -> None:
    listed, shape = list(dims.get_values()), shape_of(whole)
    if not listed or listed != sorted(set(listed) & set(range(len(shape)))):
        raise VerifyException(f"dimensions must rise and be below {len(shape)}, found {listed}")
    if shape_of(indices)[-1:] != (len(listed),) or not isinstance(
        ranked(indices).element_type, IndexType | IntegerType
    ):
        raise VerifyException(
            f"the indices must be integers in rows of {len(listed)}, found {indices.type}"
        )
    expect_same_elements(whole, slices)
    each = [1 if dim in listed else size for dim, size in enumerate(shape)]
    batch = shape_of(indices)[:-1]
    if len(shape_of(slices)) < len(batch) + len(each):
        each = [size for dim, size in enumerate(shape) if dim not in listed]
    expect_shape("the slices", shape_of(slices), [*batch, *each])


@irdl_op_definition
class GatherOp(IRDLOperation):
    """Collects the slices of `source` at the given positions along `gather_dims`.

    Example:
        %rows = tensor.gather %x[%at] gather_dims([0])
                : (tensor<8x4xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>
    """

    name = "tensor.gather"
    source = operand_def(TensorType)
    indices = operand_def(TensorType)
    gather_dims = prop_def(DenseArrayBase.constr(i64))
    unique = opt_prop_def(UnitAttr)
    result = result_def(TensorType)
    traits = traits_def(Pure())
    custom_directives = (IntegerList,)
    assembly_format = (
        "$source `[` $indices `]` `gather_dims` `(` custom<IntegerList>($gather_dims) `)` "
        "(`unique` $unique^)? attr-dict `:` functional-type(operands, results)"
    )

    def verify_(self) -> None:
        _verify_indexed(self.source, self.indices, self.gather_dims, self.result)


@irdl_op_definition
class ScatterOp(IRDLOperation):
    """A copy of `dest` with the slices at the given positions replaced.

    Example:
        %y = tensor.scatter %rows into %x[%at] scatter_dims([0]) unique
             : (tensor<3x4xf32>, tensor<8x4xf32>, tensor<3x1xindex>) -> tensor<8x4xf32>
    """

    name = "tensor.scatter"
    DEST: ClassVar = VarConstraint("DEST", base(TensorType))
    source = operand_def(TensorType)
    dest = operand_def(DEST)
    indices = operand_def(TensorType)
    scatter_dims = prop_def(DenseArrayBase.constr(i64))
    unique = opt_prop_def(UnitAttr)
    result = result_def(DEST)
    traits = traits_def(Pure())
    custom_directives = (IntegerList,)
    assembly_format = (
        "$source `into` $dest `[` $indices `]` `scatter_dims` `(` "
        "custom<IntegerList>($scatter_dims) `)` (`unique` $unique^)? attr-dict `:` "
        "functional-type(operands, results)"
    )

    def verify_(self) -> None:
        _verify_indexed(self.dest, self.indices, self.scatter_dims, self.source)
