"""What a kernel computes, as a graph of scalar nodes over loop variables.

Equal nodes are one object. A node knows which variables it depends on, which later decides the
shape of its tile and the loop that it belongs in.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan

from xdsl.dialects.builtin import (
    AnyFloat,
    BFloat16Type,
    Float16Type,
    Float32Type,
    FloatAttr,
    IndexType,
    IntegerAttr,
    LocationAttr,
    StringAttr,
    UnknownLoc,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue

from musair.tensor_graph.index import Atom, Index, Indices, Variable
from musair.tensor_graph.shapes import INDEX_ARITHMETIC
from musair.upstream import arith, math

INDEX = IndexType()

STATE = Variable(Index.of(1))
"""Stands, among a node's variables, for what a loop has accumulated so far."""

FOLDED_FLOATS = (BFloat16Type, Float16Type, Float32Type)
"""The types to which a constant is narrowed while compiling."""

_POWERS = (math.FPowIOp, math.PowFOp)
_NARROW_FLOATS = [each() for each in FOLDED_FLOATS]


@dataclass(frozen=True)
class Operator:
    """What a node does with its operands."""

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return of_operands


@dataclass(frozen=True)
class Constant(Operator):
    value: IntegerAttr | FloatAttr


@dataclass(frozen=True)
class Argument(Operator):
    """A scalar of the host."""

    value: SSAValue


@dataclass(frozen=True)
class Scalar(Operator):
    """Result `number` of an `arith` or `math` op."""

    kind: type[Operation]
    types: tuple[Attribute, ...]
    properties: tuple[tuple[str, Attribute], ...] = ()
    number: int = 0
    attributes: tuple[tuple[str, Attribute], ...] = ()


@dataclass(frozen=True)
class Nested(Operator):
    """Result `number` of an op with regions. Operands: whether it runs, then its `scalars`.

    With no `number`, the op runs for its assertions, and the node is whether it ran.
    """

    op: Operation
    scalars: tuple[SSAValue, ...]
    number: int | None


@dataclass(frozen=True)
class Position(Operator):
    index: Index

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return self.index.variables


@dataclass(frozen=True)
class Within(Operator):
    """Whether `index` lies in [0, size)."""

    index: Index
    size: Index

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return self.index.variables | self.size.variables


@dataclass(frozen=True)
class Load(Operator):
    """An element of a tensor in memory, or zero unless all operands are true."""

    tensor: SSAValue
    index: Indices
    address: Index

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return of_operands | self.address.variables


@dataclass(frozen=True)
class Choose(Operator):
    """The first operand if all from the third on are true, else the second."""


@dataclass(frozen=True)
class Check(Operator):
    """The first operand, after asserting the second."""

    message: StringAttr


@dataclass(frozen=True)
class Reduce(Operator):
    """The operand, combined over all values of `over` in any order."""

    combiner: Scalar
    identity: Node
    over: tuple[Variable, ...]

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return of_operands - {*self.over}


@dataclass(frozen=True)
class Carried(Operator):
    """Value `number` of a `Fold` before a step."""

    number: int
    depends: frozenset[Variable]

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return self.depends | {STATE}


@dataclass(frozen=True)
class Fold(Operator):
    """A loop that runs in order. Operands: the first values, then the values after a step."""

    over: tuple[Variable, ...]
    carried: tuple[Node, ...]

    def variables(self, of_operands: frozenset[Variable]) -> frozenset[Variable]:
        return of_operands.union(self.carried[0].variables) - {STATE, *self.over}


@dataclass(frozen=True)
class Result(Operator):
    """The last value `number` of the operand, a `Fold`."""

    number: int


class Node(Atom):
    """One scalar. It is an atom, since an index may depend on data."""

    def __init__(
        self,
        operator: Operator,
        type: Attribute,
        operands: tuple[Node, ...],
        location: LocationAttr,
    ) -> None:
        super().__init__()
        self.operator = operator
        self.type = type
        self.operands = operands
        self.location = location
        self.variables = operator.variables(frozenset().union(*(o.variables for o in operands)))

    def is_a(self, *kinds: type[Operation]) -> bool:
        return isinstance(self.operator, Scalar) and self.operator.kind in kinds

    @property
    def number(self) -> float | None:
        return self.operator.value.value.data if isinstance(self.operator, Constant) else None

    @property
    def is_zero(self) -> bool:
        """Whether all bits are known to be clear, which those of -0.0 are not."""
        return str(self.number) in ("0", "0.0")

    @property
    def index(self) -> Index:
        if isinstance(self.operator, Position) and not self.operator.index.is_large:
            return self.operator.index
        return Index.of(self if self.number is None else int(self.number))


Mask = tuple[Node, ...]
"""The conditions under which a value is needed. Elsewhere, computing it must not fault."""


def reachable(roots: Iterable[Node], only: Callable[[Node], bool] = bool) -> Iterator[Node]:
    """Each node that the roots are computed from, once, by way of nodes that pass `only`."""
    pending, seen = list(roots), set()
    while pending:
        if (node := pending.pop()) not in seen and only(node):
            seen.add(node)
            pending += node.operands
            yield node


class Graph:
    """Makes nodes, at the current `location`."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}
        self.location: LocationAttr = UnknownLoc()

    def node(self, operator: Operator, type: Attribute, *operands: Node) -> Node:
        key = (operator, type, operands)
        if key not in self._nodes:
            self._nodes[key] = Node(operator, type, operands, self.location)
        return self._nodes[key]

    def constant(self, value: float, type: Attribute) -> Node:
        return self.node(Constant(arith.scalar_of(value, type)), type)

    def position(self, index: Index) -> Node:
        if index.constant is not None:
            return self.constant(index.constant, INDEX)
        return index.atom if isinstance(index.atom, Node) else self.node(Position(index), INDEX)

    def within(self, index: Index, size: Index) -> Mask:
        return () if index.within(size) else (self.node(Within(index, size), i1),)

    def inside(self, index: Sequence[Index], sizes: Sequence[Index]) -> Mask:
        return sum(map(self.within, index, sizes), ())

    def not_empty(self, loops: Iterable[Variable]) -> Mask:
        """Whether the loops run at all. A node that uses no counter is computed ahead of them."""
        extents = [loop.extent for loop in sorted(loops, key=lambda loop: loop.key)]
        return self.inside([Index()] * len(extents), extents)

    def checked(self, value: Node, conditions: Mask, mask: Mask, message: StringAttr) -> Node:
        """`value`, after asserting the conditions where `mask` holds."""
        if not conditions:
            return value
        holds = self.choose(mask, self.all(conditions), self.constant(1, i1))
        return self.node(Check(message), value.type, value, holds)

    def op(self, kind: type[Operation], *operands: Node, to: Attribute | None = None) -> Node:
        """The op as it is, with a result like its last operand unless `to` says otherwise."""
        result = to or operands[-1].type
        return self.node(Scalar(kind, (result,)), result, *operands)

    def apply(self, operator: Scalar, *operands: Node) -> Node:
        """A scalar op. Sums and products of indices stay open to analysis."""
        result, first = operator.types[operator.number], operands[0]
        if result == INDEX and (rule := INDEX_ARITHMETIC.get(operator.kind)):
            # Products of products could grow without bound.
            if operator.kind is not arith.MuliOp or any(o.index.on_host for o in operands):
                return self.position(rule(first.index, operands[1].index))
        elif operator.kind is arith.IndexCastOp and first.is_a(arith.IndexCastOp):
            if first.type == i64 and result == INDEX:
                return first.operands[0]
        elif operator == Scalar(arith.TruncFOp, (result,)) and isinstance(result, FOLDED_FLOATS):
            # PyTorch writes its scalars in f64, which some targets lack.
            number = first.number
            if number is not None and not isnan(number):
                return self.constant(result.round(number), result)
        elif operator.kind in _POWERS and operands[1].number == 2 and result in _NARROW_FLOATS:
            # The square is exact in f64, in which a power is computed, so the value is the same.
            return self.node(replace(operator, kind=arith.MulfOp), result, first, first)
        return self.node(operator, result, *operands)

    def compare(self, predicate: str, left: Node, right: Node) -> Node:
        """`predicate` is spelt as in `arith.cmpi` or, for floats, `arith.cmpf`."""
        floats = isinstance(left.type, AnyFloat)
        names = arith.CMPF_COMPARISON_OPERATIONS if floats else arith.CMPI_COMPARISON_OPERATIONS
        properties = (("predicate", IntegerAttr(names.index(predicate), i64)),)
        kind = arith.CmpfOp if floats else arith.CmpiOp
        return self.node(Scalar(kind, (i1,), properties), i1, left, right)

    def all(self, conditions: Sequence[Node]) -> Node:
        result, *rest = dict.fromkeys(conditions) or [self.constant(1, i1)]
        for condition in rest:
            result = self.op(arith.AndIOp, result, condition)
        return result

    def negate(self, condition: Node) -> Node:
        return self.op(arith.XOrIOp, condition, self.constant(1, i1))

    def choose(self, conditions: Mask, then: Node, otherwise: Node) -> Node:
        masked = isinstance(then.operator, Load) and {*conditions} <= {*then.operands}
        if not conditions or then is otherwise or (masked and otherwise.is_zero):
            return then
        return self.node(Choose(), then.type, then, otherwise, *conditions)

    def substitute(self, node: Node, replacements: Mapping[Node, Node]) -> Node:
        """For small graphs: shared nodes are visited once per use."""
        if node in replacements:
            return replacements[node]
        operands = (self.substitute(operand, replacements) for operand in node.operands)
        return self.node(node.operator, node.type, *operands)
