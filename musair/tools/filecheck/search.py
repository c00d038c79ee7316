"""Finds the match that POSIX prescribes, where Python's `re` would take the first that it meets.

It starts leftmost and is as long as can be. Within it, each term in turn is as long as can be.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, takewhile
from typing import NamedTuple

from musair.tools.filecheck.options import Unsupported
from musair.tools.filecheck.regex import Atom, Edge, InvalidRegex, Reader, Repetition, Term


class Match(NamedTuple):
    start: int
    end: int
    groups: dict[int, str]


def _python(term: Term) -> str:
    """Empty for a choice or a repeated group, on which `re` may take exponential time."""
    match term:
        case Atom(source):
            return source
        case Edge(group, opens):
            return f"(?P<g{group}>" if opens else ")"
        case Repetition([Atom(source)], least, most):
            return f"(?:{source}){{{least},{'' if most is None else most}}}"
    return ""


@dataclass
class _Search:
    text: memoryview
    flags: re.RegexFlag

    def compile(self, source: str) -> re.Pattern[bytes]:
        return re.compile(source.encode("latin-1"), self.flags)

    def by_backtracking(self, terms: list[Term]) -> Match | None:
        source = "".join(map(_python, terms))
        if not (match := self.compile(source).search(self.text)):
            return None
        while any(isinstance(term, Repetition) for term in terms):
            ends_later = self.compile(f"{source}(?<=(?s:.){{{match.end() + 1}}})")
            if not (longer := ends_later.match(self.text, match.start())):
                break
            match = longer
        groups = {n: str(group, "latin-1") for n, group in enumerate(match.groups(), 1)}
        return Match(match.start(), match.end(), groups)

    def ends(self, terms: Iterable[Term], starts: set[int]) -> set[int]:
        """Every offset at which `terms` can end, from one of `starts`."""
        for term in terms:
            if not starts:
                break
            if isinstance(term, Atom):
                atom = self.compile(term.source)
                starts = {found.end() for at in starts if (found := atom.match(self.text, at))}
            elif isinstance(term, Repetition):
                starts = self.ends_of_repetition(term, starts)
            elif not isinstance(term, Edge):
                starts = {end for branch in term.branches for end in self.ends(branch, starts)}
        return starts

    def ends_of_repetition(self, term: Repetition, starts: set[int]) -> set[int]:
        for _ in range(term.least):
            starts = self.ends(term.body, starts)
        reached = set(starts)
        for _ in count() if term.most is None else range(term.most - term.least):
            if not (starts := self.ends(term.body, starts) - reached):
                break
            reached |= starts
        return reached

    def groups(self, terms: list[Term], at: int, end: int) -> dict[int, str]:
        opened, groups = {}, {}
        for index, term in enumerate(terms):
            if not isinstance(term, Edge):
                stops = sorted(self.ends([term], {at}), reverse=True)
                at = next(stop for stop in stops if end in self.ends(terms[index + 1 :], {stop}))
            elif term.opens:
                opened[term.group] = at
            else:
                groups[term.group] = str(self.text[opened[term.group] : at], "latin-1")
        return groups

    def by_sets_of_offsets(self, terms: list[Term], captures: bool) -> Match | None:
        head = [term for term in takewhile(_python, terms) if not isinstance(term, Edge)]
        for place in self.compile(f"(?={''.join(map(_python, head))})").finditer(self.text):
            if ends := self.ends(terms, {place.start()}):
                start, end = place.start(), max(ends)
                return Match(start, end, self.groups(terms, start, end) if captures else {})
        return None


def search(source: str, text: memoryview, *, ignore_case: bool, captures: bool) -> Match | None:
    """`^` and `$` match at the ends of each line, and of `text`."""
    reader = Reader(source)
    try:
        terms = reader.whole()
    except InvalidRegex:
        # Its parts were valid, so a variable is empty. LLVM then finds nothing.
        return None
    searching = _Search(text, re.MULTILINE | (re.IGNORECASE if ignore_case else re.NOFLAG))
    if all(map(_python, terms)):
        return searching.by_backtracking(terms)
    if reader.has_back_reference:
        raise Unsupported("a variable that is reused in a pattern with '|' or a repeated group")
    if captures and reader.has_bounded_group:
        raise Unsupported("a variable that is defined in a pattern with a counted group")
    return searching.by_sets_of_offsets(terms, captures)
