"""What the types and attributes of memref ops say of offsets, sizes and strides."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, MemRefType, NoneAttr
from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from musair.upstream import memref
from musair.upstream.checks import require

_N = TypeVar("_N")


def is_strided(type: MemRefType[Any]) -> bool:
    strides = type.get_strides()
    return strides is not None and len(strides) == type.get_num_dims()


def stated_numbers(type: MemRefType[Any]) -> list[int | None]:
    """The offset, the sizes and the strides, with None where they are dynamic."""
    if not is_strided(type):
        raise VerifyException(f"a layout needs one stride for each dimension, got {type}")
    sizes = [None if size == DYNAMIC_INDEX else size for size in type.get_shape()]
    return [type.get_offset(), *sizes, *(type.get_strides() or ())]


def is_static(type: MemRefType[Any]) -> bool:
    return None not in stated_numbers(type)


def reach(sizes: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """Where the lowest and the highest element lie, counted from the first. There must be some."""
    ends = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    return sum(min(end, 0) for end in ends), sum(max(end, 0) for end in ends)


def filled_in(
    type: MemRefType[Any], dynamic: Iterable[_N]
) -> tuple[_N | int, tuple[_N | int, ...], tuple[_N | int, ...]]:
    """The offset, the sizes and the strides: what the type states, and else those of `dynamic`."""
    paired = zip(stated_numbers(type), dynamic, strict=False)
    offset, *rest = (given if stated is None else stated for stated, given in paired)
    return offset, tuple(rest[: type.get_num_dims()]), tuple(rest[type.get_num_dims() :])


def static_numbers(type: MemRefType[Any]) -> tuple[int, tuple[int, ...], tuple[int, ...]]:
    """The offset, the sizes and the strides of a memref that is allocated by its type alone."""
    if not is_static(type):
        raise VerifyException(f"a new memref needs a static shape and layout here, got {type}")
    return filled_in(type, repeat(0))


def allocated_elements(type: MemRefType[Any]) -> int:
    """How many elements a new static memref needs, with the gaps of its layout."""
    offset, sizes, strides = static_numbers(type)
    if 0 in sizes:
        return 0
    low, high = reach(sizes, strides)
    require(
        offset + low >= 0,
        f"{type} has elements before the start of its memory; its offset must be at least {-low}",
    )
    return offset + high + 1


def laid_out(values: NDArray[Any], type: MemRefType[Any]) -> NDArray[Any]:
    """The memory of a static memref whose elements are `values`, with zeros in the gaps."""
    if isinstance(type.layout, NoneAttr):
        return values.ravel()
    memory = np.zeros(allocated_elements(type), values.dtype)
    offset, sizes, strides = static_numbers(type)
    places = np.ravel(offset + np.tensordot(np.array(strides, int), np.indices(sizes), 1))
    memory[places] = values.ravel()
    require(
        memory[places].tobytes() == values.tobytes(),
        f"elements of {type} that share their memory must have one initial value",
    )
    return memory


def stated_alignment(op: Operation) -> int | None:
    stated = op.properties.get("alignment") or op.properties.get("align")
    return int(stated.value.data) if isinstance(stated, IntegerAttr) else None


def groups_of(op: memref.CollapseShapeOp | memref.ExpandShapeOp) -> list[list[int]]:
    return [[axis.value.data for axis in group] for group in op.reassociation]


def _last_matches(whole: Sequence[object], wanted: Sequence[object]) -> list[int] | None:
    """Where the items of `wanted` stand in `whole`, in order and as late as they can."""
    places: list[int] = []
    for place in reversed(range(len(whole))):
        if len(places) < len(wanted) and whole[place] == wanted[-1 - len(places)]:
            places.append(place)
    return places[::-1] if len(places) == len(wanted) else None


def kept_axes(op: memref.SubviewOp) -> list[int]:
    """The source's axes that the result has. Among those of size 1 the strides decide."""
    source, result = op.source.type, op.result.type
    assert isinstance(source, MemRefType)
    sizes, steps = op.static_sizes.get_values(), op.static_strides.get_values()
    strides = [
        None if stride is None or step == DYNAMIC_INDEX else stride * step
        for stride, step in zip(source.get_strides() or (), steps, strict=True)
    ]
    wanted = list(zip(result.get_shape(), result.get_strides() or (), strict=True))
    by_stride = _last_matches(list(zip(sizes, strides, strict=True)), wanted)
    return by_stride or _last_matches(sizes, result.get_shape()) or []
