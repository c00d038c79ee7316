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

from musair.upstream.checks import require_types, verify_alignment, verify_indices
from musair.upstream.effects import ReadsMemrefs, WritesMemrefs
from musair.upstream.elementwise import with_element
from musair.upstream.patches.ops import check_also, extended, optional, patch_op
from musair.upstream.patches.patch import replaces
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


patch_op(_xdsl.BroadcastOp, "xDSL does not check the shapes.", verify=_verify_broadcast)
patch_op(
    _xdsl.ExtractOp,
    "xDSL checks only ranks, not sizes or positions.",
    verify=lambda op: _verify_position(op, op.vector, op.result),
)
patch_op(
    _xdsl.InsertOp,
    "xDSL checks only ranks, not sizes or positions.",
    verify=lambda op: _verify_position(op, op.dest, op.source),
)
patch_op(
    _xdsl.ReductionOp,
    "It is pure, and xDSL checks neither the rank nor the kind.",
    verify=_verify_reduction,
    add_traits=(Pure(),),
)
patch_op(
    _xdsl.BitcastOp,
    "It is pure, and may change only the last size.",
    add_traits=(Pure(), _ScalesLastDimension()),
)
patch_op(
    _xdsl.ShuffleOp,
    "It is pure, and may change only the first size.",
    add_traits=(Pure(), _KeepsTrailingDimensions()),
)
patch_op(
    _xdsl.CreateMaskOp,
    "It is pure, and a mask of rank 0 takes one size.",
    verify=_verify_mask_sizes,
    add_traits=(Pure(),),
)
patch_op(_xdsl.TransferReadOp, "xDSL knows no effects.", add_traits=(ReadsMemrefs(),))
patch_op(_xdsl.TransferWriteOp, "xDSL knows no effects.", add_traits=(WritesMemrefs(),))
check_also(_xdsl.TransferWriteOp, "xDSL does not check the result.", _verify_written)
for _access, _vectors, _traits, _verify in (
    (_xdsl.LoadOp, ["result"], [MemoryReadEffect()], _verify_access),
    (_xdsl.StoreOp, [], [MemoryWriteEffect()], _verify_access),
    (_xdsl.MaskedLoadOp, ["mask", "result"], [MemoryReadEffect(), _MaskFitsValues()], None),
    (
        _xdsl.MaskedStoreOp,
        ["mask", "value_to_store"],
        [MemoryWriteEffect(), _MaskFitsValues()],
        None,
    ),
):
    patch_op(
        _access,
        "xDSL knows no effects, lacks `alignment`, and does not take the shapes that MLIR does.",
        types=dict.fromkeys(_vectors, VectorType),
        properties={"alignment": optional(IntegerAttr[I64])},
        options=[ParsePropInAttrDict()],
        verify=_verify,
        add_traits=_traits,
    )
    check_also(_access, "`alignment` must be a power of two.", verify_alignment)


@replaces(_xdsl.ReductionOp, "__init__")
def _construct_reduction(
    op: IRDLOperation,
    vector: SSAValue | Operation,
    kind: _xdsl.CombiningKindAttr,
    acc: SSAValue | Operation | None = None,
    fastmath: Any = None,
) -> None:
    """xDSL gives the result the type of the vector."""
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
