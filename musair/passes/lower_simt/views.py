"""A memref as a pointer and numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from xdsl.dialects.builtin import MemRefType, NoneAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.exceptions import VerifyException

from musair.analysis import views
from musair.analysis.strided import filled_in, is_strided, stated_numbers
from musair.dialects import musa
from musair.dialects.base import Mixed
from musair.rewrite.builder import INDEX, Builder, folded
from musair.rewrite.memrefs import numbers_of
from musair.rewrite.vectors import along, splat
from musair.upstream import arith, memref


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
    if not is_strided(type):
        message = f"device code needs a layout with one stride for each dimension, got {type}"
        raise VerifyException(message)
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


@dataclass(frozen=True)
class PointerView(views.Strided[SSAValue]):
    """The base may have a narrower space than the type."""

    type: MemRefType[Any]
    base: SSAValue

    @staticmethod
    def of(
        builder: Builder, type: MemRefType[Any], base: SSAValue, numbers: Sequence[Mixed]
    ) -> PointerView:
        """`numbers` is ordered as by `declared`. What the type states takes precedence."""
        offset, sizes, strides = filled_in(type, numbers)
        if isinstance(type.layout, NoneAttr):
            strides = views.row_major(sizes, numbers_of(builder))
        return PointerView(offset, sizes, strides, type, base)

    @staticmethod
    def from_parts(
        builder: Builder, type: MemRefType[Any], parts: Iterator[SSAValue]
    ) -> PointerView:
        """Takes from `parts` what `part_types` lists."""
        base = next(parts)
        numbers = [next(parts) if known is None else known for known in declared(type)]
        return PointerView.of(builder, type, base, numbers)

    def parts(self, builder: Builder) -> list[SSAValue]:
        paired = zip(declared(self.type), self.numbers, strict=False)
        dynamic = [builder.value(number) for known, number in paired if known is None]
        return [cast_pointer(builder, self.base, pointer_type(self.type)), *dynamic]

    def address(self, builder: Builder, indices: Sequence[Mixed] = ()) -> SSAValue:
        position = self.position(indices, numbers_of(builder))
        return builder.advance(self.base, position, musa.size_of(self.type.element_type))

    def seen_through(self, builder: Builder, op: Any) -> PointerView:
        """The result of an op that makes a view of this one."""
        base = self.base
        if isinstance(op, memref.ViewOp):
            base = builder.advance(self.address(builder), op.byte_shift)
        view = self.apply(op, numbers_of(builder), lambda entry: entry)
        return PointerView.of(builder, op.results[0].type, base, [*map(folded, view.numbers)])

    def is_contiguous(self, shape: Sequence[int]) -> bool:
        """Whether a vector over the last dimensions is known to be one run of memory."""
        dense = views.row_major(shape, views.INTEGERS)
        paired = zip(shape, self.vector_strides(len(shape)), dense, strict=True)
        return all(size == 1 or stride == wanted for size, stride, wanted in paired)

    def vector_offsets(self, builder: Builder, shape: Sequence[int]) -> SSAValue:
        """How many elements from its first each element of such a vector lies."""
        terms = []
        for axis, stride in enumerate(self.vector_strides(len(shape))):
            term = along(builder, shape, axis)
            if stride != 1:
                term = builder.binary(arith.MuliOp, term, splat(builder, shape, stride))
            terms.append(term)
        terms = terms or [splat(builder, shape, 0)]
        return reduce(lambda a, b: builder.binary(arith.AddiOp, a, b), terms)
