"""The kinds of op on tensors, and the regions that mark one kernel each."""

from collections.abc import Hashable, Sequence
from typing import TypeGuard

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IntegerType,
    Signedness,
    TensorType,
    UnrankedTensorType,
    UnrealizedConversionCastOp,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap
from xdsl.traits import is_side_effect_free

from musair.upstream import tensor
from musair.upstream.arith import ConstantOp
from musair.upstream.linalg import GenericOp, PackOp, UnpackOp
from musair.upstream.linalg import LinalgStructuredOperation as Structured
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
_TENSORS = frozenset({TensorType, UnrankedTensorType})
_COMPUTED = (Structured, *_MOVES)
_CASTS = (UnrealizedConversionCastOp, BitcastOp)
_HAVE_BODIES = (Structured, tensor.PadOp, GenerateOp)
_named_maps: dict[Hashable, tuple[AffineMap, ...]] = {}


def is_tensor(value: SSAValue) -> bool:
    return type(value.type) in _TENSORS


def touches_tensors(op: Operation) -> bool:
    return not _TENSORS.isdisjoint(map(type, (*op.result_types, *op.operand_types)))


def stored_type(of: Attribute) -> Attribute:
    """The element type on the device, where integers have no sign."""
    element = element_type(of)
    if isinstance(element, IntegerType) and element.signedness.data != Signedness.SIGNLESS:
        return IntegerType(element.bitwidth)
    return element


def is_fused(op: object) -> TypeGuard[ExecuteRegionOp]:
    return isinstance(op, ExecuteRegionOp) and FUSED in op.attributes


def is_splat(op: Operation) -> bool:
    value = op.value if isinstance(op, ConstantOp) else None
    return isinstance(value, DenseIntOrFPElementsAttr) and len(value) > 0 and value.is_splat()


def is_reshape(op: object) -> TypeGuard[Operation]:
    """Whether the result holds the bytes of the first operand, in the same order."""
    if isinstance(op, _CASTS):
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
    if isinstance(op, _COMPUTED):
        return True
    if not isinstance(op, Operation) or not op.results:
        return False
    return is_splat(op) or (is_tensor(op.results[0]) and (is_reshape(op) or is_elementwise(op)))


def enclosing_body(op: Operation) -> Operation | None:
    """The tensor op whose scalar body holds `op`."""
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, _HAVE_BODIES):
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
    for result in op.results:
        if result.first_use is not None:
            return False
    return bool(op.results) and (is_computed(op) or is_side_effect_free(op))


def maps_of(op: Structured) -> Sequence[AffineMap]:
    if isinstance(op, GenericOp):
        return [attribute.data for attribute in op.indexing_maps.data]
    if op.dialect_name() != "linalg":
        return [attribute.data for attribute in op.get_indexing_maps()]
    # The named ops make their maps anew at each call, from these alone.
    key = type(op), *[len(shape(each)) for each in op.operand_types], *op.properties.items()
    if (maps := _named_maps.get(key)) is None:
        maps = _named_maps[key] = tuple(attribute.data for attribute in op.get_indexing_maps())
    return maps


def loops_of(access: AffineMap, operand: SSAValue) -> list[int | None] | None:
    """The loop that walks each dimension, if the map reaches every element through plain loops.

    A dimension of size 1 may have no loop.
    """
    loops: list[int | None] = []
    for index, size in zip(access.results, shape(operand.type), strict=True):
        if isinstance(index, AffineDimExpr) and index.position not in loops:
            loops.append(index.position)
        elif size == 1 and index == AffineConstantExpr(0):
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
    indices = (index for access in maps_of(op) for index in access.results)
    return any(len(each.used_dims()) > 1 for each in indices if type(each) is not AffineDimExpr)


def is_multiply_add(op: Operation) -> TypeGuard[Structured]:
    """Whether `op` has the maps of a matrix product: two inputs with a kept loop of their own."""
    if not isinstance(op, Structured) or len(op.inputs) < 2 or not is_reduction(op):
        return False
    left, right, *_, kept = (access.used_dims() for access in maps_of(op))
    return bool((left - right) & kept and (right - left) & kept)
