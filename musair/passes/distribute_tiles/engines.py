"""The three ways to multiply matrices that lie in shared memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import gcd
from typing import ClassVar

from xdsl.dialects.builtin import AnyFloat, VectorType
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from musair.analysis.tiles.products import SIDES, Multiplying, Product
from musair.dialects import tce, tile
from musair.dialects.base import Mixed
from musair.dialects.musa import Major
from musair.dialects.tce.types import Role, Unit
from musair.dialects.tile import EngineKind
from musair.dialects.tile.bits import Bits, bits_of, log2, renaming
from musair.hardware.layouts import Layout
from musair.passes.distribute_tiles.fragments import Fragment, ThreadCode
from musair.passes.distribute_tiles.shared_memory import SharedTile
from musair.upstream import arith, vector

# The sums so far, in the form that an engine keeps them in.
Sums = Sequence[SSAValue]


@dataclass(frozen=True)
class Multiplier(ABC):
    """Writes the code of a product whose result has `layout`."""

    product: Product
    layout: Layout

    # Whether the sums are storage that multiplies update, so that loops need not carry them.
    IN_PLACE: ClassVar[bool] = False

    def in_operand(self, side: int, bits: Sequence[int]) -> Bits:
        """The bits of an operand that these of the result stand for; 0 for the other side's."""
        product = self.product
        return tuple(
            map(renaming(product.shape, product.operand_shape(side), [(side, side)]), bits)
        )

    @abstractmethod
    def open(self, code: ThreadCode, initial: Fragment) -> Sums: ...

    @abstractmethod
    def multiply(self, code: ThreadCode, sums: Sums, operands: Sequence[SharedTile]) -> Sums: ...

    @abstractmethod
    def close(self, code: ThreadCode, sums: Sums) -> Fragment: ...


@dataclass(frozen=True)
class _Fma(Multiplier):
    """Each thread sums outer products into its block of the result, some steps of K per read."""

    _STEPS_PER_READ: ClassVar[int] = 4

    @property
    def _steps(self) -> int:
        return min(self._STEPS_PER_READ, self.product.size.k)

    def _own_bits(self, side: int) -> Bits:
        return tuple(filter(None, self.in_operand(side, self.layout.element_strides)))

    def open(self, code: ThreadCode, initial: Fragment) -> Sums:
        if initial.bits:
            initial = Fragment(code.arranged(initial, self.layout.element_strides))
        return [code.reshaped(initial.value, [1 << len(self._own_bits(side)) for side in SIDES])]

    def _read(self, code: ThreadCode, side: int, operand: SharedTile, k: Mixed) -> SSAValue:
        """Steps x the thread's rows of A, or its columns of B."""
        product, own, shape = self.product, self._own_bits(side), operand.layout.shape
        bits = own + bits_of(shape, 1 - side)[: log2(self._steps)]
        part = Layout(shape, self.in_operand(side, self.layout.thread_strides), bits)
        access = operand.buffer.access(code, part, operand.layout.weights)
        stride, size = operand.layout.stride(1 - side) or 0, product.element_bytes(side)
        step = code.mul(operand.buffer.distance(code, stride), size)
        access = replace(
            access,
            pointer=code.advance(access.pointer, code.mul(k, step)),
            alignment=gcd(access.alignment, self._steps * stride * size),
        )
        value = code.as_vector(access.read(code, product.factors[side]), bits)
        if product.factors[side] != product.total:
            widen = arith.ExtFOp if isa(product.total, AnyFloat) else arith.ExtSIOp
            value = code.once(widen, value, VectorType(product.total, [1 << len(bits)]))
        return code.reshaped(value, [self._steps, 1 << len(own)])

    def multiply(self, code: ThreadCode, sums: Sums, operands: Sequence[SharedTile]) -> Sums:
        def some_steps(k: Mixed, so_far: Sums) -> Sums:
            a, b = (self._read(code, side, operands[side], k) for side in SIDES)
            block = so_far[0]
            for step in range(self._steps):
                block = code.pure(
                    vector.OuterProductOp(code.extract(a, step), code.extract(b, step), block)
                )
            return [block]

        return code.loop((0, self.product.size.k, self._steps), sums, some_steps)

    def close(self, code: ThreadCode, sums: Sums) -> Fragment:
        return code.from_vector(sums[0], self.layout.element_strides)


@dataclass(frozen=True)
class _ByTeams(Multiplier):
    """Teams of threads, which are warps or squads, each do some instructions' worth."""

    @cached_property
    def _repeat_bits(self) -> Bits:
        own = self.product.register_bits
        return tuple(bit for bit in self.layout.element_strides if bit not in own)

    def corners(self) -> Iterator[tuple[int, ...]]:
        """The first row and column of each instruction of the first team."""
        return map(self.layout.coordinate, Layout((), (), self._repeat_bits).element_offsets())

    def part(
        self, code: ThreadCode, side: int, operand: SharedTile, corner: Sequence[int], k: int = 0
    ) -> SSAValue:
        """Where the part of an operand starts that this team needs for an instruction."""
        lanes = len(self.product.lane_bits)
        teams = self.in_operand(side, (0,) * lanes + self.layout.thread_strides[lanes:])
        place = (k, corner[1]) if side else (corner[0], k)
        offset = operand.layout.offset(*place)
        return operand.buffer.pointer(code, teams, operand.layout.weights, offset)

    def split(self, code: ThreadCode, fragment: Fragment) -> list[Fragment]:
        """One piece for each of `corners`."""
        return code.pieces(fragment, self.product.register_bits, self._repeat_bits)

    def joined(self, code: ThreadCode, pieces: Sequence[SSAValue]) -> Fragment:
        return code.joined(pieces, self.product.register_bits, self._repeat_bits)


def _major(operand: SharedTile) -> Major:
    return Major.ROW if operand.layout.along else Major.COL


@dataclass(frozen=True)
class _Wmma(_ByTeams):
    def open(self, code: ThreadCode, initial: Fragment) -> Sums:
        product = self.product
        type = tce.FragmentType(Role.ACC, product.instruction, product.total)
        return [
            code.once(tce.WmmaFromVectorOp, code.arranged(piece, product.register_bits), type)
            if piece.bits
            else code.once(tce.WmmaFillOp, piece.value, type)
            for piece in self.split(code, initial)
        ]

    def _load(
        self, code: ThreadCode, side: int, operand: SharedTile, start: SSAValue, k: Mixed
    ) -> SSAValue:
        product = self.product
        strides = [
            operand.buffer.distance(code, operand.layout.stride(axis) or 0) for axis in SIDES
        ]
        step = code.mul(strides[1 - side], product.element_bytes(side))
        pitch = code.word(strides[0] if operand.layout.along else strides[1])
        type = tce.FragmentType(
            list(Role)[side], product.instruction, product.factors[side], _major(operand)
        )
        pointer = code.advance(start, code.mul(k, step))
        return code.insert(tce.WmmaLoadOp(pointer, pitch, type)).result

    def multiply(self, code: ThreadCode, sums: Sums, operands: Sequence[SharedTile]) -> Sums:
        def one_step(k: Mixed, so_far: Sums) -> Sums:
            loaded: dict[tuple[int, int], SSAValue] = {}
            results = []
            for corner, old in zip(self.corners(), so_far, strict=True):
                for side, operand in enumerate(operands):
                    if (side, corner[side]) not in loaded:
                        start = self.part(code, side, operand, corner)
                        loaded[side, corner[side]] = self._load(code, side, operand, start, k)
                a, b = (loaded[side, corner[side]] for side in SIDES)
                results.append(code.insert(tce.WmmaMmaOp(a, b, old)).result)
            return results

        return code.loop((0, self.product.size.k, self.product.instruction.k), sums, one_step)

    def close(self, code: ThreadCode, sums: Sums) -> Fragment:
        return self.joined(code, [code.pure(tce.WmmaToVectorOp(each)) for each in sums])


@dataclass(frozen=True)
class _Squads(_ByTeams):
    """SQMMA. Direct CONV shares its accumulators."""

    IN_PLACE: ClassVar[bool] = True

    def open(self, code: ThreadCode, initial: Fragment) -> Sums:
        product, handles = self.product, []
        type = tce.AccumulatorType(Unit(product.engine.kind), product.instruction, product.total)
        for piece in self.split(code, initial):
            handles.append(code.insert(tce.AccumulatorOp(type)).result)
            if piece.bits:
                code.insert(tce.WriteOp(handles[-1], code.arranged(piece, product.register_bits)))
            else:
                code.insert(tce.FillOp(handles[-1], piece.value))
        return handles

    def _describe(
        self, code: ThreadCode, side: int, operand: SharedTile, start: SSAValue
    ) -> SSAValue:
        layout = operand.layout
        width = layout.stride(0 if layout.along else 1) or 0
        stride = code.word(width * self.product.element_bytes(side))
        type = tce.DescriptorType(Unit.SQMMA, list(Role)[side], self.product.factors[side])
        return code.once(
            tce.SqmmaDescOp, start, stride, code.word(layout.swizzle.granularity), type
        )

    def multiply(self, code: ThreadCode, sums: Sums, operands: Sequence[SharedTile]) -> Sums:
        order = _major(operands[0]), _major(operands[1])
        for k in range(0, self.product.size.k, self.product.instruction.k):
            for corner, handle in zip(self.corners(), sums, strict=True):
                a, b = (
                    self._describe(code, side, operand, self.part(code, side, operand, corner, k))
                    for side, operand in enumerate(operands)
                )
                code.insert(tce.SqmmaMmaOp(handle, a, b, order))
        code.insert(tce.WaitOp())
        return sums

    def close(self, code: ThreadCode, sums: Sums) -> Fragment:
        return self.joined(code, [code.insert(tce.ReadOp(handle)).result for handle in sums])


_MULTIPLIERS: dict[EngineKind, type[Multiplier]] = {
    EngineKind.FMA: _Fma,
    EngineKind.WMMA: _Wmma,
    EngineKind.SQMMA: _Squads,
    EngineKind.CONV: _Squads,
}


def multiplier_of(op: Multiplying) -> Multiplier:
    product, layout = Product.of(op), tile.layout_of(op)
    assert isinstance(layout, Layout)
    return _MULTIPLIERS[product.engine.kind](product, replace(layout, shape=product.shape))
