"""musair's own passes. Each is imported only when it is asked for."""

from importlib import import_module

from xdsl.passes import ModulePass

# The class of `--foo-bar` is in the module or folder `foo_bar`.
PASSES = {
    "assign-layouts": "AssignLayouts",
    "canonicalize": "Canonicalize",
    "convert-linalg-to-tile": "ConvertLinalgToTile",
    "cse": "Cse",
    "dce": "Dce",
    "distribute-tiles": "DistributeTiles",
    "fuse-linalg": "FuseLinalg",
    "inline": "InlineCalls",
    "licm": "Licm",
    "lower-simt": "LowerSimt",
    "lower-tce": "LowerTce",
    "lower-tile": "LowerTile",
    "lower-tme": "LowerTme",
    "lower-vf": "LowerVf",
    "outline-kernels": "OutlineKernels",
    "pack-shared": "PackShared",
    "pipeline-copies": "PipelineCopies",
    "place-barriers": "PlaceBarriers",
    "print-occupancy": "PrintOccupancy",
    "print-op-stats": "PrintOpStats",
    "symbol-dce": "SymbolDce",
    "unroll-loops": "UnrollLoops",
}


def pass_type(name: str) -> type[ModulePass]:
    module = import_module(f"musair.passes.{name.replace('-', '_')}")
    found: type[ModulePass] = getattr(module, PASSES[name])
    return found
