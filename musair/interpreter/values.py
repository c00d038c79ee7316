"""How the interpreter holds a value.

A value is one array whose last axis runs over lanes, or has length 1 when all lanes agree. A
vector's own axes come first, and a struct is a vector of its bytes. Integers are held signed.
Arrays are never changed in place. A value with undefined bits is wrapped in `Undefined`, so the
others pay nothing for them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import IntegerType, VectorType, tf32
from xdsl.ir import Attribute

from musair.dialects.musa import PointerType, size_of
from musair.dialects.musa.data_layout import is_aggregate, is_pod
from musair.flat.control_flow import Step
from musair.runtime.arrays import Array, as_bytes, item_type
from musair.upstream.constants import numpy_dtype

# An array or an `Undefined`; in host code also a memref, a stream or an event.
Value = Any
# A tf32 is held as an f32, whose last bits are then zero.
TF32_PADDING = 13


class Format(NamedTuple):
    """How values of one type are held. `bits` is the width of an element."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    bits: int
    size: int
    is_tf32: bool = False

    def wrap(self, values: Array) -> Array:
        """Brings integers of any dtype into the range and dtype of the type."""
        if self.bits == 1:
            return values if values.dtype == bool else (values & 1).astype(bool)
        values = values.astype(self.dtype, copy=False)
        spare = 8 * self.dtype.itemsize - self.bits
        return values << spare >> spare if spare else values

    @property
    def code_bits(self) -> int:
        """The width that a bitcast sees."""
        return self.bits - TF32_PADDING if self.is_tf32 else self.bits

    def encode(self, values: Array) -> Array:
        """The bits of each element, without padding, as a uint64."""
        codes = bits_of(values).astype(np.uint64)
        return codes >> TF32_PADDING if self.is_tf32 else codes & ((1 << self.bits) - 1)

    def decode(self, codes: Array) -> Array:
        if self.dtype.kind in "bi":
            return self.wrap(codes)
        held = codes << TF32_PADDING if self.is_tf32 else codes
        return held.astype(item_type(self.dtype.itemsize)).view(self.dtype)

    def zeros(self) -> Array:
        return np.zeros((*self.shape, 1), self.dtype)


@cache
def format_of(type: Attribute) -> Format:
    if is_aggregate(type):
        return Format(np.dtype(np.uint8), (size_of(type),), 8, size_of(type))
    if isinstance(type, VectorType):
        return format_of(type.element_type)._replace(shape=type.get_shape(), size=size_of(type))
    if isinstance(type, IntegerType) and is_pod(type):
        dtype = np.dtype(bool if type.bitwidth == 1 else f"i{size_of(type)}")
        return Format(dtype, (), type.bitwidth, dtype.itemsize)
    dtype = np.dtype(np.int64) if isinstance(type, PointerType) else numpy_dtype(type)
    return Format(dtype, (), 8 * dtype.itemsize, dtype.itemsize, is_tf32=type == tf32)


def uniform(number: int, dtype: Any = np.int64) -> Array:
    return np.array([number], dtype)


def bits_of(values: Array) -> Array:
    return values.view(item_type(values.itemsize))


def all_bits(dtype: np.dtype[Any]) -> Any:
    return item_type(dtype.itemsize).type(1 if dtype.kind == "b" else 256**dtype.itemsize - 1)


class Undefined:
    """A value some of whose bits, those set in `mask`, were never given a value.

    `origin` is the load or other op that produced them. `is_computed` says that they went through
    arithmetic: merely copying undefined bytes, such as padding, is harmless.
    """

    __slots__ = ("is_computed", "mask", "origin", "value")

    def __init__(self, value: Array, mask: Array, origin: Step, is_computed: bool) -> None:
        if value.shape != mask.shape:
            value, mask = np.broadcast_arrays(value, mask)
        self.value = value
        self.mask = mask
        self.origin = origin
        self.is_computed = is_computed


def first_lane(is_bad: Array) -> int:
    """The first lane in which any element is set."""
    return int(np.argmax(is_bad.reshape(-1, is_bad.shape[-1]).any(axis=0)))


def with_mask(value: Array, mask: Array, origin: Step, *, is_computed: bool = False) -> Value:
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
    return derived(result, elements * all_bits(result.dtype), operands, computes=True)


def rearrange(function: Callable[..., Array], *operands: Value) -> Value:
    """Applies a function that only moves elements about, to the values and to their masks."""
    for operand in operands:
        if type(operand) is Undefined:
            result, mask = function(*map(plain, operands)), function(*map(mask_of, operands))
            return derived(result, bits_of(mask), operands, computes=False)
    return function(*operands)


def choose(condition: Array, yes: Value, no: Value) -> Value:
    def where(a: Array, b: Array) -> Array:
        return np.where(condition, a, b)

    return rearrange(where, yes, no)


def pick(value: Value, positions: Array | slice) -> Value:
    """The value in some of its lanes."""
    if type(value) is Undefined:
        return rearrange(lambda array: pick(array, positions), value)
    if value.shape[-1] == 1:
        return value
    return value[..., positions] if isinstance(positions, slice) else value.take(positions, -1)


def spread(values: Array, lanes: int) -> Array:
    """With one entry for each lane, also where all agree."""
    if values.shape[-1] == lanes:
        return values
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


def from_bytes(data: bytes, type: Attribute) -> Array:
    return from_items(np.frombuffer(data, item_type(len(data))), format_of(type))
