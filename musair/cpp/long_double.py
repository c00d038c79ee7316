"""Refuses a `long double` that host and device share, since on the device it is a `double`.

LLVM's types do not tell the two apart, so this reads full debug information.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from musair.cpp.importer.llvm.debug_info import DebugInfo
from musair.cpp.importer.llvm.module import Module
from musair.cpp.importer.llvm.tokens import NAME
from musair.cpp.importer.ssa import Place
from musair.diagnostics import InputError, Position

WITH_TYPES = ("-Xclang", "-debug-info-kind=standalone")

# From a type to those that it holds or points to. The types of functions are not among them.
_PARTS = re.compile(r"\b(?:baseType|elements): (!\d+)")
# An inline `constexpr` of the host counts as externally initialized too.
_VARIABLE = re.compile(
    rf"^@{NAME} = (?!linkonce_odr .* constant ).*externally_initialized .*!dbg (!\d+)", re.MULTILINE
)
_CAST_TYPES = re.compile(r"retainedTypes: (!\d+)")


def _holds_long_double(debug: DebugInfo, type: str) -> bool:
    seen, pending = {type}, [type]
    for node in pending:
        text = debug.nodes.get(node, "")
        if text.startswith('!DIBasicType(name: "long double"'):
            return True
        if "DIFlagStaticMember" not in text:
            parts = re.findall(r"!\d+", text) if text.startswith("!{") else _PARTS.findall(text)
            pending += set(parts) - seen
            seen.update(parts)
    return False


def _own(place: Place | None) -> Position | None:
    return None if place is None or place.is_library else place


def _shared(text: str, debug: DebugInfo) -> Iterator[tuple[str, str, Position | None]]:
    """The type, description and place of all through which device code reaches the host's data."""
    for function in Module([text]).functions.values():
        if function.is_kernel and (found := re.search(r"!dbg (!\d+)", function.header)):
            parameters = debug.fields(debug.fields(found[1])["type"])["types"]
            yield parameters, f"a parameter of '{function.source_name}'", function.position
    for expression in _VARIABLE.findall(text):
        node = debug.fields(expression)["var"]
        yield debug.fields(node)["type"], f"'{debug.name(node)}'", _own(debug.position(node))
    for casts in _CAST_TYPES.findall(text):
        for node in re.findall(r"!\d+", debug.nodes[casts]):
            if "DW_TAG_pointer_type" in debug.nodes[node]:
                yield node, "a cast of a pointer in device code", None


def refuse_shared(text: str, source: Path) -> None:
    """`text` is what clang makes of the device code of `source`, `WITH_TYPES`."""
    debug = DebugInfo(text)
    for type, what, position in _shared(text, debug):
        if _holds_long_double(debug, type):
            raise InputError(
                f"{what} leads to a long double, which host and device lay out differently; "
                "use double",
                position or Position(str(source), 1, 1),
            )
