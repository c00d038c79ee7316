"""Gives symbols the names that they have in the source."""

from __future__ import annotations

import re
from collections import Counter

from musair.cpp.importer.llvm.module import Module

_MANGLED_START = re.compile(r"_Z[LNKVR]*(?:St)?")
_LENGTH = re.compile(r"L?(\d+)")
# A static local is `_ZZ<function>E<length><name>`, with a number if the function has several.
_LOCAL = re.compile(r"(?=E(\d+)(\D.*)$)")
_DISCRIMINATOR = re.compile(r"(_\d|__\d+_)?(\.\d+)?")
_FILE = re.compile(r"\.file\d+$")


def source_name(symbol: str) -> str:
    """The last part of a mangled name."""
    symbol = _FILE.sub("", symbol)
    if symbol.startswith("_ZZ"):
        for length, rest in reversed(_LOCAL.findall(symbol)):
            if len(rest) >= int(length) and _DISCRIMINATOR.fullmatch(rest[int(length) :]):
                return str(rest[: int(length)])
    if symbol.startswith("__const."):  # The initializer of a local: `__const.<function>.<name>`.
        return symbol.split(".")[2]
    if symbol.startswith((".str", "__PRETTY_FUNCTION__", "__func__")):
        return "text"
    name, at = symbol, start.end() if (start := _MANGLED_START.match(symbol)) else len(symbol)
    while part := _LENGTH.match(symbol, at):
        at = part.end() + int(part[1])
        name = symbol[part.end() : at]
        if not symbol.startswith("_ZN"):
            break
    return name


def symbol_names(module: Module) -> dict[str, str]:
    """A different name for each function and variable. Kernels get the first choice."""
    functions = sorted(module.functions.values(), key=lambda function: not function.is_kernel)
    wanted = {f.symbol: f.source_name or source_name(f.symbol) for f in functions}
    wanted |= {symbol: source_name(symbol) for symbol in module.variables}
    # A function called `main` would be taken for the module's entry.
    seen = Counter(["main"])
    names = {}
    for symbol, name in wanted.items():
        names[symbol] = f"{name}.{seen[name]}" if seen[name] else name
        seen[name] += 1
    return names
