"""Lowers async barriers and TME copies to `ref`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i32, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from musair.dialects import musa, ref, tme
from musair.dialects.base import Mixed, constant_int
from musair.rewrite.builder import Builder, at_each, replace_results
from musair.upstream import arith
from musair.verify.unfinished import refuse_unfinished_kernels

__all__ = ["LowerTme"]

# The ops that become one `ref` op, or none because they only advise the hardware.
_SIMPLE: dict[type[Operation], Callable[[Any], Operation | None]] = {
    tme.BarrierRecordOp: lambda op: None,
    tme.PrefetchOp: lambda op: None,
    tme.BarrierInitOp: lambda op: ref.PhaseInitOp(op.barrier, op.warps, op.phase),
    tme.BarrierArriveOp: lambda op: ref.PhaseArriveOp(op.barrier),
    tme.BarrierWaitOp: lambda op: ref.PhaseWaitOp(op.barrier, op.phase),
    tme.BarrierAddTransOp: lambda op: ref.PhaseExpectOp(op.barrier, op.bytes),
    tme.BarrierDecTransOp: lambda op: ref.PhaseRetireOp(op.barrier, op.bytes),
    tme.StoreCommitOp: lambda op: ref.CommitOp(ref.Queue.STORES),
    tme.StoreWaitOp: lambda op: ref.DrainOp(ref.Queue.STORES, pending=0),
    tme.FlushL2Op: lambda op: ref.DrainOp(ref.Queue.STORES),
}


def _descriptor(op: tme.LoadOp | tme.StoreOp | tme.LoadIm2colOp, code: Builder) -> SSAValue:
    """By value. Memory may change between two copies, so each reads a pointer again."""
    if not isinstance(op.descriptor.type, musa.PointerType):
        return op.descriptor
    loaded = code.insert(ref.LoadOp(op.descriptor, musa.TensorDescType())).result
    loaded.name_hint = "descriptor"
    return loaded


def _shared_side(
    op: tme.LoadOp | tme.LoadBulkOp | tme.LoadIm2colOp | tme.StoreOp | tme.StoreBulkOp,
    code: Builder,
) -> tuple[SSAValue, SSAValue | None]:
    """The tile, and for a load the barrier, to which this announces the bytes."""
    if isinstance(op, tme.StoreOp | tme.StoreBulkOp):
        return op.source, None
    if op.bytes is not None:
        code.insert(ref.PhaseExpectOp(op.barrier, op.bytes))
    return op.destination, op.barrier


def _tile(op: tme.LoadOp | tme.StoreOp, code: Builder) -> Operation:
    descriptor = _descriptor(op, code)
    shared, barrier = _shared_side(op, code)
    box, at, swizzle = map(op.mixed, ("box", "at", "swizzle"))
    return ref.TensorCopyOp(shared, descriptor, box, at, barrier=barrier, swizzle=swizzle)


def _bulk(op: tme.LoadBulkOp | tme.StoreBulkOp, code: Builder) -> Operation:
    extent: Mixed = constant_int(op.bytes) or code.pure(arith.ExtSIOp(op.bytes, i64))
    base = op.source if isinstance(op, tme.LoadBulkOp) else op.destination
    tensor = ref.GlobalTensor(base, code.value(1, i32), [extent])
    shared, barrier = _shared_side(op, code)
    swizzle = op.mixed("swizzle")
    return ref.BoxCopyOp(shared, tensor, [op.bytes], [0], barrier=barrier, swizzle=swizzle)


def _im2col(op: tme.LoadIm2colOp, code: Builder) -> Operation:
    descriptor = _descriptor(op, code)
    shared, _ = _shared_side(op, code)
    lists = {name: op.mixed(name) for name in ("box", "at", "tap", "output", "swizzle")}
    return ref.TensorIm2colOp(shared, descriptor, **lists, params=op.params, barrier=op.barrier)


# Each inserts what its copy needs, and gives the copy.
_COPIES: dict[type[Operation], Callable[[Any, Builder], Operation]] = {
    tme.LoadOp: _tile,
    tme.StoreOp: _tile,
    tme.LoadBulkOp: _bulk,
    tme.StoreBulkOp: _bulk,
    tme.LoadIm2colOp: _im2col,
}


@dataclass(frozen=True)
class LowerTme(ModulePass):
    """Replaces each `tme` op by the `ref` op that the engines run.

    A load's bytes are announced by an op of their own, and a descriptor that is passed by pointer
    is loaded first. Prefetches and `tme.barrier_record` change no value, and are dropped.

        tme.load %tile, %desc box [64] at [%i] barrier %full bytes %size : !musa.tensor_desc

    becomes

        ref.phase_expect %full bytes %size
        ref.tensor_copy load barrier %full %tile, %desc box [64] at [%i]
    """

    name = "lower-tme"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refuse_unfinished_kernels(op)
        for code, old in at_each([each for each in op.walk() if each.dialect_name() == "tme"]):
            simple = _SIMPLE.get(type(old))
            new = simple(old) if simple else _COPIES[type(old)](old, code)
            replace_results(old, code.insert(new).results if new else ())
