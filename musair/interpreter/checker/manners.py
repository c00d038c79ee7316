"""The ways to access memory that the race check tells apart, and which of them conflict."""

from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from musair.dialects.musa import Space
from musair.interpreter.observer import BufferAccess
from musair.runtime.arrays import Array, Runs
from musair.runtime.buffers import Sliced
from musair.runtime.shadow import AccessKind


class Manner(Enum):
    """A volatile access that acts as a flag counts as atomic."""

    READ = auto()
    WRITE = auto()
    ATOMIC_READ = auto()
    ATOMIC_WRITE = auto()
    # Atomic only within the block.
    BLOCK_READ = auto()
    BLOCK_WRITE = auto()
    VOLATILE_READ = auto()
    VOLATILE_WRITE = auto()
    # The store of `*p += 1`, which loses any other write that comes after its load.
    VOLATILE_UPDATE = auto()
    # The two ends of a thread's asynchronous copy, for as long as it is in flight.
    COPY_READ = auto()
    COPY_WRITE = auto()

    # The one of `Enum` is written in Python, and each access looks its manner up several times.
    __hash__ = object.__hash__


class Between(Enum):
    """Two accesses conflict only if they come from two different ones of these."""

    THREADS = auto()
    # The lanes of a warp keep in step over volatile accesses.
    WARPS = auto()
    BLOCKS = auto()


class Role(NamedTuple):
    """What the access of one op counts as: within its launch, and for other work.

    With no manner, a later op answers for it. `is_read_back` is for a store after which each
    lane looks whether its value is the one that stayed. `is_folded` is for a load of another
    cell of the array that its value then goes into, as in a step of a reduction.
    """

    manner: Manner | None
    outside: AccessKind
    is_read_back: bool = False
    is_folded: bool = False


PLAIN_READ = Role(Manner.READ, AccessKind.READ)
PLAIN_WRITE = Role(Manner.WRITE, AccessKind.WRITE)
_PLAIN = {AccessKind.READ: PLAIN_READ, AccessKind.WRITE: PLAIN_WRITE}
ATOMIC_READ = Role(Manner.ATOMIC_READ, AccessKind.ATOMIC_READ)
ATOMIC_WRITE = Role(Manner.ATOMIC_WRITE, AccessKind.ATOMIC_WRITE)
# For another launch, these are not atomic at all.
BLOCK_READ = Role(Manner.BLOCK_READ, AccessKind.READ)
BLOCK_WRITE = Role(Manner.BLOCK_WRITE, AccessKind.WRITE)

IN_FLIGHT = frozenset({Manner.COPY_READ, Manner.COPY_WRITE})
VOLATILE_WRITES = frozenset({Manner.VOLATILE_WRITE, Manner.VOLATILE_UPDATE})
VOLATILE = VOLATILE_WRITES | {Manner.VOLATILE_READ}
BLOCK_SCOPED = frozenset({Manner.BLOCK_READ, Manner.BLOCK_WRITE})
WRITES = VOLATILE_WRITES | {
    Manner.WRITE,
    Manner.ATOMIC_WRITE,
    Manner.BLOCK_WRITE,
    Manner.COPY_WRITE,
}
# Two of these do not conflict if they write one value.
BLIND_WRITES = frozenset({Manner.WRITE, Manner.VOLATILE_WRITE, Manner.COPY_WRITE})


def _conflict(first: Manner, second: Manner) -> Between | None:
    both = {first, second}
    if not both & WRITES:
        return None
    if both & {Manner.READ, Manner.WRITE, *IN_FLIGHT}:
        return Between.THREADS
    # A flag may be read while it is written, and be set by several.
    is_flag = both & {Manner.ATOMIC_READ, Manner.BLOCK_READ} or (
        Manner.VOLATILE_WRITE in both and both & {Manner.ATOMIC_WRITE, Manner.BLOCK_WRITE}
    )
    if both & VOLATILE and not is_flag:
        return Between.WARPS
    return Between.BLOCKS if both & BLOCK_SCOPED else None


CONFLICTS = {
    first: {second: between for second in Manner if (between := _conflict(first, second))}
    for first in Manner
}
# These conflict with an atomic's write, but not with its read.
DISTURBED_BY_UPDATE = frozenset(
    CONFLICTS[Manner.ATOMIC_WRITE].keys() - CONFLICTS[Manner.ATOMIC_READ].keys()
)

# No other block can reach shared memory, so there a block's scope is as good as any.
_IN_ONE_BLOCK = {BLOCK_READ: ATOMIC_READ, BLOCK_WRITE: ATOMIC_WRITE}


def some_of(access: BufferAccess, positions: Array) -> BufferAccess:
    runs = Runs(access.runs.starts[positions], access.runs.size, access.runs.alignment)
    return replace(access, lanes=access.lanes.subset(positions), runs=runs)


def parts_of(access: BufferAccess, role: Role | None) -> list[tuple[BufferAccess, Role]]:
    """What an access counts as. Each part has the kind that it is for other work."""
    if role is None:
        return [(access, _PLAIN[access.kind])]
    if isinstance(access.buffer, Sliced):
        role = _IN_ONE_BLOCK.get(role, role)
    elif access.buffer.space is Space.HOST and role.manner is Manner.VOLATILE_WRITE:
        # The host may be polling it.
        role = ATOMIC_WRITE
    parts = [(access, role)]
    if access.updated is not None and not access.updated.all():
        # A compare-and-swap that fails has only read.
        failed = BLOCK_READ if role is BLOCK_WRITE else ATOMIC_READ
        sides = (access.updated, role), (~access.updated, failed)
        parts = [(some_of(access, np.flatnonzero(side)), own) for side, own in sides if side.any()]
    return [
        (part if part.kind is own.outside else replace(part, kind=own.outside), own)
        for part, own in parts
    ]
