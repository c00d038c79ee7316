"""Registering the program's own memory, and asking what a pointer points to."""

from __future__ import annotations

import numpy as np

from musair.dialects.musa import Space
from musair.musart.names import argument_name
from musair.musart.session import Session, handles
from musair.runtime.memory import Allocation, Source, is_foreign

# The values of musaMemoryType.
_UNREGISTERED, _HOST, _DEVICE, _MANAGED = range(4)
_TYPES = {Source.PINNED: _HOST, Source.MANAGED: _MANAGED}
_NO_DEVICE = -2
_REGISTER_FLAGS = 15


@handles("musaHostRegister")
def _register(session: Session, address: int, size: int, flags: int) -> None:
    memory = session.runtime.memory
    if not address or size <= 0 or not is_foreign(address) or flags & ~_REGISTER_FLAGS:
        raise session.refuse("InvalidValue")
    if session.mirrors.within(address, address + size):
        raise session.refuse("HostMemoryAlreadyRegistered")
    if (own := memory.find(address)) and not own.is_freed:
        raise session.refuse("InvalidValue")
    try:
        data = np.zeros(size, np.uint8)
    except MemoryError:
        raise session.refuse("MemoryAllocation") from None
    name = argument_name(session.call.position)
    mirror = memory.allocate(name, Space.HOST, data, Source.PINNED)
    mirror.position, mirror.device = session.call.position, session.runtime.device
    session.mirrors.add(mirror, address)


@handles("musaHostUnregister")
def _unregister(session: Session, address: int) -> None:
    mirror, offset = session.runtime.transfers.find(address)
    is_registered = mirror in session.mirrors.addresses and is_foreign(address)
    if mirror is None or mirror.source is not Source.PINNED or not is_registered or offset:
        raise session.refuse("HostMemoryNotRegistered")
    session.runtime.free(mirror.base, [Source.PINNED])
    session.mirrors.remove(mirror)


def _find(session: Session, address: int) -> tuple[Allocation | None, int]:
    """What an address points into, and its address on the device, which kernels may now use."""
    allocation, offset = session.runtime.transfers.find(address)
    if allocation is None or allocation.is_freed or not 0 <= offset < allocation.size:
        return None, 0
    if allocation in session.mirrors.addresses:
        session.mirrors.mapped.add(allocation)
    return allocation, allocation.base + offset


@handles("musaHostGetDevicePointer")
def _device_pointer(session: Session, result: int, address: int, flags: int) -> None:
    allocation, on_device = _find(session, address)
    if allocation is None or not is_foreign(address) or flags:
        raise session.refuse("InvalidValue")
    session.put(result, "q", on_device)


@handles("musaPointerGetAttributes")
def _attributes(session: Session, result: int, address: int) -> None:
    allocation, on_device = _find(session, address)
    if allocation is None:
        session.put(result, "iiqq", _UNREGISTERED, _NO_DEVICE, 0, address)
        return
    kind, offset = _TYPES.get(allocation.source, _DEVICE), on_device - allocation.base
    on_host = session.mirrors.addresses.get(allocation, allocation.base) + offset
    session.put(
        result, "iiqq", kind, allocation.device, on_device, 0 if kind == _DEVICE else on_host
    )
