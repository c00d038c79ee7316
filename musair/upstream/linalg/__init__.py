"""The `linalg` dialect, with all of upstream's structured ops."""

from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import BroadcastOp, GenericOp, IndexOp, ReduceOp, TransposeOp, YieldOp
from xdsl.ir import Dialect

from musair.upstream.linalg.aggregate import PackOp, SoftmaxOp, UnpackOp
from musair.upstream.linalg.attributes import ElementwiseKindAttr, TypeFnAttr
from musair.upstream.linalg.named import NAMED_OPS
from musair.upstream.linalg.primitive import MapOp

__all__ = ["DIALECT", "MapOp", "PackOp", "SoftmaxOp", "UnpackOp"]

DIALECT = Dialect(
    "linalg",
    [
        *(GenericOp, IndexOp, YieldOp),
        *(BroadcastOp, MapOp, ReduceOp, TransposeOp),
        *(PackOp, SoftmaxOp, UnpackOp),
        *NAMED_OPS,
    ],
    [ElementwiseKindAttr, IteratorTypeAttr, TypeFnAttr],
)
