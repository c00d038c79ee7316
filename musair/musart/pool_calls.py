"""Allocation in a stream, and the pools that it comes from."""

from __future__ import annotations

from musair.musart import values
from musair.musart.c_types import enumerators
from musair.musart.dispatch import handles
from musair.musart.errors import require
from musair.musart.memory_calls import check_free
from musair.musart.names import destination_name
from musair.musart.operations import Allocate, Free
from musair.musart.session import Session
from musair.musart.values import Record, is_handle
from musair.runtime.ordering import Stream
from musair.runtime.pools import Pool

is_handle("musaMemPool_t", Pool)

# The attributes that are counts of bytes, each with its field of `Pool`. The others are switches
# for reusing memory. Addresses are never reused here, so that a stale one can be told.
_BYTES = {
    "musaMemPoolAttrReleaseThreshold": "release_threshold",
    "musaMemPoolAttrReservedMemCurrent": "reserved",
    "musaMemPoolAttrReservedMemHigh": "most_reserved",
    "musaMemPoolAttrUsedMemCurrent": "used",
    "musaMemPoolAttrUsedMemHigh": "most_used",
}
_NO_ACCESS, _READ, _FULL_ACCESS = enumerators("musaMemAccessFlags")


def graph_allocation(session: Session, size: int, like: Pool, name: str) -> Allocate:
    """Takes an address. The memory exists only from a launch until its free."""
    runtime = session.runtime
    allocation = runtime.malloc(size, name, pool=Pool(like.device, peers=set(like.peers)))
    runtime.position = None
    runtime.discard(allocation)
    session.pools.of_graphs[allocation.base] = allocation
    return Allocate(allocation)


def graph_free(session: Session, pointer: int) -> Free:
    require(pointer in session.pools.of_graphs)
    return Free(pointer)


@handles("musaMallocAsync", "musaMallocFromPoolAsync")
def _malloc(session: Session, size: int, stream: Stream, pool: Pool | None = None) -> int:
    is_captured = session.captures.for_work(stream)
    if not size:
        return 0
    pool, name = (
        pool or session.pools.current[stream.device],
        destination_name(session.call.position),
    )
    if is_captured:
        session.issue(stream, operation := graph_allocation(session, size, pool, name))
        return operation.allocation.base
    allocation = session.runtime.malloc(size, name, pool=pool)
    session.runtime.allocate_in_stream(allocation, stream)
    return allocation.base


@handles("musaFreeAsync")
def _free(session: Session, pointer: int, stream: Stream) -> None:
    check_free(session, pointer)
    is_captured = session.captures.for_work(stream)
    if pointer:
        session.issue(stream, graph_free(session, pointer) if is_captured else Free(pointer))


@handles("musaDeviceGetDefaultMemPool")
def _default(session: Session, device: int) -> Pool:
    return session.pools.defaults[device]


@handles("musaDeviceGetMemPool")
def _current(session: Session, device: int) -> Pool:
    return session.pools.current[device]


@handles("musaDeviceSetMemPool")
def _select(session: Session, device: int, pool: Pool) -> None:
    require(pool.device == device)
    session.pools.current[device] = pool


def _device_at(session: Session, location: Record) -> int:
    require(location.type != "musaMemLocationTypeHost", "NotSupported")
    require(location.type == "musaMemLocationTypeDevice")
    require(0 <= location.id < session.runtime.device_count, "InvalidDevice")
    return int(location.id)


def new_pool(session: Session, properties: Record) -> Pool:
    require(properties.allocType == "musaMemAllocationTypePinned" and properties.maxSize >= 0)
    require(properties.handleTypes == "musaMemHandleTypeNone", "NotSupported")
    return Pool(_device_at(session, properties.location), properties.maxSize)


@handles("musaMemPoolCreate")
def _create(session: Session, properties: Record) -> Pool:
    session.pools.reuse[pool := new_pool(session, properties)] = {}
    return pool


@handles("musaMemPoolDestroy")
def _destroy(session: Session, pool: Pool) -> None:
    """What has been allocated from it stays."""
    pools = session.pools
    require(pool not in pools.defaults)
    if pools.current[pool.device] is pool:
        pools.current[pool.device] = pools.defaults[pool.device]
    del pools.reuse[pool]
    session.handles.forget(pool)


@handles("musaMemPoolTrimTo")
def _trim(session: Session, pool: Pool, kept: int) -> None:
    pool.trim(kept % 2**64)


@handles("musaMemPoolGetAttribute")
def _attribute(session: Session, pool: Pool, attribute: str, value: int) -> None:
    if field := _BYTES.get(attribute):
        values.write(session, "unsigned long long", value, getattr(pool, field))
    else:
        values.write(session, "int", value, session.pools.reuse[pool].get(attribute, 1))


@handles("musaMemPoolSetAttribute")
def _set_attribute(session: Session, pool: Pool, attribute: str, value: int) -> None:
    field = _BYTES.get(attribute)
    given = values.read(session, "unsigned long long" if field else "int", value)
    if field is None:
        session.pools.reuse[pool][attribute] = int(given != 0)
    elif field == "release_threshold":
        pool.release_threshold = given
    else:
        # A high-water mark can only be reset, to the present level.
        require(field.startswith("most_") and given == 0)
        setattr(pool, field, getattr(pool, field.removeprefix("most_")))


@handles("musaMemPoolSetAccess")
def set_access(session: Session, pool: Pool, accesses: list[Record]) -> None:
    wanted = {_device_at(session, each.location): each.flags for each in accesses}
    require(wanted.pop(pool.device, _FULL_ACCESS) == _FULL_ACCESS, "InvalidDevice")
    require(_READ not in wanted.values(), "NotSupported")
    pool.peers = {each for each in (*pool.peers, *wanted) if wanted.get(each) != _NO_ACCESS}
    session.runtime.memory.changes += 1


@handles("musaMemPoolGetAccess")
def _access(session: Session, pool: Pool, location: Record) -> str:
    has_access = _device_at(session, location) in (pool.device, *pool.peers)
    return _FULL_ACCESS if has_access else _NO_ACCESS
