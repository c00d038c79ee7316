"""Scopes and memory orders. The runtime's atomics are relaxed, so fences stand for an order."""

from collections.abc import Iterator
from contextlib import contextmanager

from musair.cpp.emit.writer import Writer
from musair.dialects.common.atomic_ops import Ordered
from musair.dialects.musa import MemoryOrder, Scope

SCOPE_SUFFIXES = {Scope.BLOCK: "_block", Scope.DEVICE: "", Scope.SYSTEM: "_system"}


def write_fence(w: Writer, scope: Scope) -> None:
    w.line(f"__threadfence{SCOPE_SUFFIXES[scope]}();")


@contextmanager
def fenced(w: Writer, op: Ordered) -> Iterator[None]:
    """Puts what is written meanwhile between the fences that the op's order needs."""
    order = op.memory_order or MemoryOrder.RELAXED
    if order.releases:
        write_fence(w, op.memory_scope)
    yield
    if order.acquires and op.results:
        write_fence(w, op.memory_scope)
