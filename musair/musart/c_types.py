"""The enums, flags and structs of the runtime API, as driver_types.h declares them."""

from __future__ import annotations

import re
import struct
from functools import cache
from typing import NamedTuple

from musair.cpp.toolchain import INCLUDE
from musair.dialects.musa.data_layout import round_up

# The codes of `struct`. A size is signed, so that one which has wrapped can be told.
_NUMBERS = {
    "int": "i",
    "unsigned": "I",
    "unsigned char": "B",
    "unsigned long long": "Q",
    "size_t": "q",
    "float": "f",
}
_MEMBERS = r"(?:const |struct )?(unsigned long long|unsigned char|\w+)(.+)"


class Member(NamedTuple):
    name: str
    type: str
    offset: int


class Layout(NamedTuple):
    """A scalar has a `code` for `struct`. A struct has `members`, but for its reserved arrays."""

    size: int
    alignment: int
    code: str = ""
    members: tuple[Member, ...] = ()


@cache
def _header() -> str:
    return (INCLUDE / "driver_types.h").read_text()


def _between(start: str, end: str) -> str:
    return _header().partition(start)[2].partition(end)[0]


@cache
def enumerators(name: str, macro: str = "MUSAIR_ENUM") -> dict[str, int]:
    """There are none if the header has no such enum."""
    found, value = {}, -1
    for each in filter(None, _between(f"{macro}({name},", ")").split(",")):
        enumerator, _, given = each.partition("=")
        found[enumerator.strip()] = value = int(given) if given else value + 1
    return found


def flag_bits(name: str) -> dict[str, int]:
    return {flag: bit for flag, bit in enumerators(name, "MUSAIR_FLAGS").items() if bit}


@cache
def layout_of(type: str) -> Layout:
    body = "unsigned x, y, z;" if type == "dim3" else _between(f"typedef struct {type} {{", "}")
    if not body:
        # All else is a pointer: to data, to a function, or a handle.
        code = _NUMBERS.get(type, "i" if enumerators(type) else "q")
        return Layout(struct.calcsize(code), struct.calcsize(code), code)
    members, size, alignment = [], 0, 1
    for base, declarators in re.findall(rf"\s*{_MEMBERS}", body.replace(";", "\n")):
        for stars, name, length in re.findall(r"(\**) ?(\w+)(?:\[(\d+)\])?", declarators):
            part = layout_of(base + stars)
            size = round_up(size, part.alignment)
            if not length:
                members.append(Member(name, base + stars, size))
            size += part.size * int(length or 1)
            alignment = max(alignment, part.alignment)
    return Layout(round_up(size, alignment), alignment, members=tuple(members))
