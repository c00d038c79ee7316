"""The scope and memory order of an atomic or a fence, from what the source says of them."""

from typing import TypedDict

from musair.cpp.importer.ssa import Value
from musair.dialects.musa import MemoryOrder, Scope

# For NVPTX, clang drops the scope of its scoped builtins. So the headers put this op around the
# address, with the scope as its second operand.
IN_SCOPE = "in_scope"
# By the values of `__MEMORY_SCOPE_*` and of `__ATOMIC_*`.
_SCOPES = dict(
    enumerate([Scope.SYSTEM, Scope.DEVICE, Scope.BLOCK, Scope.BLOCK, Scope.BLOCK, Scope.DEVICE])
)
_ORDERS = dict(enumerate([MemoryOrder.RELAXED, MemoryOrder.ACQUIRE, *list(MemoryOrder)[1:]]))


class Ordering(TypedDict):
    scope: Scope | None
    order: MemoryOrder | None


def _scope(number: Value) -> Scope:
    """One that is not a constant counts as the widest."""
    return _SCOPES.get(number.number, Scope.SYSTEM) if number.op == "const" else Scope.SYSTEM


def ordering_of(words: str, pointer: Value) -> Ordering:
    """`words` are a scope and then an order. Either may be missing."""
    scope, _, order = words.partition(" ")
    stated = _scope(pointer.args[1]) if pointer.op == IN_SCOPE else Scope(scope or Scope.DEVICE)
    return Ordering(
        scope=None if stated is Scope.DEVICE else stated,
        order=MemoryOrder(order) if order else None,
    )


def fence_ordering(fence: Value) -> tuple[Scope, MemoryOrder | None]:
    """From its words, or else from the operands of a scoped builtin."""
    if fence.args:
        order, scope = fence.args
        return _scope(scope), _ORDERS.get(order.number) if order.op == "const" else None
    word, _, stated = fence.text.partition(" ")
    return Scope(word), MemoryOrder(stated) if stated else None
