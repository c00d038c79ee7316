"""Builds the ops of TME and TCE. The headers give operands in the order that is read here."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import f32, i32
from xdsl.ir import Attribute, Operation, SSAValue

from musair.cpp.importer.basics import OpBuilder
from musair.cpp.importer.emitter import OpEmitter
from musair.cpp.importer.ssa import Value, constant
from musair.cpp.importer.ssa.types import I1, I32
from musair.cpp.importer.types import ir_type
from musair.dialects import musa, simt, tce, tme
from musair.dialects.common.matrix_rules import element_type
from musair.dialects.musa import Major, Space
from musair.hardware.descriptors import MAX_RANK, MAX_SPATIAL_RANK, PREFETCH_BYTES
from musair.hardware.mma import Shape
from musair.upstream import arith

_ZERO = constant(I32, 0)
_ACCUMULATOR_ELEMENTS: dict[str, Attribute] = {"f32": f32, "s32": i32}
_MAJORS = (Major.ROW, Major.COL)


class _Operands:
    def __init__(self, emit: OpEmitter, value: Value) -> None:
        self._emit, self._rest = emit, list(value.args)

    def raw(self) -> Value:
        return self._rest.pop(0)

    def value(self) -> SSAValue:
        return self._emit(self.raw())

    def pointer(self, space: Space, *others: Space) -> SSAValue:
        return self._emit.pointer(self.raw(), space, *others)

    def matrix(self) -> SSAValue:
        return self.pointer(Space.GENERIC, Space.GLOBAL, Space.SHARED)

    def known(self, what: str = "this argument") -> int:
        return self._emit.known(self.raw(), what)

    def text(self) -> str:
        return self._emit.text(self.raw()) or ""

    def mixed(self, count: int) -> list[int | SSAValue]:
        return [self._emit.mixed(self.raw()) for _ in range(count)]

    def listed(self) -> list[int | SSAValue]:
        """The rank, then five values, of which the rank says how many count."""
        rank = self.known()
        return self.mixed(MAX_RANK)[:rank]

    def unless_zero(self) -> SSAValue | None:
        return None if (value := self.raw()) is _ZERO else self._emit(value)

    def swizzle(self) -> Sequence[int | SSAValue]:
        swizzle = self.mixed(3)
        return () if swizzle[0] == 0 else swizzle

    def prefetch(self) -> int | None:
        """Only a hint, so one that is no constant is dropped."""
        value = self.raw()
        return value.number if value.op == "const" and value.number in PREFETCH_BYTES else None

    def encoded(self, type: Attribute) -> SSAValue:
        return self._emit.result(simt.LoadOp(self.value(), type))

    def shape(self) -> Shape:
        return Shape(self.known(), self.known(), self.known())

    def element(self) -> Attribute:
        name = self.text()
        return _ACCUMULATOR_ELEMENTS.get(name) or element_type(name)

    def major(self) -> Major:
        return _MAJORS[self.known("a matrix layout")]

    def fragment_type(self) -> tce.FragmentType:
        role, shape, element, major = (
            tce.Role(self.text()),
            self.shape(),
            self.element(),
            self.major(),
        )
        return tce.FragmentType(role, shape, element, None if role is tce.Role.ACC else major)

    def fragment(self) -> SSAValue:
        """Small floats are held as integers."""
        type, elements = self.fragment_type(), self.value()
        if elements.type != type.vector_type:
            elements = self._emit.result(arith.BitcastOp(elements, type.vector_type))
        return self._emit.result(tce.WmmaFromVectorOp(elements, type))

    def accumulator_type(self) -> tce.AccumulatorType:
        return tce.AccumulatorType(tce.Unit(self.text()), self.shape(), self.element())

    def accumulator(self) -> SSAValue:
        type = self.accumulator_type()
        return _accumulator_at(self._emit, self.raw(), type)


def _accumulator_at(emit: OpEmitter, pointer: Value, type: tce.AccumulatorType) -> SSAValue:
    return emit.result(tce.AccumulatorAtOp(emit.pointer(pointer, Space.LOCAL), type))


_Build = Callable[[_Operands], Operation]


def _with_operands(build: _Build) -> OpBuilder:
    return lambda emit, value: build(_Operands(emit, value))


def _with_values(op_type: Callable[..., Operation]) -> OpBuilder:
    return lambda emit, value: op_type(*map(emit, value.args))


def _load(take: _Operands) -> Operation:
    destination, descriptor, barrier = take.pointer(Space.SHARED), take.value(), take.value()
    size, swizzle, prefetch = take.unless_zero(), take.swizzle(), take.prefetch()
    box, at = _box(take)
    return tme.LoadOp(
        destination, descriptor, box, at, barrier, bytes=size, swizzle=swizzle, prefetch=prefetch
    )


def _box(take: _Operands) -> tuple[list[int | SSAValue], list[int | SSAValue]]:
    return take.listed(), take.listed()


def _load_im2col(take: _Operands) -> Operation:
    destination, descriptor, barrier = take.pointer(Space.SHARED), take.value(), take.value()
    size, swizzle, params = (
        take.unless_zero(),
        take.swizzle(),
        take.encoded(musa.Im2colParamsType()),
    )
    box, at = _box(take)
    output, tap = take.listed(), take.mixed(MAX_SPATIAL_RANK)[: len(at) - 2]
    return tme.LoadIm2colOp(
        *(destination, descriptor, box, at, barrier),
        tap=tap,
        output=output,
        params=params,
        bytes=size,
        swizzle=swizzle,
    )


def _store(take: _Operands) -> Operation:
    source, descriptor, swizzle = take.pointer(Space.SHARED), take.value(), take.swizzle()
    return tme.StoreOp(source, descriptor, *_box(take), swizzle=swizzle)


def _load_bulk(take: _Operands) -> Operation:
    ends = take.pointer(Space.SHARED), take.pointer(Space.GLOBAL)
    return tme.LoadBulkOp(
        *ends, take.value(), take.value(), swizzle=take.swizzle(), prefetch=take.prefetch()
    )


def _store_bulk(take: _Operands) -> Operation:
    ends = take.pointer(Space.SHARED), take.pointer(Space.GLOBAL)
    return tme.StoreBulkOp(*ends, take.value(), swizzle=take.swizzle())


def _elements_of(emit: OpEmitter, value: Value, fragment: Operation) -> SSAValue:
    elements = emit.result(tce.WmmaToVectorOp(emit.result(fragment)))
    if elements.type == ir_type(value.type):
        return elements
    return emit.result(arith.BitcastOp(elements, ir_type(value.type)))


def _wmma_load(emit: OpEmitter, value: Value) -> SSAValue:
    take = _Operands(emit, value)
    type, pointer, ldm, major = take.fragment_type(), take.matrix(), take.value(), take.major()
    order = major if type.role.data is tce.Role.ACC else None
    return _elements_of(emit, value, tce.WmmaLoadOp(pointer, ldm, type, order))


def _wmma_multiply(emit: OpEmitter, value: Value) -> SSAValue:
    take = _Operands(emit, value)
    return _elements_of(emit, value, tce.WmmaMmaOp(*(take.fragment() for _ in range(3))))


def _squad_multiply(emit: OpEmitter, value: Value) -> Operation:
    take = _Operands(emit, value)
    type, destination, start_from = take.accumulator_type(), take.raw(), take.raw()
    unit, result = type.unit.data, _accumulator_at(emit, destination, type)
    source = None if start_from is destination else _accumulator_at(emit, start_from, type)
    descriptors, negate, order = [], [], []
    for role in (tce.Role.A, tce.Role.B):
        described = tce.DescriptorType(unit, role, take.element())
        start = take.pointer(Space.SHARED)
        if unit is tce.Unit.SQMMA:
            descriptors.append(
                emit.result(tce.SqmmaDescOp(start, take.value(), take.value(), described))
            )
            order.append(take.major())
        else:
            descriptors.append(emit.result(tce.ConvDescOp(start, described)))
        negate.append(bool(take.known("a sign")))
    accumulate = None if (flag := take.raw()) is constant(I1, 1) else emit(flag)
    a, b = descriptors
    if unit is tce.Unit.SQMMA:
        return tce.SqmmaMmaOp(
            *(result, a, b, (order[0], order[1])),
            source=source,
            accumulate=accumulate,
            negate=(negate[0], negate[1]),
        )
    return tce.ConvMmaOp(
        *(result, a, b, take.encoded(musa.ConvParamsType())),
        source=source,
        accumulate=accumulate,
        negate=(negate[0], negate[1]),
    )


_FROM_OPERANDS: dict[str, _Build] = {
    "tme.barrier_record": lambda take: tme.BarrierRecordOp(take.known("the highest barrier id")),
    "tme.barrier_init": lambda take: tme.BarrierInitOp(
        take.value(), take.value(), take.unless_zero()
    ),
    "tme.load": _load,
    "tme.load_im2col": _load_im2col,
    "tme.load_bulk": _load_bulk,
    "tme.store": _store,
    "tme.store_bulk": _store_bulk,
    "tce.wmma.store": lambda take: tce.WmmaStoreOp(
        take.fragment(), take.matrix(), take.value(), take.major()
    ),
    "tce.fill": lambda take: tce.FillOp(take.accumulator(), take.value()),
    "tce.store": lambda take: tce.StoreOp(
        take.accumulator(), take.matrix(), take.value(), take.major()
    ),
    "tce.wait_group": lambda take: tce.WaitOp(take.known("the number of pending groups")),
}
_FROM_VALUES = (
    *(tme.BarrierArriveOp, tme.BarrierWaitOp, tme.BarrierAddTransOp, tme.BarrierDecTransOp),
    *(tme.StoreCommitOp, tme.StoreWaitOp, tme.FlushL2Op, tce.CommitOp, tce.WaitOp),
)
BUILDERS: dict[str, OpBuilder] = {
    **{name: _with_operands(build) for name, build in _FROM_OPERANDS.items()},
    **{op_type.name: _with_values(op_type) for op_type in _FROM_VALUES},
    "tce.wmma.load": _wmma_load,
    "tce.wmma.mma": _wmma_multiply,
    "tce.multiply": _squad_multiply,
}
