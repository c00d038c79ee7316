"""LLVM's types, laid out as clang lays them out for device code."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from musair.dialects.musa.data_layout import round_up

# Structs of our headers whose members the importer never looks at.
_DESCRIPTOR_NAMES = ("struct.MUtensorDescriptor",)


def _power_of_two_bytes(bits: int) -> int:
    return 1 << max((bits - 1).bit_length() - 3, 0)


@dataclass(frozen=True)
class Scalar:
    """`kind` is "int", "ptr", "void" or the name of a float type, such as "f32"."""

    kind: str
    bits: int

    @property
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

    @property
    def size(self) -> int:
        return self.length * self.element.size

    @property
    def alignment(self) -> int:
        return self.element.alignment


@dataclass(frozen=True)
class Struct:
    fields: tuple[Type, ...]
    packed: bool = False
    name: str = ""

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
        return 1 if self.packed else max((field.alignment for field in self.fields), default=1)

    @property
    def is_descriptor(self) -> bool:
        return self.name in _DESCRIPTOR_NAMES


Type = Scalar | Vector | Array | Struct


def integer(bits: int) -> Scalar:
    return Scalar("int", bits)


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
    """The offset and type of a member."""
    if isinstance(type, Struct):
        return type.offsets[index], type.fields[index]
    assert not isinstance(type, Scalar)
    return index * type.element.size, type.element


def members(type: Array | Struct | Vector) -> Iterator[tuple[int, Type]]:
    count = len(type.fields) if isinstance(type, Struct) else type.length
    return (member_of(type, index) for index in range(count))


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
    parts = type.fields if isinstance(type, Struct) else [type.element]
    return {leaf for part in parts for leaf in leaf_types(part)}


def named_struct(name: str, body: Struct) -> Struct:
    struct = Struct(body.fields, body.packed, name)
    # A union's type is that of one member, whose padding may hold the data of another.
    if name.startswith("union.") and sum(leaf.size for _, leaf in leaves(struct)) < struct.size:
        word = integer(8 * min(struct.alignment, 8))
        return Struct((Array(struct.size // word.size, word),), name=name)
    return struct
