"""Builds the ops for arithmetic, aggregates and memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, cast

from xdsl.dialects.builtin import IndexType, IntegerAttr, MemRefType, UnitAttr, VectorType, i8, i32
from xdsl.ir import Attribute, Operation, SSAValue

from musair.cpp.importer.emitter import OpEmitter, give_name
from musair.cpp.importer.orders import ordering_of
from musair.cpp.importer.ssa import NO_WRAP, Value, constant, types, unsupported
from musair.cpp.importer.ssa.types import I64, Array, Struct, Type, Vector
from musair.cpp.importer.types import buffer_type, ir_type, is_regular, path_to, solid_members
from musair.dialects import musa, simt
from musair.dialects.hints import NO_OVERFLOW
from musair.dialects.musa import Space
from musair.upstream import arith, math, vector

OpBuilder = Callable[[OpEmitter, Value], Operation | SSAValue]

# A store to any other space is left for the checker to report, so it goes through a generic one.
WRITABLE = (Space.GENERIC, Space.GLOBAL, Space.SHARED, Space.LOCAL, Space.UBUF)


@cache
def _elementwise_ops() -> dict[str, Any]:
    return {op.name: op for dialect in (arith, math) for op in dialect.DIALECT.operations}


def elementwise(emit: OpEmitter, value: Value) -> Operation:
    if (op_type := _elementwise_ops().get(value.op)) is None:
        raise unsupported(f"the operation '{value.op}'", value.position)
    operands = [emit(arg) for arg in value.args]
    if op_type in (arith.CmpiOp, arith.CmpfOp):
        return cast(Operation, op_type(*operands, value.info))
    op = cast(Operation, op_type.create(operands=operands, result_types=[ir_type(value.type)]))
    if op_type is arith.TruncFOp and value.info:
        op.properties["roundingmode"] = IntegerAttr(arith.ROUNDING_MODES.index(value.text), i32)
    elif value.info == NO_WRAP and op_type in arith.DIVISIONS:
        op.attributes[NO_OVERFLOW] = UnitAttr()
    elif value.info == NO_WRAP:
        op.properties["overflowFlags"] = arith.NO_SIGNED_WRAP
    return op


def _select(emit: OpEmitter, value: Value) -> Operation:
    condition, chosen, other = value.args
    if emit(chosen).type == emit(other).type:
        return arith.SelectOp(emit(condition), emit(chosen), emit(other))
    return arith.SelectOp(emit(condition), emit.plain(chosen), emit.plain(other))


def _bitcast(emit: OpEmitter, value: Value) -> Operation:
    """A scalar is cast to a vector as a vector of one element."""
    source, type = emit(value.args[0]), ir_type(value.type)
    lengths = [
        t.length if isinstance(t, Vector) else None for t in (value.args[0].type, value.type)
    ]
    if lengths[0] == lengths[1]:
        return arith.BitcastOp(source, type)
    if lengths[0] is None:
        source = emit.result(vector.FromElementsOp([source], VectorType(source.type, [1])))
    if lengths[1] is not None:
        return vector.BitcastOp.build(operands=[source], result_types=[type])
    single = vector.BitcastOp.build(operands=[source], result_types=[VectorType(type, [1])])
    return vector.ExtractOp(emit.result(single), [0], type)


def _position(emit: OpEmitter, index: Value) -> list[int | SSAValue]:
    if index.op == "const":
        return [index.number]
    return [emit.result(arith.IndexCastOp(emit(index), IndexType()))]


def _extract(emit: OpEmitter, value: Value) -> Operation:
    source, index = value.args
    return vector.ExtractOp(emit(source), _position(emit, index), ir_type(value.type))


def _insert(emit: OpEmitter, value: Value) -> Operation:
    element, destination, index = value.args
    return vector.InsertOp(emit(element), emit(destination), _position(emit, index))


def local_buffer(emit: OpEmitter, type: MemRefType, alignment: int, name: str = "") -> SSAValue:
    is_local = musa.space_of(type) is Space.LOCAL
    make = simt.LocalOp if is_local else simt.SharedOp
    buffer = emit.result(make(type, label=name or None, align=alignment), at_start=not is_local)
    give_name(buffer, name and f"{name}.buffer")
    return emit.result(musa.PointerOfOp(buffer), at_start=not is_local)


def _slot(emit: OpEmitter, value: Value) -> SSAValue:
    space = Space.UBUF if value in emit.in_unified_buffer else Space.LOCAL
    # As for shared arrays, programs count on more alignment than they ask for.
    size = value.storage.type.size
    alignment = max(value.storage.alignment, min(16, size & -size))
    type, name = buffer_type(value.storage.type, space), value.name or "temporary"
    return local_buffer(emit, type, alignment, name)


def _scratch(emit: OpEmitter, type: Type) -> Callable[[int], SSAValue]:
    """Memory in which a packed struct is taken apart or put together."""
    bytes = MemRefType(i8, [max(type.size, 1)], memory_space=Space.LOCAL.memref_space)
    start = local_buffer(emit, bytes, 16)
    return lambda offset: emit.result(musa.PtrAddOp(start, emit(constant(I64, offset))))


def _field(emit: OpEmitter, value: Value) -> Operation:
    (whole,) = value.args
    if is_regular(whole.type):
        return musa.ExtractOp(emit(whole), path_to(whole.type, value.number, value.type))
    at = _scratch(emit, whole.type)
    emit.add(simt.StoreOp(emit(whole), at(0), align=1))
    return simt.LoadOp(at(value.number), ir_type(value.type), align=1)


def _nested(emit: OpEmitter, type: Type, leaves: Iterator[SSAValue]) -> SSAValue:
    if types.is_leaf(type):
        return next(leaves)
    assert isinstance(type, Array | Struct)
    members = [_nested(emit, member, leaves) for _, member in solid_members(type)]
    return emit.result(musa.PackOp(members, ir_type(type)))


def _pack(emit: OpEmitter, value: Value) -> Operation | SSAValue:
    parts = [emit.plain(arg) for arg in value.args]
    type: Attribute = ir_type(value.type)
    if isinstance(type, VectorType):
        if len(set(parts)) == 1:
            return vector.BroadcastOp(parts[0], type)
        return vector.FromElementsOp(parts, type)
    if is_regular(value.type):
        return _nested(emit, value.type, iter(parts))
    at = _scratch(emit, value.type)
    for (offset, _), part in zip(types.leaves(value.type), parts, strict=True):
        emit.add(simt.StoreOp(part, at(offset), align=1))
    return simt.LoadOp(at(0), type, align=1)


def _access_options(value: Value, type: Attribute, pointer: SSAValue) -> dict[str, Any]:
    alignment, volatile, ordering = value.access
    # `__ubuf__` is spelled with `volatile`, so that overloads can tell it from `__gm__`.
    volatile = volatile and musa.space_of(pointer.type) not in (Space.UBUF, Space.LOCAL)
    is_natural = alignment == musa.alignment_of(type)
    options = {"align": None if is_natural else alignment, "volatile": volatile}
    return {**options, **ordering_of(ordering, value.args[-1])} if ordering else options


def _load(emit: OpEmitter, value: Value) -> Operation:
    pointer, type = emit(value.args[0]), ir_type(value.type)
    return simt.LoadOp(pointer, type, **_access_options(value, type, pointer))


def _store(emit: OpEmitter, value: Value) -> Operation:
    stored, pointer = emit.plain(value.args[0]), emit.pointer(value.args[1], *WRITABLE)
    return simt.StoreOp(stored, pointer, **_access_options(value, stored.type, pointer))


def _malloc(emit: OpEmitter, value: Value) -> Operation:
    size = emit.result(arith.IndexCastOp(emit(value.args[0]), IndexType()))
    return musa.MallocOp(musa.GLOBAL_PTR, [size])


BUILDERS: dict[str, OpBuilder] = {
    "arith.select": _select,
    "arith.bitcast": _bitcast,
    "vector.extract": _extract,
    "vector.insert": _insert,
    "add": lambda emit, value: musa.PtrAddOp(*map(emit, value.args)),
    "musa.ptr_to_int": lambda emit, value: musa.PtrToIntOp(emit(value.args[0])),
    "musa.int_to_ptr": lambda emit, value: musa.IntToPtrOp(emit(value.args[0])),
    "musa.ptr_is": lambda emit, value: musa.PtrIsOp(emit(value.args[0]), Space(value.text)),
    "musa.malloc": _malloc,
    "musa.free": lambda emit, value: musa.FreeOp(emit.plain(value.args[0])),
    "slot": _slot,
    "field": _field,
    "pack": _pack,
    "load": _load,
    "store": _store,
}
