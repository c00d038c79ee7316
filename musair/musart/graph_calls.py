"""Graphs as wholes: their edges, and instantiating, updating and launching them."""

from __future__ import annotations

from collections.abc import Sequence

from musair.musart import values
from musair.musart.dispatch import handles
from musair.musart.errors import Refusal, require
from musair.musart.executable_graphs import ExecutableGraph
from musair.musart.graph_updates import UpdateFailure, update_graph
from musair.musart.graphs import Child, Graph, Node, destroy_node
from musair.musart.operations import Copy, Fill, KernelLaunch
from musair.musart.session import Session
from musair.musart.values import NO_FLAGS, Flags, Record, is_handle
from musair.runtime.ordering import Stream

is_handle("musaGraphExec_t", ExecutableGraph)

_NODE = "musaGraphNode_t"


@handles("musaGraphCreate")
def _create(session: Session) -> Graph:
    return Graph()


@handles("musaGraphClone")
def clone(session: Session, graph: Graph) -> Graph:
    require(not graph.has_memory, "NotSupported")
    return graph.clone()


@handles("musaGraphDestroy")
def _destroy(session: Session, graph: Graph) -> None:
    require(not graph.is_owned)
    graph.destroy(session.handles)


def _graph_of(node: Node) -> Graph:
    assert node.graph is not None, "a node's handle goes when it leaves its graph"
    return node.graph


@handles("musaGraphDestroyNode")
def _destroy_node(session: Session, node: Node) -> None:
    require(not session.captures.is_building(_graph_of(node)))
    _graph_of(node).remove(node)
    destroy_node(node, session.handles)


@handles("musaGraphNodeFindInClone")
def find_in_clone(session: Session, node: Node, clone: Graph) -> Node:
    require(node in clone.clones and clone.clones[node].graph)
    return clone.clones[node]


def _give_lists(session: Session, count: int, *lists: tuple[str, int, Sequence[object]]) -> None:
    """Fills arrays, each given with its type and address, whose length is at `count`.

    With no array, that is told the full length. Arrays that are too long get nulls.
    """
    length = len(lists[0][2])
    if any(address for _, address, _ in lists):
        room = values.read(session, "size_t", count)
        require(0 <= room <= values.MOST_ELEMENTS)
        for type, address, items in lists:
            if address:
                padded = [*items[:room], *[None] * (room - length)]
                session.channel.write(address, values.pack_array(session, type, padded))
        length = min(length, room)
    values.write(session, "size_t", count, length)


def _give_nodes(session: Session, found: list[Node], nodes: int, count: int, data: int = 0) -> None:
    require(nodes or not data)
    edge_data = "musaGraphEdgeData", data, [None] * len(found)
    _give_lists(session, count, (_NODE, nodes, found), edge_data)


@handles("musaGraphGetNodes")
def _nodes(session: Session, graph: Graph, nodes: int, count: int) -> None:
    _give_nodes(session, list(graph.nodes), nodes, count)


@handles("musaGraphGetRootNodes")
def _roots(session: Session, graph: Graph, nodes: int, count: int) -> None:
    _give_nodes(session, [each for each in graph.nodes if not each.dependencies], nodes, count)


@handles("musaGraphNodeGetDependencies")
def _dependencies(session: Session, node: Node, nodes: int, count: int, edge_data: int = 0) -> None:
    _give_nodes(session, node.dependencies, nodes, count, edge_data)


@handles("musaGraphNodeGetDependentNodes")
def _dependents(session: Session, node: Node, nodes: int, count: int, edge_data: int = 0) -> None:
    found = [second for first, second in _graph_of(node).edges() if first is node]
    _give_nodes(session, found, nodes, count, edge_data)


@handles("musaGraphGetEdges")
def _edges(
    session: Session, graph: Graph, firsts: int, seconds: int, count: int, edge_data: int = 0
) -> None:
    require(bool(firsts) == bool(seconds) and (firsts or not edge_data))
    edges = list(graph.edges())
    _give_lists(
        session,
        count,
        (_NODE, firsts, [first for first, _ in edges]),
        (_NODE, seconds, [second for _, second in edges]),
        ("musaGraphEdgeData", edge_data, [None] * len(edges)),
    )


def _given_edges(graph: Graph, firsts: list[Node], seconds: list[Node]) -> list[tuple[Node, Node]]:
    graph.require_own(firsts + seconds)
    edges = list(zip(firsts, seconds, strict=True))
    require(len(set(edges)) == len(edges))
    return edges


@handles("musaGraphAddDependencies")
def _add_edges(session: Session, graph: Graph, firsts: list[Node], seconds: list[Node]) -> None:
    edges = _given_edges(graph, firsts, seconds)
    require(not any(first is second or first in second.dependencies for first, second in edges))
    for first, second in edges:
        second.dependencies.append(first)


@handles("musaGraphRemoveDependencies")
def _remove_edges(session: Session, graph: Graph, firsts: list[Node], seconds: list[Node]) -> None:
    edges = _given_edges(graph, firsts, seconds)
    require(all(first in second.dependencies and not graph.has_memory for first, second in edges))
    for first, second in edges:
        second.dependencies.remove(first)


@handles("musaGraphInstantiate", "musaGraphInstantiateWithFlags")
def _instantiate(session: Session, graph: Graph, flags: Flags = NO_FLAGS) -> ExecutableGraph:
    # This one needs a stream, which only the struct can name.
    require("musaGraphInstantiateFlagUpload" not in flags)
    return ExecutableGraph(session, graph, flags)


@handles("musaGraphInstantiateWithParams")
def _instantiate_by_struct(session: Session, graph: Graph, parameters: int) -> ExecutableGraph:
    given, result = (session, "musaGraphInstantiateParams", parameters), "Error"
    word = values.member_word(*given, "flags")
    try:
        flags, result = values.decode_flags("musaGraphInstantiateFlags", word), "InvalidStructure"
        executable, result = ExecutableGraph(session, graph, flags), "Success"
    finally:
        values.write_member(*given, "errNode_out", None)
        values.write_member(*given, "result_out", f"musaGraphInstantiate{result}")
    return executable


@handles("musaGraphExecGetFlags")
def _flags(session: Session, executable: ExecutableGraph) -> Flags:
    return executable.flags - {"musaGraphInstantiateFlagUpload"}


@handles("musaGraphUpload")
def _upload(session: Session, stream: Stream) -> None:
    session.captures.require_none(stream)


@handles("musaGraphLaunch")
def _launch(session: Session, executable: ExecutableGraph, stream: Stream) -> None:
    if session.captures.for_work(stream):
        session.issue(stream, Child(clone(session, executable.graph)))
    else:
        executable.launch(session, stream)


@handles("musaGraphExecDestroy")
def _destroy_executable(session: Session, executable: ExecutableGraph) -> None:
    executable.destroy(session)


@handles("musaGraphExecUpdate")
def _update(session: Session, executable: ExecutableGraph, graph: Graph, **results: int) -> None:
    """It tells the outcome in a struct, `info`, or in the older way in `node` and `result`."""
    require(results.get("info") or results.get("result"))

    def tell(outcome: Record) -> None:
        if "info" in results:
            values.write(session, "musaGraphExecUpdateResultInfo", results["info"], outcome)
            return
        values.write(session, "musaGraphExecUpdateResult", results["result"], outcome.result)
        if results["node"]:
            values.write(session, _NODE, results["node"], outcome.errorNode)

    try:
        update_graph(session, executable.graph, graph)
    except UpdateFailure as failure:
        tell(Record(result=failure.result, errorNode=failure.node, errorFromNode=failure.earlier))
        raise
    tell(Record(result="musaGraphExecUpdateSuccess", errorNode=None))


def _switchable(session: Session, executable: ExecutableGraph, node: Node) -> Node:
    if not isinstance(node.operation, KernelLaunch | Copy | Fill):
        raise Refusal
    return find_in_clone(session, node, executable.graph)


@handles("musaGraphNodeSetEnabled")
def _enable(session: Session, executable: ExecutableGraph, node: Node, is_enabled: int) -> None:
    _switchable(session, executable, node).is_enabled = bool(is_enabled)


@handles("musaGraphNodeGetEnabled")
def _is_enabled(session: Session, executable: ExecutableGraph, node: Node) -> int:
    return int(_switchable(session, executable, node).is_enabled)
