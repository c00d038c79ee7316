"""Kernels whose body runs once per block, on whole tiles.

A tile is a builtin tensor whose extents are powers of two. Besides the ops here, a kernel may hold
scalar code, `scf` control flow, and elementwise `arith` and `math` ops on tiles.
"""

from musair.dialects.common.base import dialect_of
from musair.dialects.tile.compute import DotOp, MapOp, ReduceOp, YieldOp
from musair.dialects.tile.convolution import ConvOp, Im2colOp
from musair.dialects.tile.kernel import BlockIdOp, KernelOp, ReturnOp
from musair.dialects.tile.memory import GatherOp, LoadOp, StoreOp
from musair.dialects.tile.shapes import BroadcastOp, IotaOp, ReshapeOp, TransposeOp

__all__ = [
    "DIALECT",
    "BlockIdOp",
    "BroadcastOp",
    "ConvOp",
    "DotOp",
    "GatherOp",
    "Im2colOp",
    "IotaOp",
    "KernelOp",
    "LoadOp",
    "MapOp",
    "ReduceOp",
    "ReshapeOp",
    "ReturnOp",
    "StoreOp",
    "TransposeOp",
    "YieldOp",
]

DIALECT = dialect_of("tile", globals().values())
