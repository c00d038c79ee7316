"""Any element of any tensor of a fused region, as a node."""

from collections.abc import Container, Mapping, Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr

from musair.tensor_graph.bodies import Body, host_scalar, scalar_op
from musair.tensor_graph.graph import Carried, Fold, Graph, Load, Mask, Node, Result
from musair.tensor_graph.index import (
    AFFINE,
    ONE,
    ZERO,
    Index,
    Indices,
    Variable,
    counter,
    linearize,
    product,
    reach,
    variables_of,
)
from musair.tensor_graph.movement import RULES, ElementRequest, reshaped
from musair.tensor_graph.reductions import in_any_order
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import (
    is_elementwise,
    is_reshape,
    is_tensor,
    maps_of,
    stored_type,
)
from musair.upstream.linalg import LinalgStructuredOperation as Structured


class Elements:
    """Computes the results of the ops `inside`, and loads all other tensors.

    A reduction that `shared_loops` lists runs its inner loops at those indices, which are made of
    the variables `columns`, if its steps may run in any order. Other reductions run in order.
    `places` has the index at which the kernel computes each member of its group.
    """

    def __init__(
        self,
        shapes: Shapes,
        inside: Container[Operation],
        shared_loops: Mapping[Operation, Indices],
        columns: Sequence[Variable],
        places: Mapping[SSAValue, Indices],
    ) -> None:
        self.graph = Graph()
        self.loads: list[Node] = []
        self._shapes = shapes
        self._inside = inside
        self._shared_loops = shared_loops
        self._columns = columns
        self._places = places
        self._known: dict[tuple[SSAValue, Indices, Mask], Node] = {}
        self._folds: dict[tuple[Operation, Indices, Mask], Node] = {}

    def element(self, value: SSAValue, index: Indices, mask: Mask = ()) -> Node:
        if not is_tensor(value):
            return host_scalar(self.graph, self._shapes, value)
        mask = tuple(dict.fromkeys(mask))
        if (key := (value, index, mask)) not in self._known:
            outer = self.graph.location
            self._known[key] = self._element(value, index, mask)
            self.graph.location = outer
        return self._known[key]

    def _element(self, value: SSAValue, index: Indices, mask: Mask) -> Node:
        graph, sizes = self.graph, self._shapes.of(value)
        if 0 in sizes:
            return graph.constant(0, stored_type(value.type))
        if not isinstance(value, OpResult) or value.op not in self._inside:
            safe = all(map(Index.within, index, sizes))
            load = Load(value, index, linearize(index, sizes))
            # A load that uses a loop's counter stays in that loop.
            implied = graph.not_empty(load.address.variables)
            needed = () if safe else (each for each in mask if each not in implied)
            self.loads.append(graph.node(load, stored_type(value.type), *needed))
            return self.loads[-1]
        op = value.op
        graph.location = op.location
        if isinstance(op, Structured):
            return self._structured(op, value.index, index, mask)
        if is_reshape(op):
            # Dividing the index up again would hide which loops each part depends on.
            source = self._places.get(op.operands[0])
            if source is None or index != self._places.get(value):
                source = reshaped(self._shapes, op, index, backward=True)
            return self.element(op.operands[0], source, mask)
        if is_elementwise(op):
            operands = [self.element(operand, index, mask) for operand in op.operands]
            return scalar_op(graph, op, operands, mask)[value.index]
        return RULES[type(op)](ElementRequest(graph, self._shapes, self.element, index, mask), op)

    def _structured(self, op: Structured, number: int, index: Indices, mask: Mask) -> Node:
        graph, extents = self.graph, self._shapes.extents(op)
        written = maps_of(op)[len(op.inputs) + number].results
        fixed: dict[int, Index] = {}
        for expr, position in zip(written, index, strict=True):
            if isinstance(expr, AffineDimExpr):
                fixed.setdefault(expr.position, position)
        inner = [extent for loop, extent in enumerate(extents) if loop not in fixed]
        if product(inner) == 0:
            return self.element(op.outputs[number], index, mask)

        def loops(free: Sequence[Index]) -> Indices:
            return tuple(fixed.get(loop, each) for loop, each in enumerate(free))

        def hits(at: Indices) -> Mask:
            """Whether a step writes the wanted element. With a plain output map, all steps do."""
            misses = (AFFINE.evaluate(e, at) - i for e, i in zip(written, index, strict=True))
            return sum((graph.within(miss, ONE) for miss in misses), ())

        at = loops([ZERO] * len(extents))
        firsts = [
            self.element(output, tuple(AFFINE.results(access, at)), mask)
            if access.results != written
            else self.element(output, index, mask)
            for output, access in zip(op.outputs, maps_of(op)[len(op.inputs) :], strict=True)
        ]
        if all(extent == 1 for extent in inner):
            return self._step(op, at, firsts, mask, hits(at))[number]
        outer = variables_of(index, mask)

        def carried(over: Sequence[Variable]) -> list[Node]:
            return [graph.node(Carried(n, outer.union(over)), f.type) for n, f in enumerate(firsts)]

        if op in self._shared_loops:
            at = loops(self._shared_loops[op])
            looping = mask + graph.not_empty(self._columns)
            steps = self._step(op, at, carried(self._columns), looping, hits(at))
            if total := in_any_order(graph, firsts, steps, number, self._columns):
                return total
        # The results of one op share a loop. All outputs of a reduction have the same map.
        if (key := (op, index, mask)) not in self._folds:
            at = loops([*map(counter, extents)])
            over = tuple(v for i in at if isinstance(v := i.atom, Variable) and v not in outer)
            before = carried(over)
            steps = self._step(op, at, before, mask + graph.not_empty(over), hits(at))
            fold = Fold(over, tuple(before))
            self._folds[key] = graph.node(fold, firsts[0].type, *firsts, *steps)
        return graph.node(Result(number), firsts[number].type, self._folds[key])

    def _step(
        self, op: Structured, loops: Indices, before: Sequence[Node], mask: Mask, runs: Mask
    ) -> list[Node]:
        """The outputs after the body has run once, where `runs` holds."""
        graph, block, inside = self.graph, op.body.block, self._unchecked_bounds(op, loops)
        body, needed = Body(graph, self._shapes, self.element, loops), mask + inside + runs
        for argument, operand, access in zip(block.args, op.inputs, maps_of(op), strict=False):
            if argument.uses:
                index = tuple(AFFINE.results(access, loops))
                body.values[argument] = self.element(operand, index, needed)
        body.values.update(zip(block.args[len(op.inputs) :], before, strict=True))
        pairs = zip(body.run(block, needed), before, strict=True)
        after = [graph.choose(runs, *pair) for pair in pairs]
        if not inside:
            return after
        message = StringAttr(f"{op.name}: an operand is too small")
        return [graph.checked(each, inside, mask, message) for each in after]

    def _unchecked_bounds(self, op: Structured, loops: Indices) -> Mask:
        """What keeps a step inside the operands, for the maps that the host cannot bound."""
        extents, conditions = self._shapes.extents(op), list[Node]()
        for operand, access in zip(op.operands, maps_of(op), strict=True):
            for expr, size in zip(access.results, self._shapes.of(operand), strict=True):
                if not isinstance(expr, AffineDimExpr) and reach(expr, extents) is None:
                    conditions += self.graph.within(AFFINE.evaluate(expr, loops), size)
        return tuple(conditions)
