"""Printing a tile."""

from xdsl.dialects.builtin import StringAttr, TensorType
from xdsl.irdl import irdl_op_definition, operand_def, prop_def, traits_def

from musair.dialects.base import Value
from musair.dialects.common.tiles import TileOp, is_scalar
from musair.dialects.traits import NoArithmetic
from musair.upstream.checks import require


@irdl_op_definition
class PrintOp(TileOp):
    """Prints a tile or a scalar, once per block, after its label and the block's place.

    A tile gets a line for each row, in index order, whatever its layout. No other block prints
    in between.

    Example:
        tile.print "sums", %t : tensor<4x8xf32>
    """

    name = "tile.print"
    label = prop_def(StringAttr)
    value = operand_def()
    # It states no effects, so no pass moves, merges or erases it.
    traits = traits_def(NoArithmetic())
    assembly_format = "$label `,` $value attr-dict `:` type($value)"

    def __init__(self, label: str, value: Value) -> None:
        self._init(label=label, value=value)

    def verify_(self) -> None:
        type = self.value.type
        require(
            isinstance(type, TensorType) or is_scalar(type),
            f"only a tile or a number can be printed, got {type}; tile.load gives a memref's tiles",
        )
        require("\0" not in self.label.data, "a label cannot hold a null character")
