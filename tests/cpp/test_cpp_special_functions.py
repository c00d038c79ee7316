"""Device mathematics against the host's C library in long double, within CUDA's error bounds."""

import ctypes
import ctypes.util
import math
from functools import partial

import numpy as np
import pytest

from support.cpp import build, run
from support.cpp_math import Near, Table, column, edges, mistakes, pairs, random_bits, rounded
from support.paths import DATA

pytestmark = pytest.mark.cpp

LONG = np.longdouble
PI = 4 * np.arctan(LONG(1))
LIBM = ctypes.CDLL(ctypes.util.find_library("m"))


class LongDouble(ctypes.c_longdouble):
    """ctypes would round a result of the base class to a double."""


def libm(name, *operands):
    function = getattr(LIBM, f"{name}l")
    function.restype = LongDouble
    passed = (
        o if type(o) is int else LongDouble.from_buffer_copy(LONG(o).tobytes()) for o in operands
    )
    return np.frombuffer(function(*passed), LONG)[0]


def sinpi(x):
    rest = libm("remainder", x, 2.0)
    return 0 * x if rest % 1 == 0 else np.sin(PI * np.copysign(min(abs(rest), 1 - abs(rest)), rest))


def cospi(x):
    return np.sin(PI * (0.5 - abs(libm("remainder", x, 2.0))))


def erfcx(x):
    if x > 30:
        return (1 + np.cumprod(-np.arange(1, 20, 2) / (2 * x * x)).sum()) / (x * np.sqrt(PI))
    return np.exp(x * x) * libm("erfc", x)


def solve(name, value):
    """By bisection of the exponent."""
    low, high = LONG("1e-330"), LONG(30)
    for _ in range(75):
        middle = np.sqrt(low * high)
        is_below = (libm(name, middle) < value) == (name == "erf")
        low, high = (middle, high) if is_below else (low, middle)
    return low


def erfinv(x):
    if not 0 < abs(x) < 1:
        return x if x == 0 else x * np.inf if abs(x) == 1 else np.nan
    return np.copysign(solve("erf", abs(x)) if abs(x) < 0.5 else solve("erfc", 1 - abs(x)), x)


def erfcinv(x):
    return solve("erfc", x) if 0 < x < 0.5 else erfinv(1 - x) if x >= 0 else np.nan


def bessel_i(order, x):
    k = np.arange(1, 900)
    return (x / 2 if order else 1) * (1 + np.cumprod(x * x / (4 * k * (k + order))).sum())


def length(*parts):
    return np.hypot.reduce(parts)


# Each has its reference, and the ulps that CUDA allows a double.
UNARY = {
    "cbrt": (np.cbrt, 1),
    "rcbrt": (lambda x: 1 / np.cbrt(x), 1),
    "exp10": (partial(libm, "exp10"), 1),
    "logb": (partial(libm, "logb"), 0),
    "sinpi": (sinpi, 2),
    "cospi": (cospi, 2),
    "normcdf": (lambda x: libm("erfc", -x / np.sqrt(LONG(2))) / 2, 5),
    "erfcx": (erfcx, 4),
    "erfinv": (erfinv, 5),
    "erfcinv": (erfcinv, 6),
    "normcdfinv": (lambda x: 0 - np.sqrt(LONG(2)) * erfcinv(2 * x), 8),
    "lgamma": (partial(libm, "lgamma"), 4),
    "tgamma": (partial(libm, "tgamma"), 10),
    "j0": (partial(libm, "j0"), 7),
    "j1": (partial(libm, "j1"), 7),
    "y0": (partial(libm, "y0"), 7),
    "y1": (partial(libm, "y1"), 7),
    "cyl_bessel_i0": (partial(bessel_i, 0), 6),
    "cyl_bessel_i1": (partial(bessel_i, 1), 6),
}
# The others take long to compile, and are the same code for a float.
SHORT = ("rcbrt", "sinpi", "cospi", "normcdf", "erfcx", "lgamma", "tgamma")
BINARY = {
    "hypot(x, y)": (length, 1),
    "rhypot(x, y)": (lambda x, y: 1 / length(x, y), 1),
    "norm3d(x, y, x)": (lambda x, y: length(x, y, x), 2),
    "rnorm4d(x, y, y, x)": (lambda x, y: 1 / length(x, y, y, x), 1),
    "remainder(x, y)": (partial(libm, "remainder"), 0),
    "scalbln(x, 1l << 40)": (lambda x, y: x * LONG("1e900"), 0),
    "ldexp(x, -1030)": (lambda x, y: np.ldexp(x, -1030), 0),
}
AWKWARD = [0.5, 2, 1.0000001, 1.9999999, 1.46, 23, 171.5, -176.5, -2036.5, -3, -1e-30, -26.5, -37.1]
AWKWARD += [25.1, 712, 2.4, 3.83, 0.89, 105996.8125, 1e15]
# Near the zeros of these, within these arguments, the bound is an absolute one.
WAVES = {"lgamma": (-23.0001, -2.2637), **dict.fromkeys(("j0", "j1", "y0", "y1"), (8, math.inf))}


def near(reference, ulps, dtype, *operands, absolute=0):
    with np.errstate(all="ignore"):
        exact = reference(*(o if type(o) is int else LONG(o) for o in operands))
        value = float(dtype(exact))
    # Floats are computed as doubles.
    ulps = ulps if dtype is np.float64 else min(ulps, 1)
    return Near(value, ulps + absolute / math.ulp(value), dtype)


def unary(name, dtype, x):
    low, high = WAVES.get(name, (0, 0))
    is_wave = low < x < high or low < abs(x) < high
    return near(*UNARY[name], dtype, x, absolute=1e-14 / math.sqrt(abs(x)) if is_wave else 0)


def of_order(name, x, n):
    if n < 0:
        return math.nan
    if math.isinf(x) and name == "jn":
        return math.copysign(0, x) if n % 2 else 0.0
    return near(partial(libm, name), 200, np.float64, n, x, absolute=1e-14 if abs(x) > n else 0)


def fast_quotient(x, y):
    with np.errstate(all="ignore"):
        return rounded(
            float(np.float64(x) / (y * math.inf if abs(y) > 2.0**126 else y)), np.float32
        )


def tables(count):
    spread = np.random.default_rng(1).uniform(-1, 1, (3, count)) * [[1], [8], [200]]
    for dtype in (np.float32, np.float64):
        x = column(dtype, edges(dtype), AWKWARD, *spread, random_bits(dtype, count, 0))
        names = UNARY if dtype is np.float64 else SHORT
        yield Table([x], {f"{name}(x)": partial(unary, name, dtype) for name in names})
        expected = {call: partial(near, *row, dtype) for call, row in BINARY.items()}
        if dtype is np.float32:
            expected["__fdividef(x, y)"] = fast_quotient
        yield Table(pairs(dtype, count), expected)
    x = column(np.float64, edges(np.float64), AWKWARD, spread[2])
    x, n = np.meshgrid(x, np.int32([-1, 0, 1, 2, 7, 128, 700]))
    yield Table([x.ravel(), n.ravel()], {f"{f}(y, x)": partial(of_order, f) for f in ("jn", "yn")})


def test_special_values_and_error_bounds(tmp_path):
    assert mistakes(list(tables(10)), tmp_path) == {}


def test_overloads_and_complex_arithmetic(tmp_path):
    build(DATA / "cpp/overloads.mu", "-o", tmp_path / "program")
    done = run(tmp_path / "program")
    assert (done.stdout, done.stderr, done.returncode) == ("", "", 0)
