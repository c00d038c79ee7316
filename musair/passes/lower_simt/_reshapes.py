"""The memref ops that make one view of another."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Operation, SSAValue

from musair.diagnostics import FaultKind
from musair.dialects import ref
from musair.dialects._base import Mixed
from musair.passes._emitter import Emitter, folded
from musair.passes.lower_simt._views import View, declared, moved, row_major
from musair.upstream import memref


def _mixed(static: DenseArrayBase[Any], dynamic: Sequence[SSAValue]) -> list[Mixed]:
    return list(get_dynamic_index_list(static.get_values(), dynamic, DYNAMIC_INDEX))


def _result(emitter: Emitter, op: Any, base: SSAValue, numbers: Sequence[Mixed]) -> View:
    return View.of(emitter, op.results[0].type, base, list(map(folded, numbers)))


def _same(emitter: Emitter, source: View, op: Operation) -> View:
    return _result(emitter, op, source.base, source.numbers)


def _cast(emitter: Emitter, source: View, op: memref.CastOp) -> View:
    result = _same(emitter, source, op)
    rank = len(source.sizes)
    roles = ["offset", *["size"] * rank, *["stride"] * rank]
    for role, stated, actual in zip(roles, declared(result.type), source.numbers, strict=False):
        if stated is not None and stated != actual and (role != "stride" or 1 not in result.sizes):
            message = f"a memref with {role} {{}} is cast to a type with {role} {stated}"
            agrees, found = emitter.compare("eq", actual, stated), emitter.value(actual)
            emitter.insert(ref.CheckOp(agrees, FaultKind.INVALID_ACCESS, message, [found]))
    return result


def _subview(emitter: Emitter, source: View, op: memref.SubviewOp) -> View:
    sizes, steps = _mixed(op.static_sizes, op.sizes), _mixed(op.static_strides, op.strides)
    # Dimensions of size 1 may be dropped. Which of several is dropped changes no address.
    wanted = op.result.type.get_shape()
    kept: list[int] = []
    for axis, size in enumerate(op.static_sizes.get_values()):
        if len(kept) < len(wanted) and size == wanted[len(kept)]:
            kept.append(axis)
    offset = source.element(emitter, _mixed(op.static_offsets, op.offsets))
    strides = [emitter.mul(source.strides[axis], steps[axis]) for axis in kept]
    return _result(emitter, op, source.base, [offset, *(sizes[axis] for axis in kept), *strides])


def _view(emitter: Emitter, source: View, op: memref.ViewOp) -> View:
    base = moved(emitter, source.address(emitter), folded(op.byte_shift))
    sizes = get_dynamic_index_list(op.result.type.get_shape(), op.sizes, DYNAMIC_INDEX)
    return _result(emitter, op, base, [0, *sizes])


def _reinterpret(emitter: Emitter, source: View, op: memref.ReinterpretCastOp) -> View:
    numbers = [
        *_mixed(op.static_offsets, op.offsets),
        *_mixed(op.static_sizes, op.sizes),
        *_mixed(op.static_strides, op.strides),
    ]
    return _result(emitter, op, source.base, numbers)


def _groups(op: memref.CollapseShapeOp | memref.ExpandShapeOp) -> list[list[int]]:
    return [[axis.value.data for axis in group] for group in op.reassociation]


def _collapse(emitter: Emitter, source: View, op: memref.CollapseShapeOp) -> View:
    sizes, strides = [], []
    for group in _groups(op):
        sizes.append(emitter.product(source.sizes[axis] for axis in group))
        # The stride of a dimension of size 1 is arbitrary, so take the innermost other one.
        stride = source.strides[group[0]]
        for axis in group[1:]:
            size, inner = source.sizes[axis], source.strides[axis]
            if not isinstance(size, int):
                stride = emitter.select(emitter.compare("eq", size, 1), stride, inner)
            elif size != 1:
                stride = inner
        strides.append(stride)
    return _result(emitter, op, source.base, [source.offset, *sizes, *strides])


def _expand(emitter: Emitter, source: View, op: memref.ExpandShapeOp) -> View:
    sizes = _mixed(op.static_output_shape, op.output_shape)
    strides = [
        stride
        for group, innermost in zip(_groups(op), source.strides, strict=True)
        for stride in row_major(emitter, [sizes[axis] for axis in group], innermost)
    ]
    return _result(
        emitter, op, source.base, [source.offset, *sizes, *(strides or [1] * len(sizes))]
    )


RESHAPES: dict[type[Operation], Callable[[Emitter, View, Any], View]] = {
    memref.AssumeAlignmentOp: _same,
    memref.MemorySpaceCastOp: _same,
    memref.CastOp: _cast,
    memref.SubviewOp: _subview,
    memref.ViewOp: _view,
    memref.ReinterpretCastOp: _reinterpret,
    memref.CollapseShapeOp: _collapse,
    memref.ExpandShapeOp: _expand,
}
