"""Allocating, copying and setting memory."""

from __future__ import annotations

import re

import numpy as np

from musair.cpp.importer.names import source_name
from musair.diagnostics import Fault, FaultKind, InputError, source_line
from musair.dialects.musa import Direction, Space
from musair.dialects.musa.data_layout import round_up
from musair.musart.session import Session, handles
from musair.runtime.memory import Allocation, Source, is_foreign
from musair.runtime.ordering import Stream

# In the order of musaMemcpyKind.
_DIRECTIONS = list(Direction)
_PITCH_MULTIPLE = 256
_DESTINATION = re.compile(r"[^&;]*&\s*\(?([A-Za-z_][\w.\[\]]*(?:->[\w.\[\]]+)*)")
# The values of musaMemoryType.
_UNREGISTERED, _HOST, _DEVICE, _MANAGED = range(4)
_NO_DEVICE = -2


def _name(session: Session) -> str:
    """The variable that the call sets, as in `musaMalloc(&name, ...)`."""
    position = session.call.position
    if position is None:
        return "an allocation"
    line = (source_line(position) or "")[position.column - 1 :]
    found = _DESTINATION.match(line)
    return found[1] if found else f"the allocation of line {position.line}"


@handles("musaMalloc", "musaMallocAsync")
def _malloc(session: Session, result: int, size: int, *_: int) -> None:
    session.put(result, "q", 0)
    if size:
        allocation = session.runtime.malloc(size, _name(session))
        session.put(result, "q", allocation.base)


@handles("musaMallocPitch")
def _malloc_pitch(session: Session, result: int, pitch: int, width: int, height: int) -> None:
    session.put(pitch, "q", round_up(width, _PITCH_MULTIPLE))
    _malloc(session, result, round_up(width, _PITCH_MULTIPLE) * height)


@handles("musaMallocHost", "musaHostAlloc", "musaMallocManaged")
def _malloc_shared(session: Session, result: int, size: int, *_: int) -> None:
    session.put(result, "q", 0)
    if size:
        source = Source.MANAGED if session.call.name == "musaMallocManaged" else Source.PINNED
        try:
            allocation = session.arena.allocate(_name(session), size, source)
        except MemoryError:
            raise session.refuse("MemoryAllocation") from None
        allocation.position = session.call.position
        session.put(result, "q", allocation.base)


@handles("musaFree", "musaFreeHost", "musaFreeAsync")
def _free(session: Session, address: int, *stream: int) -> None:
    runtime, is_pinned = session.runtime, session.call.name == "musaFreeHost"
    if address in session.mirrors.copies:
        message = "a free of memory that the runtime did not allocate"
        raise Fault(FaultKind.INVALID_FREE, message, session.call.position)
    allocation = runtime.memory.find(address)
    sources = [Source.PINNED] if is_pinned else [Source.MALLOC, Source.MANAGED]
    runtime.free(address, sources, waits=not stream)
    if allocation and is_foreign(address):
        session.arena.release(allocation)


@handles("musaDeviceReset", "musaThreadExit")
def _reset(session: Session) -> None:
    """Memory is left alone: programs free theirs after a reset, and get away with it."""
    session.runtime.synchronize_device()
    session.settings.clear()


@handles("musaMemGetInfo")
def _info(session: Session, available: int, total: int) -> None:
    size = session.runtime.device_property("global_bytes")
    session.put(available, "q", size - session.runtime.allocated_bytes[session.runtime.device])
    session.put(total, "q", size)


def _registration(session: Session, address: int) -> int | None:
    found = (at for at, (size, _) in session.registered.items() if at <= address < at + size)
    return next(found, None)


@handles("musaHostRegister")
def _register(session: Session, address: int, size: int, flags: int) -> None:
    if not address or size <= 0 or not is_foreign(address):
        raise session.refuse("InvalidValue")
    if _registration(session, address) is not None:
        raise session.refuse("HostMemoryAlreadyRegistered")
    session.registered[address] = size, None


@handles("musaHostUnregister")
def _unregister(session: Session, address: int) -> None:
    if address not in session.registered:
        raise session.refuse("HostMemoryNotRegistered")
    if mirror := session.registered.pop(address)[1]:
        del session.mirrors.copies[address]
        session.runtime.free(mirror.base, [Source.PINNED])


@handles("musaHostGetDevicePointer")
def _device_pointer(session: Session, result: int, address: int, flags: int) -> None:
    if (start := _registration(session, address)) is not None:
        size, mirror = session.registered[start]
        if mirror is None:
            data = session.mirrors.copies[start] = np.zeros(size, np.uint8)
            mirror = session.runtime.memory.allocate(
                _name(session), Space.HOST, data, Source.PINNED
            )
            session.registered[start] = size, mirror
        session.put(result, "q", mirror.base + address - start)
    elif is_foreign(address) and session.runtime.memory.find(address):
        session.put(result, "q", address)
    else:
        raise session.refuse("InvalidValue")


@handles("musaPointerGetAttributes")
def _attributes(session: Session, result: int, address: int) -> None:
    allocation = session.runtime.memory.find(address)
    if allocation is None or allocation.is_freed:
        kind = _UNREGISTERED if _registration(session, address) is None else _HOST
    else:
        kind = {Source.PINNED: _HOST, Source.MANAGED: _MANAGED}.get(allocation.source, _DEVICE)
    device, on_device = (_NO_DEVICE, 0) if kind == _UNREGISTERED else (0, address)
    session.put(result, "iiqq", kind, device, on_device, 0 if kind == _DEVICE else address)


@handles("musaMemPrefetchAsync", "musaMemAdvise")
def _hint(session: Session, address: int, *_: int) -> None:
    if session.runtime.memory.find(address) is None:
        raise session.refuse("InvalidValue")


def _rows(session: Session, width: int, height: int, *pitches: int) -> tuple[int, int]:
    """The length and number of the runs of bytes in a rectangle."""
    if height > 1 and width > min(pitches):
        raise session.refuse("InvalidPitchValue")
    return (width * height, 1) if set(pitches) == {width} else (width, height)


@handles("musaMemcpy2D", "musaMemcpy2DAsync")
def _copy_2d(session: Session, to: int, to_pitch: int, of: int, of_pitch: int, *rest: int) -> None:
    width, height, kind, *stream = rest
    if kind not in range(len(_DIRECTIONS)):
        raise session.refuse("InvalidMemcpyDirection")
    size, rows = _rows(session, width, height, to_pitch, of_pitch)
    if size < 0:
        message = f"a copy of {size % 2**64} bytes, which is {size} as a signed number"
        raise Fault(FaultKind.OUT_OF_BOUNDS, message, session.call.position)

    def copy(queue: Stream | None) -> None:
        for row in range(rows):
            ends = to + row * to_pitch, of + row * of_pitch
            session.runtime.memcpy(_DIRECTIONS[kind], *ends, size, stream=queue, waits=not stream)

    session.issue(stream[0] if stream else 0, copy)


@handles("musaMemcpy", "musaMemcpyAsync")
def _copy(session: Session, to: int, of: int, size: int, *rest: int) -> None:
    _copy_2d(session, to, size, of, size, size, 1, *rest)


@handles("musaMemcpyPeer", "musaMemcpyPeerAsync")
def _copy_peer(session: Session, to: int, device: int, of: int, other: int, *rest: int) -> None:
    if device or other:
        raise session.refuse("InvalidDevice")
    _copy(session, to, of, rest[0], _DIRECTIONS.index(Direction.DEVICE_TO_DEVICE), *rest[1:])


@handles("musaMemset2D", "musaMemset2DAsync")
def _set_2d(session: Session, to: int, pitch: int, byte: int, *rest: int) -> None:
    width, height, *stream = rest
    size, rows = _rows(session, width, height, pitch)

    def fill(queue: Stream | None) -> None:
        for row in range(rows):
            session.runtime.memset(to + row * pitch, byte, size, stream=queue)

    session.issue(stream[0] if stream else 0, fill)


@handles("musaMemset", "musaMemsetAsync")
def _set(session: Session, to: int, byte: int, size: int, *stream: int) -> None:
    _set_2d(session, to, size, byte, size, 1, *stream)


def _variable(session: Session, stand_in: int) -> Allocation:
    if found := session.code.find(stand_in):
        program, symbol = found
        if (name := program.importer.names.get(symbol, "")) in program.variables.symbols:
            return session.runtime.symbol(program.variables, name)
        if not name:
            # clang has registered it for the host, and left it out of the device code.
            raise InputError(
                f"the host cannot reach '{source_name(symbol)}', a const __device__ variable that "
                "no kernel reads from memory; make it __constant__, or drop the const",
                session.call.position,
            )
    raise session.refuse("InvalidSymbol")


@handles("musaMemcpyToSymbol", "musaMemcpyToSymbolAsync")
def _to_symbol(session: Session, symbol: int, of: int, size: int, offset: int, *rest: int) -> None:
    _copy(session, _variable(session, symbol).base + offset, of, size, *rest)


@handles("musaMemcpyFromSymbol", "musaMemcpyFromSymbolAsync")
def _from_symbol(
    session: Session, to: int, symbol: int, size: int, offset: int, *rest: int
) -> None:
    _copy(session, to, _variable(session, symbol).base + offset, size, *rest)


@handles("musaGetSymbolAddress")
def _symbol_address(session: Session, result: int, symbol: int) -> None:
    session.put(result, "q", _variable(session, symbol).base)


@handles("musaGetSymbolSize")
def _symbol_size(session: Session, result: int, symbol: int) -> None:
    session.put(result, "q", _variable(session, symbol).size)
