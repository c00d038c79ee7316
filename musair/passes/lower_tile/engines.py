"""The three ways to multiply matrices that lie in shared memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

from xdsl.dialects.builtin import AnyFloat, VectorType
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from musair.dialects import simt, tce
from musair.dialects.common.base import Mixed
from musair.dialects.common.matrix_rules import register_type
from musair.dialects.musa import Major, size_of
from musair.dialects.tce.types import Role, Unit
from musair.hardware import mma
from musair.hardware.layouts import Layout
from musair.hardware.swizzle import operand_swizzle, panel_columns
from musair.passes.lower_tile.layouts import Bits, bits_of, log2, make_layout, renaming
from musair.passes.lower_tile.shares import Share, ThreadCode
from musair.passes.lower_tile.staging import SKEW_BYTES, Staging
from musair.upstream import arith, vector

# The sums so far, in the form that an engine keeps them in.
State = Sequence[SSAValue]
# An operand is side 0 (A) or 1 (B). The axis of that number is the one it shares with the result.
SIDES = (0, 1)


class Operand(NamedTuple):
    start: SSAValue
    along: int


@dataclass(frozen=True)
class Engine(ABC):
    """How a block of `threads` threads does a product of `size`."""

    size: mma.Shape
    factors: tuple[Attribute, ...]
    total: Attribute
    threads: int

    # Whether the state is storage that multiplies update, so that loops need not carry it.
    IN_PLACE: ClassVar[bool] = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.size.m, self.size.n

    def operand_shape(self, side: int) -> tuple[int, int]:
        return (self.size.k, self.size.n) if side else (self.size.m, self.size.k)

    def element_bytes(self, side: int) -> int:
        return size_of(register_type(self.factors[side]))

    def own_start(
        self, code: ThreadCode, side: int, operand: Operand, thread_bits: Sequence[int]
    ) -> SSAValue:
        """Where the rows of A, or the columns of B, start that these bits of the result select."""
        steps = self.staging(side, operand.along).steps[side]
        weights = dict(zip(bits_of(self.shape, side), steps, strict=True))
        offset = code.thread_sum(thread_bits, weights)
        return code.advance(operand.start, offset, self.element_bytes(side))

    @property
    @abstractmethod
    def layout(self) -> Layout:
        """That of the result."""

    @abstractmethod
    def staging(self, side: int, along: int) -> Staging:
        """How an operand must lie, given the axis along which its source is contiguous."""

    @abstractmethod
    def open(self, code: ThreadCode, initial: Share) -> State: ...

    @abstractmethod
    def multiply(self, code: ThreadCode, state: State, operands: Sequence[Operand]) -> State: ...

    @abstractmethod
    def close(self, code: ThreadCode, state: State) -> Share: ...


@dataclass(frozen=True)
class RegisterEngine(Engine):
    """Each thread sums outer products into a block of the result.

    An operand lies as [group][k][row], where a group is the rows of one thread. The thread thus
    reads its part of several steps at once.
    """

    _STEPS_PER_READ: ClassVar[int] = 4

    @cached_property
    def block(self) -> tuple[int, int]:
        rows, columns = self.shape
        for _ in range(log2(self.threads)):
            if rows >= columns:
                rows = max(rows // 2, 1)
            else:
                columns //= 2
        return rows, columns

    def __str__(self) -> str:
        return f"FMA with {self.block[0]}x{self.block[1]} sums per thread"

    @cached_property
    def layout(self) -> Layout:
        rows, columns = (bits_of(self.shape, side)[log2(self.block[side]) :] for side in SIDES)
        return make_layout(self.shape, columns + rows, self.threads)

    def staging(self, side: int, along: int) -> Staging:
        extent, size = self.block[side], self.element_bytes(side)
        group = extent * self.size.k
        pitch = group + (SKEW_BYTES // size if group * size >= 8 * SKEW_BYTES else 0)
        rows = (1 << place for place in range(log2(self.shape[side])))
        across = tuple(row if row < extent else row // extent * pitch for row in rows)
        down = tuple(extent << place for place in range(log2(self.size.k)))
        return Staging((down, across) if side else (across, down))

    def open(self, code: ThreadCode, initial: Share) -> State:
        if initial.bits:
            initial = Share(code.arranged(initial, self.layout.element_strides))
        return [code.reshaped(initial.value, self.block)]

    def _read(self, code: ThreadCode, side: int, pointer: SSAValue, steps: int) -> SSAValue:
        shape = [steps, self.block[side]]
        type = VectorType(self.factors[side], [steps * self.block[side]])
        value: SSAValue = code.insert(simt.LoadOp(pointer, type)).result
        if self.factors[side] != self.total:
            widen = arith.ExtFOp if isa(self.total, AnyFloat) else arith.ExtSIOp
            value = code.once(widen, value, VectorType(self.total, type.shape))
        return code.reshaped(value, shape)

    def multiply(self, code: ThreadCode, state: State, operands: Sequence[Operand]) -> State:
        steps = min(self._STEPS_PER_READ, self.size.k)
        bits = self.layout.thread_strides
        starts = [self.own_start(code, side, operands[side], bits) for side in SIDES]

        def some_steps(k: Mixed, so_far: State) -> State:
            strides = (self.block[side] * self.element_bytes(side) for side in SIDES)
            pointers = map(code.advance, starts, (k, k), strides)
            a, b = (self._read(code, side, at, steps) for side, at in enumerate(pointers))
            sums = so_far[0]
            for step in range(steps):
                sums = code.pure(
                    vector.OuterProductOp(code.extract(a, step), code.extract(b, step), sums)
                )
            return [sums]

        return code.loop((0, self.size.k, steps), state, some_steps)

    def close(self, code: ThreadCode, state: State) -> Share:
        return code.from_vector(state[0], self.layout.element_strides)


@dataclass(frozen=True)
class _MatrixEngine(Engine):
    """Teams of threads, which are warps or squads, each do some instructions' worth."""

    instruction: mma.Shape

    @property
    @abstractmethod
    def _unit(self) -> Layout:
        """The layout of one instruction's result."""

    def _embedded(self, bits: Bits) -> Bits:
        return tuple(
            map(renaming(self._unit.shape, self.shape, zip(SIDES, SIDES, strict=True)), bits)
        )

    @property
    def unit_bits(self) -> Bits:
        return self._embedded(self._unit.element_strides)

    @cached_property
    def layout(self) -> Layout:
        rows, columns = (
            list(bits_of(self.shape, side)[log2(self.instruction[side]) :]) for side in SIDES
        )
        teams: list[int] = []
        while (rows or columns) and self._unit.threads << len(teams) < self.threads:
            teams.append((rows if len(rows) >= len(columns) else columns).pop())
        lanes = self._embedded(self._unit.thread_strides)
        return make_layout(self.shape, (*lanes, *sorted(teams)), self.threads)

    @property
    def repeat_bits(self) -> Bits:
        return tuple(bit for bit in self.layout.element_strides if bit not in self.unit_bits)

    def corners(self) -> Iterator[tuple[int, ...]]:
        """The first row and column of each instruction of the first team."""
        return map(self.layout.coordinate, Layout((), (), self.repeat_bits).element_offsets())

    def part(
        self, code: ThreadCode, side: int, operand: Operand, corner: Sequence[int], k: int = 0
    ) -> SSAValue:
        """Where the part of an operand starts that this team needs for an instruction."""
        lanes = log2(self._unit.threads)
        teams = (0,) * lanes + self.layout.thread_strides[lanes:]
        place = (k, corner[1]) if side else (corner[0], k)
        offset = self.staging(side, operand.along).offset(*place)
        start = self.own_start(code, side, operand, teams)
        return code.advance(start, offset, self.element_bytes(side))


def _major(operand: Operand) -> Major:
    return Major.ROW if operand.along else Major.COL


@dataclass(frozen=True)
class WarpEngine(_MatrixEngine):
    """WMMA, on fragments that are loaded from skewed rows."""

    def __str__(self) -> str:
        return f"WMMA {self.instruction}"

    @property
    def _fragment(self) -> tce.FragmentType:
        return tce.FragmentType(Role.ACC, self.instruction, self.total)

    @cached_property
    def _unit(self) -> Layout:
        return self._fragment.layout

    def _pitch(self, side: int, along: int) -> int:
        return self.operand_shape(side)[along] + SKEW_BYTES // self.element_bytes(side)

    def staging(self, side: int, along: int) -> Staging:
        shape = self.operand_shape(side)
        return Staging.in_panels(shape, along, shape[along], self._pitch(side, along))

    def open(self, code: ThreadCode, initial: Share) -> State:
        return [
            code.once(tce.WmmaFromVectorOp, code.arranged(piece, self.unit_bits), self._fragment)
            if piece.bits
            else code.once(tce.WmmaFillOp, piece.value, self._fragment)
            for piece in code.pieces(initial, self.unit_bits, self.repeat_bits)
        ]

    def _load(
        self, code: ThreadCode, side: int, operand: Operand, start: SSAValue, k: Mixed
    ) -> SSAValue:
        pitch, size = self._pitch(side, operand.along), self.element_bytes(side)
        pointer = code.advance(start, k, size * pitch if operand.along == side else size)
        type = tce.FragmentType(
            list(Role)[side], self.instruction, self.factors[side], _major(operand)
        )
        return code.insert(tce.WmmaLoadOp(pointer, code.word(pitch), type)).result

    def multiply(self, code: ThreadCode, state: State, operands: Sequence[Operand]) -> State:
        def one_step(k: Mixed, so_far: State) -> State:
            loaded: dict[tuple[int, int], SSAValue] = {}
            sums = []
            for corner, old in zip(self.corners(), so_far, strict=True):
                for side, operand in enumerate(operands):
                    if (side, corner[side]) not in loaded:
                        start = self.part(code, side, operand, corner)
                        loaded[side, corner[side]] = self._load(code, side, operand, start, k)
                a, b = (loaded[side, corner[side]] for side in SIDES)
                sums.append(code.insert(tce.WmmaMmaOp(a, b, old)).result)
            return sums

        return code.loop((0, self.size.k, self.instruction.k), state, one_step)

    def close(self, code: ThreadCode, state: State) -> Share:
        pieces = [code.pure(tce.WmmaToVectorOp(fragment)) for fragment in state]
        return code.joined(pieces, self.unit_bits, self.repeat_bits)


@dataclass(frozen=True)
class SquadEngine(_MatrixEngine):
    """SQMMA, on swizzled panels. Direct CONV shares its accumulators."""

    unit: Unit = Unit.SQMMA

    IN_PLACE: ClassVar[bool] = True

    def __str__(self) -> str:
        return f"{self.unit.name} {self.instruction}"

    @property
    def _accumulator(self) -> tce.AccumulatorType:
        return tce.AccumulatorType(self.unit, self.instruction, self.total)

    @cached_property
    def _unit(self) -> Layout:
        return self._accumulator.layout

    def _width(self, side: int, along: int) -> int:
        bits, columns = 8 * self.element_bytes(side), self.operand_shape(side)[along]
        return panel_columns(bits, columns, self.instruction[side], k_major=along != side)

    def staging(self, side: int, along: int) -> Staging:
        width = self._width(side, along)
        panels = Staging.in_panels(self.operand_shape(side), along, width, width)
        swizzle = operand_swizzle(8 * self.element_bytes(side), k_major=along != side)
        return replace(panels, swizzle=swizzle, along=along)

    def open(self, code: ThreadCode, initial: Share) -> State:
        handles = []
        for piece in code.pieces(initial, self.unit_bits, self.repeat_bits):
            handles.append(code.insert(tce.AccumulatorOp(self._accumulator)).result)
            if piece.bits:
                code.insert(tce.WriteOp(handles[-1], code.arranged(piece, self.unit_bits)))
            else:
                code.insert(tce.FillOp(handles[-1], piece.value))
        return handles

    def _describe(self, code: ThreadCode, side: int, operand: Operand, start: SSAValue) -> SSAValue:
        stride = code.word(self._width(side, operand.along) * self.element_bytes(side))
        granularity = code.word(self.staging(side, operand.along).swizzle.granularity)
        type = tce.DescriptorType(Unit.SQMMA, list(Role)[side], self.factors[side])
        return code.once(tce.SqmmaDescOp, start, stride, granularity, type)

    def multiply(self, code: ThreadCode, state: State, operands: Sequence[Operand]) -> State:
        order = _major(operands[0]), _major(operands[1])
        for k in range(0, self.size.k, self.instruction.k):
            for corner, handle in zip(self.corners(), state, strict=True):
                a, b = (
                    self._describe(code, side, operand, self.part(code, side, operand, corner, k))
                    for side, operand in enumerate(operands)
                )
                code.insert(tce.SqmmaMmaOp(handle, a, b, order))
        code.insert(tce.WaitOp())
        return state

    def close(self, code: ThreadCode, state: State) -> Share:
        pieces = [code.insert(tce.ReadOp(handle)).result for handle in state]
        return code.joined(pieces, self.unit_bits, self.repeat_bits)
