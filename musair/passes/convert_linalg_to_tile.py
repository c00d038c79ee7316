"""--convert-linalg-to-tile"""

from dataclasses import dataclass, fields

from xdsl.passes import ModulePass

from musair.passes.fuse_linalg import FuseLinalg
from musair.passes.outline_kernels import OutlineKernels, TilingOptions
from musair.passes.sequence import PassSequence

__all__ = ["ConvertLinalgToTile"]


@dataclass(frozen=True)
class ConvertLinalgToTile(TilingOptions, PassSequence):
    """Turns functions on tensors into host code on memrefs that launches tile kernels.

    It stands for `--fuse-linalg`, which gets the option `fuse`, and then `--outline-kernels`, which
    gets the others.

        musa-opt --convert-linalg-to-tile='tile-m=64 tile-k=32' --remarks model.mlir
    """

    name = "convert-linalg-to-tile"
    fuse: bool = True

    def steps(self) -> list[ModulePass]:
        tiling = {each.name: getattr(self, each.name) for each in fields(TilingOptions)}
        return [FuseLinalg(self.fuse), OutlineKernels(**tiling)]
