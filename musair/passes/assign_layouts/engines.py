"""Which engine does each product, and how many threads a block gets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod

from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType

from musair.analysis.tiles.products import (
    Multiplying,
    Product,
    conv_boxes,
    instructions_for,
    team_threads,
)
from musair.analysis.tiles.tme import TmeObstacles
from musair.dialects import musa, tile
from musair.dialects.common.tiles import element_of, shape_of
from musair.dialects.tile import Engine, EngineKind
from musair.hardware.targets import SQUAD_THREADS, Target
from musair.passes.assign_layouts.layouts import RUN

# By engine: the sums that suit one thread, and the most threads that are worth having.
_APPETITE = {
    EngineKind.SQMMA: (128, 512),
    EngineKind.CONV: (128, 128),
    EngineKind.WMMA: (32, 512),
    EngineKind.FMA: (64, 256),
}
_MOST_THREADS_WITHOUT_DOTS = 256
_MOST_ELEMENTS_PER_THREAD = 128


@dataclass(frozen=True)
class Candidates:
    """The instructions of one kind of engine that fit a product, and why no faster kind does."""

    op: Multiplying
    engines: Sequence[Engine]
    obstacles: Sequence[str] = ()

    def threads_wanted(self) -> int:
        first = self.engines[0]
        each, most = _APPETITE[first.kind]
        return max(team_threads(first), min(prod(shape_of(self.op.c)) // each, most))

    def best(self, threads: int) -> Product:
        def merit(product: Product) -> tuple[int, ...]:
            if (shape := product.engine.instruction) is None:
                return ()
            teams = (product.size.m // shape.m) * (product.size.n // shape.n)
            busy = teams * team_threads(product.engine)
            return min(busy, threads), shape.m * shape.n, shape.n, shape.k

        return max((Product.of(self.op, engine) for engine in self.engines), key=merit)


def _too_few_threads(kind: EngineKind, threads: int | None) -> str | None:
    if kind is EngineKind.WMMA or threads is None or threads >= SQUAD_THREADS:
        return None
    return f"{kind.name} needs {SQUAD_THREADS} threads"


def dot_candidates(dot: tile.DotOp, target: Target, threads: int | None) -> Candidates:
    """`threads` are those that the kernel asks for."""
    if dot.engine is not None:
        return Candidates(dot, [dot.engine.data])
    plain = Engine(EngineKind.FMA)
    size, obstacles = Product.of(dot, plain).size, []
    for kind in (EngineKind.SQMMA, EngineKind.WMMA):
        shapes = instructions_for(dot, kind, target)
        if isinstance(shapes, str):
            obstacles.append(shapes)
        elif obstacle := _too_few_threads(kind, threads):
            obstacles.append(obstacle)
        elif fitting := [each for each in shapes if all(map(int.__le__, each, size))]:
            return Candidates(dot, [Engine(kind, each) for each in fitting], obstacles)
        else:
            smallest = min(shapes, key=lambda each: (prod(each), max(each)))
            obstacles.append(f"the tile is too small for {kind.name}, which needs {smallest} or so")
    return Candidates(dot, [plain], list(dict.fromkeys(obstacles)))


def conv_candidates(
    op: tile.ConvOp, target: Target, threads: int | None, obstacles: TmeObstacles
) -> Candidates | str:
    """The instruction of direct CONV to use, or why there is none."""
    if op.engine is not None:
        return Candidates(op, [op.engine.data])
    shapes = instructions_for(op, EngineKind.CONV, target)
    if isinstance(shapes, str):
        return shapes
    if obstacle := obstacles.of_conv(op) or _too_few_threads(EngineKind.CONV, threads):
        return obstacle
    if DYNAMIC_INDEX in shape_of(op.filters)[1:-1]:
        return "the number of taps is not static"
    (*window, filters), channels = shape_of(op.c), shape_of(op.image)[-1]
    shapes = [each for each in shapes if (each.m, each.n) == (prod(window), filters)]
    if not shapes:
        return f"no instruction has {prod(window)} pixels and {filters} filters"
    size = musa.size_of(element_of(op.image))
    shapes = [
        s for s in shapes if sum(map(prod, conv_boxes(op, s.k))) * size <= target.shared_bytes // 2
    ]
    if not shapes:
        return "its window and filters need too much shared memory"
    best = max(
        shapes, key=lambda each: (min(each.k, channels) if channels > 0 else each.k, -each.k)
    )
    return Candidates(op, [Engine(EngineKind.CONV, best)])


def choose_threads(kernel: tile.KernelOp, products: Iterable[Candidates], target: Target) -> int:
    tiles = (type for op in kernel.walk() for type in op.result_types)
    largest = max((prod(t.get_shape()) for t in tiles if isinstance(t, TensorType)), default=1)
    wishes = (each.threads_wanted() for each in products)
    wish = max(wishes, default=min(largest // RUN, _MOST_THREADS_WITHOUT_DOTS))
    least = max(target.warp_size, largest // _MOST_ELEMENTS_PER_THREAD)
    return min(max(wish, least), target.max_threads)
