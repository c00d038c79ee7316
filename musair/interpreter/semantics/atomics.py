"""Atomics and fences."""

from typing import Any, NamedTuple

import numpy as np

from musair.diagnostics import FaultKind
from musair.dialects import ref
from musair.dialects.musa import AtomicKind, Space, space_of
from musair.flat.control_flow import Instruction
from musair.flat.operands import op_of
from musair.interpreter.access import AccessRequest, locate, undefined_bits
from musair.interpreter.batch import Batch
from musair.interpreter.observer import BufferAccess
from musair.interpreter.semantics.collisions import (
    Chain,
    Update,
    apply_in_order,
    chain_of,
    counter_chain,
    exchange_chain,
    extreme_chain,
    first_at_each,
    swap_chain,
)
from musair.interpreter.semantics.floats import exact_function
from musair.interpreter.semantics.table import EVERYONE, Run, semantics
from musair.interpreter.values import Value, pick, spread, whole_mask, with_mask
from musair.runtime.arrays import Array, bits_of, item_type
from musair.runtime.buffers import Sliced
from musair.runtime.formats import Format, result_format
from musair.runtime.memory import DEFINED, SEEN_BY_HOST
from musair.runtime.shadow import AccessKind
from musair.upstream import arith


class _Operation(NamedTuple):
    update: Update
    chain: Chain | None = None
    is_unsigned: bool = False


_OPERATIONS = {
    AtomicKind.ADD: _Operation(np.add),
    AtomicKind.SUB: _Operation(np.subtract),
    AtomicKind.EXCH: _Operation(lambda old, new: new, exchange_chain),
    AtomicKind.MIN: _Operation(np.minimum),
    AtomicKind.MAX: _Operation(np.maximum),
    AtomicKind.UMIN: _Operation(np.minimum, is_unsigned=True),
    AtomicKind.UMAX: _Operation(np.maximum, is_unsigned=True),
    AtomicKind.AND: _Operation(np.bitwise_and),
    AtomicKind.OR: _Operation(np.bitwise_or),
    AtomicKind.XOR: _Operation(np.bitwise_xor),
    AtomicKind.INC: _Operation(
        lambda old, limit: np.where(old >= limit, 0, old + 1),
        counter_chain(lambda old, limit: 0 if old >= limit else old + 1),
        is_unsigned=True,
    ),
    AtomicKind.DEC: _Operation(
        lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
        counter_chain(lambda old, limit: limit if old == 0 or old > limit else old - 1),
        is_unsigned=True,
    ),
}
_SWAP = _Operation(lambda old, expected, new: np.where(old == expected, new, old), swap_chain)


def _operation(kind: AtomicKind, format: Format) -> _Operation:
    if kind in (AtomicKind.MIN, AtomicKind.MAX) and format.dtype.kind not in "iu":
        is_maximum = kind is AtomicKind.MAX
        update = exact_function(arith.MaxnumfOp if is_maximum else arith.MinnumfOp, format)
        return _Operation(update, extreme_chain(is_maximum=is_maximum))
    return _OPERATIONS[kind]


def _undefined_cells(batch: Batch, access: BufferAccess, operation: _Operation) -> Array | None:
    """Which lanes find an undefined old value, where that is no fault by itself."""
    buffer, undefined = access.buffer, undefined_bits(access)
    if undefined is None:
        return None
    is_undefined: Array = undefined != 0
    if operation is _OPERATIONS[AtomicKind.EXCH]:
        assert buffer.defined is not None
        access.runs.fill(buffer.defined, DEFINED)
        _, firsts = np.unique(access.runs.starts, return_index=True)
        return is_undefined & np.isin(np.arange(len(undefined)), firsts)
    if isinstance(buffer, Sliced) and operation is not _SWAP:
        buffer.mark_computed(access.runs, True)
        return is_undefined
    lane = int(np.argmax(is_undefined))
    place, element = buffer.place(buffer.offset_of(int(access.runs.starts[lane])), access.runs.size)
    batch.lanes = access.lanes
    message, notes = f"an atomic updates {place}, which is uninitialized", buffer.notes()
    kind = FaultKind.UNINITIALIZED
    raise batch.fault(kind, message, lane, notes, buffer=buffer.name, element=element)


def _may_mark(access: BufferAccess) -> bool:
    """Whether its cells can hold the numbers of lanes for a moment, with no host to see them."""
    return access.runs.size >= 4 and access.buffer.source not in SEEN_BY_HOST


def _update(
    batch: Batch, memory: Array, access: BufferAccess, atomic: "Atomic", operands: list[Array]
) -> tuple[Array | None, int]:
    """Gives the old values if they are wanted, and then how many cells there are."""
    cells = access.runs.items()
    operands = [spread(each, len(cells)) for each in operands]
    before = bits_of(memory).take(cells) if batch.grid.compares_writes else None
    (update, chain, _), old, count = atomic.operation, None, 0
    if atomic.gives_old or not isinstance(update, np.ufunc):
        old, count = apply_in_order(
            memory, cells, operands, update, chain or chain_of(update), may_mark=_may_mark(access)
        )
    else:
        update.at(memory, cells, np.ascontiguousarray(operands[0]))
    if before is None or np.count_nonzero(bits_of(memory).take(cells) != before):
        batch.grid.note_change()
    return old, count


def _are_alike(values: Array) -> bool:
    return bool(values[0] == values[-1]) and not np.count_nonzero(values != values[0])


def _claim(batch: Batch, memory: Array, cells: Array, free: Any, new: Array) -> tuple[Array, Array]:
    """Swaps that all expect `free`, and offer other values. Only the first at a cell can win."""
    old = memory.take(cells)
    has_swapped = old == free
    if len(rivals := has_swapped.nonzero()[0]):
        contested = cells.take(rivals)
        firsts = first_at_each(memory, contested)
        memory[contested] = pick(pick(new, rivals), firsts)
        losers = rivals[firsts != np.arange(len(rivals), dtype=firsts.dtype)]
        old[losers], has_swapped[losers] = memory.take(cells.take(losers)), False
        batch.swaps_won += len(rivals) - len(losers)
        batch.swaps_lost += len(losers)
    if len(rivals) or not batch.grid.compares_writes:
        batch.grid.note_change()
    return old, has_swapped


def _swap(
    batch: Batch, memory: Array, access: BufferAccess, atomic: "Atomic", operands: list[Array]
) -> tuple[Array, Array]:
    """Gives the old values, and which lanes have swapped."""
    (expected, new), cells = operands, access.runs.items()
    may_claim = _may_mark(access) and memory.dtype.kind in "iu" and _are_alike(expected)
    if may_claim and not np.count_nonzero(new == expected[0]):
        return _claim(batch, memory, cells, expected[0], new)
    old, count = _update(batch, memory, access, atomic, operands)
    assert old is not None
    has_swapped = old == expected
    batch.swaps_won += (won := int(np.count_nonzero(has_swapped)))
    # A lane that has a cell to itself has lost to none of the others.
    batch.swaps_lost += len(cells) - max(won, count)
    return old, has_swapped


class Atomic(NamedTuple):
    """What one op does to memory."""

    operation: _Operation
    dtype: np.dtype[Any]
    gives_old: bool

    @staticmethod
    def of(instruction: Instruction) -> "Atomic":
        op, format = instruction.op, result_format(instruction)
        operation = _operation(op.kind.data, format) if isinstance(op, ref.AtomicOp) else _SWAP
        dtype = item_type(format.size) if operation.is_unsigned else format.dtype
        return Atomic(operation, dtype, op.results[0].first_use is not None)

    def apply(self, batch: Batch, access: BufferAccess, operands: list[Array]) -> Array | None:
        """Gives the old values, or None if they are not wanted. An operand may be one for all."""
        data = access.buffer.data
        memory = np.ndarray((len(data) // access.runs.size,), self.dtype, data)
        old: Array | None
        if self.operation is _SWAP:
            old, access.updated = _swap(batch, memory, access, self, operands)
        else:
            (old, _), access.updated = _update(batch, memory, access, self, operands), EVERYONE
        for observer in batch.observers:
            observer.access(access)
        return old


@semantics(ref.AtomicOp, ref.AtomicCasOp)
def _atomic(instruction: Instruction) -> Run:
    atomic, format = Atomic.of(instruction), result_format(instruction)
    operation, dtype = atomic.operation, atomic.dtype
    space, size = space_of(instruction.op.operands[0].type), format.size

    def run(batch: Batch, pointer: Value, *rest: Value) -> Value:
        lanes, (*values, origin) = batch.lanes, rest
        addresses = spread(batch.defined(pointer, "as an address"), lanes.size)
        operands = [
            spread(batch.defined(v, "in an atomic"), lanes.size).view(dtype) for v in values
        ]
        request = AccessRequest(
            AccessKind.ATOMIC_WRITE, lanes, addresses, origin, size, size, space
        )
        result, undefined = np.empty(lanes.size, dtype), None
        for access, positions in locate(batch, request):
            where = slice(None) if positions is None else positions
            if access.buffer.space is Space.LOCAL:
                message = f"an atomic acts on {access.buffer.describe()}"
                raise batch.fault(FaultKind.INVALID_ACCESS, message, buffer=access.buffer.name)
            if (is_undefined := _undefined_cells(batch, access, operation)) is not None:
                undefined = np.zeros(lanes.size, bool) if undefined is None else undefined
                undefined[where] = is_undefined
            old = atomic.apply(batch, access, [each[where] for each in operands])
            if old is not None:
                result[where] = old
        if undefined is None:
            return result.view(format.dtype)
        return with_mask(result.view(format.dtype), whole_mask(undefined, dtype), instruction)

    return run


@semantics(ref.FenceOp)
def _fence(instruction: Instruction) -> Run:
    op = op_of(instruction, ref.FenceOp)
    scope, order = op.scope.data, op.memory_order

    def run(batch: Batch) -> None:
        for observer in batch.observers:
            observer.fence(batch.lanes, scope, order)

    return run
