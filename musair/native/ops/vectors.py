"""Vectors and aggregates. NumPy moves the elements' numbers about, which gives a shuffle."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from math import prod

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Attribute, Operation

from musair.analysis.combiners import FLOAT_COMBINERS, INTEGER_COMBINERS
from musair.dialects import musa
from musair.dialects.musa.data_layout import member_at
from musair.flat.control_flow import Instruction
from musair.flat.operands import combining_kind, integers_in
from musair.native.llvm import I8, I64, Function, Type, Value
from musair.native.ops.floats import exactly, fused_multiply_add
from musair.native.ops.integers import FUNCTIONS
from musair.native.ops.table import PRECONDITIONS, writes
from musair.native.representation import (
    byte_size,
    code_type,
    element_of,
    from_code,
    is_integer,
    load,
    memory_type,
    result_type,
    shape_of,
    store,
    to_code,
    to_memory,
)
from musair.runtime.arrays import Array
from musair.upstream import vector as vector_ops


def _numbers(type: Attribute) -> Array:
    return np.arange(prod(shape_of(type))).reshape(shape_of(type))


def _operand_numbers(instruction: Instruction, index: int = 0) -> Array:
    return _numbers(instruction.op.operands[index].type)


def _taken(value: Value, numbers: Array, type: Type | None = None) -> Value:
    """The elements with these numbers; as a scalar if `type` is one."""
    if type is not None and not type.length:
        return value.element(numbers.item())
    return value.spread(1).shuffle(np.ravel(numbers).tolist())


def placed(whole: Value, numbers: Sequence[int] | Array, part: Value) -> Value:
    """`whole`, with the elements that have these numbers replaced by those of `part`."""
    places, length = np.ravel(numbers), whole.type.length
    if len(places) == 1:
        return whole.replace(places.item(), part.element(0))
    source, order = np.zeros(length, int), np.arange(length)
    source[places], order[places] = np.arange(len(places)), length + places
    return whole.shuffle(order.tolist(), _taken(part, source))


def _slices(offsets: Sequence[int], sizes: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(start, start + size) for start, size in zip(offsets, sizes, strict=True))


_MOVES: dict[type[Operation], Callable[[Instruction, Array], Array]] = {
    vector_ops.ShapeCastOp: lambda instruction, numbers: numbers,
    vector_ops.BroadcastOp: lambda instruction, numbers: np.broadcast_to(
        numbers, shape_of(instruction.op.results[0].type)
    ),
    vector_ops.TransposeOp: lambda instruction, numbers: numbers.transpose(
        integers_in(instruction, "permutation")
    ),
    vector_ops.ExtractStridedSliceOp: lambda instruction, numbers: numbers[
        _slices(integers_in(instruction, "offsets"), integers_in(instruction, "sizes"))
    ],
}


@writes(*_MOVES)
def _move(instruction: Instruction, value: Value) -> Value:
    return _taken(value, _MOVES[instruction.op_class](instruction, _operand_numbers(instruction)))


@writes(vector_ops.InsertStridedSliceOp)
def _insert_slice(instruction: Instruction, part: Value, whole: Value) -> Value:
    offsets, shape = integers_in(instruction, "offsets"), shape_of(instruction.op.operands[0].type)
    sizes = [1] * (len(offsets) - len(shape)) + list(shape)
    return placed(whole, _operand_numbers(instruction, 1)[_slices(offsets, sizes)], part)


@writes(vector_ops.ShuffleOp)
def _shuffle(instruction: Instruction, first: Value, second: Value) -> Value:
    sides = [np.atleast_1d(_operand_numbers(instruction, index)) for index in (0, 1)]
    length = max(side.size for side in sides)
    order = np.concatenate([sides[0], sides[1] + length])[
        np.maximum(integers_in(instruction, "mask"), 0)
    ]
    a, b = (_taken(each, np.arange(length) % each.type.length) for each in (first, second))
    return a.shuffle(order.ravel().tolist(), b)


@writes(vector_ops.FromElementsOp)
def _from_elements(instruction: Instruction, *elements: Value) -> Value:
    vector = elements[0].code.zeros(result_type(instruction))
    for index, element in enumerate(elements):
        vector = vector.replace(index, element)
    return vector


def _repacked(codes: Value, type: Type) -> Value:
    """What LLVM's bitcast should give, but miscompiles for elements that are no whole bytes."""
    width, starts = codes.type.bits, np.arange(type.length) * type.bits
    wide, firsts, lasts = codes.resize(I64), starts // width, (starts + type.bits - 1) // width
    result = codes.code.zeros(I64.times(type.length))
    for count in range(max(lasts - firsts) + 1):
        sources = np.minimum(firsts + count, lasts)
        down, up = (np.maximum(sign * (starts - sources * width), 0).tolist() for sign in (1, -1))
        part = wide.shuffle(sources.tolist()) >> codes.code.vector(I64, down)
        result |= part << codes.code.vector(I64, up)
    return result.resize(type)


@writes(vector_ops.BitcastOp)
def _bitcast(instruction: Instruction, value: Value) -> Value:
    codes, type = to_code(value, instruction.op.operands[0].type), instruction.op.results[0].type
    wanted = code_type(type)
    has_padding = any(memory_type(each) != each for each in (codes.type, wanted))
    return from_code(_repacked(codes, wanted) if has_padding else codes.bitcast(wanted), type)


def _position(
    instruction: Instruction, dynamic: Sequence[Value]
) -> Iterator[tuple[Value | int, int, int]]:
    """Each index of an extract or an insert, with the extent and the stride of its axis."""
    shape, values = shape_of(instruction.op.operands[-1 - len(dynamic)].type), iter(dynamic)
    for axis, entry in enumerate(integers_in(instruction, "static_position")):
        index = next(values) if entry == DYNAMIC_INDEX else max(entry, 0)
        yield index, shape[axis], prod(shape[axis + 1 :])


def _is_inside(instruction: Instruction, dynamic: Sequence[Value]) -> Value | None:
    tests = [
        i.below(extent) for i, extent, _ in _position(instruction, dynamic) if isinstance(i, Value)
    ]
    return reduce(Value.__and__, tests) if tests else None


PRECONDITIONS[vector_ops.ExtractOp] = lambda instruction, vector, *dynamic: _is_inside(
    instruction, dynamic
)
PRECONDITIONS[vector_ops.InsertOp] = lambda instruction, part, whole, *dynamic: _is_inside(
    instruction, dynamic
)


def _in_memory(
    instruction: Instruction, vector: Value, dynamic: Sequence[Value]
) -> tuple[Value, Value]:
    """A copy of the vector, and the place in it that the position names."""
    place = copy = Function.of(vector).stack(byte_size(vector.type))
    store(copy, vector)
    for index, _, stride in _position(instruction, dynamic):
        place = place.at(index * (stride * byte_size(vector.type.times(0))))
    return copy, place


def _static_part(instruction: Instruction, operand: int) -> Array:
    index = tuple(integers_in(instruction, "static_position"))
    return np.asarray(_operand_numbers(instruction, operand)[index])


@writes(vector_ops.ExtractOp)
def _extract(instruction: Instruction, vector: Value, *dynamic: Value) -> Value:
    if dynamic:
        return load(_in_memory(instruction, vector, dynamic)[1], result_type(instruction))
    return _taken(vector, _static_part(instruction, 0), result_type(instruction))


@writes(vector_ops.InsertOp)
def _insert(instruction: Instruction, part: Value, whole: Value, *dynamic: Value) -> Value:
    if not dynamic:
        return placed(whole, _static_part(instruction, 1), part)
    copy, place = _in_memory(instruction, whole, dynamic)
    store(place, part)
    return load(copy, whole.type)


def _combiner(instruction: Instruction, kind: str | None = None) -> Callable[[Value, Value], Value]:
    """The scalar op that a combining kind stands for."""
    kind = kind or combining_kind(instruction)
    if is_integer(type := element_of(instruction.op.results[0].type)):
        return FUNCTIONS[INTEGER_COMBINERS[kind]]
    return partial(exactly, FLOAT_COMBINERS[kind], type)


@writes(vector_ops.ReductionOp, vector_ops.MultiReductionOp)
def _reduction(instruction: Instruction, vector: Value, *start: Value) -> Value:
    is_whole, type = instruction.op_class is vector_ops.ReductionOp, result_type(instruction)
    axes = [0] if is_whole else sorted(integers_in(instruction, "reduction_dims"))
    numbers = np.moveaxis(np.atleast_1d(_operand_numbers(instruction)), axes, range(len(axes)))
    parts = [_taken(vector, row, type) for row in numbers.reshape(-1, type.length or 1)]
    return reduce(_combiner(instruction), [*start, *parts])


@writes(vector_ops.OuterProductOp)
def _outer_product(
    instruction: Instruction, left: Value, right: Value, *accumulator: Value
) -> Value:
    rows, columns = np.indices((left.type.length, right.type.length or 1))
    factors = _taken(left, rows), _taken(right, columns)
    is_float = not is_integer(element_of(instruction.op.results[0].type))
    if accumulator and is_float and combining_kind(instruction) == "add":
        return fused_multiply_add(instruction, *factors, *accumulator)
    product = _combiner(instruction, "mul")(*factors)
    return _combiner(instruction)(product, *accumulator) if accumulator else product


def _with_member(aggregate: Value, offset: int, member: Value) -> Value:
    size = byte_size(member.type)
    data = to_memory(member).bitcast(I8.times(size))
    return placed(aggregate, range(offset, offset + size), data)


@writes(musa.PackOp)
def _pack(instruction: Instruction, *members: Value) -> Value:
    aggregate = members[0].code.zeros(result_type(instruction))
    for index, member in enumerate(members):
        aggregate = _with_member(
            aggregate, member_at(instruction.op.results[0].type, [index])[1], member
        )
    return aggregate


def member_offset(instruction: Instruction, aggregate: Attribute) -> int:
    return member_at(aggregate, integers_in(instruction, "position"))[1]


@writes(musa.ExtractOp)
def _extract_member(instruction: Instruction, aggregate: Value) -> Value:
    offset, type = (
        member_offset(instruction, instruction.op.operands[0].type),
        result_type(instruction),
    )
    data = aggregate.shuffle(range(offset, offset + byte_size(type)))
    return data.bitcast(memory_type(type)).resize(type)


@writes(musa.InsertOp)
def _insert_member(instruction: Instruction, member: Value, aggregate: Value) -> Value:
    return _with_member(
        aggregate, member_offset(instruction, instruction.op.results[0].type), member
    )
