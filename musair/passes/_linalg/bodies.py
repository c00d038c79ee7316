"""Turns the scalar body of an op into nodes."""

from collections.abc import Callable, Sequence
from functools import reduce

from xdsl.dialects import arith, cf, scf, tensor
from xdsl.dialects.affine import ApplyOp, MinOp
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, UnrealizedConversionCastOp
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Block, Operation, SSAValue

from musair.passes._linalg.graph import (
    DIVISIONS,
    INDEX,
    Argument,
    Check,
    Graph,
    Mask,
    Nested,
    Node,
    Scalar,
)
from musair.passes._linalg.index import Index, Indices, evaluate
from musair.passes._linalg.shapes import Shapes
from musair.passes._linalg.tensor_ops import is_tensor, stored_type, values_used
from musair.upstream.affine import MaxOp
from musair.upstream.locations import error_at

ReadElement = Callable[[SSAValue, Indices, Mask], Node]


def host_scalar(graph: Graph, shapes: Shapes, value: SSAValue) -> Node:
    """A scalar that is defined outside the kernel."""
    if value.type == INDEX:
        return graph.position(shapes.scalar(value))
    op = value.owner
    if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr | FloatAttr):
        return graph.constant(op.value.value.data, stored_type(value.type))
    return graph.node(Argument(value), stored_type(value.type))


def scalar_op(graph: Graph, op: Operation, operands: Sequence[Node], mask: Mask) -> list[Node]:
    """The results of an `arith` or `math` op on these operands."""
    if isinstance(op, DIVISIONS) and may_fault_as_divisor(divisor := operands[1]):
        operands = (operands[0], graph.choose(mask, divisor, graph.constant(1, divisor.type)))
    types = tuple(map(stored_type, op.result_types))
    properties = tuple(op.properties.items())
    return [
        graph.apply(Scalar(type(op), types, properties, number), *operands)
        for number in range(len(types))
    ]


def may_fault_as_divisor(divisor: Node) -> bool:
    return divisor.number in (None, 0, -1)


class Body:
    """One run of a body, at the given values of its loops."""

    def __init__(
        self, graph: Graph, shapes: Shapes, read: ReadElement, loops: Sequence[Index] = ()
    ) -> None:
        self._graph = graph
        self._shapes = shapes
        self._read = read
        self._loops = loops
        self.values: dict[SSAValue, Node] = {}

    def _value(self, value: SSAValue) -> Node:
        return self.values.get(value) or host_scalar(self._graph, self._shapes, value)

    def run(self, block: Block, mask: Mask) -> list[Node]:
        """What `block` yields. Its arguments must be in `values`."""
        graph, outer = self._graph, self._graph.location
        assertions: list[tuple[cf.AssertOp, Mask]] = []
        results = self._block(block, mask, assertions)
        # An assertion runs whenever a result is computed.
        for op, needed in assertions:
            graph.location = op.location
            holds = graph.choose(needed, self._value(op.arg), graph.constant(1, op.arg.type))
            results = [graph.node(Check(op.msg), each.type, each, holds) for each in results]
        graph.location = outer
        return results

    def _block(
        self, block: Block, mask: Mask, assertions: list[tuple[cf.AssertOp, Mask]]
    ) -> list[Node]:
        *ops, end = block.ops
        for op in ops:
            self._graph.location = op.location
            if isinstance(op, cf.AssertOp):
                assertions.append((op, mask))
            elif isinstance(op, scf.IfOp):
                condition = self._value(op.cond)
                sides = zip(op.regions, (condition, self._graph.negate(condition)), strict=True)
                values = [
                    self._block(side.block, (*mask, taken), assertions) if side.blocks else []
                    for side, taken in sides
                ]
                for result, *choices in zip(op.results, *values, strict=True):
                    self.values[result] = self._graph.choose((condition,), *choices)
            else:
                self.values.update(zip(op.results, self._results(op, mask), strict=True))
        return [self._value(value) for value in end.operands]

    def _results(self, op: Operation, mask: Mask) -> Sequence[Node]:
        graph = self._graph
        if op.regions and op.dialect_name() == "scf" and op.results:
            scalars = tuple(v for v in dict.fromkeys(values_used(op)) if not is_tensor(v))
            operands = (graph.all(mask), *map(self._value, scalars))
            return [
                graph.node(Nested(op, scalars, result.index), result.type, *operands)
                for result in op.results
            ]
        match op:
            case arith.ConstantOp() if not is_tensor(op.result):
                return [host_scalar(graph, self._shapes, op.result)]
            case IndexOp():
                return [graph.position(self._loops[op.dim.value.data])]
            case tensor.ExtractOp():
                index = tuple(self._value(each).index for each in op.indices)
                return [self._read(op.tensor, index, mask)]
            case ApplyOp() | MinOp() | MaxOp():
                given, dims = [self._value(v).index for v in op.operands], op.map.data.num_dims
                choices = (evaluate(e, given[:dims], given[dims:]) for e in op.map.data.results)
                kind = arith.MinSIOp if isinstance(op, MinOp) else arith.MaxSIOp
                return [reduce(lambda a, b: graph.op(kind, a, b), map(graph.position, choices))]
            case UnrealizedConversionCastOp() if [*map(stored_type, op.operand_types)] == [
                *map(stored_type, op.result_types)
            ]:
                return [*map(self._value, op.operands)]
        if op.dialect_name() not in ("arith", "math") or any(map(is_tensor, op.results)):
            raise error_at(
                op,
                f"'{op.name}' cannot be lowered inside the body of a tensor op; "
                "use scalar arith, math, affine and scf ops, tensor.extract and cf.assert",
            )
        return scalar_op(graph, op, [*map(self._value, op.operands)], mask)
