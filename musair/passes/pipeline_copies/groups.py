"""Finds the copies of a loop that may be issued some iterations early."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from musair.analysis.dataflow import backward_slice
from musair.analysis.effects import effects, may_run_early
from musair.analysis.pointers import origin_of
from musair.dialects import musa, simt, tce, tme
from musair.dialects.base import constant_int
from musair.dialects.hints import PRINT_LOCK
from musair.dialects.traits import TouchKind
from musair.passes.pipeline_copies.views import known_size, views_of
from musair.rewrite.buffers import COPIES, barrier_operand, touches, touches_of
from musair.rewrite.builder import INDEX
from musair.upstream import memref, scf

_Copy = tme.LoadOp | tme.LoadIm2colOp | tme.LoadBulkOp


class RefusalError(Exception):
    """Says why a loop stays as it is."""


@dataclass(frozen=True)
class CopyGroup:
    """One warp issues `copies`; then all `warps` arrive at their barrier and wait there."""

    issue: scf.IfOp
    copies: Sequence[_Copy]
    arrival: tme.BarrierArriveOp
    wait: tme.BarrierWaitOp
    init: tme.BarrierInitOp
    barrier: int
    warps: int
    buffers: list[simt.SharedOp]


def is_pure(op: Operation) -> bool:
    return not op.regions and effects(op) == frozenset()


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise RefusalError(reason)


def computation(
    values: Iterable[SSAValue], within: Operation, given: Iterable[SSAValue]
) -> list[Operation]:
    """The ops inside `within` that compute `values` from `given`, each after those it needs."""
    if (ops := backward_slice(values, within, given)) is None:
        raise RefusalError("where it copies from depends on memory or on earlier iterations")
    return ops


def inputs_of(group: CopyGroup) -> list[SSAValue]:
    """What the copies use, besides their barrier."""
    return [each for copy in group.copies for each in copy.operands if each is not copy.barrier]


def _extents(copy: _Copy) -> Sequence[SSAValue]:
    return [copy.bytes] if isinstance(copy, tme.LoadBulkOp) else copy.box


def _is_print_lock(reference: SSAValue) -> bool:
    """No copy reads it."""
    op = reference.owner
    return isinstance(op, musa.SymbolAddressOp) and op.symbol.root_reference.data == PRINT_LOCK


def writes_global(root: Operation) -> bool:
    return any(
        isinstance(op, tme.StoreOp | tme.StoreBulkOp)
        or "callee" in op.properties
        or any(
            touch.kind in (TouchKind.WRITE, TouchKind.ATOMIC)
            and musa.space_of(touch.reference.type) in (musa.Space.GLOBAL, musa.Space.GENERIC)
            and not _is_print_lock(touch.reference)
            for touch in touches(op)
        )
        for op in root.walk()
    )


def barrier_users(kernel: Operation) -> Iterator[tuple[Operation, int | None]]:
    for op in kernel.walk():
        if barrier := barrier_operand(op):
            yield op, constant_int(barrier)


def _following(op: Operation) -> Iterator[Operation]:
    while op.next_op is not None:
        yield (op := op.next_op)


def _buffer(
    kernel: Operation, copy: Operation, copies: Sequence[_Copy], wait: Operation
) -> simt.SharedOp:
    root = origin_of(copy.operands[0]).root
    buffer = root.owner
    _require(
        isinstance(buffer, simt.SharedOp)
        and buffer.offset is None
        and backward_slice(copy.operands[0], kernel, [root]) is not None,
        "it must copy to fixed places in 'simt.shared' buffers that have no offset yet",
    )
    assert isinstance(buffer, simt.SharedOp)
    found = touches_of(buffer)
    _require(found, "its buffers must be used only through views, pointers and loads")
    later = list(_following(wait))
    waits = [
        place for place, op in enumerate(later) if isinstance(op, tce.WaitOp) and not op.pending
    ]
    for op, _, kind in found or ():
        place = next((place for place, each in enumerate(later) if each.is_ancestor(op)), None)
        is_read = kind is TouchKind.READ or (
            kind is TouchKind.MULTIPLY and (place or 0) < max(waits, default=0)
        )
        _require(
            op in copies or (is_read and place is not None),
            "its buffers must only be read, between the wait and the end of the iteration",
        )
    for op in (use.operation for view in views_of(buffer) for use in view.uses):
        if isinstance(op, memref.DimOp) and known_size(op) is None:
            _require(
                any(each.is_ancestor(op) for each in later),
                "a size of its buffers that is not a constant must be asked for after the wait",
            )
    return buffer


def _group(kernel: Operation, loop: scf.ForOp, issue: scf.IfOp) -> CopyGroup:
    ops = [op for op in issue.true_region.block.ops if not is_pure(op)]
    copies = [op for op in ops if isinstance(op, COPIES)]
    meeting = [op for op in _following(issue) if not is_pure(op)][:2]
    kinds = [type(op) for op in meeting]
    _require(
        len(ops) == len(copies)
        and not (issue.results or issue.false_region.blocks)
        and kinds == [tme.BarrierArriveOp, tme.BarrierWaitOp]
        and meeting[1].operands[1].get_unique_use()
        and meeting[1].operands[1].owner is meeting[0],
        "the branch with its copies must hold nothing else, and be followed by an arrival and a "
        "wait for that phase",
    )
    arrival, wait = meeting
    assert isinstance(arrival, tme.BarrierArriveOp) and isinstance(wait, tme.BarrierWaitOp)
    own = constant_int(arrival.barrier)
    users = [op for op, barrier in barrier_users(kernel) if barrier == own]
    others = [op for op in users if op not in (*copies, arrival, wait)]
    init = others[0] if len(others) == 1 and len(users) == len(copies) + 3 else None
    warps = constant_int(init.warps) if isinstance(init, tme.BarrierInitOp) else None
    _require(own and warps, "its copies need a barrier of their own, with a constant id and count")
    assert isinstance(init, tme.BarrierInitOp) and own and warps
    buffers = list(dict.fromkeys(_buffer(kernel, copy, copies, wait) for copy in copies))
    group = CopyGroup(issue, copies, arrival, wait, init, own, warps, buffers)
    views = {view for buffer in buffers for view in views_of(buffer)}
    choice = computation([issue.cond], loop, ())
    _require(
        all(may_run_early(op) and views.isdisjoint(op.results) for op in choice),
        "choosing the warp that copies may fault, so it cannot be done before the loop",
    )
    computation(inputs_of(group), loop, [loop.body.block.args[0], *(b.result for b in buffers)])
    _require(
        all(backward_slice(_extents(copy), loop) is not None for copy in copies),
        "the size of its copies varies, so a buffer may keep part of an earlier one",
    )
    return group


def find_groups(kernel: Operation, loop: scf.ForOp) -> list[CopyGroup]:
    """Those directly in the loop's body. Raises RefusalError if any copy there is in none."""
    body = list(loop.body.block.ops)
    _require(not any(isinstance(op, COPIES) for op in body), "every warp would issue its copies")
    issues = [
        op
        for op in body
        if isinstance(op, scf.IfOp) and any(isinstance(each, COPIES) for each in op.true_region.ops)
    ]
    if issues:
        is_plain = loop.lb.type == INDEX and not scf.is_unsigned(loop)
        _require(is_plain, "its counter is not a signed index")
        _require(not writes_global(loop), "it writes global memory, which a copy might read")
    return [_group(kernel, loop, issue) for issue in issues]
