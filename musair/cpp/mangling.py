"""The names that symbols have in the source."""

import re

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
