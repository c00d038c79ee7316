"""LLVM's types, laid out as clang lays them out for device code."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

from musair.dialects.musa.data_layout import round_up

# Structs of our headers whose members the importer never looks at.
_DESCRIPTOR_NAMES = ("struct.MUtensorDescriptor",)
_WIDE_ALIGNMENT = 16


def _power_of_two_bytes(bits: int) -> int:
    return 1 << max((bits - 1).bit_length() - 3, 0)


@dataclass(frozen=True, eq=False)
class Scalar:
    """`kind` is "int", "ptr", "void" or the name of a float type, such as "f32".

    There is one object for each, since they are compared all the time.
    """

    kind: str
    bits: int

    @cached_property
    def size(self) -> int:
        return _power_of_two_bytes(self.bits)

    @property
    def alignment(self) -> int:
        return self.size

    @property
    def is_float(self) -> bool:
        return self.kind not in ("int", "ptr", "void")


@dataclass(frozen=True)
class Vector:
    length: int
    element: Scalar

    @property
    def size(self) -> int:
        return _power_of_two_bytes(self.length * self.element.bits)

    @property
    def alignment(self) -> int:
        return self.size


@dataclass(frozen=True)
class Array:
    length: int
    element: Type

    @cached_property
    def size(self) -> int:
        return self.length * self.element.size

    @property
    def alignment(self) -> int:
        return self.element.alignment


@dataclass(frozen=True)
class Struct:
    """With `keeps_padding`, a value also holds the bytes between and after the fields.

    One with `bits` stands for an integer of that width, which is too wide for a `Scalar`.
    """

    fields: tuple[Type, ...]
    packed: bool = False
    name: str = ""
    keeps_padding: bool = False
    bits: int = 0

    def __hash__(self) -> int:
        # That of the fields would walk all the structs inside.
        return hash((self.name, len(self.fields)))

    @cached_property
    def offsets(self) -> list[int]:
        """The offset of each field, and then the end of the last."""
        offsets, end = [], 0
        for field in self.fields:
            offsets.append(end if self.packed else round_up(end, field.alignment))
            end = offsets[-1] + field.size
        return [*offsets, end]

    @cached_property
    def size(self) -> int:
        return round_up(self.offsets[-1], self.alignment)

    @cached_property
    def alignment(self) -> int:
        if self.bits:
            return _WIDE_ALIGNMENT
        return 1 if self.packed else max((field.alignment for field in self.fields), default=1)

    @property
    def is_descriptor(self) -> bool:
        return self.name in _DESCRIPTOR_NAMES


Type = Scalar | Vector | Array | Struct


@cache
def integer(bits: int) -> Scalar:
    return Scalar("int", bits)


def wide_integer(bits: int) -> Struct:
    return Struct((I64,) * (round_up(bits, 8 * _WIDE_ALIGNMENT) // 64), bits=bits)


VOID, PTR = Scalar("void", 8), Scalar("ptr", 64)
I1, I8, I32, I64 = map(integer, (1, 8, 32, 64))
FLOATS = {
    kind: Scalar(kind, bits)
    for kind, bits in {"e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}.items()
}
DESCRIPTOR = Struct((Array(8, I64),), name=_DESCRIPTOR_NAMES[0])


def is_leaf(type: Type) -> bool:
    """Whether a value of this type is handled whole, and not member by member."""
    return isinstance(type, Scalar | Vector) or (isinstance(type, Struct) and type.is_descriptor)


def member_of(type: Type, index: int) -> tuple[int, Type]:
    """The offset and type of the member that LLVM gives this index."""
    if isinstance(type, Struct):
        return type.offsets[index], type.fields[index]
    assert not isinstance(type, Scalar)
    return index * type.element.size, type.element


def words_between(start: int, end: int) -> Iterator[tuple[int, Scalar]]:
    """The offset and type of the fewest aligned integers that cover a run of bytes."""
    while start < end:
        size = next(size for size in (8, 4, 2, 1) if start % size == 0 and start + size <= end)
        yield start, integer(8 * size)
        start += size


def members(type: Array | Struct | Vector) -> Iterator[tuple[int, Type]]:
    """The offset and type of all that a value holds, including the padding that it keeps."""
    if not isinstance(type, Struct):
        yield from (member_of(type, index) for index in range(type.length))
        return
    ends = [*type.offsets[1:-1], type.size]
    for offset, field, end in zip(type.offsets, type.fields, ends, strict=False):
        yield offset, field
        if type.keeps_padding:
            yield from words_between(offset + field.size, end)


def leaves(type: Type, start: int = 0) -> Iterator[tuple[int, Type]]:
    """The offset and type of everything in `type` that has no members, in order."""
    if is_leaf(type):
        yield start, type
    else:
        assert not isinstance(type, Scalar)
        for offset, member in members(type):
            yield from leaves(member, start + offset)


def leaf_types(type: Type) -> set[Type]:
    if is_leaf(type):
        return {type}
    assert isinstance(type, Array | Struct)
    parts = [part for _, part in members(type)] if isinstance(type, Struct) else [type.element]
    return {leaf for part in parts for leaf in leaf_types(part)}


@cache
def with_padding(type: Type) -> Type:
    """A type of the same layout whose leaves cover every byte."""
    if isinstance(type, Scalar):
        return integer(8 * type.size) if type.kind == "int" else type
    if isinstance(type, Vector):
        return Vector(type.size // type.element.size, type.element)
    if isinstance(type, Array):
        return Array(type.length, with_padding(type.element))
    fields = tuple(map(with_padding, type.fields))
    has_gaps = sum(field.size for field in fields) < type.size
    return replace(type, fields=fields, keeps_padding=has_gaps)


def named_struct(name: str, body: Struct) -> Type:
    struct = replace(body, name=name)
    # A union's type is that of one member, whose padding may hold the data of another.
    return with_padding(struct) if name.startswith("union.") else struct
