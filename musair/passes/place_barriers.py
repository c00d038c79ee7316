"""--place-barriers"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from musair.analysis.pointers import origin_of
from musair.dialects import musa, simt, tce, tme
from musair.dialects._base import constant_int
from musair.dialects.musa.memory import static_bytes
from musair.passes._buffers import Kind, divergent_ops, structured_kernels, team_of, touches
from musair.passes._nested import NestedEmitter
from musair.upstream import scf

__all__ = ["PlaceBarriers"]


class Hazards(Enum):
    """Which pairs of accesses to order."""

    # Those to different buffers that have the same bytes.
    TENANTS = auto()
    SHARED = auto()
    # Also those to one parameter, as a tile kernel promises.
    PARAMETERS = auto()


class _Use(NamedTuple):
    """`place` is a buffer, a parameter or a barrier id; None if it is any in `realm`."""

    realm: str
    place: SSAValue | int | None
    kind: Kind
    op: Operation


_Pending = frozenset[_Use]
_NOTHING: _Pending = frozenset()
_READS = (Kind.READ, Kind.COPY_OUT, Kind.MULTIPLY)


class _UnorderedError(Exception):
    """Two accesses need a barrier between them."""


def _bytes(place: SSAValue | int | None) -> range:
    buffer = place.owner if isinstance(place, SSAValue) else None
    if not isinstance(buffer, simt.SharedOp) or buffer.offset is None:
        return range(0)
    start = buffer.offset.value.data
    return range(start, start + (static_bytes(buffer.result.type) or 0))


def _is_meeting(op: Operation) -> bool:
    """Whether `op`, if all threads run it, waits until all have come."""
    if isinstance(op, tme.BarrierWaitOp):
        arrival = op.phase.owner
        is_own = isinstance(arrival, tme.BarrierArriveOp) and arrival.barrier is op.barrier
        return is_own and op.prev_op is arrival
    return isinstance(op, simt.BarrierOp | simt.BarrierVoteOp) and op.threads is None


def team_barrier(op: Operation, team: int | None) -> None:
    """Puts before `op` a barrier for the block, or else for a team."""
    code = NestedEmitter(op)
    if team is None:
        code.insert(simt.BarrierOp())
    else:
        phase = code.insert(tme.BarrierArriveOp(code.word(team))).result
        code.insert(tme.BarrierWaitOp(code.word(team), phase))
    code.splice(InsertPoint.before(op))


class _Placement:
    """Follows the accesses that no barrier has ordered yet through a kernel.

    A loop or branch that threads may take differently can hold no barrier, so it counts as one op.
    """

    def __init__(
        self, kernel: simt.KernelOp, hazards: Hazards, disjoint: Collection[Operation]
    ) -> None:
        self._kernel, self._hazards, self._disjoint = kernel, hazards, disjoint
        self._divergent = divergent_ops(kernel)
        self._uses: dict[Operation, _Pending] = {}
        # The ops that get a barrier before them.
        self.guarded: dict[Operation, None] = {}

    def _own_uses(self, op: Operation) -> Iterator[_Use]:
        if op.dialect_name() == "tme" and (barrier := getattr(op, "barrier", None)):
            kind = Kind.WRITE if isinstance(op, tme.BarrierInitOp) else Kind.READ
            yield _Use("barriers", constant_int(barrier), kind, op)
        for _, reference, kind in touches(op):
            root = origin_of(reference).root
            if isinstance(root.type, tce.DescriptorType):
                yield _Use("shared", None, kind, op)
            elif root.owner is self._kernel.body.first_block:
                yield _Use("global", root, kind, op)
            elif isinstance(root.owner, simt.SharedOp):
                yield _Use("shared", root, kind, op)
            elif (space := musa.space_of(reference.type)) is not musa.Space.LOCAL:
                yield _Use("global" if space is musa.Space.GLOBAL else "shared", None, kind, op)

    def _uses_of(self, op: Operation) -> _Pending:
        if op not in self._uses:
            uses = (use for inner in op.walk() for use in self._own_uses(inner))
            everything = self._hazards is Hazards.PARAMETERS
            self._uses[op] = frozenset(use for use in uses if everything or use.realm != "global")
        return self._uses[op]

    def _conflict(self, earlier: _Use, later: _Use) -> bool:
        if earlier.realm != later.realm or earlier.kind is Kind.COPY_IN:
            return False
        if later.realm == "barriers" and later.kind is Kind.WRITE:
            return False
        if earlier.place != later.place and None not in (earlier.place, later.place):
            first, second = _bytes(earlier.place), _bytes(later.place)
            return max(first.start, second.start) < min(first.stop, second.stop)
        if self._hazards is Hazards.TENANTS or (
            earlier.op is later.op and later.op in self._disjoint
        ):
            return False
        both_read = earlier.kind in _READS and later.kind in _READS
        return not (both_read or earlier.kind is later.kind is Kind.ATOMIC)

    def _guard(self, op: Operation, pending: _Pending, *, mend: bool) -> _Pending:
        if not mend:
            raise _UnorderedError
        self.guarded[op] = None
        return self._past_barrier(pending)

    @staticmethod
    def _past_barrier(pending: _Pending) -> _Pending:
        return frozenset(use for use in pending if use.kind is Kind.MULTIPLY)

    def _through_loop(self, loop: Operation, pending: _Pending, *, mend: bool) -> _Pending:
        while True:
            ends = [pending]
            for region in loop.regions:
                ends.append(self.through(region.block, ends[-1], mend=mend))
            if ends[-1] <= pending:
                return pending.union(*ends)
            pending |= ends[-1]

    def _through_holder(self, op: Operation, pending: _Pending, *, mend: bool) -> _Pending:
        if not isinstance(op, scf.ForOp | scf.WhileOp):
            ends = (
                self.through(r.block, pending, mend=mend) if r.blocks else pending
                for r in op.regions
            )
            return _NOTHING.union(*ends)
        # First what the iterations need among themselves. Any more goes before the loop, not in it.
        if mend:
            self._through_loop(op, _NOTHING, mend=True)
        try:
            return self._through_loop(op, pending, mend=False)
        except _UnorderedError:
            return self._through_loop(op, self._guard(op, pending, mend=mend), mend=mend)

    def through(self, block: Block, pending: _Pending, *, mend: bool) -> _Pending:
        """What is unordered at the end. A hazard gets a barrier if `mend`, and otherwise raises."""
        for op in block.ops:
            if op in self.guarded or _is_meeting(op):
                pending = self._past_barrier(pending)
            if op.regions and op not in self._divergent:
                pending = self._through_holder(op, pending, mend=mend)
                continue
            if isinstance(op, tce.WaitOp) and op.pending is None:
                done = {use for use in pending if use.kind is Kind.MULTIPLY}
                pending = pending - done | {use._replace(kind=Kind.READ) for use in done}
            uses = self._uses_of(op)
            if op not in self.guarded and any(self._conflict(a, b) for b in uses for a in pending):
                pending = self._guard(op, pending, mend=mend)
            pending |= uses
        return pending

    def drop_needless(self) -> None:
        """A barrier may have been made needless by one that was placed after it."""
        for op in list(self.guarded)[:-1]:
            del self.guarded[op]
            try:
                self.through(self._kernel.body.block, _NOTHING, mend=False)
            except _UnorderedError:
                self.guarded[op] = None


def _team_around(op: Operation) -> int | None:
    parent = op.parent_op()
    return None if parent is None else team_of(parent) or _team_around(parent)


def place_barriers(
    kernel: simt.KernelOp, hazards: Hazards, disjoint: Collection[Operation] = ()
) -> None:
    """`disjoint` are stores that never write what they wrote in an earlier iteration."""
    placement = _Placement(kernel, hazards, disjoint)
    placement.through(kernel.body.block, _NOTHING, mend=True)
    placement.drop_needless()
    for op in placement.guarded:
        team_barrier(op, _team_around(op))


@dataclass(frozen=True)
class PlaceBarriers(ModulePass):
    """Adds the block barriers that accesses to shared memory need, and no others.

    It reasons by whole buffers, and by their bytes if they have an `offset`. It also orders the
    initialisation of an async barrier before its use. It adds no waits for TME or SQMMA, and
    nothing inside a loop or branch that threads may take differently.

        memref.store %x, %buffer[%t] : memref<64xf32, 3>
        simt.barrier                                          // added
        %y = memref.load %buffer[%other] : memref<64xf32, 3>
    """

    name = "place-barriers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in structured_kernels(op, self.name):
            place_barriers(kernel, Hazards.SHARED)
