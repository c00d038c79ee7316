"""Integer arithmetic, which wraps, at any width up to 64 bits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.ir import Operation

from musair.diagnostics import FaultKind
from musair.flat.control_flow import Instruction
from musair.flat.operands import op_of
from musair.interpreter.context import Context
from musair.interpreter.semantics.elementwise import (
    Function,
    Rule,
    bit_for_bit,
    elementwise,
    whole_elements,
)
from musair.interpreter.semantics.signed_overflow import doubting_overflow
from musair.interpreter.semantics.table import Run, semantics
from musair.interpreter.values import (
    Undefined,
    Value,
    derived,
    first_lane,
    mask_of,
    plain,
    whole_mask,
)
from musair.runtime.arrays import Array, bits_of
from musair.runtime.formats import Format, operand_format, result_format
from musair.upstream import arith, math

IntegerView = Callable[[Array], Array]


def signed_view(format: Format) -> IntegerView:
    return (lambda values: -values.view(np.int8)) if format.bits == 1 else lambda values: values


def unsigned_view(format: Format) -> IntegerView:
    if format.bits in (1, 8 * format.dtype.itemsize):
        return bits_of
    return lambda values: bits_of(values) & ((1 << format.bits) - 1)


def _truncating_divide(a: Array, b: Array) -> Any:
    # Floor division by one number is several times faster than a remainder.
    if b.size == 1 and b.item() > 0 and a.min() >= 0:
        return a // b
    return (a - np.fmod(a, b)) // b


def _remainder(a: Array, b: Array) -> Any:
    return a - _truncating_divide(a, b) * b if b.size == 1 else np.fmod(a, b)


def _ceiling_divide(a: Array, b: Array) -> Any:
    quotient = a // b
    return quotient + (quotient * b != a)


def _power(base: Array, exponent: Array) -> Any:
    result = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (base != 1) & (base != -1), 0, result)


def _bit_length(values: Array) -> Any:
    for shift in (1, 2, 4, 8, 16, 32):
        values = values | values >> shift
    return np.bitwise_count(values)


_COMPARISONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
# Each op's function, and whether it sees its operands as signed.
_FUNCTIONS: dict[type[Operation], tuple[Function, bool]] = {
    arith.AddiOp: (np.add, True),
    arith.SubiOp: (np.subtract, True),
    arith.MuliOp: (np.multiply, True),
    arith.MinSIOp: (np.minimum, True),
    arith.MaxSIOp: (np.maximum, True),
    arith.MinUIOp: (np.minimum, False),
    arith.MaxUIOp: (np.maximum, False),
    arith.AndIOp: (np.bitwise_and, True),
    arith.OrIOp: (np.bitwise_or, True),
    arith.XOrIOp: (np.bitwise_xor, True),
    arith.ShLIOp: (np.left_shift, True),
    arith.ShRSIOp: (np.right_shift, True),
    arith.ShRUIOp: (np.right_shift, False),
    math.AbsIOp: (np.abs, True),
    math.IPowIOp: (_power, True),
    math.CtPopOp: (np.bitwise_count, False),
}
_DIVISIONS: dict[type[Operation], tuple[Function, bool]] = {
    arith.DivSIOp: (_truncating_divide, True),
    arith.DivUIOp: (np.floor_divide, False),
    arith.RemSIOp: (_remainder, True),
    arith.RemUIOp: (lambda a, b: a - a // b * b, False),
    arith.FloorDivSIOp: (np.floor_divide, True),
    arith.CeilDivSIOp: (_ceiling_divide, True),
    arith.CeilDivUIOp: (_ceiling_divide, False),
}
_BITWISE = (arith.AndIOp, arith.OrIOp, arith.XOrIOp)


def integer_function(op_class: type[Operation], format: Format) -> Function:
    function, is_signed = _FUNCTIONS.get(op_class) or _DIVISIONS[op_class]
    if op_class in _BITWISE or (is_signed and format.bits == 8 * format.dtype.itemsize):
        return function
    view = (signed_view if is_signed else unsigned_view)(format)
    return lambda *operands: format.wrap(function(*map(view, operands)))


def _bitwise_rule(function: Function, result: Array, operands: tuple[Value, ...]) -> Value:
    (a, b), (a_mask, b_mask) = (bits_of(plain(each)) for each in operands), map(mask_of, operands)
    mask = a_mask | b_mask
    # A defined 0 decides an `and`, and a defined 1 an `or`.
    if function is np.bitwise_and:
        mask = mask & (a | a_mask) & (b | b_mask)
    elif function is np.bitwise_or:
        mask = mask & (~a | a_mask) & (~b | b_mask)
    return bit_for_bit(mask, result, operands)


def _shift_rule(function: Function, result: Array, operands: tuple[Value, ...]) -> Value:
    value, amount = operands
    moved = bits_of(function(mask_of(value).view(result.dtype), plain(amount)))
    return bit_for_bit(moved | whole_mask(mask_of(amount) != 0, result.dtype), result, operands)


_RULES: dict[type[Operation], Rule] = {
    **dict.fromkeys(_BITWISE, _bitwise_rule),
    **dict.fromkeys((arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp), _shift_rule),
}


@semantics(*_FUNCTIONS)
def _arithmetic(instruction: Instruction) -> Run:
    op_class = instruction.op_class
    function = integer_function(op_class, result_format(instruction))
    compute = elementwise(function, _RULES.get(op_class, whole_elements))
    return doubting_overflow(instruction, compute)


@semantics(*_DIVISIONS)
def _division(instruction: Instruction) -> Run:
    divide = elementwise(integer_function(instruction.op_class, result_format(instruction)))

    def run(context: Context, a: Value, b: Value) -> Value:
        if not plain(b).all():
            is_zero = (plain(b) == 0) & (mask_of(b) == 0) if type(b) is Undefined else b == 0
            if is_zero.any():
                message = "integer division by zero"
                raise context.fault(FaultKind.DIVISION_BY_ZERO, message, first_lane(is_zero))
        return divide(context, a, b)

    return doubting_overflow(instruction, run)


@semantics(math.CountLeadingZerosOp, math.CountTrailingZerosOp)
def _count_zeros(instruction: Instruction) -> Run:
    format = result_format(instruction)
    unsigned, is_leading = unsigned_view(format), instruction.op_class is math.CountLeadingZerosOp

    def count(values: Array) -> Array:
        bits = unsigned(values)
        if is_leading:
            return format.wrap(format.bits - _bit_length(bits))
        return format.wrap(np.minimum(np.bitwise_count(~bits & (bits - 1)), format.bits))

    return elementwise(count)


@semantics(arith.CmpiOp)
def _compare(instruction: Instruction) -> Run:
    predicate, format = (
        arith.predicate(op_of(instruction, arith.CmpiOp)),
        operand_format(instruction),
    )
    compare = _COMPARISONS[predicate[-2:]]
    if predicate[0] != "u" and format.bits > 1:
        return elementwise(compare)
    view = (unsigned_view if predicate[0] == "u" else signed_view)(format)
    return elementwise(lambda a, b: compare(view(a), view(b)))


def _cast_rule(function: Function, result: Array, operands: tuple[Value, ...]) -> Value:
    (source,) = operands
    mask = bits_of(function(source.mask.view(source.value.dtype)))
    return derived(result, mask, operands, computes=True)


@semantics(arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp, arith.IndexCastOp, arith.IndexCastUIOp)
def _cast(instruction: Instruction) -> Run:
    is_unsigned = isinstance(instruction.op, arith.ExtUIOp | arith.IndexCastUIOp)
    view = (unsigned_view if is_unsigned else signed_view)(operand_format(instruction))
    wrap = result_format(instruction).wrap
    return elementwise(lambda values: wrap(view(values)), _cast_rule)


@semantics(arith.AddUIExtendedOp)
def _add_with_carry(instruction: Instruction) -> Run:
    format = result_format(instruction)
    add, unsigned = integer_function(arith.AddiOp, format), unsigned_view(format)
    return elementwise(lambda a, b: (add(a, b), unsigned(add(a, b)) < unsigned(a)))


def _high_product(a: Array, b: Array) -> Any:
    """The upper half of the product of uint64s, from their 32-bit halves."""
    low = 0xFFFFFFFF
    middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32)
    carry = ((a & low) * (b >> 32) + (middle & low)) >> 32
    return (a >> 32) * (b >> 32) + (middle >> 32) + carry


@semantics(arith.MulUIExtendedOp, arith.MulSIExtendedOp)
def _wide_multiply(instruction: Instruction) -> Run:
    format, is_signed = result_format(instruction), instruction.op_class is arith.MulSIExtendedOp
    view = (signed_view if is_signed else unsigned_view)(format)

    def multiply(*operands: Array) -> tuple[Array, Array]:
        a, b = (view(each).astype(np.uint64) for each in operands)
        low, high = a * b, _high_product(a, b)
        if is_signed:
            high = high - (a >> 63) * b - (b >> 63) * a
        if format.bits < 64:
            high = high << (64 - format.bits) | low >> format.bits
        return format.wrap(low), format.wrap(high)

    return elementwise(multiply)
