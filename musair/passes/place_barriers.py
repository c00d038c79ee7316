"""--place-barriers"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.dialects.hints import DISJOINT, FROM_TILES, SCRATCH
from musair.rewrite.barriers import Hazards, place_barriers
from musair.rewrite.kernel_steps import kernels_for, last_step
from musair.rewrite.remarks import remark

__all__ = ["PlaceBarriers"]

_UNORDERED = "accesses in here may conflict, but get no barrier, since not all threads may come"


@dataclass(frozen=True)
class PlaceBarriers(ModulePass):
    """Adds the block barriers that accesses to shared memory need, and no others.

    It reasons by whole buffers, and by their bytes if they have an `offset`. It also orders the
    initialisation of an async barrier before its use. It adds no waits for TME or SQMMA, and
    nothing inside a loop or branch that threads may take differently; `--remarks` names those.

    If there are kernels from `--distribute-tiles`, or with `from-tiles`, it works on those alone.
    It also orders their accesses to each parameter, and they are then complete.

        memref.store %x, %buffer[%t] : memref<64xf32, 3>
        simt.barrier                                          // added
        %y = memref.load %buffer[%other] : memref<64xf32, 3>
    """

    name = "place-barriers"
    from_tiles: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in kernels_for(op, self.name, from_tiles=self.from_tiles):
            if last_step(kernel) is None:
                for branch in place_barriers(kernel, Hazards.SHARED):
                    remark(branch, _UNORDERED)
                continue
            place_barriers(kernel, Hazards.PARAMETERS)
            for each in kernel.walk():
                for hint in (FROM_TILES, DISJOINT, SCRATCH):
                    each.attributes.pop(hint, None)
