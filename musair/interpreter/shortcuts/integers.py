"""Integer and pointer arithmetic on Python's integers and on affine values."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from xdsl.ir import Operation

from musair.analysis.integer_ops import (
    CASTS,
    RELATIONS,
    ZERO_EXTENSIONS,
    promises_no_overflow,
    width_of,
)
from musair.dialects import musa
from musair.flat.control_flow import Instruction
from musair.flat.operands import op_of
from musair.interpreter.affine import Affine, DType, DTypes, Term, expanded, measured
from musair.interpreter.batch import Batch
from musair.interpreter.shortcuts.bounded import (
    HALVING,
    QUOTIENT,
    REMAINDER,
    Rule,
    bounds_of,
    difference_of,
    divide,
    extreme,
    natural,
    product_of,
    remainder,
    shifted,
    sum_of,
    up_to_top_bit,
)
from musair.interpreter.shortcuts.table import Step, shortcut
from musair.interpreter.values import Value
from musair.runtime.arrays import bits_of
from musair.upstream import arith

# Kinds of operands.
_SOME_AFFINE = {(Affine, int), (int, Affine), (Affine, Affine)}
_ARRAY_AND_NUMBER = {(Affine, int), (ndarray, int)}
_DEFINED = {Affine, int, ndarray}


def _shift_left(bits: int, a: int, b: int) -> int | None:
    return a << b if 0 <= b < bits else None


def _shift_right(bits: int, a: int, b: int) -> int | None:
    return a >> b if 0 <= b < bits else None


def _signed_quotient(bits: int, a: int, b: int) -> int | None:
    return (a // b if a >= 0 else -(-a // b)) if b > 0 else None


def _signed_remainder(bits: int, a: int, b: int) -> int | None:
    return (a % b if a >= 0 else -(-a % b)) if b > 0 else None


def _unsigned(compute: Callable[[int, int], int], bits: int, a: int, b: int) -> int | None:
    mask = (1 << bits) - 1
    return compute(a & mask, b & mask) if b else None


def _shift_unsigned(bits: int, a: int, b: int) -> int | None:
    return _shift_right(bits, a & (1 << bits) - 1, b)


# These give any two numbers a result, and wrap on arrays as the op does.
_TOTAL: dict[type[Operation], tuple[Callable[[Any, Any], Any], Rule | None]] = {
    arith.AddiOp: (operator.add, sum_of),
    musa.PtrAddOp: (operator.add, sum_of),
    arith.SubiOp: (operator.sub, difference_of),
    arith.MuliOp: (operator.mul, product_of),
    arith.AndIOp: (operator.and_, natural(operator.and_, lambda _, high, b: (0, min(high, b)))),
    arith.OrIOp: (operator.or_, natural(operator.or_, up_to_top_bit)),
    arith.XOrIOp: (operator.xor, natural(operator.xor, up_to_top_bit)),
}
# These take the width too, and give None for the numbers that they leave to the semantics.
_PARTIAL: dict[type[Operation], tuple[Callable[[int, int, int], int | None], Rule | None]] = {
    arith.ShLIOp: (_shift_left, shifted),
    arith.ShRSIOp: (_shift_right, HALVING),
    arith.ShRUIOp: (_shift_unsigned, HALVING),
    arith.DivSIOp: (_signed_quotient, QUOTIENT),
    arith.RemSIOp: (_signed_remainder, REMAINDER),
    arith.DivUIOp: (partial(_unsigned, operator.floordiv), QUOTIENT),
    arith.RemUIOp: (partial(_unsigned, operator.mod), REMAINDER),
    arith.MinSIOp: (lambda _, a, b: min(a, b), extreme(min, np.minimum)),
    arith.MaxSIOp: (lambda _, a, b: max(a, b), extreme(max, np.maximum)),
    arith.MinUIOp: (partial(_unsigned, min), None),
    arith.MaxUIOp: (partial(_unsigned, max), None),
}
# For any array, seen as unsigned, and a positive number.
_ON_BITS: dict[type[Operation], Callable[[Any, int], Any]] = {
    arith.ShRUIOp: operator.rshift,
    arith.DivUIOp: divide,
    arith.RemUIOp: remainder,
}
_BITWISE = (arith.AndIOp, arith.OrIOp, arith.XOrIOp)
# The semantics of these would take a pass over an array to find its bounds anyway.
_MEASURING = (arith.DivSIOp, arith.RemSIOp)


def _logical(instruction: Instruction, general: Step) -> Step:
    (left, right), (result,) = instruction.operands, instruction.results
    compute, _ = _TOTAL[instruction.op_class]

    def step(context: Any, registers: list[Value]) -> None:
        a, b = registers[left], registers[right]
        if type(a) is type(b) and type(a) in (bool, ndarray):
            registers[result] = compute(a, b)
        else:
            general(context, registers)

    return step


@shortcut(*_TOTAL, *_PARTIAL)
def _arithmetic(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    (left, right), (result,) = instruction.operands, instruction.results
    op_class, dtype = instruction.op_class, dtypes[result]
    if dtype is None or dtypes[right] != dtype:
        return general
    if (bits := width_of(instruction.op.results[0].type)) != 8 * dtype.itemsize:
        return _logical(instruction, general) if bits == 1 and op_class in _BITWISE else general
    half, wraps = 1 << bits - 1, not promises_no_overflow(instruction.op)
    if op_class in _TOTAL:
        compute, rule = _TOTAL[op_class]
    else:
        of_width, rule = _PARTIAL[op_class]
        compute = partial(of_width, bits)
    takes_arrays, measures = wraps and op_class in _TOTAL, not wraps or op_class in _MEASURING
    on_bits = _ON_BITS.get(op_class)

    def of_lanes(batch: Batch, a: Value, b: Value) -> Value:
        if measures:
            a = measured(a) if type(a) is ndarray else a
            b = measured(b) if type(b) is ndarray else b
        kinds = type(a), type(b)
        if rule and kinds in _SOME_AFFINE:
            found = rule(batch, instruction, dtype, a, b)
            if type(found) is Affine:
                if -half <= found.low and found.high < half:
                    return found
            elif isinstance(found, int) and -half <= found < half:
                return found
        if takes_arrays and _DEFINED.issuperset(kinds):
            return compute(
                a.array(dtype) if type(a) is Affine else a,
                b.array(dtype) if type(b) is Affine else b,
            )
        if (
            on_bits
            and kinds in _ARRAY_AND_NUMBER
            and 0 < b < (bits if on_bits is operator.rshift else half)
        ):
            return on_bits(bits_of(expanded(a, dtype)), b).view(dtype)
        return None

    def step(context: Any, registers: list[Value]) -> None:
        a, b = registers[left], registers[right]
        if type(a) is int and type(b) is int:
            value = compute(a, b)
            if value is not None and not -half <= value < half:
                value = (value + half) % (2 * half) - half if wraps else None
        else:
            value = of_lanes(context, a, b)
        if value is None:
            general(context, registers)
        else:
            registers[result] = value

    return step


@shortcut(*CASTS)
def _cast(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    (source,), (result,) = instruction.operands, instruction.results
    dtype, old_dtype, op = dtypes[result], dtypes[source], instruction.op
    if dtype is None or old_dtype is None:
        return general
    bits, old_bits = width_of(op.results[0].type), width_of(op.operands[0].type)
    if bits != 8 * dtype.itemsize:
        return general
    is_unsigned, half = isinstance(op, ZERO_EXTENSIONS), 1 << bits - 1
    least, old_mask = 0 if is_unsigned else -half, (1 << old_bits) - 1
    # What is widened this far is nearly always an index. Its type gives it bounds.
    is_deferred = bits == 64 and old_bits in (8, 16, 32)
    bounds = (0, old_mask) if is_unsigned else (-(old_mask + 1 >> 1), old_mask >> 1)

    def step(context: Any, registers: list[Value]) -> None:
        value = registers[source]
        if type(value) is int:
            if not least <= value < half:
                value = ((value & old_mask if is_unsigned else value) + half) % (2 * half) - half
        elif type(value) is bool:
            value = int(value) if is_unsigned else -value
        else:
            if is_deferred and type(value) is Affine and value.low < least:
                value = value.array(old_dtype)
            if is_deferred and type(value) is ndarray and len(value) > 1:
                value = Affine(Term(bits_of(value) if is_unsigned else value, *bounds))
            elif type(value) is not Affine or value.low < least or value.high >= half:
                general(context, registers)
                return
        registers[result] = value

    return step


@shortcut(musa.PtrCastOp, musa.PtrToIntOp, musa.IntToPtrOp)
def _same_bits(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    (source,), (result,) = instruction.operands, instruction.results

    def step(context: Any, registers: list[Value]) -> None:
        registers[result] = registers[source]

    return general if dtypes[result] is None else step


def _compared(relation: Callable[[Any, Any], Any], dtype: DType, a: Any, b: Any) -> Value:
    """Of values with bounds, which often settle it."""
    (a_low, a_high), (b_low, b_high) = bounds_of(a), bounds_of(b)
    if relation in (operator.eq, operator.ne):
        if a_high < b_low or b_high < a_low:
            return relation is operator.ne
    elif (answer := relation(a_low, b_high)) == relation(a_high, b_low):
        return answer
    if type(b) is int and a.scale == 1:
        return relation(a.term.values, b - a.offset)
    return relation(expanded(a, dtype), expanded(b, dtype))


@shortcut(arith.CmpiOp)
def _compare(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    (left, right), (result,) = instruction.operands, instruction.results
    op, dtype = op_of(instruction, arith.CmpiOp), dtypes[left]
    if dtype is None or (bits := width_of(op.operands[0].type)) == 1:
        return general
    predicate, mask = arith.predicate(op), (1 << bits) - 1
    relation, is_unsigned = RELATIONS[predicate[-2:]], predicate[0] == "u"

    def step(context: Any, registers: list[Value]) -> None:
        a, b = registers[left], registers[right]
        if type(a) is int and type(b) is int:
            registers[result] = relation(a & mask, b & mask) if is_unsigned else relation(a, b)
        elif (kinds := (type(a), type(b))) in _SOME_AFFINE and (
            not is_unsigned or min(bounds_of(a)[0], bounds_of(b)[0]) >= 0
        ):
            registers[result] = _compared(relation, dtype, a, b)
        elif not is_unsigned and _DEFINED.issuperset(kinds):
            registers[result] = relation(
                a.array(dtype) if type(a) is Affine else a,
                b.array(dtype) if type(b) is Affine else b,
            )
        else:
            general(context, registers)

    return step


@shortcut(arith.SelectOp)
def _select(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    (condition, yes, no), (result,) = instruction.operands, instruction.results

    def step(context: Any, registers: list[Value]) -> None:
        if type(chosen := registers[condition]) is bool:
            registers[result] = registers[yes if chosen else no]
        else:
            general(context, registers)

    return step


@shortcut(musa.InBoundsOp)
def _in_bounds(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    (source,), extent = instruction.operands, op_of(instruction, musa.InBoundsOp).extent.value.data

    def step(context: Any, registers: list[Value]) -> None:
        index = registers[source]
        if type(index) is int:
            if 0 <= index < extent:
                return
        elif type(index) is Affine:
            if index.low < 0 or index.high >= extent:
                index = index.tightened()
            if index.low >= 0 and index.high < extent:
                return
        general(context, registers)

    return step
