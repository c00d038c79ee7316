"""Registering the program's own memory, and asking what a pointer points to."""

from __future__ import annotations

import numpy as np

from musair.dialects.musa import Space
from musair.musart.dispatch import handles
from musair.musart.errors import Refusal, require
from musair.musart.names import argument_name
from musair.musart.session import Session
from musair.musart.values import NO_FLAGS, Flags, Record
from musair.runtime.memory import Allocation, Source, is_foreign

_TYPES = {Source.PINNED: "musaMemoryTypeHost", Source.MANAGED: "musaMemoryTypeManaged"}
_NO_DEVICE = -2


@handles("musaHostRegister")
def _register(session: Session, pointer: int, size: int) -> None:
    memory = session.runtime.memory
    require(pointer and size > 0 and is_foreign(pointer))
    require(not session.mirrors.within(pointer, pointer + size), "HostMemoryAlreadyRegistered")
    require(not (own := memory.find(pointer)) or own.is_freed)
    try:
        data = np.zeros(size, np.uint8)
    except MemoryError:
        raise Refusal("MemoryAllocation") from None
    name = argument_name(session.call.position)
    mirror = memory.allocate(name, Space.HOST, data, Source.PINNED)
    mirror.position, mirror.device = session.call.position, session.runtime.device
    session.mirrors.add(mirror, pointer)


@handles("musaHostUnregister")
def _unregister(session: Session, pointer: int) -> None:
    mirror, offset = session.runtime.transfers.find(pointer)
    is_registered = mirror in session.mirrors.addresses and is_foreign(pointer)
    if mirror is None or mirror.source is not Source.PINNED or not is_registered or offset:
        raise Refusal("HostMemoryNotRegistered")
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
def _device_pointer(session: Session, pointer: int) -> int:
    allocation, on_device = _find(session, pointer)
    require(allocation and is_foreign(pointer))
    return on_device


@handles("musaHostGetFlags")
def _pinned_flags(session: Session, pointer: int) -> Flags:
    allocation, _ = session.runtime.transfers.find(pointer)
    if allocation is None or allocation.is_freed or allocation.source is not Source.PINNED:
        raise Refusal
    return session.pinned_flags.get(allocation, NO_FLAGS)


@handles("musaPointerGetAttributes")
def _attributes(session: Session, pointer: int) -> Record:
    allocation, on_device = _find(session, pointer)
    if allocation is None:
        return Record(type="musaMemoryTypeUnregistered", device=_NO_DEVICE, hostPointer=pointer)
    on_host = session.mirrors.addresses.get(allocation, allocation.base) - allocation.base
    return Record(
        type=_TYPES.get(allocation.source, "musaMemoryTypeDevice"),
        device=allocation.device,
        devicePointer=0 if session.runtime.is_remote(allocation) else on_device,
        hostPointer=on_host + on_device if allocation.source in _TYPES else 0,
    )
