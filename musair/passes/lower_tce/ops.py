"""What each op of `tce` becomes. Its values have been converted by the time it is lowered."""

from collections.abc import Mapping, Sequence
from functools import singledispatch
from typing import Any

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import IRDLOperation

from musair.dialects import musa, ref, tce
from musair.dialects.common.matrix_rules import element_of
from musair.dialects.musa import Major
from musair.passes.lower_tce import memory
from musair.passes.lower_tce.types import SQMMA_DESCRIPTOR
from musair.rewrite.builder import Builder
from musair.upstream import vector

_ACCUMULATOR_BITS = 32
# A C++ fragment is an array, so it is aligned only as its elements are.
_ACCUMULATOR_ALIGNMENT = _ACCUMULATOR_BITS // 8

Results = Sequence[SSAValue]
Types = Mapping[str, Any]
"""The types that an op's operands and results had before their conversion, by name."""


def types_of(op: IRDLOperation) -> Types:
    definition = op.get_irdl_definition()
    values = {name: getattr(op, name) for name, _ in (*definition.operands, *definition.results)}
    return {name: value.type for name, value in values.items() if value is not None}


@singledispatch
def lower(op: Operation, types: Types, code: Builder) -> Results:
    """Inserts the ops that stand for `op`, and gives the values that stand for its results."""
    raise NotImplementedError(op.name)


@lower.register
def _same_value(
    op: tce.WmmaToVectorOp | tce.WmmaFromVectorOp | tce.AccumulatorAtOp | tce.ConvDescOp,
    types: Types,
    code: Builder,
) -> Results:
    return [op.operands[0]]


@lower.register
def _wmma_fill(op: tce.WmmaFillOp, types: Types, code: Builder) -> Results:
    return [code.pure(vector.BroadcastOp(op.value, types["result"].vector_type))]


@lower.register
def _wmma_load(op: tce.WmmaLoadOp, types: Types, code: Builder) -> Results:
    fragment: tce.FragmentType = types["result"]
    if op.major is None:
        row_major, bits = fragment.k_major, element_of(fragment.element).bits
    else:
        row_major, bits = op.major.data is Major.ROW, _ACCUMULATOR_BITS
    matrix = memory.Matrix(op.pointer, op.ldm, row_major, fragment.layout, bits)
    return [memory.load(code, matrix, fragment.vector_type)]


@lower.register
def _wmma_mma(op: tce.WmmaMmaOp, types: Types, code: Builder) -> Results:
    a, b, c = types["a"], types["b"], types["c"]
    fragments = ref.Fragment(op.a, a.element, a.layout), ref.Fragment(op.b, b.element, b.layout)
    return code.insert(ref.MmaOp(*fragments, op.c, c.layout)).results


def _read(code: Builder, accumulator: SSAValue, type: VectorType) -> SSAValue:
    return code.insert(ref.LoadOp(accumulator, type, align=_ACCUMULATOR_ALIGNMENT)).result


def _write(code: Builder, accumulator: SSAValue, elements: SSAValue) -> Results:
    return code.insert(ref.StoreOp(elements, accumulator, align=_ACCUMULATOR_ALIGNMENT)).results


@lower.register
def _store(op: tce.WmmaStoreOp | tce.StoreOp, types: Types, code: Builder) -> Results:
    if isinstance(op, tce.StoreOp):
        stored = types["accumulator"]
        elements = _read(code, op.accumulator, stored.vector_type)
    else:
        stored, elements = types["fragment"], op.fragment
    row_major = op.major.data is Major.ROW
    matrix = memory.Matrix(op.pointer, op.ldm, row_major, stored.layout, _ACCUMULATOR_BITS)
    memory.store(code, matrix, elements)
    return []


@lower.register
def _accumulator(op: tce.AccumulatorOp, types: Types, code: Builder) -> Results:
    type: tce.AccumulatorType = types["result"]
    label, count = op.result.name_hint or "accumulator", type.layout.elements
    storage = ref.AllocOp(label, musa.Space.LOCAL, count, type.element, align=16)
    return code.insert(storage).results


@lower.register
def _fill(op: tce.FillOp, types: Types, code: Builder) -> Results:
    elements = code.pure(vector.BroadcastOp(op.value, types["accumulator"].vector_type))
    return _write(code, op.accumulator, elements)


@lower.register
def _read_elements(op: tce.ReadOp, types: Types, code: Builder) -> Results:
    return [_read(code, op.accumulator, op.result.type)]


@lower.register
def _write_elements(op: tce.WriteOp, types: Types, code: Builder) -> Results:
    return _write(code, op.accumulator, op.elements)


@lower.register
def _commit(op: tce.CommitOp, types: Types, code: Builder) -> Results:
    return code.insert(ref.CommitOp(ref.Queue.MULTIPLIES)).results


@lower.register
def _wait(op: tce.WaitOp, types: Types, code: Builder) -> Results:
    pending = None if op.pending is None else op.pending.value.data
    return code.insert(ref.DrainOp(ref.Queue.MULTIPLIES, pending)).results


@lower.register
def _sqmma_descriptor(op: tce.SqmmaDescOp, types: Types, code: Builder) -> Results:
    return [code.pure(musa.PackOp(op.operands, SQMMA_DESCRIPTOR))]


def _shared_operand(
    code: Builder, descriptor: SSAValue, type: tce.DescriptorType, major: Major
) -> ref.SharedOperand:
    if isinstance(pack := descriptor.owner, musa.PackOp):
        start, stride, granularity = pack.members
    else:
        start, stride, granularity = (code.once(musa.ExtractOp, descriptor, (i,)) for i in range(3))
    return ref.SharedOperand(start, type.element, major, stride, granularity)


def _accumulation(op: tce.SqmmaMmaOp | tce.ConvMmaOp, types: Types) -> ref.Accumulation:
    type: tce.AccumulatorType = types["accumulator"]
    return ref.Accumulation(
        op.accumulator,
        op.accumulator if op.source is None else op.source,
        type.layout,
        type.shape.k,
        op.accumulate,
        negate=(op.negate_a is None) != (op.negate_b is None),
    )


@lower.register
def _sqmma(op: tce.SqmmaMmaOp, types: Types, code: Builder) -> Results:
    a = _shared_operand(code, op.a, types["a"], op.a_major.data)
    b = _shared_operand(code, op.b, types["b"], op.b_major.data)
    return code.insert(ref.MmaAsyncOp(a, b, _accumulation(op, types))).results


@lower.register
def _conv(op: tce.ConvMmaOp, types: Types, code: Builder) -> Results:
    a, b = (op.a, types["a"].element), (op.b, types["b"].element)
    return code.insert(ref.ConvAsyncOp(a, b, op.params, _accumulation(op, types))).results
