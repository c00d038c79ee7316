"""Explains a crash of the host that has to do with the runtime's memory."""

from __future__ import annotations

from musair.diagnostics import Fault, FaultKind
from musair.musart.dispatch import handles
from musair.musart.host_frames import position_in_frames
from musair.musart.session import Session
from musair.runtime.memory import is_foreign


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
        position = position_in_frames(session.call.text, session.channel.program_id)
        raise Fault(kind, f"host code accesses {problem}", position, notes)
