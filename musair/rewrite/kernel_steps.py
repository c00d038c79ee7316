"""Which kernels the last three steps of `--lower-tile` work on."""

from xdsl.dialects.builtin import ModuleOp, StringAttr

from musair.analysis.launches import modules_in
from musair.dialects import simt
from musair.dialects.hints import FROM_TILES, FromTiles
from musair.rewrite.remarks import remark
from musair.upstream.locations import error_at


def last_step(kernel: simt.KernelOp) -> FromTiles | None:
    """None for a kernel that is complete."""
    mark = kernel.attributes.get(FROM_TILES)
    return FromTiles(mark.data) if isinstance(mark, StringAttr) else None


def record_step(kernel: simt.KernelOp, step: FromTiles) -> None:
    kernel.attributes[FROM_TILES] = StringAttr(step)


def _branches_with_cf(kernel: simt.KernelOp) -> bool:
    return any(op.successors for op in kernel.walk())


def _shares_memory(kernel: simt.KernelOp) -> bool:
    return any(isinstance(op, simt.SharedOp | simt.DynamicSharedOp) for op in kernel.walk())


def kernels_for(root: ModuleOp, pass_name: str, *, from_tiles: bool) -> list[simt.KernelOp]:
    """Those that `--distribute-tiles` has left incomplete, if there are any or `from_tiles` is set.

    Otherwise, those that have shared buffers and no `cf` branches.
    """
    kernels = [op for each in modules_in(root) for op in each.ops if isinstance(op, simt.KernelOp)]
    if (incomplete := list(filter(last_step, kernels))) or from_tiles:
        for kernel in filter(_branches_with_cf, incomplete):
            raise error_at(
                kernel,
                f"--{pass_name} cannot complete this kernel, since it branches with cf; "
                "keep to scf until --place-barriers has run",
            )
        return incomplete
    chosen = []
    for kernel in filter(_shares_memory, kernels):
        if _branches_with_cf(kernel):
            remark(kernel, f"--{pass_name} leaves this kernel alone, since it branches with cf")
        else:
            chosen.append(kernel)
    return chosen
