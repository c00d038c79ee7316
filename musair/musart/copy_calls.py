"""Copies and memsets."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from musair.diagnostics import Fault, FaultKind
from musair.dialects.musa import Direction, Space
from musair.hardware.properties import c_properties
from musair.musart.c_types import enumerators
from musair.musart.dispatch import handles
from musair.musart.errors import require
from musair.musart.operations import Copy, Fill, Side
from musair.musart.session import Session
from musair.musart.values import Record
from musair.runtime.image import Extents
from musair.runtime.memory import Allocation, is_foreign
from musair.runtime.ordering import Stream
from musair.runtime.queues import Event
from musair.runtime.transfers import CallMode

_Describe = TypeVar("_Describe", bound=Callable[..., Copy | Fill])

# By musaMemcpyKind.
DIRECTIONS = dict(zip(enumerators("musaMemcpyKind"), Direction, strict=True))
_EITHER = Direction.DEVICE_TO_DEVICE, Direction.DEFAULT


def _run_between(
    session: Session, others: Iterable[Stream], operation: Copy | Fill, stream: Stream
) -> Event:
    """Runs it after all earlier work of other streams, and before all later. Gives its end."""
    runtime, others = session.runtime, [each for each in others if each is not stream]
    for each in others:
        runtime.record_event(before := Event(), each)
        runtime.wait_for_event(before, stream)
    operation.run(session, stream, CallMode.BLOCKING)
    runtime.record_event(end := Event(), stream)
    for each in others:
        runtime.wait_for_event(end, each)
    return end


def _run(session: Session, operation: Copy | Fill, stream: Stream, mode: CallMode) -> None:
    issue = None
    for issue in operation.slices(session, stream, mode):
        issue()
    # Only a struct, which may change, asks for several slices. Rows take memory to keep.
    if session.again and issue and operation.extent[1] == 1:
        session.again = issue


def _run_blocking(session: Session, operation: Copy | Fill) -> None:
    """It also takes turns with the default stream of each device whose memory it touches."""
    runtime, stream = session.runtime, session.stream()
    session.captures.require_none(stream)
    if session.uses_several_devices:
        sides = [operation.to, *([operation.source] if isinstance(operation, Copy) else [])]
        found = [runtime.memory.find(each.address) for each in sides]
        owned = [a for a in found if a and a.space is not Space.HOST and not is_foreign(a.base)]
        others = [runtime.streams.defaults[a.device] for a in owned if a.device != stream.device]
        if others:
            if len(owned) < len(sides):
                # The host's side may make the call wait, and nothing may change before that.
                for each in (stream, *others):
                    runtime.wait_for(runtime.backlog.before(each))
            _run_between(session, others, operation, stream)
            return
    _run(session, operation, stream, CallMode.BLOCKING)


def _transfers(name: str) -> Callable[[_Describe], _Describe]:
    """Handles a call and its asynchronous form, by a function that says what they ask for."""

    def register(describe: _Describe) -> _Describe:
        @handles(name, f"{name}Async")
        def transfer(session: Session, stream: Stream | None = None, **given: Any) -> None:
            operation = describe(session, **given)
            if stream is None:
                _run_blocking(session, operation)
            elif session.captures:
                session.issue(stream, operation)
            else:
                _run(session, operation, stream, CallMode.ASYNC)

        return describe

    return register


def check_extent(session: Session, what: str, extent: Extents, *sides: Side) -> None:
    width, height, depth = extent
    if width < 0:
        message = f"{what} of {width % 2**64} bytes, which is {width} as a signed number"
        raise Fault(FaultKind.OUT_OF_BOUNDS, message, session.call.position)
    require(height >= 0 and depth >= 0)
    if height == 1:
        return
    # Rows are checked one by one, which for so many would take all the memory there is.
    most = session.runtime.device_property("global_bytes")
    require(all(0 <= (height - 1) * each.pitch <= most for each in sides))


@_transfers("musaMemcpy")
def copy_1d(session: Session, to: int, source: int, size: int, kind: str) -> Copy:
    check_extent(session, "a copy", (size, 1, 1))
    return Copy(DIRECTIONS[kind], Side(to, size), Side(source, size), (size, 1, 1))


@_transfers("musaMemcpy2D")
def _copy_2d(
    session: Session, to: int, source: int, width: int, height: int, kind: str, **pitches: int
) -> Copy:
    sides = Side(to, pitches["to_pitch"]), Side(source, pitches["source_pitch"])
    most = c_properties(session.runtime.target)["memPitch"]
    require(all(width <= each.pitch <= most for each in sides), "InvalidPitchValue")
    check_extent(session, "a copy", (width, height, 1), *sides)
    return Copy(DIRECTIONS[kind], *sides, (width, height, 1))


def _side(array: Record, at: Extents, extent: Extents, code: str) -> Side:
    """`code` is the error for rows that are wider than the array's."""
    (x, y, z), (width, height, depth) = at, extent
    require(min(at) >= 0)
    require(height <= 1 >= depth or x + width <= array.pitch, code)
    require(depth <= 1 or y + height <= array.ysize)
    slice_pitch = array.ysize * array.pitch
    return Side(array.ptr + z * slice_pitch + y * array.pitch + x, array.pitch, slice_pitch)


@_transfers("musaMemcpy3D")
def copy_3d(session: Session, box: Record) -> Copy:
    require(box.dstPtr.ptr and box.srcPtr.ptr and not box.dstArray and not box.srcArray)
    extent = box.extent.width, box.extent.height, box.extent.depth
    to, source = (
        _side(array, (at.x, at.y, at.z), extent, "InvalidPitchValue")
        for array, at in ((box.dstPtr, box.dstPos), (box.srcPtr, box.srcPos))
    )
    check_extent(session, "a copy", extent, to, source)
    return Copy(DIRECTIONS[box.kind], to, source, extent, box)


@_transfers("musaMemcpyToSymbol")
def copy_to_symbol(
    session: Session, symbol: Allocation, source: int, size: int, offset: int, kind: str
) -> Copy:
    require(DIRECTIONS[kind] in (Direction.HOST_TO_DEVICE, *_EITHER), "InvalidMemcpyDirection")
    return copy_1d(session, symbol.base + offset, source, size, kind)


@_transfers("musaMemcpyFromSymbol")
def copy_from_symbol(
    session: Session, to: int, symbol: Allocation, size: int, offset: int, kind: str
) -> Copy:
    require(DIRECTIONS[kind] in (Direction.DEVICE_TO_HOST, *_EITHER), "InvalidMemcpyDirection")
    return copy_1d(session, to, symbol.base + offset, size, kind)


@handles("musaMemcpyPeerAsync")
def _copy_peer_async(session: Session, to: int, source: int, size: int, stream: Stream) -> None:
    session.issue(stream, copy_1d(session, to, source, size, "musaMemcpyDeviceToDevice"))


@handles("musaMemcpyPeer")
def _copy_peer(
    session: Session, to: int, to_device: int, source: int, source_device: int, size: int
) -> None:
    """The host does not wait, but every stream of three devices does."""
    copy, stream = copy_1d(session, to, source, size, "musaMemcpyDeviceToDevice"), session.stream()
    session.captures.require_none(stream)
    devices = sorted({session.runtime.device, to_device, source_device})
    others = [session.runtime.streams.defaults[device] for device in devices]
    others += (each for device in devices for each in session.streams_of(device))
    end = _run_between(session, others, copy, stream)
    for device in devices:
        session.devices[device].peer_copy = end


def fill(session: Session, to: Side, pattern: bytes, extent: Extents) -> Fill:
    require(extent[1] <= 1 or extent[0] <= to.pitch)
    check_extent(session, "a memset", extent, to)
    return Fill(to, pattern, extent)


@_transfers("musaMemset")
def _set_1d(session: Session, to: int, byte: int, size: int) -> Fill:
    return _set_2d(session, to, size, byte, size, 1)


@_transfers("musaMemset2D")
def _set_2d(session: Session, to: int, pitch: int, byte: int, width: int, height: int) -> Fill:
    return fill(session, Side(to, pitch), bytes([byte & 0xFF]), (width, height, 1))


@_transfers("musaMemset3D")
def _set_3d(session: Session, to: Record, byte: int, extent: Record) -> Fill:
    size = extent.width, extent.height, extent.depth
    return fill(session, _side(to, (0, 0, 0), size, "InvalidValue"), bytes([byte & 0xFF]), size)
