"""The pass that decides which tensor ops share a kernel."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import ml_program
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.passes.fuse_linalg.calls import inline_tensor_calls
from musair.passes.fuse_linalg.decompose import decompose
from musair.passes.fuse_linalg.epilogues import fuse_epilogues
from musair.passes.fuse_linalg.long_reductions import split_if_long
from musair.passes.fuse_linalg.loops import lower_ops_on_memrefs
from musair.passes.fuse_linalg.producers import fuse_producers
from musair.passes.fuse_linalg.regions import wrap
from musair.passes.fuse_linalg.scalarize import scalarize
from musair.passes.fuse_linalg.sizes import separate_sizes
from musair.rewrite.dead_code import erase_dead_ops, erase_unreachable_code
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.support import check_supported, refuse_writes_in_bodies, tensor_functions
from musair.tensor_graph.tensor_ops import is_computed, is_fused, is_reduction, is_unused
from musair.upstream.func import FuncOp

__all__ = ["FuseLinalg"]


@dataclass(frozen=True)
class FuseLinalg(ModulePass):
    """Groups tensor ops into regions that become one kernel each.

    A reduction takes in the ops that follow it element for element, and any kernel takes a copy of
    the views, pads, broadcasts and cheap arithmetic that it reads. Regions that are already there
    stay as they are. Calls that pass tensors are inlined first, and `linalg` on memrefs becomes
    scalar loops. With `fuse=false`, only fills and reshapes share a region with another op.

        %y = scf.execute_region -> (tensor<8x8xf32>) {
          %product = linalg.matmul ins(%a, %b : ...) outs(%zero : ...) -> tensor<8x8xf32>
          %e = linalg.exp ins(%product : ...) outs(%empty : ...) -> tensor<8x8xf32>
          scf.yield %e : tensor<8x8xf32>
        } {musa.fused}
    """

    name = "fuse-linalg"
    fuse: bool = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower_ops_on_memrefs(op)
        if not tensor_functions(op):
            return
        erase_unreachable_code(op)
        inline_tensor_calls(op)
        _erase_unused_state(op)
        for function in tensor_functions(op):
            _simplify(function)
            _form_regions(function, fuse=self.fuse)


def _loose_ops(within: Operation) -> Iterator[Operation]:
    """The tensor ops that belong to no kernel yet, in program order."""
    for region in within.regions:
        for block in region.blocks:
            for op in block.ops:
                if is_computed(op):
                    yield op
                elif not is_fused(op):
                    yield from _loose_ops(op)


def _erase_unused_state(module: ModuleOp) -> None:
    """Some releases of torch-mlir declare a random seed in every module."""
    state = [op for op in module.walk() if op.dialect_name() == "ml_program"]
    if all(isinstance(op, ml_program.GlobalOp) for op in state):
        for op in state:
            Rewriter.erase_op(op)


def _simplify(function: FuncOp) -> None:
    refuse_writes_in_bodies(function)
    scalarize(function)
    erase_dead_ops(function, is_unused)
    check_supported(function)
    decompose(function)
    erase_dead_ops(function, is_unused)
    separate_sizes(function)
    erase_dead_ops(function, is_unused)


def _form_regions(function: FuncOp, *, fuse: bool) -> None:
    shapes, kernels = Shapes(), []
    for op in [op for op in _loose_ops(function) if is_reduction(op)]:
        split_if_long(shapes, op)
    for op in [op for op in _loose_ops(function) if is_reduction(op)]:
        if not is_fused(op.parent_op()):
            kernels.append(fuse_epilogues(shapes, op) if fuse else wrap([op]))
    fuse_producers(function, list(_loose_ops(function)), kernels, fuse=fuse)
    erase_dead_ops(function, is_unused)
