"""Folders of memref ops."""

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Operation

from musair.dialects.hints import SCRATCH
from musair.passes.canonicalize.constants import Folded, Rule, folding, number
from musair.upstream import memref


def _fold_dim(op: memref.DimOp) -> Folded:
    index: int | None = number(op.index)
    shape = op.source.type.get_shape() if isinstance(op.source.type, MemRefType) else ()
    if index is None or not 0 <= index < len(shape):
        return None
    buffer = op.source.owner
    if isinstance(buffer, Operation) and SCRATCH in buffer.attributes:
        # A later pass may yet pad its rows.
        return None
    if shape[index] != DYNAMIC_INDEX:
        return shape[index]
    if isinstance(buffer, memref.AllocOp | memref.AllocaOp):
        return buffer.dynamic_sizes[shape[:index].count(DYNAMIC_INDEX)]
    return None


RULES: dict[type[Operation], Rule] = {
    memref.DimOp: folding(_fold_dim),
    memref.CastOp: folding(lambda op: op.source if op.source.type == op.dest.type else None),
}
