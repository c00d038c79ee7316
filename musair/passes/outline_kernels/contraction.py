"""Recognises matrix products and convolutions in what a kernel computes."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import FixedBitwidthType, IntegerType

from musair.passes.outline_kernels.views import BufferView
from musair.tensor_graph.graph import Choose, Graph, Load, Node, Reduce, Within
from musair.tensor_graph.index import Index, Indices, Variable, strides_of
from musair.tensor_graph.shapes import Shapes
from musair.upstream import arith

_MOST_SPATIAL_DIMENSIONS = 3


def bits(node: Node) -> int:
    return node.type.bitwidth if isinstance(node.type, FixedBitwidthType) else 64


def _narrowed(graph: Graph, node: Node) -> Node:
    """The same number in the narrowest type that it has had."""
    if node.is_a(arith.ExtFOp, arith.ExtSIOp) and bits(node.operands[0]) >= 8:
        return _narrowed(graph, node.operands[0])
    if isinstance(node.operator, Choose) and node.operands[1].is_zero:
        inner = _narrowed(graph, node.operands[0])
        return graph.choose(node.operands[2:], inner, graph.constant(0, inner.type))
    return node


def factors(graph: Graph, total: Node) -> tuple[Node, Node] | None:
    """The two factors of a sum of products, seen through widening casts."""
    assert isinstance(total.operator, Reduce)
    (term,), adds = total.operands, total.operator.combiner.kind
    integers = isinstance(total.type, IntegerType) and bits(total) >= 8
    if (
        term.is_a(arith.MulfOp)
        if adds is arith.AddfOp
        else (integers and adds is arith.AddiOp and term.is_a(arith.MuliOp))
    ):
        return _narrowed(graph, term.operands[0]), _narrowed(graph, term.operands[1])
    return None


@dataclass(frozen=True)
class Spatial:
    """A dimension of an image, read at `output * stride + tap * dilation - padding`."""

    output: Variable
    tap: Variable | None
    stride: int
    dilation: int
    padding: int

    @property
    def slides(self) -> bool:
        return self.tap is not None or self.stride != 1 or self.padding != 0


@dataclass(frozen=True)
class Image:
    """The input of a convolution. The view is ordered batch, spatial dimensions, channel."""

    view: BufferView
    batch: Variable | None
    spatial: tuple[Spatial, ...]
    channel: Variable

    @property
    def strides(self) -> list[int]:
        return [each.stride for each in self.spatial]

    @property
    def padding(self) -> list[int]:
        return [each.padding for each in self.spatial]


def _spatial(index: Index, columns: Sequence[Variable]) -> Spatial | None:
    outputs, taps = [*index.variables - {*columns}], [*index.variables & {*columns}]
    if len(outputs) != 1 or len(taps) > 1:
        return None
    stride, rest = index.split(outputs[0])
    dilation, rest = rest.split(taps[0]) if taps else (Index.of(1), rest)
    steps = (stride.constant or 0, dilation.constant or 0)
    if min(steps) < 1 or rest.constant is None or rest.constant > 0:
        return None
    return Spatial(outputs[0], taps[0] if taps else None, *steps, -rest.constant)


def image_of(shapes: Shapes, factor: Node, columns: Sequence[Variable]) -> Image | None:
    """Recognises a load that slides a window over a tensor, with zero outside the tensor."""
    if not isinstance(load := factor.operator, Load):
        return None
    sizes = shapes.of(load.tensor)
    if not {each.operator for each in factor.operands} <= {*map(Within, load.index, sizes)}:
        return None
    dims = [dim for dim, index in enumerate(load.index) if index != 0]
    channels = [dim for dim in dims if load.index[dim].atom in columns]
    windows = {dim: found for dim in dims if (found := _spatial(load.index[dim], columns))}
    if len(channels) != 1 or len(windows) != len(dims) - 1:
        return None
    channel = load.index[channels[0]].atom
    taps = [each.tap for each in windows.values() if each.tap]
    distinct = len({each.output for each in windows.values()}) == len(windows)
    assert isinstance(channel, Variable)
    if not distinct or len(taps) + 1 != len(columns) or {*taps, channel} != {*columns}:
        return None
    if channel.extent != sizes[channels[0]] or not any(each.slides for each in windows.values()):
        return None
    first, *others = windows
    batched = not windows[first].slides and windows[first].output.extent == sizes[first]
    spatial = others if batched else [first, *others]
    if len(spatial) > _MOST_SPATIAL_DIMENSIONS:
        return None

    def ordered(values: Indices, unbatched: Index) -> Indices:
        return (
            values[first] if batched else unbatched,
            *(values[d] for d in (*spatial, *channels)),
        )

    strides = strides_of(sizes)
    view = BufferView(
        load.tensor, ordered(sizes, Index.of(1)), ordered(strides, strides[0] * sizes[0])
    )
    batch = windows[first].output if batched else None
    return Image(view, batch, tuple(windows[dim] for dim in spatial), channel)
