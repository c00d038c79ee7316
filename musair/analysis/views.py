"""The offset, sizes and strides of each view of a memref, over any kind of number.

A number is an integer where it is known, and else whatever a backend computes with: an SSA value
or C++ text. Nothing here checks that a view is valid, and the base address is the backend's affair.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import prod
from typing import Generic, Self, TypeVar

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Operation

from musair.analysis.strided import groups_of, kept_axes
from musair.dialects.base import Mixed, entries_of
from musair.upstream import memref

_N = TypeVar("_N")
_Lists = list[tuple[_N | int, ...]]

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


def row_major(
    sizes: Sequence[_N | int], numbers: Numbers[_N], innermost: _N | int = 1
) -> tuple[_N | int, ...]:
    """The strides of dimensions that follow each other with no gaps."""
    strides = [innermost]
    for size in reversed(sizes[1:]):
        strides.append(numbers.product((strides[-1], size)))
    return tuple(reversed(strides)) if sizes else ()


@dataclass(frozen=True)
class Strided(Generic[_N]):
    """The offset and the strides count elements. A backend's subclass adds the base address."""

    offset: _N | int
    sizes: tuple[_N | int, ...]
    strides: tuple[_N | int, ...]

    @property
    def numbers(self) -> list[_N | int]:
        return [self.offset, *self.sizes, *self.strides]

    def position(self, indices: Iterable[_N | int], numbers: Numbers[_N]) -> _N | int:
        """How many elements from the base the indices lead. Missing ones count as 0."""
        steps = map(numbers.product, zip(indices, self.strides, strict=False))
        return numbers.total(chain([self.offset], steps))

    def vector_strides(self, rank: int) -> tuple[_N | int, ...]:
        """Those of a vector that lies along the last dimensions. Any further ones have stride 0."""
        padded: tuple[_N | int, ...] = (*[0] * rank, *self.strides)
        return padded[len(self.strides) :]

    def subview(self, part: _Lists[_N], kept: list[int], numbers: Numbers[_N]) -> Self:
        """`part` is the op's offsets, sizes and steps, and `kept` its `kept_axes`."""
        offsets, sizes, steps = part
        return replace(
            self,
            offset=self.position(offsets, numbers),
            sizes=tuple(sizes[axis] for axis in kept),
            strides=tuple(numbers.product((self.strides[axis], steps[axis])) for axis in kept),
        )

    def collapse(self, groups: list[list[int]], numbers: Numbers[_N]) -> Self:
        sizes, strides = [], []
        for group in groups:
            sizes.append(numbers.product(self.sizes[axis] for axis in group))
            # The stride of a dimension of size 1 is arbitrary, so take the innermost other one.
            stride = self.strides[group[0]]
            for axis in group[1:]:
                stride = numbers.choose(self.sizes[axis], stride, self.strides[axis])
            strides.append(stride)
        return replace(self, sizes=tuple(sizes), strides=tuple(strides))

    def expand(
        self, groups: list[list[int]], sizes: Sequence[_N | int], numbers: Numbers[_N]
    ) -> Self:
        # A source of rank 0 has no groups, and all its new sizes are 1.
        strides: list[_N | int] = [] if groups else [1] * len(sizes)
        for group, innermost in zip(groups, self.strides, strict=True):
            strides += row_major([sizes[axis] for axis in group], numbers, innermost)
        return replace(self, sizes=tuple(sizes), strides=tuple(strides))

    def apply(self, op: Operation, numbers: Numbers[_N], read: Callable[[Mixed], _N | int]) -> Self:
        """The result of one of `VIEW_OPS`. `read` gives the number for one of its index operands.

        That of `memref.view` counts from a new base, which is `byte_shift` bytes into the source.
        """

        def lists(*names: str) -> _Lists[_N]:
            return [tuple(map(read, entries_of(op, name))) for name in names]

        match op:
            case memref.SubviewOp():
                return self.subview(lists("offsets", "sizes", "strides"), kept_axes(op), numbers)
            case memref.CollapseShapeOp():
                return self.collapse(groups_of(op), numbers)
            case memref.ExpandShapeOp():
                return self.expand(groups_of(op), lists("output_shape")[0], numbers)
            case memref.ReinterpretCastOp():
                (offset,), sizes, strides = lists("offsets", "sizes", "strides")
                return replace(self, offset=offset, sizes=sizes, strides=strides)
            case memref.ViewOp():
                shape = get_dynamic_index_list(op.result.type.get_shape(), op.sizes, DYNAMIC_INDEX)
                sizes = tuple(map(read, shape))
                return replace(self, offset=0, sizes=sizes, strides=row_major(sizes, numbers))
        assert isinstance(op, _CASTS)
        return self
