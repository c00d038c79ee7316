"""The IR's type for each of LLVM's."""

from __future__ import annotations

from functools import cache

from xdsl.dialects import builtin
from xdsl.dialects.builtin import IntegerType, MemRefType, VectorType
from xdsl.ir import Attribute

from musair.cpp.importer.ssa import types
from musair.cpp.importer.ssa.types import Array, Scalar, Struct, Type, Vector
from musair.dialects import musa
from musair.dialects.musa.data_layout import member_at, size_of

_FLOATS: dict[str, Attribute] = {
    "e4m3": builtin.f8E4M3FN,
    "e5m2": builtin.f8E5M2,
    "f16": builtin.f16,
    "bf16": builtin.bf16,
    "f32": builtin.f32,
    "f64": builtin.f64,
}
_FLOAT_STRUCTS = {
    "struct.__half": builtin.f16,
    "struct.__mt_bfloat16": builtin.bf16,
}


def solid_members(type: Array | Struct) -> list[tuple[int, Type]]:
    return [(offset, member) for offset, member in types.members(type) if member.size]


@cache
def ir_type(type: Type) -> Attribute:
    """An aggregate whose layout is not C's natural one becomes an array of bytes."""
    if isinstance(type, Scalar):
        if type.kind == "ptr":
            return musa.GENERIC_PTR
        return _FLOATS[type.kind] if type.is_float else IntegerType(type.bits)
    if isinstance(type, Vector):
        return VectorType(ir_type(type.element), [type.length])
    if isinstance(type, Struct) and type.is_descriptor:
        return musa.TensorDescType()
    if isinstance(type, Array):
        if type.size and size_of(element := ir_type(type.element)) == type.element.size:
            return musa.ArrayType(type.length, element)
    elif parts := solid_members(type):
        struct = musa.StructType([ir_type(member) for _, member in parts])
        offsets = [member_at(struct, [index])[1] for index in range(len(parts))]
        if offsets == [offset for offset, _ in parts] and size_of(struct) == type.size:
            return struct
    return musa.ArrayType(max(type.size, 1), builtin.i8)


@cache
def is_regular(type: Type) -> bool:
    """Whether the IR's type has the same members, at every depth."""
    if types.is_leaf(type):
        return size_of(ir_type(type)) == type.size
    if isinstance(type, Array):
        return is_regular(type.element)
    assert isinstance(type, Struct)
    is_struct = isinstance(ir_type(type), musa.StructType)
    return is_struct and all(is_regular(member) for _, member in solid_members(type))


def path_to(whole: Type, offset: int, part: Type) -> list[int]:
    """The indices that lead to a part of a regular aggregate."""
    path = []
    while offset or whole != part:
        assert isinstance(whole, Array | Struct)
        starts = [each for each in solid_members(whole) if each[0] <= offset]
        path.append(len(starts) - 1)
        offset, whole = offset - starts[-1][0], starts[-1][1]
    return path


def buffer_type(type: Type, space: musa.Space) -> MemRefType:
    """A memref with the variable's bytes, whose elements are the source's where that can be."""
    shape = []
    while isinstance(type, Array) and type.size:
        shape.append(type.length)
        type = type.element
    element: Attribute = builtin.i8
    if isinstance(type, Struct) and type.name in _FLOAT_STRUCTS:
        element = _FLOAT_STRUCTS[type.name]
    else:
        kinds = types.leaf_types(type)
        leaf = kinds.pop() if len(kinds) == 1 else types.I8
        if isinstance(leaf, Vector):
            leaf = leaf.element
        if isinstance(leaf, Scalar):
            element = ir_type(leaf if leaf.is_float else types.integer(8 * leaf.size))
        if not isinstance(type, Scalar) or type.size != size_of(element):
            shape.append(max(type.size // size_of(element), 1))
    return MemRefType(element, shape, memory_space=space.memref_space)
