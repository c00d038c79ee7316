"""Finds the line of host code that a call stack is at. library/frames.h writes the stack."""

import os
import re
import shutil
import subprocess
from functools import lru_cache

from musair.cpp.libraries import is_library_file
from musair.diagnostics import Position, name_as_compiled

# Only the first gives columns.
_TOOLS = "llvm-symbolizer", "addr2line", "llvm-addr2line"
_PLACE = re.compile(r"^(.*)\n(/.*?):([1-9]\d*)(?::(\d+))?(?: \(discriminator.*)?$", re.MULTILINE)
_PARAMETERS = re.compile(r"\([^()]*\)(?: const)?$")


def _places(path: str, offset: str) -> list[tuple[str, str, str, str]]:
    """Those of an instruction, innermost first."""
    if not (tool := next(filter(None, map(shutil.which, _TOOLS)), None)):
        return []
    # The tool is not to look on the network for the line tables of a file that has none.
    offline = os.environ | {"DEBUGINFOD_URLS": ""}
    command = [tool, "-f", "-i", "-C", "-e", path, f"0x{offset}"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=offline)
    return _PLACE.findall(done.stdout)


@lru_cache(maxsize=1024)
def position_in_frames(frames: str, program_id: int) -> Position | None:
    """The innermost line of the user's, if a tool that reads line tables is installed."""
    for offset, _, path in (frame.partition(" ") for frame in frames.splitlines()):
        if path.endswith("/libmusart.so"):
            continue
        for name, file, line, column in _places(path or f"/proc/{program_id}/exe", offset):
            if not is_library_file(file):
                function = None if name == "??" else _PARAMETERS.sub("", name)
                return Position(name_as_compiled(file), int(line), int(column or 0) or 1, function)
    return None
