"""--place-barriers"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from musair.analysis.pointers import origin_of
from musair.dialects.hints import DISJOINT, FROM_TILES, SCRATCH, UNIFORM
from musair.rewrite.barriers import Hazards, place_barriers
from musair.rewrite.buffers import touches
from musair.rewrite.kernel_steps import kernels_for, last_step
from musair.rewrite.remarks import remark
from musair.upstream.locations import error_at

__all__ = ["PlaceBarriers"]

_UNORDERED = "accesses in here may conflict, but get no barrier, since not all threads may come"


def _touches_scratch(branch: Operation) -> bool:
    owners = (origin_of(each.reference).root.owner for op in branch.walk() for each in touches(op))
    return any(isinstance(each, Operation) and SCRATCH in each.attributes for each in owners)


def _drop_hints(kernel: Operation) -> None:
    for op in kernel.walk():
        for hint in (FROM_TILES, DISJOINT, SCRATCH, UNIFORM):
            op.attributes.pop(hint, None)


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
            hazards = Hazards.SHARED if last_step(kernel) is None else Hazards.PARAMETERS
            for branch in place_barriers(kernel, hazards):
                if _touches_scratch(branch):
                    raise error_at(
                        branch,
                        "the tiles in here need barriers, but not all threads may come; if they "
                        f"all take it alike, say so with the attribute '{UNIFORM}'",
                    )
                remark(branch, _UNORDERED)
            if last_step(kernel) is not None:
                _drop_hints(kernel)
