"""Rewrites a kernel's graph into nodes that each have a tile op, and makes the edges safe.

A tile may reach past the extent of its variable. What is computed there is never stored, but it
must not fault, nor enter a reduction.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects.builtin import AnyFloat, LocationAttr, f32, i32

from musair.dialects.musa import size_of
from musair.hardware.descriptors import SAFE_GLOBAL_ALIGNMENT
from musair.passes.outline_kernels.contraction import Image, bits, factors
from musair.passes.outline_kernels.plan import KernelPlan, Store
from musair.passes.outline_kernels.views import BufferView, box_at
from musair.tensor_graph.bodies import may_fault_as_divisor
from musair.tensor_graph.graph import (
    INDEX,
    Check,
    Choose,
    Load,
    Mask,
    Nested,
    Node,
    Operator,
    Position,
    Reduce,
    Within,
)
from musair.tensor_graph.index import Atom, Index, Quotient, Variable, linearize, product
from musair.tensor_graph.shapes import Shapes
from musair.upstream import arith


@dataclass(frozen=True)
class Counter(Operator):
    """The value of a variable."""

    variable: Variable

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return frozenset([self.variable])


@dataclass(frozen=True)
class Box(Operator):
    """A box of a view. Each dimension has a variable, or else takes the next operand as index."""

    view: BufferView
    dims: tuple[Variable | None, ...]

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return of_operands.union(filter(None, self.dims))


@dataclass(frozen=True)
class Gather(Operator):
    """Operands: an index into a flat view, and perhaps a mask."""

    view: BufferView


@dataclass(frozen=True)
class Patches(Operator):
    """`tile.im2col`. Operands: the pixel that `pixels` counts from, then the tap."""

    image: Image
    pixels: Variable
    channels: Variable

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return of_operands | {self.pixels, self.channels}


@dataclass(frozen=True)
class Dot(Operator):
    over: tuple[Variable, ...]

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return of_operands - {*self.over}


@dataclass(frozen=True)
class Convolution(Operator):
    """`tile.conv` over all the tile's axes. Operand: which image."""

    image: Image
    filters: BufferView
    axes: tuple[Variable, ...]

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return of_operands.union(self.axes)


class Legalizer:
    def __init__(self, shapes: Shapes, plan: KernelPlan) -> None:
        self._shapes = shapes
        self._plan = plan
        self._graph = plan.graph
        self._known: dict[Node, Node] = {}
        self.fault_sites: list[LocationAttr] = []
        """Where each op comes from that the program's data can make fault or loop for ever.

        Assertions do not count: `assertions.py` sees to theirs.
        """

    def store(self, store: Store) -> tuple[Node, Node]:
        """The element, and the box that it goes to."""
        box = self._box(store.element, Load(store.tensor, (), store.address))
        assert box is not None
        return self._node(store.element), box

    def _node(self, node: Node) -> Node:
        if node not in self._known:
            outer, self._graph.location = self._graph.location, node.location
            self._known[node] = self._rewrite(node)
            self._graph.location = outer
        return self._known[node]

    def _rewrite(self, node: Node) -> Node:
        graph, operator = self._graph, node.operator
        if isinstance(operator, Reduce) and self._plan.product:
            return self._product(node, operator)
        operands = [*map(self._node, node.operands)]
        may_divide_badly = node.is_a(*arith.DIVISIONS) and may_fault_as_divisor(operands[1])
        if may_divide_badly or isinstance(operator, Nested):
            self.fault_sites.append(node.location)
        match operator:
            case Position():
                return self._number(operator.index)
            case Within():
                return self._within(operator.index, operator.size)
            case Choose():
                return self._select(operands[2:], *operands[:2])
            case Load():
                return (not operands and self._box(node, operator)) or self._gather(node, operator)
            case Check():
                operands[1] = self._one_past_edges(node, operands[1])
            case Nested():
                operands[0] = graph.all([operands[0], *self._edges(node.variables)])
            case Reduce():
                operands = [
                    self._select(self._edges(operator.over), operands[0], operator.identity)
                ]
            case _ if may_divide_badly:
                operands[1] = self._one_past_edges(node, operands[1])
        return graph.node(operator, node.type, *operands)

    def _select(self, conditions: Sequence[Node], then: Node, otherwise: Node) -> Node:
        if not conditions:
            return then
        return self._graph.op(arith.SelectOp, self._all(conditions), then, otherwise)

    def _one_past_edges(self, user: Node, operand: Node) -> Node:
        one = self._graph.constant(1, operand.type)
        return self._select(self._edges(user.variables), operand, one)

    def _all(self, conditions: Iterable[Node]) -> Node:
        return self._graph.all(sorted(conditions, key=_by_axes))

    def _within(self, index: Index, size: Index) -> Node:
        return self._graph.compare("ult", self._number(index), self._number(size))

    def _edges(self, variables: Iterable[Variable]) -> Mask:
        ragged = sorted((v for v in variables if v.ragged), key=lambda variable: variable.key)
        return tuple(self._within(Index.of(variable), variable.extent) for variable in ragged)

    def _number(self, index: Index) -> Node:
        """Sums the terms of each set of axes first, so that little is computed on whole tiles."""
        graph = self._graph
        if index.on_host:
            return graph.position(index)
        parts: dict[tuple[object, ...], list[Node]] = {}
        on_host = Index(term for term in index.terms if Index([term]).on_host)
        for atoms, factor in (index - on_host).terms:
            scale = Index([(tuple(atom for atom in atoms if Index.of(atom).on_host), factor)])
            nodes = [self._atom(atom) for atom in atoms if not Index.of(atom).on_host]
            nodes += [graph.position(scale)] if scale != 1 else []
            term = reduce(lambda a, b: graph.op(arith.MuliOp, a, b), nodes)
            parts.setdefault(_by_axes(term), []).append(term)
        groups = [parts[axes] for axes in sorted(parts)]
        groups[0] += [graph.position(on_host)] if on_host != 0 else []

        def total(nodes: Iterable[Node]) -> Node:
            return reduce(lambda a, b: graph.op(arith.AddiOp, a, b), nodes)

        return total(map(total, groups))

    def _atom(self, atom: Atom) -> Node:
        graph = self._graph
        if isinstance(atom, Node):
            return self._node(atom)
        if isinstance(atom, Variable):
            return graph.node(Counter(atom), INDEX)
        assert isinstance(atom, Quotient)
        divisor = self._number(atom.divisor)
        if atom.divisor.bounds[0] < 1:
            divisor = graph.op(arith.MaxSIOp, divisor, graph.constant(1, INDEX))
        kind = arith.DivUIOp if atom.dividend.bounds[0] >= 0 else arith.FloorDivSIOp
        return graph.op(kind, self._number(atom.dividend), divisor)

    def _box(self, node: Node, load: Load) -> Node | None:
        if (found := box_at(load.tensor, self._shapes.of(load.tensor), load.address)) is None:
            return None
        view, places = found
        dims = tuple(place if isinstance(place, Variable) else None for place in places)
        computed = (self._number(place) for place in places if isinstance(place, Index))
        return self._graph.node(Box(view, dims), node.type, *computed)

    def _gather(self, node: Node, load: Load) -> Node:
        view = BufferView.whole(load.tensor, [product(self._shapes.of(load.tensor))])
        conditions = [*map(self._node, node.operands), *self._edges(node.variables)]
        mask = [self._all(conditions)] if conditions else []
        return self._graph.node(Gather(view), node.type, self._number(load.address), *mask)

    def _product(self, total: Node, operator: Reduce) -> Node:
        graph, plan = self._graph, self._plan
        found, pair = plan.product, factors(graph, total)
        assert found is not None and pair is not None
        axes = [plan.variables[axis] for axis in plan.tiling.order]
        floats = isinstance(total.type, AnyFloat)
        sum_type = total.type if bits(total) >= 32 else f32 if floats else i32
        if found.image and found.filters:
            batch = plan.loops[found.image.batch] if found.image.batch else Index()
            convolution = Convolution(found.image, found.filters, tuple(axes))
            result = graph.node(convolution, sum_type, self._number(batch))
        else:
            a, b = pair[found.left], pair[1 - found.left]
            left = self._patches(found.image, a, axes) if found.image else self._factor(a, axes[1])
            result = graph.node(Dot(operator.over), sum_type, left, self._factor(b, axes[1]))
        if sum_type == total.type:
            return result
        return graph.op(arith.TruncFOp if floats else arith.TruncIOp, result, to=total.type)

    def _factor(self, factor: Node, depth: Variable) -> Node:
        """Both factors must be zero past the end of K, since zero times infinity is not."""
        node = self._node(factor)
        box, load = node.operator, factor.operator
        if isinstance(box, Box) and isinstance(load, Load) and _may_be_overread(box, factor):
            node = self._gather(factor, load)
        if isinstance(node.operator, Box | Gather) and depth in node.variables:
            return node
        return self._select(self._edges([depth]), node, self._graph.constant(0, node.type))

    def _patches(self, image: Image, factor: Node, axes: Sequence[Variable]) -> Node:
        loops = self._plan.loops
        outputs = [*filter(None, [image.batch]), *(each.output for each in image.spatial)]
        pixel = linearize([loops[each] for each in outputs], [each.extent for each in outputs])
        taps = (loops[each.tap] if each.tap else Index() for each in image.spatial)
        operands = map(self._number, (pixel - Index.of(axes[0]), *taps))
        return self._graph.node(Patches(image, axes[0], axes[1]), factor.type, *operands)


def _may_be_overread(box: Box, factor: Node) -> bool:
    """Whether the host might copy, for the TME, a view whose rows overlap or pass the tensor's end.

    They may if one dimension reaches all the places where a box starts.
    """

    def suits_tme(dim: Variable | None, stride: Index) -> bool:
        if stride == 1:
            return dim is not None and dim.tile > 1
        sizes = (number * size_of(factor.type) for _, number in stride.terms)
        return stride.bounds[0] >= 0 and not any(size % SAFE_GLOBAL_ALIGNMENT for size in sizes)

    strides = box.view.strides
    return None in box.dims and not (
        strides.count(1) == 1 and all(map(suits_tme, box.dims, strides))
    )


def _by_axes(node: Node) -> tuple[object, ...]:
    tiled = sorted(variable.key for variable in node.variables if variable.tile > 1)
    return (len(tiled), *tiled)
