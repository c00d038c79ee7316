"""Turns `memcpy`, `memset` and accesses to whole structs into plain loads and stores."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from math import gcd

from musair.cpp.importer.ssa import (
    AccessOptions,
    Call,
    Info,
    Value,
    address,
    base_and_offset,
    constant,
    moved,
    origin,
    types,
)
from musair.cpp.importer.ssa.types import I32, VOID, Scalar, Struct, Type, Vector

# A larger variable is not worth a value per member, nor a larger copy one access.
_MOST_LEAVES = 64
_LONGEST_ACCESS = 512
_VECTOR_LENGTHS = (2, 3, 4)
_ACCESSED: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("load", "fill", "simt.atomic", "simt.atomic_cas"), (0,)),
    # Its source may be anywhere, if no byte is read.
    "simt.copy_async": (0,),
    "store": (1,),
    "copy": (0, 1),
}

_Leaves = Sequence[tuple[int, Type]]


def pointers_of(value: Value) -> tuple[int, ...]:
    """Which operands are addresses that `value` accesses, at a length that is known."""
    if value.op in ("copy", "fill"):
        known = value.args[2].op == "const" and (value.op == "copy" or value.args[1].op == "const")
        return ((0, 1) if value.op == "copy" else (0,)) if known else ()
    return _ACCESSED[value.op] if value.op in ("load", "store") else ()


def accessed_operands(value: Value) -> tuple[int, ...]:
    """Which operands are addresses that `value` accesses, and does not keep."""
    return _ACCESSED.get(value.op, ())


def may_overlap(copy: Value) -> bool:
    """Whether a copy might break the rule of `memcpy`, that its ends are equal or apart."""
    destination, source, length = (arg.current() for arg in copy.args)
    (first, start), (second, end) = base_and_offset(destination), base_and_offset(source)
    if copy.ends.allows_overlap:
        return False
    if length.op == "const":
        if first is second:
            return 0 < abs(start - end) < length.number
        if length.number <= min(copy.ends.destination.alignment, copy.ends.source.alignment):
            return False
    variables = {origin(destination), origin(source)}
    return len(variables) == 1 or not all(each.op in ("slot", "address") for each in variables)


class _Pieces:
    """Builds what replaces one access."""

    def __init__(self, access: Value) -> None:
        self.values: list[Value] = []
        self._access = access

    def make(self, op: str, type: Type, args: Sequence[Value], info: Info = None) -> Value:
        self.values.append(Value(op, type, args, info, self._access.position))
        return self.values[-1]

    def _place(self, index: int, offset: int) -> tuple[Value, AccessOptions]:
        whole = self._access.ends[:2][index] if self._access.op == "copy" else self._access.access
        self.values.append(moved(self._access.args[index], offset, self._access.position))
        return self.values[-1], whole._replace(alignment=gcd(whole.alignment, offset))

    def load(self, index: int, offset: int, type: Type) -> Value:
        pointer, access = self._place(index, offset)
        return self.make("load", type, [pointer], access)

    def store(self, index: int, offset: int, value: Value) -> None:
        pointer, access = self._place(index, offset)
        self.make("store", VOID, [value, pointer], access)

    def filler(self, type: Type) -> Value:
        """A value of `type` whose every byte is that of the `memset`."""
        byte = self._access.args[1].number % 256
        if isinstance(type, Vector) and byte:
            return self.make("pack", type, [self.filler(type.element)] * type.length)
        return constant(type, int.from_bytes(bytes([byte]) * type.size))


def _leaves_within(type: Type, start: int, length: int) -> _Leaves | None:
    """The leaves that a run of bytes covers, unless there are many or it cuts one."""
    found = list(islice(types.leaves(type, -start), _MOST_LEAVES + 1))
    inside = [(at, leaf) for at, leaf in found if at < length and at + leaf.size > 0]
    if len(found) > _MOST_LEAVES or not 0 <= start <= type.size - length or not inside:
        return None
    return inside if all(0 <= at <= length - leaf.size for at, leaf in inside) else None


def _as_vector(leaves: _Leaves) -> Vector | None:
    """float4 and its like move to and from memory in one access."""
    first = leaves[0][1]
    if not isinstance(first, Scalar) or first.kind == "ptr" or len(leaves) not in _VECTOR_LENGTHS:
        return None
    is_dense = list(leaves) == [(index * first.size, first) for index in range(len(leaves))]
    return Vector(len(leaves), first) if is_dense else None


def _split_copy(copy: Value, leaves: _Leaves, slots: set[Value], pieces: _Pieces) -> None:
    vector = _as_vector(leaves)
    destination, source = (base_and_offset(pointer)[0] for pointer in copy.args[:2])
    # The members of a literal are better read one by one, since each then becomes a constant.
    if vector and source not in slots and not str(source.info).startswith("__const."):
        whole = pieces.load(1, 0, vector)
        picks = ([whole, constant(I32, index)] for index in range(vector.length))
        parts = [pieces.make("vector.extract", vector.element, pick) for pick in picks]
    else:
        parts = [pieces.load(1, offset, leaf) for offset, leaf in leaves]
    if vector and destination not in slots:
        pieces.store(0, 0, pieces.make("pack", vector, parts))
    else:
        for (offset, _), part in zip(leaves, parts, strict=True):
            pieces.store(0, offset, part)


def _split_vector(
    access: Value, type: Vector, place: tuple[Value, int], pieces: _Pieces
) -> list[Value] | None:
    """Undoes the joining of a short copy whose pointer has since turned out to be a local's."""
    size = type.element.size
    leaves = _leaves_within(place[0].storage.type, place[1], type.length * size) or ()
    if (
        type.length not in _VECTOR_LENGTHS
        or [leaf.size for _, leaf in leaves] != [size] * type.length
    ):
        return None
    if access.op == "load":
        parts = [pieces.load(0, offset, type.element) for offset, _ in leaves]
        access.replacement = pieces.make("pack", type, parts)
    else:
        for index, (offset, _) in enumerate(leaves):
            pick = [access.args[0], constant(I32, index)]
            pieces.store(1, offset, pieces.make("vector.extract", type.element, pick))
    return pieces.values


def split_access(value: Value, slots: set[Value]) -> list[Value] | None:
    """Accesses to single members that replace `value`, if it touches several in one of `slots`."""
    places = [base_and_offset(value.args[index]) for index in pointers_of(value)]
    if not (places := [place for place in places if place[0] in slots]):
        return None
    pieces = _Pieces(value)
    if value.op in ("copy", "fill"):
        slot, start = places[0]
        if len(places) == 2 and may_overlap(value):
            return None
        # Programs compare and hash the bytes of a struct that they have cleared or copied.
        leaves = _leaves_within(types.with_padding(slot.storage.type), start, value.args[2].number)
        if leaves is None:
            return None
        has_descriptor = any(isinstance(leaf, Struct) for _, leaf in leaves)
        if value.op == "fill" and value.args[1].number and has_descriptor:
            return None
        if value.op == "copy":
            _split_copy(value, leaves, slots, pieces)
        else:
            for offset, leaf in leaves:
                pieces.store(0, offset, pieces.filler(leaf))
        return pieces.values
    type = value.type if value.op == "load" else value.args[0].type
    if isinstance(type, Vector):
        return _split_vector(value, type, places[0], pieces)
    if types.is_leaf(type) or (leaves := _leaves_within(type, 0, type.size)) is None:
        return None
    if value.op == "load":
        parts = [pieces.load(0, offset, leaf) for offset, leaf in leaves]
        value.replacement = pieces.make("pack", type, parts)
    else:
        for offset, leaf in leaves:
            pieces.store(1, offset, pieces.make("field", leaf, [value.args[0]], offset))
    return pieces.values


def expand_copy(value: Value) -> list[Value]:
    """One wide access for a short copy or fill, and a call of the headers' loop for any other."""
    pieces = _Pieces(value)
    if not pointers_of(value) or (length := value.args[2].number) > _LONGEST_ACCESS:
        pieces.make("call", VOID, [address(f"__musair_{value.op}"), *value.args], Call())
    elif length:
        accesses = value.ends[:2] if value.op == "copy" else (value.access,)
        word = types.integer(8 * gcd(length, I32.size, *(each.alignment for each in accesses)))
        type = word if length == word.size else Vector(length // word.size, word)
        pieces.store(0, 0, pieces.load(1, 0, type) if value.op == "copy" else pieces.filler(type))
    return pieces.values
