"""Order, dominators and loops of any graph, given the successors of each node.

Nothing here recurses, so a graph may be as deep as it is large.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)
Successors = Callable[[Node], Sequence[Node]]


def reachable(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """`roots` and all that they lead to, nearest first."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for node in found:
        for following in successors(node):
            if following not in seen:
                seen.add(following)
                found.append(following)
    return found


def _search(entry: Node, successors: Successors[Node]) -> tuple[dict[Node, Node], list[Node]]:
    """Depth first, last successors first. Gives each node's parent, in preorder, and postorder."""
    parents, finished, stack = {entry: entry}, [], [(entry, list(successors(entry)))]
    while stack:
        node, remaining = stack[-1]
        if not remaining:
            finished.append(stack.pop()[0])
        elif (following := remaining.pop()) not in parents:
            parents[following] = node
            stack.append((following, list(successors(following))))
    return parents, finished


def reverse_postorder(entry: Node, successors: Successors[Node]) -> list[Node]:
    """What `entry` reaches, each before its successors, back edges aside. Earlier ones go first."""
    return _search(entry, successors)[1][::-1]


def predecessors(nodes: Iterable[Node], successors: Successors[Node]) -> dict[Node, list[Node]]:
    """One for each edge. `nodes` must include their successors."""
    found: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in found:
        for following in successors(node):
            found[following].append(node)
    return found


def strong_components(entry: Node, successors: Successors[Node]) -> list[list[Node]]:
    """In topological order, by Kosaraju's method. Each starts with the node entered first."""
    order = reverse_postorder(entry, successors)
    sources, components, placed = predecessors(order, successors), [], set[Node]()
    for root in (node for node in order if node not in placed):
        members = reachable([root], lambda node: (s for s in sources[node] if s not in placed))
        components.append(members)
        placed.update(members)
    return components


def _immediate_dominators(parents: list[int], sources: list[list[int]]) -> list[int]:
    """Lengauer and Tarjan's method, with path compression. Nodes are numbered in preorder."""
    semi, best, ancestor = list(range(len(parents))), list(range(len(parents))), list(parents)
    dominators, waiting = [0] * len(parents), [list[int]() for _ in parents]

    def least_semi(start: int, current: int) -> int:
        """Of `start` and its ancestors after `current`, the one with the earliest semidominator."""
        path = [start]
        while ancestor[path[-1]] > current:
            path.append(ancestor[path[-1]])
        for node in reversed(path[:-1]):
            best[node] = min(best[node], best[ancestor[node]], key=semi.__getitem__)
            ancestor[node] = ancestor[ancestor[node]]
        return best[start]

    for node in reversed(range(len(parents))):
        for each in waiting[node]:
            least = least_semi(each, node)
            dominators[each] = least if semi[least] < node else node
        for source in sources[node]:
            semi[node] = min(semi[node], semi[least_semi(source, node)])
        waiting[semi[node]].append(node)
    for node, dominator in enumerate(dominators):
        dominators[node] = dominator if dominator == semi[node] else dominators[dominator]
    return dominators


class Dominators(Generic[Node]):
    """Of the nodes that `entry` reaches. `parents` has the immediate dominator of each other."""

    def __init__(self, entry: Node, successors: Successors[Node]) -> None:
        above, finished = _search(entry, successors)
        nodes, numbers = list(above), {node: number for number, node in enumerate(above)}
        self._sources = predecessors(reversed(finished), successors)
        immediate = _immediate_dominators(
            [numbers[parent] for parent in above.values()],
            [[numbers[source] for source in self._sources[node]] for node in nodes],
        )
        self.parents = {node: nodes[immediate[numbers[node]]] for node in reversed(finished[:-1])}
        children: dict[Node, list[Node]] = {node: [] for node in nodes}
        for node, parent in self.parents.items():
            children[parent].append(node)
        self._times: dict[tuple[Node, bool], int] = {}
        stack = [(entry, True)]
        while stack:
            node, entering = event = stack.pop()
            self._times[event] = len(self._times)
            if entering:
                stack += [(node, False), *((child, True) for child in reversed(children[node]))]

    def walk(self) -> Iterator[tuple[Node, bool]]:
        """Yields `(node, True)` before the nodes that it dominates, and `(node, False)` after."""
        return iter(self._times)

    def dominates(self, first: Node, second: Node) -> bool:
        return self._times[first, True] <= self._times[second, True] < self._times[first, False]

    def loops(self) -> dict[Node, set[Node]]:
        """The nodes of each natural loop by its header, outer loops first."""
        return {header: set(body) for header in self._sources if (body := self._loop(header))}

    def _loop(self, header: Node) -> list[Node]:
        latches = (source for source in self._sources[header] if self.dominates(header, source))
        return reachable(latches, lambda node: () if node == header else self._sources[node])
