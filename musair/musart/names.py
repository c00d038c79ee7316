"""Names an allocation after the variable in the call that makes it."""

import re

from musair.diagnostics import Position, source_line

_VARIABLE = r"([A-Za-z_][\w.\[\]]*(?:->[\w.\[\]]+)*)"
_DESTINATION = re.compile(rf"[^&;]*&\s*\(?{_VARIABLE}")
_FIRST_ARGUMENT = re.compile(rf"[^;]*?Register\s*\(\s*(?:\([^()]*\)\s*)?&?{_VARIABLE}")


def _variable(pattern: re.Pattern[str], position: Position) -> str | None:
    found = pattern.match((source_line(position) or "")[position.column - 1 :])
    return found[1] if found else None


def _name(pattern: re.Pattern[str], position: Position | None) -> str:
    if position is None:
        return "an allocation"
    return _variable(pattern, position) or f"the allocation of line {position.line}"


def destination_name(position: Position | None) -> str:
    """As in `musaMalloc(&name, ...)`."""
    return _name(_DESTINATION, position)


def argument_name(position: Position | None) -> str:
    """As in `musaHostRegister(name, ...)`."""
    return _name(_FIRST_ARGUMENT, position)


def graph_name(position: Position | None) -> str:
    """As in `musaGraphInstantiate(&name, ...)`."""
    if position is None:
        return "a graph"
    name = _variable(_DESTINATION, position)
    return f"graph '{name}'" if name else f"the graph of line {position.line}"
