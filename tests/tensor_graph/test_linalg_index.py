"""The index algebra that fusion relies on, against integer arithmetic."""

import operator
from math import prod

import numpy as np

from musair.tensor_graph.index import Index, Symbol, Variable, delinearize, linearize


def test_simplification_keeps_values_and_bounds():
    rng = np.random.default_rng(0)
    extents = (5, 12, 3)
    variables = [Variable(Index.of(extent)) for extent in extents]
    grids = np.indices(extents)
    for _ in range(300):
        pool = list(zip(map(Index.of, variables), grids, strict=True))
        for _ in range(6):
            (index, values), other = (pool[i] for i in rng.integers(len(pool), size=2))
            number = int(rng.choice([2, 3, 4, 12, 36]))
            function = rng.choice(
                [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]
            )
            right = other if function in (operator.add, operator.sub) else (number, number)
            pool.append((function(index, right[0]), function(values, right[1])))
        index, values = pool[-1]
        assert index.bounds[0] <= values.min() and values.max() <= index.bounds[1]
        assert not index.within(Index.of(int(values.max())))
        point = tuple(int(rng.integers(extent)) for extent in extents)
        assert index.substitute(dict(zip(variables, map(Index.of, point), strict=True))) == int(
            values[point]
        )


def test_reshapes_cancel_with_static_and_dynamic_sizes():
    dynamic = Index.of(Symbol(value=None, dimension=0))
    for sizes in ([Index.of(3), Index.of(1), Index.of(8)], [dynamic, Index.of(4), dynamic]):
        index = tuple(Index() if size == 1 else Index.of(Variable(size)) for size in sizes)
        assert delinearize(linearize(index, sizes), sizes) == index
        flat = Index.of(Variable(prod(sizes, start=Index.of(1))))
        assert linearize(delinearize(flat, sizes), sizes) == flat
