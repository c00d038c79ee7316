"""Upstream ops that the last level lacks, written with ops that it has."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import product
from typing import Any

from xdsl.dialects.builtin import AnyFloat, IntegerType, MemRefType, VectorType
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineBinaryOpKind

from musair.analysis.affine import AffineArithmetic
from musair.analysis.combiners import combiner
from musair.dialects import musa, simt
from musair.dialects.base import Mixed, constant_int
from musair.passes.lower_simt.threads import Lowering
from musair.passes.lower_simt.views import cast_pointer, pointer_type
from musair.rewrite.builder import INDEX, Builder, verified
from musair.rewrite.vectors import along, splat
from musair.upstream import affine, arith, memref, scf, vector
from musair.upstream.checks import require


def _modulo(builder: Builder, left: Mixed, right: Mixed) -> Mixed:
    """Unlike `remsi`, it is never negative."""
    if (known := constant_int(right)) and known > 0 and (known & (known - 1)) == 0:
        return builder.binary(arith.AndIOp, left, known - 1)
    multiple = builder.mul(builder.binary(arith.FloorDivSIOp, left, right), right)
    return builder.binary(arith.SubiOp, left, multiple)


def _affine(
    builder: Builder, op: affine.ApplyOp | affine.MinOp | affine.MaxOp
) -> Sequence[SSAValue]:
    arithmetic = AffineArithmetic[Mixed](
        int,
        {
            AffineBinaryOpKind.Add: builder.add,
            AffineBinaryOpKind.Mul: builder.mul,
            AffineBinaryOpKind.Mod: partial(_modulo, builder),
            AffineBinaryOpKind.FloorDiv: partial(builder.binary, arith.FloorDivSIOp),
            AffineBinaryOpKind.CeilDiv: partial(builder.binary, arith.CeilDivSIOp),
        },
    )
    extreme = arith.MaxSIOp if isinstance(op, affine.MaxOp) else arith.MinSIOp
    results = arithmetic.results(op.map.data, list(op.operands))
    return [builder.value(reduce(lambda a, b: builder.binary(extreme, a, b), results))]


def _fixed(value: SSAValue) -> VectorType[Any]:
    assert isinstance(value.type, VectorType)
    require(not value.type.get_num_scalable_dims(), "a vector must have a fixed size")
    return value.type


def _create_mask(builder: Builder, op: vector.CreateMaskOp) -> Sequence[SSAValue]:
    shape = _fixed(op.mask_vector).get_shape()
    inside = [
        builder.compare("slt", along(builder, shape, axis), splat(builder, shape, size))
        for axis, size in enumerate(op.operands)
    ]
    return [reduce(lambda a, b: builder.binary(arith.AndIOp, a, b), inside)]


def _to_elements(builder: Builder, op: vector.ToElementsOp) -> Sequence[SSAValue]:
    type = _fixed(op.source)
    return [
        builder.pure(vector.ExtractOp(op.source, position, type.element_type))
        for position in product(*map(range, type.get_shape()))
    ]


def _copy(builder: Builder, op: memref.CopyOp) -> Sequence[SSAValue]:
    assert isinstance(op.source.type, MemRefType)
    bodies = [Block(arg_types=[INDEX]) for _ in op.source.type.get_shape()]
    indices = [body.args[0] for body in bodies]
    load = memref.LoadOp.get(op.source, indices)
    nest: list[Operation] = [load, memref.StoreOp.get(load, op.destination, indices)]
    for axis, body in reversed(list(enumerate(bodies))):
        body.add_ops([*nest, scf.YieldOp()])
        size = builder.insert(memref.DimOp(op.source, builder.value(axis)))
        nest = [scf.ForOp(builder.value(0), size, builder.value(1), (), body)]
    for each in nest:
        builder.insert(each)
    return ()


_HARDWARE_ATOMICS = {
    "addf": musa.AtomicKind.ADD,
    "addi": musa.AtomicKind.ADD,
    "andi": musa.AtomicKind.AND,
    "assign": musa.AtomicKind.EXCH,
    "maxnumf": musa.AtomicKind.MAX,
    "maxs": musa.AtomicKind.MAX,
    "maxu": musa.AtomicKind.UMAX,
    "minnumf": musa.AtomicKind.MIN,
    "mins": musa.AtomicKind.MIN,
    "minu": musa.AtomicKind.UMIN,
    "ori": musa.AtomicKind.OR,
    "xori": musa.AtomicKind.XOR,
}


def _atomic(builder: Builder, op: memref.AtomicRMWOp) -> Sequence[SSAValue]:
    kind, type = memref.atomic_kind(op), op.value.type
    assert isinstance(op.memref.type, MemRefType)
    pointer = builder.pure(musa.PointerOfOp(op.memref, op.indices))
    pointer = cast_pointer(builder, pointer, pointer_type(op.memref.type))
    if kind in _HARDWARE_ATOMICS:
        atomic = simt.AtomicOp(_HARDWARE_ATOMICS[kind], pointer, op.value)
        return builder.insert(verified(atomic)).results

    # The rest retry a compare-and-swap, on bits so that a NaN equals itself.
    bits = IntegerType(type.bitwidth) if isinstance(type, AnyFloat) else type
    attempt, retry = Block(arg_types=[bits]), Block(arg_types=[bits, type])

    def append(new: Operation) -> SSAValue:
        attempt.add_op(new)
        return new.results[0]

    def cast(value: SSAValue, to: Any) -> SSAValue:
        return value if value.type == to else append(arith.BitcastOp(value, to))

    (expected,) = attempt.args
    old = cast(expected, type)
    new = append(combiner(kind, type).create(operands=[old, op.value], result_types=[type]))
    swap = simt.AtomicCasOp(pointer, expected, cast(new, bits))
    found = append(verified(swap))
    attempt.add_op(scf.ConditionOp(append(arith.CmpiOp(found, expected, "ne")), found, old))
    retry.add_op(scf.YieldOp(retry.args[0]))
    seed = builder.insert(simt.LoadOp(pointer, bits, volatile=True))
    loop = scf.WhileOp([seed], [bits, type], Region(attempt), Region(retry))
    return builder.insert(loop).results[1:]


EXPANSIONS: dict[type[Operation], Lowering] = {
    **dict.fromkeys((affine.ApplyOp, affine.MinOp, affine.MaxOp), _affine),
    vector.CreateMaskOp: _create_mask,
    vector.ToElementsOp: _to_elements,
}
# These may make loops, so they run before `scf` becomes `cf`. They are for device code only.
LOOP_EXPANSIONS: dict[type[Operation], Lowering] = {
    memref.CopyOp: _copy,
    memref.AtomicRMWOp: _atomic,
}
