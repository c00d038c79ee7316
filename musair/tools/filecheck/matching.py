"""Matches a check file against its input, in the order that LLVM's FileCheck does."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from musair.diagnostics import InputError, Note, Position, Unsaved
from musair.tools.filecheck import regex
from musair.tools.filecheck.directives import FOLLOWERS, Pattern, Use, read_patterns
from musair.tools.filecheck.options import CheckOptions, Unsupported, defined_variables, validate
from musair.tools.filecheck.search import search

_LINE_BREAK = re.compile(rb"\r\n|\n\r|[\r\n]")


class _Span(NamedTuple):
    start: int
    end: int


@dataclass
class _Matcher:
    text: bytes
    options: CheckOptions
    variables: dict[str, str]

    def error(self, pattern: Pattern, message: str, note: str, offset: int) -> InputError:
        name = Unsaved("<stdin>" if self.options.input_file == "-" else self.options.input_file)
        name.text = self.text.decode("utf-8", "replace")
        lines = self.text[:offset].decode("utf-8", "replace").split("\n")
        notes = [Note(note, Position(name, len(lines), len(lines[-1]) + 1))]
        used = {p.variable for p in pattern.parts if isinstance(p, Use)} & self.variables.keys()
        notes += [Note(f"{each} is {self.variables[each][:200]!r}") for each in sorted(used)]
        directive = pattern.directive
        return InputError(f"{directive.name}: {message}", directive.position, notes)

    def find(self, pattern: Pattern, start: int, end: int) -> _Span | None:
        """The first match, whose captures become the values of its variables."""
        source = ""
        for part in pattern.parts:
            if isinstance(part, Use) and part.variable not in self.variables:
                raise self.error(pattern, f"{part.variable} is undefined", "at this point", start)
            source += regex.escape(self.variables[part.variable]) if isinstance(part, Use) else part
        try:
            match = search(
                source,
                memoryview(self.text)[start:end],
                ignore_case="ignore-case" in self.options.switches,
                captures=bool(pattern.captures),
            )
        except Unsupported as error:
            error.position = pattern.directive.position
            raise
        if match is None:
            return None
        self.variables.update({name: match.groups[n] for name, n in pattern.captures.items()})
        # The pattern of an empty line starts with the break before it.
        skipped = 1 if pattern.directive.kind == "EMPTY" else 0
        return _Span(start + match.start + skipped, start + match.end)

    def require(self, pattern: Pattern, start: int, end: int) -> _Span:
        if (found := self.find(pattern, start, end)) is None:
            start += 1 if self.text.startswith(b"\n", start) else 0
            raise self.error(pattern, "expected text not found", "searched from here", start)
        return found

    def forbid(self, patterns: list[Pattern], start: int, end: int) -> None:
        for pattern in patterns:
            if found := self.find(pattern, start, end):
                raise self.error(pattern, "excluded text found", "it is here", found.start)

    def unordered(self, patterns: list[Pattern], start: int, end: int) -> _Span:
        """Gives each of a run of DAGs the first match that overlaps none before it."""
        taken: list[_Span] = []
        for pattern in patterns:
            found, index = self.require(pattern, start, end), 0
            while index < len(taken):
                if found.start < taken[index].end:
                    if found.end <= taken[index].start:
                        break
                    found = self.require(pattern, taken[index].end, end)
                index += 1
            taken.insert(index, found)
        return _Span(taken[0].start, taken[-1].end)

    def ordered(self, pattern: Pattern, start: int, end: int) -> _Span:
        first = last = self.require(pattern, start, end)
        for _ in range(pattern.directive.times - 1):
            last = self.require(pattern, last.end, end)
        if (kind := pattern.directive.kind) in FOLLOWERS:
            breaks = len(_LINE_BREAK.findall(self.text, start, first.start))
            wanted, line = (0, "same") if kind == "SAME" else (1, "next")
            if breaks != wanted:
                message = f"the first match is not on the {line} line"
                error = self.error(pattern, message, "it is here", first.start)
                error.notes += self.error(pattern, "", "the match before ends here", start).notes[
                    :1
                ]
                raise error
        return _Span(first.start, last.end)

    def section(self, patterns: list[Pattern], start: int, end: int) -> None:
        """A NOT applies between the matches on either side of it."""
        forbidden: list[Pattern] = []
        for kind, run in groupby(patterns, lambda pattern: pattern.directive.kind):
            if kind == "NOT":
                forbidden = list(run)
                continue
            for step in [list(run)] if kind == "DAG" else [[pattern] for pattern in run]:
                if kind == "DAG":
                    found = self.unordered(step, start, end)
                else:
                    found = self.ordered(step[0], start, end)
                self.forbid(forbidden, start, found.start)
                forbidden, start = [], found.end
        self.forbid(forbidden, start, end)

    def sections(self, patterns: list[Pattern]) -> None:
        """Each label is found first, and is the end of what the checks before it can see."""
        first, start = 0, 0
        for index, pattern in enumerate(patterns):
            if pattern.directive.kind == "LABEL":
                end = self.require(pattern, start, len(self.text)).end
                self.section(patterns[first : index + 1], start, end)
                first, start = index + 1, end
                if "enable-var-scope" in self.options.switches:
                    self.variables = {n: v for n, v in self.variables.items() if n[0] == "$"}
        self.section(patterns[first:], start, len(self.text))


def _canonical(text: bytes, options: CheckOptions) -> bytes:
    text = text.replace(b"\r\n", b"\n")
    return text if "strict-whitespace" in options.switches else re.sub(rb"[ \t]+", b" ", text)


def check(checks: bytes, name: str, text: bytes, options: CheckOptions) -> None:
    """Raises `InputError` unless `text` meets the `checks` of the file `name`."""
    validate(options)
    variables = defined_variables(options)
    patterns = read_patterns(_canonical(checks, options).decode("latin-1"), name, options)
    if not text and "allow-empty" not in options.switches:
        raise InputError("the input is empty; if that is right, give --allow-empty")
    _Matcher(_canonical(text, options), options, variables).sections(patterns)
