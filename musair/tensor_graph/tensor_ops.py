"""The kinds of op on tensors, and the regions that mark one kernel each."""

from collections.abc import Iterator, Sequence
from typing import TypeGuard

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IntegerType,
    TensorType,
    UnrankedTensorType,
    UnrealizedConversionCastOp,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap
from xdsl.traits import is_side_effect_free

from musair.upstream import tensor
from musair.upstream.arith import ConstantOp
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.linalg import PackOp, UnpackOp
from musair.upstream.linalg.structured import element_type, shape
from musair.upstream.scf import ExecuteRegionOp, IfOp
from musair.upstream.tensor import BitcastOp, GatherOp, GenerateOp, ScatterOp

FUSED = "musa.fused"
"""The attribute of an `scf.execute_region` whose ops become one kernel."""

_RESHAPES = (tensor.CastOp, tensor.CollapseShapeOp, tensor.ExpandShapeOp)
_MOVES = (
    *_RESHAPES,
    *(tensor.EmptyOp, tensor.SplatOp, tensor.FromElementsOp, GenerateOp, BitcastOp),
    *(tensor.ExtractSliceOp, tensor.InsertSliceOp, tensor.InsertOp, tensor.ConcatOp, tensor.PadOp),
    *(GatherOp, ScatterOp, PackOp, UnpackOp),
)


def is_tensor(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType | UnrankedTensorType)


def touches_tensors(op: Operation) -> bool:
    return any(map(is_tensor, (*op.operands, *op.results)))


def stored_type(of: Attribute) -> Attribute:
    """The element type on the device, where integers have no sign."""
    element = element_type(of)
    return IntegerType(element.bitwidth) if isinstance(element, IntegerType) else element


def is_fused(op: object) -> TypeGuard[ExecuteRegionOp]:
    return isinstance(op, ExecuteRegionOp) and FUSED in op.attributes


def is_splat(op: Operation) -> bool:
    value = op.value if isinstance(op, ConstantOp) else None
    return isinstance(value, DenseIntOrFPElementsAttr) and len(value) > 0 and value.is_splat()


def is_reshape(op: object) -> TypeGuard[Operation]:
    """Whether the result holds the bytes of the first operand, in the same order."""
    if isinstance(op, UnrealizedConversionCastOp | BitcastOp):
        types = (*op.operand_types, *op.result_types)
        same = len({(stored_type(each), shape(each)) for each in types}) == 1
        return len(op.operands) == len(op.results) == 1 and same and is_tensor(op.results[0])
    return isinstance(op, _RESHAPES)


def is_elementwise(op: Operation) -> bool:
    """Whether `op` is a scalar op applied to tensors."""
    scalar = op.dialect_name() in ("arith", "math") and not isinstance(op, ConstantOp)
    return scalar and is_tensor(op.results[0])


def is_computed(op: object) -> TypeGuard[Operation]:
    """Whether a kernel can compute any element of the results of `op` from its operands."""
    return isinstance(op, Operation) and (
        isinstance(op, (Structured, *_MOVES))
        or is_splat(op)
        or is_reshape(op)
        or is_elementwise(op)
    )


def enclosing_body(op: Operation) -> Operation | None:
    """The tensor op whose scalar body holds `op`."""
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, Structured | tensor.PadOp | GenerateOp):
        parent = parent.parent_op()
    return parent


def reads_from_memory(op: Operation) -> bool:
    """Whether `op` reads a tensor in a loop of a scalar body. Such a loop loads for itself."""
    if not isinstance(op, tensor.ExtractOp) or (body := enclosing_body(op)) is None:
        return False
    parent = op.parent_op()
    while isinstance(parent, IfOp):
        parent = parent.parent_op()
    return parent is not body


def detached(op: Operation) -> Operation:
    assert op.parent is not None
    return op.parent.detach_op(op)


def is_unused(op: Operation) -> bool:
    """An unused tensor is dead even if computing it would make assertions."""
    if not op.results or any(result.first_use for result in op.results):
        return False
    return is_computed(op) or is_side_effect_free(op)


def maps_of(op: Structured) -> list[AffineMap]:
    return [attribute.data for attribute in op.get_indexing_maps()]


def loops_of(access: AffineMap, operand: SSAValue) -> list[int | None] | None:
    """The loop that walks each dimension, if the map reaches every element through plain loops.

    A dimension of size 1 may have no loop.
    """
    loops: list[int | None] = []
    for index, size in zip(access.results, shape(operand.type), strict=True):
        if isinstance(index, AffineDimExpr) and index.position not in loops:
            loops.append(index.position)
        elif index == AffineConstantExpr(0) and size == 1:
            loops.append(None)
        else:
            return None
    return loops


def projection(count: int, loops: Sequence[int | None]) -> AffineMap:
    """The map of `count` loops for which `loops_of` gives `loops`."""
    results = (AffineExpr.constant(0) if d is None else AffineExpr.dimension(d) for d in loops)
    return AffineMap(count, 0, tuple(results))


def visits_once(access: AffineMap, operand: SSAValue) -> bool:
    """Whether each element is reached by exactly one step of the loops."""
    loops = loops_of(access, operand)
    return loops is not None and len({*loops} - {None}) == access.num_dims


def has_unlike_outputs(op: Structured) -> bool:
    if len(op.outputs) < 2:
        return False
    outputs = list(zip(maps_of(op), op.operands, strict=True))[len(op.inputs) :]
    if len({access for access, _ in outputs}) == 1:
        return False
    return not all(visits_once(*output) for output in outputs)


def is_reduction(op: Operation) -> bool:
    """Whether an element of the result takes a loop to compute, whatever the iterator types say."""
    if not isinstance(op, Structured):
        return isinstance(op, ScatterOp)
    return not visits_once(maps_of(op)[-1], op.operands[-1])


def has_windows(op: Structured) -> bool:
    """Whether some dimension is indexed by several loops, as in a convolution or a pool."""
    return any(len(index.used_dims()) > 1 for access in maps_of(op) for index in access.results)


def is_multiply_add(op: Operation) -> TypeGuard[Structured]:
    """Whether `op` has the maps of a matrix product: two inputs with a kept loop of their own."""
    if not isinstance(op, Structured) or len(op.inputs) < 2 or not is_reduction(op):
        return False
    left, right, *_, kept = (access.used_dims() for access in maps_of(op))
    return bool((left - right) & kept and (right - left) & kept)


def values_used(op: Operation) -> Iterator[SSAValue]:
    """The operands of `op`, then what its regions take from outside. A value may repeat."""
    yield from op.operands
    if op.regions:
        inside = list(op.walk())[1:]
        own = {
            *inside,
            *(block for each in (op, *inside) for r in each.regions for block in r.blocks),
        }
        yield from (value for each in inside for value in each.operands if value.owner not in own)
