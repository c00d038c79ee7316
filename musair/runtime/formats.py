"""How NumPy holds the values of each type, which is also how they lie in memory."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import IntegerAttr, IntegerType, VectorType, tf32
from xdsl.ir import Attribute

from musair.dialects.musa import PointerType, size_of
from musair.dialects.musa.data_layout import is_aggregate, is_pod
from musair.flat.control_flow import Instruction
from musair.runtime.arrays import Array, bits_of, item_type
from musair.upstream.constants import constant_array, numpy_dtype

# A tf32 is held as an f32, whose last bits are then zero.
TF32_PADDING = 13
# The bits of an f32 that a tf32 keeps.
TF32_BITS = 0xFFFFE000
# An f64 holds every integer up to this, and beyond it every 64-bit multiple of the other.
EXACT_INTEGERS, EXACT_MULTIPLES = 1 << 53, 1 << 11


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


def result_format(instruction: Instruction) -> Format:
    return format_of(instruction.op.results[0].type)


def operand_format(instruction: Instruction, index: int = 0) -> Format:
    return format_of(instruction.op.operands[index].type)


def constant_value(instruction: Instruction) -> Array:
    attribute, format = instruction.op.properties["value"], result_format(instruction)
    if isinstance(attribute, IntegerAttr):
        return format.wrap(np.array([attribute.value.data % 2**64], np.uint64))
    values = constant_array(attribute).reshape(*format.shape, 1)
    return values.view(format.dtype) if values.dtype.kind == "u" else values


class Limits(NamedTuple):
    """Of a float type. The smallest exponent is that of a normal number."""

    fraction_bits: int
    smallest_exponent: int
    largest: float


@cache
def limits_of(format: Format) -> Limits:
    finfo: Any = np.finfo
    if format.dtype.type.__module__ != "numpy":
        # Loading it takes longer than most programs run.
        import ml_dtypes

        finfo = ml_dtypes.finfo
    info = finfo(format.dtype)
    if not format.is_tf32:
        return Limits(int(info.nmant), int(info.minexp), float(info.max))
    fraction_bits = int(info.nmant) - TF32_PADDING
    largest = (2 - 2.0**-fraction_bits) * 2.0 ** (info.maxexp - 1)
    return Limits(fraction_bits, int(info.minexp), largest)
