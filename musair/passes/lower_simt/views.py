"""A memref as a pointer and numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import Any

from xdsl.dialects.builtin import MemRefType, NoneAttr, VectorType, i1
from xdsl.dialects.vector import CombiningKindAttr, CombiningKindFlag
from xdsl.ir import Attribute, SSAValue

from musair.analysis.strided import is_strided, stated_numbers
from musair.dialects import musa
from musair.dialects.common.base import Mixed, require
from musair.rewrite.builder import INDEX, Builder
from musair.upstream import arith, vector


def pointer_type(type: MemRefType[Any]) -> musa.PointerType:
    """In device code a memref with no space is generic, as it is to MLIR's GPU backends."""
    space = musa.space_of(type)
    return musa.GENERIC_PTR if space is musa.Space.HOST else musa.PointerType(space)


def cast_pointer(builder: Builder, pointer: SSAValue, type: musa.PointerType) -> SSAValue:
    if pointer.type == type:
        return pointer
    if musa.GENERIC_PTR not in (pointer.type, type):
        pointer = cast_pointer(builder, pointer, musa.GENERIC_PTR)
    return builder.once(musa.PtrCastOp, pointer, type.data)


def declared(type: MemRefType[Any]) -> list[int | None]:
    """The offset, the sizes and, if there is a layout, the strides, with None where dynamic."""
    require(
        is_strided(type),
        f"device code needs a layout with one stride for each dimension, got {type}",
    )
    numbers = stated_numbers(type)
    return numbers[: type.get_num_dims() + 1] if isinstance(type.layout, NoneAttr) else numbers


def part_types(type: Attribute) -> list[Attribute]:
    """What carries a value of this type through a call, a branch or a launch."""
    if not isinstance(type, MemRefType):
        return [type]
    return [pointer_type(type), *[INDEX] * declared(type).count(None)]


def part_names(type: MemRefType[Any], name: str) -> list[str]:
    axes = range(type.get_num_dims())
    roles = ["offset", *(f"size{axis}" for axis in axes), *(f"stride{axis}" for axis in axes)]
    paired = zip(roles, declared(type), strict=False)
    return [name, *(f"{name}_{role}" for role, known in paired if known is None)]


def splat(builder: Builder, shape: Sequence[int], number: Mixed) -> SSAValue:
    value = builder.value(number)
    return builder.once(vector.BroadcastOp, value, VectorType(value.type, shape))


def reduce_mask(builder: Builder, mask: SSAValue, kind: CombiningKindFlag) -> SSAValue:
    """All the elements of a mask of any rank, combined into one `i1`."""
    assert isinstance(mask.type, VectorType)
    if len(shape := mask.type.get_shape()) != 1:
        mask = builder.once(vector.ShapeCastOp, mask, VectorType(i1, [prod(shape)]))
    return builder.once(vector.ReductionOp, mask, CombiningKindAttr(kind))


def along(builder: Builder, shape: Sequence[int], axis: int) -> SSAValue:
    """A vector whose elements hold their own coordinate along `axis`."""
    if not shape:
        return splat(builder, shape, 0)
    steps = builder.once(vector.StepOp, shape[axis])
    if trailing := len(shape) - axis - 1:
        column = VectorType(INDEX, [shape[axis], *[1] * trailing])
        steps = builder.once(vector.ShapeCastOp, steps, column)
    whole = VectorType(INDEX, shape)
    return steps if steps.type == whole else builder.once(vector.BroadcastOp, steps, whole)


@dataclass(frozen=True)
class View:
    """The offset and strides count elements. The base may have a narrower space than the type."""

    type: MemRefType[Any]
    base: SSAValue
    offset: Mixed
    sizes: Sequence[Mixed]
    strides: Sequence[Mixed]

    @staticmethod
    def of(
        builder: Builder, type: MemRefType[Any], base: SSAValue, numbers: Sequence[Mixed | None]
    ) -> View:
        """`numbers` is ordered as by `declared`. What the type states takes precedence."""
        offset, *rest = [
            given if known is None else known
            for known, given in zip(declared(type), numbers, strict=False)
        ]
        filled = [number for number in rest if number is not None]
        assert offset is not None and len(filled) == len(rest)
        sizes, strides = filled[: type.get_num_dims()], filled[type.get_num_dims() :]
        return View(type, base, offset, sizes, strides or row_major(builder, sizes, 1))

    @staticmethod
    def from_parts(builder: Builder, type: MemRefType[Any], parts: Iterator[SSAValue]) -> View:
        """Takes from `parts` what `part_types` lists."""
        base = next(parts)
        numbers = [next(parts) if known is None else known for known in declared(type)]
        return View.of(builder, type, base, numbers)

    @property
    def numbers(self) -> list[Mixed]:
        return [self.offset, *self.sizes, *self.strides]

    def parts(self, builder: Builder) -> list[SSAValue]:
        paired = zip(declared(self.type), self.numbers, strict=False)
        dynamic = [builder.value(number) for known, number in paired if known is None]
        return [cast_pointer(builder, self.base, pointer_type(self.type)), *dynamic]

    def element(self, builder: Builder, indices: Sequence[Mixed]) -> Mixed:
        """How many elements from the base the indices lead. Missing ones count as 0."""
        return reduce(builder.add, map(builder.mul, indices, self.strides), self.offset)

    def address(self, builder: Builder, indices: Sequence[Mixed] = ()) -> SSAValue:
        size = musa.size_of(self.type.element_type)
        return moved(builder, self.base, builder.mul(self.element(builder, indices), size))

    def _vector_strides(self, shape: Sequence[int]) -> Sequence[Mixed]:
        return [*[0] * len(shape), *self.strides][len(self.strides) :]

    def is_contiguous(self, builder: Builder, shape: Sequence[int]) -> bool:
        """Whether a vector over the last dimensions is known to be one run of memory."""
        dense = row_major(builder, shape, 1)
        paired = zip(shape, self._vector_strides(shape), dense, strict=True)
        return all(size == 1 or stride == wanted for size, stride, wanted in paired)

    def vector_offsets(self, builder: Builder, shape: Sequence[int]) -> SSAValue:
        """How many elements from its first each element of such a vector lies."""
        terms = []
        for axis, stride in enumerate(self._vector_strides(shape)):
            term = along(builder, shape, axis)
            if stride != 1:
                term = builder.binary(arith.MuliOp, term, splat(builder, shape, stride))
            terms.append(term)
        terms = terms or [splat(builder, shape, 0)]
        return reduce(lambda a, b: builder.binary(arith.AddiOp, a, b), terms)


def moved(builder: Builder, pointer: SSAValue, bytes: Mixed) -> SSAValue:
    return pointer if bytes == 0 else builder.once(musa.PtrAddOp, pointer, builder.value(bytes))


def row_major(builder: Builder, sizes: Sequence[Mixed], innermost: Mixed) -> list[Mixed]:
    """The strides of dimensions that follow each other with no gaps."""
    strides = [innermost]
    for size in reversed(sizes[1:]):
        strides.append(builder.mul(strides[-1], size))
    return strides[::-1] if sizes else []
