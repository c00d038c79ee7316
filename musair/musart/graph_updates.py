"""Gives the nodes of an executable graph other parameters, where CUDA can."""

from __future__ import annotations

from collections.abc import Iterator

from musair.dialects.musa import Space
from musair.musart.errors import Refusal
from musair.musart.graphs import Graph, Node
from musair.musart.operations import Copy, Fill, KernelLaunch, Operation, Side
from musair.musart.session import Session


class UpdateFailure(Refusal):
    """`result` is a musaGraphExecUpdateResult after `Error`. The nodes are of the new graph."""

    def __init__(self, result: str, node: Node | None = None, earlier: Node | None = None) -> None:
        super().__init__("GraphExecUpdateFailure")
        self.result, self.node, self.earlier = f"musaGraphExecUpdateError{result}", node, earlier


def _home(session: Session, side: Side) -> int | None:
    """The device that has the memory, or None for the host."""
    allocation, _ = session.runtime.transfers.find(side.address)
    return allocation.device if allocation and allocation.space is not Space.HOST else None


def _fixed(session: Session, operation: Operation) -> object:
    """What no update may change."""
    match operation:
        case KernelLaunch():
            return operation.is_cooperative
        case Copy():
            return _home(session, operation.to), _home(session, operation.source)
        case Fill(to, pattern, extent) if extent[1] > 1:
            return _home(session, to), to.pitch, len(pattern), extent
        case Fill(to):
            return _home(session, to)
    return None


def _pairs(old: Graph, new: Graph) -> dict[Node, Node]:
    """The old node for each new one: leaves in their order, then dependencies in theirs."""
    if len(old.nodes) != len(new.nodes):
        raise UpdateFailure("TopologyChanged")
    if len(leaves := new.leaves()) != len(old.leaves()):
        raise UpdateFailure("TopologyChanged", *leaves[-1:])
    pairs = dict(zip(leaves, old.leaves(), strict=True))
    unvisited, taken = list(pairs), set(pairs.values())
    for node in unvisited:
        if len(node.dependencies) != len(pairs[node].dependencies):
            raise UpdateFailure("TopologyChanged", node)
        for each, other in zip(node.dependencies, pairs[node].dependencies, strict=True):
            if each not in pairs and other not in taken:
                pairs[each] = other
                taken.add(other)
                unvisited.append(each)
            elif pairs.get(each) is not other:
                raise UpdateFailure("TopologyChanged", node, each)
    if len(pairs) != len(new.nodes):
        raise UpdateFailure("TopologyChanged")
    return pairs


def _changes(session: Session, old: Node, new: Node) -> Iterator[tuple[Node, Node]]:
    if type(old.operation) is not type(new.operation):
        raise UpdateFailure("NodeTypeChanged", new)
    if isinstance(new.operation, KernelLaunch) and old.device != new.device:
        raise UpdateFailure("UnsupportedFunctionChange", new)
    if _fixed(session, old.operation) != _fixed(session, new.operation):
        raise UpdateFailure("ParametersChanged", new)
    if old.child and new.child:
        yield from _graph_changes(session, old.child, new.child)
    else:
        yield old, new


def _graph_changes(session: Session, old: Graph, new: Graph) -> Iterator[tuple[Node, Node]]:
    for node, other in _pairs(old, new).items():
        yield from _changes(session, other, node)


def _apply(changes: Iterator[tuple[Node, Node]]) -> None:
    """An update that fails changes nothing."""
    for old, new in list(changes):
        old.operation, old.position = new.operation, new.position


def update_graph(session: Session, old: Graph, new: Graph) -> None:
    _apply(_graph_changes(session, old, new))


def update_node(session: Session, old: Node, new: Node) -> None:
    try:
        _apply(_changes(session, old, new))
    except UpdateFailure:
        raise Refusal from None
