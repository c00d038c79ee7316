"""Diagnostics as a terminal shows them: in clang's colours, and with no one else's escape codes."""

import os
import re
import sys
import threading
import unicodedata
from collections.abc import Callable
from itertools import zip_longest

# These patterns are compiled when first used, which most commands never do.
# Control characters but for tab and newline, and those that reorder the text around them.
_UNPRINTABLE = "[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"

_RESET, _BOLD, _GREEN = "\x1b[0m", "\x1b[1m", "\x1b[0;1;32m"
_COLOURS = {
    "fatal error": "\x1b[0;1;31m",
    "error": "\x1b[0;1;31m",
    "warning": "\x1b[0;1;35m",
    "remark": "\x1b[0;1;34m",
    "note": "\x1b[0;1;36m",
}
# It starts with a position, with a tool's name, or with the severity itself.
_HEADLINE = rf"(|\S+: |\S.*?:\d+: )({'|'.join(_COLOURS)}): (.*)"
# clang draws a margin, and underlines ranges.
_CARET = r"( *\| )?([ \t~]*\^[ ~]*)"

# Held by whoever writes while a progress bar may be drawn.
TERMINAL_LOCK = threading.RLock()
# Each takes a bar off the screen.
wipers: list[Callable[[], None]] = []


def printable(text: str) -> str:
    """Spells out what a terminal would obey, as clang does: `<U+001B>`."""
    return re.sub(_UNPRINTABLE, lambda found: f"<U+{ord(found[0]):04X}>", text)


def _blank(character: str) -> str:
    if character == "\t":
        return character
    if unicodedata.combining(character):
        return ""
    return "  " if unicodedata.east_asian_width(character) in ("W", "F") else " "


def blanked(text: str) -> str:
    """White space that is as wide as `text`."""
    return "".join(map(_blank, text))


def _coloured(line: str, following: str) -> str:
    if caret := re.fullmatch(_CARET, line):
        return f"{caret[1] or ''}{_GREEN}{caret[2]}{_RESET}"
    # Above a caret stands quoted source, whatever it looks like.
    if re.fullmatch(_CARET, following) or not (headline := re.fullmatch(_HEADLINE, line)):
        return line
    place, severity, message = headline.groups()
    weight = "" if severity == "note" else _BOLD
    parts = (_BOLD, place), (_COLOURS[severity], f"{severity}: "), (weight, message)
    return "".join(f"{style}{text}{_RESET}" for style, text in parts if text)


def show(diagnostics: str) -> None:
    """Writes to standard error. It takes text, since clang's and the linker's are shown too."""
    lines = printable(diagnostics).split("\n")
    # As no-color.org has it, an empty NO_COLOR does not count.
    if sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        lines = [_coloured(*pair) for pair in zip_longest(lines, lines[1:], fillvalue="")]
    with TERMINAL_LOCK:
        for wipe in wipers.copy():
            wipe()
        sys.stderr.write("\n".join(lines))
