"""The pass from fused regions to host code and tile kernels."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.passes.outline_kernels.checks import require_fused
from musair.passes.outline_kernels.host import convert_function
from musair.passes.outline_kernels.options import TilingOptions
from musair.passes.outline_kernels.symbols import Symbols
from musair.tensor_graph.support import tensor_functions

__all__ = ["OutlineKernels", "TilingOptions"]


@dataclass(frozen=True)
class OutlineKernels(TilingOptions, ModulePass):
    """Turns each region that `--fuse-linalg` made into the launch of a tile kernel.

    The function around it becomes host code on memrefs. It checks no sizes but those that the input
    asserts. `allow-tf32` lets the matrix engines round f32 operands. `direct-conv` asks for
    `tile.conv` in place of im2col. `tile-m`, `tile-n` and `tile-k` set the tile of every matrix
    product. Regions of one function that compute the same share a kernel, unless it can fault
    other than by an assertion.

        %y = scf.execute_region -> (tensor<64xf32>) {
          %e = math.exp %x : tensor<64xf32>
          scf.yield %e : tensor<64xf32>
        } {musa.fused}

    becomes

        %y = musa.malloc() : memref<64xf32, 1>
        musa.launch @main_exp_0 grid [1] args(%x, %y : memref<64xf32, 1>, memref<64xf32, 1>)
    """

    name = "outline-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if functions := tensor_functions(op):
            symbols = Symbols(op, self)
            for function in functions:
                require_fused(function)
                convert_function(function, symbols)
