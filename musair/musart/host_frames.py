"""Finds the line of host code that a call stack is at. library/frames.h writes the stack."""

import re
import shutil
import subprocess
from functools import lru_cache

from musair.cpp.importer.llvm.module import is_library_file
from musair.diagnostics import Position


@lru_cache(maxsize=1024)
def position_in_frames(frames: str, program_id: int) -> Position | None:
    """The innermost line of the user's, if a tool that reads line tables is installed."""
    tool = shutil.which("addr2line") or shutil.which("llvm-addr2line")
    for offset, _, path in (frame.partition(" ") for frame in frames.splitlines() if tool):
        command = [str(tool), "-i", "-e", path or f"/proc/{program_id}/exe", offset]
        printed = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        for file, line in re.findall(r"^(/.*):([1-9]\d*)", printed, re.MULTILINE):
            if not is_library_file(file):
                return Position(file, int(line), 1)
    return None
