"""`tile.conv` on the direct CONV unit, a slice of the channels at a time."""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from operator import mul

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import SSAValue

from musair.dialects import musa, tce, tile
from musair.dialects.common.base import Mixed
from musair.dialects.common.tiles import element_of, shape_of
from musair.hardware.swizzle import Swizzle
from musair.hardware.targets import Feature, Target
from musair.passes.lower_tile.choice import Path, instructions_for, matrix_factors
from musair.passes.lower_tile.copies import ConvRequest, Copies, Obstacles, channels_first
from musair.passes.lower_tile.engines import Engine, State
from musair.passes.lower_tile.shares import ThreadCode
from musair.passes.lower_tile.staging import allocate

# What the unit's `swizzle` flags stand for.
_SWIZZLE = Swizzle(16)


def _boxes(op: tile.ConvOp, channels: int) -> tuple[list[int], list[int]]:
    """The part of the image and of the filters that one step reads, in the memrefs' order."""
    (*window, filters), taps = shape_of(op.c), shape_of(op.filters)[1:-1]
    triples = zip(window, op.strides.get_values(), taps, strict=True)
    seen = [(extent - 1) * stride + tap for extent, stride, tap in triples]
    return [1, *seen, channels], [filters, *taps, channels]


def direct_path(op: tile.ConvOp, target: Target, obstacles: Obstacles) -> Path | str:
    """The instruction to use, or why there is none."""
    factors = matrix_factors(map(element_of, (op.image, op.filters)), tf32=op.tf32 is not None)
    shapes = instructions_for(target, Feature.CONV, factors, element_of(op.c))
    if isinstance(shapes, str):
        return shapes
    for name, memory in (("the image", op.image), ("the filters", op.filters)):
        if obstacle := obstacles.of_memory(memory):
            return f"TME cannot load {name}: {obstacle}"
    if DYNAMIC_INDEX in shape_of(op.filters)[1:-1]:
        return "the number of taps is not static"
    (*window, filters), channels = shape_of(op.c), shape_of(op.image)[-1]
    shapes = [each for each in shapes if (each.m, each.n) == (prod(window), filters)]
    if not shapes:
        return f"no instruction has {prod(window)} pixels and {filters} filters"
    size = musa.size_of(element_of(op.image))
    shapes = [
        s for s in shapes if sum(map(prod, _boxes(op, s.k))) * size <= target.shared_bytes // 2
    ]
    if not shapes:
        return "its window and filters need too much shared memory"
    best = max(
        shapes, key=lambda each: (min(each.k, channels) if channels > 0 else each.k, -each.k)
    )
    return Path(Feature.CONV, best, factors, element_of(op.c), [best], ())


def _geometry(op: tile.ConvOp, channels: int) -> ConvRequest:
    lists: list[Sequence[int]] = []
    for box in _boxes(op, channels):
        lists += [box[::-1], list(accumulate(box[:0:-1], mul))]
    # TME has filled in the padding already.
    lists += [[0] * 2 * op.spatial_rank, op.strides.get_values()[::-1]]
    return ConvRequest(tuple(map(tuple, lists)))


def convolve(
    code: ThreadCode,
    copies: Copies,
    op: tile.ConvOp,
    engine: Engine,
    state: State,
    at: Sequence[Mixed],
    channels: Mixed,
) -> None:
    """Adds the convolution to the accumulator that `state` has."""
    image, *position, first_filter = at
    triples = zip(position, op.strides.get_values(), op.padding.get_values(), strict=True)
    corner = [code.sub(code.mul(each, stride), pad) for each, stride, pad in triples]
    sources: list[tuple[SSAValue, str, list[Mixed]]] = [
        (op.image, "image", [image, *corner]),
        (op.filters, "filters", [first_filter, *[0] * op.spatial_rank]),
    ]

    def one_slice(channel: Mixed, _: State) -> State:
        descriptors = []
        for side, box in enumerate(_boxes(op, engine.size.k)):
            memory, label, place = sources[side]
            start = allocate(code, element_of(memory), prod(box), label, _SWIZZLE)
            extents = {dim: box[dim] for dim in channels_first(memory)}
            copies.box(start, memory, extents, [*place, channel], _SWIZZLE)
            type = tce.DescriptorType(tce.Unit.CONV, list(tce.Role)[side], engine.factors[side])
            descriptors.append(code.once(tce.ConvDescOp, start, type))
        copies.wait()
        a, b = descriptors
        code.insert(tce.ConvMmaOp(state[0], a, b, copies.argument(_geometry(op, engine.size.k))))
        code.insert(tce.WaitOp())
        return ()

    code.loop((0, channels, engine.size.k), (), one_slice)
