"""Sizes, alignments and field offsets of the types that can live in memory."""

from collections.abc import Sequence
from functools import cache
from math import prod

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, VectorType
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from musair.dialects.musa.types import ArrayType, EncodedType, PointerType, StructType

# A vector of 2, 4 or more elements is aligned to its size, but never to more than this.
_MAX_VECTOR_ALIGNMENT = 16


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def is_aggregate(type: Attribute) -> bool:
    return isinstance(type, StructType | ArrayType | EncodedType)


@cache
def _fields(type: Attribute) -> Sequence[Attribute]:
    if isinstance(type, StructType):
        return type.fields.data
    assert isinstance(type, EncodedType)
    integers = [(IntegerType(8 * field.bytes), field.length) for field in type.ENCODING.fields]
    return [ArrayType(length, integer) if length else integer for integer, length in integers]


def _offsets(fields: Sequence[Attribute]) -> list[int]:
    """The offset of each field, and then the end of the last."""
    offsets, end = [], 0
    for field in fields:
        offsets.append(round_up(end, alignment_of(field)))
        end = offsets[-1] + size_of(field)
    return [*offsets, end]


@cache
def _measure(type: Attribute) -> tuple[int, int]:
    if isinstance(type, IndexType | PointerType):
        return 8, 8
    if (isinstance(type, IntegerType) or isa(type, AnyFloat)) and 0 < type.bitwidth <= 64:
        size = next(size for size in (1, 2, 4, 8) if type.bitwidth <= 8 * size)
        return size, size
    if isinstance(type, VectorType) and not is_aggregate(type.element_type):
        count, element = prod(type.get_shape()), size_of(type.element_type)
        is_power_of_two = count & (count - 1) == 0
        size = count * element
        return size, min(size, _MAX_VECTOR_ALIGNMENT) if is_power_of_two else element
    if isinstance(type, ArrayType):
        return type.length.data * size_of(type.element), alignment_of(type.element)
    if isinstance(type, EncodedType):
        return type.ENCODING.size, type.ENCODING.alignment
    if isinstance(type, StructType):
        alignment = max(type.least_alignment.data, *map(alignment_of, type.fields.data))
        return round_up(_offsets(type.fields.data)[-1], alignment), alignment
    raise VerifyException(
        f"{type} cannot be held in memory; use an integer or float of up to 64 bits, a pointer, "
        "a vector, an array, a struct or a descriptor"
    )


def size_of(type: Attribute) -> int:
    """Bytes in memory. An integer or float takes the next of 1, 2, 4 or 8, also in a vector."""
    return _measure(type)[0]


def alignment_of(type: Attribute) -> int:
    return _measure(type)[1]


def is_pod(type: Attribute) -> bool:
    """Whether values of this type can be loaded, stored and copied as bytes."""
    try:
        _measure(type)
    except VerifyException:
        return False
    return True


def member_count(aggregate: Attribute) -> int:
    return aggregate.length.data if isinstance(aggregate, ArrayType) else len(_fields(aggregate))


def member_at(aggregate: Attribute, path: Sequence[int]) -> tuple[Attribute, int]:
    """The type and byte offset of the member that `path` leads to."""
    member, offset = aggregate, 0
    for index in path:
        if not is_aggregate(member):
            raise VerifyException(f"position {list(path)} goes into {member}, which has no members")
        if not 0 <= index < member_count(member):
            raise VerifyException(
                f"{member} has {member_count(member)} members, so there is no member {index}"
            )
        if isinstance(member, ArrayType):
            offset += index * size_of(member.element)
            member = member.element
        else:
            fields = _fields(member)
            member, offset = fields[index], offset + _offsets(fields)[index]
    return member, offset
