"""The arithmetic of the matrix instructions, for many at once.

Products are exact and are summed in f64, so the result is in effect rounded once. They are
summed in f32, which is twice as fast, only where that is exact.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from musair.dialects.common.matrix_rules import element_type
from musair.hardware.layouts import Layout
from musair.hardware.mma import Element
from musair.runtime.arrays import Array, common_bits, item_type, lowest_bit
from musair.runtime.formats import TF32_BITS, format_of, limits_of
from musair.upstream.constants import numpy_dtype

# The f64 temporaries of this many accumulator elements stay in the cache.
_ELEMENTS_AT_ONCE = 1 << 15


class Operand(NamedTuple):
    """`bits` is (instructions, rows, K), with M rows for A and N for B, and an item per element."""

    bits: Array
    element: Element
    # For each row, whether it has an undefined bit.
    undefined: Array | None = None

    @staticmethod
    def of(bits: Array, element: Element, mask: Array | None) -> "Operand":
        return Operand(bits, element, None if mask is None else np.asarray(mask.any(axis=2)))


@cache
def _value_table(element: Element) -> Array:
    """A look-up converts narrow types faster than NumPy and ml_dtypes do."""
    codes = np.arange(1 << max(element.bits, 8)).astype(item_type(max(element.bits // 8, 1)))
    if element.bits == 4:
        return ((codes.view(np.int8) << 4) >> 4).astype(np.float64)
    return codes.view(numpy_dtype(element_type(element.name))).astype(np.float64)


@cache
def _single_table(element: Element) -> Array:
    with np.errstate(all="ignore"):
        return _value_table(element).astype(np.float32)


def _values(bits: Array, element: Element, *, is_single: bool) -> Array:
    if element.bits == 32:
        return (bits & TF32_BITS).view(np.float32).astype(np.float64)
    table = _single_table(element) if is_single else _value_table(element)
    if bits.flags.c_contiguous:
        return table.take(bits, mode="wrap")
    return table.take(bits.swapaxes(1, 2), mode="wrap").swapaxes(1, 2)


@cache
def _fraction_bits(element: Element) -> int:
    return limits_of(format_of(element_type(element.name))).fraction_bits


def _grain(bits: Array, element: Element) -> tuple[float, float]:
    """A power of two that divides all values, and a bound on their size."""
    if not element.is_float:
        return 1, 2**element.bits
    fraction = _fraction_bits(element)
    table, sizes = _value_table(element), bits & (1 << element.bits - 1) - 1
    largest, step = int(sizes.max()), lowest_bit(common_bits(sizes) | 1 << fraction)
    # Zeros wrap round, and so are left out.
    sizes -= 1
    binade = min(int(sizes.min()) + 1, largest) >> fraction << fraction
    return float(table[binade + step] - table[binade]) if largest else 1, float(table[largest])


def _is_exact_in_single(a: Operand, b: Operand) -> bool:
    """Whether no sum of products needs more digits or range than an f32 has, as with integers."""
    if max(a.element.bits, b.element.bits) > 16:
        return False
    # The first row nearly always shows it, if they do.
    for part in (np.s_[:1, :1], np.s_[:]):
        (a_unit, a_size), (b_unit, b_size) = (_grain(x.bits[part], x.element) for x in (a, b))
        unit, bound = a_unit * b_unit, a_size * b_size * a.bits.shape[2]
        if not (bound <= unit * 2**24 and bound < 2**100 and min(a_unit, b_unit) > 2**-50):
            return False
    return True


@cache
def _axes(layout: Layout) -> tuple[list[int], list[int]]:
    """The extents and strides with which a matrix is walked thread by thread."""
    extents, strides = [1], [0]
    for stride in (*layout.element_strides, *layout.thread_strides):
        if stride == extents[-1] * strides[-1]:
            extents[-1] *= 2
        else:
            extents.append(2)
            strides.append(stride)
    return extents[:0:-1], strides[:0:-1]


def in_thread_order(matrices: Array, layout: Layout) -> Array:
    """A view of contiguous matrices whose later axes run over threads, and then their elements."""
    extents, strides = _axes(layout)
    steps = (matrices.strides[0], *(stride * matrices.itemsize for stride in strides))
    return np.ndarray((len(matrices), *extents), matrices.dtype, matrices, strides=steps)


def assemble(fragments: Array, layout: Layout) -> Array:
    """Matrices from their threads' fragments, which are (lanes, elements)."""
    matrices = np.empty((len(fragments) // layout.threads, *layout.shape), fragments.dtype)
    view = in_thread_order(matrices, layout)
    view[...] = fragments.reshape(view.shape)
    return matrices


def accumulate(fragments: Array, a: Operand, b: Operand, layout: Layout, *, negate: bool) -> None:
    """Adds A x B to `fragments`, a contiguous (lanes, elements) of f32 or i32."""
    sums = fragments.reshape(-1, *_axes(layout)[0])
    is_single = _is_exact_in_single(a, b)
    count = max(1, (_ELEMENTS_AT_ONCE << is_single) // sums[0].size)
    combine = np.subtract if negate else np.add
    for start in range(0, len(sums), count):
        part = slice(start, start + count)
        left = _values(a.bits[part], a.element, is_single=is_single)
        right = _values(b.bits[part], b.element, is_single=is_single)
        product = np.ascontiguousarray(left @ right.swapaxes(1, 2))
        if fragments.dtype == np.int32:
            product = product.astype(np.int64)
        combine(sums[part], in_thread_order(product, layout), out=sums[part], casting="unsafe")


def undefined_fragments(a: Operand, b: Operand, layout: Layout) -> Array | None:
    """Which elements of the product, as (lanes, elements), have an undefined factor."""
    if a.undefined is None and b.undefined is None:
        return None
    spoiled = np.zeros((len(a.bits), *layout.shape), bool)
    if a.undefined is not None:
        spoiled |= a.undefined[:, :, None]
    if b.undefined is not None:
        spoiled |= b.undefined[:, None, :]
    return in_thread_order(spoiled, layout).reshape(-1, layout.elements)


def elements_of(data: Array, element: Element) -> Array:
    """Rows of bytes as rows of elements. The low half of a byte comes first."""
    if element.bits == 4:
        return np.stack([data & 15, data >> 4], axis=-1).reshape(*data.shape[:-1], -1)
    return data.view(item_type(element.bits // 8))
