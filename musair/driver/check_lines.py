"""Writes a test's CHECK lines from what its RUN lines print."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SYMBOL = r'@(?:[\w$.]+|"[^"]*")'
_DEFINITION = re.compile(rf"^\s*[\w.]+(?: private| public| nested)? ({_SYMBOL})\(")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"(?P<position>:\d+:\d+)?|(?<![\w)])[%^][\w$.-]+')
# A bracket that FileCheck would take, with the next, for the start of a variable or a pattern.
_OPENING = re.compile(r"\[(?=\[)|\{(?=\{|\[\[)")
_ESCAPES = {"[": r"{{\[}}", "{": r"{{[{]}}"}
_KINDS = r"LABEL|NEXT|SAME|NOT|DAG|EMPTY|COUNT-\d+"
_NAME = "[-.$0-9A-Z_a-z]+"
# Longer strings are the data of constants.
_LONGEST_STRING = 200


class _Group(NamedTuple):
    """The checks of one function, or of what comes before the first."""

    symbol: str | None
    checks: list[tuple[str, str]]


def _literal(text: str) -> str:
    return _OPENING.sub(lambda match: _ESCAPES[match[0]], text)


def _pattern(line: str, variables: dict[str, str]) -> str:
    """`line`, with each value and block captured where it first appears."""

    def replace(match: re.Match[str]) -> str:
        token = match[0]
        if match["position"]:
            # The path differs between machines, and writing the checks moves the lines.
            return '"{{[^"]*}}":{{[0-9]+:[0-9]+}}'
        if token[0] == '"':
            return token if len(token) <= _LONGEST_STRING else '"{{.*}}"'
        if token in variables:
            return f"{token[0]}[[{variables[token]}]]"
        name = re.sub(r"\W", "_", token[1:]).upper()
        name = name if name[0].isalpha() else f"V{name}"
        while name in variables.values():
            name += "_"
        variables[token] = name
        return f"{token[0]}[[{name}:{_NAME}]]"

    return _TOKEN.sub(replace, _literal(line))


def _groups(output: str) -> Iterator[_Group]:
    group, variables = _Group(None, []), dict[str, str]()
    follows = False
    for line in output.splitlines():
        if not line.strip() or line.startswith("// -----"):
            follows = False
            continue
        if definition := _DEFINITION.match(line):
            yield group
            group, variables = _Group(definition[1], [("-LABEL", definition[0].strip())]), {}
            group.checks.append(("-SAME", _pattern(line[definition.end() :].strip(), variables)))
        else:
            group.checks.append(("-NEXT" if follows else "", _pattern(line.strip(), variables)))
        follows = True
    yield group


def _indented(prefix: str, checks: list[tuple[str, str]]) -> Iterator[str]:
    depth = 0
    for kind, pattern in checks:
        depth = max(depth - pattern.startswith("}"), 0)
        indent = 2 if kind == "-SAME" else depth
        yield f"// {prefix + kind + ':':<{len(prefix) + 7}} {'  ' * indent}{pattern}"
        depth += pattern.endswith("{")


def with_checks(text: str, prefix: str, output: str) -> str:
    """`text` with the checks of `prefix` rewritten to match `output`.

    The checks of a function go above its namesake, or else after those that came before.
    """
    old = re.compile(rf"\s*// *{re.escape(prefix)}(?:-(?:{_KINDS}))?:")
    lines = [line for line in text.splitlines() if not old.match(line)]
    at = next((i for i, line in enumerate(lines) if not line.startswith("//")), len(lines))
    search_from = 0
    for symbol, checks in _groups(output):
        for index in range(max(at, search_from), len(lines) if symbol else 0):
            if (definition := _DEFINITION.match(lines[index])) and definition[1] == symbol:
                at, search_from = index, index + 1
                break
        lines[at:at] = _indented(prefix, checks)
        at, search_from = at + len(checks), search_from + len(checks)
    return "\n".join(lines) + "\n"
