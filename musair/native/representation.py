"""How values lie in registers and in memory.

A vector is flattened and an aggregate is a vector of its bytes. A pointer is its 64-bit device
address. A float of 8 or 16 bits is an integer that holds its bits, and a tf32 is an f32.
"""

from functools import cache
from math import prod

import numpy as np
from xdsl.dialects.builtin import IndexType, IntegerType, VectorType
from xdsl.ir import Attribute

from musair.dialects.musa import PointerType, size_of
from musair.dialects.musa.data_layout import is_aggregate
from musair.flat.control_flow import Instruction
from musair.flat.operands import refusing_at
from musair.native.llvm import F32, F64, I8, I32, I64, Function, Type, Value, integer
from musair.runtime.arrays import Array, bits_of
from musair.runtime.formats import TF32_PADDING, constant_value, format_of


def element_of(type: Attribute) -> Attribute:
    return type.element_type if isinstance(type, VectorType) else type


def shape_of(type: Attribute) -> tuple[int, ...]:
    return type.get_shape() if isinstance(type, VectorType) else ()


def is_scalar(type: Attribute) -> bool:
    return not isinstance(type, VectorType) and not is_aggregate(type)


def is_integer(type: Attribute) -> bool:
    return isinstance(type, IntegerType | IndexType | PointerType)


@cache
def register_type(type: Attribute) -> Type:
    if is_aggregate(type):
        return I8.times(size_of(type))
    if isinstance(type, VectorType):
        return register_type(type.element_type).times(prod(type.get_shape()))
    if is_integer(type):
        return integer(type.bitwidth) if isinstance(type, IntegerType) else I64
    return {4: F32, 8: F64}.get(size_of(type)) or integer(8 * size_of(type))


def code_type(type: Attribute) -> Type:
    """The integers that a bitcast sees."""
    return integer(format_of(type).code_bits).times(register_type(type).length)


def to_code(value: Value, type: Attribute) -> Value:
    if format_of(type).is_tf32:
        return (value.bits() >> TF32_PADDING).resize(code_type(type))
    return value.bits()


def from_code(code: Value, type: Attribute) -> Value:
    held = code.resize(I32) << TF32_PADDING if format_of(type).is_tf32 else code
    return held.convert("bitcast", register_type(type))


def result_type(instruction: Instruction) -> Type:
    return register_type(instruction.op.results[0].type)


def memory_type(type: Type) -> Type:
    """Integers take whole bytes, as many as the next power of two."""
    if type.is_float:
        return type
    return integer(max(8, 1 << (type.bits - 1).bit_length())).times(type.length)


def byte_size(type: Type) -> int:
    return memory_type(type).bits // 8 * (type.length or 1)


def to_memory(value: Value) -> Value:
    return value.resize(memory_type(value.type), signed=value.type.bits > 1)


def load(pointer: Value, type: Type, *, volatile: bool = False) -> Value:
    return pointer.load(memory_type(type), volatile=volatile).resize(type)


def store(pointer: Value, value: Value, *, volatile: bool = False) -> None:
    pointer.store(to_memory(value), volatile=volatile)


def constant_numbers(instruction: Instruction) -> Array:
    """The elements of an `arith.constant`: integers as signed, and floats as their bits."""
    with refusing_at(instruction):
        values = constant_value(instruction).ravel()
    return values if values.dtype.kind == "i" else bits_of(np.ascontiguousarray(values))


def constant(code: Function, instruction: Instruction) -> Value:
    type, numbers = result_type(instruction), constant_numbers(instruction).tolist()
    bits = integer(type.bits)
    if len(set(numbers)) == 1:
        return code.constant(bits.times(type.length), numbers[0]).bitcast(type)
    return code.vector(bits, numbers).bitcast(type)
