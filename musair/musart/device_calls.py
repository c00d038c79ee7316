"""Errors, the device, its properties and its settings."""

from __future__ import annotations

from musair.hardware.properties import DEVICE_PROPERTIES, c_properties
from musair.musart.session import Session, handles

# What this runtime can do. Any other field is a feature that it lacks, and is 0.
_ABILITIES = (
    "deviceOverlap concurrentKernels canMapHostMemory hostRegisterSupported unifiedAddressing "
    "managedMemory concurrentManagedAccess cooperativeLaunch globalL1CacheSupported "
    "localL1CacheSupported memoryPoolsSupported"
)
_LISTS = {each.c_name for each in DEVICE_PROPERTIES.values() if each.is_list}
# By musaLimit: the stack, the printf buffer and the heap. Nothing enforces them.
_LIMITS = {0: 1024, 1: 1 << 20, 2: 8 << 20}


def _require_device(session: Session, device: int) -> None:
    if not 0 <= device < session.runtime.device_count:
        raise session.refuse("InvalidDevice")


@handles("property")
def _property(session: Session, result: int, size: int, device: int) -> None:
    _require_device(session, device)
    field, target = session.call.text, session.runtime.target
    if field == "name":
        session.put(result, f"{size}s", target.product.encode())
    elif value := (dict.fromkeys(_ABILITIES.split(), 1) | c_properties(target)).get(field):
        count = size // 4 if field in _LISTS else 1
        session.put(result, f"{count}{'i' if size // count == 4 else 'q'}", *[value] * count)
    else:
        session.put(result, f"{size}x")


@handles("refuse")
def _refuse(session: Session) -> None:
    raise session.refuse("InvalidValue")


@handles("musaGetLastError", "musaPeekAtLastError")
def _last_error(session: Session) -> int:
    thread = session.call.thread
    session.unfetched.pop(thread, None)
    if session.call.name == "musaGetLastError":
        return session.last_errors.pop(thread, 0)
    return session.last_errors.get(thread, 0)


@handles("start", "musaProfilerStart", "musaProfilerStop")
def _nothing(session: Session) -> None:
    pass


@handles("musaGetDeviceCount")
def _count(session: Session, result: int) -> None:
    session.put(result, "i", session.runtime.device_count)


@handles("musaGetDevice", "musaChooseDevice")
def _current(session: Session, result: int, *_: int) -> None:
    session.put(result, "i", session.runtime.device)


@handles("musaSetDevice")
def _select(session: Session, device: int) -> None:
    session.runtime.set_device(device)


@handles("musaDeviceCanAccessPeer")
def _can_access(session: Session, result: int, *devices: int) -> None:
    for device in devices:
        _require_device(session, device)
    session.put(result, "i", 0)


@handles("musaDeviceEnablePeerAccess", "musaDeviceDisablePeerAccess")
def _peer_access(session: Session, *_: int) -> None:
    raise session.refuse("InvalidDevice")


@handles("musaSetDeviceFlags", "musaDeviceSetCacheConfig", "musaDeviceSetSharedMemConfig")
def _set(session: Session, value: int) -> None:
    session.settings[session.call.name.replace("Set", "Get")] = value


@handles("musaGetDeviceFlags", "musaDeviceGetCacheConfig", "musaDeviceGetSharedMemConfig")
def _get(session: Session, result: int) -> None:
    session.put(result, "I", session.settings.get(session.call.name, 0))


@handles("musaDeviceSetLimit")
def _set_limit(session: Session, limit: int, value: int) -> None:
    session.settings["limit", limit] = value


@handles("musaDeviceGetLimit")
def _get_limit(session: Session, result: int, limit: int) -> None:
    session.put(result, "q", session.settings.get(("limit", limit), _LIMITS.get(limit, 0)))
