"""Finds the accesses of a kernel that need a barrier between them, and adds it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from enum import Enum, auto
from functools import cache
from itertools import chain
from typing import NamedTuple

from xdsl.ir import Block, Operation, Region, SSAValue

from musair.analysis.dataflow import trip_count
from musair.analysis.pointers import origin_of
from musair.dialects import musa, simt, tce, tme
from musair.dialects.base import constant_int
from musair.dialects.hints import DISJOINT
from musair.dialects.musa.memory import static_bytes
from musair.dialects.traits import TouchKind
from musair.rewrite.buffers import (
    barrier_operand,
    divergent_ops,
    team_of,
    touches,
    wait_for,
)
from musair.rewrite.builder import Builder
from musair.upstream import scf


class Hazards(Enum):
    """Which pairs of accesses to order."""

    # Those to different buffers that have the same bytes.
    TENANTS = auto()
    SHARED = auto()
    # Also those to one parameter, as a tile kernel promises.
    PARAMETERS = auto()


class _Use(NamedTuple):
    """`place` is a buffer, a parameter or a barrier id; None if it is any in `realm`.

    `disjoint` is the op, if that is a store that never meets its own earlier runs.
    """

    realm: str
    place: SSAValue | int | None
    kind: TouchKind
    disjoint: Operation | None = None


class _Summary(NamedTuple):
    """The uses before some code's first barrier and after its last. `open` code may lack one."""

    first: Set[_Use]
    last: Set[_Use]
    open: bool = True


_BARRIER = _Summary(frozenset(), frozenset(), open=False)
_READS = (TouchKind.READ, TouchKind.COPY_OUT, TouchKind.MULTIPLY)


def _bytes(place: SSAValue | int | None) -> range | None:
    buffer = place.owner if isinstance(place, SSAValue) else None
    if not isinstance(buffer, simt.SharedOp) or buffer.offset is None:
        return None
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
    code = Builder(op)
    if team is None:
        code.insert(simt.BarrierOp())
    else:
        phase = code.insert(tme.BarrierArriveOp(code.word(team))).result
        code.insert(tme.BarrierWaitOp(code.word(team), phase))


def _uses(op: Operation, parameters: Block) -> Iterator[_Use]:
    if barrier := barrier_operand(op):
        kind = TouchKind.WRITE if isinstance(op, tme.BarrierInitOp) else TouchKind.READ
        yield _Use("barriers", constant_int(barrier), kind)
    for _, reference, kind in touches(op):
        root = origin_of(reference).root
        if isinstance(root.type, tce.DescriptorType):
            yield _Use("shared", None, kind)
        elif root.owner is parameters:
            yield _Use("global", root, kind, op if DISJOINT in op.attributes else None)
        elif isinstance(root.owner, simt.SharedOp):
            yield _Use("shared", root, kind)
        elif (space := musa.space_of(reference.type)) is not musa.Space.LOCAL:
            yield _Use("global" if space is musa.Space.GLOBAL else "shared", None, kind)


class _Conflicts:
    """Says which uses of a kernel need a barrier between them, without trying all pairs."""

    def __init__(self, uses: Iterable[_Use], hazards: Hazards) -> None:
        self._hazards = hazards
        self._by_site: dict[tuple[str, object], set[_Use]] = {}
        for use in uses:
            self._by_site.setdefault(self._site(use), set()).add(use)
        self._near = cache(self._find_near)

    @staticmethod
    def _site(use: _Use) -> tuple[str, object]:
        return use.realm, _bytes(use.place) or use.place

    def _find_near(self, realm: str, site: object) -> set[_Use]:
        """The uses that may touch the same bytes."""
        sites = [(realm, site), (realm, None)]
        if site is None:
            sites = [each for each in self._by_site if each[0] == realm]
        elif isinstance(site, range):
            sites += [
                (realm, other)
                for _, other in self._by_site
                if isinstance(other, range) and other.start < site.stop and site.start < other.stop
            ]
        return {use for each in sites for use in self._by_site.get(each, ())}

    def _is_hazard(self, earlier: _Use, later: _Use) -> bool:
        is_init = later.realm == "barriers" and later.kind is TouchKind.WRITE
        if earlier.kind is TouchKind.COPY_IN or is_init:
            return False
        if earlier.place != later.place and None not in (earlier.place, later.place):
            return True
        if self._hazards is Hazards.TENANTS or (later.disjoint and earlier == later):
            return False
        both_read = earlier.kind in _READS and later.kind in _READS
        return not (both_read or earlier.kind is later.kind is TouchKind.ATOMIC)

    def between(self, earlier: Set[_Use], later: Iterable[_Use]) -> bool:
        return any(
            self._is_hazard(other, use)
            for use in later
            for other in earlier & self._near(*self._site(use))
        )


class _Placement:
    """Works from the innermost loops and branches outwards, putting each barrier as late as it can.

    A loop or branch that threads may take differently can hold no barrier, so it counts as one op.
    """

    def __init__(self, kernel: simt.KernelOp, hazards: Hazards) -> None:
        self._divergent = divergent_ops(kernel)
        self._uses = {
            op: {
                use
                for use in _uses(op, kernel.body.block)
                if hazards is Hazards.PARAMETERS or use.realm != "global"
            }
            for op in kernel.walk()
        }
        self._conflicts = _Conflicts(chain.from_iterable(self._uses.values()), hazards)
        self._ended = self._ended_reads()
        # A thread's copy goes on until a wait, and any wait may be the one.
        self._copied = {
            use
            for op, uses in self._uses.items()
            if isinstance(op, simt.CopyAsyncOp)
            for use in uses
        }
        # The ops that get a barrier before them.
        self.guarded: list[Operation] = []
        # The loops and branches that need one inside, and can hold none.
        self.unordered: list[Operation] = []
        self.summary(kernel)

    def _ended_reads(self) -> dict[Operation | None, set[_Use]]:
        """A multiply reads until its wait. Those under None may end at any wait."""
        ended: dict[Operation | None, set[_Use]] = defaultdict(set)
        for op, uses in self._uses.items():
            if reads := {use for use in uses if use.kind is TouchKind.MULTIPLY}:
                ended[wait_for(op)] |= reads
        return ended

    def _sequence(
        self, parts: Sequence[tuple[Operation, _Summary]], incoming: Set[_Use]
    ) -> tuple[list[Operation], _Summary, set[_Use]]:
        """The ops to guard, the summary, and what is unordered where an `scf.while` may end."""
        guarded, first, last, at_exit = [], set[_Use](), set[_Use](), set[_Use]()
        is_open = True
        for op, part in parts:
            pending = (last, incoming) if is_open else (last,)
            if any(self._conflicts.between(each, part.first) for each in pending):
                guarded.append(op)
                last, is_open = set(), False
            if is_open:
                first |= part.first
            if not part.open:
                last, is_open = set(), False
            last |= part.last
            if isinstance(op, scf.ConditionOp):
                at_exit |= last
        return guarded, _Summary(first, last, is_open), at_exit

    def _body(self, regions: Sequence[Region], *, repeats: bool) -> _Summary:
        parts = [(op, self.summary(op)) for region in regions for op in region.ops]
        incoming: set[_Use] = set()
        while True:
            guarded, summary, at_exit = self._sequence(parts, incoming)
            if not (repeats and self._conflicts.between(summary.last, summary.first)):
                self.guarded += guarded
                return summary._replace(last=summary.last | at_exit)
            incoming |= summary.last

    def _has_conflict(self, ops: Iterable[Operation]) -> bool:
        earlier: set[_Use] = set()
        for op in ops:
            if _is_meeting(op):
                earlier.clear()
            if self._conflicts.between(earlier, self._uses[op]):
                return True
            earlier |= self._uses[op]
        return False

    def summary(self, op: Operation) -> _Summary:
        """Also places the barriers inside `op`."""
        if _is_meeting(op):
            return _BARRIER
        if not op.regions or op in self._divergent:
            inner = list(op.walk())
            uses = {use for each in inner for use in self._uses[each]}
            if op.regions and self._has_conflict(inner):
                self.unordered.append(op)
            waits = [each for each in inner if isinstance(each, tce.WaitOp)]
            last = uses.union(*(self._ended[w] | self._ended[None] for w in waits))
            if any(isinstance(each, simt.CopyWaitOp) for each in inner):
                last |= self._copied
            return _Summary(uses, last)
        if isinstance(op, scf.ForOp | scf.WhileOp):
            body = self._body(op.regions, repeats=True)
            return body if trip_count(op) else body._replace(open=True)
        arms = [
            self._body([region] if region.blocks else [], repeats=False) for region in op.regions
        ]
        return _Summary(
            {use for arm in arms for use in arm.first},
            {use for arm in arms for use in arm.last},
            any(arm.open for arm in arms),
        )


def _team_around(op: Operation) -> int | None:
    parent = op.parent_op()
    return None if parent is None else team_of(parent) or _team_around(parent)


def place_barriers(kernel: simt.KernelOp, hazards: Hazards) -> list[Operation]:
    """Gives the loops and branches in which accesses conflict, but no barrier can stand."""
    placement = _Placement(kernel, hazards)
    for op in placement.guarded:
        team_barrier(op, _team_around(op))
    return placement.unordered
