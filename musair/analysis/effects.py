"""What an op does to memory, for passes that move, merge or erase ops."""

from collections.abc import Callable
from functools import cache

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    IndexType,
    TensorType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, Operation
from xdsl.traits import MemoryEffect, MemoryEffectKind, RecursiveMemoryEffect, is_speculatable

from musair.analysis.affine import variable_divisors
from musair.analysis.integer_ops import promises_no_overflow
from musair.analysis.symbols import children
from musair.dialects.traits import Convergent
from musair.dialects.upstream_traits import says_nothing

__all__ = ["effects", "is_convergent", "may_run_early", "may_write"]

Effects = frozenset[MemoryEffectKind]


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
        # A subclass may add the effects of the op itself to those of its body.
        if type(trait) is not RecursiveMemoryEffect:
            if (found := trait.get_effects(op)) is None:
                return None
            if found:
                kinds |= {effect.kind for effect in found}
    return kinds


def may_write(op: Operation) -> bool:
    """Whether a load might give another value after `op` than before it."""
    kinds = effects(op)
    return kinds is None or bool(kinds & {MemoryEffectKind.WRITE, MemoryEffectKind.FREE})


def _takes_indices(op: Operation) -> bool:
    return any(isinstance(type, IndexType) for type in op.operand_types)


def _divides_by_variable(op: Operation) -> bool:
    function = op.properties["map"]
    assert isinstance(function, AffineMapAttr)
    return bool(variable_divisors(function.data).results)


# Ops that are pure to MLIR, since it leaves their failure undefined, but that can fault here.
# They are named for the reason that `upstream_traits` gives.
FAULTS_IF: dict[str, Callable[[Operation], bool]] = {
    **dict.fromkeys(("tensor.extract", "tensor.extract_slice"), _takes_indices),
    **dict.fromkeys(("tensor.insert", "tensor.insert_slice"), _takes_indices),
    **dict.fromkeys(("tensor.expand_shape", "linalg.pack", "linalg.unpack"), _takes_indices),
    **dict.fromkeys(("affine.apply", "affine.min", "affine.max"), _divides_by_variable),
    **dict.fromkeys(("tensor.gather", "tensor.scatter", "tensor.reshape"), lambda op: True),
    **dict.fromkeys(("math.ipowi", "memref.assume_alignment"), lambda op: True),
    **dict.fromkeys(("arith.addi", "arith.subi", "arith.muli", "arith.shli"), promises_no_overflow),
    **dict.fromkeys(("arith.divsi", "arith.remsi"), promises_no_overflow),
    "vector.extract": lambda op: len(op.operands) > 1,
    "vector.insert": lambda op: len(op.operands) > 2,
}


def _has_dynamic_size(type: Attribute) -> bool:
    if isinstance(type, TensorType):
        return DYNAMIC_INDEX in type.get_shape()
    return isinstance(type, UnrankedTensorType)


def may_run_early(op: Operation) -> bool:
    """Whether `op` may run where the program would not have run it: it has no effect or fault."""
    if op.regions or effects(op) != frozenset() or not is_speculatable(op):
        return False
    if (faults := FAULTS_IF.get(op.name)) and faults(op):
        return False
    # Dynamic sizes may disagree.
    return not any(map(_has_dynamic_size, (*op.operand_types, *op.result_types)))


def _may_converge(op: Operation) -> bool:
    return says_nothing(op) or op.has_trait(Convergent) or "callee" in op.properties


def is_convergent(op: Operation) -> bool:
    """Whether it may matter which threads execute `op` together.

    Any call counts, and so does an op that has no traits at all.
    """
    return any(map(_may_converge, op.walk()))
