"""Builds the numbers of a memref: its sizes, offset, strides and address."""

from functools import partial, reduce

from xdsl.dialects.builtin import DYNAMIC_INDEX, NoneAttr
from xdsl.ir import SSAValue

from musair.analysis.strided import stated_numbers
from musair.analysis.views import Numbers
from musair.dialects import musa
from musair.dialects.base import Mixed, memref_type
from musair.rewrite.builder import Builder
from musair.upstream import memref


def numbers_of(code: Builder) -> Numbers[SSAValue]:
    """The arithmetic of views, as ops."""
    return Numbers(
        partial(reduce, code.add),
        code.product,
        lambda size, a, b: code.select(code.compare("eq", size, 1), a, b),
    )


def sizes_of(code: Builder, memory: SSAValue) -> list[Mixed]:
    return [
        code.once(memref.DimOp, memory, code.value(axis)) if size == DYNAMIC_INDEX else size
        for axis, size in enumerate(memref_type(memory).get_shape())
    ]


def offset_and_strides(code: Builder, memory: SSAValue) -> list[Mixed]:
    offset, *rest = stated_numbers(memref_type(memory))
    stated = [offset, *rest[len(rest) // 2 :]]
    metadata = code.once(memref.ExtractStridedMetaDataOp, memory).owner
    assert isinstance(metadata, memref.ExtractStridedMetaDataOp)
    paired = zip(stated, (metadata.offset, *metadata.strides), strict=True)
    return [actual if known is None else known for known, actual in paired]


def strides_of(code: Builder, memory: SSAValue) -> list[Mixed]:
    """In elements. Without a layout they follow from the sizes, which is plainer to read."""
    if not isinstance(memref_type(memory).layout, NoneAttr):
        return offset_and_strides(code, memory)[1:]
    sizes = sizes_of(code, memory)
    return [code.product(sizes[axis + 1 :]) for axis in range(len(sizes))]


def start_of(code: Builder, memory: SSAValue) -> SSAValue:
    return code.once(musa.PointerOfOp, memory)
