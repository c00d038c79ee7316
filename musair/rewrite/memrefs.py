"""Builds the numbers of a memref: its sizes, offset and strides."""

from functools import partial, reduce
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import SSAValue

from musair.analysis.strided import stated_numbers
from musair.analysis.views import Numbers
from musair.dialects.common.base import Mixed
from musair.rewrite.builder import Builder
from musair.upstream import memref


def numbers_of(code: Builder) -> Numbers[SSAValue]:
    """The arithmetic of views, as ops."""
    return Numbers(
        partial(reduce, code.add),
        code.product,
        lambda size, a, b: code.select(code.compare("eq", size, 1), a, b),
    )


def type_of(memory: SSAValue) -> MemRefType[Any]:
    assert isinstance(memory.type, MemRefType)
    return memory.type


def sizes_of(code: Builder, memory: SSAValue) -> list[Mixed]:
    return [
        code.once(memref.DimOp, memory, code.value(axis)) if size == DYNAMIC_INDEX else size
        for axis, size in enumerate(type_of(memory).get_shape())
    ]


def offset_and_strides(code: Builder, memory: SSAValue) -> list[Mixed]:
    offset, *rest = stated_numbers(type_of(memory))
    stated = [offset, *rest[len(rest) // 2 :]]
    metadata = code.once(memref.ExtractStridedMetaDataOp, memory).owner
    assert isinstance(metadata, memref.ExtractStridedMetaDataOp)
    paired = zip(stated, (metadata.offset, *metadata.strides), strict=True)
    return [actual if known is None else known for known, actual in paired]
