"""Explains a crash of the host that has to do with the runtime's memory."""

from __future__ import annotations

import re
import shutil
import subprocess

from musair.cpp.importer.llvm.module import is_library_file
from musair.diagnostics import Fault, FaultKind, Position
from musair.musart.session import Session, handles
from musair.runtime.memory import is_foreign


def _position(frames: str, program_id: int) -> Position | None:
    """The innermost line of the user's, if a tool that reads line tables is installed."""
    tool = shutil.which("addr2line") or shutil.which("llvm-addr2line")
    for offset, _, path in (frame.partition(" ") for frame in frames.splitlines() if tool):
        command = [str(tool), "-i", "-e", path or f"/proc/{program_id}/exe", offset]
        printed = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        for file, line in re.findall(r"^(/.*):([1-9]\d*)", printed, re.MULTILINE):
            if not is_library_file(file):
                return Position(file, int(line), 1)
    return None


@handles("crash")
def _crash(session: Session, address: int, *registers: int) -> None:
    """Returns if the crash is the program's own affair."""
    for each in (address, *(word for word in registers if not is_foreign(word))):
        allocation = session.runtime.memory.find(each)
        if allocation is None or (is_foreign(each) and not allocation.is_freed):
            continue
        if is_foreign(each):
            kind, problem = FaultKind.USE_AFTER_FREE, f"{allocation.describe()}, which is freed"
        else:
            kind = FaultKind.INVALID_ACCESS
            problem = "device memory, which only kernels can reach; copy it with musaMemcpy"
        # Of several registers with device addresses, any may have been the one in use.
        owners = (session.runtime.memory.find(word) for word in registers if not is_foreign(word))
        notes = allocation.notes() if len({owner.base for owner in owners if owner}) <= 1 else []
        position = _position(session.call.text, session.channel.program_id)
        raise Fault(kind, f"host code accesses {problem}", position, notes)
