"""--lower-tile"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.dialects import musa, tile
from musair.passes.lower_tile.host import Host
from musair.passes.lower_tile.kernel import lower_kernel
from musair.passes.pack_shared import assign_offsets
from musair.passes.pipeline_copies import DEFAULT_STAGES, PipelineCopies
from musair.passes.place_barriers import Hazards, place_barriers
from musair.rewrite.buffers import launches_by_kernel
from musair.upstream.locations import error_at

__all__ = ["LowerTile"]


@dataclass(frozen=True)
class LowerTile(ModulePass):
    """Lowers each `tile.kernel` to a `simt.kernel`, and completes its launches.

    A dot runs on SQMMA with operands from TME, else on WMMA, else as FMA on blocks of registers;
    `--remarks` says which, and why. The work of --pipeline-copies, which gets the two options, of
    --pack-shared and of --place-barriers is included.

        musa.launch @gemm grid [8, 8] args(%a, %b, %c : ...)

    becomes

        %da = musa.encode_tensor f16, %a dims [1024, 1024] strides [2048] : ...
        %db = musa.encode_tensor f16, %b dims [1024, 1024] strides [2048] : ...
        musa.launch @gemm grid [8, 8] block [128] args(%a, %b, %c, %da, %db : ...)
    """

    name = "lower-tile"
    stages: int = DEFAULT_STAGES
    warp_specialize: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        pipeliner = PipelineCopies(self.stages, self.warp_specialize)
        for member in op.ops:
            if isinstance(member, ModuleOp):
                self.apply(ctx, member)
        host = Host(op)
        # The second round is for the kernels that the host needs in the first.
        while kernels := [each for each in op.ops if isinstance(each, tile.KernelOp)]:
            target, launches = musa.pin_target(op), launches_by_kernel(op)
            for old in kernels:
                own = launches[old.sym_name.data]
                kernel, threads, requests, disjoint_stores = lower_kernel(old, own, target)
                pipeliner.pipeline(kernel, [host.complete(each, threads, requests) for each in own])
                if (needed := assign_offsets(kernel, scoped=True)) > target.shared_bytes:
                    raise error_at(
                        kernel,
                        f"this kernel needs {needed} bytes of shared memory, but {target.name} has "
                        f"{target.shared_bytes}; give its dots smaller operands",
                    )
                place_barriers(kernel, Hazards.PARAMETERS, disjoint_stores)
