"""Seeded random tensor programs, run with the checker on and compared with NumPy.

Elements are small integers, so every result is exact in every type and order of summation.
"""

import re

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import musair
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.table import pass_type
from musair.upstream.linalg.table import DEFINITIONS
from musair.upstream.printer import print_module

from support.linalg import DILATIONS, STRIDES, named_op_function, operand_shapes, tensor
from support.linalg_programs import RandomProgram
from support.sampling import sampled

pytestmark = pytest.mark.both_engines

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "i32": np.int32,
    "i64": np.int64,
}
# Operand type, result type, target.
SETUPS = [
    ("f16", "f32", "mp_31"),
    ("i8", "i32", "mp_31"),
    ("f16", "f32", "mp_22"),
    ("bf16", "f32", "mp_31"),
    ("f32", "f32", "mp_10"),
    ("f16", "f16", "mp_31"),
    ("i8", "i32", "mp_22"),
    ("f32", "f32", "mp_31"),
    ("f64", "f64", "mp_21"),
    ("i8", "i64", "mp_10"),
]
# One, primes, and one either side of a tile.
SIZES = (1, 2, 7, 13, 31, 32, 33, 63, 64, 65, 127, 129)


def draw(rng, shape, element):
    return rng.integers(-3, 4, shape).astype(DTYPES[element])


def compile_with(text, target, *, stages=None, **options):
    module = load_module(text, target=target)
    passes = [pass_type("convert-linalg-to-tile")(**options)]
    run_passes(module, passes + ([pass_type("lower-tile")(stages=stages)] if stages else []))
    return musair.compile(module)


def function(op, prelude, operands, types):
    arguments = ", ".join(f"%{name}: {type}" for name, type in zip("abc", types, strict=True))
    return f"""func.func @main({arguments}) -> {types[2]} {{
      {prelude}
      %r = linalg.{op} ins({operands}) outs(%c : {types[2]}) -> {types[2]}
      return %r : {types[2]}
    }}"""


@pytest.mark.parametrize("seed", sampled(range(20), range(10)))
def test_products(seed):
    rng = np.random.default_rng(seed)
    element, total, target = SETUPS[seed % len(SETUPS)]
    extents = {"b": rng.integers(1, 3), **dict(zip("mnk", rng.choice(SIZES, 3), strict=True))}
    layouts = [
        rng.choice(each) for each in (["bmk", "bkm", "mbk"], ["bkn", "bnk", "kn"], ["bmn", "bnm"])
    ]
    elements = (element, element, total)
    a, b, c = (
        draw(rng, [extents[i] for i in each], e) for each, e in zip(layouts, elements, strict=True)
    )
    types = [tensor(array.shape, e) for array, e in zip((a, b, c), elements, strict=True)]
    maps = ", ".join(f"affine_map<(b, m, n, k) -> ({', '.join(each)})>" for each in layouts)
    text = function(
        f"contract indexing_maps = [{maps}]", "", f"%a, %b : {types[0]}, {types[1]}", types
    )
    tiles = {"tile_m": 32, "tile_n": 64, "tile_k": 32} if seed % 3 == 0 else {}
    result = compile_with(text, target, stages=seed % 4 + 1, **tiles)(a, b, c)
    exact = np.einsum("{},{}->{}".format(*layouts), a.astype(float), b.astype(float))
    assert_array_equal(result, (exact + c).astype(c.dtype), strict=True)


def windows(image, dims, sizes, strides, dilations):
    """Appends a dimension of taps for each of `dims`."""
    for dim, size, stride, dilation in zip(dims, sizes, strides, dilations, strict=False):
        image = sliding_window_view(image, (size - 1) * dilation + 1, dim)[..., ::dilation]
        image = image.take(range(0, image.shape[dim], stride), dim)
    return image


@pytest.mark.parametrize("seed", sampled(range(12), range(6)))
def test_padded_convolutions(seed):
    rng = np.random.default_rng(seed)
    element, total, target = SETUPS[seed % 6]
    image, filters = (("nhwc", "hwcf"), ("nchw", "fchw"), ("nhwc", "fhwc"))[rng.integers(3)]
    direct = seed % 4 == 1
    strides, dilations = rng.integers(1, 3, (2, 2)).tolist()
    dilations = [1, 1] if direct else dilations
    taps = dict(zip("hw", rng.choice([1, 2, 3], 2), strict=True))
    extents = {"n": rng.integers(1, 3), "c": rng.choice([3, 16, 40]), "f": rng.choice([5, 33])}
    x = draw(rng, [extents.get(i, rng.integers(5, 12)) for i in image], element)
    w = draw(rng, [(extents | taps)[i] for i in filters], element)
    low, high = ([int(rng.integers(3)) * (i in "hw") for i in image] for _ in range(2))
    padded = np.pad(x.astype(float), list(zip(low, high, strict=True)))
    patches = windows(padded, map(image.index, "hw"), taps.values(), strides, dilations)
    formula = f"{image}rs,{filters.replace('hw', 'rs')}->{image.replace('c', 'f')}"
    exact = np.einsum(formula, patches, w.astype(float))
    c = draw(rng, exact.shape, total)
    types = [tensor(x.shape, element), tensor(w.shape, element), tensor(c.shape, total)]
    prelude = f"""%zero = arith.constant {"0" if element[0] == "i" else "0.0"} : {element}
      %padded = tensor.pad %a low{low} high{high} {{
      ^bb0(%i: index, %j: index, %k: index, %l: index):
        tensor.yield %zero : {element}
      }} : {types[0]} to {tensor(padded.shape, element)}"""
    op = (
        f"conv_2d_{image}_{filters} {{strides = dense<{strides}> : tensor<2xi64>, "
        f"dilations = dense<{dilations}> : tensor<2xi64>}}"
    )
    text = function(
        op, prelude, f"%padded, %b : {tensor(padded.shape, element)}, {types[1]}", types
    )
    result = compile_with(text, target, direct_conv=direct)(x, w, c)
    assert_array_equal(result, (exact + c).astype(c.dtype), strict=True)


_REDUCING = [
    name
    for name, each in DEFINITIONS.items()
    if re.search(r"[ks]", each.signature) and name != "contract"
]


@pytest.mark.parametrize("name", sampled(_REDUCING, _REDUCING[::3]))
def test_named_reductions(name):
    """The table is checked against upstream elsewhere. This checks that kernels follow it."""
    rng, definition = np.random.default_rng(0), DEFINITIONS[name]
    x, y, *zero_points, out = (draw(rng, shape or (), "i32") for shape in operand_shapes(name))
    text = named_op_function(name, ["i32"] * (definition.inputs + 1))
    result = musair.compile(text)(x, y, *zero_points, out)
    left, right, *_, kept = re.split(r", | -> ", definition.signature.split(": ")[1])
    indices = re.findall(r"\[(\w)(\w)\]|(\w)", left)
    dims = [dim for dim, index in enumerate(indices) if index[1]]
    taps = "".join(index[1] for index in indices)
    steps = (STRIDES, DILATIONS) if "strides" in definition.properties else ((1, 1, 1),) * 2
    x, y = (x - zero_points[0], y - zero_points[1]) if zero_points else (x, y)
    patches = windows(x, dims, [y.shape[right.index(tap)] for tap in taps], *steps)
    if name.startswith("pooling"):
        combine = np.add if "sum" in name else np.maximum if "max" in name else np.minimum
        view = np.uint32 if definition.unsigned else np.int32
        pooled = combine.reduce(patches.view(view), tuple(range(-len(taps), 0)), view)
        expected = combine(out.view(view), pooled).view(np.int32)
    else:
        letters = "".join(index[0] or index[2] for index in indices) + taps
        expected = out + np.einsum(f"{letters},{right}->{kept.strip('()')}", patches, y)
    assert_array_equal(result, expected)


@pytest.mark.parametrize("seed", sampled(range(30), range(10)))
def test_random_programs(seed):
    program = RandomProgram(seed, steps=3 + seed % 8, dynamic=seed % 3 == 0)
    run = compile_with(program.text, ("mp_31", "mp_10")[seed % 2], fuse=seed % 10 != 9)
    for result, expected in zip(run(*program.inputs), program.expected, strict=True):
        assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("seed", sampled(range(30, 36), (30, 31)))
def test_each_step_needs_only_the_text_of_the_one_before(seed):
    program = RandomProgram(seed, steps=6, dynamic=seed % 2 == 0)
    text = program.text
    for name in ("fuse-linalg", "outline-kernels"):
        module = load_module(text)
        run_passes(module, [pass_type(name)()])
        text = print_module(module)
    assert "linalg." not in re.sub(r'".*"', "", text)
    results = musair.compile(text)(*program.inputs)
    for result, expected in zip(results, program.expected, strict=True):
        assert_array_equal(result, expected, strict=True)
