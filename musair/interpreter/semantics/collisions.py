"""Applies the atomics of many lanes to memory in lane order, however they collide."""

from collections.abc import Callable
from itertools import accumulate
from math import isqrt
from typing import Any

import numpy as np

from musair.interpreter.lanes import Partition
from musair.runtime.arrays import Array, bits_of

# Takes what memory holds and the lanes' operands, and gives what it holds afterwards.
Update = Callable[..., Any]
# Takes what one cell holds and the operands of its lanes, and gives its values in turn.
Chain = Callable[..., Array]


def chain_of(update: Update) -> Chain:
    if isinstance(update, np.ufunc):
        return lambda first, values: update.accumulate(
            np.concatenate((first, values)), dtype=values.dtype
        )

    def chain(first: Array, *operands: Array) -> Array:
        history = [first]
        for lane in range(len(operands[0])):
            history.append(update(history[-1], *(each[lane : lane + 1] for each in operands)))
        return np.concatenate(history)

    return chain


def exchange_chain(first: Array, values: Array) -> Array:
    return np.append(first, values)


def counter_chain(update: Callable[[int, int], int]) -> Chain:
    def chain(first: Array, limits: Array) -> Array:
        return np.array(
            list(accumulate(limits.tolist(), update, initial=first.item())), first.dtype
        )

    return chain


def extreme_chain(*, is_maximum: bool) -> Chain:
    """For floats, of which -0 is less than 0 and a NaN loses to any number."""

    def chain(first: Array, values: Array) -> Array:
        history = np.append(first, values)
        bits, sign = bits_of(history), 1 << (8 * history.itemsize - 1)
        ranks = np.where(bits < sign, bits | sign, ~bits)
        ranks = np.where(np.isnan(history), 0, ranks if is_maximum else ~ranks)
        leads = ranks == np.maximum.accumulate(ranks)
        result: Array = history[np.maximum.accumulate(np.where(leads, np.arange(len(ranks)), 0))]
        return result

    return chain


def swap_chain(first: Array, expected: Array, values: Array) -> Array:
    """Jumps from one success to the next, since most lanes fail."""
    history, lane, current = np.empty(len(values) + 1, first.dtype), 0, first[0]
    while lane < len(values):
        hits = (expected[lane:] == current) & (values[lane:] != current)
        winner = lane + int(np.argmax(hits))
        if not hits[winner - lane]:
            break
        history[lane : winner + 1] = current
        lane, current = winner + 1, values[winner]
    history[lane:] = current
    return history


def first_at_each(memory: Array, cells: Array) -> Array:
    """For each lane, the first lane that has its cell.

    The cells are left holding these numbers, which spares a sort. The caller must write them anew.
    """
    numbers = memory.view(f"i{memory.itemsize}")
    numbers[cells] = len(cells)
    np.minimum.at(numbers, cells, np.arange(len(cells), dtype=numbers.dtype))
    return numbers.take(cells)


def apply_in_order(
    memory: Array,
    cells: Array,
    operands: list[Array],
    update: Update,
    chain: Chain,
    *,
    may_mark: bool,
) -> tuple[Array, int]:
    """Updates `memory[cells]`. Gives the old value that each lane sees, and a count of cells.

    If it `may_mark` them, the cells can be given to `first_at_each`.
    """
    if cells[0] == cells[-1] and not np.count_nonzero(cells != cells[0]):
        history = chain(memory[cells[:1]], *operands)
        memory[cells[0]] = history[-1]
        return history[:-1], 1
    if not may_mark or len(memory) < len(cells):
        return _apply_sorted(memory, cells, operands, update, chain)
    old = memory.take(cells)
    firsts = first_at_each(memory, cells)
    memory[cells] = update(old, *operands).take(firsts)
    later = (firsts != np.arange(len(cells), dtype=firsts.dtype)).nonzero()[0]
    if len(later):
        # Each pass serves one lane of each cell, which pays for as long as that is many of them.
        may_mark = 2 * len(later) <= len(cells)
        rest = [each.take(later) for each in operands]
        old[later], _ = apply_in_order(
            memory, cells.take(later), rest, update, chain, may_mark=may_mark
        )
    return old, len(cells) - len(later)


def _apply_sorted(
    memory: Array, cells: Array, operands: list[Array], update: Update, chain: Chain
) -> tuple[Array, int]:
    # One key that holds the lane too sorts several times faster than a stable sort does.
    bits = len(cells).bit_length()
    ordered = cells << bits | np.arange(len(cells))
    ordered = np.sort(ordered.astype(np.int32) if len(memory) << bits < 2**31 else ordered)
    order = (ordered & (1 << bits) - 1).astype(np.int64, copy=False)
    keys, starts, sizes = Partition.of((ordered >> bits).astype(np.int64, copy=False))
    old = np.empty(len(cells), memory.dtype)
    # A busy cell is done by itself, and the others together, one lane of each at a time.
    is_busy = sizes > isqrt(len(cells))
    for cell, start, size in zip(keys[is_busy], starts[is_busy], sizes[is_busy], strict=True):
        lanes = order[start : start + size]
        history = chain(memory[cell : cell + 1], *(each[lanes] for each in operands))
        old[lanes], memory[cell] = history[:-1], history[-1]
    places, left = (starts[~is_busy], sizes[~is_busy]) if is_busy.any() else (starts, sizes)
    while len(places):
        targets = cells.take(lanes := order.take(places))
        old[lanes] = found = memory.take(targets)
        memory[targets] = update(found, *(each.take(lanes) for each in operands))
        more = (left > 1).nonzero()[0]
        places, left = places.take(more) + 1, left.take(more) - 1
    return old, len(keys)
