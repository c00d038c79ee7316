"""The parts of a file that holds many tests."""

import re
from collections.abc import Iterator

DEFAULT_SPLIT_MARKER = "// -----"


def split_input(text: str) -> Iterator[tuple[str, int]]:
    """The parts of a file, each with the number of its first line."""
    first_line = 1
    for part in re.split(rf"^[ \t]*{DEFAULT_SPLIT_MARKER}[ \t]*$", text, flags=re.MULTILINE):
        yield part, first_line
        first_line += part.count("\n")
