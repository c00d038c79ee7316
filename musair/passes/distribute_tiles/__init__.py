"""--distribute-tiles"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    i64,
)
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.analysis.launches import launches_by_kernel, modules_in
from musair.analysis.tiles.bounds import IndexBounds
from musair.analysis.tiles.kernels import check_kernel, has_layouts
from musair.dialects import musa, simt, tile
from musair.dialects.hints import FROM_TILES, THREADS, FromTiles
from musair.dialects.tile.engines import DESCRIBES
from musair.dialects.traits import MAX_THREADS_ATTRIBUTE
from musair.hardware.targets import Target
from musair.passes.distribute_tiles.body import BodyWriter
from musair.rewrite.builder import Builder
from musair.rewrite.dead_code import erase_dead_ops
from musair.upstream.locations import error_at

__all__ = ["DistributeTiles"]


def _parameter_attributes(kernel: tile.KernelOp) -> ArrayAttr[DictionaryAttr] | None:
    kept = [
        DictionaryAttr({name: value for name, value in each.data.items() if name != DESCRIBES})
        for each in kernel.arg_attrs or ()
    ]
    return ArrayAttr(kept) if any(each.data for each in kept) else None


def _distribute(old: tile.KernelOp, launches: Sequence[musa.LaunchOp], target: Target) -> None:
    check_kernel(old)
    erase_dead_ops(old)
    if (threads := old.threads) is None or not has_layouts(old):
        raise error_at(old, "this kernel has no layouts yet; run --assign-layouts first")
    parameters = old.body.block.arg_types
    new = simt.KernelOp(old.sym_name.data, parameters, arg_attrs=_parameter_attributes(old))
    body = BodyWriter(old, new, threads, IndexBounds(old, launches), target)
    new.attributes |= {name: value for name, value in old.attributes.items() if name != THREADS}
    new.attributes[MAX_THREADS_ATTRIBUTE] = IntegerAttr(threads, i64)
    new.attributes[FROM_TILES] = StringAttr(FromTiles.DISTRIBUTED)
    new.location = old.location
    Rewriter.replace_op(old, new)
    erase_dead_ops(new)
    for launch in launches:
        launch.set_mixed("block", [threads])
        if geometries := body.copies.geometries:
            encoded = [Builder(launch).result(each.encoder()) for each in geometries]
            launch.set_operands("arguments", [*launch.arguments, *encoded])


@dataclass(frozen=True)
class DistributeTiles(ModulePass):
    """Turns each `tile.kernel` with layouts into a `simt.kernel` that follows them.

    Each thread holds its fragment of a tile as one vector, and the launches get their block. The
    kernel cannot run yet: it carries `musa.from_tiles` until `--place-barriers` has completed it.
    Its shared buffers are rows and columns, and have no offsets until `--pack-shared`.

        %y = arith.addf %a, %b : tensor<1024xf32, #tile.layout<128 x [8]>>

    becomes

        %y = arith.addf %a, %b : vector<8xf32>
    """

    name = "distribute-tiles"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for module in modules_in(op):
            if kernels := [each for each in module.ops if isinstance(each, tile.KernelOp)]:
                target, launches = musa.pin_target(module), launches_by_kernel(module)
                for kernel in kernels:
                    _distribute(kernel, launches[kernel.sym_name.data], target)
