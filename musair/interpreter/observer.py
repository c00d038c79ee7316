"""The one interface through which a tool, such as the checker, sees what a kernel does."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from musair.dialects.musa import MemoryOrder, Scope
from musair.dialects.ref import Queue
from musair.flat.control_flow import BasicBlock
from musair.hardware.swizzle import Swizzle
from musair.interpreter.lanes import LaneSet
from musair.runtime.arrays import Array, Runs
from musair.runtime.memory import Allocation
from musair.runtime.shadow import AccessKind


class Agent(Enum):
    """What makes an access: the threads themselves, or something that they started."""

    THREAD = "thread"
    COPY = "thread's asynchronous copy"
    LOAD = "TME load"
    STORE = "TME store"
    MULTIPLY = "matrix instruction"


@dataclass(slots=True)
class BufferAccess:
    """Accesses to one buffer, told before memory changes.

    The first axis of the runs goes over `lanes`, or has length 1 if they all make the same access.
    """

    kind: AccessKind
    agent: Agent
    buffer: Allocation
    lanes: LaneSet
    runs: Runs
    # The new items, for a write, unless an atomic or a multiply updates them in place.
    written: Array | None = None
    # For a TME load: the id of its barrier, by block.
    barriers: Array | None = None
    swizzle: Swizzle | None = None
    # For an atomic that also reads: which lanes wrote.
    updated: Array | None = None


class Observer:
    """Watches one batch, and by itself does nothing. The batch says which op is executing.

    For the ops that happen once per warp, `warps` holds one lane of each, and at most one warp of
    each block. `ids` holds the id of each one's async barrier.
    """

    def follows(self, basic_block: BasicBlock) -> bool:
        """If not, it may be left untold of the lanes that enter this basic block."""
        return True

    def watches(self, buffer: Allocation) -> bool:
        """If not, it may be left untold of the threads' accesses to this buffer."""
        return True

    def enter_block(self, basic_block: BasicBlock, lanes: LaneSet) -> None:
        """These lanes are about to execute all of a basic block."""

    def access(self, access: BufferAccess) -> None: ...

    def free(self, lane: LaneSet, buffer: Allocation) -> None:
        """One thread is about to free a buffer."""

    def block_barrier(self, lanes: LaneSet) -> None: ...

    def warp_sync(self, lanes: LaneSet, masks: Array) -> None:
        """`masks` has, for each lane, the bits of the lanes that it has met."""

    def fence(self, lanes: LaneSet, scope: Scope, order: MemoryOrder) -> None: ...

    def phase_init(self, warps: LaneSet, ids: Array) -> None: ...

    def phase_use(self, warps: LaneSet, ids: Array) -> None:
        """Any op on an async barrier but its initialisation is about to happen."""

    def phase_arrive(self, warps: LaneSet, ids: Array) -> None: ...

    def phase_announce(self, warps: LaneSet, ids: Array) -> None:
        """Bytes are announced to a barrier that had none pending."""

    def phase_copy(self, warps: LaneSet, ids: Array) -> None:
        """A copy, whose accesses have just been told, retires its bytes."""

    def phase_end(self, warps: LaneSet, ids: Array) -> None:
        """What these warps just did has ended the phase."""

    def phase_wait_begins(self, warps: LaneSet, ids: Array, blocks: Array) -> None:
        """`blocks` is false for a wait that the latest phase satisfies. Any warps may be given."""

    def phase_wait_ends(self, warps: LaneSet, ids: Array) -> None:
        """Any warps may be given."""

    def commit(self, lanes: LaneSet, queue: Queue) -> None: ...

    def drain(self, lanes: LaneSet, queue: Queue, pending: int | None) -> None: ...

    def copy_commit(self, lanes: LaneSet) -> None:
        """Each of these threads closes a group of its own copies."""

    def copy_wait(self, lanes: LaneSet, pending: int | None) -> None: ...

    def finish(self) -> None:
        """Every thread of the batch has ended."""
