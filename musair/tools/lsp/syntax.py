"""What can be told of IR from its text alone, however broken it is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from musair.tools.split_input import split_input
from musair.upstream.lexer import BLANK, SUFFIX

WORD = r"[a-zA-Z_][a-zA-Z0-9_$.]*+"
STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
SYMBOL = rf"@(?:{WORD}|{STRING})"
_COMMENT = r"//[^\n]*+"

RESULT = re.compile(rf"(%{SUFFIX})(?:\s*:\s*([0-9]{{1,9}}))?")
RESULTS = rf"{RESULT.pattern}(?:\s*,\s*{RESULT.pattern})*+\s*="
HEAD = re.compile(rf"(?:(?P<results>{RESULTS}){BLANK})?(?P<name>{WORD}|{STRING})?", re.ASCII)
"""The start of an op. It matches any text, since either part may be missing."""

_TOKEN = re.compile(
    rf"(?P<comment>{_COMMENT})|{STRING}"
    rf"|(?P<symbols>{SYMBOL}(?:\s*::\s*{SYMBOL})*)"
    rf"|(?P<name>%{SUFFIX}|[#!^]{SUFFIX})(?:#(?P<result>[0-9]{{1,9}}))?"
)
_CODE = re.compile(rf"(?P<comment>{_COMMENT})|{STRING}|[^\s\"/]++|/")
_ANY_TOKEN = re.compile(rf"{SYMBOL}|{STRING}|[%#!^]{SUFFIX}(?:#[0-9]+)?|-?[\w$.]+|.?")


class Span(NamedTuple):
    """Offsets in characters."""

    start: int
    end: int

    def holds(self, offset: int) -> bool:
        """A cursor may stand at either end."""
        return self.start <= offset <= self.end

    def moved(self, distance: int) -> "Span":
        return Span(self.start + distance, self.end + distance)

    def of(self, text: str) -> str:
        return text[self.start : self.end]


class Part(NamedTuple):
    """What stands between two lines of `// -----`. `start` is its offset in the file."""

    text: str
    first_line: int
    start: int


def parts_of(text: str) -> Iterator[Part]:
    start = 0
    for part, first_line in split_input(text):
        yield Part(part, first_line, start)
        start = line_around(text, start + len(part)).end


def line_around(text: str, offset: int) -> Span:
    end = text.find("\n", offset)
    return Span(text.rfind("\n", 0, offset) + 1, len(text) if end < 0 else end)


class Mention(NamedTuple):
    """A name with its sigil, as in `%x`, `^exit`, `@main`, `#map` or `!pair`.

    `result` is the 1 of `%x#1`. `within` holds the `@a` of `@a::@b`.
    """

    span: Span
    name: str
    result: int | None = None
    within: tuple[str, ...] = ()


def symbol_name(written: str) -> str:
    """The same for `@f`, `@"f"` and `"f"`."""
    return "@" + written.removeprefix("@").removeprefix('"').removesuffix('"')


def mentions_in(text: str, span: Span) -> Iterator[Mention]:
    """Leaves out strings and comments, so `span` must not start inside one."""
    for token in _TOKEN.finditer(text, *span):
        if token["name"]:
            result = int(token["result"]) if token["result"] else None
            yield Mention(Span(*token.span()), token["name"], result)
        elif token["symbols"]:
            within: tuple[str, ...] = ()
            for symbol in re.compile(SYMBOL).finditer(text, *token.span()):
                yield Mention(Span(*symbol.span()), symbol_name(symbol[0]), None, within)
                within += (symbol_name(symbol[0]),)


def in_comment(text: str, offset: int) -> bool:
    start = line_around(text, offset).start
    return any(token["comment"] for token in _TOKEN.finditer(text, start, offset))


def trimmed(text: str, span: Span) -> Span:
    """Without the blanks and comments at its end."""
    ends = (code.end() for code in _CODE.finditer(text, *span) if not code["comment"])
    return Span(span.start, max(ends, default=span.start))


def culprit(text: str, offset: int) -> Span:
    """What to underline for an error at `offset`: an op up to its name, or else one token."""
    head = HEAD.match(text, offset)
    match = head if head and head["results"] and head["name"] else _ANY_TOKEN.match(text, offset)
    return Span(offset, match.end() if match else offset)


def first_token(text: str) -> Span:
    """The place of what is said about a whole module."""
    blank = re.match(BLANK, text)
    return culprit(text, blank.end() if blank else 0)
