"""Allocating, copying and setting memory."""

from __future__ import annotations

from musair.cpp.importer.names import source_name
from musair.diagnostics import Fault, FaultKind, InputError
from musair.dialects.musa import Direction
from musair.dialects.musa.data_layout import round_up
from musair.musart.names import destination_name
from musair.musart.session import Session, handles
from musair.runtime.memory import Allocation, Source
from musair.runtime.ordering import Stream
from musair.runtime.pools import Pool
from musair.runtime.transfers import CallMode, Rows

# In the order of musaMemcpyKind.
_DIRECTIONS = list(Direction)
_PITCH_MULTIPLE = 256


@handles("musaMalloc", "musaMallocAsync")
def _malloc(session: Session, result: int, size: int, *stream: int) -> None:
    session.put(result, "q", 0)
    if size:
        pool = Pool(0) if stream else None
        name = destination_name(session.call.position)
        allocation = session.runtime.malloc(size, name, pool=pool)
        if stream:
            session.runtime.allocate_in_stream(allocation, session.stream(*stream))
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
            allocation = session.runtime.arena.allocate(
                destination_name(session.call.position), size, source
            )
        except MemoryError:
            raise session.refuse("MemoryAllocation") from None
        allocation.position = session.call.position
        session.put(result, "q", allocation.base)


@handles("musaFree", "musaFreeHost", "musaFreeAsync")
def _free(session: Session, address: int, *stream: int) -> None:
    runtime, is_pinned = session.runtime, session.call.name == "musaFreeHost"
    if runtime.transfers.find(address)[0] in session.mirrors.addresses:
        message = "a free of memory that the runtime did not allocate"
        raise Fault(FaultKind.INVALID_FREE, message, session.call.position)
    if stream:
        runtime.free_in_stream(address, session.stream(*stream))
    else:
        runtime.free(address, [Source.PINNED] if is_pinned else [Source.MALLOC, Source.MANAGED])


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


@handles("musaMemPrefetchAsync", "musaMemAdvise")
def _hint(session: Session, address: int, *_: int) -> None:
    if session.runtime.memory.find(address) is None:
        raise session.refuse("InvalidValue")


def _mode(stream: list[int]) -> CallMode:
    return CallMode.ASYNC if stream else CallMode.BLOCKING


def _rows(session: Session, width: int, height: int, *pitches: int) -> tuple[int, Rows]:
    """The length of the runs of bytes in a rectangle, and where they lie."""
    if height > 1 and width > min(pitches):
        raise session.refuse("InvalidPitchValue")
    return (width * height, Rows()) if set(pitches) == {width} else (width, Rows(height, *pitches))


@handles("musaMemcpy2D", "musaMemcpy2DAsync")
def _copy_2d(session: Session, to: int, to_pitch: int, of: int, of_pitch: int, *rest: int) -> None:
    width, height, kind, *stream = rest
    if kind not in range(len(_DIRECTIONS)):
        raise session.refuse("InvalidMemcpyDirection")
    size, rows = _rows(session, width, height, to_pitch, of_pitch)
    if size < 0:
        message = f"a copy of {size % 2**64} bytes, which is {size} as a signed number"
        raise Fault(FaultKind.OUT_OF_BOUNDS, message, session.call.position)

    is_captured = bool(stream) and session.stream(stream[0]) in session.captures
    mode = CallMode.GRAPH_NODE if is_captured else _mode(stream)

    def copy(queue: Stream) -> None:
        session.runtime.memcpy(_DIRECTIONS[kind], to, of, size, rows=rows, stream=queue, mode=mode)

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

    def fill(queue: Stream) -> None:
        pattern = bytes([byte & 0xFF])
        session.runtime.memset(to, pattern, size, rows=rows, stream=queue, mode=_mode(stream))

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
