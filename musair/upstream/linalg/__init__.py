"""The `linalg` dialect, with all of upstream's structured ops."""

from xdsl.dialects.linalg import ops as _xdsl
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation as LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorType as IteratorType
from xdsl.dialects.linalg.attrs import IteratorTypeAttr as IteratorTypeAttr
from xdsl.dialects.linalg.ops import *  # noqa: F403
from xdsl.ir import Dialect

from musair.upstream.linalg.aggregate import PackOp as PackOp
from musair.upstream.linalg.aggregate import SoftmaxOp as SoftmaxOp
from musair.upstream.linalg.aggregate import UnpackOp as UnpackOp
from musair.upstream.linalg.attributes import ElementwiseKindAttr as ElementwiseKindAttr
from musair.upstream.linalg.attributes import TypeFnAttr as TypeFnAttr
from musair.upstream.linalg.named import NAMED_OPS
from musair.upstream.linalg.primitive import MapOp as MapOp

# The named ops that xDSL lacks are made from a table, so that no import can name them.
globals().update({op.__name__: op for op in NAMED_OPS})

DIALECT = Dialect(
    "linalg",
    [
        *(_xdsl.GenericOp, _xdsl.IndexOp, _xdsl.YieldOp),
        *(_xdsl.BroadcastOp, MapOp, _xdsl.ReduceOp, _xdsl.TransposeOp),
        *(PackOp, SoftmaxOp, UnpackOp),
        *NAMED_OPS,
    ],
    [ElementwiseKindAttr, IteratorTypeAttr, TypeFnAttr],
)
