"""Builds the numbers of a memref: its sizes, offset, strides and address."""

from functools import partial, reduce

from xdsl.dialects.builtin import DYNAMIC_INDEX, NoneAttr
from xdsl.ir import SSAValue

from musair.analysis.strided import filled_in
from musair.analysis.views import Numbers, row_major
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
    metadata = code.once(memref.ExtractStridedMetaDataOp, memory).owner
    assert isinstance(metadata, memref.ExtractStridedMetaDataOp)
    offset, _, strides = filled_in(memref_type(memory), metadata.results[1:])
    return [offset, *strides]


def strides_of(code: Builder, memory: SSAValue) -> list[Mixed]:
    """In elements. Without a layout they follow from the sizes, which is plainer to read."""
    if not isinstance(memref_type(memory).layout, NoneAttr):
        return offset_and_strides(code, memory)[1:]
    return list(row_major(sizes_of(code, memory), numbers_of(code)))


def start_of(code: Builder, memory: SSAValue) -> SSAValue:
    return code.once(musa.PointerOfOp, memory)
