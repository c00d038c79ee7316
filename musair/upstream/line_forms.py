"""Reads an op by copying an earlier one, whose line differs only in the names of its values.

Generated IR has few distinct lines, and a copy costs a tenth of parsing. Whatever is unusual about
a line, or wrong with it, is left to the parser.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from musair.upstream.lexer import BLANK, SUFFIX

_LONGEST = 2000
_NAME = re.compile(f"%({SUFFIX})")
# An op's parser sees the token after it. These are what may start the next thing.
_FOLLOWER = re.compile(BLANK + r'([%}^"]|[a-zA-Z_][\w$.]*+)', re.ASCII)
# A plugin's parser may keep a state.
_KNOWN_PARSERS = ("musair.", "xdsl.")

Scope = Mapping[str, tuple[SSAValue, ...]]


class Line(NamedTuple):
    """`end` is where the next token starts, which may be the op's location."""

    key: Hashable
    names: list[str]
    end: int
    has_braces: bool


def line_at(text: str, start: int, dialects: Sequence[str]) -> Line | None:
    """`dialects` are those of the ops around it, in which a short name is looked up."""
    end = text.find("\n", start, start + _LONGEST)
    if end < 0 or text[end - 1] == "{":
        return None
    line = text[start:end].partition(" loc(")[0]
    if (follower := _FOLLOWER.match(text, start + len(line))) is None:
        return None
    parts = _NAME.split(line)
    names = parts[1::2]
    repeats = len(set(names)) < len(names) and tuple(map(names.index, names))
    key = tuple(parts[::2]), repeats, follower[1], *dialects
    return Line(key, names, follower.start(1), "{" in line)


class Form(NamedTuple):
    """`places` has, for each operand of `op`, the number of its name in the line."""

    op: Operation
    places: list[int]
    operand_types: list[Attribute]

    @staticmethod
    def of(op: Operation, line: Line, scope: Scope) -> "Form | None":
        """Takes an op that has just been parsed from all of `line`, and from no more."""
        if not type(op).__module__.startswith(_KNOWN_PARSERS) or op.successors:
            return None
        if op.regions and (line.has_braces or not _is_closed(op)):
            return None
        # Each name must stand for one result or operand, and so none is in a string or a comment.
        named, count = [scope.get(name) for name in line.names], len(op.results)
        if named[:count] != [(each,) for each in op.results]:
            return None
        places = []
        for operand in op.operands:
            if (operand,) not in named:
                return None
            places.append(named.index((operand,)))
            named[places[-1]] = None
        if len(places) + count != len(named):
            return None
        return Form(op, places, list(op.operand_types))

    def copy(self, line: Line, scope: Scope) -> Operation | None:
        """None if an operand is not yet defined, or has another type."""
        operands: list[SSAValue] = []
        for place in self.places:
            if (values := scope.get(line.names[place])) is None or len(values) != 1:
                return None
            operands += values
        if [each._type for each in operands] != self.operand_types:
            return None
        op = self.op
        return op.create(
            operands=operands,
            result_types=op.result_types,
            properties=op.properties,
            attributes=op.attributes,
            regions=[region.clone() for region in op.regions],
        )


def _is_closed(op: Operation) -> bool:
    """Whether the body that its parser has made up uses no value from outside."""
    inner = (each for region in op.regions for each in region.walk())
    return all(op.is_ancestor(value.owner) for each in inner for value in each.operands)
