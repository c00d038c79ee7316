"""The Tensor Memory Engine: async barriers and copies. Each op happens once per warp."""

from musair.dialects.base import dialect_of
from musair.dialects.tme.barriers import (
    BarrierAddTransOp,
    BarrierArriveOp,
    BarrierDecTransOp,
    BarrierInitOp,
    BarrierRecordOp,
    BarrierWaitOp,
)
from musair.dialects.tme.copies import (
    FlushL2Op,
    LoadBulkOp,
    LoadIm2colOp,
    LoadOp,
    PrefetchOp,
    StoreBulkOp,
    StoreCommitOp,
    StoreOp,
    StoreWaitOp,
)

__all__ = [
    "DIALECT",
    "BarrierAddTransOp",
    "BarrierArriveOp",
    "BarrierDecTransOp",
    "BarrierInitOp",
    "BarrierRecordOp",
    "BarrierWaitOp",
    "FlushL2Op",
    "LoadBulkOp",
    "LoadIm2colOp",
    "LoadOp",
    "PrefetchOp",
    "StoreBulkOp",
    "StoreCommitOp",
    "StoreOp",
    "StoreWaitOp",
]

DIALECT = dialect_of("tme", globals().values())
