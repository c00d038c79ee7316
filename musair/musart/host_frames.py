"""Finds the line of host code that a call stack is at. library/frames.h writes the stack."""

import re
import shutil
import subprocess
from functools import lru_cache
from os.path import normpath
from pathlib import Path

from musair.cpp.importer.llvm.debug_info import is_library_file
from musair.diagnostics import Position

_PARAMETERS = re.compile(r"\([^()]*\)(?: const)?$")
# Line tables have whole paths, and other reports name a file as the compiler was given it.
_spellings: dict[str, str] = {}


def remember_spelling(path: Path, name: str) -> None:
    _spellings[normpath(path)] = name


@lru_cache(maxsize=1024)
def position_in_frames(frames: str, program_id: int) -> Position | None:
    """The innermost line of the user's, if a tool that reads line tables is installed."""
    tool = shutil.which("addr2line") or shutil.which("llvm-addr2line")
    for offset, _, path in (frame.partition(" ") for frame in frames.splitlines() if tool):
        command = [str(tool), "-i", "-f", "-C", "-e", path or f"/proc/{program_id}/exe", offset]
        printed = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        for name, file, line in re.findall(r"^(.*)\n(/.*):([1-9]\d*)", printed, re.MULTILINE):
            if not is_library_file(file):
                function = None if name == "??" else _PARAMETERS.sub("", name)
                return Position(_spellings.get(normpath(file), file), int(line), 1, function)
    return None
