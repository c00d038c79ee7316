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
from musair.interpreter.affine import (
    Affine,
    DType,
    DTypes,
    Term,
    affine,
    combined,
    common_scale,
    expanded,
    measured,
)
from musair.interpreter.batch import Batch
from musair.interpreter.shortcuts.table import Step, shortcut
from musair.interpreter.values import Value
from musair.upstream import arith

_Bounded = Affine | int
# Takes the batch, the op, its dtype and the operands, not both numbers. Gives the exact result.
_Rule = Callable[[Batch, Instruction, DType, Any, Any], _Bounded | None]


def _remembered(
    batch: Batch, site: Instruction, key: object, is_kept: bool, make: Callable[[], Term | None]
) -> Term | None:
    if not is_kept:
        return make()
    geometry = batch.geometry
    term: Term | None = geometry.recall(site, key)
    if term is None and (term := make()):
        term.is_kept = geometry.offer(site, key, term, len(term.values))
    return term


def _sum(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
    if type(b) is int:
        return Affine(a.term, a.scale, a.offset + b)
    if type(a) is int:
        return Affine(b.term, b.scale, b.offset + a)
    if a.term is b.term:
        return affine(a.term, a.scale + b.scale, a.offset + b.offset)
    scale, p, q = common_scale(a, b)
    key = a.term, p, b.term, q, dtype
    is_kept = a.term.is_kept and b.term.is_kept
    term = _remembered(batch, site, key, is_kept, partial(combined, *key))
    return affine(term, scale, a.offset + b.offset) if term else None


def _difference(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
    return _sum(
        batch, site, dtype, a, -b if type(b) is int else Affine(b.term, -b.scale, -b.offset)
    )


def _product(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
    if type(a) is int:
        a, b = b, a
    if type(b) is int:
        return affine(a.term, a.scale * b, a.offset * b)
    corners = a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high
    return affine(Term(a.array(dtype) * b.array(dtype), min(corners), max(corners)))


def _shifted(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
    is_in_range = type(b) is int and 0 <= b < 8 * dtype.itemsize
    return _product(batch, site, dtype, a, 1 << b) if is_in_range else None


def _bounds(value: _Bounded) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value.low, value.high)


def _natural(
    compute: Callable[[Any, Any], Any],
    bounds: Callable[[int, int, int], tuple[int, int] | None],
) -> _Rule:
    """For an affine value and a number, neither negative. `bounds` takes low, high and number."""

    def rule(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
        if type(b) is not int or b < 0 or (a.low < 0 and (a := a.tightened()).low < 0):
            return None
        if (known := bounds(a.low, a.high, b)) is None:
            return None
        key = compute, a.term, a.scale, a.offset, b, dtype
        term = _remembered(
            batch, site, key, a.term.is_kept, lambda: Term(compute(a.array(dtype), b), *known)
        )
        return affine(term) if term else None

    return rule


def _extreme(choose: Callable[[int, int], int], compute: np.ufunc) -> _Rule:
    def rule(batch: Batch, site: Instruction, dtype: DType, a: Any, b: Any) -> _Bounded | None:
        (a_low, a_high), (b_low, b_high) = _bounds(a), _bounds(b)
        if a_high <= b_low or b_high <= a_low:
            chosen: _Bounded = a if (a_high <= b_low) == (choose is min) else b
            return chosen
        values = compute(expanded(a, dtype), expanded(b, dtype))
        return affine(Term(values, choose(a_low, b_low), choose(a_high, b_high)))

    return rule


def _divide(a: Any, b: int) -> Any:
    return a // b if b & b - 1 else a >> b.bit_length() - 1


def _remainder(a: Any, b: int) -> Any:
    return a - a // b * b if b & b - 1 else a & b - 1


def _up_to_top_bit(low: int, high: int, b: int) -> tuple[int, int]:
    return 0, (1 << (high | b).bit_length()) - 1


_QUOTIENT = _natural(_divide, lambda low, high, b: (low // b, high // b) if b else None)
_REMAINDER = _natural(_remainder, lambda low, high, b: (0, min(high, b - 1)) if b else None)
_HALVING = _natural(operator.rshift, lambda low, high, b: (low >> b, high >> b))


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
_TOTAL: dict[type[Operation], tuple[Callable[[Any, Any], Any], _Rule | None]] = {
    arith.AddiOp: (operator.add, _sum),
    musa.PtrAddOp: (operator.add, _sum),
    arith.SubiOp: (operator.sub, _difference),
    arith.MuliOp: (operator.mul, _product),
    arith.AndIOp: (operator.and_, _natural(operator.and_, lambda _, high, b: (0, min(high, b)))),
    arith.OrIOp: (operator.or_, _natural(operator.or_, _up_to_top_bit)),
    arith.XOrIOp: (operator.xor, _natural(operator.xor, _up_to_top_bit)),
}
# These take the width too, and give None for the numbers that they leave to the semantics.
_PARTIAL: dict[type[Operation], tuple[Callable[[int, int, int], int | None], _Rule | None]] = {
    arith.ShLIOp: (_shift_left, _shifted),
    arith.ShRSIOp: (_shift_right, _HALVING),
    arith.ShRUIOp: (_shift_unsigned, _HALVING),
    arith.DivSIOp: (_signed_quotient, _QUOTIENT),
    arith.RemSIOp: (_signed_remainder, _REMAINDER),
    arith.DivUIOp: (partial(_unsigned, operator.floordiv), _QUOTIENT),
    arith.RemUIOp: (partial(_unsigned, operator.mod), _REMAINDER),
    arith.MinSIOp: (lambda _, a, b: min(a, b), _extreme(min, np.minimum)),
    arith.MaxSIOp: (lambda _, a, b: max(a, b), _extreme(max, np.maximum)),
    arith.MinUIOp: (partial(_unsigned, min), None),
    arith.MaxUIOp: (partial(_unsigned, max), None),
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


_SOME_AFFINE = {(Affine, int), (int, Affine), (Affine, Affine)}
_DEFINED = {Affine, int, ndarray}


@shortcut(*CASTS)
def _cast(instruction: Instruction, dtypes: DTypes, general: Step) -> Step:
    (source,), (result,) = instruction.operands, instruction.results
    dtype, op = dtypes[result], instruction.op
    if dtype is None:
        return general
    bits, old_bits = width_of(op.results[0].type), width_of(op.operands[0].type)
    if bits != 8 * dtype.itemsize:
        return general
    is_unsigned, half = isinstance(op, ZERO_EXTENSIONS), 1 << bits - 1
    least, old_mask = 0 if is_unsigned else -half, (1 << old_bits) - 1
    # What is widened this far is nearly always an index.
    measures = bits == 64 and 1 < old_bits < bits

    def step(context: Any, registers: list[Value]) -> None:
        value = registers[source]
        if type(value) is int:
            if not least <= value < half:
                value = ((value & old_mask if is_unsigned else value) + half) % (2 * half) - half
        elif type(value) is bool:
            value = int(value) if is_unsigned else -value
        else:
            if measures and type(value) is ndarray:
                value = Affine(Term(value, 0, 0).tighten())
            if type(value) is not Affine or value.low < least or value.high >= half:
                general(context, registers)
                return
            if value.low == value.high:
                value = value.low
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
    (a_low, a_high), (b_low, b_high) = _bounds(a), _bounds(b)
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
            not is_unsigned or min(_bounds(a)[0], _bounds(b)[0]) >= 0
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
        elif type(index) is Affine and index.low >= 0 and index.high < extent:
            return
        general(context, registers)

    return step
