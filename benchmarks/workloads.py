"""The arguments of each kernel in kernels/portable/, and what NumPy says that it must compute."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy import float32, int32, uint32
from numpy.lib.stride_tricks import sliding_window_view

KERNELS = Path(__file__).resolve().parent / "kernels"
BLOCK, TILE = 256, 16


class Output:
    """A buffer that the kernel writes. `wrong` is the share of it that rounding may change."""

    def __init__(self, expected, dtype, start=0, atol=1e-3, wrong=0.0, ordered=True):
        self.expected = np.asarray(expected).astype(dtype).ravel()
        self.start = np.full(self.expected.shape, start, dtype)
        self.atol, self.wrong, self.ordered = atol, wrong, ordered

    def check(self, found):
        found = found if self.ordered else np.sort(found)
        if found.dtype.kind == "f":
            right = np.isclose(found, self.expected, rtol=1e-4, atol=self.atol)
        else:
            right = found == self.expected
        if (count := np.count_nonzero(~right)) > self.wrong * right.size:
            raise AssertionError(f"{count} of {right.size} results are wrong")


@dataclass(frozen=True)
class Launch:
    """`arguments` are arrays, NumPy's scalars and `Output`s."""

    arguments: list
    grid: tuple[int, int]
    block: tuple[int, int]


def in_a_line(threads, *arguments):
    return Launch(list(arguments), (threads // BLOCK, 1), (BLOCK, 1))


def in_a_square(side, *arguments):
    return Launch(list(arguments), (side // TILE, side // TILE), (TILE, TILE))


@dataclass(frozen=True)
class Workload:
    """Work grows as the size to the `power`. Oclgrind, which would need minutes, runs `small`."""

    make: Callable
    size: int
    small: int
    power: int = 1
    folder: Path = KERNELS / "portable"

    @property
    def name(self):
        return self.make.__name__

    @property
    def source(self):
        return self.folder / f"{self.name}.h"

    def launch(self, size=None):
        return self.make(np.random.default_rng(0), size or self.size)


WORKLOADS = {}


def workload(size, small, power=1):
    def register(make):
        WORKLOADS[make.__name__] = Workload(make, size, small, power)
        return make

    return register


@workload(1 << 20, 1 << 16)
def vecadd(rng, n):
    a, b = rng.random((2, n), float32)
    return in_a_line(n, a, b, Output(a + b, float32), int32(n))


@workload(1 << 20, 1 << 14)
def reduce(rng, n):
    x = rng.random(n, float32)
    return in_a_line(n, x, Output(x.reshape(-1, BLOCK).sum(1), float32), int32(n))


@workload(256, 64, power=3)
def sgemm(rng, n):
    a, b = rng.standard_normal((2, n, n), float32)
    return in_a_square(n, a, b, Output(a.astype(float) @ b, float32), int32(n))


@workload(1 << 20, 1 << 16)
def histogram(rng, n):
    x = rng.integers(0, 256, n, int32)
    return in_a_line(n, x, Output(np.bincount(x, minlength=256), int32), int32(n))


@workload(512, 64, power=2)
def mandelbrot(rng, side, limit=128):
    row, column = np.indices((side, side))
    c = (-2 + 3 * column / side + 1j * (-1.5 + 3 * row / side)).ravel()
    steps, inside, z = np.zeros(c.size), np.arange(c.size), np.zeros_like(c)
    for _ in range(limit):
        steps[inside] += 1
        z = z * z + c[inside]
        stays = z.real**2 + z.imag**2 <= 4
        inside, z = inside[stays], z[stays]
    return in_a_square(side, Output(steps, int32, wrong=0.005), int32(side), int32(limit))


def sparse_rows(rng, rows, mean):
    """Rows of uneven length, as CSR: where each starts, and each entry's row and column."""
    lengths = rng.negative_binomial(4, 4 / (4 + mean), rows)
    starts = np.append(0, lengths.cumsum()).astype(int32)
    return starts, np.arange(rows).repeat(lengths), rng.integers(0, rows, starts[-1], int32)


@workload(1 << 17, 1 << 12)
def spmv(rng, n):
    starts, rows, columns = sparse_rows(rng, n, 12)
    values, x = rng.random(len(rows), float32), rng.random(n, float32)
    y = Output(np.bincount(rows, values * x[columns], n), float32)
    return in_a_line(n, starts, columns, values, x, y, int32(n))


@workload(2048, 256, power=2)
def nbody(rng, n):
    bodies = rng.random((n, 4), float32)
    apart = bodies[None, :, :3] - bodies[:, None, :3]
    scale = bodies[:, 3] / (np.einsum("ijk,ijk->ij", apart, apart) + 0.01) ** 1.5
    pull = Output(np.einsum("ij,ijk->ik", scale, apart), float32, atol=0.02)
    return in_a_line(n, bodies, pull, int32(n))


@workload(1 << 19, 1 << 14)
def black_scholes(rng, n, rate=0.02, volatility=0.3):
    s, x, t = rng.uniform((5, 1, 0.25), (30, 100, 10), (n, 3)).T.astype(float32, order="C")
    spread, discounted = volatility * np.sqrt(t), x * np.exp(-rate * t)
    d1 = (np.log(s / x) + (rate + volatility**2 / 2) * t) / spread
    p1, p2 = (np.vectorize(math.erfc)(-d / math.sqrt(2)) / 2 for d in (d1, d1 - spread))
    call = s * p1 - discounted * p2
    prices = Output(call, float32), Output(call + discounted - s, float32)
    return in_a_line(n, s, x, t, *prices, float32(rate), float32(volatility), int32(n))


@workload(1 << 19, 1 << 15)
def haversine(rng, n, north=0.7, east=0.2):
    latitude, longitude = rng.uniform(-1.4, 1.4, (2, n)).astype(float32)
    a, b = latitude.astype(float), longitude.astype(float)
    cosine = np.sin(a) * np.sin(north) + np.cos(a) * np.cos(north) * np.cos(b - east)
    out = Output(6371 * np.arccos(cosine), float32, atol=0.1)
    return in_a_line(n, latitude, longitude, out, float32(north), float32(east), int32(n))


@workload(1024, 192, power=2)
def stencil(rng, side):
    x = rng.random((side, side), float32)
    y = x.copy()
    y[1:-1, 1:-1] = 0.2 * (x[1:-1, 1:-1] + x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:])
    return in_a_square(side, x, Output(y, float32), int32(side))


def windows(image, radius):
    return sliding_window_view(np.pad(image, radius, "edge"), (2 * radius + 1,) * 2)


@workload(384, 48, power=2)
def convolution(rng, side, radius=2):
    image = rng.integers(0, 256, (side, side), np.uint8)
    weights = rng.random((2 * radius + 1,) * 2, float32)
    out = Output(np.einsum("yxij,ij->yx", windows(image, radius), weights), float32)
    return in_a_square(side, image, weights, out, int32(side), int32(radius))


@workload(1536, 256, power=2)
def transpose(rng, side):
    x = rng.random((side, side), float32)
    return Launch([x, Output(x.T, float32), int32(side)], (side // 32, side // 32), (32, 8))


@workload(1 << 16, 1 << 11)
def bitonic_sort(rng, n):
    keys = rng.integers(0, 1 << 30, n, int32)
    return in_a_line(n, Output(np.sort(keys.reshape(-1, BLOCK)), int32, start=keys))


@workload(1 << 19, 1 << 14)
def scan(rng, n):
    x = rng.integers(0, 100, (n // (2 * BLOCK), 2 * BLOCK), int32)
    return in_a_line(n // 2, x, Output(x.cumsum(1) - x, int32))


@workload(512, 16)
def softmax(rng, rows, width=1000):
    x = rng.standard_normal((rows, width), float32)
    out = Output(np.exp(x) / np.exp(x).sum(1, keepdims=True), float32, atol=0)
    return in_a_line(rows * BLOCK, x, out, int32(width))


@workload(1 << 15, 1 << 10)
def kmeans(rng, n, clusters=16, features=8):
    # Whole numbers, so that rounding decides no tie.
    points, centres = (rng.integers(0, 100, (k, features)).astype(float32) for k in (n, clusters))
    nearest = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
    outputs = Output(nearest, int32), Output(np.bincount(nearest, minlength=clusters), int32)
    return in_a_line(n, points, centres, *outputs, int32(n), int32(clusters), int32(features))


@workload(1 << 18, 1 << 14)
def bfs(rng, nodes, level=3):
    starts, sources, edges = sparse_rows(rng, nodes, 8)
    frontier = rng.permutation(nodes)[: nodes // 4].astype(int32)
    before = np.where(rng.random(nodes) < 0.25, level - 1, -1)
    before[frontier] = level
    new = np.unique(edges[(before[sources] == level) & (before[edges] == -1)])
    after = before.copy()
    after[new] = level + 1
    queue = Output(np.append(np.full(nodes - len(new), -1), new), int32, start=-1, ordered=False)
    outputs = Output(after, int32, start=before), queue, Output(len(new), int32)
    n = len(frontier)
    return in_a_line(n, starts, edges, frontier, *outputs, int32(n), int32(level))


@workload(256, 48, power=2)
def median(rng, side):
    image = rng.random((side, side), float32)
    out = Output(np.median(windows(image, 1), (2, 3)), float32, atol=0)
    return in_a_square(side, image, out, int32(side))


@workload(1 << 15, 1 << 10)
def edit_distance(rng, n, longest=16, length=10):
    words, query = (rng.integers(97, 105, shape, np.int8) for shape in ((n, longest), length))
    lengths = rng.integers(3, longest + 1, n, int32)
    table = np.indices((longest + 1, length + 1, n))[:2].sum(0)
    for i, j in np.ndindex(longest, length):
        changed = table[i, j] + (words[:, i] != query[j])
        table[i + 1, j + 1] = np.minimum(np.minimum(table[i, j + 1], table[i + 1, j]) + 1, changed)
    out = Output(table[lengths, length, np.arange(n)], int32)
    return in_a_line(n, words, lengths, query, out, int32(n), int32(length))


@workload(1 << 19, 1 << 13)
def philox(rng, n, seed=2024):
    a, (b, c, d), word = np.arange(n, dtype=np.uint64), np.zeros((3, n), np.uint64), 0xFFFFFFFF
    for step in range(10):
        key0, key1 = (seed + step * 0x9E3779B9) & word, step * 0xBB67AE85 & word
        p, q = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = q >> 32 ^ b ^ key0, q & word, p >> 32 ^ d ^ key1, p & word
    return in_a_line(n, Output(np.stack([a, b, c, d], 1), uint32), uint32(seed))


@workload(1 << 17, 1 << 12)
def binary_search(rng, n, size=1 << 14):
    table = rng.integers(1, 4, size).cumsum().astype(int32)
    keys = rng.integers(0, table[-1], n, int32)
    at = np.searchsorted(table, keys)
    out = Output(np.where(table[at] == keys, at, -1), int32)
    return in_a_line(n, table, keys, out, int32(size), int32(n))


@workload(1 << 21, 1 << 17)
def shared_histogram(rng, n):
    x = rng.normal(128, 40, n).clip(0, 255).astype(np.uint8)
    return in_a_line(n // 16, x, Output(np.bincount(x, minlength=256), uint32), int32(n))
