"""The effects of ops that take tensors and memrefs alike."""

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind


def _on_memrefs(op: Operation, *kinds: MemoryEffectKind) -> set[EffectInstance]:
    memrefs = [operand for operand in op.operands if isinstance(operand.type, MemRefType)]
    return {EffectInstance(kind, memref) for kind in kinds for memref in memrefs}


class ReadsMemrefs(MemoryEffect):
    """The op reads those of its operands that are memrefs."""

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return _on_memrefs(op, MemoryEffectKind.READ)


class WritesMemrefs(MemoryEffect):
    """The op may write those of its operands that are memrefs."""

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return _on_memrefs(op, MemoryEffectKind.WRITE)
