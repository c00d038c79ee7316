"""Whether one cell can serve every run of a `memref.alloca`.

Each run makes new memory, which lasts until the function returns. A kernel's frame has a fixed
size, so there the runs share one cell. That is right unless an earlier one is still in use.
"""

from collections.abc import Iterable, Iterator

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator, SymbolTable

from musair.analysis.accesses import access_of
from musair.analysis.dataflow import forwarded
from musair.analysis.pointers import TO_INTEGER
from musair.dialects import musa
from musair.dialects.traits import enclosing_function
from musair.dialects.upstream_traits import says_nothing
from musair.support.graphs import reachable
from musair.upstream import func, memref, scf
from musair.upstream.locations import error_at

_HOLDS_ADDRESS = (MemRefType, UnrankedMemRefType, musa.PointerType, musa.StructType, musa.ArrayType)


def _makes_pointers(op: Operation) -> bool:
    module = op.get_toplevel_object()
    return any(isinstance(each, musa.IntToPtrOp) for each in module.walk())


def _receivers(value: SSAValue, op: Operation) -> list[SSAValue] | None:
    """The values to which `op` may hand an address. None if it goes where it cannot be followed."""
    if access := access_of(op):
        return None if access.written is value else []
    if says_nothing(op):
        return None
    if isinstance(op, TO_INTEGER):
        return None if _makes_pointers(op) else []
    if passed := [receiver for given, receiver in forwarded(op) if given is value]:
        return passed
    receivers: list[SSAValue] = [r for r in op.results if isinstance(r.type, _HOLDS_ADDRESS)]
    callee = SymbolTable.lookup_symbol(op, op.callee) if isinstance(op, func.CallOp) else None
    if isinstance(callee, func.FuncOp) and callee.body.blocks:
        parameters = zip(op.operands, callee.body.blocks[0].args, strict=True)
        receivers += [parameter for given, parameter in parameters if given is value]
    return receivers


def _holders(cell: SSAValue) -> list[SSAValue] | None:
    """The other values that may hold an address in `cell`, if all are known."""
    holders, seen = [cell], {cell}
    for value in holders:
        for use in value.uses:
            if (receivers := _receivers(value, use.operation)) is None:
                return None
            holders += [each for each in receivers if each not in seen]
            seen.update(receivers)
    return holders[1:]


def _next_places(place: Operation | Block) -> Iterator[Operation | Block | SSAValue]:
    """Where control may go next. It passes the results of an op as it leaves that op."""
    if isinstance(place, Block):
        yield from [place.first_op] if place.first_op else ()
        return
    yield from place.successors
    owner = place
    if place.has_trait(IsTerminator) and not place.successors:
        parent = place.parent_op()
        if parent is None or parent is enclosing_function(place):
            return
        owner = parent
    if owner is place or isinstance(owner, scf.ForOp | scf.WhileOp | scf.ParallelOp):
        yield from (region.blocks[0] for region in owner.regions if region.blocks)
    if owner.results:
        yield owner.results[0]
    elif owner.next_op:
        yield owner.next_op


def _reached(start: Operation, renewed: SSAValue | None = None) -> set[object]:
    """The ops that may run after `start`, before `renewed` gets its next value."""
    barrier = renewed and renewed.owner

    def following(place: Operation | Block | SSAValue) -> Iterable[Operation | Block | SSAValue]:
        if isinstance(place, SSAValue):
            assert isinstance(place.owner, Operation)
            after = place.owner.next_op
            return [after] if after and place.owner is not barrier else []
        return [] if isinstance(place, Block) and place is barrier else _next_places(place)

    return set(reachable(_next_places(start), following))


def outlives_iteration(alloca: Operation) -> bool:
    """Whether the memory of one run of the op may be used after the op has run again."""
    holders = _holders(alloca.results[0])
    # A value that is computed from the result is computed anew, unless control flow carries one.
    is_carried = holders is None or any(
        isinstance(each.owner, Block) or each.owner.regions for each in holders
    )
    if not is_carried or alloca not in _reached(alloca):
        return False
    return holders is None or any(
        not _reached(alloca, each).isdisjoint(use.operation for use in each.uses)
        for each in holders
    )


def may_outlive_call(alloca: Operation) -> bool:
    """Whether an address in the op's memory may still be known once its function has returned."""
    holders = _holders(alloca.results[0])
    return holders is None or any(
        isinstance(use.operation, func.ReturnOp)
        for value in (alloca.results[0], *holders)
        for use in value.uses
    )


def may_outlive_scope(alloca: Operation, scope: Operation) -> bool:
    """The same, once control has left the `memref.alloca_scope` around the op."""
    holders = _holders(alloca.results[0])
    return holders is None or any(each.owner is scope for each in holders)


def refuse_lasting_cells(function: Operation) -> None:
    """Raises `InputError` if the device function needs more cells than it has ops."""
    for op in function.walk():
        if isinstance(op, memref.AllocaOp) and outlives_iteration(op):
            raise error_at(
                op,
                "this memory may still be used when the loop allocates it again, but device code "
                "has one cell for each 'memref.alloca'; allocate before the loop, or use "
                "musa.malloc",
            )
