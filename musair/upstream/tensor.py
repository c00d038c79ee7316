"""The `tensor` dialect: the ops that xDSL lacks, and the shape checks that it leaves out."""

from collections.abc import Sequence
from math import prod
from typing import ClassVar

from xdsl.dialects import tensor as _xdsl
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    FixedBitwidthType,
    IndexType,
    IntegerType,
    TensorType,
    UnitAttr,
    UnrankedTensorType,
    i64,
)
from xdsl.dialects.tensor import *  # noqa: F403
from xdsl.ir import Attribute, Region, SSAValue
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
from xdsl.traits import HasParent, NoMemoryEffect, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from musair.upstream.checks import require
from musair.upstream.patches.ops import also_read_leading_attributes, check_also, extended, patch_op
from musair.upstream.types import verify_offset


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


def _ranked(value: SSAValue) -> TensorType[Attribute]:
    assert isinstance(value.type, TensorType)
    return value.type


def _shape(value: SSAValue) -> tuple[int, ...]:
    return _ranked(value).get_shape()


def _spelt(sizes: Sequence[int]) -> str:
    return f"[{', '.join('?' if size == DYNAMIC_INDEX else str(size) for size in sizes)}]"


def _expect_shape(what: str, found: Sequence[int], expected: Sequence[int]) -> None:
    if len(found) != len(expected) or any(
        one != other and DYNAMIC_INDEX not in (one, other)
        for one, other in zip(found, expected, strict=True)
    ):
        raise VerifyException(f"{what} must have shape {_spelt(expected)}, found {_spelt(found)}")


def _expect_sizes(sizes: Sequence[int]) -> None:
    if any(size < 0 and size != DYNAMIC_INDEX for size in sizes):
        raise VerifyException(f"a size cannot be negative, found {_spelt(sizes)}")


def _expect_same_elements(one: SSAValue, other: SSAValue) -> None:
    kinds = [getattr(value.type, "element_type", None) for value in (one, other)]
    if kinds[0] != kinds[1]:
        raise VerifyException(f"element types must agree, found {one.type} and {other.type}")


def _expect_element_body(body: Region, result: SSAValue) -> None:
    block, element = body.block, _ranked(result).element_type
    if list(block.arg_types) != [IndexType()] * len(_shape(result)):
        raise VerifyException(f"the body must take {len(_shape(result))} indices")
    if not isinstance(block.last_op, _xdsl.YieldOp) or block.last_op.operand_types != (element,):
        raise VerifyException(f"the body must end in a tensor.yield of one {element}")


def _verify_dynamic_sizes(sizes: Sequence[SSAValue], result: SSAValue) -> None:
    if len(sizes) != (count := _shape(result).count(DYNAMIC_INDEX)):
        raise VerifyException(f"{result.type} needs {count} sizes, found {len(sizes)}")


def kept_dimensions(sizes: Sequence[int], reduced: Sequence[int]) -> list[int]:
    """Which dimensions of `sizes` remain in `reduced`, the same shape less some of its ones."""
    kept: list[int] = []
    for dim, size in enumerate(sizes):
        if len(kept) < len(reduced) and size == reduced[len(kept)]:
            kept.append(dim)
        elif size != 1:
            break
    else:
        if len(kept) == len(reduced):
            return kept
    raise VerifyException(
        f"the slice must have shape {_spelt(sizes)}, or that less some ones, "
        f"found {_spelt(reduced)}"
    )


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
        _expect_shape("the result", _shape(self.dest), _shape(self.source))
        old, new = _ranked(self.source).element_type, self.dest.type.element_type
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
        _verify_dynamic_sizes(self.dynamic_sizes, self.result)
        _expect_element_body(self.body, self.result)


def _verify_indexed(
    whole: SSAValue, indices: SSAValue, dims: DenseArrayBase[IntegerType], slices: SSAValue
) -> None:
    listed, shape = list(dims.get_values()), _shape(whole)
    if not listed or listed != sorted(set(listed) & set(range(len(shape)))):
        raise VerifyException(f"dimensions must rise and be below {len(shape)}, found {listed}")
    if _shape(indices)[-1:] != (len(listed),) or not isinstance(
        _ranked(indices).element_type, IndexType | IntegerType
    ):
        raise VerifyException(
            f"the indices must be integers in rows of {len(listed)}, found {indices.type}"
        )
    _expect_same_elements(whole, slices)
    each = [1 if dim in listed else size for dim, size in enumerate(shape)]
    batch = _shape(indices)[:-1]
    if len(_shape(slices)) < len(batch) + len(each):
        each = [size for dim, size in enumerate(shape) if dim not in listed]
    _expect_shape("the slices", _shape(slices), [*batch, *each])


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


def _verify_slice(
    op: _xdsl.ExtractSliceOp | _xdsl.InsertSliceOp, whole: SSAValue, part: SSAValue
) -> None:
    _expect_same_elements(whole, part)
    lists = [each.get_values() for each in (op.static_offsets, op.static_sizes, op.static_strides)]
    if any(len(each) != len(_shape(whole)) for each in lists):
        raise VerifyException(f"needs {len(_shape(whole))} offsets, sizes and strides")
    kept_dimensions(lists[1], _shape(part))
    for dim, (extent, offset, size, stride) in enumerate(zip(_shape(whole), *lists, strict=True)):
        if size and DYNAMIC_INDEX not in (extent, offset, size, stride):
            for reached in (offset, offset + (size - 1) * stride):
                if not 0 <= reached < extent:
                    raise VerifyException(
                        f"the slice reaches index {reached} of dimension {dim}, "
                        f"which has size {extent}"
                    )
        verify_offset(offset, extent)


def _verify_groups(
    op: _xdsl.CollapseShapeOp | _xdsl.ExpandShapeOp, wide: SSAValue, narrow: SSAValue
) -> None:
    _expect_same_elements(wide, narrow)
    shape = _shape(wide)
    groups = [[dim.value.data for dim in group] for group in op.reassociation]
    listed = [dim for group in groups for dim in group]
    require(all(groups), "a group cannot be empty")
    if listed != list(range(len(shape))) and (groups or set(shape) != {1}):
        raise VerifyException(f"the groups must list the dimensions of {wide.type} in order")
    sizes = ([shape[dim] for dim in group] for group in groups)
    merged = [DYNAMIC_INDEX if DYNAMIC_INDEX in each else prod(each) for each in sizes]
    _expect_shape("the collapsed tensor", _shape(narrow), merged)


def _verify_expand(op: _xdsl.ExpandShapeOp) -> None:
    _verify_groups(op, op.result, op.src)
    sizes = op.static_output_shape.get_values()
    _expect_sizes(sizes)
    _expect_shape("the result", _shape(op.result), sizes)
    if (count := sizes.count(DYNAMIC_INDEX)) != len(op.dynamic_output_shape):
        raise VerifyException(f"needs {count} sizes, found {len(op.dynamic_output_shape)}")


def _verify_reshape(op: _xdsl.ReshapeOp) -> None:
    _expect_same_elements(op.source, op.result)
    old, new = _shape(op.source), _shape(op.result)
    _expect_shape("the shape operand", _shape(op.shape), [len(new)])
    if DYNAMIC_INDEX not in (*old, *new) and prod(old) != prod(new):
        raise VerifyException(f"cannot reshape {prod(old)} elements into {prod(new)}")


def _verify_pad(op: _xdsl.PadOp) -> None:
    _expect_same_elements(op.source, op.result)
    parts = (op.static_low.get_values(), _shape(op.source), op.static_high.get_values())
    if len({*map(len, parts)}) != 1:
        raise VerifyException(f"needs {len(parts[1])} low and high amounts")
    _expect_count("operands in 'low'", op.low, parts[0].count(DYNAMIC_INDEX))
    _expect_count("operands in 'high'", op.high, parts[2].count(DYNAMIC_INDEX))
    padded = [
        DYNAMIC_INDEX if DYNAMIC_INDEX in each else sum(each) for each in zip(*parts, strict=True)
    ]
    _expect_sizes(padded)
    _expect_shape("the result", _shape(op.result), padded)
    _expect_element_body(op.region, op.result)


def _expect_count(what: str, found: Sequence[SSAValue], count: int) -> None:
    if len(found) != count:
        raise VerifyException(f"needs {count} {what}, found {len(found)}")


def _verify_elements(op: _xdsl.FromElementsOp) -> None:
    _verify_dynamic_sizes((), op.result)
    _expect_count("elements", op.elements, prod(_shape(op.result)))


def _verify_concat(op: _xdsl.ConcatOp) -> None:
    require((dim := op.dim.value.data) >= 0, f"the dimension cannot be negative, found {dim}")


check_also(
    _xdsl.CastOp,
    "xDSL lets the element type change.",
    lambda op: _expect_same_elements(op.source, op.dest),
)
check_also(
    _xdsl.CollapseShapeOp,
    "xDSL checks neither the groups nor the shapes.",
    lambda op: _verify_groups(op, op.src, op.result),
)
check_also(_xdsl.ConcatOp, "xDSL accepts a negative dimension.", _verify_concat)
patch_op(
    _xdsl.EmptyOp,
    "It must have MLIR's syntax, and one operand for each dynamic size.",
    syntax="`(` $dynamic_sizes `)` attr-dict `:` type($tensor)",
    verify=lambda op: _verify_dynamic_sizes(op.dynamic_sizes, op.tensor),
)
patch_op(
    _xdsl.ExpandShapeOp,
    "It must take the groups and dynamic sizes that MLIR does, and no others.",
    verify=_verify_expand,
)
check_also(
    _xdsl.ExtractOp,
    "xDSL does not count the indices.",
    lambda op: _expect_count("indices", op.indices, len(_shape(op.tensor))),
)
check_also(
    _xdsl.ExtractSliceOp,
    "xDSL checks neither the shape of the slice nor its bounds.",
    lambda op: _verify_slice(op, op.source, op.result),
)
check_also(_xdsl.FromElementsOp, "xDSL does not count the elements.", _verify_elements)
check_also(
    _xdsl.InsertOp,
    "xDSL does not count the indices.",
    lambda op: _expect_count("indices", op.indices, len(_shape(op.dest))),
)
check_also(
    _xdsl.InsertSliceOp,
    "xDSL checks neither the shape of the slice nor its bounds.",
    lambda op: _verify_slice(op, op.dest, op.source),
)
patch_op(
    _xdsl.PadOp,
    "Its body may have effects, and xDSL does not check the shape of the result.",
    verify=_verify_pad,
    drop_traits=(Pure,),
    add_traits=(RecursiveMemoryEffect(),),
)
patch_op(
    _xdsl.ReshapeOp,
    "It must have MLIR's syntax, and take dynamic sizes.",
    syntax="$source `(` $shape `)` attr-dict `:` functional-type(operands, results)",
    verify=_verify_reshape,
)
also_read_leading_attributes(_xdsl.ReshapeOp)
patch_op(
    _xdsl.YieldOp,
    "It must have MLIR's syntax, no effects, and `tensor.pad` or `tensor.generate` around it.",
    syntax="$arguments attr-dict `:` type($arguments)",
    add_traits=(NoMemoryEffect(), HasParent(_xdsl.PadOp, GenerateOp)),
)
also_read_leading_attributes(_xdsl.YieldOp)

DIALECT = extended(_xdsl.Tensor, BitcastOp, GatherOp, GenerateOp, RankOp, ScatterOp)
