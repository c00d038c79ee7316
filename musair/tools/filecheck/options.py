"""FileCheck's command line."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from musair.diagnostics import InputError, Position

INSTALL_LLVM = "needs LLVM's FileCheck; install it"
VARIABLE = r"\$?[A-Za-z_][A-Za-z0-9_]*"

_SWITCHES = (
    "allow-empty",
    "allow-unused-prefixes",
    "enable-var-scope",
    "ignore-case",
    "match-full-lines",
    "strict-whitespace",
)
# These change only what is printed.
_IGNORED = ("color", "dump-input", "dump-input-context", "dump-input-filter", "v", "vv")
FLAGS_WITH_VALUES = (
    "D",
    "check-prefix",
    "check-prefixes",
    "comment-prefixes",
    "dump-input",
    "dump-input-context",
    "dump-input-filter",
    "implicit-check-not",
    "input-file",
)
_IGNORED_VALUES = {
    "dump-input": "always|fail|never",
    "dump-input-context": "[0-9]{1,9}",
    "dump-input-filter": "all|annotation|annotation-full|error",
}


class Unsupported(InputError):
    """What only LLVM's FileCheck can judge."""

    def __init__(self, feature: str, position: Position | None = None) -> None:
        packages = "`apt install llvm-22-tools` or `brew install llvm`"
        super().__init__(f"{feature} {INSTALL_LLVM} with {packages}", position)


@dataclass
class CheckOptions:
    files: list[str] = field(default_factory=list)
    input_file: str = "-"
    prefixes: list[str] = field(default_factory=lambda: ["CHECK"])
    comment_prefixes: list[str] = field(default_factory=lambda: ["COM", "RUN"])
    definitions: list[str] = field(default_factory=list)
    switches: set[str] = field(default_factory=set)
    unsupported: list[str] = field(default_factory=list)


def parse_options(words: Iterable[str]) -> CheckOptions:
    """Sorts the words, and judges none of them."""
    options, values, rest = CheckOptions(), defaultdict[str, list[str]](list), iter(words)
    for word in rest:
        flag, has_value, value = re.sub("^--?", "", word).partition("=")
        if word == "-" or not word.startswith("-"):
            options.files.append(word)
        elif word.startswith("-D") and word != "-D":
            values["D"].append(word[2:])
        elif flag in FLAGS_WITH_VALUES:
            value = value if has_value else next(rest, "")
            if flag == "implicit-check-not" or not re.fullmatch(
                _IGNORED_VALUES.get(flag, "(?s).+"), value
            ):
                options.unsupported.append(word.partition("=")[0])
            elif flag.endswith("prefixes"):
                values[flag.removesuffix("es")] += value.split(",")
            else:
                values[flag].append(value)
        elif flag in _SWITCHES and not has_value:
            options.switches.add(flag)
        elif flag not in _IGNORED or has_value:
            options.unsupported.append(word)
    options.input_file = ["-", *values["input-file"]][-1]
    options.prefixes = values["check-prefix"] or options.prefixes
    options.comment_prefixes = values["comment-prefix"] or options.comment_prefixes
    options.definitions = values["D"]
    return options


def validate(options: CheckOptions) -> None:
    if options.unsupported:
        raise Unsupported(f"the flag {options.unsupported[0]}")
    prefixes = options.prefixes + options.comment_prefixes
    for prefix in prefixes:
        if not re.fullmatch(r"[A-Za-z0-9_-]+", prefix):
            raise InputError(f"a prefix holds letters, digits, '-' and '_', got '{prefix}'")
        if prefixes.count(prefix) > 1:
            raise InputError(f"the prefix '{prefix}' is given twice")


def defined_variables(options: CheckOptions) -> dict[str, str]:
    """What `-D` defines, with one character for each byte."""
    variables: dict[str, str] = {}
    for definition in options.definitions:
        if definition.startswith("#"):
            raise Unsupported("a numeric variable")
        name, has_value, value = definition.partition("=")
        if not has_value or not re.fullmatch(VARIABLE, name):
            raise InputError(f"write a definition as -DNAME=VALUE, got '{definition}'")
        variables.setdefault(name, os.fsencode(value).decode("latin-1"))
    return variables
