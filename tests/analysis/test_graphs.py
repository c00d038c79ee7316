"""Graph algorithms against their definitions, on random graphs."""

import random
from itertools import product

import pytest

from musair.support import graphs


def random_graph(seed):
    """Small, with self-loops, repeated edges, cycles of several entries and unreached nodes."""
    rng = random.Random(seed)
    size = rng.randint(1, 14)
    return [rng.choices(range(size), k=rng.choice((0, 1, 1, 2, 2, 2, 3))) for _ in range(size)]


def closure(graph, start, without=None):
    found = {start} - {without}
    for _ in graph:
        found |= {to for node in found for to in graph[node] if to != without}
    return found


@pytest.fixture(scope="module")
def samples():
    return [random_graph(seed) for seed in range(1500)]


def test_order_and_predecessors(samples):
    for graph in samples:
        order = graphs.reverse_postorder(0, graph.__getitem__)
        assert sorted(order) == sorted(closure(graph, 0))
        assert sorted(order) == sorted(graphs.reachable([0, 0], graph.__getitem__))
        sources = graphs.predecessors(order, graph.__getitem__)
        for source, target in product(order, order):
            assert sources[target].count(source) == graph[source].count(target)
            if target in graph[source] and order.index(target) <= order.index(source):
                assert source in closure(graph, target), graph


def test_earlier_successors_go_first():
    assert graphs.reverse_postorder(0, [[2, 1], [3], [3], []].__getitem__) == [0, 2, 1, 3]


def test_strong_components(samples):
    for graph in samples:
        components = graphs.strong_components(0, graph.__getitem__)
        reach = {node: closure(graph, node) for node in closure(graph, 0)}
        assert sorted(node for members in components for node in members) == sorted(reach)
        place = {node: n for n, members in enumerate(components) for node in members}
        for a, b in product(reach, reach):
            assert (place[a] == place[b]) == (a in reach[b] and b in reach[a]), graph
            assert b not in reach[a] or place[a] <= place[b], graph


def test_dominators_and_loops(samples):
    for graph in samples:
        nodes = closure(graph, 0)
        below = {node: nodes - closure(graph, 0, without=node) for node in nodes}
        found = graphs.Dominators(0, graph.__getitem__)
        assert {a: {b for b in nodes if found.dominates(a, b)} for a in nodes} == below, graph
        above = {b: [a for a in nodes - {b} if b in below[a]] for b in nodes - {0}}
        assert found.parents == {b: min(above[b], key=lambda a: len(below[a])) for b in above}

        walk = list(found.walk())
        for node in nodes:
            inside = walk[walk.index((node, True)) : walk.index((node, False))]
            assert {each for each, _ in inside} == below[node]

        latches = {top: {n for n in below[top] if top in graph[n]} for top in nodes}
        loops = {
            top: {top} | {n for n in nodes if closure(graph, n, without=top) & latches[top]}
            for top in nodes
            if latches[top]
        }
        assert found.loops() == loops, graph
        headers = list(found.loops())
        assert not any(b in loops[a] for n, a in enumerate(headers) for b in headers[:n])


def test_a_deep_graph_takes_no_recursion_and_no_quadratic_time():
    """Every node of a chain has an edge to the end and one back to the second."""
    size = 30_000

    def successors(node):
        return [size, 1, node + 1] if node < size else []

    found = graphs.Dominators(0, successors)
    assert (found.parents[size - 1], found.parents[size]) == (size - 2, 0)
    assert found.loops() == {1: set(range(1, size))}
    assert [len(each) for each in graphs.strong_components(0, successors)] == [1, size - 1, 1]
