"""Which engine does a dot, and how many threads a block gets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod

from xdsl.dialects import builtin
from xdsl.dialects.builtin import TensorType, f32
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException

from musair.dialects import tile
from musair.dialects.common import matrix_rules
from musair.dialects.common.tiles import element_of, shape_of
from musair.dialects.tce import Unit
from musair.hardware import mma
from musair.hardware.swizzle import LEADING_STRIDES
from musair.hardware.targets import SQUAD_THREADS, Feature, Target
from musair.passes.lower_tile.engines import Engine, RegisterEngine, SquadEngine, WarpEngine
from musair.passes.lower_tile.layouts import RUN

# By engine: the sums that suit one thread, and the most threads that are worth having.
_APPETITE: dict[Feature | None, tuple[int, int]] = {
    Feature.SQMMA: (128, 512),
    Feature.CONV: (128, 128),
    Feature.WMMA: (32, 512),
    None: (64, 256),
}
_MOST_THREADS_WITHOUT_DOTS = 256
_MOST_ELEMENTS_PER_THREAD = 128


@dataclass(frozen=True)
class Path:
    """A tensor engine with the instructions that fit, or None for FMA; and why no faster one."""

    feature: Feature | None
    size: mma.Shape
    factors: tuple[Attribute, ...]
    total: Attribute
    instructions: Sequence[mma.Shape]
    obstacles: Sequence[str]

    def engine(self, threads: int) -> Engine:
        if self.feature is None:
            return RegisterEngine(self.size, self.factors, self.total, threads)

        def merit(shape: mma.Shape) -> tuple[int, ...]:
            team = mma.wmma_threads(shape) if self.feature is Feature.WMMA else SQUAD_THREADS
            busy = team * (self.size.m // shape.m) * (self.size.n // shape.n)
            return min(busy, threads), shape.m * shape.n, shape.n, shape.k

        best = max(self.instructions, key=merit)
        if self.feature is Feature.WMMA:
            return WarpEngine(self.size, self.factors, self.total, threads, best)
        unit = Unit.CONV if self.feature is Feature.CONV else Unit.SQMMA
        return SquadEngine(self.size, self.factors, self.total, threads, best, unit)


def matrix_factors(factors: Iterable[Attribute], *, tf32: bool) -> tuple[Attribute, ...]:
    return tuple(builtin.tf32 if tf32 else factor for factor in factors)


def instructions_for(
    target: Target, feature: Feature, factors: Sequence[Attribute], total: Attribute
) -> list[mma.Shape] | str:
    """The shapes that generated code uses for these types, or why there are none."""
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
    if feature is Feature.WMMA:
        # Where a shape uses a quarter of a warp, sources disagree on its layout.
        shapes = mma.wmma_shapes(target, a.name, b.name)
        return [each for each in shapes if mma.wmma_threads(each) == target.warp_size] or lacking
    # Wider instructions take K-major operands only.
    widest = max(LEADING_STRIDES) * 8 // a.bits
    shapes = mma.sqmma_shapes(target, a.name, b.name)
    return [each for each in shapes if max(each.m, each.n) <= widest] or lacking


def choose_path(dot: tile.DotOp, target: Target) -> Path:
    (m, k), (_, n) = shape_of(dot.a), shape_of(dot.b)
    size = mma.Shape(m, n, k)
    given, total = (element_of(dot.a), element_of(dot.b)), element_of(dot.c)
    factors = matrix_factors(given, tf32=dot.tf32 is not None)
    obstacles = []
    for feature in (Feature.SQMMA, Feature.WMMA):
        shapes = instructions_for(target, feature, factors, total)
        if isinstance(shapes, str):
            obstacles.append(shapes)
        elif fitting := [each for each in shapes if all(map(int.__le__, each, size))]:
            return Path(feature, size, factors, total, fitting, obstacles)
        else:
            smallest = min(shapes, key=lambda each: (prod(each), max(each)))
            obstacles.append(f"the tile is too small for {feature}, which needs {smallest} or so")
    return Path(None, size, given, total, (), list(dict.fromkeys(obstacles)))


def choose_threads(kernel: tile.KernelOp, paths: Iterable[Path], target: Target) -> int:
    tiles = (type for op in kernel.walk() for type in op.result_types)
    largest = max((prod(t.get_shape()) for t in tiles if isinstance(t, TensorType)), default=1)
    wishes = []
    for path in paths:
        each, most = _APPETITE[path.feature]
        least = SQUAD_THREADS if path.feature in (Feature.SQMMA, Feature.CONV) else 1
        wishes.append(max(least, min(path.size.m * path.size.n // each, most)))
    wish = max(wishes, default=min(largest // RUN, _MOST_THREADS_WITHOUT_DOTS))
    least = max(target.warp_size, largest // _MOST_ELEMENTS_PER_THREAD)
    return min(max(wish, least), target.max_threads)
