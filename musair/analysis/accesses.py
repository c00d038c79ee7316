"""The ops that read or write memory at one address, in one shape for pointers and memrefs."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue


class Access(NamedTuple):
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


# The field that holds the pointer or memref, and the one that holds the value written.
_FIELDS: dict[str, tuple[str, str | None]] = {
    **{
        f"{dialect}.{op}": ("pointer", written)
        for dialect in ("simt", "ref")
        for op, written in (
            ("load", None),
            ("gather", None),
            ("store", "value"),
            ("scatter", "value"),
            ("atomic", "value"),
            ("atomic_cas", "value"),
        )
    },
    "memref.load": ("memref", None),
    "memref.store": ("memref", "value"),
    "memref.atomic_rmw": ("memref", "value"),
    "vector.load": ("base", None),
    "vector.maskedload": ("base", None),
    "vector.store": ("base", "vector"),
    "vector.maskedstore": ("base", "value_to_store"),
}


def access_of(op: Operation) -> Access | None:
    """The access that `op` makes, if it is a load, store, gather, scatter or atomic."""
    if (fields := _FIELDS.get(op.name)) is None:
        return None
    reference, written = fields
    return Access(
        getattr(op, reference),
        getattr(op, "indices", ()),
        op.results[0] if op.results else None,
        getattr(op, written) if written else None,
    )
