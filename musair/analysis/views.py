"""The offset, sizes and strides of each view of a memref, over any kind of number.

A number is an integer where it is known, and else whatever a backend computes with: an SSA value
or C++ text. Nothing here checks that a view is valid, and the base address is the backend's affair.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import prod
from typing import Generic, NamedTuple, Protocol, TypeVar

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Operation

from musair.analysis.strided import entries_of, groups_of, kept_axes
from musair.dialects.base import Mixed
from musair.upstream import memref

_N = TypeVar("_N")
_N_co = TypeVar("_N_co", covariant=True)

_CASTS = (memref.CastOp, memref.MemorySpaceCastOp, memref.AssumeAlignmentOp)
VIEW_OPS: tuple[type[Operation], ...] = (
    *_CASTS,
    memref.SubviewOp,
    memref.ViewOp,
    memref.ReinterpretCastOp,
    memref.CollapseShapeOp,
    memref.ExpandShapeOp,
)


@dataclass(frozen=True)
class Numbers(Generic[_N]):
    """A backend's arithmetic. `if_one(n, a, b)` is `a if n == 1 else b`, for an unknown `n`."""

    total: Callable[[Iterable[_N | int]], _N | int]
    product: Callable[[Iterable[_N | int]], _N | int]
    if_one: Callable[[_N, _N | int, _N | int], _N | int]

    def choose(self, size: _N | int, if_one: _N | int, otherwise: _N | int) -> _N | int:
        if isinstance(size, int):
            return if_one if size == 1 else otherwise
        return self.if_one(size, if_one, otherwise)


INTEGERS: Numbers[int] = Numbers(sum, prod, lambda n, a, b: a if n == 1 else b)


class Source(Protocol[_N_co]):
    """A backend's own record of a memref."""

    @property
    def offset(self) -> _N_co | int: ...
    @property
    def sizes(self) -> Sequence[_N_co | int]: ...
    @property
    def strides(self) -> Sequence[_N_co | int]: ...


class Strided(NamedTuple, Generic[_N]):
    """The offset and the strides count elements."""

    offset: _N | int
    sizes: tuple[_N | int, ...]
    strides: tuple[_N | int, ...]


def row_major(
    sizes: Sequence[_N | int], numbers: Numbers[_N], innermost: _N | int = 1
) -> tuple[_N | int, ...]:
    """The strides of dimensions that follow each other with no gaps."""
    strides = [innermost]
    for size in reversed(sizes[1:]):
        strides.append(numbers.product((strides[-1], size)))
    return tuple(reversed(strides)) if sizes else ()


def position(source: Source[_N], indices: Iterable[_N | int], numbers: Numbers[_N]) -> _N | int:
    """How many elements from the base the indices lead. Missing ones count as 0."""
    steps = map(numbers.product, zip(indices, source.strides, strict=False))
    return numbers.total(chain([source.offset], steps))


def vector_strides(source: Source[_N], rank: int) -> tuple[_N | int, ...]:
    """Those of a vector that lies along the last dimensions. Any further ones have stride 0."""
    padded: tuple[_N | int, ...] = (*[0] * rank, *source.strides)
    return padded[len(source.strides) :]


def subview(
    source: Source[_N], part: Sequence[Sequence[_N | int]], kept: list[int], numbers: Numbers[_N]
) -> Strided[_N]:
    """`part` is the op's offsets, sizes and steps, and `kept` its `kept_axes`."""
    offsets, sizes, steps = part
    return Strided(
        position(source, offsets, numbers),
        tuple(sizes[axis] for axis in kept),
        tuple(numbers.product((source.strides[axis], steps[axis])) for axis in kept),
    )


def collapse(source: Source[_N], groups: list[list[int]], numbers: Numbers[_N]) -> Strided[_N]:
    sizes, strides = [], []
    for group in groups:
        sizes.append(numbers.product(source.sizes[axis] for axis in group))
        # The stride of a dimension of size 1 is arbitrary, so take the innermost other one.
        stride = source.strides[group[0]]
        for axis in group[1:]:
            stride = numbers.choose(source.sizes[axis], stride, source.strides[axis])
        strides.append(stride)
    return Strided(source.offset, tuple(sizes), tuple(strides))


def expand(
    source: Source[_N], groups: list[list[int]], sizes: Sequence[_N | int], numbers: Numbers[_N]
) -> Strided[_N]:
    # A source of rank 0 has no groups, and all its new sizes are 1.
    strides: list[_N | int] = [] if groups else [1] * len(sizes)
    for group, innermost in zip(groups, source.strides, strict=True):
        strides += row_major([sizes[axis] for axis in group], numbers, innermost)
    return Strided(source.offset, tuple(sizes), tuple(strides))


def apply(
    op: Operation, source: Source[_N], numbers: Numbers[_N], read: Callable[[Mixed], _N | int]
) -> Strided[_N]:
    """The result of one of `VIEW_OPS`. `read` gives the number for one of its index operands.

    That of `memref.view` counts from a new base, which is `byte_shift` bytes into the source.
    """

    def lists(*names: str) -> list[tuple[_N | int, ...]]:
        return [tuple(map(read, entries_of(op, name))) for name in names]

    match op:
        case memref.SubviewOp():
            return subview(source, lists("offsets", "sizes", "strides"), kept_axes(op), numbers)
        case memref.CollapseShapeOp():
            return collapse(source, groups_of(op), numbers)
        case memref.ExpandShapeOp():
            return expand(source, groups_of(op), lists("output_shape")[0], numbers)
        case memref.ReinterpretCastOp():
            (offset,), sizes, strides = lists("offsets", "sizes", "strides")
            return Strided(offset, sizes, strides)
        case memref.ViewOp():
            shape = get_dynamic_index_list(op.result.type.get_shape(), op.sizes, DYNAMIC_INDEX)
            sizes = tuple(map(read, shape))
            return Strided(0, sizes, row_major(sizes, numbers))
    assert isinstance(op, _CASTS)
    return Strided(source.offset, tuple(source.sizes), tuple(source.strides))
