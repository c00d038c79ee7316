"""The ops that read or write memory at one address, in one shape for pointers and memrefs."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from musair.dialects.traits import AccessesMemory
from musair.dialects.upstream_traits import trait_of


class MemoryAccess(NamedTuple):
    """`written` is the value that is stored, or that an atomic combines with memory."""

    reference: SSAValue
    indices: Sequence[SSAValue]
    read: SSAValue | None
    written: SSAValue | None

    @property
    def type(self) -> Attribute:
        value = self.read or self.written
        assert value is not None
        return value.type


def access_of(op: Operation) -> MemoryAccess | None:
    """The access that `op` makes, if it is known to be a load, store, gather, scatter or atomic."""
    if (fields := trait_of(op, AccessesMemory)) is None:
        return None
    return MemoryAccess(
        getattr(op, fields.reference),
        getattr(op, "indices", ()),
        op.results[0] if op.results else None,
        getattr(op, fields.written) if fields.written else None,
    )
