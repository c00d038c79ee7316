"""xDSL's vector dialect, with effects, stricter checks and the ops that it lacks."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import vector as _xdsl
from xdsl.dialects.builtin import DYNAMIC_INDEX, I64, IntegerAttr, TensorType, VectorType, i1
from xdsl.dialects.vector import *  # noqa: F403
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import IRDLOperation, ParsePropInAttrDict
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, OpTrait, Pure
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self

from musair.upstream.effects import ReadsMemrefs, WritesMemrefs
from musair.upstream.elementwise import with_element
from musair.upstream.memref import verify_alignment, verify_indices
from musair.upstream.patches.patch import (
    check_also,
    extended,
    mend,
    optional,
    replaces,
    require_types,
)
from musair.upstream.vector_ops import ExtractStridedSliceOp as ExtractStridedSliceOp
from musair.upstream.vector_ops import FromElementsOp as FromElementsOp
from musair.upstream.vector_ops import InsertStridedSliceOp as InsertStridedSliceOp
from musair.upstream.vector_ops import MultiReductionOp as MultiReductionOp
from musair.upstream.vector_ops import OuterProductOp as OuterProductOp
from musair.upstream.vector_ops import ShapeCastOp as ShapeCastOp
from musair.upstream.vector_ops import StepOp as StepOp
from musair.upstream.vector_ops import ToElementsOp as ToElementsOp
from musair.upstream.vector_ops import TransposeOp as TransposeOp
from musair.upstream.vector_ops import type_of, verify_kind
from musair.upstream.vector_print import PunctuationAttr

# As a position, it makes the result poison.
_POISON_INDEX = -1


def _shape(value: SSAValue) -> Sequence[int]:
    return value.type.get_shape() if isinstance(value.type, VectorType) else ()


def _verify_broadcast(op: _xdsl.BroadcastOp) -> None:
    source, result = _shape(op.source), _shape(op.vector)
    aligned = zip(reversed(source), reversed(result), strict=False)
    fits = len(source) <= len(result) and all(a in (1, b) for a, b in aligned)
    given = op.source.type
    element = given.element_type if isinstance(given, VectorType) else given
    if not fits or element != op.vector.type.element_type:
        raise VerifyException(f"cannot broadcast {op.source.type} to {op.vector.type}")


def _verify_position(op: Any, whole: SSAValue, part: SSAValue) -> None:
    position, shape = op.static_position.get_values(), _shape(whole)
    if position.count(DYNAMIC_INDEX) != len(op.dynamic_position):
        raise VerifyException("needs one operand for each dynamic position")
    if len(position) > len(shape) or shape[len(position) :] != _shape(part):
        raise VerifyException(f"{len(position)} indices into {whole.type} do not give {part.type}")
    for index, size in zip(position, shape, strict=False):
        if index not in (DYNAMIC_INDEX, _POISON_INDEX) and not 0 <= index < size:
            raise VerifyException(f"position {index} lies outside {whole.type}")


def _verify_reduction(op: _xdsl.ReductionOp) -> None:
    if len(_shape(op.vector)) > 1:
        raise VerifyException(f"takes a 1-D vector, got {op.vector.type}; use multi_reduction")
    verify_kind(op.kind, op.dest.type)


def _verify_mask_sizes(op: _xdsl.CreateMaskOp) -> None:
    wanted = max(len(_shape(op.mask_vector)), 1)
    if len(op.operands) != wanted:
        raise VerifyException(f"{op.mask_vector.type} takes {wanted} sizes, got {len(op.operands)}")


def _verify_access(op: _xdsl.LoadOp | _xdsl.StoreOp) -> None:
    verify_indices(op.base, op.indices)
    vector = type_of(op.result if isinstance(op, _xdsl.LoadOp) else op.vector)
    if (element := get_element_type_or_self(op.base.type)) == vector:
        return
    if element != vector.element_type:
        raise VerifyException(f"{op.base.type} holds neither {vector} nor its elements")
    if len(vector.shape) > len(op.indices) and vector.element_count() > 1:
        raise VerifyException(f"{vector} has more dimensions than {op.base.type}")


def _verify_written(op: _xdsl.TransferWriteOp) -> None:
    tensors = [op.source.type] if isinstance(op.source.type, TensorType) else []
    require_types("the results", op.result_types, tensors)


class _ScalesLastDimension(OpTrait):
    def verify(self, op: Operation) -> None:
        source, result = op.operands[0], op.results[0]
        if _shape(source)[:-1] != _shape(result)[:-1]:
            raise VerifyException(
                f"{source.type} and {result.type} may differ in the last size only"
            )


class _KeepsTrailingDimensions(OpTrait):
    def verify(self, op: Operation) -> None:
        source, result = op.operands[0], op.results[0]
        if _shape(source)[1:] != _shape(result)[1:]:
            raise VerifyException(
                f"{source.type} and {result.type} may differ in the first size only"
            )


class _MaskFitsValues(OpTrait):
    def verify(self, op: Operation) -> None:
        mask, values = op.operands[-2:]
        require_types("the mask", [mask.type], [with_element(values.type, i1)])
        require_types("the result", op.result_types, [values.type] * len(op.results))


mend(_xdsl.BroadcastOp, verify=_verify_broadcast)
mend(_xdsl.ExtractOp, verify=lambda op: _verify_position(op, op.vector, op.result))
mend(_xdsl.InsertOp, verify=lambda op: _verify_position(op, op.dest, op.source))
mend(_xdsl.ReductionOp, verify=_verify_reduction, add_traits=(Pure(),))
mend(_xdsl.BitcastOp, add_traits=(Pure(), _ScalesLastDimension()))
mend(_xdsl.ShuffleOp, add_traits=(Pure(), _KeepsTrailingDimensions()))
mend(_xdsl.CreateMaskOp, verify=_verify_mask_sizes, add_traits=(Pure(),))
mend(_xdsl.TransferReadOp, add_traits=(ReadsMemrefs(),))
mend(_xdsl.TransferWriteOp, add_traits=(WritesMemrefs(),))
for _access, _traits in (
    (_xdsl.LoadOp, (MemoryReadEffect(),)),
    (_xdsl.StoreOp, (MemoryWriteEffect(),)),
    (_xdsl.MaskedLoadOp, (MemoryReadEffect(), _MaskFitsValues())),
    (_xdsl.MaskedStoreOp, (MemoryWriteEffect(), _MaskFitsValues())),
):
    _access.get_irdl_definition().options.append(ParsePropInAttrDict())
    mend(
        _access,
        types=dict.fromkeys(("mask", "result", "value_to_store"), VectorType),
        properties={"alignment": optional(IntegerAttr[I64])},
        add_traits=_traits,
    )
mend(_xdsl.LoadOp, verify=_verify_access)
mend(_xdsl.StoreOp, verify=_verify_access)
for _access in (_xdsl.LoadOp, _xdsl.StoreOp, _xdsl.MaskedLoadOp, _xdsl.MaskedStoreOp):
    check_also(_access, verify_alignment)
check_also(_xdsl.TransferWriteOp, _verify_written)


@replaces(_xdsl.ReductionOp, "__init__")
def _construct_reduction(
    op: IRDLOperation,
    vector: SSAValue | Operation,
    kind: _xdsl.CombiningKindAttr,
    acc: SSAValue | Operation | None = None,
    fastmath: Any = None,
) -> None:
    # The original gives the result the type of the vector.
    IRDLOperation.__init__(
        op,
        operands=[vector, acc],
        result_types=[type_of(SSAValue.get(vector)).element_type],
        properties={"kind": kind, "fastmath": fastmath},
    )


DIALECT = extended(
    _xdsl.Vector,
    ExtractStridedSliceOp,
    FromElementsOp,
    InsertStridedSliceOp,
    MultiReductionOp,
    OuterProductOp,
    ShapeCastOp,
    StepOp,
    ToElementsOp,
    TransposeOp,
    attributes=[PunctuationAttr],
)
