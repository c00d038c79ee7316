"""The `vector` ops that the last level keeps."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import itemgetter
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX

from musair.analysis.combiners import FLOAT_COMBINERS, INTEGER_COMBINERS
from musair.diagnostics import FaultKind
from musair.flat.control_flow import Instruction
from musair.flat.operands import combining_kind, integers_in
from musair.interpreter.context import Context
from musair.interpreter.semantics.elementwise import Function, elementwise
from musair.interpreter.semantics.floats import exact_function
from musair.interpreter.semantics.integers import integer_function
from musair.interpreter.semantics.rounding import fused_multiply_add
from musair.interpreter.semantics.table import Run, semantics
from musair.interpreter.values import (
    Value,
    first_lane,
    from_items,
    mask_of,
    plain,
    rearrange,
    spoiled,
    spread,
    to_items,
    undefined_among,
)
from musair.runtime.arrays import Array
from musair.runtime.formats import Format, operand_format, result_format
from musair.upstream import vector as vector_ops


def _moving(function: Callable[..., Array]) -> Run:
    return lambda context, *operands: rearrange(function, *operands)


def widest(*arrays: Array) -> int:
    return int(max(array.shape[-1] for array in arrays))


def replaced(destination: Array, index: Any, source: Array) -> Array:
    result = spread(destination, widest(source, destination)).copy()
    result[index] = source
    return result


@semantics(vector_ops.BroadcastOp)
def _broadcast(instruction: Instruction) -> Run:
    shape = result_format(instruction).shape
    return _moving(lambda values: np.broadcast_to(values, (*shape, values.shape[-1])))


@semantics(vector_ops.ShapeCastOp)
def _shape_cast(instruction: Instruction) -> Run:
    shape = result_format(instruction).shape
    return _moving(lambda values: values.reshape(*shape, values.shape[-1]))


@semantics(vector_ops.TransposeOp)
def _transpose(instruction: Instruction) -> Run:
    order = integers_in(instruction, "permutation")
    return _moving(lambda values: values.transpose(*order, len(order)))


def _repacked(source: Format, format: Format, values: Array) -> Array:
    """The bits of the elements follow each other with no padding, the lowest first."""
    lanes = values.shape[-1]
    old, new = (np.arange(each.code_bits, dtype=np.uint64)[:, None] for each in (source, format))
    bits = (source.encode(values).reshape(-1, 1, lanes) >> old) & 1
    codes = np.bitwise_or.reduce(bits.reshape(-1, len(new), lanes) << new, axis=1)
    return format.decode(codes.reshape(*format.shape, lanes))


@semantics(vector_ops.BitcastOp)
def _bitcast(instruction: Instruction) -> Run:
    source, format = operand_format(instruction), result_format(instruction)
    if any(each.code_bits != 8 * each.dtype.itemsize for each in (source, format)):
        return _moving(partial(_repacked, source, format))
    return _moving(lambda values: from_items(to_items(values), format))


@semantics(vector_ops.StepOp)
def _indices(instruction: Instruction) -> Run:
    indices = np.arange(result_format(instruction).shape[0])[:, None]
    return lambda context: indices


@semantics(vector_ops.FromElementsOp)
def _from_elements(instruction: Instruction) -> Run:
    shape = result_format(instruction).shape
    return _moving(lambda *each: np.stack(np.broadcast_arrays(*each)).reshape(*shape, -1))


@semantics(vector_ops.ShuffleOp)
def _shuffle(instruction: Instruction) -> Run:
    # An entry of -1 may take any element.
    order = np.maximum(integers_in(instruction, "mask"), 0)

    def shuffle(*sides: Array) -> Array:
        lanes = widest(*sides)
        return np.concatenate([spread(np.atleast_2d(side), lanes) for side in sides])[order]

    return _moving(shuffle)


@semantics(vector_ops.ExtractStridedSliceOp)
def _extract_slice(instruction: Instruction) -> Run:
    ranges = zip(
        integers_in(instruction, "offsets"), integers_in(instruction, "sizes"), strict=True
    )
    return _moving(itemgetter(tuple(slice(start, start + size) for start, size in ranges)))


@semantics(vector_ops.InsertStridedSliceOp)
def _insert_slice(instruction: Instruction) -> Run:
    offsets, shape = integers_in(instruction, "offsets"), operand_format(instruction).shape
    sizes = [1] * (len(offsets) - len(shape)) + list(shape)
    index = tuple(slice(start, start + size) for start, size in zip(offsets, sizes, strict=True))
    return _moving(lambda source, destination: replaced(destination, index, source))


def _position(
    context: Context, static: Sequence[int], dynamic: Sequence[Value], shape: Sequence[int]
) -> tuple[list[Any], int]:
    """An index into a vector's leading axes, and over how many lanes it differs."""
    values = iter(dynamic)
    index: list[Any] = []
    for entry, extent in zip(static, shape, strict=False):
        if entry != DYNAMIC_INDEX:
            index.append(entry)
            continue
        place = context.defined(next(values), "as a position in a vector")
        if (is_outside := (place < 0) | (place >= extent)).any():
            lane = first_lane(is_outside)
            message = f"position {place[lane]} is outside a vector's extent of {extent}"
            raise context.fault(FaultKind.OUT_OF_BOUNDS, message, lane)
        index.append(int(place[0]) if len(place) == 1 else place)
    return index, max(np.size(entry) for entry in [0, *index])


@semantics(vector_ops.ExtractOp)
def _extract(instruction: Instruction) -> Run:
    static, shape = integers_in(instruction, "static_position"), operand_format(instruction).shape
    if DYNAMIC_INDEX not in static:
        return _moving(itemgetter(tuple(static)))

    def run(context: Context, vector: Value, *dynamic: Value) -> Value:
        index, lanes = _position(context, static, dynamic, shape)
        if lanes == 1:
            return rearrange(itemgetter(tuple(index)), vector)
        # NumPy puts the axis of the lanes first when it indexes with arrays.
        at = (np.arange(lanes), *index)
        return rearrange(
            lambda v: np.moveaxis(np.moveaxis(spread(v, lanes), -1, 0)[at], 0, -1), vector
        )

    return run


@semantics(vector_ops.InsertOp)
def _insert(instruction: Instruction) -> Run:
    static, shape = integers_in(instruction, "static_position"), result_format(instruction).shape

    def run(context: Context, source: Value, destination: Value, *dynamic: Value) -> Value:
        index, lanes = _position(context, static, dynamic, shape)

        def insert(part: Array, whole: Array) -> Array:
            if lanes == 1:
                return replaced(whole, tuple(index), part)
            result = spread(whole, lanes).copy()
            np.moveaxis(result, -1, 0)[(np.arange(lanes), *index)] = np.moveaxis(part, -1, 0)
            return result

        return rearrange(insert, source, destination)

    return run


def _combiner(instruction: Instruction, kind: str | None = None) -> Function:
    """The scalar op that a combining kind stands for."""
    kind = kind or combining_kind(instruction)
    format = result_format(instruction)
    if format.dtype.kind in "bi":
        return integer_function(INTEGER_COMBINERS[kind], format)
    return exact_function(FLOAT_COMBINERS[kind], format)


@semantics(vector_ops.ReductionOp, vector_ops.MultiReductionOp)
def _reduction(instruction: Instruction) -> Run:
    """Combines in index order, starting from the accumulator."""
    combine, shape = _combiner(instruction), result_format(instruction).shape
    axes = (
        [0]
        if instruction.op_class is vector_ops.ReductionOp
        else sorted(integers_in(instruction, "reduction_dims"))
    )

    def reduce_with(function: Function, vector: Array, *start: Array) -> Array:
        parts = np.moveaxis(vector, axes, range(len(axes))).reshape(-1, *shape, vector.shape[-1])
        return reduce(function, [*start, *parts])

    def run(context: Context, *operands: Value) -> Value:
        result = reduce_with(combine, *map(plain, operands))
        if not undefined_among(operands):
            return result
        masks = (mask_of(operand) != 0 for operand in operands)
        return spoiled(result, reduce_with(np.logical_or, *masks), operands)

    return run


@semantics(vector_ops.OuterProductOp)
def _outer_product(instruction: Instruction) -> Run:
    multiply, combine = (
        elementwise(_combiner(instruction, "mul")),
        elementwise(_combiner(instruction)),
    )
    format, is_matrix = result_format(instruction), bool(operand_format(instruction, 1).shape)
    fuse = elementwise(partial(fused_multiply_add, format))
    is_fused = combining_kind(instruction) == "add" and format.dtype.kind not in "biu"

    def run(context: Context, left: Value, right: Value, *accumulator: Value) -> Value:
        column = rearrange(lambda values: values[:, None], left) if is_matrix else left
        if accumulator and is_fused:
            return fuse(context, column, right, *accumulator)
        product = multiply(context, column, right)
        return combine(context, product, *accumulator) if accumulator else product

    return run
