"""The headers' arithmetic and conversions in each rounding mode, against exact arithmetic."""

import math
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from support.cpp_math import (
    INTEGERS,
    MODES,
    Table,
    column,
    edges,
    fused,
    integers,
    mistakes,
    pairs,
    random_bits,
    rounded,
    saturated,
    triples,
)

pytestmark = pytest.mark.cpp


def product(x, y, dtype, mode):
    return fused(x, y, math.copysign(0, x * y), dtype, mode)


def quotient(x, y, dtype, mode):
    if x and y and math.isfinite(x) and math.isfinite(y):
        return rounded(Fraction(x) / Fraction(y), dtype, mode)
    with np.errstate(all="ignore"):
        return np.float64(x) / y


def root(x, dtype, mode):
    if not 0 < x < math.inf:
        return math.nan if x < 0 else x
    scaled = int(Fraction(x) * 4**700)
    below = math.isqrt(scaled)
    return rounded(Fraction(2 * below + (below**2 < scaled), 2**701), dtype, mode)


def tf32(x):
    if x == 0 or not math.isfinite(x):
        return x
    unit = 2.0 ** (max(math.frexp(x)[1], -125) - 11)
    return math.copysign(rounded(math.floor(abs(x) / unit + 0.5) * unit, np.float32), x)


def arithmetic(dtype, letter, mode):
    return {
        f"__{letter}add_{mode}(x, y)": lambda x, y: fused(x, 1, y, dtype, mode),
        f"__{letter}sub_{mode}(x, y)": lambda x, y: fused(x, 1, -y, dtype, mode),
        f"__{letter}mul_{mode}(x, y)": lambda x, y: product(x, y, dtype, mode),
        f"__{letter}div_{mode}(x, y)": lambda x, y: quotient(x, y, dtype, mode),
        f"__{letter}rcp_{mode}(x)": lambda x, y: quotient(1, x, dtype, mode),
        f"__{letter}sqrt_{mode}(x)": lambda x, y: root(x, dtype, mode),
    }


def tables(count):
    limits = [
        sign * (2.0**n + d) for n in (1, 31, 32, 63, 64) for d in (-0.5, 0.5) for sign in (1, -1)
    ]
    for dtype, name, fma in ((np.float32, "float", "fmaf"), (np.float64, "double", "fma")):
        yield Table(
            pairs(dtype, count),
            {k: v for mode in MODES for k, v in arithmetic(dtype, name[0], mode).items()},
        )
        yield Table(
            triples(dtype, count),
            {f"__{fma}_{m}(x, y, z)": partial(fused, dtype=dtype, mode=m) for m in MODES},
        )
        expected = {
            f"__{name}2{short}_{m}(x)": partial(
                saturated, dtype=to, mode=m, from_double=name == "double"
            )
            for short, to in INTEGERS.items()
            for m in MODES
        }
        if dtype is np.float64:
            for m in MODES:
                expected[f"__double2float_{m}(x)"] = partial(rounded, dtype=np.float32, mode=m)
        else:
            expected["mtmusa::wmma::__float_to_tf32(x)"] = tf32
        odd = np.array([0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001, 0x3F801000], np.uint32).view(np.float32)
        yield Table(
            [column(dtype, edges(dtype), limits, odd, random_bits(dtype, count, 0))], expected
        )
    for short, source in INTEGERS.items():
        expected = {
            f"__{short}2{name}_{m}(x)": partial(rounded, dtype=dtype, mode=m)
            for name, dtype in (("float", np.float32), ("double", np.float64))
            for m in MODES
        }
        yield Table([integers(source, count)], expected)


def test_every_mode_rounds_once(tmp_path):
    assert mistakes(list(tables(20)), tmp_path) == {}
