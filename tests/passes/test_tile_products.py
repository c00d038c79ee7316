"""Dots and convolutions in tile kernels give NumPy's results, on the engine that should run."""

import itertools
import re

import numpy as np
import pytest

import musair
from musair.driver.passes import lower, run_passes
from musair.driver.source import load_module
from musair.passes.lower_tile import LowerTile
from musair.passes.table import pass_type
from musair.upstream.printer import print_module

from support.paths import DATA, EXAMPLES
from support.sampling import sampled, sweep_only
from support.tiles import (
    ALL_TARGETS,
    DTYPES,
    gemm_body,
    launch,
    lowered,
    scattered,
    small_numbers,
    tensor,
)

pytestmark = pytest.mark.both_engines

HALF, BYTE, SINGLE = ("f16", "f16", "f32"), ("i8", "i8", "i32"), ("f32", "f32", "f32")
COMMON_TYPES = [HALF, HALF, BYTE, SINGLE, ("f16", "f32", "f32"), ("i16", "i32", "i64")]
TYPES = {
    "mp_10": COMMON_TYPES,
    "mp_21": [*COMMON_TYPES, ("f64", "f64", "f64")],
    "mp_22": [HALF, BYTE, SINGLE, ("bf16", "bf16", "f32")],
    "mp_31": [HALF, BYTE, SINGLE, ("bf16", "bf16", "f32"), ("f8E4M3FN", "f8E5M2", "f32")],
}


def gemm(rng, size, tile, types, *, flags="", views=False, **options):
    """Checks C += A x B, and gives the launches' statistics."""
    (m, n, k), arrays = size, {}
    for name, shape, element in zip("abc", ((m, k), (k, n), (m, n)), types, strict=True):
        array = small_numbers(rng, shape, element)
        arrays[name] = scattered(rng, array) if views else array
    a, b, c = (array.astype(np.float64) for array in arrays.values())
    grid = -(-n // tile[1]), -(-m // tile[0])
    launches = launch(gemm_body(tile, types[:2], types[2], flags), grid, arrays, **options)
    np.testing.assert_array_equal(arrays["c"], c + a @ b)
    return launches


def check_random_gemm(seed):
    rng = np.random.default_rng(seed)
    target = ("mp_31", "mp_31", "mp_31", "mp_22", "mp_21", "mp_31", "mp_22", "mp_10")[seed % 8]
    types = TYPES[target][rng.integers(len(TYPES[target]))]
    has_engine = target in ("mp_22", "mp_31")
    extents = [16, 32, 32, 64, 64, 128, 256] if has_engine else [1, 4, 16, 32, 64, 128]
    m, n = (int(each) for each in rng.choice(extents, 2))
    depth = int(rng.choice([32, 64, 128, 512] if has_engine else [1, 2, 16, 32]))
    budget = {"mp_31": 65536, "mp_22": 32768}.get(target, 16384)
    while (m + n) * depth * np.dtype(DTYPES[types[1]]).itemsize > budget:
        depth //= 2
    size = [int(rng.choice([1, 13, t - 1 or 1, t, t + 1])) for t in (m, n)]
    size.append(int(rng.choice([1, depth, depth + 1, 3 * depth - 1, 5 * depth])))
    gemm(
        rng,
        size,
        (m, n, depth),
        types,
        flags="tf32" if types == SINGLE and rng.random() < 0.7 else "",
        views=rng.random() < 0.7,
        dynamic=rng.random() < 0.3,
        target=target,
        stages=int(rng.integers(1, 6)),
        warp_specialize=bool(rng.random() < 0.4),
    )


@pytest.mark.parametrize("seed", sampled(range(48), range(8)))
def test_random_gemm(seed):
    check_random_gemm(seed)


@pytest.mark.parametrize(
    ("target", "tile", "types", "flags", "counters"),
    [
        ("mp_31", (64, 64, 32), HALF, "", {"sqmma_ops", "tme_bytes"}),
        ("mp_31", (64, 64, 32), SINGLE, "tf32", {"sqmma_ops", "tme_bytes"}),
        ("mp_31", (64, 64, 32), SINGLE, "", set()),
        ("mp_31", (16, 16, 32), BYTE, "", {"wmma_ops"}),
        ("mp_22", (64, 64, 32), HALF, "", {"wmma_ops"}),
        ("mp_22", (16, 16, 32), HALF, "", set()),
        ("mp_21", (64, 64, 32), HALF, "", set()),
    ],
)
def test_engine(target, tile, types, flags, counters):
    rng = np.random.default_rng(0)
    launches = gemm(rng, (33, 35, 67), tile, types, flags=flags, target=target)
    engines = ("sqmma_ops", "wmma_ops", "conv_ops", "tme_bytes")
    assert {name for name in engines if launches[-1][name]} == counters


@pytest.mark.parametrize(("depth", "launches"), [(64, 1), (60, 2), (0, 3)])
def test_only_operands_that_tme_cannot_read_are_copied(depth, launches):
    rng = np.random.default_rng(0)
    assert len(gemm(rng, (40, 48, depth), (64, 64, 32), HALF, dynamic=True)) == launches


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("mp_31", {"stages": 1}),
        ("mp_31", {"stages": 3}),
        ("mp_31", {"stages": 2, "warp_specialize": True}),
        ("mp_22", {}),
        ("mp_21", {}),
    ],
)
def test_every_barrier_and_wait_is_needed(target, options):
    rng = np.random.default_rng(0)
    shapes = {"a": ((64, 256), "f16"), "b": ((256, 64), "f16"), "c": ((64, 64), "f32")}
    arrays = {name: small_numbers(rng, *each) for name, each in shapes.items()}
    body = gemm_body((64, 64, 32), HALF[:2], "f32").replace(
        "tile.load %c[%row, %column] : !c ->", "arith.constant dense<0.0> :"
    )
    module, buffers = lowered(body, [1], arrays, target=target, **options)
    names = ("simt.barrier", "tme.barrier_wait", "tce.wait")
    count = sum(op.name in names for op in module.walk())
    assert count >= 2
    musair.compile(module)(*buffers)
    for place in range(count):
        mutant = module.clone()
        victim = [op for op in mutant.walk() if op.name in names][place]
        victim.parent.erase_op(victim)
        with pytest.raises(musair.Fault):
            musair.compile(mutant)(*buffers)


@pytest.mark.parametrize("target", ["mp_31", "mp_22", sweep_only("mp_10")])
@pytest.mark.parametrize("warp_specialize", [False, True])
def test_sums_in_nested_loops_are_also_used_on_the_way(target, warp_specialize):
    rng = np.random.default_rng(1)
    a, b = (small_numbers(rng, (3, 32, 96), "f16") for _ in range(2))
    arrays = {"a": a, "b": b, "c": np.zeros((5, 32, 32), np.float32)}
    half, wide = tensor((32, 32), "f16"), tensor((32, 32), "f32")
    body = f"""
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %c32 = arith.constant 32 : index
      %c96 = arith.constant 96 : index
      %zeros = arith.constant dense<0.0> : {wide}
      %all, %seen = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %zeros, %q = %zeros)
          -> ({wide}, {wide}) {{
        %r, %s = scf.for %k = %c0 to %c96 step %c32 iter_args(%u = %p, %v = %q)
            -> ({wide}, {wide}) {{
          %x = tile.load %a[%i, 0, %k] : !a -> {half}
          %y = tile.load %b[%i, 0, %k] : !b -> {half}
          %yt = tile.transpose %y dims [1, 0] : {half} -> {half}
          %once = tile.dot %x, %yt, %u : {half}, {half} -> {wide}
          %twice = tile.dot %x, %yt, %once : {half}, {half} -> {wide}
          %w = tile.dot %yt, %x, %v : {half}, {half} -> {wide}
          scf.yield %twice, %w : {wide}, {wide}
        }}
        tile.store %s, %c[%i, 0, 0] : {wide}, !c
        scf.yield %r, %s : {wide}, {wide}
      }}
      tile.store %all, %c[3, 0, 0] : {wide}, !c
      tile.store %seen, %c[4, 0, 0] dims [2, 1] : {wide}, !c"""
    launch(body, [1], arrays, target=target, warp_specialize=warp_specialize)
    a, b = (each.astype(np.float32).reshape(3, 32, 3, 32) for each in (a, b))
    seen = np.einsum("irkm,irkn->imn", b, a).cumsum(0)
    expected = [*seen, 2 * np.einsum("imkr,inkr->mn", a, b), seen[-1].T]
    np.testing.assert_array_equal(arrays["c"], expected)


def convolved(image, filters, strides, dilations, padding, output):
    """Channels last. Whatever lies outside the image is zero."""
    padded = np.pad(image.astype(np.float64), [(0, 0), *((low, 64) for low in padding), (0, 0)])
    result = 0
    for tap in itertools.product(*map(range, filters.shape[1:-1])):
        geometry = zip(tap, dilations, strides, output, strict=True)
        box = (slice(t * d, t * d + s * n, s) for t, d, s, n in geometry)
        result += padded[:, *box] @ filters[:, *tap].astype(np.float64).T
    return result


def convolution_case(rng, rank, types):
    def some(low, high):
        return rng.integers(low, high, rank).tolist()

    channels = int(rng.choice([3, 32, 40]))
    image = small_numbers(rng, (2, *some(3, 8), channels), types[0])
    filters = small_numbers(rng, (20, *some(1, 4), channels), types[1])
    if rng.random() < 0.5:
        image, filters = scattered(rng, image), scattered(rng, filters)
    return image, filters, some(1, 3), some(1, 3), some(0, 3), some(1, 7)


@pytest.mark.parametrize("seed", sampled(range(9), (0, 3, 4, 8)))
def test_im2col(seed):
    rng, rank = np.random.default_rng(seed), 1 + seed % 3
    target = ("mp_31", "mp_31", "mp_22")[seed // 3 % 3]
    image, filters, strides, dilations, padding, output = convolution_case(rng, rank, HALF)
    pixels, taps = 2 * int(np.prod(output)), filters.shape[1:-1]
    arrays = {"x": image, "w": filters, "y": np.zeros((pixels, 20), np.float32)}
    digits = "".join(
        f"""
        %n{i} = arith.constant {extent} : index
        %t{i} = arith.remui %rest{i}, %n{i} : index
        %rest{i + 1} = arith.divui %rest{i}, %n{i} : index"""
        for i, extent in enumerate(taps)
    )
    tap = ", ".join(f"%t{i}" for i in range(rank))
    a, b, c = tensor((64, 32), "f16"), tensor((32, 32), "f16"), tensor((64, 32), "f32")
    body = f"""
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c32 = arith.constant 32 : index
      %c64 = arith.constant 64 : index
      %steps = arith.constant {2 * int(np.prod(taps))} : index
      %zeros = arith.constant dense<0.0> : {c}
      %block = tile.block_id x
      %pixel = arith.muli %block, %c64 : index
      %sums = scf.for %rest0 = %c0 to %steps step %c1 iter_args(%so_far = %zeros) -> {c} {{
        {digits}
        %channel = arith.muli %rest{rank}, %c32 : index
        %a = tile.im2col %x[%pixel, %channel] tap [{tap}] output {output} strides {strides}
            dilations {dilations} padding {padding} : !x -> {a}
        %b = tile.load %w[0, {tap}, %channel] dims [{rank + 1}, 0] : !w -> {b}
        %next = tile.dot %a, %b, %so_far : {a}, {b} -> {c}
        scf.yield %next : {c}
      }}
      tile.store %sums, %y[%pixel, 0] : {c}, !y"""
    launches = launch(body, [-(-pixels // 64)], arrays, target=target, dynamic=seed % 4 == 3)
    expected = convolved(image, filters, strides, dilations, padding, output)
    np.testing.assert_array_equal(arrays["y"], expected.reshape(pixels, 20))
    if target == "mp_31":
        steps = launches[-1]["grid"][0] * 2 * np.prod(taps)
        assert launches[-1]["tme_bytes"] == steps * (64 + 32) * 32 * 2


@pytest.mark.parametrize("seed", sampled(range(9), (1, 5, 6)))
def test_conv(seed):
    rng, rank = np.random.default_rng(seed), 1 + seed % 3
    target, types = (("mp_31", HALF), ("mp_31", BYTE), ("mp_21", SINGLE))[seed // 3 % 3]
    image, filters, strides, _, padding, output = convolution_case(rng, rank, types)
    window = [(32,), (4, 8), (2, 4, 4)][rank - 1]
    start = small_numbers(rng, (2, *output, 20), types[2])
    arrays = {"x": image, "w": filters, "y": start.copy()}
    corner = rng.integers(0, 2, rank).tolist()
    at, c = f"[%n, {', '.join(map(str, corner))}, 1]", tensor((*window, 32), types[2])
    body = f"""
      %n = tile.block_id x
      %c = tile.load %y{at} : !y -> {c}
      %d = tile.conv %x, %w, %c at {at} strides {strides} padding {padding} : !x, !w -> {c}
      tile.store %d, %y{at} : {c}, !y"""
    launches = launch(body, [2], arrays, target=target, warp_specialize=seed % 2 == 1)
    box = (slice(None), *(slice(a, a + n) for a, n in zip(corner, window, strict=True)))
    sums = convolved(image, filters, strides, [1] * rank, padding, output)
    start[*box, 1:] += sums[*box, 1:].astype(start.dtype)
    np.testing.assert_array_equal(arrays["y"], start)
    assert bool(launches[-1]["conv_ops"]) == (target == "mp_31")


@pytest.mark.parametrize(
    ("target", "warp_specialize"), [*((each, False) for each in ALL_TARGETS), ("mp_31", True)]
)
def test_flash_attention_example(target, warp_specialize):
    q, k, v = np.random.default_rng(0).normal(size=(3, 2, 200, 64)).astype(np.float16)
    module = load_module(EXAMPLES / "flash_attention.mlir", target=target)
    run_passes(module, [LowerTile(warp_specialize=warp_specialize)])
    scores = q.astype(np.float64) @ k.astype(np.float64).transpose(0, 2, 1) / 8
    weights = np.exp(scores) * np.tri(200)
    expected = weights / weights.sum(-1, keepdims=True) @ v.astype(np.float64)
    np.testing.assert_allclose(musair.compile(module)(q, k, v), expected, atol=3e-3)


def test_gemm_example():
    rng = np.random.default_rng(0)
    a, b = small_numbers(rng, (100, 203), "f16"), small_numbers(rng, (203, 72), "f16")
    result = musair.compile(EXAMPLES / "tile_gemm.mlir")(a, b)
    np.testing.assert_array_equal(result, a.astype(np.float32) @ b.astype(np.float32))


@pytest.mark.parametrize("name", [sweep_only("matmul_f16_ragged"), "matmul_i8"])
def test_generated_code_takes_the_last_passes_in_any_order(name):
    folder = DATA / "models" / name
    a, b = (np.load(folder / f"arg{place}.npy") for place in range(2))
    start = load_module(folder / "model.mlir")
    lower(start, "simt")
    for order in itertools.permutations(["lower-tme", "lower-tce", "lower-simt"]):
        module = start.clone()
        run_passes(module, [pass_type(each)() for each in order])
        program = musair.compile(print_module(module))
        result = program(a, b)
        np.testing.assert_allclose(result, np.load(folder / "expected0.npy"), 1e-3, 1e-3)
        assert program.stats["launches"][-1]["sqmma_ops"]


@pytest.mark.parametrize("warp_specialize", [False, True])
def test_two_pipelined_loops_in_turn(warp_specialize):
    rng = np.random.default_rng(0)
    shapes = {"a": ((64, 160), "f16"), "b": ((160, 64), "f16"), "c": ((64, 64), "f32")}
    arrays = {name: small_numbers(rng, *each) for name, each in shapes.items()}
    a, b, c = (array.astype(np.float32) for array in arrays.values())
    first = gemm_body((64, 64, 32), HALF[:2], "f32")
    second = re.sub(r"%(?![abc]\b)(\w+)", r"%\1_again", first)
    (stats,) = launch(first + second, [1], arrays, warp_specialize=warp_specialize)
    np.testing.assert_array_equal(arrays["c"], c + 2 * a @ b)
    assert stats["block"][0] == 128 + 32 * warp_specialize
    # Both rings have three slots of 8192 bytes, and the second takes the place of the first.
    assert stats["shared_bytes"] == 3 * 8192
