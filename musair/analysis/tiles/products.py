"""What each engine can multiply, and in which layouts it takes and gives its matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

from xdsl.dialects import builtin
from xdsl.dialects.builtin import f32
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException

from musair.dialects import tile
from musair.dialects.common import matrix_rules
from musair.dialects.common.tiles import element_of, shape_of
from musair.dialects.musa import size_of
from musair.dialects.tile import Engine, EngineKind, SharedLayout
from musair.dialects.tile.bits import Bits, renaming
from musair.hardware import layouts, mma
from musair.hardware.swizzle import LEADING_STRIDES, operand_swizzle, panel_columns
from musair.hardware.targets import SQUAD_THREADS, Feature, Target

Multiplying = tile.DotOp | tile.ConvOp
# An operand is side 0 (A) or 1 (B). The axis of that number is the one it shares with the result.
SIDES = (0, 1)

_FEATURES = {
    EngineKind.WMMA: Feature.WMMA,
    EngineKind.SQMMA: Feature.SQMMA,
    EngineKind.CONV: Feature.CONV,
}


def factors_of(op: Multiplying, kind: EngineKind) -> tuple[Attribute, ...]:
    """The types that an engine multiplies."""
    if op.tf32 is not None and kind is not EngineKind.FMA:
        return builtin.tf32, builtin.tf32
    sources = (op.a, op.b) if isinstance(op, tile.DotOp) else (op.image, op.filters)
    return tuple(map(element_of, sources))


def instructions_for(
    op: Multiplying, kind: EngineKind, target: Target
) -> Sequence[mma.Shape] | str:
    """The shapes that generated code uses for the types of `op`, or why there are none."""
    feature, factors, total = _FEATURES[kind], factors_of(op, kind), element_of(op.c)
    if not target.has(feature):
        return f"{target.name} has no {feature}"
    if f32 in factors:
        return "f32 may be rounded to TF32 only where that is allowed (--allow-tf32)"
    lacking = (
        f"{feature} on {target.name} does not multiply {factors[0]} by {factors[1]} in {total}"
    )
    try:
        a, b = map(matrix_rules.element_of, factors)
    except VerifyException:
        return lacking
    if total != matrix_rules.accumulator_type(*factors) or min(a.bits, b.bits) < 8:
        return lacking
    if kind is EngineKind.WMMA:
        # Where a shape uses a quarter of a warp, sources disagree on its layout.
        shapes = mma.wmma_shapes(target, a.name, b.name)
        return [each for each in shapes if mma.wmma_threads(each) == target.warp_size] or lacking
    # Wider instructions take K-major operands only.
    widest = max(LEADING_STRIDES) * 8 // a.bits
    shapes = mma.sqmma_shapes(target, a.name, b.name)
    return [each for each in shapes if max(each.m, each.n) <= widest] or lacking


def team_threads(engine: Engine) -> int:
    """The threads that issue one instruction together: a warp or a squad."""
    if engine.instruction is None:
        return 1
    return mma.wmma_threads(engine.instruction) if engine.kind is EngineKind.WMMA else SQUAD_THREADS


def conv_boxes(op: tile.ConvOp, channels: int) -> tuple[list[int], list[int]]:
    """The part of the image and of the filters that one step reads, in the memrefs' order."""
    (*window, filters), taps = shape_of(op.c), shape_of(op.filters)[1:-1]
    triples = zip(window, op.strides.get_values(), taps, strict=True)
    seen = [(extent - 1) * stride + tap for extent, stride, tap in triples]
    return [1, *seen, channels], [filters, *taps, channels]


@dataclass(frozen=True)
class Product:
    """A dot, or one step of a convolution, as its engine sees it."""

    engine: Engine
    size: mma.Shape
    factors: tuple[Attribute, ...]
    total: Attribute

    @staticmethod
    def of(op: Multiplying, engine: Engine | None = None) -> "Product":
        """On `engine`, or else on the op's own."""
        if engine is None:
            assert op.engine is not None
            engine = op.engine.data
        *rows, columns = shape_of(op.c)
        if isinstance(op, tile.DotOp):
            depth = shape_of(op.b)[0]
        else:
            assert engine.instruction is not None
            depth = engine.instruction.k
        size = mma.Shape(prod(rows), columns, depth)
        return Product(engine, size, factors_of(op, engine.kind), element_of(op.c))

    @property
    def instruction(self) -> mma.Shape:
        assert self.engine.instruction is not None
        return self.engine.instruction

    @property
    def shape(self) -> tuple[int, int]:
        return self.size.m, self.size.n

    def operand_shape(self, side: int) -> tuple[int, int]:
        return (self.size.k, self.size.n) if side else (self.size.m, self.size.k)

    def element_bytes(self, side: int) -> int:
        return size_of(matrix_rules.register_type(self.factors[side]))

    @cached_property
    def _instruction_layout(self) -> layouts.Layout:
        m, n, _ = self.instruction
        if self.engine.kind is EngineKind.WMMA:
            return layouts.accumulator_layout(m, n, team_threads(self.engine))
        return layouts.squad_accumulator_layout(m, n)

    def _embedded(self, bits: Bits) -> Bits:
        axes = zip(SIDES, SIDES, strict=True)
        return tuple(map(renaming(self._instruction_layout.shape, self.shape, axes), bits))

    @cached_property
    def lane_bits(self) -> Bits:
        """The bits of the result that the instruction gives to the threads of a team."""
        return self._embedded(self._instruction_layout.thread_strides)

    @cached_property
    def register_bits(self) -> Bits:
        """Those that it gives to the elements of one thread."""
        return self._embedded(self._instruction_layout.element_strides)

    def squad_operand(self, side: int, along: int) -> SharedLayout:
        """The swizzled panels that SQMMA reads, given their contiguous axis."""
        bits, shape, k_major = 8 * self.element_bytes(side), self.operand_shape(side), along != side
        width = panel_columns(bits, shape[along], self.instruction[side], k_major=k_major)
        swizzle = operand_swizzle(bits, k_major=k_major)
        return SharedLayout.in_panels(shape, along, width, width, swizzle)
