"""What the clean-up passes may do with an op."""

from collections.abc import Iterator
from functools import cache

from xdsl.ir import Operation
from xdsl.traits import (
    IsTerminator,
    MemoryEffect,
    MemoryEffectKind,
    RecursiveMemoryEffect,
    SymbolOpInterface,
)

from musair.dialects.traits import Convergent

Effects = frozenset[MemoryEffectKind]
READS: Effects = frozenset({MemoryEffectKind.READ})
_HARMLESS: Effects = READS | {MemoryEffectKind.ALLOC}


def children(op: Operation) -> Iterator[Operation]:
    return (child for region in op.regions for block in region.blocks for child in block.ops)


@cache
def _effect_traits(op_type: type[Operation]) -> tuple[MemoryEffect, ...]:
    # A while loop may never end, or may be waiting for another thread.
    if op_type.has_trait(Convergent) or op_type.name == "scf.while":
        return ()
    return tuple(op_type.get_traits_of_type(MemoryEffect))  # type: ignore[type-abstract]


def effects(op: Operation) -> Effects | None:
    """The kinds of effect that `op` has, or None if it must stay where and as often as it is."""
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


def is_dead(op: Operation) -> bool:
    for result in op.results:
        if result.first_use is not None:
            return False
    if op.has_trait(IsTerminator) or op.has_trait(SymbolOpInterface):
        return False
    kinds = effects(op)
    # An op with neither results nor regions is there for its effect, even if that is a read.
    return kinds is not None and kinds <= (_HARMLESS if op.results or op.regions else frozenset())
