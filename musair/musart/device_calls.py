"""Errors, the devices, their properties and their settings."""

from __future__ import annotations

import struct

from musair.hardware.properties import DEVICE_PROPERTIES, c_properties
from musair.musart.dispatch import Results, handles
from musair.musart.errors import Refusal, require
from musair.musart.session import Session
from musair.musart.state import DeviceState, ProgramEvent
from musair.musart.values import NO_FLAGS, Flags

# What this runtime can do. Any other field is a feature that it lacks, and is 0.
_ABILITIES = (
    "deviceOverlap concurrentKernels canMapHostMemory hostRegisterSupported unifiedAddressing "
    "managedMemory concurrentManagedAccess cooperativeLaunch globalL1CacheSupported "
    "localL1CacheSupported memoryPoolsSupported"
)
_LISTS = {each.c_name for each in DEVICE_PROPERTIES.values() if each.is_list}
_HEAP = "musaLimitMallocHeapSize"
# Nothing enforces these.
_LIMITS = {
    "musaLimitStackSize": 1024,
    "musaLimitPrintfFifoSize": 1 << 20,
    "musaLimitDevRuntimeSyncDepth": 2,
    "musaLimitDevRuntimePendingLaunchCount": 2048,
    "musaLimitMaxL2FetchGranularity": 64,
    "musaLimitPersistingL2CacheSize": 0,
}
_LARGEST_FETCH = 128
_CONFIGS = {
    "musaDeviceGetCacheConfig": "musaFuncCachePreferNone",
    "musaDeviceGetSharedMemConfig": "musaSharedMemBankSizeDefault",
}


def _bus(device: int) -> int:
    """Made up, but another for each device, since programs tell devices apart by it."""
    return device + 1


@handles("property")
def _property(session: Session, result: int, size: int, device: int) -> None:
    require(0 <= device < session.runtime.device_count, "InvalidDevice")
    field, target = session.call.text, session.runtime.target
    texts = {"name": target.product, "uuid": f"musair-{device}"}
    numbers = dict.fromkeys(_ABILITIES.split(), 1) | c_properties(target)
    if field in texts:
        data = struct.pack(f"{size}s", texts[field].encode())
    else:
        value = _bus(device) if field == "pciBusID" else numbers.get(field, 0)
        count = size // 4 if field in _LISTS else 1
        data = value.to_bytes(size // count, "little") * count
    session.channel.write(result, data)


@handles("musaDeviceGetPCIBusId")
def _bus_name(session: Session, text: int, size: int, device: int) -> None:
    require(text and size > 0)
    session.channel.write(text, f"0000:{_bus(device):02x}:00.0".encode()[: size - 1] + b"\0")


@handles("refuse")
def _refuse(session: Session) -> None:
    raise Refusal


@handles("musaPeekAtLastError")
def _peek(session: Session) -> int:
    session.unfetched.pop(session.call.thread, None)
    return session.thread.last_error


@handles("musaGetLastError")
def _last_error(session: Session) -> int:
    error, session.thread.last_error = _peek(session), 0
    return error


@handles("start", "musaProfilerStart", "musaProfilerStop", "musaDeviceGraphMemTrim")
def _nothing(session: Session) -> None:
    pass


@handles("musaGetDeviceCount")
def _count(session: Session) -> int:
    return session.runtime.device_count


@handles("musaGetDevice")
def _current(session: Session) -> int:
    return session.thread.device


@handles("musaChooseDevice")
def _choose(session: Session, wanted: int) -> int:
    """All are alike."""
    require(wanted)
    return 0


@handles("musaSetDevice")
def _select(session: Session, device: int) -> None:
    session.thread.device = device
    session.uses_several_devices |= device > 0


@handles("musaDeviceSynchronize", "musaThreadSynchronize")
def _synchronize(session: Session) -> None:
    session.captures.require_none_on(session.runtime.device)
    session.runtime.synchronize_device()
    session.pools.release_spare()


@handles("musaDeviceReset", "musaThreadExit")
def _reset(session: Session) -> None:
    runtime, device = session.runtime, session.runtime.device
    runtime.synchronize_device()
    for stream in session.streams_of(device):
        session.destroy_stream(stream)
    for thread in session.threads.values():
        thread.streams.pop(device, None)
    for event in session.handles.all(ProgramEvent):
        if event.device == device:
            runtime.destroy(event)
            session.handles.forget(event)
    runtime.reset_memory()
    session.devices[device] = DeviceState()
    # They belong to all devices, so they last while another is in use.
    if not any(each.has_run_kernels for each in session.devices):
        runtime.reset_managed_variables()


@handles("musaDeviceCanAccessPeer")
def _can_access(session: Session, device: int, peer: int) -> int:
    return int(device != peer)


@handles("musaDeviceGetP2PAttribute")
def _link(session: Session, attribute: str, device: int, peer: int) -> int:
    require(device != peer, "InvalidDevice")
    return int(attribute != "musaDevP2PAttrPerformanceRank")


@handles("musaDeviceEnablePeerAccess")
def _enable_peer(session: Session, peer: int) -> None:
    pair = session.runtime.device, peer
    require(peer != session.runtime.device, "InvalidDevice")
    require(pair not in session.runtime.peers, "PeerAccessAlreadyEnabled")
    session.runtime.peers.add(pair)


@handles("musaDeviceDisablePeerAccess")
def _disable_peer(session: Session, peer: int) -> None:
    pair = session.runtime.device, peer
    require(pair in session.runtime.peers, "PeerAccessNotEnabled")
    session.runtime.peers.remove(pair)


@handles("musaSetDeviceFlags", "musaInitDevice")
def _set_flags(
    session: Session, flags: Flags, device: int | None = None, options: Flags = NO_FLAGS
) -> None:
    require(sum("Schedule" in each for each in flags) <= 1)
    if device is None or options:
        (session.device if device is None else session.devices[device]).settings["flags"] = flags


@handles("musaGetDeviceFlags")
def _flags(session: Session) -> Flags:
    """The runtime always lets pinned memory be mapped."""
    return Flags({"musaDeviceMapHost", *session.device.settings.get("flags", ())})


@handles("musaDeviceSetCacheConfig", "musaDeviceSetSharedMemConfig")
def _configure(session: Session, config: str) -> None:
    session.device.settings[session.call.name.replace("Set", "Get")] = config


@handles(*_CONFIGS)
def _config(session: Session) -> str:
    return str(session.device.settings.get(session.call.name, _CONFIGS[session.call.name]))


@handles("musaDeviceSetLimit")
def _set_limit(session: Session, limit: str, value: int) -> None:
    require(value >= 0)
    require(limit != "musaLimitMaxL2FetchGranularity" or value <= _LARGEST_FETCH)
    require(value <= session.runtime.device_property("global_bytes"), "MemoryAllocation")
    if limit == _HEAP:
        heap = session.runtime.heaps[session.runtime.device]
        require(not heap.has_been_used or value == heap.limit)
        heap.limit = value
    else:
        session.device.settings[limit] = value


@handles("musaDeviceGetLimit")
def _limit(session: Session, limit: str) -> int | None:
    if limit == _HEAP:
        return session.runtime.heaps[session.runtime.device].limit
    return int(session.device.settings.get(limit, _LIMITS[limit]))


@handles("musaDeviceGetStreamPriorityRange")
def _priorities(session: Session) -> Results:
    return Results(least=0, greatest=0)
