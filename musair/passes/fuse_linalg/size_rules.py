"""What must hold between the sizes and indices of each tensor op, for the host to assert."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation
from xdsl.ir.affine import AffineDimExpr

from musair.analysis.affine import variable_divisors
from musair.tensor_graph.index import AFFINE, Index, Indices, product, reach
from musair.tensor_graph.shapes import Shapes, Slice, groups_of, slice_dimensions
from musair.tensor_graph.tensor_ops import is_computed, is_elementwise, is_tensor, maps_of
from musair.upstream import tensor
from musair.upstream.affine import ApplyOp
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.linalg import PackOp, UnpackOp
from musair.upstream.linalg.structured import shape
from musair.upstream.tensor import ScatterOp

_AGREE = "the sizes of the operands must agree"
_INSIDE = "the index must lie inside the tensor"


class Rule(NamedTuple):
    """A comparison in the spelling of arith.cmpi. It need not hold if any of `unless` is zero."""

    predicate: str
    left: Index
    right: Index
    what: str
    unless: Indices = ()

    @property
    def always_holds(self) -> bool:
        if 0 in self.unless:
            return True
        if self.predicate == "eq":
            return self.left == self.right
        if self.predicate == "sle":
            return (self.right - self.left).bounds[0] >= 0
        return self.left.within(self.right)


def _equal(left: Sequence[Index], right: Sequence[Index], what: str = _AGREE) -> Iterator[Rule]:
    return (Rule("eq", one, other, what) for one, other in zip(left, right, strict=True))


def _structured(shapes: Shapes, op: Structured) -> Iterator[Rule]:
    extents = shapes.extents(op)
    for operand, access in zip(op.operands, maps_of(op), strict=True):
        for expr, size in zip(access.results, shapes.of(operand), strict=True):
            if isinstance(expr, AffineDimExpr):
                yield Rule("eq", size, extents[expr.position], _AGREE)
            elif ends := reach(expr, extents):
                yield Rule("sle", Index(), ends[0], "an index must not be negative", extents)
                yield Rule("sle", ends[1] + 1, size, "an operand is too small", extents)


def _slice(shapes: Shapes, op: Slice) -> Iterator[Rule]:
    what = "the slice must lie inside the tensor"
    offsets, sizes, strides = shapes.slice(op)
    if isinstance(op, tensor.InsertSliceOp):
        yield from _equal(shapes.of(op.source), [sizes[dim] for dim in slice_dimensions(op)])
    whole = shapes.of(op.dest if isinstance(op, tensor.InsertSliceOp) else op.source)
    for extent, offset, size, stride in zip(whole, offsets, sizes, strides, strict=True):
        yield Rule("ult", offset, extent, what, (size,))
        yield Rule("ult", offset + (size - 1) * stride, extent, what, (size,))
        if stride.constant is None or abs(stride.constant) >= 2**31:
            # A huge stride could wrap round to a valid index.
            yield Rule("ult", stride + extent, extent * 2, what, (size, size - 1))


def _relayout(shapes: Shapes, op: PackOp | UnpackOp) -> Iterator[Rule]:
    source, dest = shapes.of(op.source), shapes.of(op.dest)
    plain, packed = (source, dest) if isinstance(op, PackOp) else (dest, source)
    tiles, outer = shapes.mixed(op.static_inner_tiles, op.inner_tiles), list(plain)
    for dim, tile in zip(op.inner_dims_pos.get_values(), tiles, strict=True):
        yield Rule("sle", Index.of(1), tile, "a tile size must be positive")
        outer[dim] = (plain[dim] + tile - 1) // tile
        if isinstance(op, PackOp) and op.padding_value is None:
            yield Rule("eq", outer[dim] * tile, plain[dim], "a partial tile needs a padding value")
    yield from _equal(packed, [*(outer[dim] for dim in op.outer_order(len(plain))), *tiles])


def static_signature(op: Operation) -> Hashable | None:
    """All that the rules of `op` depend on, if that is in its types and attributes."""
    operands, results = op.operand_types, op.result_types
    # The scalars of other ops are sizes and indices.
    if not (isinstance(op, Structured) or (operands and all(map(is_tensor, op.operands)))):
        return None
    if any(DYNAMIC_INDEX in shape(each) for each in (*operands, *results)):
        return None
    return type(op), operands, results, *op.properties.items(), *op.attributes.items()


def rules_of(shapes: Shapes, op: Operation) -> Iterator[Rule]:
    if is_computed(op):
        for result in op.results:
            for size in (sizes := shapes.inferred(result)):
                yield Rule("sle", Index(), size, "a size must not be negative")
            yield from _equal(
                sizes, shapes.of(result), "the result must have the sizes of its type"
            )
    match op:
        case Structured():
            yield from _structured(shapes, op)
        case tensor.CollapseShapeOp() | tensor.ExpandShapeOp():
            wide, narrow = sorted(map(shapes.of, (op.src, op.result)), key=len, reverse=True)
            merged = [product(wide[dim] for dim in group) for group in groups_of(op)]
            yield from _equal(
                merged or [product(wide)],
                narrow or [Index.of(1)],
                "a reshape must keep the number of elements",
            )
        case tensor.ConcatOp():
            for part in op.inputs:
                rules = _equal(shapes.of(part), shapes.of(op.result))
                yield from (rule for dim, rule in enumerate(rules) if dim != op.dim.value.data)
        case tensor.ExtractSliceOp() | tensor.InsertSliceOp():
            yield from _slice(shapes, op)
        case tensor.InsertOp() | tensor.ExtractOp():
            sizes = shapes.of(op.dest if isinstance(op, tensor.InsertOp) else op.tensor)
            for index, size in zip(map(shapes.scalar, op.indices), sizes, strict=True):
                yield Rule("ult", index, size, _INSIDE)
        case ScatterOp():
            given, dims = shapes.of(op.source), op.scatter_dims.get_values()
            yield from _equal(given, shapes.slices(op.dest, op.indices, dims, len(given)))
            # With no element to compute, no kernel would look at the indices.
            for size in (shapes.of(op.dest)[dim] for dim in dims):
                yield Rule("ult", Index(), size, _INSIDE, shapes.of(op.indices))
        case ApplyOp():
            given = tuple(map(shapes.scalar, op.operands))
            for divisor in AFFINE.results(variable_divisors(op.map.data), given):
                yield Rule("sle", Index.of(1), divisor, "a divisor must be positive")
        case PackOp() | UnpackOp():
            yield from _relayout(shapes, op)
        case _ if is_elementwise(op):
            for operand in filter(is_tensor, op.operands):
                yield from _equal(shapes.of(operand), shapes.of(op.results[0]))
