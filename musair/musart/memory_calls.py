"""Allocating and freeing memory, hints about it, and the program's variables."""

from __future__ import annotations

from musair.cpp.mangling import source_name
from musair.diagnostics import Fault, FaultKind, InputError
from musair.dialects.musa.data_layout import round_up
from musair.musart.context import CallContext
from musair.musart.dispatch import Results, handles
from musair.musart.errors import Refusal, require
from musair.musart.names import destination_name
from musair.musart.session import Session
from musair.musart.values import NO_FLAGS, Flags, Record, decodes
from musair.runtime.memory import Allocation, Source
from musair.runtime.ordering import Stream

_PITCH_MULTIPLE = 256
_CPU = -1


@handles("musaMalloc")
def _malloc(session: Session, size: int) -> int:
    return size and session.runtime.malloc(size, destination_name(session.call.position)).base


@handles("musaMallocPitch")
def _malloc_pitch(session: Session, width: int, height: int) -> Results:
    require(min(width, height) >= 0, "MemoryAllocation")
    pitch = round_up(width, _PITCH_MULTIPLE)
    require(pitch < 1 << 63, "MemoryAllocation")
    return Results(pointer=_malloc(session, pitch * height), pitch=pitch)


@handles("musaMalloc3D")
def _malloc_3d(session: Session, extent: Record) -> Record:
    require(min(extent.height, extent.depth) >= 0, "MemoryAllocation")
    made = _malloc_pitch(session, extent.width, extent.height * extent.depth)
    return Record(ptr=made["pointer"], pitch=made["pitch"], xsize=extent.width, ysize=extent.height)


def _malloc_shared(session: Session, size: int, source: Source) -> Allocation:
    position = session.call.position
    try:
        allocation = session.runtime.arena.allocate(destination_name(position), size, source)
    except MemoryError:
        raise Refusal("MemoryAllocation") from None
    allocation.position, allocation.device = position, session.runtime.device
    return allocation


@handles("musaMallocHost", "musaHostAlloc")
def _malloc_pinned(session: Session, size: int, flags: Flags = NO_FLAGS) -> int:
    if not size:
        return 0
    allocation = _malloc_shared(session, size, Source.PINNED)
    session.pinned_flags[allocation] = flags
    return allocation.base


@handles("musaMallocManaged")
def _malloc_managed(session: Session, size: int, flags: Flags) -> int:
    require(size and flags in ({"musaMemAttachGlobal"}, {"musaMemAttachHost"}))
    return _malloc_shared(session, size, Source.MANAGED).base


def check_free(session: Session, address: int) -> None:
    allocation, _ = session.runtime.transfers.find(address)
    if allocation in session.mirrors.addresses:
        message = "a free of memory that the runtime did not allocate"
        raise Fault(FaultKind.INVALID_FREE, message, session.call.position)
    # Programs free theirs after a reset, and ignore the error.
    require(not (allocation and allocation.is_reset))


@handles("musaFree")
def _free(session: Session, pointer: int) -> None:
    check_free(session, pointer)
    session.runtime.free(pointer)
    session.pools.unfreed.discard(pointer)


@handles("musaFreeHost")
def _free_pinned(session: Session, pointer: int) -> None:
    check_free(session, pointer)
    session.runtime.free(pointer, [Source.PINNED])


@handles("musaMemGetInfo")
def _info(session: Session) -> Results:
    runtime = session.runtime
    total = runtime.device_property("global_bytes")
    return Results(available=total - runtime.allocated_bytes[runtime.device], total=total)


def _managed(session: Session, address: int, size: int) -> Allocation:
    allocation, offset = session.runtime.transfers.find(address)
    if allocation is None or allocation.is_freed or allocation.source is not Source.MANAGED:
        raise Refusal
    require(0 <= size <= allocation.size - offset)
    return allocation


@handles("musaMemPrefetchAsync", "musaMemAdvise")
def _hint(
    session: Session,
    pointer: int,
    size: int,
    device: int = _CPU,
    location: Record | None = None,
    advice: str = "",
    stream: Stream | None = None,
) -> None:
    _managed(session, pointer, size)
    # This advice is about no device.
    if not advice.endswith(("ReadMostly", "UnsetPreferredLocation")):
        require(location is None or location.type != "musaMemLocationTypeInvalid")
        if location and location.type == "musaMemLocationTypeDevice":
            device = location.id
        require(_CPU <= device < session.runtime.device_count, "InvalidDevice")
    if stream:
        session.captures.for_work(stream)


@handles("musaStreamAttachMemAsync")
def _attach(session: Session, stream: Stream, pointer: int, size: int, flags: Flags) -> None:
    require(size in (0, _managed(session, pointer, size).size) and len(flags) == 1)
    require(stream not in session.runtime.streams.defaults or "musaMemAttachSingle" not in flags)


@decodes("Symbol")
def _variable(session: CallContext, stand_in: int) -> Allocation:
    if found := session.code.find(stand_in):
        program, symbol = found
        if (name := program.code.outline.names.get(symbol, "")) in program.variables.symbols:
            return session.runtime.symbol(program.variables, name)
        if not name:
            # clang has registered it for the host, and left it out of the device code.
            raise InputError(
                f"the host cannot reach '{source_name(symbol)}', a const __device__ variable that "
                "no kernel reads from memory; make it __constant__, or drop the const",
                session.call.position,
            )
    raise Refusal("InvalidSymbol")


@handles("musaGetSymbolAddress")
def _symbol_address(session: Session, symbol: Allocation) -> int:
    return symbol.base


@handles("musaGetSymbolSize")
def _symbol_size(session: Session, symbol: Allocation) -> int:
    return symbol.size
