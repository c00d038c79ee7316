"""The Tensor Compute Engine: WMMA, SQMMA and direct CONV."""

from musair.dialects.base import dialect_of
from musair.dialects.tce.accumulators import (
    AccumulatorAtOp,
    AccumulatorOp,
    CommitOp,
    FillOp,
    ReadOp,
    StoreOp,
    WaitOp,
    WriteOp,
)
from musair.dialects.tce.squad import ConvDescOp, ConvMmaOp, SqmmaDescOp, SqmmaMmaOp
from musair.dialects.tce.types import (
    AccumulatorType,
    DescriptorType,
    FragmentType,
    Role,
    RoleAttr,
    Unit,
    UnitKindAttr,
)
from musair.dialects.tce.wmma import (
    WmmaFillOp,
    WmmaFromVectorOp,
    WmmaLoadOp,
    WmmaMmaOp,
    WmmaStoreOp,
    WmmaToVectorOp,
)

__all__ = [
    "DIALECT",
    "AccumulatorAtOp",
    "AccumulatorOp",
    "AccumulatorType",
    "CommitOp",
    "ConvDescOp",
    "ConvMmaOp",
    "DescriptorType",
    "FillOp",
    "FragmentType",
    "ReadOp",
    "Role",
    "RoleAttr",
    "SqmmaDescOp",
    "SqmmaMmaOp",
    "StoreOp",
    "Unit",
    "UnitKindAttr",
    "WaitOp",
    "WmmaFillOp",
    "WmmaFromVectorOp",
    "WmmaLoadOp",
    "WmmaMmaOp",
    "WmmaStoreOp",
    "WmmaToVectorOp",
    "WriteOp",
]

DIALECT = dialect_of("tce", globals().values())
