"""The tables in tests/data/hardware, which were evaluated from the vendor's own definitions."""

import json
from functools import cache

from support.paths import DATA


@cache
def table(name):
    return json.loads((DATA / "hardware" / f"{name}.json").read_text())


def instructions(unit, target):
    """Yields (a, b, (m, n, k), row of the table) for each WMMA or SQMMA of a target."""
    for row in table("mma_shapes")[unit][target]:
        for shape in row["shapes"]:
            yield row["a"], row["b"], tuple(map(int, shape.split("x"))), row
