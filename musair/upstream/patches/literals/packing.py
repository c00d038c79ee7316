"""Converts between Python's numbers and the bytes of every integer and float type, losing nothing.

A float of any type is held as a Python float. A NaN keeps its sign, and its significand lies in the
top bits of the double's, so that a signalling NaN stays one. An element takes as many bytes as in
MLIR, and negative integers fill them with their sign.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from xdsl.dialects.builtin import (
    BFloat16Type,
    DenseIntOrFPElementsAttr,
    Float16Type,
    Float32Type,
    Float80Type,
    Float128Type,
    FloatNanEncoding,
    FloatNonfiniteBehavior,
    IntegerType,
    ReducedPrecisionFloatType,
    Signedness,
)

from musair.upstream.patches.patch import patch, replaces

_DOUBLE_FRACTION_BITS = 52
_FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f80": 63, "f128": 112}
_WIDE_BIAS = 16383
_WIDE_MAX_EXPONENT = 0x7FFF


def _ones(count: int) -> int:
    return (1 << count) - 1


def _resize(fraction: int, old_bits: int, new_bits: int) -> int:
    return (fraction << new_bits) >> old_bits


def _fraction_bits(type: Any) -> int:
    return _FRACTION_BITS.get(type.name) or int(type.SEMANTICS.mantissa_bits)


def _has_payloads(type: Any) -> bool:
    return type.name in _FRACTION_BITS or type.SEMANTICS.nonfinite is FloatNonfiniteBehavior.IEEE


def _nan_from_bits(type: Any, bits: int) -> float:
    negative = bits >> (type.bitwidth - 1)
    if _has_payloads(type):
        count = _fraction_bits(type)
        fraction = _resize(bits & _ones(count), count, _DOUBLE_FRACTION_BITS)
        double = (negative << 63) | (0x7FF << _DOUBLE_FRACTION_BITS) | fraction
        return float(struct.unpack("<d", double.to_bytes(8, "little"))[0])
    signed = type.SEMANTICS.has_sign and type.SEMANTICS.nan_encoding is FloatNanEncoding.ALL_ONES
    return -math.nan if signed and negative else math.nan


def _bits_of_nan(type: Any, nan: float) -> int:
    double, count = int.from_bytes(struct.pack("<d", nan), "little"), _fraction_bits(type)
    fraction = _resize(double & _ones(_DOUBLE_FRACTION_BITS), _DOUBLE_FRACTION_BITS, count)
    sign = (double >> 63) << (type.bitwidth - 1)
    exponent = _ones(type.bitwidth - 1) ^ _ones(count)
    # With no bit left of the fraction, this would be an infinity.
    return int(sign | exponent | (fraction or 1 << (count - 1)))


def _chunks(type: Any, buffer: Any) -> Iterator[memoryview]:
    data, size = memoryview(buffer), type.compile_time_size
    if len(data) % size:
        raise ValueError(f"{len(data)} bytes are no whole number of {type}")
    return (data[start : start + size] for start in range(0, len(data), size))


def _install(kind: type, reason: str, pack: Any, iter_unpack: Any) -> None:
    def unpack(type: Any, buffer: Any, num: int) -> tuple[Any, ...]:
        if len(values := tuple(iter_unpack(type, buffer))) != num:
            raise ValueError(f"the buffer holds {len(values)} of {type}, not {num}")
        return values

    def pack_into(type: Any, buffer: Any, offset: int, value: Any) -> None:
        memoryview(buffer)[offset : offset + type.compile_time_size] = pack(type, (value,))

    members = {"pack": pack, "iter_unpack": iter_unpack, "unpack": unpack, "pack_into": pack_into}
    patch(kind, reason, members)


def _keep_nans(kind: Any) -> None:
    pack_numbers, unpack_numbers = kind.pack, kind.iter_unpack
    if kind is ReducedPrecisionFloatType:  # Its own goes through `pack_into`, which we replace.

        def pack_numbers(type: Any, values: Sequence[float]) -> bytes:
            return b"".join(type.encode_bits(v).to_bytes(type.size, "little") for v in values)

    def pack(type: Any, values: Sequence[float]) -> bytes:
        if not (any(map(math.isnan, values)) and _has_payloads(type)):
            return bytes(pack_numbers(type, values))
        return b"".join(
            _bits_of_nan(type, value).to_bytes(type.size, "little")
            if math.isnan(value)
            else pack_numbers(type, (value,))
            for value in values
        )

    def iter_unpack(type: Any, buffer: Any) -> Iterator[float]:
        for index, value in enumerate(unpack_numbers(type, buffer)):
            if math.isnan(value):
                chunk = buffer[index * type.size : (index + 1) * type.size]
                value = _nan_from_bits(type, int.from_bytes(chunk, "little"))
            yield value

    _install(kind, "xDSL does not keep every bit of a NaN.", pack, iter_unpack)


def _wide_bits(type: Any, value: float) -> int:
    """The bits of a double as an f80, which stores its leading one, or an f128."""
    if math.isnan(value):
        return _bits_of_nan(type, value)
    count, stored = _fraction_bits(type), type.bitwidth - 16
    if math.isinf(value):
        exponent, significand = _WIDE_MAX_EXPONENT, 1 << count
    elif value:
        scaled, power = math.frexp(abs(value))
        exponent, significand = power - 1 + _WIDE_BIAS, int(math.ldexp(scaled, count + 1))
    else:
        exponent = significand = 0
    sign = int(math.copysign(1, value) < 0) << (type.bitwidth - 1)
    return int(sign | (exponent << stored) | (significand & _ones(stored)))


def _wide_value(type: Any, bits: int) -> float:
    count = _fraction_bits(type)
    exponent, fraction = (bits >> (type.bitwidth - 16)) & _WIDE_MAX_EXPONENT, bits & _ones(count)
    sign = -1 if bits >> (type.bitwidth - 1) else 1
    if exponent == _WIDE_MAX_EXPONENT and fraction:
        value = _nan_from_bits(type, bits)
    elif exponent > _WIDE_BIAS + 1023:
        value = sign * math.inf
    else:
        # Toward zero, since rounding up could overflow. An inexact value is refused below.
        top = _resize((1 << count) | fraction, count, _DOUBLE_FRACTION_BITS)
        value = sign * math.ldexp(top, exponent - _WIDE_BIAS - _DOUBLE_FRACTION_BITS)
    if _wide_bits(type, value) != bits:
        raise ValueError(f"a constant of {type} must be a value that f64 can hold")
    return value


def _pack_wide(type: Any, values: Sequence[float]) -> bytes:
    return b"".join(_wide_bits(type, value).to_bytes(type.size, "little") for value in values)


def _unpack_wide(type: Any, buffer: Any) -> Iterator[float]:
    return (_wide_value(type, int.from_bytes(c, "little")) for c in _chunks(type, buffer))


_STRUCT_SIZES = (1, 2, 4, 8)
_pack_by_struct, _unpack_by_struct = IntegerType.pack, IntegerType.iter_unpack


def _pack_integers(type: IntegerType, values: Sequence[int]) -> bytes:
    if type.size in _STRUCT_SIZES:
        return _pack_by_struct(type, values)
    signed = type.signedness.data is not Signedness.UNSIGNED
    return b"".join(int(v).to_bytes(type.size, "little", signed=signed) for v in values)


def _unpack_integers(type: IntegerType, buffer: Any) -> Iterator[int]:
    if type.size in _STRUCT_SIZES:
        return _unpack_by_struct(type, buffer)
    signed = type.signedness.data is not Signedness.UNSIGNED
    return (int.from_bytes(chunk, "little", signed=signed) for chunk in _chunks(type, buffer))


@replaces(DenseIntOrFPElementsAttr, "is_splat")
def _is_splat(attr: DenseIntOrFPElementsAttr) -> bool:
    """xDSL compares values, which takes -0.0 for 0.0, and no NaN for another."""
    data = attr.data.data
    return data.startswith(memoryview(data)[attr.get_element_type().compile_time_size :])


for _narrow in (Float16Type, BFloat16Type, Float32Type, ReducedPrecisionFloatType):
    _keep_nans(_narrow)
_install(
    IntegerType, "xDSL packs only integers of 1, 2, 4 or 8 bytes.", _pack_integers, _unpack_integers
)
for _wide in (Float80Type, Float128Type):
    _install(_wide, "xDSL cannot pack a value of this type.", _pack_wide, _unpack_wide)
for _sized in (IntegerType, Float80Type, Float128Type):
    patch(
        _sized, "An element must take as many bytes as in MLIR.", {"compile_time_size": _sized.size}
    )
