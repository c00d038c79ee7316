"""Brings the views of a buffer into the loop, where each iteration has a buffer of its own."""

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.dialects import simt
from musair.dialects.base import constant_int
from musair.dialects.common.tiles import shape_of
from musair.rewrite.buffers import is_view_of
from musair.rewrite.builder import Builder, replace_results
from musair.support.graphs import reachable
from musair.upstream import memref, scf


def views_of(buffer: simt.SharedOp) -> list[SSAValue]:
    """The buffer, and each memref, pointer or descriptor made from it, after its own source."""

    def made_from(value: SSAValue) -> list[SSAValue]:
        users = (use.operation for use in value.uses)
        return [result for op in users if is_view_of(op, buffer) for result in op.results]

    return reachable([buffer.result], made_from)


def known_size(op: memref.DimOp) -> int | None:
    axis, shape = constant_int(op.index), shape_of(op.source)
    if axis is None or not 0 <= axis < len(shape) or shape[axis] == DYNAMIC_INDEX:
        return None
    return shape[axis]


def move_views_into(loop: scf.ForOp, buffer: simt.SharedOp) -> None:
    """Afterwards nothing outside the loop uses the buffer, if nothing there touched it."""
    views = views_of(buffer)
    for op in [use.operation for view in views for use in view.uses]:
        if isinstance(op, memref.DimOp) and (size := known_size(op)) is not None:
            replace_results(op, [Builder(op).value(size)])
    top = InsertPoint.at_start(loop.body.block)
    for view in reversed(views[1:]):
        assert isinstance(view, OpResult)
        op = view.op
        if loop.is_ancestor(op):
            continue
        if view.first_use is None:
            Rewriter.erase_op(op)
        else:
            assert op.parent is not None
            op.parent.detach_op(op)
            Rewriter.insert_op(op, top)
            top = InsertPoint.before(op)
