"""Moves a vector whose elements lie at known offsets, with as few accesses as possible."""

from collections.abc import Sequence

import numpy as np

from musair.native.llvm import Type, Value
from musair.native.representation import byte_size, load, store


def _runs(offsets: Sequence[int]) -> list[list[int]]:
    """Groups the elements whose offsets follow one another. Of equal offsets, the last is last."""
    order = np.argsort(offsets, kind="stable")
    breaks = np.flatnonzero(np.diff(np.take(offsets, order)) != 1) + 1
    return [run.tolist() for run in np.split(order, breaks)]


def joined(parts: Sequence[Value]) -> Value:
    """By halves, as LLVM is slow to take apart a chain of shuffles of the whole length."""
    if len(parts) == 1:
        return parts[0]
    halves = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
    first, second = (half.type.length for half in halves)
    length = max(first, second)
    a, b = (half.shuffle([n % half.type.length for n in range(length)]) for half in halves)
    return a.shuffle([*range(first), *range(length, length + second)], b)


def load_elements(start: Value, offsets: Sequence[int], type: Type) -> Value:
    """`offsets` count elements."""
    runs, size = _runs(offsets), byte_size(type.times(0))
    parts = [load(start.at(offsets[run[0]] * size), type.times(len(run))) for run in runs]
    return joined(parts).shuffle(np.argsort(np.concatenate(runs)).tolist())


def store_elements(start: Value, offsets: Sequence[int], vector: Value) -> None:
    size = byte_size(vector.type.times(0))
    for run in _runs(offsets):
        part = vector.shuffle(run) if len(run) > 1 else vector.element(run[0])
        store(start.at(offsets[run[0]] * size), part)
