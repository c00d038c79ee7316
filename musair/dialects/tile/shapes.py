"""Ops that make indices, rearrange a tile or change its layout."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import I64, DenseArrayBase, IndexType, IntegerAttr, TensorType
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from musair.dialects.base import Value, require_among
from musair.dialects.common.tiles import (
    TileOp,
    element_of,
    plain_type,
    shape_of,
    verify_dims,
    verify_same_element,
)
from musair.dialects.tile.layouts import AnyLayout, with_layout
from musair.upstream.checks import require

_TYPES_FORMAT = "attr-dict `:` type($source) `->` type($result)"


@irdl_op_definition
class IotaOp(TileOp):
    """A tile of indices in which each element is its own coordinate along one axis.

    Example:
        %columns = tile.iota axis 1 : tensor<64x32xindex>
    """

    name = "tile.iota"
    axis = prop_def(IntegerAttr[I64])
    result = result_def(TensorType[IndexType])
    traits = traits_def(Pure())
    assembly_format = "`axis` $axis attr-dict `:` type($result)"

    def __init__(self, shape: Sequence[int], axis: int) -> None:
        self._init(TensorType(IndexType(), shape), axis=axis)

    def verify_(self) -> None:
        require_among("'axis'", self.axis.value.data, range(len(shape_of(self.result))))


@irdl_op_definition
class BroadcastOp(TileOp):
    """Repeats a scalar, or a tile whose axis i becomes axis `dims[i]` of the result.

    Without `dims` the source's axes are the result's last ones.

    Example:
        %wide = tile.broadcast %row_sums dims [0] : tensor<64xf32> -> tensor<64x32xf32>
    """

    name = "tile.broadcast"
    source = operand_def()
    dims = opt_prop_def(DenseArrayBase[I64])
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = f"$source (`dims` $dims^)? {_TYPES_FORMAT}"

    def __init__(
        self, source: Value, shape: Sequence[int], dims: Sequence[int] | None = None
    ) -> None:
        self._init(TensorType(element_of(source), shape), source=source, dims=dims or None)

    @property
    def kept(self) -> tuple[int, ...]:
        """The axis of the result that each axis of the source becomes."""
        if self.dims is not None:
            return self.dims.get_values()
        rank = len(shape_of(self.result))
        return tuple(range(rank - len(shape_of(self.source)), rank))

    def verify_(self) -> None:
        verify_same_element(self.result, self.source)
        source, result = shape_of(self.source), shape_of(self.result)
        verify_dims(self.kept, len(source), len(result))
        wanted = tuple(result[axis] for axis in self.kept)
        require(
            source == wanted,
            f"axes {list(self.kept)} of the result have the extents {list(wanted)}, "
            f"but the source is {self.source.type}",
        )


@irdl_op_definition
class TransposeOp(TileOp):
    """Reorders the axes: axis i of the result is axis `dims[i]` of the source.

    Example:
        %t = tile.transpose %x dims [1, 0] : tensor<64x32xf16> -> tensor<32x64xf16>
    """

    name = "tile.transpose"
    source = operand_def(TensorType)
    dims = prop_def(DenseArrayBase[I64])
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = f"$source `dims` $dims {_TYPES_FORMAT}"

    def __init__(self, source: Value, dims: Sequence[int]) -> None:
        shape = [shape_of(source)[dim] for dim in dims]
        self._init(TensorType(element_of(source), shape), source=source, dims=dims)

    def verify_(self) -> None:
        source, dims = shape_of(self.source), self.dims.get_values()
        verify_dims(dims, len(source), len(source))
        wanted = TensorType(element_of(self.source), [source[dim] for dim in dims])
        require(
            plain_type(self.result) == wanted,
            f"the result must be {wanted}, got {self.result.type}",
        )


@irdl_op_definition
class ReshapeOp(TileOp):
    """The same elements, in row-major order, in another shape.

    Example:
        %flat = tile.reshape %x : tensor<8x8x32xf32> -> tensor<64x32xf32>
    """

    name = "tile.reshape"
    source = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = f"$source {_TYPES_FORMAT}"

    def __init__(self, source: Value, shape: Sequence[int]) -> None:
        self._init(TensorType(element_of(source), shape), source=source)

    def verify_(self) -> None:
        verify_same_element(self.result, self.source)
        before, after = prod(shape_of(self.source)), prod(shape_of(self.result))
        require(before == after, f"the source has {before} elements, but the result {after}")


@irdl_op_definition
class ConvertLayoutOp(TileOp):
    """The same tile in another layout. The threads write it to shared memory, or read it, or both.

    Example:
        %staged = tile.convert_layout %x : tensor<8x32xf32, #tile.layout<4 x [0, 8], 8 x [1, 0]>>
            -> tensor<8x32xf32, #tile.shared<[8 x 36], [32 x 1]>>
    """

    name = "tile.convert_layout"
    source = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = f"$source {_TYPES_FORMAT}"

    def __init__(self, source: Value, layout: AnyLayout) -> None:
        self._init(with_layout(SSAValue.get(source).type, layout), source=source)

    def verify_(self) -> None:
        require(
            plain_type(self.source) == plain_type(self.result),
            f"only the layout may change, got {self.source.type} and {self.result.type}",
        )
