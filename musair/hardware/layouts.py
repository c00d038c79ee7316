"""Which thread holds which element of a tile."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

__all__ = ["Layout", "accumulator_layout", "operand_layout", "squad_accumulator_layout"]


def _span(strides: tuple[int, ...]) -> list[int]:
    sums = [0]
    for stride in strides:
        sums += [partial + stride for partial in sums]
    return sums


@dataclass(frozen=True)
class Layout:
    """A map from (thread, element) to a place in a row-major tile of `shape`.

    Each set bit of the thread number and of the element number adds its own stride to the flat
    index, lowest bit first. A stride of 0 means that several threads hold the same element.
    """

    shape: tuple[int, ...]
    thread_strides: tuple[int, ...]
    element_strides: tuple[int, ...]

    @staticmethod
    def from_function(
        rows: int, columns: int, threads: int, place: Callable[[int, int], tuple[int, int]]
    ) -> Layout:
        """Samples `place(thread, element) -> (row, column)` at each single bit."""

        def flat(thread: int, element: int) -> int:
            row, column = place(thread, element)
            return row * columns + column

        elements = rows * columns // threads
        return Layout(
            (rows, columns),
            tuple(flat(1 << bit, 0) for bit in range(threads.bit_length() - 1)),
            tuple(flat(0, 1 << bit) for bit in range(elements.bit_length() - 1)),
        )

    @property
    def threads(self) -> int:
        return 1 << len(self.thread_strides)

    @property
    def elements(self) -> int:
        """How many elements each thread holds."""
        return 1 << len(self.element_strides)

    def thread_offsets(self) -> list[int]:
        """The flat index of each thread's element 0."""
        return _span(self.thread_strides)

    def element_offsets(self) -> list[int]:
        """The flat index of each of thread 0's elements."""
        return _span(self.element_strides)

    def coordinate(self, flat_index: int) -> tuple[int, ...]:
        return tuple(
            flat_index // prod(self.shape[axis + 1 :]) % extent
            for axis, extent in enumerate(self.shape)
        )

    def is_bijective(self) -> bool:
        """Whether each element of the tile has exactly one holder."""
        strides = sorted(self.thread_strides + self.element_strides)
        is_dense = strides == [1 << bit for bit in range(len(strides))]
        return is_dense and 1 << len(strides) == prod(self.shape)


def squad_accumulator_layout(m: int, n: int) -> Layout:
    """The accumulator of an SQMMA, and by assumption of a direct CONV."""
    return _rows_of_eight(m, n, 128)


def _rows_of_eight(m: int, n: int, threads: int) -> Layout:
    across = n // 8
    return Layout.from_function(
        m,
        n,
        threads,
        lambda t, e: (t // 8 + threads // 8 * (e // across), t % 8 + 8 * (e % across)),
    )


def accumulator_layout(m: int, n: int, threads: int) -> Layout:
    """The accumulator of a WMMA."""
    if threads == 32:
        return _rows_of_eight(m, n, threads)
    return Layout.from_function(
        m,
        n,
        threads,
        lambda t, e: (
            t // 8 % 4 + 4 * (t // 64) + 8 * (e // 2),
            t % 8 + 8 * (t // 32 % 2) + 16 * (e % 2),
        ),
    )


def operand_layout(rows: int, k: int, bits: int, threads: int, *, k_major: bool) -> Layout:
    """A WMMA operand, seen as rows x K, where `rows` is M for A and N for B."""
    p = 32 // bits  # Elements in one register.
    places: dict[tuple[int, bool], Callable[[int, int], tuple[int, int]]] = {
        (32, True): lambda t, e: (
            t // 4 + 8 * (e // (k // 4)),
            p * (t % 4) + e % p + 4 * p * (e % (k // 4) // p),
        ),
        (32, False): lambda t, e: (
            p * (t % (8 // p)) + e % p + 8 * (e // p % (rows // 8)),
            t // (8 // p) + 4 * p * (e // (p * rows // 8)),
        ),
        (128, True): lambda t, e: (
            t // 4 % 16 + 16 * (e // p),
            p * (t % 4) + 4 * p * (t // 64) + e % p,
        ),
        (128, False): lambda t, e: (p * (t % (16 // p)) + e % p + 16 * (e // p), t // (16 // p)),
    }
    return Layout.from_function(rows, k, threads, places[threads, k_major])
