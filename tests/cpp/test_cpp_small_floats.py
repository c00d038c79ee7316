"""half, bfloat16 and fp8 on host and device, against exact arithmetic."""

import math
import operator
from functools import partial

import ml_dtypes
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

HALVES = {"half": np.float16, "bfloat16": ml_dtypes.bfloat16}
BYTES = {"e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2}
CASTS = {"(unsigned char)": np.uint8, "(short)": np.int16, "(long long)": np.int64}
CANONICAL_NAN = 0x7FFF


def extremum_bits(x, y, choose, dtype, *, keeps_nan):
    numbers = [each for each in (x, y) if not math.isnan(each)]
    if len(numbers) < 1 + keeps_nan:
        return CANONICAL_NAN
    return dtype(choose(numbers, key=lambda n: (n, math.copysign(1, n)))).view(np.uint16)


def mask(x, y, test, *, if_nan):
    low, high = (if_nan if math.isnan(x) or math.isnan(y) else test(*o) for o in ((x, y), (y, x)))
    return (0xFFFF if low else 0) | (0xFFFF0000 if high else 0)


def library(x, function, dtype):
    with np.errstate(all="ignore"):
        return rounded(float(function(x)), dtype)


def clamped(x):
    return min(x, 1) if x > 0 else 0


def unary(name, dtype):
    expected = {f"{cast}x": partial(saturated, dtype=to) for cast, to in CASTS.items()}
    expected["[](unsigned char implicit) { return implicit; }(x)"] = expected["(unsigned char)x"]
    expected[f"__{name}2char_rz(x)"] = partial(saturated, dtype=np.int8)
    for short, to in (INTEGERS | {"short": np.int16, "ushort": np.uint16}).items():
        for mode in MODES:
            expected[f"__{name}2{short}_{mode}(x)"] = partial(saturated, dtype=to, mode=mode)
    functions = {f: getattr(np, f) for f in ("exp", "exp2", "log", "log2", "sin", "cos", "rint")}
    functions |= {"exp10": partial(np.power, 10), "rsqrt": lambda x: 1 / np.sqrt(x)}
    return expected | {
        f"h{f}(x)": partial(library, function=g, dtype=dtype) for f, g in functions.items()
    }


def binary(name, dtype):
    expected = {
        "x + y": lambda x, y: fused(x, 1, y, dtype),
        "x * y": lambda x, y: fused(x, y, math.copysign(0, x * y), dtype),
        "__hsub_sat(x, y)": lambda x, y: clamped(fused(x, 1, -y, dtype)),
    }
    for choose in (min, max):
        for suffix in ("", "_nan"):
            expected[f"__{name}_as_ushort(__h{choose.__name__}{suffix}(x, y))"] = partial(
                extremum_bits, choose=choose, dtype=dtype, keeps_nan=bool(suffix)
            )
    for test in (operator.ne, operator.le):
        for suffix in ("", "u"):
            call = f"__h{test.__name__}{suffix}2_mask(make_{name}2(x, y), make_{name}2(y, x))"
            expected[call] = partial(mask, test=test, if_nan=bool(suffix))
    return expected


def to_byte(x, dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    return x if math.isnan(x) else rounded(min(max(x, -largest), largest), dtype)


def near_ties(source, count):
    """Ties of each small type, with their neighbours in `source`."""
    ties = [1 + 2.0**-bits for bits in (3, 4, 8, 11)] + [464, 61440, 65520, 2.0**-25, 2.0**-134]
    ties = np.array([*ties, *np.negative(ties)], source)
    around = [np.nextafter(ties, source(side)) for side in (-math.inf, math.inf)]
    spread = np.random.default_rng(0).normal(size=count) * 2.0 ** (np.arange(count) % 48 - 28)
    return column(source, edges(source), ties, *around, spread)


def tables(count):
    both = partial(Table, on_host=True)
    for name, dtype in HALVES.items():
        # The first two are halves whose exp and sine are wrong if rounded through a float.
        awkward = [0.007297515869140625, 300, 300.5, -2.5, 40000]
        yield both(
            [column(dtype, edges(dtype), awkward, random_bits(dtype, count, 0))], unary(name, dtype)
        )
        yield both(pairs(dtype, count), binary(name, dtype))
        yield both(triples(dtype, count), {"__hfma(x, y, z)": partial(fused, dtype=dtype)})
        # The product is a tie in bfloat16, which only the tiny addend decides.
        tie = [column(dtype, each) for each in ([1.0625] * 2, [1.0625] * 2, [1e-30, -1e-30])]
        yield both(tie, {"__hfma(x, y, z)": partial(fused, dtype=dtype)})
    for short, source in (INTEGERS | {"float": np.float32}).items():
        expected = {
            f"__{short}2{name}_{mode}(x)": partial(rounded, dtype=dtype, mode=mode)
            for name, dtype in HALVES.items()
            for mode in MODES
        }
        expected["__nv_bfloat16(x)"] = partial(rounded, dtype=ml_dtypes.bfloat16)
        yield both([(near_ties if short == "float" else integers)(source, count)], expected)
    expected = {f"__double2{name}(x)": partial(rounded, dtype=to) for name, to in HALVES.items()}
    for name, dtype in BYTES.items():
        expected[f"__nv_fp8_{name}(x)"] = partial(to_byte, dtype=dtype)
        expected[f"float4(__nv_fp8x4_{name}(double4{{0, 1, 2, x}})).w"] = partial(
            to_byte, dtype=dtype
        )
        casts = {f"{cast}x": partial(saturated, dtype=to) for cast, to in CASTS.items()}
        yield both([np.arange(256, dtype=np.uint8).view(dtype)], casts | {"__half(x)": float})
    unsaturated = "__musa_cvt_double_to_fp8(x, __MT_NOSAT, __MT_E5M2)"
    expected[f"__half(__musa_cvt_fp8_to_halfraw({unsaturated}, __MT_E5M2))"] = partial(
        rounded, dtype=BYTES["e5m2"]
    )
    yield both([near_ties(np.float64, count)], expected)


def test_conversions_and_arithmetic_round_once_and_saturate(tmp_path):
    assert mistakes(list(tables(20)), tmp_path) == {}
