"""Ops of host code that the interpreter runs as others."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from musair.analysis.combiners import combiner
from musair.passes.lower_simt.threads import Lowering
from musair.rewrite.builder import Builder
from musair.upstream import memref


def _atomic(builder: Builder, op: memref.AtomicRMWOp) -> Sequence[SSAValue]:
    """The host has one thread, so a load and a store will do."""
    old, new = builder.insert(memref.LoadOp.get(op.memref, op.indices)).res, op.value
    if (kind := memref.atomic_kind(op)) != "assign":
        combine = combiner(kind, old.type)
        combined = combine.create(operands=[old, op.value], result_types=[old.type])
        new = builder.insert(combined).results[0]
    builder.insert(memref.StoreOp.get(new, op.memref, op.indices))
    return [old]


HOST_EXPANSIONS: dict[type[Operation], Lowering] = {memref.AtomicRMWOp: _atomic}
