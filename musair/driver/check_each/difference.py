"""The lines that a pass has changed, beginning with the function that a report blames."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, islice
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from musair.analysis.symbols import name_of
from musair.diagnostics import MusairError, Note
from musair.upstream.locations import position_of

_MOST_LINES = 40
_LONGEST_LINE = 200
_CONTEXT = 2
# The first line of a member of the module.
_HEADER = re.compile(r'  [\w"][^@]*@"?((?<=")[^"]*|[\w$.-]+)')


class _Line(NamedTuple):
    """`old` and `new` count the lines before it, in each text."""

    text: str
    old: int
    new: int


def blamed_first(module: ModuleOp, error: MusairError) -> list[str | None]:
    """The kernels that the report names, and then the functions that it points into."""
    said: list[MusairError | Note] = [error, *error.notes]
    messages = "\n".join(each.message for each in said)
    positions = [each.position for each in said if each.position]

    def rank(member: Operation) -> tuple[int, int]:
        named = messages.find(f"kernel '{name_of(member)}'")
        own = {position_of(op) for op in member.walk()}
        pointed = (number for number, each in enumerate(positions) if each in own)
        return named if named >= 0 else len(messages), next(pointed, len(positions))

    return [name_of(member) for member in sorted(module.ops, key=rank)]


def _hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[list[_Line]]:
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        lines: list[_Line] = []
        for tag, old_start, old_end, start, end in group:
            if tag == "equal":
                lines += (_Line(f" {new[n]}", old_start + n - start, n) for n in range(start, end))
            else:
                lines += (_Line(f"-{old[n]}", n, start) for n in range(old_start, old_end))
                lines += (_Line(f"+{new[n]}", old_end, n) for n in range(start, end))
        yield lines


def _owners(lines: Sequence[str]) -> list[str]:
    """For each line, and for the end, the name of the latest member that has begun."""
    names = [""]
    for line in [*lines, ""]:
        header = _HEADER.match(line)
        names.append(header[1] if header else names[-1])
    return names[1:]


def _spelled(name: str, lines: list[_Line]) -> Iterator[str]:
    old, new = (sum(not each.text.startswith(other) for each in lines) for other in "+-")
    yield f"@@ -{lines[0].old + 1},{old} +{lines[0].new + 1},{new} @@ {name}".rstrip()
    yield from (each.text[:_LONGEST_LINE] for each in lines)


def difference(before: str, after: str, order: Sequence[str | None]) -> str:
    """A unified diff, whose hunks each lie in one function, in the `order` of those."""
    old, new = before.splitlines(), after.splitlines()
    old_owners, new_owners = _owners(old), _owners(new)

    def owner(line: _Line) -> str:
        return old_owners[line.old] if line.text.startswith("-") else new_owners[line.new]

    parts = [(name, [*part]) for hunk in _hunks(old, new) for name, part in groupby(hunk, owner)]
    parts = [part for part in parts if any(not each.text.startswith(" ") for each in part[1])]
    ranks = {name: number for number, name in enumerate(order)}
    parts.sort(key=lambda part: ranks.get(part[0], len(ranks)))
    lines = list(islice((line for part in parts for line in _spelled(*part)), _MOST_LINES + 1))
    if len(lines) > _MOST_LINES:
        lines[-1] = "... the reproducer has all of before.mlir and after.mlir"
    return "\n".join(lines)
