"""--assign-layouts"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.analysis.launches import launches_by_kernel, modules_in
from musair.analysis.tiles.kernels import check_kernel, has_layouts
from musair.dialects import musa, tile
from musair.passes.assign_layouts.host import DescriptorEncoder
from musair.passes.assign_layouts.kernel import lay_out
from musair.rewrite.dead_code import erase_dead_ops

__all__ = ["AssignLayouts"]


@dataclass(frozen=True)
class AssignLayouts(ModulePass):
    """Decides how each `tile.kernel` runs, and writes that into the kernel.

    The kernel gets `musa.threads`, each tile a layout, and each product an engine. Each change of
    layout becomes a `tile.convert_layout`. Loads by TME are marked `tme`, and the host encodes
    their descriptors, of a padded copy where TME cannot read the tensor itself. Threads, engines
    and layouts that the kernel has already are kept. `--remarks` gives the reasons.

        %a = tile.load %x[%row, %k] : memref<?x?xf16, 1> -> tensor<64x32xf16>

    becomes

        %a = tile.load %x[%row, %k] tme : memref<?x?xf16, 1>
            -> tensor<64x32xf16, #tile.shared<[64 x 32], [32 x 1], swizzle [16, 256, 256]>>
    """

    name = "assign-layouts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for module in modules_in(op):
            if not (kernels := [each for each in module.ops if isinstance(each, tile.KernelOp)]):
                continue
            target, launches = musa.pin_target(module), launches_by_kernel(module)
            host = DescriptorEncoder(module, target)
            for kernel in kernels:
                check_kernel(kernel)
                erase_dead_ops(kernel)
                if not has_layouts(kernel):
                    lay_out(kernel, launches[kernel.sym_name.data], target)
                host.add_descriptors(kernel, launches[kernel.sym_name.data])
