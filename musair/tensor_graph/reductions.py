"""Recognises the reductions whose steps may run in any order."""

from collections.abc import Callable, Sequence
from math import inf

from xdsl.dialects.builtin import AnyFloat, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Operation

from musair.tensor_graph.graph import INDEX, STATE, Carried, Check, Graph, Node, Reduce, Scalar
from musair.tensor_graph.index import Index, Variable, linearize, product
from musair.upstream import arith

# Associative and commutative ops, with their identity for a given width.
_IDENTITIES: dict[type[Operation], Callable[[int], float]] = {
    arith.AddfOp: lambda bits: -0.0,
    arith.MulfOp: lambda bits: 1.0,
    arith.MaximumfOp: lambda bits: -inf,
    arith.MinimumfOp: lambda bits: inf,
    arith.MaxnumfOp: lambda bits: float("nan"),
    arith.MinnumfOp: lambda bits: float("nan"),
    arith.AddiOp: lambda bits: 0,
    arith.MuliOp: lambda bits: 1,
    arith.AndIOp: lambda bits: -1,
    arith.OrIOp: lambda bits: 0,
    arith.XOrIOp: lambda bits: 0,
    arith.MaxSIOp: lambda bits: -(1 << (bits - 1)),
    arith.MinSIOp: lambda bits: (1 << (bits - 1)) - 1,
    arith.MaxUIOp: lambda bits: 0,
    arith.MinUIOp: lambda bits: -1,
}


# A step of a loop as a tree: the name of an input, or an op's class or predicate and its operands.
_Tree = str | tuple[object, ...]


def _pytorch(extreme: type[Operation], beats: str) -> set[tuple[_Tree, _Tree]]:
    index = (arith.SelectOp, (beats, "x", "best"), "i", "at")
    return {((extreme, "x", "best"), index), ((extreme, "best", "x"), index)}


def _jax(beats: str, equals: str) -> set[tuple[_Tree, _Tree]]:
    keep: _Tree = (beats, "best", "x")
    if equals == "oeq":
        keep = (arith.OrIOp, keep, ("une", "best", "best"))
    tie = (arith.AndIOp, (equals, "best", "x"), ("slt", "at", "i"))
    index = (arith.SelectOp, (arith.OrIOp, keep, tie), "at", "i")
    return {((arith.SelectOp, keep, "best", "x"), index)}


# The bodies that find an extreme and its first position. Values: the op that finds the extreme,
# and whether the search ends at a NaN, where otherwise the first NaN wins.
_SEARCHES: dict[tuple[_Tree, _Tree], tuple[type[Operation], bool]] = {
    body: search
    for bodies, search in (
        (_pytorch(arith.MaximumfOp, "ogt"), (arith.MaximumfOp, True)),
        (_pytorch(arith.MinimumfOp, "olt"), (arith.MinimumfOp, True)),
        (_pytorch(arith.MaxSIOp, "sgt"), (arith.MaxSIOp, False)),
        (_pytorch(arith.MinSIOp, "slt"), (arith.MinSIOp, False)),
        (_jax("ogt", "oeq"), (arith.MaximumfOp, False)),
        (_jax("olt", "oeq"), (arith.MinimumfOp, False)),
        (_jax("sgt", "eq"), (arith.MaxSIOp, False)),
        (_jax("slt", "eq"), (arith.MinSIOp, False)),
    )
    for body in bodies
}
_DEEPEST_SEARCH = 6


def identity_of(kind: type[Operation], type: Attribute) -> float | None:
    """None unless the op is associative and commutative, and the type holds its identity."""
    if kind not in _IDENTITIES or (isinstance(type, AnyFloat) and type.bitwidth <= 8):
        return None
    return _IDENTITIES[kind](type.bitwidth if isinstance(type, IntegerType) else 64)


def _identity(graph: Graph, kind: type[Operation], type: Attribute) -> Node:
    identity = identity_of(kind, type)
    assert identity is not None
    return graph.constant(identity, type)


def _reduce(
    graph: Graph,
    kind: type[Operation],
    element: Node,
    over: Sequence[Variable],
    start: Node | None = None,
) -> Node:
    start = start or _identity(graph, kind, element.type)
    operator = Reduce(Scalar(kind, (element.type,)), start, tuple(over))
    return graph.node(operator, element.type, element)


def in_any_order(
    graph: Graph,
    firsts: Sequence[Node],
    steps: Sequence[Node],
    number: int,
    over: Sequence[Variable],
) -> Node | None:
    """Result `number` of a loop over `over`, if the order of its steps is free.

    `firsts` are the carried values before the loop, and `steps` those after one step.
    """
    step, checks = steps[number], []
    while isinstance(step.operator, Check) and STATE not in step.operands[1].variables:
        checks.append(step)
        step = step.operands[0]
    if isinstance(step.operator, Scalar) and identity_of(step.operator.kind, step.type) is not None:
        for carried, element in (step.operands, step.operands[::-1]):
            own = isinstance(carried.operator, Carried) and carried.operator.number == number
            if own and STATE not in element.variables:
                for check in reversed(checks):
                    graph.location = check.location
                    element = graph.node(check.operator, element.type, element, check.operands[1])
                graph.location = step.location
                kind, first = step.operator.kind, firsts[number]
                # Adding 0.0 many times does no more than adding it once.
                if first is _identity(graph, kind, step.type) or (
                    kind is arith.AddfOp and first.is_zero
                ):
                    return _reduce(graph, kind, element, over, first)
                return graph.apply(step.operator, first, _reduce(graph, kind, element, over))
    return _search(graph, firsts, steps, number, over) if len(steps) == 2 else None


def _tree(node: Node, names: dict[Node, str], depth: int = 0) -> _Tree:
    """Names the inputs of the step x and i as they first appear."""
    operator = node.operator
    if isinstance(operator, Carried):
        return names.setdefault(node, ("best", "at")[operator.number])
    if STATE not in node.variables:
        return names.setdefault(node, "i" if "x" in names.values() else "x")
    if not isinstance(operator, Scalar) or depth > _DEEPEST_SEARCH:
        return "?"
    head: object = operator.kind
    if isinstance(predicate := dict(operator.properties).get("predicate"), IntegerAttr):
        floats = operator.kind is arith.CmpfOp
        spellings = arith.CMPF_COMPARISON_OPERATIONS if floats else arith.CMPI_COMPARISON_OPERATIONS
        head = spellings[predicate.value.data]
    return (head, *(_tree(each, names, depth + 1) for each in node.operands))


def _search(
    graph: Graph,
    firsts: Sequence[Node],
    steps: Sequence[Node],
    number: int,
    over: Sequence[Variable],
) -> Node | None:
    """An argmax or argmin: finds the winner by plain reductions, then runs one step on it."""
    names: dict[Node, str] = {}
    search = _SEARCHES.get((_tree(steps[0], names), _tree(steps[1], names)))
    if search is None or len(names) != 4 or identity_of(search[0], firsts[0].type) is None:
        return None
    (kind, ends_at_nan), nodes = search, {name: node for node, name in names.items()}
    extents = [variable.extent for variable in over]
    x, counted = nodes["x"], nodes["i"]
    while counted.is_a(arith.IndexCastOp, arith.TruncIOp):
        counted = counted.operands[0]
    narrow = isinstance(firsts[1].type, IntegerType) and firsts[1].type.bitwidth < 32
    if (
        narrow
        or counted.type != INDEX
        or counted.index != linearize([*map(Index.of, over)], extents)
    ):
        return None
    end = graph.position(product(extents))

    def first_where(condition: Node) -> Node:
        return _reduce(graph, arith.MinSIOp, graph.choose((condition,), counted, end), over)

    is_nan = graph.compare("uno", x, x) if isinstance(x.type, AnyFloat) else None
    if is_nan and ends_at_nan:
        before = graph.compare("slt", counted, first_where(is_nan))
        x = graph.choose((before,), x, _identity(graph, kind, x.type))
    best = _reduce(graph, kind, x, over)
    wins = graph.compare("oeq" if is_nan else "eq", x, best)
    winner = first_where(
        graph.op(arith.OrIOp, wins, is_nan) if is_nan and not ends_at_nan else wins
    )
    given = {nodes["x"]: best, counted: winner, nodes["best"]: firsts[0], nodes["at"]: firsts[1]}
    not_empty = graph.within(Index(), end.index)
    return graph.choose(not_empty, graph.substitute(steps[number], given), firsts[number])
