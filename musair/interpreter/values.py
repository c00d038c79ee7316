"""How the interpreter holds a value.

A value is one array whose last axis runs over lanes, or has length 1 when all lanes agree. A
vector's own axes come first, and a struct is a vector of its bytes. Integers are held signed.
Arrays are never changed in place. A value with undefined bits is wrapped in `Undefined`, so the
others pay nothing for them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from musair.flat.control_flow import Instruction
from musair.runtime.arrays import Array, as_bytes, bits_of, item_type
from musair.runtime.formats import Format

# An array or an `Undefined`; in host code also a memref, a stream or an event.
Value = Any

# `np.where` branches for each element, which from about this many on is slower than to mask bits.
_FEWEST_TO_BLEND = 2048


def uniform(number: int, dtype: Any = np.int64) -> Array:
    return np.array([number], dtype)


def all_bits(dtype: np.dtype[Any]) -> Any:
    return item_type(dtype.itemsize).type(1 if dtype.kind == "b" else 256**dtype.itemsize - 1)


def whole_mask(elements: Array, dtype: np.dtype[Any]) -> Array:
    """All bits of each of the `elements` that is true."""
    mask: Array = elements.astype(item_type(dtype.itemsize)) * all_bits(dtype)
    return mask


class Undefined:
    """A value some of whose bits, those set in `mask`, were never given a value.

    `origin` is the load or other op that produced them. `is_computed` says that they went through
    arithmetic: merely copying undefined bytes, such as padding, is harmless.
    """

    __slots__ = ("is_computed", "mask", "origin", "value")

    def __init__(self, value: Array, mask: Array, origin: Instruction, is_computed: bool) -> None:
        if value.shape != mask.shape:
            value, mask = np.broadcast_arrays(value, mask)
        self.value = value
        self.mask = mask
        self.origin = origin
        self.is_computed = is_computed


def first_lane(is_bad: Array) -> int:
    """The first lane in which any element is set."""
    return int(np.argmax(is_bad.reshape(-1, is_bad.shape[-1]).any(axis=0)))


def with_mask(
    value: Array, mask: Array, origin: Instruction, *, is_computed: bool = False
) -> Value:
    return Undefined(value, mask, origin, is_computed) if mask.any() else value


def plain(value: Value) -> Array:
    array: Array = value.value if type(value) is Undefined else value
    return array


def mask_of(value: Value) -> Array:
    if type(value) is Undefined:
        return value.mask
    return np.zeros(value.shape, item_type(value.itemsize))


def undefined_among(values: Sequence[Value]) -> list[Undefined]:
    return [value for value in values if type(value) is Undefined]


def derived(result: Array, mask: Array, operands: Sequence[Value], *, computes: bool) -> Value:
    """`result`, with undefined bits that came from `operands`."""
    sources = undefined_among(operands)
    is_computed = computes or any(source.is_computed for source in sources)
    return with_mask(result, mask, sources[0].origin, is_computed=is_computed)


def spoiled(result: Array, elements: Array, operands: Sequence[Value]) -> Value:
    """`result`, wholly undefined in the `elements` that are true."""
    return derived(result, whole_mask(elements, result.dtype), operands, computes=True)


def rearrange(function: Callable[..., Array], *operands: Value) -> Value:
    """Applies a function that only moves elements about, to the values and to their masks."""
    for operand in operands:
        if type(operand) is Undefined:
            result, mask = function(*map(plain, operands)), function(*map(mask_of, operands))
            return derived(result, bits_of(mask), operands, computes=False)
    return function(*operands)


def _where(condition: Array, yes: Array, no: Array) -> Array:
    if condition.size < _FEWEST_TO_BLEND or condition.dtype != bool or yes.dtype != no.dtype:
        return np.where(condition, yes, no)
    a, b = bits_of(yes), bits_of(no)
    blended: Array = (a ^ b) * condition.view(np.uint8)
    blended ^= b
    return blended.view(yes.dtype)


def choose(condition: Array, yes: Value, no: Value) -> Value:
    return rearrange(partial(_where, condition), yes, no)


def pick(value: Value, positions: Array | slice) -> Value:
    """The value in some of its lanes."""
    if type(value) is Undefined:
        return rearrange(lambda array: pick(array, positions), value)
    if value.shape[-1] == 1:
        return value
    return (
        value[..., positions]
        if isinstance(positions, slice)
        else value.take(positions, -1, mode="wrap")
    )


def spread(values: Array, lanes: int) -> Array:
    """With one entry for each lane, also where all agree."""
    if values.shape[-1] == lanes:
        return values
    if values.shape == (1,):
        return values.repeat(lanes)
    return np.broadcast_to(values, (*values.shape[:-1], lanes))


def to_items(values: Array) -> Array:
    """Each lane's value as one opaque item, as it lies in memory."""
    if values.ndim == 1:
        return bits_of(values)
    rows = np.ascontiguousarray(bits_of(values).reshape(-1, values.shape[-1]).T)
    return rows.view(item_type(rows[0].nbytes))[:, 0]


def from_items(items: Array, format: Format) -> Array:
    if not format.shape and format.bits == 8 * format.size:
        return items.view(format.dtype)
    stored = np.dtype(np.int8) if format.bits == 1 else format.dtype
    values: Array = as_bytes(items).view(stored).T
    # A struct is mostly stored again as it is; arithmetic wants the lanes contiguous.
    if format.dtype != np.uint8:
        values = np.ascontiguousarray(values)
    values = values.reshape(*format.shape, -1)
    return values if format.bits == 8 * stored.itemsize else format.wrap(values)


def from_bytes(format: Format, data: bytes) -> Array:
    return from_items(np.frombuffer(data, item_type(len(data))), format)
