"""Folds the index arithmetic that was waiting for a number."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr, VectorType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from musair.analysis.integer_ops import promises_no_overflow
from musair.rewrite.builder import INDEX, Builder
from musair.upstream import arith, vector

_Numbers = NDArray[np.int64]


def _shape(value: SSAValue) -> tuple[int, ...]:
    return value.type.get_shape() if isinstance(value.type, VectorType) else ()


_FOLDS: dict[type[Operation], Callable[..., Any]] = {
    arith.AddiOp: lambda op, a, b: np.add(a, b),
    arith.MuliOp: lambda op, a, b: np.multiply(a, b),
    vector.BroadcastOp: lambda op, a: np.broadcast_to(a, _shape(op.results[0])),
    vector.ShapeCastOp: lambda op, a: np.reshape(a, _shape(op.results[0])),
    vector.TransposeOp: lambda op, a: np.transpose(a, op.permutation.get_values()),
}


def _gives_indices(op: Operation) -> bool:
    if isinstance(type := op.results[0].type, VectorType):
        return type.element_type == INDEX and not type.get_num_scalable_dims()
    return type == INDEX


def _numbers(op: object, known: Mapping[object, _Numbers]) -> _Numbers:
    if not isinstance(op, arith.ConstantOp):
        return known[op]
    if isinstance(op.value, IntegerAttr):
        return np.array(op.value.value.data, np.int64)
    assert isinstance(op.value, DenseIntOrFPElementsAttr)
    return np.array(op.value.get_values(), np.int64).reshape(_shape(op.result))


def _fold(op: Operation, known: Mapping[object, _Numbers]) -> _Numbers | None:
    owners = [operand.owner for operand in op.operands]
    if isinstance(op, arith.IndexCastOp):
        return known.get(owners[0]) if op.input.type == INDEX else None
    if not all(each in known or isinstance(each, arith.ConstantOp) for each in owners):
        return None
    if not _gives_indices(op) or promises_no_overflow(op):
        return None
    return np.asarray(_FOLDS[type(op)](op, *(_numbers(each, known) for each in owners)))


def _constant(code: Builder, numbers: _Numbers, value: SSAValue) -> SSAValue:
    if not isinstance(value.type, VectorType):
        return code.value(int(numbers), value.type)
    elements = DenseIntOrFPElementsAttr.from_list(cast(Any, value.type), numbers.ravel().tolist())
    return code.once(arith.ConstantOp, elements)


def fold_indices(root: Operation, given: Mapping[Operation, int]) -> None:
    """Replaces the `given` ops by constants, and then all indices that constants give.

    A gather or scatter is checked and done much faster if its offsets are constants.
    """
    known: dict[Any, _Numbers] = {}
    for op in root.walk():
        if op in given:
            known[op] = np.array(given[op], np.int64)
        elif type(op) in (*_FOLDS, arith.IndexCastOp) and (found := _fold(op, known)) is not None:
            known[op] = found
    code = Builder(root)
    for code.cursor, numbers in known.items():
        (result,) = code.cursor.results
        if any(use.operation not in known for use in result.uses):
            result.replace_all_uses_with(_constant(code, numbers, result))
    read = dict.fromkeys(operand.owner for op in known for operand in op.operands)
    for op in reversed(known):
        Rewriter.erase_op(op)
    for each in read:
        if isinstance(each, arith.ConstantOp) and not each.result.uses:
            Rewriter.erase_op(each)
