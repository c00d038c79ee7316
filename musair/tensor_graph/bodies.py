"""Turns the scalar body of an op into nodes."""

from collections.abc import Callable, Sequence
from functools import reduce

from xdsl.dialects.builtin import (
    FloatAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    UnrankedMemRefType,
    UnrealizedConversionCastOp,
    i1,
)
from xdsl.ir import Block, Operation, SSAValue

from musair.analysis.affine import variable_divisors
from musair.analysis.dataflow import values_used
from musair.diagnostics import InputError
from musair.dialects.hints import NO_OVERFLOW
from musair.tensor_graph.graph import (
    INDEX,
    Argument,
    Graph,
    Mask,
    Nested,
    Node,
    Scalar,
)
from musair.tensor_graph.index import AFFINE, Index, Indices
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import is_tensor, stored_type
from musair.upstream import arith, cf, scf, tensor
from musair.upstream.affine import ApplyOp, MaxOp, MinOp
from musair.upstream.linalg import IndexOp
from musair.upstream.locations import error_at

ReadElement = Callable[[SSAValue, Indices, Mask], Node]
# An op, what it asserts, where that must hold, and the message.
_Assertion = tuple[Operation, Node, Mask, StringAttr]


def misplaced(op: Operation) -> InputError:
    return error_at(
        op,
        f"'{op.name}' cannot be lowered inside the body of a tensor op; "
        "use scalar arith, math, affine and scf ops, tensor.extract and cf.assert",
    )


def outside_message(op: Operation) -> StringAttr:
    return StringAttr(f"{op.name}: the index must lie inside the tensor")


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
    if isinstance(op, arith.DIVISIONS) and may_fault_as_divisor(divisor := operands[1]):
        operands = (operands[0], graph.choose(mask, divisor, graph.constant(1, divisor.type)))
    types = tuple(map(stored_type, op.result_types))
    # A tile is computed past the tensor's edge too, where the op's promises need not hold.
    properties = tuple(
        (name, arith.IntegerOverflowAttr("none") if name == "overflowFlags" else value)
        for name, value in op.properties.items()
    )
    attributes = tuple(each for each in op.attributes.items() if each[0] != NO_OVERFLOW)
    return [
        graph.apply(Scalar(type(op), types, properties, number, attributes), *operands)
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
        assertions: list[_Assertion] = []
        results = self._block(block, mask, assertions)
        # An assertion runs whenever a result is computed.
        for op, holds, needed, message in assertions:
            graph.location = op.location
            results = [graph.checked(each, (holds,), needed, message) for each in results]
        graph.location = outer
        return results

    def _block(self, block: Block, mask: Mask, assertions: list[_Assertion]) -> list[Node]:
        *ops, end = block.ops
        for op in ops:
            self._graph.location = op.location
            if isinstance(op, cf.AssertOp):
                assertions.append((op, self._value(op.arg), mask, op.msg))
            elif isinstance(op, scf.IfOp):
                condition = self._value(op.cond)
                sides = zip(op.regions, (condition, self._graph.negate(condition)), strict=True)
                values = [
                    self._block(side.block, (*mask, taken), assertions) if side.blocks else []
                    for side, taken in sides
                ]
                for result, *choices in zip(op.results, *values, strict=True):
                    self.values[result] = self._graph.choose((condition,), *choices)
            elif op.regions and op.dialect_name() == "scf":
                for result in op.results:
                    self.values[result] = self._nested(op, mask, result.index)
                if not any(result.uses for result in op.results):
                    assertions.append((op, self._nested(op, mask, None), mask, StringAttr(op.name)))
            else:
                self.values.update(zip(op.results, self._results(op, mask), strict=True))
        return [self._value(value) for value in end.operands]

    def _nested(self, op: Operation, mask: Mask, number: int | None) -> Node:
        scalars = tuple(v for v in dict.fromkeys(values_used(op)) if not is_tensor(v))
        # The kernel is given scalars and tensors only.
        memory = {v for v in scalars if isinstance(v.type, MemRefType | UnrankedMemRefType)}
        if user := next((each for each in op.walk() if memory.intersection(each.operands)), None):
            raise misplaced(user)
        operands = (self._graph.all(mask), *map(self._value, scalars))
        type = i1 if number is None else op.results[number].type
        return self._graph.node(Nested(op, scalars, number), type, *operands)

    def _affine(self, op: ApplyOp | MinOp | MaxOp, mask: Mask) -> Node:
        graph, function = self._graph, op.map.data
        given = [self._value(operand).index for operand in op.operands]
        choices = AFFINE.results(function, given)
        kind = arith.MinSIOp if isinstance(op, MinOp) else arith.MaxSIOp
        result = reduce(lambda a, b: graph.op(kind, a, b), map(graph.position, choices))
        positive = tuple(
            graph.compare("sgt", graph.position(divisor), graph.position(Index()))
            for divisor in AFFINE.results(variable_divisors(function), given)
            if divisor.bounds[0] < 1
        )
        message = StringAttr(f"{op.name}: a divisor must be positive")
        return graph.checked(result, positive, mask, message)

    def _results(self, op: Operation, mask: Mask) -> Sequence[Node]:
        graph = self._graph
        match op:
            case arith.ConstantOp() if not is_tensor(op.result):
                return [host_scalar(graph, self._shapes, op.result)]
            case IndexOp():
                return [graph.position(self._loops[op.dim.value.data])]
            case tensor.ExtractOp():
                index = tuple(self._value(each).index for each in op.indices)
                inside = graph.inside(index, self._shapes.of(op.tensor))
                element = self._read(op.tensor, index, mask + inside)
                return [graph.checked(element, inside, mask, outside_message(op))]
            case ApplyOp() | MinOp() | MaxOp():
                return [self._affine(op, mask)]
            case UnrealizedConversionCastOp() if [*map(stored_type, op.operand_types)] == [
                *map(stored_type, op.result_types)
            ]:
                return [*map(self._value, op.operands)]
        if op.dialect_name() not in ("arith", "math") or any(map(is_tensor, op.results)):
            raise misplaced(op)
        return scalar_op(graph, op, [*map(self._value, op.operands)], mask)
