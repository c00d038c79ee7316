"""The `memref` ops of host code that make one view of another, or ask about one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import prod
from typing import Any

from xdsl.dialects.builtin import MemRefType, NoneAttr

from musair.analysis import views
from musair.analysis.strided import groups_of, is_strided, kept_axes
from musair.analysis.views import INTEGERS
from musair.diagnostics import FaultKind
from musair.dialects import musa
from musair.dialects.base import memref_type
from musair.dialects.musa import size_of
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields, op_of
from musair.interpreter.host import Host
from musair.interpreter.memref import MemRef
from musair.interpreter.semantics.memrefs import check_shape, fits_shape, sizes_of
from musair.interpreter.semantics.table import Run, direct, semantics
from musair.interpreter.values import Value, uniform
from musair.upstream import memref as memref_ops


def _index(number: int) -> Value:
    """Wraps, as the arithmetic of a kernel's views does."""
    return uniform((number + 2**63) % 2**64 - 2**63)


@direct(memref_ops.DimOp)
def _dim(host: Host, memref: MemRef, index: Value) -> Value:
    if not 0 <= (axis := host.integer(index)) < len(memref.sizes):
        message = f"a memref of rank {len(memref.sizes)} has no dimension {axis}"
        raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
    return _index(memref.sizes[axis])


@direct(memref_ops.RankOp)
def _rank(host: Host, memref: MemRef) -> Value:
    return uniform(len(memref.sizes))


@direct(memref_ops.ExtractStridedMetaDataOp)
def _metadata(host: Host, memref: MemRef) -> Value:
    return [MemRef.dense(memref.base, memref.element_bytes, ()), *map(_index, memref.numbers)]


@direct(musa.PointerOfOp)
def _pointer_of(host: Host, memref: MemRef, *indices: Value) -> Value:
    return _index(memref.address([host.integer(index) for index in indices]))


@direct(memref_ops.ExtractAlignedPointerAsIndexOp)
def _base_address(host: Host, memref: MemRef) -> Value:
    return uniform(memref.base)


@direct(memref_ops.AssumeAlignmentOp, memref_ops.MemorySpaceCastOp)
def _unchanged(host: Host, memref: MemRef) -> MemRef:
    return memref


def _as_result(instruction: Instruction) -> Callable[[Host, MemRef], MemRef]:
    """Checks a layout against the result's type, which decides the strides that reach nothing."""
    type = instruction.op.results[0].type
    if not isinstance(type, MemRefType) or not is_strided(type):
        return lambda host, memref: memref
    offset, strides = type.get_offset(), type.get_strides() or ()
    is_dense = isinstance(type.layout, NoneAttr)

    def settled(host: Host, role: str, actual: int, stated: int | None, matters: bool) -> int:
        if matters and stated not in (None, actual):
            message = f"a memref with {role} {actual} is cast to a type with {role} {stated}"
            raise host.fault(FaultKind.INVALID_ACCESS, message)
        return actual if stated is None else stated

    def run(host: Host, memref: MemRef) -> MemRef:
        settled(host, "offset", memref.offset, offset, True)
        wanted = views.row_major(memref.sizes, INTEGERS) if is_dense else strides
        if wanted == memref.strides:
            return memref
        has_elements = 0 not in memref.sizes
        agreed = tuple(
            settled(host, "stride", actual, stated, has_elements and size != 1)
            for size, actual, stated in zip(memref.sizes, memref.strides, wanted, strict=True)
        )
        return replace(memref, strides=agreed)

    return run


@semantics(memref_ops.CastOp)
def _cast(instruction: Instruction) -> Run:
    type, as_result = instruction.op.results[0].type, _as_result(instruction)

    def run(host: Host, memref: MemRef) -> MemRef:
        if isinstance(type, MemRefType) and not fits_shape(memref.sizes, type.get_shape()):
            message = f"a memref of shape {list(memref.sizes)} is cast to {type}"
            raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
        return as_result(host, memref)

    return run


def _lists(host: Host, named: dict[str, Any], *names: str) -> list[tuple[int, ...]]:
    return [tuple(map(host.integer, named[name])) for name in names]


@semantics(memref_ops.ReinterpretCastOp)
def _reinterpret(instruction: Instruction) -> Run:
    fields, as_result = Fields(instruction), _as_result(instruction)

    def run(host: Host, *operands: Value) -> MemRef:
        source: MemRef = operands[0]
        (offset,), sizes, strides = _lists(host, fields(operands), "offsets", "sizes", "strides")
        check_shape(host, sizes)
        return as_result(host, MemRef(offset, sizes, strides, source.base, source.element_bytes))

    return run


@semantics(memref_ops.SubviewOp)
def _subview(instruction: Instruction) -> Run:
    fields, as_result = Fields(instruction), _as_result(instruction)
    kept = kept_axes(op_of(instruction, memref_ops.SubviewOp))

    def run(host: Host, *operands: Value) -> MemRef:
        source: MemRef = operands[0]
        offsets, sizes, factors = _lists(host, fields(operands), "offsets", "sizes", "strides")
        for axis, extent in enumerate(source.sizes):
            first, count, stride = offsets[axis], sizes[axis], factors[axis]
            ends = (first, first + (count - 1) * stride)
            if count < 0 or (count and not all(0 <= end < extent for end in ends)):
                message = (
                    f"a subview with offset {first}, size {count} and stride {stride} "
                    f"leaves dimension {axis}, of size {extent}"
                )
                raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
        return as_result(host, source.subview([offsets, sizes, factors], kept, INTEGERS))

    return run


@semantics(memref_ops.ViewOp)
def _view(instruction: Instruction) -> Run:
    type = memref_type(instruction.op.results[0])

    def run(host: Host, source: MemRef, shift: Value, *sizes: Value) -> MemRef:
        start = source.address() + host.integer(shift)
        return MemRef.dense(start, size_of(type.element_type), sizes_of(host, type, sizes))

    return run


def _is_contiguous(memref: MemRef, axes: Sequence[int]) -> bool:
    return 0 in memref.sizes or all(
        memref.strides[outer] == memref.sizes[inner] * memref.strides[inner]
        for outer, inner in pairwise(axes)
    )


@semantics(memref_ops.CollapseShapeOp)
def _collapse(instruction: Instruction) -> Run:
    groups, as_result = (
        groups_of(op_of(instruction, memref_ops.CollapseShapeOp)),
        _as_result(instruction),
    )

    def run(host: Host, source: MemRef) -> MemRef:
        for group in groups:
            moving = [axis for axis in group if source.sizes[axis] != 1]
            if not _is_contiguous(source, moving):
                message = f"dimensions {group} are collapsed, but are not contiguous"
                raise host.fault(FaultKind.INVALID_ACCESS, message)
        return as_result(host, source.collapse(groups, INTEGERS))

    return run


@semantics(memref_ops.ExpandShapeOp)
def _expand(instruction: Instruction) -> Run:
    fields, as_result = Fields(instruction), _as_result(instruction)
    groups = groups_of(op_of(instruction, memref_ops.ExpandShapeOp))

    def run(host: Host, *operands: Value) -> MemRef:
        source: MemRef = operands[0]
        (sizes,) = _lists(host, fields(operands), "output_shape")
        check_shape(host, sizes)
        for group, size in zip(groups, source.sizes, strict=True):
            parts = [sizes[axis] for axis in group]
            if prod(parts) != size:
                message = f"an extent of {size} is expanded to {parts}"
                raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
        return as_result(host, source.expand(groups, sizes, INTEGERS))

    return run
