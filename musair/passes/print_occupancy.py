"""--print-occupancy"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.passes import ModulePass

from musair.analysis.kernel_memory import KernelMemory
from musair.analysis.launches import block_of
from musair.analysis.shared_layout import MemoryMap
from musair.analysis.symbols import ModuleIndex
from musair.dialects import musa
from musair.dialects.base import constant_int
from musair.dialects.common.kernel import KernelBase
from musair.hardware.occupancy import occupancy
from musair.hardware.targets import Target
from musair.passes.pipeline import standard_passes

__all__ = ["PrintOccupancy"]

# The threads and the bytes of dynamic shared memory of a launch, where they are known.
_Sizes = tuple[int | None, int | None]


@dataclass(frozen=True)
class PrintOccupancy(ModulePass):
    """Prints how many blocks and warps of each kernel fit on one MP, and what limits them.

    The report goes to standard output as comments, once for each size that a kernel is launched
    with; one that is never launched is taken at its launch bound. The IR does not change.

        // @reduce on mp_21
        //   threads per block: 256
        //   warps per block: 2
        //   shared bytes: 4096
        //   blocks per MP: at most 7
        //   warps per MP: at most 14
        //   limited by: shared memory
        //   unknown limits: registers, resident blocks
    """

    name = "print-occupancy"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        # Above the simt level, block sizes and shared buffers are not chosen yet.
        module = op.clone()
        for lowering in standard_passes(module, "simt"):
            lowering.apply(ctx, module)
        for each in [each for each in module.walk() if isinstance(each, ModuleOp)]:
            for line in _report(ModuleIndex(each)):
                print(f"// {line}")


def _sizes(launch: musa.LaunchOp) -> _Sizes:
    dynamic = 0 if launch.shared is None else constant_int(launch.shared)
    threads = prod(block) if (block := block_of(launch)) else None
    return threads, None if dynamic is None or dynamic < 0 else dynamic


def _report(index: ModuleIndex) -> Iterator[str]:
    launches: dict[str, dict[_Sizes, None]] = {}
    for _, launch in index.find(musa.LaunchOp):
        launches.setdefault(launch.kernel.root_reference.data, {})[_sizes(launch)] = None
    memory, target = KernelMemory(index), musa.target_of(index.module)
    for name, kernel in index.symbols.items():
        if not isinstance(kernel, KernelBase):
            continue
        dynamic = None if memory.uses_dynamic_shared(kernel) else 0
        for sizes in launches.get(name, [(kernel.max_threads, dynamic)]):
            yield f"{SymbolRefAttr(name)} on {target.name}"
            for key, value in _figures(target, memory.layout(kernel), *sizes).items():
                yield f"  {key}: {'unknown' if value is None else value}"


def _figures(
    target: Target, layout: MemoryMap, threads: int | None, dynamic: int | None
) -> dict[str, object]:
    shared = layout.total_bytes(dynamic or 0)
    # With an unknown dynamic part, the static one still gives an upper bound.
    fit = occupancy(target, threads, shared if dynamic is not None or shared else None)
    return {
        "threads per block": threads,
        "warps per block": fit.warps_per_block,
        "shared bytes": f"{shared} and an unknown dynamic part" if dynamic is None else shared,
        "blocks per MP": None if fit.blocks is None else f"at most {fit.blocks}",
        "warps per MP": None if fit.warps is None else f"at most {fit.warps}",
        "limited by": " and ".join(fit.limited_by) or None,
        "unknown limits": ", ".join([*fit.unknown, "registers", "resident blocks"]),
    }
