"""Puts new lines into a test, where they read best and disturb nothing."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from musair.tools.update_checks.patterns import Check, Group, symbol_defined_in

_OFFSET = re.compile(r"(?:expected-[a-z-]+\s*@|@LINE *)([+-] *[0-9]+|above|below)")


def _counted_gaps(lines: Sequence[str]) -> Iterator[int]:
    """The lines above which a new one would change what an offset points at."""
    for index, line in enumerate(lines):
        for offset in _OFFSET.findall(line):
            target = index + int({"above": "-1", "below": "1"}.get(offset, offset).replace(" ", ""))
            while offset.isalpha() and 0 < target < len(lines) and "expected-" in lines[target]:
                target += 1 if offset == "below" else -1
            yield from range(
                max(min(index, target), 0) + 1, min(max(index, target), len(lines)) + 1
            )


def check_line(prefix: str, check: Check) -> str:
    head = f"{prefix}{check.suffix}:".ljust(len(f"{prefix}-NEXT:"))
    return f"// {head} {check.pattern}" if check.pattern else f"// {head}"


class CheckPlacement:
    """Lines have no `\\n`, and keep their `\\r`."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._added: dict[int, list[str]] = defaultdict(list)
        self._counted = set(_counted_gaps(lines))
        self._definitions: dict[str | None, list[int]] = defaultdict(list)
        for index, line in enumerate(lines):
            if (symbol := symbol_defined_in(line)) is not None:
                self._definitions[symbol].append(index)
        code = (index for index, line in enumerate(lines) if not line.startswith("//"))
        self.end_of_header = next(code, len(lines))

    def add(self, index: int, new: Sequence[str]) -> None:
        """Above the line `index`, or as near above it as no offset counts."""
        while index in self._counted:
            index -= 1
        self._added[index] += new

    def add_checks(self, prefix: str, groups: Sequence[Group]) -> None:
        """The checks of a function go above its namesake, or else after those that came before."""
        at = search_from = self.end_of_header
        for symbol, checks in groups:
            namesakes = self._definitions[symbol]
            if (found := bisect_left(namesakes, search_from)) < len(namesakes):
                at, search_from = namesakes[found], namesakes[found] + 1
            self.add(at, [check_line(prefix, check) for check in checks])

    def text(self) -> str:
        ending = "\r" if self._lines[0].endswith("\r") else ""
        result = []
        for index, line in enumerate(self._lines):
            result += [*(new + ending for new in self._added[index]), line]
        return "\n".join(result + self._added[len(self._lines)])
