"""Gives clang repaired copies of sources that are valid MUSA C++, but that it refuses."""

from __future__ import annotations

import re
from pathlib import Path

from musair.support.text import read_text

_WIDE_ENCODING = re.compile(r"UTF-(?:16|32) \(..\) byte order mark detected in '(.+)', but")
# MUSA ignores an unroll count that is out of range.
_BAD_COUNT = re.compile(
    r"^(.+):(\d+):\d+: error: (?:invalid value .* must be positive|value .* is too large)",
    re.MULTILINE,
)
_UNROLL = re.compile(rb"\s*#\s*pragma\s+unroll")


class Repairs:
    """A copy takes the place of its file under the same name, so every line keeps its number."""

    def __init__(self) -> None:
        self._copies: dict[str, Path] = {}

    def flags(self) -> list[str]:
        pairs = (f"{file};{copy}" for file, copy in self._copies.items())
        return [word for pair in pairs for word in ("-Xclang", "-remap-file", "-Xclang", pair)]

    def repair(self, messages: str, scratch: Path) -> bool:
        """Says whether clang's `messages` led to a change, so that another try may do better."""
        changed = False
        for file in _WIDE_ENCODING.findall(messages):
            if file not in self._copies and Path(file).is_file():
                changed = self._replace(file, read_text(Path(file)).encode(), scratch)
        for file, number in _BAD_COUNT.findall(messages):
            # After a #line, the place may not exist.
            path, index = self._copies.get(file, Path(file)), int(number) - 1
            lines = path.read_bytes().split(b"\n") if path.is_file() else []
            if index < len(lines) and _UNROLL.match(lines[index]):
                lines[index] = b""
                changed = self._replace(file, b"\n".join(lines), scratch)
        return changed

    def _replace(self, file: str, data: bytes, scratch: Path) -> bool:
        self._copies.setdefault(file, scratch / f"source{len(self._copies)}").write_bytes(data)
        return True
