"""What an op does to memory, for passes that move, merge or erase ops."""

from collections.abc import Iterator
from functools import cache

from xdsl.ir import Operation
from xdsl.traits import MemoryEffect, MemoryEffectKind, RecursiveMemoryEffect

from musair.dialects.traits import Convergent

__all__ = ["effects", "is_convergent", "may_write"]

Effects = frozenset[MemoryEffectKind]


def children(op: Operation) -> Iterator[Operation]:
    return (child for region in op.regions for block in region.blocks for child in block.ops)


@cache
def _effect_traits(op_type: type[Operation]) -> tuple[MemoryEffect, ...]:
    # A while loop may never end, or may be waiting for another thread.
    if op_type.has_trait(Convergent) or op_type.name == "scf.while":
        return ()
    return tuple(op_type.get_traits_of_type(MemoryEffect))  # type: ignore[type-abstract]


def effects(op: Operation) -> Effects | None:
    """The kinds of effect that `op` has, or None if it must stay where and as often as it is.

    Ops inside it count. Barriers, fences, atomics, calls and convergent ops give None.
    """
    traits = _effect_traits(type(op))
    if not traits:
        return None
    kinds: Effects = frozenset()
    for trait in traits:
        if isinstance(trait, RecursiveMemoryEffect):
            for child in children(op):
                if (inner := effects(child)) is None:
                    return None
                kinds |= inner
        elif (found := trait.get_effects(op)) is None:
            return None
        elif found:
            kinds |= {effect.kind for effect in found}
    return kinds


def may_write(op: Operation) -> bool:
    """Whether a load might give another value after `op` than before it."""
    kinds = effects(op)
    return kinds is None or bool(kinds & {MemoryEffectKind.WRITE, MemoryEffectKind.FREE})


def is_convergent(op: Operation) -> bool:
    """Whether it may matter which threads execute `op` together. Any call counts."""
    return any(each.has_trait(Convergent) or "callee" in each.properties for each in op.walk())
