"""The kernel and its place in the grid."""

from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.irdl import irdl_op_definition, prop_def, result_def, traits_def
from xdsl.traits import IsTerminator, Pure

from musair.dialects.base import Op
from musair.dialects.common.kernel import KernelBase
from musair.dialects.common.tiles import TileOp
from musair.dialects.hints import THREADS
from musair.dialects.musa.enums import Axis, AxisAttr
from musair.dialects.traits import Launchable
from musair.upstream.checks import require


@irdl_op_definition
class KernelOp(KernelBase):
    """A kernel whose body runs once per block. Its launches give a grid and no block.

    Its accesses to one parameter take effect in program order. A parameter that it writes must
    not overlap another parameter. The attribute `musa.threads` fixes the threads of a block.

    Example:
        tile.kernel @nothing(%x: memref<?xf32, 1>) {
          tile.return
        }
    """

    name = "tile.kernel"
    traits = traits_def(Launchable(takes_block=False))

    @property
    def threads(self) -> int | None:
        """Those of a block, once that is decided."""
        count = self.attributes.get(THREADS)
        return int(count.value.data) if isinstance(count, IntegerAttr) else None

    def verify_(self) -> None:
        super().verify_()
        require(
            len(self.body.blocks) == 1,
            f"a tile.kernel has one block, got {len(self.body.blocks)}; use scf for control flow",
        )


@irdl_op_definition
class ReturnOp(Op):
    """Ends the block's work.

    Example:
        tile.return
    """

    name = "tile.return"
    traits = traits_def(IsTerminator())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init()

    def verify_(self) -> None:
        require(
            isinstance(self.parent_op(), KernelOp),
            "'tile.return' must stand directly in a tile.kernel",
        )


@irdl_op_definition
class BlockIdOp(TileOp):
    """The block's place in the grid, as an index.

    Example:
        %b = tile.block_id x
    """

    name = "tile.block_id"
    axis = prop_def(AxisAttr)
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "$axis attr-dict"

    def __init__(self, axis: Axis) -> None:
        self._init(IndexType(), axis=axis)
