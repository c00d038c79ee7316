"""Whether the arrays that a program gives are the expected ones."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from musair.diagnostics import InputError, Mismatch, MusairError
from musair.driver.signature import Port, describe_array
from musair.runtime.arrays import Array, distinct, is_narrow_float, portable

# The default of --rtol, and of --atol for values of size 1. Any other float is an 8-bit one.
TOLERANCES = {"float64": 1e-9, "float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2}
_FP8_TOLERANCE = 0.25
# Attention masks are -1e4, -1e9 or the least float, and -1e4 is -9984 in bf16.
_LEAST_MASK_VALUE = 9984
# How far arguments move, as a share of themselves, to measure the noise of a result of each type:
# enough to change how a long sum rounds, and too little for a function's curvature to show.
_STEPS = {"float64": 2**-36, "float32": 2**-15, "float16": 2**-8, "bfloat16": 2**-6}
_NOISE_SAMPLES = 4
# A step turns only some of the roundings of a long 16-bit sum, so its noise comes out too low.
_NOISE_MARGIN, _NOISE_MARGIN_OF_16_BITS = 6, 12
# An element whose noise is fewer units in its last place has lost nothing to cancellation.
_CANCELLATION_ULPS = 4

Run = Callable[[Sequence[Array]], Sequence[Array]]
"""Gives a program's outputs for some arguments."""


class Tolerance(NamedTuple):
    """None stands for the default."""

    rtol: float | None = None
    atol: float | None = None


def is_float(array: Array) -> bool:
    return array.dtype.kind == "f" or is_narrow_float(array.dtype)


def is_all_nan(array: Array) -> bool:
    return is_float(array) and array.size > 0 and bool(np.isnan(portable(array)).all())


def with_sign_of(port: Port, found: Array, expected: Array) -> Array:
    """Reads signless integers as signed or unsigned, whichever `expected` is."""
    if port.is_signless and expected.dtype.kind in "iu" and expected.itemsize == found.itemsize:
        return found.view(f"{expected.dtype.kind}{found.itemsize}")
    return found


def is_comparable(found: Array, expected: Array) -> bool:
    return found.shape == expected.shape and (expected.dtype.kind in "biu" or is_float(expected))


def _errors(got: Array, want: Array, is_wrong: Array) -> Array:
    """Negative for the elements that are right."""
    return np.where(is_wrong, np.nan_to_num(np.abs(got - want), nan=np.inf), -1)


def _limits(array: Array) -> tuple[float, float]:
    """The spacing of the array's floats at 1 and at 0."""
    zero, one = np.array([0, 1]).astype(array.dtype)
    return float(np.nextafter(one, one + one)) - 1, float(np.nextafter(zero, one))


def _default_rtol(array: Array) -> float:
    return TOLERANCES.get(array.dtype.name, _FP8_TOLERANCE) if is_float(array) else 0


def usual_size(values: Array) -> float:
    """What the default atol follows. An outlier counts as 1, and a mask value not at all."""
    sizes = np.abs(values[np.isfinite(values)])
    if not sizes.any():
        return 0
    levels, ordinary = distinct(sizes), sizes[(sizes > 0) & (sizes < _LEAST_MASK_VALUE)]
    mean = np.minimum(ordinary, 1).mean() if ordinary.size else 0
    return float(max(mean, levels[(len(levels) - 1) // 4]))


def _default_atol(found: Array, expected: Array) -> float:
    if not is_float(found):
        return 0
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    last_place = min(_limits(found)[1], largest / 4)
    return float(max(_default_rtol(found) * usual_size(expected), last_place))


def _either_side(array: Array, step: float, generator: np.random.Generator) -> tuple[Array, Array]:
    """Two arrays whose mean is exactly `array`, and which differ from it by about `step` of it."""
    if array.dtype.name not in TOLERANCES:
        return array, array
    middle = array.astype(np.float64)
    steps = max(step, 2 * _limits(array)[0]) * generator.uniform(-1, 1, array.shape)
    one = np.asarray(middle * (1 + steps)).astype(array.dtype)
    mirrored = 2 * middle - one.astype(np.float64)
    other = np.asarray(mirrored).astype(array.dtype)
    is_exact = np.isfinite(mirrored) & (other.astype(np.float64) == mirrored)
    return np.where(is_exact, one, array), np.where(is_exact, other, array)


def _noise(run: Run, arguments: Sequence[Array], outputs: Sequence[Array]) -> list[Array]:
    """The size of each output element's rounding errors.

    In f(x + d) + f(x - d) - 2 f(x), with a small d, nothing else is left.
    """
    generator = np.random.default_rng(0)
    step = min(_STEPS.get(each.dtype.name, 1) for each in outputs)
    noise = [np.zeros(each.shape) for each in outputs]
    for _ in range(_NOISE_SAMPLES):
        sides = zip(*(_either_side(each, step, generator) for each in arguments), strict=True)
        try:
            moved = [run(side) for side in sides]
        except MusairError:
            continue
        for most, *values in zip(noise, outputs, *moved, strict=False):
            if is_float(values[0]) and len({each.shape for each in values}) == 1:
                middle, one, other = (each.astype(np.float64) for each in values)
                change = np.abs((one - middle) + (other - middle))
                np.maximum(most, np.nan_to_num(change, posinf=0), out=most)
    return noise


def _most_noise(found: Array, argument: Array) -> float:
    """What summing `argument`, or its products, can lose. A chaotic function gets no more."""
    sizes = np.nan_to_num(np.abs(argument.astype(np.float64)), posinf=0).ravel()
    return float(
        max(4 * _default_rtol(found) * np.linalg.norm(sizes), 8 * _limits(found)[0] * sizes.sum())
    )


class Comparison:
    """Compares outputs for one set of arguments, for which `run` gave `outputs`.

    A sum whose terms cancel is small, but its rounding error follows the size of the terms, which
    the result does not show. Before such an element is called wrong, `run` measures that error.
    """

    def __init__(
        self, run: Run, arguments: Sequence[Array], outputs: Sequence[Array], tolerance: Tolerance
    ) -> None:
        self._floats = [each for each in arguments if each.dtype.name in TOLERANCES]
        self._tolerance = tolerance
        self._noise = cache(lambda: _noise(run, arguments, outputs))

    def require(
        self, ports: Sequence[Port], found: Sequence[Array], expected: Sequence[Array]
    ) -> None:
        """Raises `Mismatch`. `expected` may stop short of the arguments that follow the results."""
        with np.errstate(all="ignore"):
            for number, each in enumerate(zip(ports, found, expected, strict=False)):
                self._require(number, *each)

    def _is_rounding(self, number: int, found: Array, expected: Array, errors: Array) -> Array:
        """For each element, whether cancellation explains its error."""
        most = max(_most_noise(found, each) for each in self._floats)
        if found.itemsize == 2 and found.size > 1:
            # Here even the least step can show curvature, which must not excuse a wrong array.
            most = min(most, np.abs(np.nan_to_num(expected, posinf=0, neginf=0)).max() / 4)
        is_small: Array = errors <= most
        if not (is_small & (errors > 0)).any() or self._noise()[number].shape != found.shape:
            return np.zeros_like(is_small)
        noise = self._noise()[number]
        has_cancelled = noise > _CANCELLATION_ULPS * _limits(found)[0] * np.abs(expected)
        margin = _NOISE_MARGIN_OF_16_BITS if found.itemsize == 2 else _NOISE_MARGIN
        explained: Array = is_small & has_cancelled & (errors <= margin * noise)
        return explained

    def _tolerances(self, found: Array, expected: Array) -> tuple[float, float]:
        rtol, atol = self._tolerance
        return (
            _default_rtol(found) if rtol is None else rtol,
            _default_atol(found, expected) if atol is None else atol,
        )

    @np.errstate(all="ignore")
    def wrong_elements(self, number: int, found: Array, expected: Array) -> Array:
        """A mask of the output's shape, which `expected` must have."""
        got, want = found.astype(np.float64), expected.astype(np.float64)
        rtol, atol = self._tolerances(found, want)
        is_exact = not (is_float(found) or rtol or atol)
        is_close = found == expected if is_exact else np.isclose(got, want, rtol, atol, True)
        is_wrong = np.asarray(~is_close)
        may_cancel = self._tolerance.atol is None and found.dtype.name in TOLERANCES
        if may_cancel and self._floats and is_wrong.any():
            is_wrong &= ~self._is_rounding(number, found, want, _errors(got, want, is_wrong))
        return is_wrong

    def _require(self, number: int, port: Port, found: Array, expected: Array) -> None:
        if not is_comparable(found, expected):
            said = f"{port.label} is {describe_array(found)}, expected {describe_array(expected)}"
            raise Mismatch(said, port.position)
        found = with_sign_of(port, found, expected)
        is_wrong = self.wrong_elements(number, found, expected)
        if wrong := np.count_nonzero(is_wrong):
            got, want = found.astype(np.float64), expected.astype(np.float64)
            rtol, atol = self._tolerances(found, want)
            worst = np.unravel_index(np.argmax(_errors(got, want, is_wrong)), found.shape)
            raise Mismatch(
                f"{port.label} differs in {wrong} of {found.size} elements "
                f"(rtol {rtol:g}, atol {atol:.3g}); most at {[int(index) for index in worst]}: "
                f"got {portable(found)[worst]!s}, expected {portable(expected)[worst]!s}",
                port.position,
            )


def require_numbers(ports: Sequence[Port], expected: Sequence[Array], advice: str) -> None:
    """Nearly any wrong program turns NaN into NaN too."""
    for port, array in zip(ports, expected, strict=False):
        if is_all_nan(array):
            message = f"{port.label} is all NaN, so comparing it proves nothing; {advice}"
            raise InputError(message, port.position)
