"""An element of each op that only moves data, in terms of elements of its operands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerType, Signedness
from xdsl.ir import Operation, Region, SSAValue

from musair.tensor_graph.bodies import Body, ReadElement, host_scalar, outside_message
from musair.tensor_graph.graph import INDEX, Carried, Fold, Graph, Mask, Node, Result
from musair.tensor_graph.index import Index, Indices, Variable, delinearize, linearize, variables_of
from musair.tensor_graph.shapes import Shapes, Slice, groups_of, slice_dimensions
from musair.tensor_graph.tensor_ops import stored_type
from musair.upstream import arith, tensor
from musair.upstream.arith import IndexCastUIOp
from musair.upstream.linalg import PackOp, UnpackOp
from musair.upstream.linalg.structured import element_type
from musair.upstream.tensor import BitcastOp, GatherOp, GenerateOp, ScatterOp

_ONE = Index.of(1)


def reshaped(shapes: Shapes, op: Operation, index: Indices, *, backward: bool) -> Indices:
    """Where an element of the operand lies in the result of a reshape, or the other way."""
    if not isinstance(op, tensor.CollapseShapeOp | tensor.ExpandShapeOp):
        return index
    expands = isinstance(op, tensor.ExpandShapeOp)
    sizes = shapes.of(op.result if expands else op.src)
    groups = [slice(group[0], group[-1] + 1) for group in groups_of(op)]
    if expands == backward:
        return tuple(linearize(index[group], sizes[group]) for group in groups)
    parts = (delinearize(i, sizes[group]) for i, group in zip(index, groups, strict=True))
    return sum(parts, ()) or (Index(),) * len(sizes)


def position_of_slice(shapes: Shapes, op: Slice, index: Indices) -> Indices:
    """Where an element of a slice lies in the whole tensor."""
    offsets, _, strides = shapes.slice(op)
    steps = dict(zip(slice_dimensions(op), index, strict=True))
    return tuple(offset + strides[dim] * steps.get(dim, 0) for dim, offset in enumerate(offsets))


@dataclass(frozen=True)
class ElementRequest:
    """The element at `index` of the result of an op, needed where `mask` holds."""

    graph: Graph
    shapes: Shapes
    element: ReadElement
    index: Indices
    mask: Mask

    def read(self, source: SSAValue, index: Sequence[Index], where: Mask = ()) -> Node:
        return self.element(source, tuple(index), self.mask + where)

    def scalar(self, value: SSAValue) -> Node:
        return host_scalar(self.graph, self.shapes, value)

    def at(self, position: Sequence[Index]) -> Mask:
        distances = [mine - theirs for mine, theirs in zip(self.index, position, strict=True)]
        return self.graph.inside(distances, [_ONE] * len(distances))

    def generated(self, region: Region, where: Mask = ()) -> Node:
        body = Body(self.graph, self.shapes, self.element)
        body.values.update(
            zip(region.block.args, map(self.graph.position, self.index), strict=True)
        )
        return body.run(region.block, self.mask + where)[0]

    def overlay(
        self, source: SSAValue, index: Sequence[Index], rest: Callable[[Mask], Node]
    ) -> Node:
        """`source` at `index` where that exists, and `rest` elsewhere."""
        sizes = self.shapes.of(source)
        if any(
            i.bounds[1] < 0 or i.bounds[0] >= n.bounds[1] for i, n in zip(index, sizes, strict=True)
        ):
            return rest(())
        if not (inside := self.graph.inside(index, sizes)):
            return self.read(source, index)
        outside = self.graph.negate(self.graph.all(inside))
        return self.graph.choose(inside, self.read(source, index, inside), rest((outside,)))


def _splat_constant(want: ElementRequest, op: arith.ConstantOp) -> Node:
    assert isinstance(op.value, DenseIntOrFPElementsAttr)
    value = next(op.value.iter_values())
    assert isinstance(value, int | float)
    return want.graph.constant(value, stored_type(op.result.type))


def _from_elements(want: ElementRequest, op: tensor.FromElementsOp) -> Node:
    flat = linearize(want.index, want.shapes.of(op.result))

    def among(start: int, end: int) -> Node:
        if end - start == 1:
            return want.scalar(op.elements[start])
        middle = (start + end) // 2
        first_half = want.graph.within(flat, Index.of(middle))
        return want.graph.choose(first_half, among(start, middle), among(middle, end))

    return among(0, len(op.elements))


def _pad(want: ElementRequest, op: tensor.PadOp) -> Node:
    low = want.shapes.mixed(op.static_low, op.low)
    index = [i - before for i, before in zip(want.index, low, strict=True)]
    return want.overlay(op.source, index, lambda outside: want.generated(op.region, outside))


def _concat(want: ElementRequest, op: tensor.ConcatOp) -> Node:
    dim, index = op.dim.value.data, list(want.index)
    result = want.graph.constant(0, stored_type(op.result.type))
    for part in op.inputs:
        result = want.overlay(part, index, lambda _, before=result: before)  # type: ignore[misc]
        index[dim] -= want.shapes.of(part)[dim]
    return result


def _insert_slice(want: ElementRequest, op: tensor.InsertSliceOp) -> Node:
    offsets, sizes, strides = want.shapes.slice(op)
    steps, misses = [], []
    for i, offset, stride in zip(want.index, offsets, strides, strict=True):
        # A divisor must be positive. A stride of unknown sign is so once it is squared.
        low, high = stride.bounds
        scale = Index.of(1) if low >= 0 else Index.of(-1) if high < 0 else stride
        steps.append((i - offset) * scale // (stride * scale))
        misses.append(i - offset - steps[-1] * stride)
    inside = want.graph.inside(steps, sizes) + want.graph.inside(misses, [_ONE] * len(misses))
    part = want.read(op.source, [steps[dim] for dim in slice_dimensions(op)], inside)
    return want.graph.choose(inside, part, want.read(op.dest, want.index))


def _insert(want: ElementRequest, op: tensor.InsertOp) -> Node:
    here = want.at([*map(want.shapes.scalar, op.indices)])
    return want.graph.choose(here, want.scalar(op.scalar), want.read(op.dest, want.index))


def _picked(
    want: ElementRequest, indices: SSAValue, row: Indices, dims: Sequence[int]
) -> dict[int, Index]:
    """The position along each of `dims` that one row of `indices` holds."""
    picked, element = {}, element_type(indices.type)
    is_unsigned = (
        isinstance(element, IntegerType) and element.signedness.data is Signedness.UNSIGNED
    )
    kind = IndexCastUIOp if is_unsigned else arith.IndexCastOp
    for column, dim in enumerate(dims):
        node = want.read(indices, (*row, Index.of(column)))
        cast = node if node.type == INDEX else want.graph.op(kind, node, to=INDEX)
        picked[dim] = cast.index
    return picked


def _in_range(want: ElementRequest, picked: dict[int, Index], whole: SSAValue) -> Mask:
    sizes = want.shapes.of(whole)
    return want.graph.inside([*picked.values()], [sizes[dim] for dim in picked])


def _gather(want: ElementRequest, op: GatherOp) -> Node:
    batch, rank = len(want.shapes.of(op.indices)) - 1, len(want.shapes.of(op.source))
    picked = _picked(want, op.indices, want.index[:batch], op.gather_dims.get_values())
    rest = want.index[batch:]
    given = [dim for dim in range(rank) if len(rest) == rank or dim not in picked]
    index = dict(zip(given, rest, strict=True)) | picked
    inside = _in_range(want, picked, op.source)
    element = want.read(op.source, [index[dim] for dim in range(rank)], inside)
    return want.graph.checked(element, inside, want.mask, outside_message(op))


def _scatter(want: ElementRequest, op: ScatterOp) -> Node:
    """Each element looks through all the indices for its own position."""
    graph = want.graph
    over = tuple(map(Variable, want.shapes.of(op.indices)[:-1]))
    row = tuple(map(Index.of, over))
    looping = replace(want, mask=want.mask + graph.not_empty(over))
    picked = _picked(looping, op.indices, row, op.scatter_dims.get_values())
    here = want.at([picked.get(dim, i) for dim, i in enumerate(want.index)])
    rest = [Index() if dim in picked else i for dim, i in enumerate(want.index)]
    if len(want.shapes.of(op.source)) < len(row) + len(rest):
        rest = [i for dim, i in enumerate(rest) if dim not in picked]
    first = want.read(op.dest, want.index)
    depends = variables_of(want.index, want.mask).union(over)
    carried = graph.node(Carried(0, depends), first.type)
    step = graph.choose(here, looping.read(op.source, (*row, *rest)), carried)
    step = graph.checked(step, _in_range(want, picked, op.dest), looping.mask, outside_message(op))
    return graph.node(
        Result(0), first.type, graph.node(Fold(over, (carried,)), first.type, first, step)
    )


def _tiles(want: ElementRequest, op: PackOp | UnpackOp) -> dict[int, Index]:
    sizes = want.shapes.mixed(op.static_inner_tiles, op.inner_tiles)
    return dict(zip(op.inner_dims_pos.get_values(), sizes, strict=True))


def _pack(want: ElementRequest, op: PackOp) -> Node:
    rank = len(want.shapes.of(op.source))
    index = [want.index[list(op.outer_order(rank)).index(dim)] for dim in range(rank)]
    for (dim, tile), inner in zip(_tiles(want, op).items(), want.index[rank:], strict=True):
        index[dim] = index[dim] * tile + inner
    if op.padding_value is None:
        padding = want.graph.constant(0, stored_type(op.source.type))
    else:
        padding = want.scalar(op.padding_value)
    return want.overlay(op.source, index, lambda _: padding)


def _unpack(want: ElementRequest, op: UnpackOp) -> Node:
    tiles = _tiles(want, op)
    outer = (want.index[dim] // tiles.get(dim, 1) for dim in op.outer_order(len(want.index)))
    return want.read(op.source, [*outer, *(want.index[dim] % tile for dim, tile in tiles.items())])


RULES: dict[type[Operation], Callable[[ElementRequest, Any], Node]] = {
    arith.ConstantOp: _splat_constant,
    # The elements are unspecified, so any value will do.
    tensor.EmptyOp: lambda want, op: want.graph.constant(0, stored_type(op.tensor.type)),
    tensor.SplatOp: lambda want, op: want.scalar(op.input),
    tensor.FromElementsOp: _from_elements,
    GenerateOp: lambda want, op: want.generated(op.body),
    BitcastOp: lambda want, op: want.graph.op(
        arith.BitcastOp, want.read(op.source, want.index), to=stored_type(op.dest.type)
    ),
    tensor.ExtractSliceOp: lambda want, op: want.read(
        op.source, position_of_slice(want.shapes, op, want.index)
    ),
    tensor.InsertSliceOp: _insert_slice,
    tensor.InsertOp: _insert,
    tensor.PadOp: _pad,
    tensor.ConcatOp: _concat,
    GatherOp: _gather,
    ScatterOp: _scatter,
    PackOp: _pack,
    UnpackOp: _unpack,
}
