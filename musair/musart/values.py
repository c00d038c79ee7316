"""Turns what a call is given into values for its handler, and the handler's results back.

An enum is its enumerator's name, flags are a set of names, a handle is its object, `dim3` is a
tuple, and any other struct is a `Record`. Other pointers stay addresses.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any, TypeVar

from musair.cpp.api_table import read_table
from musair.musart.c_types import enumerators, flag_bits, layout_of
from musair.musart.context import CallContext
from musair.musart.errors import Refusal, require

# A struct, with C's names for its members. One that a result leaves out is zero.
Record = SimpleNamespace
Flags = frozenset[str]
Decoder = Callable[[CallContext, int], Any]
_Decoder = TypeVar("_Decoder", bound=Decoder)

NO_FLAGS = Flags()
# A longer array has a wrong count, and reading it would exhaust the memory.
MOST_ELEMENTS = 1 << 24
_DECODERS: dict[str, Decoder] = {}


def decodes(*types: str) -> Callable[[_Decoder], _Decoder]:
    """Registers what makes a value of a word. It gives None for a word that stands for none."""

    def register(decode: _Decoder) -> _Decoder:
        _DECODERS.update(dict.fromkeys(types, decode))
        return decode

    return register


def is_handle(type: str, kind: type) -> None:
    decodes(type)(lambda session, word: session.handles.find(word, kind))


@decodes("musaHostFn_t", "musaStreamCallback_t")
def _function(session: CallContext, address: int) -> int | None:
    return address or None


@cache
def decoder_of(type: str) -> Decoder | None:
    """There is none for a type whose value is its word."""
    names = {value: name for name, value in enumerators(type).items()}
    if not (find := _DECODERS.get(type)) and not names:
        return None

    def decode(session: CallContext, word: int) -> Any:
        if (value := find(session, word) if find else names.get(word)) is None:
            raise Refusal(read_table().refusals.get(type, "InvalidValue"))
        return value

    return decode


def decode_flags(name: str, word: int) -> Flags:
    if not word:
        return NO_FLAGS
    given = {flag: bit for flag, bit in flag_bits(name).items() if word & bit}
    require(sum(given.values()) == word)
    return Flags(given)


def encode_flags(name: str, flags: Flags) -> int:
    return sum(flag_bits(name)[each] for each in flags)


def _unpack(session: CallContext, type: str, data: bytes, offset: int) -> Any:
    layout = layout_of(type)
    if layout.code:
        word, decode = struct.unpack_from(layout.code, data, offset)[0], decoder_of(type)
        return decode(session, word) if decode else word
    members = {m.name: _unpack(session, m.type, data, offset + m.offset) for m in layout.members}
    return tuple(members.values()) if type == "dim3" else Record(**members)


def read_array(session: CallContext, type: str, address: int, count: int) -> list[Any]:
    require(count == 0 or (address and 0 < count <= MOST_ELEMENTS))
    size = layout_of(type).size
    data = session.channel.read(address, count * size).tobytes()
    return [_unpack(session, type, data, index * size) for index in range(count)]


def read(session: CallContext, type: str, address: int) -> Any:
    return read_array(session, type, address, 1)[0]


def pack(session: CallContext, type: str, value: Any) -> bytes:
    """None stands for zeros."""
    layout = layout_of(type)
    if value is None:
        return bytes(layout.size)
    if layout.code:
        if isinstance(value, str):
            value = enumerators(type)[value]
        elif not isinstance(value, int | float):
            value = session.handles.of(value)
        return struct.pack(layout.code, value)
    data = bytearray(layout.size)
    for index, member in enumerate(layout.members):
        part = value[index] if type == "dim3" else getattr(value, member.name, None)
        packed = pack(session, member.type, part)
        data[member.offset : member.offset + len(packed)] = packed
    return bytes(data)


def pack_array(session: CallContext, type: str, values: Sequence[Any]) -> bytes:
    return b"".join(pack(session, type, each) for each in values)


def write(session: CallContext, type: str, address: int, value: Any) -> None:
    require(address)
    session.channel.write(address, pack(session, type, value))


def write_member(session: CallContext, type: str, address: int, name: str, value: Any) -> None:
    """For a struct that is both given and filled in."""
    member = next(each for each in layout_of(type).members if each.name == name)
    write(session, member.type, address + member.offset, value)


def member_word(session: CallContext, type: str, address: int, name: str) -> int:
    """For a struct whose other members may hold anything."""
    require(address)
    member = next(each for each in layout_of(type).members if each.name == name)
    return session.channel.get(address + member.offset, layout_of(member.type).code)[0]
