"""Device loads and stores: finding the buffer, checking the access, and moving the bytes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from musair.diagnostics import Fault, FaultKind
from musair.dialects.musa import Space
from musair.flat.control_flow import Instruction
from musair.hardware.swizzle import Swizzle
from musair.interpreter.context import comes_from_absent_lane, is_poison
from musair.interpreter.lanes import LaneSet
from musair.interpreter.lifetimes import generation_bits
from musair.interpreter.observer import Agent, BufferAccess
from musair.interpreter.places import RowRuns, TileRuns
from musair.interpreter.values import Undefined
from musair.runtime.arrays import Array, Runs, as_bytes, common_bits, item_type
from musair.runtime.buffers import Sliced
from musair.runtime.memory import (
    DEFINED,
    SPACE_CODES,
    SPACE_SHIFT,
    WINDOW_SHIFT,
    Allocation,
    Source,
    is_foreign,
)
from musair.runtime.shadow import AccessKind

if TYPE_CHECKING:
    from musair.interpreter.batch import Batch


@dataclass(slots=True)
class AccessRequest:
    """Accesses of `size` bytes each. `origin` is the pointer that the addresses were made from.

    The first axis of `addresses` goes over `lanes`, or has length 1 if they all agree.
    """

    kind: AccessKind
    lanes: LaneSet
    addresses: Array
    origin: Array
    size: int
    alignment: int
    space: Space
    agent: Agent = Agent.THREAD
    barriers: Array | None = None
    swizzle: Swizzle | None = None
    # Each address starts a row of this many accesses, one after another.
    row_length: int = 1

    def apart(self) -> AccessRequest:
        """With an address for each access."""
        addresses = self.addresses[..., None] + np.arange(self.row_length) * self.size
        return replace(self, addresses=addresses.reshape(len(addresses), -1), row_length=1)

    def select(self, positions: Array, addresses: Array | None = None) -> AccessRequest:
        """The accesses of the lanes at `positions`."""
        return replace(
            self,
            lanes=self.lanes.subset(positions),
            addresses=_rows(self.addresses, positions) if addresses is None else addresses,
            origin=_rows(self.origin, positions),
        )

    def masked(self, mask: Array) -> AccessRequest:
        """The accesses where `mask`, of shape (lanes, accesses), is true, as one list."""
        positions = np.repeat(np.arange(len(mask)), np.count_nonzero(mask, axis=1))
        return self.select(positions, np.broadcast_to(self.addresses, mask.shape)[mask])


class Contents(NamedTuple):
    """Opaque items, and like them, the bits of each that are undefined.

    `poisoned_by` is the op that those came from, if they were read and are its poison.
    """

    items: Array
    undefined: Array | None = None
    is_computed: bool = False
    poisoned_by: Instruction | None = None


def _rows(array: Array, positions: Array) -> Array:
    return array if len(array) == 1 else array[positions]


def inverted(items: Array) -> Array:
    inverse: Array = (~as_bytes(items)).view(items.dtype)[..., 0]
    return inverse


def _fault(
    batch: Batch, request: AccessRequest, kind: FaultKind, problem: str, buffer: Allocation | None
) -> Fault:
    batch.lanes = request.lanes
    notes, name = (buffer.notes(), buffer.name) if buffer else ([], None)
    return batch.fault(kind, f"{_verb(request)} {problem}", 0, notes, buffer=name)


def _verb(request: AccessRequest) -> str:
    by = "" if request.agent is Agent.THREAD else f" by a {request.agent.value}"
    return request.kind.value + by


def refusal(batch: Batch, buffer: Allocation, through: Space, writes: bool) -> str | None:
    """Why a kernel may not access a buffer through a pointer of some space."""
    space, device = buffer.space, batch.runtime.device
    if buffer.source is Source.HOST:
        return "device code cannot reach it; copy it to the device first"
    if through not in (Space.GENERIC, Space.GLOBAL if space is Space.HOST else space):
        return f"the pointer is a {through} one"
    if writes and (buffer.readonly or space is Space.CONSTANT):
        return "kernels can only read it"
    if not isinstance(buffer, Sliced) and batch.runtime.is_remote(buffer):
        return f"it belongs to device {buffer.device}, and this is device {device}"
    return None


def buffer_at(batch: Batch, origin: int) -> Allocation | None:
    return batch.buffers.get(origin >> WINDOW_SHIFT) or batch.runtime.memory.find(origin)


def find_buffer(batch: Batch, request: AccessRequest) -> Allocation:
    """The buffer of the request's first lane."""
    buffer = buffer_at(batch, origin := int(request.origin[0]))
    if buffer is None:
        if origin >> SPACE_SHIFT == SPACE_CODES[Space.LOCAL]:
            problem = "of a local variable of a kernel that has ended"
            raise _fault(batch, request, FaultKind.USE_AFTER_FREE, problem, None)
        if origin == 0:
            problem = "through a null pointer"
        elif is_foreign(origin):
            problem = f"at {origin:#x}, which is no device address; is it a pointer to host memory?"
        else:
            problem = f"at {origin % 2**64:#x}, which is in no allocation"
        raise _fault(batch, request, FaultKind.INVALID_ACCESS, problem, None)
    if buffer.is_freed:
        problem = f"of {buffer.describe()}, which has been freed"
        raise _fault(batch, request, FaultKind.USE_AFTER_FREE, problem, buffer)
    if reason := refusal(batch, buffer, request.space, request.kind.writes):
        problem = f"of {buffer.describe()}: {reason}"
        raise _fault(batch, request, FaultKind.INVALID_ACCESS, problem, buffer)
    return buffer


def _last_address(buffer: Allocation) -> int:
    """The highest origin that belongs to `buffer`."""
    if is_foreign(buffer.base):
        return buffer.base + buffer.size - 1
    return buffer.base | ((1 << WINDOW_SHIFT) - 1)


def _by_buffer(batch: Batch, request: AccessRequest) -> Iterator[tuple[AccessRequest, Allocation]]:
    origin = request.origin
    if len(origin) == 1 or (
        (lowest := int(origin.min())) >> WINDOW_SHIFT == int(origin.max()) >> WINDOW_SHIFT
        and not is_foreign(lowest)
    ):
        yield request, find_buffer(batch, request)
        return
    order = np.argsort(origin, kind="stable")
    ordered, start = origin[order], 0
    while start < len(order):
        buffer = find_buffer(batch, request.select(order[start : start + 1]))
        end = max(start + 1, int(np.searchsorted(ordered, _last_address(buffer), "right")))
        yield request.select(np.sort(order[start:end])), buffer
        start = end


def _bad_access(
    batch: Batch, request: AccessRequest, buffer: Allocation, is_bad: Array, kind: FaultKind
) -> Fault:
    first = np.unravel_index(np.argmax(is_bad), is_bad.shape)
    offset = int(request.addresses[first]) - buffer.base
    place, element = buffer.place(offset, request.size)
    message = f"{_verb(request)} of {request.size} bytes at {place}"
    if kind is FaultKind.MISALIGNED:
        message += f", whose address is no multiple of {request.alignment}"
    else:
        message += f", which has {buffer.size} bytes of {buffer.space} memory"
    batch.lanes = request.lanes
    notes = buffer.notes()
    return batch.fault(kind, message, int(first[0]), notes, buffer=buffer.name, element=element)


def _slice_starts(buffer: Sliced, lanes: LaneSet) -> Array:
    key = buffer.space is Space.LOCAL, buffer.pitch, buffer.start
    if key not in lanes.tables:
        owners = lanes.index if buffer.space is Space.LOCAL else lanes.block
        if owners[0] == owners[-1]:
            owners = owners[:1]
        lanes.tables[key] = owners * buffer.pitch + buffer.start
    starts: Array = lanes.tables[key]
    return starts


def _runs(batch: Batch, request: AccessRequest, buffer: Allocation) -> Runs:
    if request.row_length > 1:
        offsets, size = request.addresses - buffer.base, request.size * request.row_length
        is_inside = int(offsets.view(np.uint64).max()) + size <= buffer.size
        if is_inside and request.alignment == 1 and not isinstance(buffer, Sliced):
            rows = Runs(offsets, size, common_bits(request.addresses) | buffer.base)
            return RowRuns(rows, request.size)
        request = request.apart()
    if isinstance(buffer, Sliced) and buffer.generations is not None:
        carried = generation_bits(batch, buffer, request.lanes, request.origin, request.kind)
        request = replace(request, addresses=(request.addresses.T - carried).T)
    offsets = request.addresses - buffer.base
    last = buffer.size - request.size
    # Seen as unsigned, a negative offset is too large as well.
    if last < 0 or int(offsets.view(np.uint64).max()) > last:
        is_outside = (offsets < 0) | (offsets > last)
        raise _bad_access(batch, request, buffer, is_outside, FaultKind.OUT_OF_BOUNDS)
    bits = common_bits(request.addresses)
    if bits % request.alignment:
        is_misaligned = request.addresses % request.alignment != 0
        raise _bad_access(batch, request, buffer, is_misaligned, FaultKind.MISALIGNED)
    if not isinstance(buffer, Sliced):
        return Runs(offsets, request.size, bits | buffer.base)
    starts = _slice_starts(buffer, request.lanes)
    bits |= (buffer.base - buffer.start) | buffer.pitch
    if request.agent is not Agent.THREAD and offsets.ndim == 2:
        return TileRuns(offsets + buffer.start, starts - buffer.start, request.size, bits)
    return Runs(offsets + (starts if offsets.ndim == 1 else starts[:, None]), request.size, bits)


def locate(batch: Batch, request: AccessRequest) -> Iterator[tuple[BufferAccess, Array | None]]:
    """The checked accesses to each buffer, with their lanes' positions unless they are all."""
    for part, buffer in _by_buffer(batch, request):
        runs = _runs(batch, part, buffer)
        access = BufferAccess(
            part.kind, part.agent, buffer, part.lanes, runs, None, part.barriers, part.swizzle
        )
        yield access, None if part is request else part.lanes.positions


def undefined_bits(access: BufferAccess) -> Array | None:
    if access.buffer.defined is None:
        return None
    defined = access.runs.read(access.buffer.defined)
    return None if as_bytes(defined.T).min() == DEFINED else inverted(defined)


def read(batch: Batch, request: AccessRequest) -> Contents:
    gathered = undefined = poisoned_by = None
    is_computed = False
    for access, positions in locate(batch, request):
        for observer in batch.observers:
            observer.access(access)
        items, missing = access.runs.read(access.buffer.data), undefined_bits(access)
        if missing is not None and access.buffer.is_computed(access.runs, missing):
            is_computed = True
            poisoned_by = access.buffer.poisoned_by if isinstance(access.buffer, Sliced) else None
        if positions is None:
            return Contents(items, missing, is_computed, poisoned_by)
        if gathered is None:
            gathered = np.empty((request.lanes.size, *items.shape[1:]), items.dtype)
        gathered[positions] = items
        if missing is not None:
            undefined = np.zeros_like(gathered) if undefined is None else undefined
            undefined[positions] = missing
    assert gathered is not None
    return Contents(gathered, undefined, is_computed, poisoned_by)


def read_where(batch: Batch, request: AccessRequest, mask: Array, otherwise: Array) -> Contents:
    """Reads where `mask`, of shape (lanes, accesses), is true. `otherwise` has the other items."""
    items = np.array(np.broadcast_to(otherwise, mask.shape), order="C")
    if not mask.any():
        return Contents(items)
    found = read(batch, request.masked(mask))
    items[mask] = found.items
    if found.undefined is None:
        return Contents(items)
    undefined = np.zeros_like(items)
    undefined[mask] = found.undefined
    return found._replace(items=items, undefined=undefined)


def _report_undefined_store(batch: Batch, buffer: Allocation, value: Undefined) -> bool:
    """Global memory may get copies of undefined bytes, but nothing that was computed from them."""
    if isinstance(buffer, Sliced) or not (value.is_computed or comes_from_absent_lane(value)):
        return False
    batch.report(batch.undefined_fault(value, f"in a store to '{buffer.name}'"))
    return True


def _doubt_undefined_store(batch: Batch, access: BufferAccess) -> None:
    """A C++ host reaches this memory, and its code does not track undefined bits."""
    name, reporter = access.buffer.name, batch.runtime.reporter
    if reporter.wants_doubt(FaultKind.UNINITIALIZED, batch.instruction.position):
        message = f"bytes that were never written are copied to '{name}', which the host reaches"
        reporter.doubt(batch.fault(FaultKind.UNINITIALIZED, message, buffer=name))


def write(
    batch: Batch, request: AccessRequest, contents: Contents, value: Undefined | None = None
) -> None:
    """The items broadcast against the addresses. `value` is where undefined bits came from."""
    # Each lane of a TME load is in a block of its own, and so has a slice of its own.
    if len(contents.items) > len(request.addresses) and request.agent is not Agent.LOAD:
        shape = (len(contents.items), *request.addresses.shape[1:])
        request.addresses = np.broadcast_to(request.addresses, shape)
    for access, positions in locate(batch, request):
        buffer, runs, (items, undefined, *_) = access.buffer, access.runs, contents
        if positions is not None:
            items = _rows(items, positions)
            undefined = None if undefined is None else _rows(undefined, positions)
        if undefined is not None and not as_bytes(undefined).any():
            undefined = None
        if undefined is not None and value and _report_undefined_store(batch, buffer, value):
            # Each later use would only be the same fault again.
            undefined = None
        if undefined is not None and value and value.is_computed and isinstance(buffer, Sliced):
            buffer.poisoned_by = value.origin if is_poison(value) else None
        if undefined is not None and is_foreign(buffer.base) and not contents.is_computed:
            _doubt_undefined_store(batch, access)
        access.written = items
        for observer in batch.observers:
            observer.access(access)
        batch.note_write(runs, buffer, items)
        runs.write(buffer.data, items)
        if undefined is not None and not is_foreign(buffer.base):
            runs.write(buffer.track_undefined(), inverted(undefined))
            buffer.mark_computed(runs, contents.is_computed)
        elif buffer.defined is not None:
            runs.fill(buffer.defined, DEFINED)


def write_where(
    batch: Batch,
    request: AccessRequest,
    mask: Array,
    contents: Contents,
    value: Undefined | None = None,
) -> None:
    if mask.any():
        items, undefined, is_computed, _ = contents
        items = np.broadcast_to(items, mask.shape)[mask]
        undefined = None if undefined is None else np.broadcast_to(undefined, mask.shape)[mask]
        write(batch, request.masked(mask), Contents(items, undefined, is_computed), value)


def read_string(batch: Batch, position: int, address: int, longest: int | None = None) -> bytes:
    """The C string that the lane at `position` points to, or its first `longest` bytes."""
    if longest == 0:
        return b""
    lanes, pointer = batch.lanes.subset(np.array([position])), np.array([address], np.uint64)
    start = pointer.view(np.int64)
    request = AccessRequest(AccessKind.READ, lanes, start, start, 1, 1, Space.GENERIC)
    access, _ = next(locate(batch, request))
    first, left = int(access.runs.starts[0]), access.buffer.size
    left -= access.buffer.offset_of(first)
    # With no terminator, the read is one byte too long and faults.
    request.size = len(access.buffer.data[first : first + left].tobytes().partition(b"\0")[0]) + 1
    request.size = min(request.size, longest or request.size)
    found = read(batch, request)
    if found.undefined is not None:
        raise batch.fault(FaultKind.UNINITIALIZED, "an uninitialized string is printed", position)
    return found.items.view(item_type(request.size)).tobytes().removesuffix(b"\0")
