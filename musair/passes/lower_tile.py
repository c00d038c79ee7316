"""--lower-tile"""

from dataclasses import dataclass

from xdsl.passes import ModulePass

from musair.passes.assign_layouts import AssignLayouts
from musair.passes.distribute_tiles import DistributeTiles
from musair.passes.pack_shared import PackShared
from musair.passes.pipeline_copies import DEFAULT_STAGES, PipelineCopies
from musair.passes.place_barriers import PlaceBarriers
from musair.passes.sequence import PassSequence

__all__ = ["LowerTile"]


@dataclass(frozen=True)
class LowerTile(PassSequence):
    """Lowers each `tile.kernel` to a `simt.kernel`, and completes its launches.

    It runs `--assign-layouts`, `--distribute-tiles`, `--pipeline-copies`, which gets the two
    options, `--pack-shared` and `--place-barriers`. It also completes IR from between these steps,
    and leaves other `simt` kernels alone.

        musa.launch @gemm grid [8, 8] args(%a, %b, %c : ...)

    becomes

        %da = musa.encode_tensor f16, %a dims [1024, 1024] strides [2048] : ...
        %db = musa.encode_tensor f16, %b dims [1024, 1024] strides [2048] : ...
        musa.launch @gemm grid [8, 8] block [128] args(%a, %b, %c, %da, %db : ...)
    """

    name = "lower-tile"
    stages: int = DEFAULT_STAGES
    warp_specialize: bool = False

    def steps(self) -> list[ModulePass]:
        return [
            AssignLayouts(),
            DistributeTiles(),
            PipelineCopies(self.stages, self.warp_specialize, from_tiles=True),
            PackShared(from_tiles=True),
            PlaceBarriers(from_tiles=True),
        ]
