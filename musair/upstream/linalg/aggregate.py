"""The `linalg` ops that are not structured: softmax, pack and unpack."""

from collections.abc import Sequence

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    AnyFloat,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    MemRefType,
    TensorType,
    i64,
)
from xdsl.dialects.utils import DynamicIndexList, verify_dynamic_index_list
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from musair.upstream.linalg.structured import element_type, shape
from musair.upstream.tensor_ops import IntegerList

# Memrefs are read so that they can be refused by name.
_SHAPED = base(TensorType) | base(MemRefType)


def _refuse_memrefs(op: IRDLOperation) -> None:
    if any(isinstance(type, MemRefType) for type in op.operand_types):
        raise VerifyException(f"'{op.name}' on memrefs is not supported; give it tensors")


@irdl_op_definition
class SoftmaxOp(IRDLOperation):
    """The softmax along one dimension.

    Example:
        %p = linalg.softmax dimension(1) ins(%x : tensor<2x8xf32>)
                            outs(%empty : tensor<2x8xf32>) -> tensor<2x8xf32>
    """

    name = "linalg.softmax"
    input = operand_def(_SHAPED)
    output = operand_def(_SHAPED)
    dimension = prop_def(IntegerAttr[I64])
    result = opt_result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = (
        "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)` "
        "`outs` `(` $output `:` type($output) `)` (`->` type($result)^)?"
    )

    def verify_(self) -> None:
        _refuse_memrefs(self)
        if self.result is None:
            raise VerifyException("needs one result, found none")
        kind = self.result.type
        if {*self.operand_types} != {kind} or not isinstance(kind.element_type, AnyFloat):
            raise VerifyException(
                f"operands and result must be one float tensor type, found {self.input.type}, "
                f"{self.output.type} and {kind}"
            )
        if not 0 <= (dim := self.dimension.value.data) < len(kind.shape):
            raise VerifyException(f"'dimension' must be below {len(kind.shape)}, found {dim}")


class _Relayout(IRDLOperation):
    source = operand_def(_SHAPED)
    dest = operand_def(_SHAPED)
    outer_dims_perm = opt_prop_def(DenseArrayBase.constr(i64))
    inner_dims_pos = prop_def(DenseArrayBase.constr(i64))
    static_inner_tiles = prop_def(DenseArrayBase.constr(i64))
    custom_directives = (DynamicIndexList, IntegerList)
    traits = traits_def(Pure())

    def outer_order(self, rank: int) -> Sequence[int]:
        """Which unpacked dimension each outer dimension of the packed tensor stands for."""
        order = self.outer_dims_perm
        return order.get_values() if order is not None and len(order) else range(rank)

    def _verify_layout(self, plain: Sequence[int], packed: Sequence[int]) -> None:
        _refuse_memrefs(self)
        positions = list(self.inner_dims_pos.get_values())
        tiles = list(self.static_inner_tiles.get_values())
        rank, order = len(plain), self.outer_order(len(plain))
        if element_type(self.source.type) != element_type(self.dest.type):
            raise VerifyException(f"cannot move {self.source.type} into {self.dest.type}")
        if sorted(order) != list(range(rank)):
            raise VerifyException(f"'outer_dims_perm' must permute {rank} dimensions")
        if not len(set(positions) & set(range(rank))) == len(positions) == len(tiles):
            raise VerifyException(
                f"'inner_dims_pos' must give each tile its own dimension, found {positions}"
            )
        if any(tile < 1 and tile != DYNAMIC_INDEX for tile in tiles):
            raise VerifyException(f"tile sizes must be positive, found {tiles}")
        outer = list(plain)
        for dim, tile in zip(positions, tiles, strict=True):
            dynamic = DYNAMIC_INDEX in (plain[dim], tile)
            outer[dim] = DYNAMIC_INDEX if dynamic else -(-plain[dim] // tile)
        expected = [*(outer[dim] for dim in order), *tiles]
        if len(packed) != len(expected) or any(
            DYNAMIC_INDEX not in pair and pair[0] != pair[1]
            for pair in zip(packed, expected, strict=True)
        ):
            raise VerifyException(f"the packed shape must be {expected}, found {list(packed)}")


_LAYOUT = (
    "(`outer_dims_perm` `=` custom<IntegerList>($outer_dims_perm)^)? "
    "`inner_dims_pos` `=` custom<IntegerList>($inner_dims_pos) "
    "`inner_tiles` `=` custom<DynamicIndexList>($inner_tiles, $static_inner_tiles) "
    "`into` $dest attr-dict `:` type($source) `->` type($dest)"
)
_DEST = VarConstraint("DEST", _SHAPED)


@irdl_op_definition
class PackOp(_Relayout):
    """Cuts dimensions into tiles, which become the innermost dimensions.

    Example:
        %p = linalg.pack %x inner_dims_pos = [1] inner_tiles = [4] into %empty
             : tensor<2x8xf32> -> tensor<2x2x4xf32>
    """

    name = "linalg.pack"
    source = operand_def(_SHAPED)
    dest = operand_def(_DEST)
    padding_value = opt_operand_def()
    inner_tiles = var_operand_def(IndexType)
    result = result_def(_DEST)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        f"$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)? {_LAYOUT}"
    )

    def verify_(self) -> None:
        tiles = self.static_inner_tiles.get_values()
        verify_dynamic_index_list(tiles, self.inner_tiles, DYNAMIC_INDEX)
        self._verify_layout(shape(self.source.type), shape(self.dest.type))
        padding = self.padding_value
        if padding is not None and padding.type != element_type(self.source.type):
            raise VerifyException(f"cannot pad {self.source.type} with {padding.type}")


@irdl_op_definition
class UnpackOp(_Relayout):
    """Undoes `linalg.pack`.

    Example:
        %x = linalg.unpack %p inner_dims_pos = [1] inner_tiles = [4] into %empty
             : tensor<2x2x4xf32> -> tensor<2x8xf32>
    """

    name = "linalg.unpack"
    source = operand_def(_SHAPED)
    dest = operand_def(_DEST)
    inner_tiles = var_operand_def(IndexType)
    result = result_def(_DEST)
    assembly_format = f"$source {_LAYOUT}"

    def verify_(self) -> None:
        tiles = self.static_inner_tiles.get_values()
        verify_dynamic_index_list(tiles, self.inner_tiles, DYNAMIC_INDEX)
        self._verify_layout(shape(self.dest.type), shape(self.source.type))
