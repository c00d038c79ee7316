"""Patches the memref ops whose types must agree in shape and layout: views, casts and copies."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, cast

from xdsl.dialects import memref as _xdsl
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IndexType,
    MemRefType,
    NoneAttr,
    UnrankedMemRefType,
)
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.dialects.utils.reshape_ops_utils import verify_reshape_like_types
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from musair.upstream.checks import require, require_types
from musair.upstream.patches.ops import patch_op
from musair.upstream.types import verify_offset

_ANY_RANK = MemRefType | UnrankedMemRefType


def _type_of(value: SSAValue) -> MemRefType[Attribute]:
    return cast(MemRefType[Attribute], value.type)


def _require_same_memory(source: Any, result: Any) -> None:
    if (source.element_type, source.memory_space) != (result.element_type, result.memory_space):
        raise VerifyException(f"{source} and {result} must have one element type and memory space")


def _compatible(first: Sequence[int | None], second: Sequence[int | None]) -> bool:
    """Whether two lists of sizes or strides agree wherever both are known."""
    unknown = (None, DYNAMIC_INDEX)
    return len(first) == len(second) and all(
        a == b or a in unknown or b in unknown for a, b in zip(first, second, strict=True)
    )


def _layout(type: MemRefType[Attribute]) -> list[int | None]:
    """The offset, then the strides. That of a dimension of size 1 never matters."""
    strides = type.get_strides()
    if strides is None or len(strides) != len(type.shape):
        raise VerifyException(f"{type} must have one stride for each dimension")
    sized = zip(type.get_shape(), strides, strict=True)
    return [type.get_offset(), *(None if size == 1 else stride for size, stride in sized)]


def _static_values(op: Operation, name: str) -> tuple[int, ...]:
    """A list such as `[4, %n]`, with DYNAMIC_INDEX for each of its operands."""
    values: tuple[int, ...] = getattr(op, f"static_{name}").get_values()
    wanted, found = values.count(DYNAMIC_INDEX), len(getattr(op, name))
    require(wanted == found, f"'{name}' needs {wanted} operands, got {found}")
    return values


def _require_sizes(sizes: Sequence[int]) -> None:
    require(all(size >= 0 or size == DYNAMIC_INDEX for size in sizes), "a size cannot be negative")


def _verify_cast(op: _xdsl.CastOp) -> None:
    source, result = op.source.type, op.dest.type
    _require_same_memory(source, result)
    if isinstance(source, MemRefType) and isinstance(result, MemRefType):
        shapes = _compatible(source.get_shape(), result.get_shape())
        if not (shapes and _compatible(_layout(source), _layout(result))):
            raise VerifyException(f"{source} and {result} differ in a size, stride or offset")


def _is_reduction_of(full: MemRefType[Attribute], result: MemRefType[Attribute]) -> bool:
    """Whether `result` is `full`, less some dimensions of size 1."""
    full_offset, *full_strides = _layout(full)
    offset, *strides = _layout(result)
    remaining = list(zip(result.get_shape(), strides, strict=True))
    for size, stride in zip(full.get_shape(), full_strides, strict=True):
        if remaining and remaining[0] in ((size, stride), (size, None)):
            del remaining[0]
        elif size != 1:
            return False
    return not remaining and offset in (full_offset, None)


def _verify_subview(op: _xdsl.SubviewOp) -> None:
    source, result = _type_of(op.source), op.result.type
    _require_same_memory(source, result)
    lists = []
    for static, dynamic in (
        (op.static_offsets.get_values(), op.offsets),
        (op.static_sizes.get_values(), op.sizes),
        (op.static_strides.get_values(), op.strides),
    ):
        if len(static) != len(source.shape) or static.count(DYNAMIC_INDEX) != len(dynamic):
            raise VerifyException(f"{source} takes {len(source.shape)} offsets, sizes and strides")
        lists.append(get_dynamic_index_list(static, dynamic, DYNAMIC_INDEX))
    for extent, offset, size, stride in zip(source.get_shape(), *lists, strict=True):
        require(not isinstance(size, int) or size >= 0, "a size cannot be negative")
        known = isinstance(offset, int) and isinstance(size, int) and isinstance(stride, int)
        if known and size and extent != DYNAMIC_INDEX:
            last = offset + (size - 1) * stride
            inside = 0 <= offset < extent and 0 <= last < extent
            require(inside, f"elements {offset} to {last} leave a dimension of size {extent}")
        if isinstance(offset, int):
            verify_offset(offset, extent)
    require(source.get_strides() is not None, f"{source} must have a strided layout")
    inferred = _xdsl.SubviewOp.infer_result_type(source, *lists)
    if not _is_reduction_of(inferred, result):
        raise VerifyException(
            f"the result must be {inferred}, less any dimensions of size 1, got {result}"
        )


def _verify_reinterpret_cast(op: _xdsl.ReinterpretCastOp) -> None:
    result = op.result.type
    _require_same_memory(op.source.type, result)
    offsets, sizes, strides = (_static_values(op, name) for name in ("offsets", "sizes", "strides"))
    _require_sizes(sizes)
    shape = result.get_shape()
    if len(sizes) != len(shape) or any(
        size not in (given, DYNAMIC_INDEX) for given, size in zip(sizes, shape, strict=True)
    ):
        raise VerifyException(f"the sizes given are not those of {result}")
    if len(offsets) != 1 or not _compatible([*offsets, *strides], _layout(result)):
        raise VerifyException(f"the offset and strides given are not those of {result}")


def _verify_reshape(op: _xdsl.CollapseShapeOp | _xdsl.ExpandShapeOp) -> None:
    collapsed, expanded = op.result.type, _type_of(op.src)
    _require_same_memory(expanded, collapsed)
    if isinstance(op, _xdsl.ExpandShapeOp):
        collapsed, expanded = expanded, collapsed
        sizes = op.static_output_shape.get_values()
        _require_sizes(sizes)
        matches = _compatible(sizes, expanded.get_shape())
        if not matches or sizes.count(DYNAMIC_INDEX) != len(op.output_shape):
            raise VerifyException(f"output_shape is not the shape of {expanded}")
    listed = [dim.value.data for group in op.reassociation for dim in group]
    require(listed == list(range(len(listed))), f"the groups must start at 0, got {listed}")
    if collapsed.shape or listed or set(expanded.get_shape()) - {1}:
        verify_reshape_like_types(collapsed, expanded, op.reassociation)
    require(all(map(len, op.reassociation)), "a group cannot be empty")
    (offset, *strides), start = _layout(expanded), 0
    innermost: list[int | None] = [offset]
    for group in op.reassociation:
        dimensions = range(start, start := start + len(group))
        sized = [(expanded.get_shape()[d], strides[d]) for d in dimensions]
        sized = [(size, stride) for size, stride in sized if size != 1]
        for (_, outer), (size, inner) in pairwise(sized):
            if outer is not None and inner is not None and size != DYNAMIC_INDEX:
                require(outer == size * inner, "the dimensions of a group must be contiguous")
        innermost.append(sized[-1][1] if sized else None)
    if not _compatible(innermost, _layout(collapsed)):
        raise VerifyException(f"{expanded} and {collapsed} differ in a stride or offset")


def _verify_metadata(op: _xdsl.ExtractStridedMetaDataOp) -> None:
    source = _type_of(op.source)
    _layout(source)
    base = MemRefType(source.element_type, [], NoneAttr(), source.memory_space)
    indices = [IndexType()] * (1 + 2 * len(source.shape))
    require_types("the results", op.result_types, [base, *indices])


def _verify_space_cast(op: _xdsl.MemorySpaceCastOp) -> None:
    source, result = (
        [getattr(type, part, None) for part in ("shape", "element_type", "layout")]
        for type in (op.source.type, op.dest.type)
    )
    if source != result:
        raise VerifyException(f"{op.source.type} and {op.dest.type} may differ in the space only")


def _verify_copy(op: _xdsl.CopyOp) -> None:
    source, target = _type_of(op.source), _type_of(op.destination)
    ranked = isinstance(source, MemRefType) and isinstance(target, MemRefType)
    shapes = not ranked or _compatible(source.get_shape(), target.get_shape())
    if not shapes or source.element_type != target.element_type:
        raise VerifyException(f"{source} and {target} must have one shape and element type")


patch_op(
    _xdsl.CastOp,
    "xDSL has only the generic form, and no check.",
    syntax="$source attr-dict `:` type($source) `to` type($dest)",
    verify=_verify_cast,
)
patch_op(
    _xdsl.MemorySpaceCastOp,
    "xDSL has only the generic form, and lets the layout change.",
    syntax="$source attr-dict `:` type($source) `to` type($dest)",
    verify=_verify_space_cast,
)
patch_op(
    _xdsl.ExtractStridedMetaDataOp,
    "xDSL does not check the types of the results.",
    verify=_verify_metadata,
)
patch_op(
    _xdsl.CopyOp,
    "xDSL has only the generic form, and needs two ranked memrefs of the very same shape.",
    types={"source": _ANY_RANK, "destination": _ANY_RANK},
    syntax="$source `,` $destination attr-dict `:` type($source) `to` type($destination)",
    verify=_verify_copy,
)
patch_op(
    _xdsl.RankOp,
    "xDSL has only the generic form, and refuses an unranked memref.",
    types={"source": _ANY_RANK},
    syntax="$source attr-dict `:` type($source)",
)
patch_op(
    _xdsl.SubviewOp,
    "xDSL accepts any result type, and a slice outside the source.",
    verify=_verify_subview,
)
patch_op(
    _xdsl.ReinterpretCastOp,
    "xDSL refuses a change of rank, and does not check the layout of the result.",
    types={"source": _ANY_RANK},
    verify=_verify_reinterpret_cast,
)
patch_op(
    _xdsl.CollapseShapeOp, "xDSL checks neither the groups nor the layouts.", verify=_verify_reshape
)
patch_op(
    _xdsl.ExpandShapeOp, "xDSL checks neither the groups nor the layouts.", verify=_verify_reshape
)
