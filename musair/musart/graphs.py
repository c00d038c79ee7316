"""Graphs of work, as a program captures or builds them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush

from musair.diagnostics import Position
from musair.musart.errors import require
from musair.musart.handles import Handles
from musair.musart.operations import Allocate, Free, Nothing, Operation


class Node:
    def __init__(self, operation: Operation, position: Position | None, device: int) -> None:
        self.operation, self.position, self.device = operation, position, device
        self.graph: Graph | None = None
        self.dependencies: list[Node] = []
        self.is_enabled = True

    @property
    def child(self) -> Graph | None:
        return self.operation.graph if isinstance(self.operation, Child) else None


class Child(Nothing):
    """An executable graph has the nodes of `graph` in its place, and then this, to join them."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        graph.is_owned = True


class Graph:
    def __init__(self) -> None:
        # In the order in which they were added.
        self.nodes: dict[Node, None] = {}
        # For a clone: its nodes, and those of its children, by the nodes that they were made from.
        self.clones: dict[Node, Node] = {}
        # Whether a capture or a child node has it, so that the program cannot destroy it.
        self.is_owned = False
        # Whether it allocates or frees. Then it cannot be cloned, and nothing can be taken from it.
        self.has_memory = False
        self._freed: set[int] = set()
        self.executables = 0

    def require_own(self, nodes: Sequence[Node]) -> None:
        require(all(each.graph is self for each in nodes))

    def add(self, node: Node, dependencies: Sequence[Node]) -> Node:
        self.require_own(dependencies)
        require(len(set(dependencies)) == len(dependencies))
        if isinstance(node.operation, Free):
            require(node.operation.address not in self._freed)
            self._freed.add(node.operation.address)
        self.has_memory |= isinstance(node.operation, Allocate | Free)
        node.graph, node.dependencies = self, list(dependencies)
        self.nodes[node] = None
        return node

    def remove(self, node: Node) -> None:
        require(not self.has_memory)
        del self.nodes[node]
        for each in self.nodes:
            if node in each.dependencies:
                each.dependencies.remove(node)
        node.graph = None

    def edges(self) -> Iterator[tuple[Node, Node]]:
        return ((first, second) for second in self.nodes for first in second.dependencies)

    def leaves(self) -> list[Node]:
        awaited = {first for first, _ in self.edges()}
        return [each for each in self.nodes if each not in awaited]

    def clone(self) -> Graph:
        clone = Graph()
        for node in self.nodes:
            copy = clone.clones[node] = Node(node.operation, node.position, node.device)
            copy.is_enabled = node.is_enabled
            if node.child:
                copy.operation = Child(inner := node.child.clone())
                clone.clones |= inner.clones
            clone.add(copy, [])
        for node in self.nodes:
            clone.clones[node].dependencies = [clone.clones[each] for each in node.dependencies]
        return clone

    def in_order(self) -> list[Node]:
        """Each after its dependencies, and otherwise as they were added. A cycle is refused."""
        nodes = list(self.nodes)
        blockers = [len(each.dependencies) for each in nodes]
        followers: dict[Node, list[int]] = {each: [] for each in nodes}
        for index, node in enumerate(nodes):
            for each in node.dependencies:
                followers[each].append(index)
        ready, ordered = [index for index, count in enumerate(blockers) if not count], []
        while ready:
            ordered.append(node := nodes[heappop(ready)])
            for index in followers[node]:
                blockers[index] -= 1
                if not blockers[index]:
                    heappush(ready, index)
        require(len(ordered) == len(nodes))
        return ordered

    def destroy(self, handles: Handles) -> None:
        """It also breaks the cycles, since the collector seldom runs."""
        for node in self.nodes:
            destroy_node(node, handles)
        self.nodes, self.clones = {}, {}
        handles.forget(self)


def destroy_node(node: Node, handles: Handles) -> None:
    if node.child:
        node.child.destroy(handles)
    node.graph, node.dependencies, node.operation = None, [], Nothing()
    handles.forget(node)
