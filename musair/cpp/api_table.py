"""Reads api.def, the table of the runtime API, whose first lines explain its form."""

from __future__ import annotations

import re
from collections import Counter
from functools import cache
from typing import NamedTuple

from musair.cpp.toolchain import INCLUDE

TABLE = INCLUDE / "musair/api.def"

_PARAMETER = r"(optional )?(out )?(raw )?(.+?) (\w+)(?:\[(\w+)\])?(?:: (\w+))?(?: = (\w+))?"


class Parameter(NamedTuple):
    is_optional: bool
    is_result: bool
    is_raw: bool
    type: str
    name: str
    # The parameter that has its length, if it is an array.
    length: str | None
    flags: str | None
    default: str | None

    @property
    def pointee(self) -> str:
        return self.type.removeprefix("const ").removesuffix("*")


def _parameter(text: str) -> Parameter:
    if not (found := re.fullmatch(_PARAMETER, " ".join(text.split()))):
        raise ValueError(f"{TABLE} has a parameter of no known form: '{text}'")
    optional, out, raw, type, name, length, flags, default = found.groups()
    return Parameter(bool(optional), bool(out), bool(raw), type, name, length, flags, default)


class Function(NamedTuple):
    """A row. A program makes few of the calls, so their parameters are parsed only on demand."""

    name: str
    parameter_text: str
    traits: list[str]

    def parameters(self) -> list[Parameter]:
        return [_parameter(each) for each in self.parameter_text.split(",") if each]


class Table(NamedTuple):
    # By the name of their message, which for an overload is the function's and a number.
    functions: dict[str, Function]
    # By type, the error for a bad value.
    refusals: dict[str, str]


@cache
def read_table() -> Table:
    table, seen, defined = Table({}, {}), Counter[str](), {}
    lines = (line.partition("//")[0] for line in TABLE.read_text().splitlines())
    for row in " ".join(lines).split(";")[:-1]:
        match row.split(maxsplit=2):
            case "refuse", type, error:
                table.refusals[type] = error
            case "define", name, text:
                defined[name] = text
            case _:
                name, _, rest = row.strip().partition("(")
                text, _, traits = rest.partition(")")
                for short, long in defined.items():
                    text = text.replace(short, long)
                seen[name] += 1
                message = name if seen[name] == 1 else f"{name}.{seen[name]}"
                table.functions[message] = Function(name, text, traits.split())
    return table
