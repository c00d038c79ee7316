"""Arguments to try a function on: several sizes, and several ranges of values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, product
from math import prod

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX

from musair.driver.check_each.hints import Hints
from musair.driver.signature import SEEDED_EXTENT, Port, Signature
from musair.runtime.arrays import Array
from musair.upstream.func import FuncOp

# Empty; one; odd and past a warp; whole tiles; past the widest tile; past a block; past a grid.
# Each has the most elements that it may give an argument, which keeps the runs short.
_EXTENTS = {0: None, 1: None, 37: 2**22, 128: 2**20, 259: 2**21, 1061: 2**17, 20011: 2**17}
_SMALL_EXTENT = 3
_UNEQUAL_EXTENTS = (5, 43)
_UNEQUAL_TRIES = 32

Range = tuple[float, float]
SEEDED_FLOATS: Range = (-1, 1)
# For functions such as log and asin, and for those such as acosh.
OTHER_FLOATS: Sequence[Range] = ((0.1, 0.9), (1.1, 3))
# Stands for Cauchy's distribution, whose rare outliers dominate a maximum or a sum.
SPIKES: Range = (-200, 200)
# Past the bends of activations; past where exp overflows; and with one sign, which padding lacks.
_WIDE_FLOATS: Sequence[Range] = ((-8, 8), (-100, 100), (-100, -90), (90, 100), SPIKES)
# Where an epsilon matters.
_SMALL_FLOATS: Range = (-0.01, 0.01)
_ZEROS: Sequence[float] = (0.0,)
# Values that tie with each other, with zero, and in rounding, and whose sums are exact.
_HALVES: Sequence[float] = [each / 2 for each in range(-6, 7)]
SEEDED_INTEGERS = (0, 8)
# For divisors, and for indices into a short array.
OTHER_INTEGERS = ((1, 8), (0, 2))
_NEGATIVE_INTEGERS = (-300, 0)
_ANY_INTEGERS = (-(2**63), 2**64)
_MOST_INDEX_RANGES = 6
_MOST_FREE_FLAGS = 3


@dataclass(frozen=True)
class Recipe:
    """`extents` has one number for all dynamic extents, or one for each.

    `special` gives some integer arguments, by their number, a range of their own, and `listed`
    gives arguments of any type the values to draw from.
    """

    extents: Sequence[int] = (SEEDED_EXTENT,)
    floats: Range = SEEDED_FLOATS
    integers: tuple[int, int] = SEEDED_INTEGERS
    special: dict[int, tuple[int, int]] = field(default_factory=dict)
    listed: dict[int, Sequence[float]] = field(default_factory=dict)


def _integers(
    port: Port, shape: Sequence[int], span: tuple[int, int], generator: np.random.Generator
) -> Array:
    limits = np.iinfo(port.dtype)
    low, high = max(span[0], limits.min), min(span[1] - 1, limits.max)
    if low > high:
        low, high = limits.max // 2, limits.max
    values: Array = np.asarray(generator.integers(low, high, shape, port.dtype, endpoint=True))
    if span == _ANY_INTEGERS and values.size > 1:
        # Every magnitude, and not just the greatest, and the two ends.
        values >>= generator.integers(0, limits.bits, shape, port.dtype) // 2
        values.flat[generator.choice(values.size, 2, replace=False)] = low, high
    return values


def make_arguments(signature: Signature, recipe: Recipe, seed: int) -> list[Array]:
    """The plain recipe gives the arrays of `musa-run --seed`."""
    arguments = signature.random_arguments(seed, recipe.extents)
    generator = np.random.default_rng([seed, 1])
    for number, (port, array) in enumerate(zip(signature.arguments, arguments, strict=True)):
        span = recipe.special.get(number, recipe.integers)
        if number in recipe.listed:
            drawn = generator.choice(recipe.listed[number], array.shape)
            arguments[number] = np.asarray(drawn).astype(port.dtype)
        elif port.dtype.kind in "iu" and span != SEEDED_INTEGERS:
            arguments[number] = _integers(port, array.shape, span, generator)
        elif port.dtype.kind not in "biu" and recipe.floats != SEEDED_FLOATS:
            if recipe.floats == SPIKES:
                values = np.clip(generator.standard_cauchy(array.shape), *SPIKES)
            else:
                values = generator.uniform(*recipe.floats, array.shape)
            arguments[number] = np.asarray(values).astype(port.dtype)
    return arguments


def _most_elements(signature: Signature, extents: Sequence[int]) -> int:
    shapes = zip(signature.arguments, signature.shapes(extents), strict=True)
    return max(prod(shape) for port, shape in shapes if DYNAMIC_INDEX in port.shape)


def _axes_from_the_end(signature: Signature) -> list[int]:
    shapes = (port.shape for port in signature.arguments)
    return [len(s) - axis for s in shapes for axis, n in enumerate(s) if n == DYNAMIC_INDEX]


def _integer_arguments(signature: Signature) -> list[int]:
    return [n for n, port in enumerate(signature.arguments) if port.dtype.kind in "iu"]


def _sized(signature: Signature, base: Recipe, extents: Sequence[int]) -> Iterator[Recipe]:
    """A number that comes with an array is often its length, so that is tried first."""
    counts = [n for n in _integer_arguments(signature) if not signature.arguments[n].shape]
    if counts:
        span = max(extents), max(extents) + 1
        yield replace(base, extents=extents, special=dict.fromkeys(counts, span))
    yield replace(base, extents=extents)


def size_choices(signature: Signature, base: Recipe, seed: int) -> Iterator[Iterator[Recipe]]:
    """For each further size, the recipes to try until one runs."""
    axes = _axes_from_the_end(signature)
    has_count = any(not signature.arguments[n].shape for n in _integer_arguments(signature))
    if not axes and not has_count:
        return
    for extent, room in _EXTENTS.items():
        if not axes or room is None or _most_elements(signature, [extent]) <= room:
            yield _sized(signature, base, [extent])
            continue
        for long_axis in sorted(set(axes)):
            extents = [extent if axis == long_axis else _SMALL_EXTENT for axis in axes]
            if _most_elements(signature, extents) <= room:
                yield _sized(signature, base, extents)
    if len(axes) > 1:
        generator = np.random.default_rng([seed, 2])
        # Which extents must be equal is not written anywhere, so choices are drawn until one runs.
        drawn = generator.integers(2, size=(_UNEQUAL_TRIES, len(axes))).tolist()
        patterns = dict.fromkeys(map(tuple, [[axis % 2 for axis in axes], *drawn]))
        for choices in (_UNEQUAL_EXTENTS, _UNEQUAL_EXTENTS[::-1]):
            unequal = ([choices[bit] for bit in each] for each in patterns if len(set(each)) > 1)
            fitting = [each for each in unequal if _most_elements(signature, each) <= 2**20]
            yield (replace(base, extents=each) for each in fitting)


def size_before(extent: int) -> int | None:
    """The usual size below this one. None below the seeded size, and for one that is not usual."""
    sizes = sorted(each for each in (SEEDED_EXTENT, *_EXTENTS) if each >= SEEDED_EXTENT)
    return dict(zip(sizes[1:], sizes, strict=False)).get(extent)


def odd_size_below(size: int) -> int:
    """It ends within a warp, and within a vector."""
    return size - 3 + size % 2


def resized(recipe: Recipe, size: int) -> Recipe:
    """One of `size_choices`, with `size` for its long axes and its counts."""
    extents = [size if each == max(recipe.extents) else each for each in recipe.extents]
    return replace(recipe, extents=extents, special=dict.fromkeys(recipe.special, (size, size + 1)))


def may_not_fit(signature: Signature, recipe: Recipe, base: Recipe | None) -> bool:
    """Whether the arguments may be at odds, as an index and an axis, or two arrays' sizes, can be.

    `base` has run. Arrays of its integers are as good when all arrays are longer.
    """
    arrays = sum(DYNAMIC_INDEX in port.shape for port in signature.arguments)
    if arrays > 1 and len(set(recipe.extents)) > 1:
        return True
    integers = [signature.arguments[n] for n in _integer_arguments(signature)]
    if base and all(port.shape for port in integers) and min(recipe.extents) > max(base.extents):
        return False
    return bool(integers)


def float_choices(hints: Hints, signature: Signature, base: Recipe) -> list[Recipe]:
    floats = [n for n, port in enumerate(signature.arguments) if port.dtype.kind not in "biu"]
    ranges = (*_WIDE_FLOATS, _SMALL_FLOATS, *hints.past_bounds)
    lists = (dict.fromkeys(floats, values) for values in (_HALVES, _ZEROS))
    return [
        *(replace(base, floats=each) for each in ranges),
        *(replace(base, listed=each) for each in lists),
    ]


def flag_choices(signature: Signature, base: Recipe) -> Iterator[Recipe]:
    flags = [n for n, port in enumerate(signature.arguments) if port.dtype == bool]
    flags = [n for n in flags if not signature.arguments[n].shape]
    for bits in product(([0], [1]), repeat=min(len(flags), _MOST_FREE_FLAGS)) if flags else ():
        yield replace(base, listed=dict(zip(flags, cycle(bits))))


def index_choices(signature: Signature, base: Recipe) -> Iterator[Recipe]:
    """Integers that reach the end of some axis, the longest first. To try until one runs."""
    extents = {extent for shape in signature.shapes(base.extents) for extent in shape if extent}
    if _integer_arguments(signature):
        for extent in sorted(extents, reverse=True)[:_MOST_INDEX_RANGES]:
            yield replace(base, integers=(0, extent))


def integer_choices(
    hints: Hints,
    entry: FuncOp,
    signature: Signature,
    base: Recipe,
    lists: Sequence[Sequence[int]],
) -> Iterator[list[Recipe]]:
    """For each further kind of integers, a recipe for all arguments, and then one for each."""

    def groups(chosen: list[int]) -> list[list[int]]:
        return [chosen, *([n] for n in chosen)] if len(chosen) > 1 else [[n] for n in chosen]

    numbers = _integer_arguments(signature)
    free = [
        n for n in numbers if signature.arguments[n].shape or not hints.may_be_a_size(entry.args[n])
    ]
    for span, chosen in ((_NEGATIVE_INTEGERS, numbers), (_ANY_INTEGERS, free)):
        yield [replace(base, special=dict.fromkeys(group, span)) for group in groups(chosen)]
    for values in filter(None, lists):
        yield [replace(base, listed=dict.fromkeys(group, values)) for group in groups(free)]
