"""Reads a test's RUN lines, and makes the copies that run its written checks apart."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from musair.tools.filecheck.installed import COMMAND_WORD
from musair.tools.filecheck.options import FLAGS_WITH_VALUES

# `not FileCheck` states what the output is not, which cannot be written from the output.
FILECHECK = re.compile(rf"(?<!not ){COMMAND_WORD}")
SEPARATE_PREFIX = r"[\w-]+-ALL[0-9]*"
COPY = re.compile(rf"// ({SEPARATE_PREFIX}) RUN: ")
TAG = "--written-at="
# With these, a check means something else, or takes what they forbid out of their sight.
ALTERING_FLAGS = ("ignore-case", "match-full-lines", "implicit-check-not")

_WORD = re.compile(r"""\s+((?:"[^"]*"|'[^']*'|\\.|>&|(?!%\})[^\s"'|;&])+)""", re.ASCII)

# One of our commands that take plugins, and its arguments.
_OUR_COMMAND = re.compile(r"(?<![\w/.-])(musa-(?:opt|run|translate|cc))(?![\w/.-])([^|;&]*)")


class Command(NamedTuple):
    """A RUN line with its continuations. `last` is the index of its last line."""

    text: str
    last: int


def commands(lines: Sequence[str]) -> Iterator[Command]:
    text = ""
    for index, line in enumerate(lines):
        if "RUN:" in line and not COPY.match(line):
            text += line.partition("RUN:")[2].rstrip(" \t\r")
            if text.endswith("\\"):
                text = text[:-1]
            else:
                yield Command(text, index)
                text = ""


def with_plugin(text: str, test: Path, plugin: Path) -> str:
    """Gives it to each of our commands that lacks it, so that the test also passes under lit."""
    path = os.fsencode(os.path.relpath(plugin.resolve(), test.parent.resolve())).decode("latin-1")
    is_named = re.compile(rf"(?<![\w.-]){re.escape(Path(path).name)}(?![\w.-])").search
    flag = f'--load-pass-plugin "%S/{path.replace("%", "%%")}"'

    def give(call: re.Match[str]) -> str:
        return call[0] if is_named(call[2]) else f"{call[1]} {flag}{call[2]}"

    return re.sub(r"RUN:(?:.*\\[ \t\r]*\n)*.*", lambda run: _OUR_COMMAND.sub(give, run[0]), text)


def tagged(lines: Sequence[str]) -> list[str]:
    """Drops the copies, and gives each FileCheck a flag with its number in the file."""
    result, number = [], 0
    for line in lines:
        lead, run, command = ("//" if COPY.match(line) else line).partition("RUN:")
        first, *others = FILECHECK.split(command)
        calls = (f"FileCheck {TAG}{n}{rest}" for n, rest in enumerate(others, number))
        result.append(lead + run + first + "".join(calls))
        number += len(others)
    return result


def filechecks(lines: Sequence[str]) -> list[tuple[Command, int]]:
    """Where each FileCheck's arguments start, in the order of their numbers."""
    return [(c, call.end()) for c in commands(lines) for call in FILECHECK.finditer(c.text)]


def copy_with_prefix(command: Command, start: int, prefix: str) -> str:
    kept, at = "", start
    while word := _WORD.match(command.text, at):
        flag, has_value, _ = word[1].strip("\"'").lstrip("-").partition("=")
        at = word.end()
        if flag not in ("check-prefix", "check-prefixes", *ALTERING_FLAGS):
            kept += f" {word[1]}"
        elif flag in FLAGS_WITH_VALUES and not has_value:
            at = value.end() if (value := _WORD.match(command.text, at)) else at
    head, tail = command.text[:start].lstrip(), command.text[at:]
    return f"// {prefix} RUN: {head}{kept} --check-prefix={prefix}{tail}"
