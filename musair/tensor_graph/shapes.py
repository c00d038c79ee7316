"""The sizes of tensors, as expressions in what the host knows."""

import operator
from collections.abc import Callable, Iterable, Sequence

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    i64,
)
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr

from musair.tensor_graph.index import AFFINE, Index, Indices, Symbol, product
from musair.tensor_graph.tensor_ops import is_computed, is_fused, is_tensor, maps_of
from musair.upstream import arith, tensor
from musair.upstream.affine import ApplyOp
from musair.upstream.linalg import LinalgStructuredOperation as Structured
from musair.upstream.linalg import PackOp, UnpackOp
from musair.upstream.linalg.structured import shape
from musair.upstream.tensor import GatherOp, GenerateOp, RankOp, ScatterOp, kept_dimensions

INDEX_ARITHMETIC: dict[type[Operation], Callable[[Index, Index], Index]] = {
    arith.AddiOp: operator.add,
    arith.SubiOp: operator.sub,
    arith.MuliOp: operator.mul,
}

Slice = tensor.ExtractSliceOp | tensor.InsertSliceOp


def groups_of(op: tensor.CollapseShapeOp | tensor.ExpandShapeOp) -> list[list[int]]:
    return [[dim.value.data for dim in group] for group in op.reassociation]


def slice_dimensions(op: Slice) -> list[int]:
    """The dimensions of the whole tensor that the slice keeps."""
    part = op.result if isinstance(op, tensor.ExtractSliceOp) else op.source
    return kept_dimensions(op.static_sizes.get_values(), shape(part.type))


def _not_negative(size: Index) -> Index:
    """Such a size fails an assertion, but the code after that needs types too."""
    return Index() if size.bounds[1] < 0 else size


class Shapes:
    """Answers questions about sizes, and gives equal sizes equal expressions."""

    def __init__(self) -> None:
        self._sizes: dict[SSAValue, Indices] = {}
        self._scalars: dict[SSAValue, Index] = {}
        self._extents: dict[Operation, Indices] = {}

    def scalar(self, value: SSAValue) -> Index:
        """An integer of the host, looking through the arithmetic that sizes are made with."""
        if value not in self._scalars:
            known = self._scalar(value.op) if isinstance(value, OpResult) else None
            self._scalars[value] = (
                Index.of(Symbol(value)) if known is None or known.is_large else known
            )
        return self._scalars[value]

    def _scalar(self, op: Operation) -> Index | None:
        match op:
            case arith.ConstantOp(value=IntegerAttr() as number):
                return Index.of(number.value.data)
            case RankOp():
                return Index.of(len(shape(op.source.type)))
            case tensor.DimOp():
                sizes, dim = self.of(op.source), self.scalar(op.index).constant
                return sizes[dim] if dim is not None and 0 <= dim < len(sizes) else None
            case ApplyOp():
                return next(AFFINE.results(op.map.data, [*map(self.scalar, op.operands)]))
        # Narrower integers may wrap around.
        if not {*op.operand_types, *op.result_types} <= {IndexType(), i64}:
            return None
        if isinstance(op, arith.IndexCastOp):
            return self.scalar(op.input)
        rule = INDEX_ARITHMETIC.get(type(op))
        return rule(*map(self.scalar, op.operands)) if rule else None

    def has_known_dimension(self, op: tensor.DimOp) -> bool:
        return self.scalar(op.index).constant in range(len(shape(op.source.type)))

    def mixed(
        self, static: DenseArrayBase[IntegerType] | Sequence[int], dynamic: Iterable[SSAValue]
    ) -> Indices:
        """A list such as `[4, %n]`."""
        rest = iter(dynamic)
        numbers = static.get_values() if isinstance(static, DenseArrayBase) else static
        return tuple(
            self.listed(next(rest)) if number == DYNAMIC_INDEX else Index.of(number)
            for number in numbers
        )

    def listed(self, value: SSAValue) -> Index:
        """An entry of such a list. One number cannot be static there: it marks the others."""
        index = self.scalar(value)
        return Index.of(Symbol(value)) if index == DYNAMIC_INDEX else index

    def slice(self, op: Slice) -> tuple[Indices, Indices, Indices]:
        """Offsets, sizes and strides."""
        return (
            self.mixed(op.static_offsets, op.offsets),
            self.mixed(op.static_sizes, op.sizes),
            self.mixed(op.static_strides, op.strides),
        )

    def of(self, value: SSAValue) -> Indices:
        if value not in self._sizes:
            static = shape(value.type)
            inferred = self.inferred(value) if DYNAMIC_INDEX in static else ()
            self._sizes[value] = tuple(
                _not_negative(inferred[dim]) if size == DYNAMIC_INDEX else Index.of(size)
                for dim, size in enumerate(static)
            )
        return self._sizes[value]

    def dynamic(self, value: SSAValue) -> list[Index]:
        """The sizes that the type of `value` leaves open."""
        pairs = zip(self.of(value), shape(value.type), strict=True)
        return [size for size, static in pairs if static == DYNAMIC_INDEX]

    def extents(self, op: Structured) -> Indices:
        """The number of steps of each loop. Static sizes are preferred, then the output's."""
        if op in self._extents:
            return self._extents[op]
        found: dict[int, Index] = {}
        for operand, access in zip(op.operands, maps_of(op), strict=True):
            for index, size in zip(access.results, self.of(operand), strict=True):
                if isinstance(index, AffineDimExpr):
                    known = found.get(index.position)
                    if known is None or known.constant is None:
                        found[index.position] = size
        return self._extents.setdefault(op, tuple(found[loop] for loop in range(len(found))))

    def slices(self, whole: SSAValue, indices: SSAValue, dims: Sequence[int], rank: int) -> Indices:
        """The sizes of what a gather gives or a scatter takes, which may omit `dims`."""
        batch, sizes = self.of(indices)[:-1], list(enumerate(self.of(whole)))
        if rank < len(batch) + len(sizes):
            sizes = [(dim, size) for dim, size in sizes if dim not in dims]
        return (*batch, *(Index.of(1) if dim in dims else size for dim, size in sizes))

    def inferred(self, value: SSAValue) -> Sequence[Index]:
        """The sizes that follow from the operands, whatever the type says."""
        op, static = value.owner, shape(value.type)
        if isinstance(value, OpResult) and is_fused(op):
            end = op.region.block.last_op
            assert end is not None
            return self.of(end.operands[value.index])
        if not is_computed(op):
            return [Index.of(Symbol(value, dim)) for dim in range(len(static))]
        match op:
            case Structured():
                return self.of(op.outputs[op.results.index(value)])
            case tensor.EmptyOp() | GenerateOp():
                return self.mixed(static, op.dynamic_sizes)
            case tensor.SplatOp():
                return self.mixed(static, op.dynamicSizes)
            case tensor.ExpandShapeOp():
                return self.mixed(op.static_output_shape, op.dynamic_output_shape)
            case tensor.CollapseShapeOp():
                return [product(self.of(op.src)[dim] for dim in group) for group in groups_of(op)]
            case tensor.ExtractSliceOp():
                return [self.slice(op)[1][dim] for dim in slice_dimensions(op)]
            case tensor.InsertSliceOp() | tensor.InsertOp() | ScatterOp() | PackOp() | UnpackOp():
                return self.of(op.dest)
            case tensor.PadOp():
                low, high = self.mixed(op.static_low, op.low), self.mixed(op.static_high, op.high)
                return [a + b + c for a, b, c in zip(low, self.of(op.source), high, strict=True)]
            case tensor.ConcatOp():
                sizes, dim = list(self.of(op.inputs[0])), op.dim.value.data
                sizes[dim] = sum((self.of(part)[dim] for part in op.inputs), Index())
                return sizes
            case GatherOp():
                return self.slices(op.source, op.indices, op.gather_dims.get_values(), len(static))
        source = next(filter(is_tensor, op.operands), None)
        return [*map(Index.of, static)] if source is None else self.of(source)
