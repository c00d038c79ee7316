"""Lowers async barriers and TME copies to `ref`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import singledispatchmethod
from typing import Any, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType, ModuleOp, i32, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from musair.diagnostics import FaultKind
from musair.dialects import musa, ref, tme
from musair.dialects.common.base import Mixed, constant_int
from musair.dialects.musa.types import EncodedType
from musair.hardware.descriptors import MAGIC
from musair.rewrite.builder import Builder, at_each, replace_results
from musair.upstream import arith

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


class _Guard(NamedTuple):
    """What must hold of encoded bytes for a copy to use them."""

    holds: SSAValue
    message: str
    values: Sequence[SSAValue]

    def check(self, code: Builder) -> None:
        code.insert(ref.CheckOp(self.holds, FaultKind.INVALID_ACCESS, self.message, self.values))


class _Fields:
    """Reads the fields of a descriptor or of im2col parameters, right after their definition."""

    def __init__(self, code: Builder, encoded: SSAValue) -> None:
        self.code, self.encoded = code, encoded
        owner = encoded.owner
        if isinstance(owner, Operation):
            assert owner.next_op is not None
            self._next = owner.next_op
        else:
            # The builder's constants lie at the start of the function.
            self._next = next(op for op in owner.ops if not isinstance(op, arith.ConstantOp))

    def _let(self, op: Operation, name: str | None = None) -> SSAValue:
        op.location, op.results[0].name_hint = self.code.cursor.location, name
        Rewriter.insert_op(op, InsertPoint.before(self._next))
        return op.results[0]

    def read(self, name: str, *index: int, type: IntegerType | None = None) -> SSAValue:
        assert isinstance(self.encoded.type, EncodedType)
        position = [self.encoded.type.ENCODING.index(name), *index]
        field = self._let(musa.ExtractOp(self.encoded, position), name)
        return field if type is None else self._let(arith.ExtUIOp(field, type), name)

    def guard(self, name: str, wanted: int, message: str) -> _Guard:
        field = self.read(name)
        holds = arith.CmpiOp(field, self.code.value(wanted, field.type), "eq")
        return _Guard(self._let(holds, f"{name}_ok"), message, [field] * ("{}" in message))

    def extent(self, axis: int) -> SSAValue:
        last = self.read("extents_minus_one", axis, type=i64)
        return self._let(arith.AddiOp(last, self.code.value(1, i64)), "extent")

    def stride(self, axis: int) -> SSAValue:
        low, high = (self.read(name, axis, type=i64) for name in ("strides_low", "strides_high"))
        shifted = self._let(arith.ShLIOp(high, self.code.value(32, i64)))
        return self._let(arith.OrIOp(shifted, low), "stride")

    def tensor(self, rank: int) -> tuple[ref.GlobalTensor, list[_Guard]]:
        guards = [
            self.guard("magic", MAGIC, "these 64 bytes are not an encoded tensor descriptor"),
            self.guard("rank", rank, f"the copy has rank {rank}, but its descriptor has rank {{}}"),
            self.guard("interleave", 0, "a copy needs a descriptor with no interleave"),
        ]
        base = musa.IntToPtrOp(self.read("base"), musa.Space.GLOBAL)
        tensor = ref.GlobalTensor(
            self._let(base, "tensor"),
            self.read("element_bytes", type=i32),
            [self.extent(axis) for axis in range(rank)],
            [self.stride(axis) for axis in range(rank - 1)],
            self.read("fill"),
        )
        return tensor, guards


class _Copies:
    """Lowers copies. A descriptor held by value is decoded once, where it is defined."""

    def __init__(self) -> None:
        self._decoded: dict[tuple[SSAValue, int], tuple[ref.GlobalTensor, list[_Guard]]] = {}

    def _tensor(self, code: Builder, descriptor: SSAValue, rank: int) -> ref.GlobalTensor:
        if isinstance(descriptor.type, musa.PointerType):
            descriptor = code.insert(ref.LoadOp(descriptor, musa.TensorDescType())).result
            descriptor.name_hint = "descriptor"
        if (descriptor, rank) not in self._decoded:
            self._decoded[descriptor, rank] = _Fields(code, descriptor).tensor(rank)
        tensor, guards = self._decoded[descriptor, rank]
        for guard in guards:
            guard.check(code)
        return tensor

    @singledispatchmethod
    def lower(self, op: Operation, code: Builder) -> Operation:
        """Inserts what the copy needs, and gives the copy."""
        raise NotImplementedError(op.name)

    @lower.register
    def _tile(self, op: tme.LoadOp | tme.StoreOp, code: Builder) -> Operation:
        box, at = op.mixed("box"), op.mixed("at")
        tensor = self._tensor(code, op.descriptor, len(box))
        shared, barrier = _shared_side(op, code)
        return ref.BoxCopyOp(shared, tensor, box, at, barrier=barrier, swizzle=op.mixed("swizzle"))

    @lower.register
    def _bulk(self, op: tme.LoadBulkOp | tme.StoreBulkOp, code: Builder) -> Operation:
        extent: Mixed = constant_int(op.bytes) or code.pure(arith.ExtSIOp(op.bytes, i64))
        base = op.source if isinstance(op, tme.LoadBulkOp) else op.destination
        tensor = ref.GlobalTensor(base, code.value(1, i32), [extent])
        shared, barrier = _shared_side(op, code)
        return ref.BoxCopyOp(
            shared, tensor, [op.bytes], [0], barrier=barrier, swizzle=op.mixed("swizzle")
        )

    @lower.register
    def _im2col(self, op: tme.LoadIm2colOp, code: Builder) -> Operation:
        rank = len(op.mixed("tap"))
        tensor = self._tensor(code, op.descriptor, rank + 2)
        params = _Fields(code, op.params)
        params.guard(
            "rank", rank, f"the copy has {rank} spatial dimensions, but its parameters have {{}}"
        ).check(code)
        window: dict[str, Sequence[Mixed]] = {name: op.mixed(name) for name in ("tap", "output")}
        for name, field in (("padding", "padding"), ("step", "stride"), ("dilation", "dilation")):
            window[name] = [params.read(field, axis, type=i32) for axis in range(rank)]
        shared, _ = _shared_side(op, code)
        box, at, swizzle = map(op.mixed, ("box", "at", "swizzle"))
        return ref.Im2colCopyOp(
            shared, tensor, box, at, window, barrier=op.barrier, swizzle=swizzle
        )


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


@dataclass(frozen=True)
class LowerTme(ModulePass):
    """Replaces `tme` ops by `ref` ops, reading each descriptor with ordinary ops.

    The code checks as it runs that a descriptor was encoded, has the copy's rank and is not
    interleaved. Prefetches and `tme.barrier_record` change no value, and are dropped.

        tme.load %tile, %desc box [64] at [%i] barrier %full bytes %size : !musa.tensor_desc

    becomes, after the ops that decode and check `%desc`,

        ref.phase_expect %full bytes %size
        ref.box_copy load barrier %full %tile, %tensor element %element_bytes dims [%extent]
            fill %fill box [64] at [%i]
    """

    name = "lower-tme"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        copies = _Copies()
        for code, old in at_each([each for each in op.walk() if each.dialect_name() == "tme"]):
            simple = _SIMPLE.get(type(old))
            new = simple(old) if simple else copies.lower(old, code)
            replace_results(old, code.insert(new).results if new else ())
