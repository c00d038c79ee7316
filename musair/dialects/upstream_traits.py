"""The traits of `traits.py` for upstream's ops, whose classes do not carry them.

The ops are named, since importing every dialect for its classes would slow each command's start.
"""

from typing import TypeVar, cast

from xdsl.ir import Operation
from xdsl.traits import MemoryEffectKind, OpTrait, get_effects

from musair.dialects.traits import (
    AccessesMemory,
    Calls,
    NoArithmetic,
    Rematerializable,
    Varies,
    VariesBy,
    ViewLike,
)
from musair.upstream.locations import error_at

__all__ = ["trait_of"]

_Trait = TypeVar("_Trait", bound=OpTrait)


class _VariesByEffects(VariesBy):
    """The op knows nothing of threads, so only its operands and memory can make it vary."""

    def of(self, op: Operation) -> Varies:
        effects = get_effects(op)
        if effects is None or any(each.kind is not MemoryEffectKind.READ for each in effects):
            return Varies.BY_THREAD
        return Varies.BY_BLOCK if effects else Varies.NEVER


# These hold for every op of a dialect.
OF_DIALECTS: dict[str, tuple[OpTrait, ...]] = dict.fromkeys(
    ("affine", "arith", "builtin", "cf", "func", "math", "memref", "scf", "tensor", "vector"),
    (_VariesByEffects(Varies.NEVER),),
)
OF_OPS: dict[str, tuple[OpTrait, ...]] = {
    "arith.constant": (Rematerializable(), NoArithmetic()),
    "arith.extf": (NoArithmetic(),),
    "arith.select": (NoArithmetic(),),
    "arith.truncf": (NoArithmetic(),),
    "func.call": (Calls(),),
    "memref.assume_alignment": (ViewLike(same_address=True),),
    "memref.atomic_rmw": (AccessesMemory("memref", written="value"),),
    "memref.cast": (ViewLike(same_address=True),),
    "memref.collapse_shape": (ViewLike(same_address=True),),
    "memref.expand_shape": (ViewLike(same_address=True),),
    "memref.load": (AccessesMemory("memref"),),
    "memref.memory_space_cast": (ViewLike(same_address=True),),
    "memref.reinterpret_cast": (ViewLike(same_address=False),),
    "memref.store": (AccessesMemory("memref", written="value"),),
    "memref.subview": (ViewLike(same_address=False),),
    "memref.view": (ViewLike(same_address=False),),
    "vector.load": (AccessesMemory("base"),),
    "vector.maskedload": (AccessesMemory("base"),),
    "vector.maskedstore": (AccessesMemory("base", written="value_to_store"),),
    "vector.step": (Rematerializable(),),
    "vector.store": (AccessesMemory("base", written="vector"),),
}
_known: dict[tuple[type[Operation], type[OpTrait]], OpTrait | None] = {}


def says_nothing(op: Operation) -> bool:
    """Whether nothing at all is known of the op, which may then do anything."""
    return not op.traits.traits and op.dialect_name() not in OF_DIALECTS


def trait_of(op: Operation, kind: type[_Trait]) -> _Trait | None:
    """The op's trait of this kind, whether the op is ours, a plugin's or upstream's."""
    if (key := (type(op), kind)) not in _known:
        traits = (*op.traits, *OF_OPS.get(op.name, ()), *OF_DIALECTS.get(op.dialect_name(), ()))
        matches = [each for each in traits if isinstance(each, kind)]
        if len(matches) > 1:
            raise error_at(
                op, f"'{op.name}' has {len(matches)} {kind.__name__} traits; give it one"
            )
        _known[key] = matches[0] if matches else None
    return cast("_Trait | None", _known[key])
