"""Kernels whose body runs once per block, on whole tiles.

A tile is a builtin tensor whose extents are powers of two. Besides the ops here, a kernel may hold
scalar code, `simt.printf`, `scf` control flow, and elementwise `arith` and `math` ops on tiles.

`--assign-layouts` writes its decisions into the kernel: `musa.threads`, a layout in each tile's
type, each product's engine, and `tme` on the loads that TME does.
"""

from musair.dialects.base import dialect_of
from musair.dialects.tile.compute import DotOp, MapOp, ReduceOp, YieldOp
from musair.dialects.tile.convolution import ConvOp, Im2colOp
from musair.dialects.tile.engines import DescriptorAttr, Engine, EngineAttr, EngineKind
from musair.dialects.tile.kernel import BlockIdOp, KernelOp, ReturnOp
from musair.dialects.tile.layouts import (
    LayoutAttr,
    SharedAttr,
    SharedLayout,
    layout_of,
    with_layout,
)
from musair.dialects.tile.memory import GatherOp, LoadOp, StoreOp
from musair.dialects.tile.printing import PrintOp
from musair.dialects.tile.shapes import BroadcastOp, ConvertLayoutOp, IotaOp, ReshapeOp, TransposeOp

__all__ = [
    "DIALECT",
    "BlockIdOp",
    "BroadcastOp",
    "ConvOp",
    "ConvertLayoutOp",
    "DescriptorAttr",
    "DotOp",
    "Engine",
    "EngineAttr",
    "EngineKind",
    "GatherOp",
    "Im2colOp",
    "IotaOp",
    "KernelOp",
    "LayoutAttr",
    "LoadOp",
    "MapOp",
    "PrintOp",
    "ReduceOp",
    "ReshapeOp",
    "ReturnOp",
    "SharedAttr",
    "SharedLayout",
    "StoreOp",
    "TransposeOp",
    "YieldOp",
    "layout_of",
    "with_layout",
]

DIALECT = dialect_of("tile", globals().values())
