"""Reads POSIX extended regular expressions as LLVM does, with one character for each byte."""

import re
import string
from dataclasses import dataclass, field
from typing import NamedTuple

from musair.tools.filecheck.options import Unsupported

_CLASSES = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, [*range(1, 32), 127])),
    "digit": string.digits,
    "graph": "".join(map(chr, range(33, 127))),
    "lower": string.ascii_lowercase,
    "print": "".join(map(chr, range(32, 127))),
    "punct": string.punctuation,
    "space": string.whitespace,
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}
_BOUNDS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_LARGEST_BOUND = 255
_REPETITION = r"[*+?]|\{[0-9]"
_TEXT = rf"(?:[^][(){{|^$.*+?\\](?!{_REPETITION}))+"


class InvalidRegex(Exception):
    pass


class Atom(NamedTuple):
    """Text, a class, an anchor or a back reference, in Python's spelling."""

    source: str


class Edge(NamedTuple):
    """Where a group opens or closes."""

    group: int
    opens: bool


class Choice(NamedTuple):
    branches: list[list["Term"]]


class Repetition(NamedTuple):
    body: list["Term"]
    least: int
    most: int | None


Term = Atom | Edge | Choice | Repetition


def escape(text: str) -> str:
    return re.sub(r"[][(){}|^$.*+?\\]", r"\\\g<0>", text)


def _can_be_skipped(term: Term) -> bool:
    if isinstance(term, Repetition):
        return term.least == 0 or all(map(_can_be_skipped, term.body))
    return isinstance(term, Edge)


@dataclass
class Reader:
    source: str
    at: int = 0
    groups: int = 0
    has_back_reference: bool = False
    has_bounded_group: bool = False
    last_anchor: int = -1
    anchored_groups: set[int] = field(default_factory=set)

    def peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.DOTALL).match(self.source, self.at)

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self.at = match.end()
        return match

    def whole(self) -> list[Term]:
        terms = self.alternatives()
        if self.at < len(self.source):
            raise InvalidRegex("a ')' closes nothing")
        return terms

    def alternatives(self) -> list[Term]:
        branches = [self.branch()]
        while self.take(r"\|"):
            branches.append(self.branch())
        if len(branches) == 1:
            return branches[0]
        if any(all(map(_can_be_skipped, branch)) for branch in branches):
            # LLVM may then miss the leftmost match, as it does for `(b*|1)b+` in `1bb`.
            raise Unsupported("an alternative that can match nothing, as in 'a*|b',")
        return [Choice(branches)]

    def branch(self) -> list[Term]:
        terms: list[Term] = []
        while not self.peek(r"[|)]|\Z"):
            terms += self.term()
        if not terms:
            raise InvalidRegex("it, or one of its alternatives, is empty")
        return terms

    def term(self) -> list[Term]:
        if text := self.take(_TEXT):
            return [Atom(re.escape(text[0]))]
        if self.peek(r"[$^]"):
            self.last_anchor = self.at
        if self.take(r"\^"):
            return [Atom("^")]
        is_group = bool(self.peek(r"\("))
        terms: list[Term] = self.group() if is_group else [Atom(self.atom())]
        if not self.peek(_REPETITION):
            return terms
        self.has_bounded_group |= is_group and bool(self.peek(r"\{"))
        return [Repetition(terms, *self.bounds())]

    def group(self) -> list[Term]:
        self.at += 1
        self.groups += 1
        number, start = self.groups, self.at
        inside = [] if self.peek(r"\)") else self.alternatives()
        if not self.take(r"\)"):
            raise InvalidRegex("a '(' is not closed")
        if self.last_anchor >= start:
            self.anchored_groups.add(number)
        return [Edge(number, True), *inside, Edge(number, False)]

    def atom(self) -> str:
        if self.peek(_REPETITION):
            raise InvalidRegex("a repetition has nothing to repeat")
        if special := self.take(r"[.$]"):
            return special[0]
        if self.take(r"\["):
            return self.bracket()
        if reference := self.take(r"\\([1-9])"):
            if int(reference[1]) in self.anchored_groups:
                # LLVM wants the anchor to hold at the second place too.
                raise Unsupported("a variable that holds '^' or '$' and is reused in its pattern")
            self.has_back_reference = True
            return f"(?-i:(?P=g{reference[1]}))"
        if not (character := self.take(r"\\(.)|([^\\])")):
            raise InvalidRegex("it ends in a backslash")
        return re.escape(character[1] or character[2])

    def bounds(self) -> tuple[int, int | None]:
        if sign := self.take(r"[*+?]"):
            return _BOUNDS[sign[0]]
        if not (count := self.take(r"\{([0-9]+)(,([0-9]+)?)?\}")):
            raise InvalidRegex("write a count as {2}, {2,} or {2,4}")
        least, most = int(count[1]), int(count[3] or count[1])
        if not least <= most <= _LARGEST_BOUND:
            raise InvalidRegex(f"counts must ascend, and not pass {_LARGEST_BOUND}")
        if count[2] == ",":
            return least, None
        if most == 0:
            # LLVM drops the term, and then rejects some of what is left as empty.
            raise Unsupported("a count of {0} in a regular expression")
        return least, most

    def bracket(self) -> str:
        negation = r"^\n" if self.take(r"\^") else ""
        members = first[0] if (first := self.take(r"[]-]")) else ""
        while not (last := self.take(r"(-?)\]")):
            members += self.members()
        return f"[{negation}{re.escape(members + last[1])}]"

    def members(self) -> str:
        if self.peek(r"(?:.-)?\[[.=]|\[:[<>]"):
            raise Unsupported("a collating element or word boundary in a regular expression")
        if named := self.take(r"\[:(?:([a-z]+):\])?"):
            if named[1] not in _CLASSES:
                raise InvalidRegex("it names an unknown character class")
            return _CLASSES[named[1]]
        if not (span := self.take(r"([^-])(?:-([^]]))?")):
            raise InvalidRegex("a '[' is not closed, or holds a stray '-'")
        if span[2] and not span[0].isascii():
            raise Unsupported("a range of characters beyond ASCII")
        low, high = ord(span[1]), ord(span[2] or span[1])
        if low > high:
            raise InvalidRegex(f"the range {span[0]} descends")
        return "".join(map(chr, range(low, high + 1)))


def count_groups(source: str) -> int:
    """Raises `InvalidRegex`."""
    reader = Reader(source)
    reader.whole()
    if reader.has_back_reference:
        raise Unsupported("a back reference in a regular expression")
    return reader.groups
