"""What the clean-up passes may do with an op."""

from xdsl.ir import Operation
from xdsl.traits import IsTerminator, MemoryEffectKind, SymbolOpInterface

from musair.analysis.effects import Effects
from musair.analysis.effects import children as children
from musair.analysis.effects import effects as effects

READS: Effects = frozenset({MemoryEffectKind.READ})
_HARMLESS: Effects = READS | {MemoryEffectKind.ALLOC}


def is_dead(op: Operation) -> bool:
    for result in op.results:
        if result.first_use is not None:
            return False
    if op.has_trait(IsTerminator) or op.has_trait(SymbolOpInterface):
        return False
    kinds = effects(op)
    # An op with neither results nor regions is there for its effect, even if that is a read.
    return kinds is not None and kinds <= (_HARMLESS if op.results or op.regions else frozenset())
