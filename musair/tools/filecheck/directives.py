"""Finds the directives of a check file, and reads their patterns.

Text is held with one character for each byte, since FileCheck knows no encoding.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from musair.diagnostics import InputError, Position
from musair.tools.filecheck import regex
from musair.tools.filecheck.options import VARIABLE, CheckOptions, Unsupported

FOLLOWERS = ("NEXT", "SAME", "EMPTY")

_MODIFIERS = r"(?P<literal>\{\s*LITERAL\s*(?:,\s*LITERAL\s*)*\})?:"
_SUFFIX = re.compile(
    rf"(?:[-_](?:(?P<kind>NEXT|SAME|NOT|DAG|LABEL|EMPTY)|COUNT-(?P<count>[0-9]+)))?{_MODIFIERS}",
    re.ASCII,
)
_BAD_SUFFIX = re.compile(
    r"[-_](?:(?:(?:DAG|NEXT|SAME|EMPTY)-NOT|NOT-(?:DAG|NEXT|SAME|EMPTY)):"
    r"|COUNT-(?!0*[1-9][0-9]{0,8}[:{]))"
)
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_LINE = re.compile(r"@LINE([+-][0-9]+)?|# *@LINE *([+-] *(?:0|[1-9][0-9]*))? *")
_MOST_BACK_REFERENCES = 9


class Directive(NamedTuple):
    """`kind` is the suffix: empty for a plain check, and `COUNT` whatever the count."""

    prefix: str
    kind: str
    times: int
    is_literal: bool
    text: str
    position: Position

    @property
    def name(self) -> str:
        return f"{self.prefix}-{self.kind}" if self.kind else self.prefix


class Use(NamedTuple):
    variable: str


@dataclass
class Pattern:
    """A regular expression, with gaps for variables that earlier directives define."""

    directive: Directive
    parts: list[str | Use] = field(default_factory=list)
    captures: dict[str, int] = field(default_factory=dict)
    groups: int = 0


def find_directives(
    text: str, name: str, prefixes: Iterable[str], comment_prefixes: Iterable[str]
) -> Iterator[Directive]:
    comments = set(comment_prefixes)
    longest_first = sorted({*prefixes, *comments}, key=len, reverse=True)
    word = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, longest_first))})", re.ASCII)
    at, line, counted = 0, 1, 0
    while prefix := word.search(text, at):
        line += text.count("\n", counted, prefix.start())
        counted, at = prefix.start(), prefix.end()
        position = Position(name, line, counted - text.rfind("\n", 0, counted))
        suffix = _SUFFIX.match(text, at)
        if prefix[0] in comments:
            if text.startswith(":", at):
                at += len(_rest_of_line(text, at))
        elif _BAD_SUFFIX.match(text, at):
            raise InputError("NOT joins no other suffix, and a COUNT must be positive", position)
        elif suffix and suffix[0].startswith("_"):
            raise InputError(f"misspelt directive; write '-' after '{prefix[0]}'", position)
        elif suffix:
            # At the very end of a file, LLVM takes the suffix for the pattern.
            at = suffix.end() if suffix.end() < len(text) else at
            pattern = _rest_of_line(text, at)
            at += len(pattern)
            kind = "COUNT" if suffix["count"] else suffix["kind"] or ""
            count = int(suffix["count"] or 1)
            yield Directive(prefix[0], kind, count, bool(suffix["literal"]), pattern, position)


def _rest_of_line(text: str, start: int) -> str:
    return next(_REST_OF_LINE.finditer(text, start))[0]


def _end_of_variable(text: str, start: int) -> int:
    depth = 0
    for token in re.compile(r"\\.|[][]").finditer(text, start):
        if depth == 0 and text.startswith("]]", token.start()):
            return token.start()
        depth += {"[": 1, "]": -1}.get(token[0], 0)
        if depth < 0:
            break
    raise InputError(r"'[[' has no ']]'; write the text '[[' as {{\[\[}}")


def _add_regex(pattern: Pattern, source: str) -> None:
    try:
        pattern.groups += regex.count_groups(source)
    except regex.InvalidRegex as error:
        raise InputError(f"invalid regular expression: {error}") from None
    pattern.parts.append(source)


def _add_group(pattern: Pattern, source: str) -> None:
    pattern.groups += 1
    pattern.parts.append("(")
    if source:
        _add_regex(pattern, source)
    pattern.parts.append(")")


def _add_variable(pattern: Pattern, block: str) -> None:
    name, is_definition, source = block.partition(":")
    if pattern.directive.kind == "LABEL" and not block.startswith("#"):
        raise InputError("a label can neither define nor use a variable")
    if (line := _LINE.fullmatch(block)) and pattern.directive.kind != "LABEL":
        number = pattern.directive.position.line + int((line[1] or line[2] or "0").replace(" ", ""))
        if number < 0:
            raise InputError("this is a line before the first")
        pattern.parts.append(str(number))
    elif block.startswith(("#", "@")):
        raise Unsupported("a numeric variable")
    elif not re.fullmatch(VARIABLE, name):
        raise InputError(r"'[[' starts no variable here; write the text '[[' as {{\[\[}}")
    elif is_definition:
        pattern.captures[name] = pattern.groups + 1
        _add_group(pattern, source)
    elif name not in pattern.captures:
        pattern.parts.append(Use(name))
    elif pattern.captures[name] > _MOST_BACK_REFERENCES:
        raise InputError(f"only the first {_MOST_BACK_REFERENCES} groups of a line can be reused")
    else:
        pattern.parts.append(f"\\{pattern.captures[name]}")


def _add_blocks(pattern: Pattern, text: str) -> None:
    at = 0
    while block := re.compile(r"\{\{|\[\[(?!\[)").search(text, at):
        pattern.parts.append(regex.escape(text[at : block.start()]))
        if block[0] == "[[":
            end = _end_of_variable(text, block.end())
            _add_variable(pattern, text[block.end() : end])
        elif (end := text.find("}}", block.end())) <= block.end():
            raise InputError("'{{' must be followed by a regular expression and '}}'")
        else:
            add = _add_group if "|" in text[block.start() :] else _add_regex
            add(pattern, text[block.end() : end])
        at = end + 2
    pattern.parts.append(regex.escape(text[at:]))


def _read_pattern(directive: Directive, switches: set[str]) -> Pattern:
    is_strict, is_full = "strict-whitespace" in switches, "match-full-lines" in switches
    text = directive.text if is_strict and is_full else directive.text.strip(" \t")
    if directive.kind == "EMPTY":
        if text:
            raise InputError(f"{directive.name} takes no pattern")
        return Pattern(directive, ["\n$"])
    if not text:
        raise InputError(f"{directive.name} needs a pattern")
    if directive.is_literal:
        return Pattern(directive, [regex.escape(text)])
    pattern = Pattern(directive)
    _add_blocks(pattern, text)
    if is_full and directive.kind != "NOT":
        margin = "" if is_strict else " *"
        pattern.parts = [f"^{margin}", *pattern.parts, f"{margin}$"]
    return pattern


def read_patterns(text: str, name: str, options: CheckOptions) -> list[Pattern]:
    patterns, has_previous = [], False
    for directive in find_directives(text, name, options.prefixes, options.comment_prefixes):
        try:
            if directive.kind in FOLLOWERS and not has_previous:
                raise InputError(f"{directive.name} has no check to follow")
            patterns.append(_read_pattern(directive, options.switches))
        except InputError as error:
            error.position = directive.position
            raise
        has_previous |= directive.kind not in ("DAG", "NOT")
    used = {pattern.directive.prefix for pattern in patterns}
    unused = [prefix for prefix in options.prefixes if prefix not in used]
    if unused and not (used and "allow-unused-prefixes" in options.switches):
        raise InputError(f"{name} has no check with the prefix '{unused[0]}'")
    return patterns
