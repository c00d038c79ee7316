"""Makes checks that match one output, whatever its value names and file positions.

Each line is anchored at both ends and tied to the one before. There are no labels, since a label
skips whatever comes before it.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

START = "{{^}}"
NAME = "[-.$0-9A-Z_a-z]+"
DEFINITION = re.compile(
    r'\s*(?:\w+\.(?:func|kernel)(?: private| public| nested)? @([\w$.-]+|"[^"]*")\('
    r'|"\w+\.(?:func|kernel)".*?sym_name = "([^"]*)")',
    re.ASCII,
)

_END = "{{$}}"
_NEWLINE = "{{[[:space:]]}}"
# What is left of the output must match once more at its end, as only nothing can.
CAPTURE_REST = "[[NO_MORE:(.|[[:space:]])*]]"
_NO_REST = "{{^}}[[NO_MORE]]"
_WILDCARDS = {
    "location": '"{{[^"]*}}":{{[0-9]+:[0-9]+}}',
    "position": "{{/.*:[0-9]+:[0-9]+}}",
    "line": "{{/.*:[0-9]+}}",
    "path": "{{/.*}}",
    "numbers": ":{{[0-9]+:[0-9]+}}",
}
_ESCAPES = {
    "{": "{{[{]}}",
    ":": "{{:}}",
    "-": "{{-}}",
    "//": "{{//}}",
    "\r": "{{[[:cntrl:]]}}",
    "\0": "{{[^[:print:]]}}",
}
_BRACE_AT_END = "{{[{]$}}"
_BLOCKS = [START, _END, _NEWLINE, CAPTURE_REST, _BRACE_AT_END]
_BLOCKS += [*_WILDCARDS.values(), *_ESCAPES.values()]
_BLOCK = re.compile(
    "|".join(map(re.escape, _BLOCKS)) + rf"|\{{\{{(?:\\\[)+}}}}|\[\[\w+(?::{re.escape(NAME)})?]]"
)

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf"{_STRING}|(?<![\w)])[%^][\w$.-]+", re.ASCII)
_RESULTS = re.compile(r"\s*(?:%[\w$.:-]+(?:, )?)+ = ")
_MODULE = re.compile(r'\s*"?(?:builtin\.)?module\b.*\{$')
_DIAGNOSTIC = re.compile(r"(?:.*?:\d+:\d+: )?(?:error|warning|note|remark): ")
_LIT_KEYWORD = "RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE"
# The time that LLVM's FileCheck takes grows with the square of a pattern's length.
_LONGEST_PATTERN = 1000


class Check(NamedTuple):
    suffix: str
    pattern: str


class Group(NamedTuple):
    """The checks of one function, or of what comes before the first."""

    symbol: str | None
    checks: list[Check]


class _Piece(NamedTuple):
    text: str
    is_literal: bool = True


def is_written_here(pattern: str) -> bool:
    """Whether `pattern` is anchored, and holds no block that this module does not write."""
    rest = _BLOCK.sub(" ", pattern)
    return pattern.startswith((START, _NEWLINE)) and "{{" not in rest and "[[" not in rest


def ends_a_line(pattern: str) -> bool:
    return pattern.endswith((_END, _BRACE_AT_END, _NO_REST))


def symbol_defined_in(line: str) -> str | None:
    definition = DEFINITION.match(line)
    return (definition[1] or definition[2] or "").strip('"') if definition else None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


@dataclass
class _Variables:
    """The variable for each value and block in scope."""

    keyword: re.Pattern[str]
    keeps_names: bool
    of_token: dict[str, str] = field(default_factory=dict)
    taken: set[str] = field(default_factory=lambda: {"NO_MORE"})
    # Each definition, after the indentation of the region that it belongs to.
    scopes: list[tuple[int, str]] = field(default_factory=list)

    def leave_regions(self, indent: int) -> None:
        """A later region may use the same names for other values."""
        while self.scopes and self.scopes[-1][0] > indent:
            self.taken.discard(self.of_token.pop(self.scopes.pop()[1], ""))

    def note_definition(self, token: re.Match[str], results_end: int) -> None:
        line, is_new = token.string, token[0] not in self.of_token
        is_block = token[0][0] == "^" and token.start() == _indent(line)
        if token.end() < results_end:
            self.scopes.append((_indent(line), token[0]))
        elif is_block or (is_new and line.startswith((": ", " = "), token.end())):
            self.scopes.append((_indent(line) + 1, token[0]))

    def block(self, token: str) -> str:
        if token in self.of_token:
            return f"[[{self.of_token[token]}]]"
        name = re.sub(r"\W", "_", token[1:]).upper() if self.keeps_names else str(len(self.taken))
        name = name if name[0].isalpha() else f"V{name}"
        name = f"V{name}_" if self.keyword.search(f"{name}:") else name
        while name in self.taken:
            name += "_"
        self.of_token[token] = name
        self.taken.add(name)
        return f"[[{name}:{NAME}]]"


class _Writer:
    def __init__(self, paths: Collection[str], prefixes: Collection[str]) -> None:
        known = "|".join(map(re.escape, sorted(paths, key=len, reverse=True)))
        file = rf"""(?<![\w./])(?:{known}|/)[^\s:"']*"""
        self.place = re.compile(
            rf"(?P<location>{_STRING}:\d+:\d+)"
            rf"|(?P<position>^/[^:]*:\d+:\d+(?=: )|{file}:\d+:\d+)"
            rf"|(?P<line>{file}\.[a-z]+:\d+)"
            rf"|(?P<path>(?<![\w./])(?:{known})(?![\w-]))"
            r"|(?:\.[a-z]+|<\w+>)(?P<numbers>:\d+:\d+)"
        )
        # Text in a check must not be taken for a directive of lit's, FileCheck's or musa-opt's.
        words = "|".join(map(re.escape, prefixes))
        directive = rf"(?<![\w-])(?:{words})(?:[-_][-A-Z0-9]+)?(?:\{{[A-Z, ]+}})?"
        self.keyword = re.compile(rf"(?:{_LIT_KEYWORD}|{directive}):", re.ASCII)

    def escaped(self, text: str) -> str:
        special = r"\[{2,}|\{(?=[{\r\0]|\[\[|// -|\Z)|(?<=expected)-|//(?= -----)|[\r\0]"
        text = re.sub(
            special, lambda m: _ESCAPES.get(m[0]) or "{{" + r"\[" * len(m[0]) + "}}", text
        )
        return self.keyword.sub(lambda match: match[0][:-1] + _ESCAPES[":"], text)

    def pieces(self, line: str, names: Collection[str], variables: _Variables) -> Iterator[_Piece]:
        places = {
            match.span(kind): wildcard
            for match in self.place.finditer(line)
            for kind, wildcard in _WILDCARDS.items()
            if match[kind]
        }
        tokens = {t.span(): t for t in _TOKEN.finditer(line) if t[0] in names}
        results_end = results.end() if (results := _RESULTS.match(line)) else 0
        at = 0
        for start, end in sorted(places | tokens):
            if start < at:
                continue
            if token := tokens.get((start, end)):
                variables.note_definition(token, results_end)
                yield _Piece(line[at : start + 1])
                yield _Piece(variables.block(token[0]), False)
            else:
                yield _Piece(line[at:start])
                yield _Piece(places[start, end], False)
            at = end
        yield _Piece(line[at:])

    def patterns(self, pieces: Iterator[_Piece]) -> Iterator[str]:
        """One for most lines. Each further one goes on where the last stopped."""
        pattern, captured = START, set[str]()
        for text, is_literal in pieces:
            if not is_literal:
                # LLVM can reuse only the first nine groups of a pattern.
                if text[2:-2] in captured:
                    yield pattern
                    pattern, captured = START, set()
                pattern += text
                captured.add(text[2:].partition(":")[0] if f":{NAME}" in text else "")
                continue
            # FileCheck drops spaces at the end of a pattern. A UTF-8 character stays whole.
            cut = re.compile(r"[^ \t](?![\x80-\xbf])")
            at = 0
            while end := cut.search(text, at + max(_LONGEST_PATTERN - len(pattern), 0)):
                yield pattern + self.escaped(text[at : end.end()])
                pattern, captured, at = START, set(), end.end()
            pattern += self.escaped(text[at:])
        brace = _ESCAPES["{"]
        yield pattern.removesuffix(brace) + (_BRACE_AT_END if pattern.endswith(brace) else _END)


def _names_in(lines: Sequence[str]) -> set[str]:
    """Those in IR and in quoted source. Elsewhere `%d` is text that must not change."""
    signs = (_MODULE, DEFINITION, _RESULTS, _DIAGNOSTIC)
    if not any(sign.match(line) for line in lines for sign in signs):
        return set()
    code = (line for line in lines if not _DIAGNOSTIC.match(line))
    return {token for line in code for token in _TOKEN.findall(line) if token[0] != '"'}


def checks_for(
    output: str, paths: Collection[str], prefixes: Collection[str], *, keeps_names: bool = True
) -> list[Group]:
    """Any path matches in place of one of `paths`. No check holds a directive of `prefixes`.

    Without `keeps_names` variables are numbered, so that equivalent outputs give equal checks.
    """
    writer = _Writer(paths, prefixes)
    variables = _Variables(writer.keyword, keeps_names)
    *lines, last = output.replace("\r\n", "\n").split("\n")
    lines += [last] if last else []
    names = _names_in(lines)
    groups, awaits_function = [Group(None, [Check("", START)])], False
    for index, line in enumerate(lines):
        if line == "// -----":
            groups.append(Group(None, []))
            awaits_function = True
        elif (symbol := symbol_defined_in(line)) is not None:
            groups.append(Group(symbol, groups.pop().checks if awaits_function else []))
            variables, awaits_function = _Variables(writer.keyword, keeps_names), False
        elif line.lstrip().startswith("}"):
            variables.leave_regions(_indent(line))
        if index and not line:
            groups[-1].checks.append(Check("-EMPTY", ""))
            continue
        first, *others = writer.patterns(writer.pieces(line, names, variables))
        groups[-1].checks.append(Check("-NEXT" if index else "-SAME", first))
        groups[-1].checks.extend(Check("-SAME", pattern) for pattern in others)
    final_newline = START if last or not lines else _NEWLINE
    groups[-1].checks.extend([Check("", final_newline + CAPTURE_REST), Check("-SAME", _NO_REST)])
    return groups
