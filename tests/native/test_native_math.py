"""The native engine's own elementary functions give what C's library does, once it is rounded."""

import ctypes
import ctypes.util

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.analysis.scalar_ops import LIBRARY_FUNCTIONS
from musair.native.ops import library
from musair.native.ops.elementary import APPROXIMATIONS, GOOD_BITS

from support.kernels import source

COUNT = 1 << 14
OPS = {name: op.name for op, name in LIBRARY_FUNCTIONS.items() if name in APPROXIMATIONS}
SPECIAL = np.float32([0, 1, 2, 0.5, 3, 1e-42, 3e38, np.inf, np.nan, 150, 1e-9, 4097])
TYPES = {"f32": np.float32, "f16": np.float16}


def operands(name):
    """Any bits, usual sizes, neighbours of 1 and of the multiples of pi / 2, and special pairs."""
    generator = np.random.default_rng(0)
    x, y = generator.uniform(-1, 1, (2, COUNT)) * 10.0 ** generator.integers(-3, 3, (2, COUNT))
    x, y = x.astype(np.float32), y.astype(np.float32)
    x[:2048], y[:1024] = (
        generator.integers(0, 2**32, n, np.uint32).view(x.dtype) for n in (2048, 1024)
    )
    x[2048:3072] = 1 + np.arange(-512, 512) * 2.0**-23
    x[3072:4096] = generator.integers(1, 2**19, 1024) * (np.pi / 2)
    x[4096:5120], y[4096:5120] = np.arange(4096, 5120), 2
    y[5120:6144] = generator.integers(-9, 9, 1024)
    pairs = np.meshgrid(*[np.concatenate([SPECIAL, -SPECIAL])] * 2)
    x[-pairs[0].size :], y[-pairs[0].size :] = (each.ravel() for each in pairs)
    return [x, y][: 2 if name in ("pow", "atan2") else 1]


def from_c(name, arrays):
    function = getattr(ctypes.CDLL(ctypes.util.find_library("m")), name)
    function.argtypes, function.restype = [ctypes.c_double] * len(arrays), ctypes.c_double
    return np.array([*map(function, *(each.astype(float).tolist() for each in arrays))])


def computed(name, arrays, type):
    named = dict(zip("xy", arrays, strict=False))
    loads = "\n".join(f"%{n}_value = memref.load %{n}[%t] : ${n}" for n in named)
    body = f"""{loads}
  %found = {OPS[name]} {", ".join(f"%{n}_value" for n in named)} : {type}
  memref.store %found, %out[%t] : $out"""
    named["out"] = np.zeros_like(arrays[0])
    text = source(body, named, grid=COUNT // 256, block=256)
    return musair.compile(text, engine="native")(*named.values())[-1]


@pytest.mark.parametrize(
    ("name", "type"),
    [*((name, "f32") for name in OPS), ("pow", "f16"), ("exp2", "f16")],
)
def test_a_function_is_rounded_as_that_of_c(name, type):
    with np.errstate(all="ignore"):
        arrays = [each.astype(TYPES[type]) for each in operands(name)]
        exact = from_c(name, arrays)
        expected = exact.astype(TYPES[type]).astype(float)
        found = computed(name, arrays, type).astype(float)
    assert_array_equal(found, expected)
    assert_array_equal(np.signbit(found)[found == found], np.signbit(expected)[found == found])


@pytest.mark.parametrize("name", OPS)
def test_an_approximation_is_as_good_as_it_says(name, monkeypatch):
    """An f64 op is made to use it, so that the result is not rounded."""
    monkeypatch.setattr(library, "_is_approximated", lambda name, type: True)
    monkeypatch.setattr(library, "_is_doubtful", lambda found, type: found.differs(found))
    with np.errstate(all="ignore"):
        arrays = [each.astype(float) for each in operands(name)]
        expected, found = from_c(name, arrays), computed(name, arrays, "f64")
        matters = (abs(expected) > 2.0**-150) & (abs(expected) < 2.0**128)
        # There it is 1 as an f32.
        matters &= (name != "erf") | (abs(arrays[0]) <= 4)
    assert np.count_nonzero(found != expected) > 100
    np.testing.assert_allclose(found[matters], expected[matters], rtol=2.0**-GOOD_BITS)
