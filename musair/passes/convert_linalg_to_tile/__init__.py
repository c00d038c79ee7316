"""The pass from linalg on tensors to host code and tile kernels."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.passes.convert_linalg_to_tile.host import convert_function
from musair.passes.convert_linalg_to_tile.options import Options
from musair.passes.convert_linalg_to_tile.symbols import Symbols
from musair.passes.fuse_linalg import form_kernels

__all__ = ["ConvertLinalgToTile"]


@dataclass(frozen=True)
class ConvertLinalgToTile(Options, ModulePass):
    """Turns functions on tensors into host code on memrefs that launches tile kernels.

    Runs `--fuse-linalg` first, unless `fuse=false`. `allow-tf32` lets the matrix engines round f32
    operands. `direct-conv` asks for `tile.conv` in place of im2col. `tile-m`, `tile-n` and `tile-k`
    set the tile of every matrix product.

        musa-opt --convert-linalg-to-tile='tile-m=64 tile-k=32' --remarks model.mlir
    """

    name = "convert-linalg-to-tile"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if functions := form_kernels(op, fuse=self.fuse):
            symbols = Symbols(op, self)
            for function in functions:
                convert_function(function, symbols)
