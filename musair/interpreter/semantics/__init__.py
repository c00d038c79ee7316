"""What each op of the last level does, as closures over arrays of lanes."""

from musair.interpreter.semantics import (  # noqa: F401  Importing them fills the table.
    aggregates,
    atomics,
    blocks,
    copies,
    floats,
    host_api,
    integers,
    loads,
    matrices,
    memrefs,
    promises,
    thread_copies,
    threads,
    vectors,
    views,
    warps,
)
from musair.interpreter.semantics.table import Gate, translate

__all__ = ["Gate", "translate"]
