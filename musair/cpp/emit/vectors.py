"""The ops that rearrange and combine the elements of vectors. C++ holds every vector flat."""

from collections.abc import Sequence
from math import prod
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerType, VectorType
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import SSAValue
from xdsl.utils.type import get_element_type_or_self

from musair.analysis.combiners import combiner
from musair.analysis.views import INTEGERS, row_major
from musair.cpp.emit.arithmetic import apply, bit_cast
from musair.cpp.emit.expressions import Term, dot, total, walk
from musair.cpp.emit.numbers import Number, bits_of, converted, is_integer, number_type
from musair.cpp.emit.writer import EACH, Writer, count_of, rule, shape_of
from musair.upstream import vector


def _strides(value: SSAValue) -> list[Term]:
    return list(row_major(shape_of(value), INTEGERS))


def _select_elements(
    w: Writer, result: SSAValue, source: SSAValue, strides: Sequence[Term], offset: Term = 0
) -> None:
    """`strides` are those of the source, along each dimension of the result."""
    element = w.number(source, total((walk(EACH, shape_of(result), strides), offset)))
    if element.known is None:
        w.nest(result, element.text)
    else:
        # A literal need not have the C++ type of its value, so its users must know it for one.
        w.uniform(result, element, is_literal=True)


def _replace_elements(
    w: Writer, result: SSAValue, whole: SSAValue, part: SSAValue, offset: Term
) -> None:
    """`part` lies along the last dimensions."""
    shape, strides = shape_of(part), _strides(whole)
    index = total((walk(EACH, shape, strides[len(strides) - len(shape) :]), offset))
    statement = f"{w.define(result, w[whole])}.x[{index}] = {w.number(part)}"
    if isinstance(part.type, VectorType):
        w.each(count_of(part), statement)
    else:
        w.line(f"{statement};")


def _combined(kind: vector.CombiningKindAttr, left: Number, right: Number) -> str:
    return apply(combiner(kind.data, left.type), left.type, left, right)


@rule(vector.BroadcastOp)
def _broadcast(w: Writer, op: vector.BroadcastOp) -> None:
    shape = shape_of(op.source)
    if prod(shape) == 1:
        w.uniform(op.vector, w.number(op.source, 0))
        return
    strides = [s if size > 1 else 0 for size, s in zip(shape, _strides(op.source), strict=True)]
    added: list[Term] = [0] * (len(shape_of(op.vector)) - len(shape))
    _select_elements(w, op.vector, op.source, added + strides)


@rule(vector.ShapeCastOp)
def _shape_cast(w: Writer, op: vector.ShapeCastOp) -> None:
    w.alias(op.result, op.source)


@rule(vector.StepOp)
def _step(w: Writer, op: vector.StepOp) -> None:
    w.compute(op.result, EACH)


@rule(vector.CreateMaskOp)
def _create_mask(w: Writer, op: vector.CreateMaskOp) -> None:
    shape = shape_of(op.mask_vector) or (1,)
    inside = []
    for axis, size in enumerate(op.operands):
        along = [1 if other == axis else 0 for other in range(len(shape))]
        inside.append(f"{walk(EACH, shape, along)} < {w[size]}")
    w.compute(op.mask_vector, " && ".join(inside))


@rule(vector.TransposeOp)
def _transpose(w: Writer, op: vector.TransposeOp) -> None:
    strides = _strides(op.vector)
    _select_elements(w, op.result, op.vector, [strides[i] for i in op.permutation.get_values()])


def _position(w: Writer, op: vector.ExtractOp | vector.InsertOp, whole: SSAValue) -> Term:
    # -1 gives poison, so any position will do.
    static = [0 if entry == -1 else entry for entry in op.static_position.get_values()]
    position = get_dynamic_index_list(static, op.dynamic_position, DYNAMIC_INDEX)
    return dot(w.terms(position), _strides(whole))


@rule(vector.ExtractOp)
def _extract(w: Writer, op: vector.ExtractOp) -> None:
    strides = _strides(op.result)
    _select_elements(w, op.result, op.vector, strides, _position(w, op, op.vector))


@rule(vector.InsertOp)
def _insert(w: Writer, op: vector.InsertOp) -> None:
    _replace_elements(w, op.result, op.dest, op.source, _position(w, op, op.dest))


def _offset(op: Any, whole: SSAValue) -> Term:
    return dot([offset.value.data for offset in op.offsets], _strides(whole))


@rule(vector.ExtractStridedSliceOp)
def _extract_slice(w: Writer, op: vector.ExtractStridedSliceOp) -> None:
    _select_elements(w, op.result, op.source, _strides(op.source), _offset(op, op.source))


@rule(vector.InsertStridedSliceOp)
def _insert_slice(w: Writer, op: vector.InsertStridedSliceOp) -> None:
    _replace_elements(w, op.result, op.dest, op.source, _offset(op, op.dest))


@rule(vector.FromElementsOp)
def _from_elements(w: Writer, op: vector.FromElementsOp) -> None:
    w.define(op.dest, f"{{{{{w.listed(op.elements)}}}}}")


@rule(vector.ToElementsOp)
def _to_elements(w: Writer, op: vector.ToElementsOp) -> None:
    for index, element in enumerate(op.elements):
        if element.uses:
            w.define(element, w.number(op.source, index).text)


@rule(vector.ShuffleOp)
def _shuffle(w: Writer, op: vector.ShuffleOp) -> None:
    row, first_rows = prod(shape_of(op.result)[1:]), (*shape_of(op.v1), 1)[0]
    elements = [
        # -1 leaves a row undefined, so any will do.
        w.number(op.v1, max(chosen, 0) * row + column)
        if chosen < first_rows
        else w.number(op.v2, (chosen - first_rows) * row + column)
        for chosen in op.mask.get_values()
        for column in range(row)
    ]
    w.define(op.result, f"{{{{{', '.join(map(str, elements))}}}}}")


@rule(vector.BitcastOp)
def _bitcast(w: Writer, op: vector.BitcastOp) -> None:
    source, type = (get_element_type_or_self(each.type) for each in (op.source, op.result))
    if {bits_of(source), bits_of(type)} <= {8, 16, 32, 64}:
        w.define(op.result, f"musair::bit_cast<{w.unit.type(op.result.type)}>({w[op.source]})")
        return
    # Elements of other widths have padding in C++, and none for a bitcast.
    old, new = IntegerType(bits_of(source)), IntegerType(bits_of(type))
    held = f"musair::Vector<{number_type(old)}, {count_of(op.source)}>"
    words = w.temporary(held, f"musair::bit_cast<{held}>({w[op.source]})", "words")
    place = f"{EACH} * {new.bitwidth}ll, {new.bitwidth}"
    code = converted(f"musair::bits_at<{old.bitwidth}>({words}, {place})", new)
    w.compute(op.result, bit_cast(Number(f"{number_type(new)}({code})", new), type))


@rule(vector.ReductionOp)
def _reduction(w: Writer, op: vector.ReductionOp) -> None:
    first = w.number(op.vector, 0).text if op.acc is None else w[op.acc]
    name, skipped = w.define(op.dest, first), 1 if op.acc is None else 0
    following = w.number(op.vector, total((EACH, skipped)))
    if count := count_of(op.vector) - skipped:
        w.each(count, f"{name} = {_combined(op.kind, w.number(op.dest), following)}")


@rule(vector.MultiReductionOp)
def _multi_reduction(w: Writer, op: vector.MultiReductionOp) -> None:
    shape, reduced, kept = shape_of(op.source), op.reduction_dims.get_values(), _strides(op.dest)
    strides = [0 if axis in reduced else kept.pop(0) for axis in range(len(shape))]
    w.define(op.dest, w[op.acc])
    partial = w.number(op.dest, walk(EACH, shape, strides))
    w.each(prod(shape), f"{partial} = {_combined(op.kind, partial, w.number(op.source))}")


@rule(vector.OuterProductOp)
def _outer_product(w: Writer, op: vector.OuterProductOp) -> None:
    shape = (*shape_of(op.result), 1)[:2]
    left, right = (
        w.number(op.lhs, walk(EACH, shape, (1, 0))),
        w.number(op.rhs, f"{EACH} % {shape[1]}"),
    )
    type = left.type
    expression = apply(combiner("mul", type), type, left, right)
    if op.acc is not None and op.kind.data.value == "add" and not is_integer(type):
        expression = apply(vector.FMAOp, type, left, right, w.number(op.acc))
    elif op.acc is not None:
        expression = _combined(op.kind, w.number(op.acc), Number(f"({expression})", type))
    w.compute(op.result, expression)
