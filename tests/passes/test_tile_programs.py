"""Tile kernels of every op give NumPy's results, whatever layouts they end up in."""

import numpy as np
import pytest

import musair

from support.tiles import ALL_TARGETS, launch, scattered, small_numbers, tensor

pytestmark = pytest.mark.both_engines

ARITHMETIC = {
    "arith.addi": np.add,
    "arith.muli": np.multiply,
    "arith.maxsi": np.maximum,
    "arith.xori": np.bitwise_xor,
}


class RandomKernel:
    """Writes a kernel on i32 tiles, and computes each tile with NumPy on the way."""

    def __init__(self, rng):
        self.rng, self.lines, self.arrays, self.expected = rng, [], {}, {}
        self.tiles, self.count = [], 0

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def define(self, text, value, element="i32"):
        """`text` has TYPE for the result's type."""
        self.count += 1
        type = tensor(value.shape, element) if value.ndim else element
        self.lines.append(f"%v{self.count} = {text.replace('TYPE', type)}")
        return f"%v{self.count}", value, type

    def shape(self):
        while True:
            shape = tuple(1 << int(n) for n in self.rng.integers(0, 8, self.rng.integers(1, 4)))
            if np.prod(shape) <= 16384:
                return shape

    def box(self, shape):
        """A new array, a place for a tile in it, and the parts of both that meet."""
        dims = self.rng.permutation(len(shape)).tolist()
        sizes = [self.pick([n, n, n + 3, max(n - 3, 1)]) for n in shape]
        at = [self.pick([0, 0, 0, 2, -1]) for _ in shape]
        seen = self.rng.integers(-9, 10, sizes, dtype=np.int32)
        array = scattered(self.rng, seen.transpose(np.argsort(dims)))
        self.arrays[name := f"m{len(self.arrays)}"] = array
        places = [np.arange(n) + first for n, first in zip(shape, at, strict=True)]
        inside = [(p >= 0) & (p < size) for p, size in zip(places, sizes, strict=True)]
        in_array = np.ix_(*(p[ok] for p, ok in zip(places, inside, strict=True)))
        place = f"%{name}{[at[dims.index(dim)] for dim in range(len(dims))]} dims {dims}"
        return name, place, seen, in_array, np.ix_(*inside), dims

    def load(self, shape):
        name, place, seen, in_array, in_tile, _ = self.box(shape)
        pad = self.pick([0, 5])
        value = np.full(shape, pad, np.int32)
        value[in_tile] = seen[in_array]
        return self.define(
            f"tile.load {place} {'pad(%five : i32)' * bool(pad)} : !{name} -> TYPE", value
        )

    def store(self, tile):
        name, place, seen, in_array, in_tile, dims = self.box(tile[1].shape)
        seen[in_array] = tile[1][in_tile]
        self.expected[name] = seen.transpose(np.argsort(dims))
        self.lines.append(f"tile.store {tile[0]}, {place} : {tile[2]}, !{name}")

    def iota(self, shape):
        axis = self.rng.integers(len(shape))
        name, value, type = self.define(
            f"tile.iota axis {axis} : TYPE", np.indices(shape)[axis], "index"
        )
        return self.define(f"arith.index_cast {name} : {type} to TYPE", value.astype(np.int32))

    def like(self, shape):
        old = [tile for tile in self.tiles if tile[1].shape == shape]
        return (
            self.pick(old)
            if old and self.rng.random() < 0.6
            else self.pick([self.load, self.iota])(shape)
        )

    def arithmetic(self, tile):
        op, other = self.pick(list(ARITHMETIC)), self.like(tile[1].shape)
        return self.define(f"{op} {other[0]}, {tile[0]} : TYPE", ARITHMETIC[op](tile[1], other[1]))

    def transpose(self, tile):
        dims = self.rng.permutation(tile[1].ndim).tolist()
        return self.define(
            f"tile.transpose {tile[0]} dims {dims} : {tile[2]} -> TYPE", tile[1].transpose(dims)
        )

    def reshape(self, tile):
        rows = 1 << self.rng.integers(tile[1].size.bit_length())
        return self.define(f"tile.reshape {tile[0]} : {tile[2]} -> TYPE", tile[1].reshape(rows, -1))

    def widen(self, tile, axis, extent):
        name, value, type = tile
        dims = [each for each in range(value.ndim + 1) if each != axis]
        wide = np.repeat(np.expand_dims(value, axis), extent, axis)
        return self.define(
            f"tile.broadcast {name} {f'dims {dims}' * bool(dims)} : {type} -> TYPE", wide
        )

    def reduce(self, tile):
        op, axis = self.pick(list(ARITHMETIC)), self.rng.integers(tile[1].ndim)
        body = f"{{ %c = {op} %a, %b : i32\n tile.yield %c : i32 }}"
        value = np.asarray(ARITHMETIC[op].reduce(tile[1], axis, np.int32))
        result = self.define(
            f"tile.reduce (%a, %b = {tile[0]}) axis {axis} : {tile[2]} -> TYPE {body}", value
        )
        if value.ndim and self.rng.random() < 0.4:
            return result
        if self.rng.random() < 0.5:
            return self.arithmetic(self.widen(result, axis, tile[1].shape[axis]))
        return self.widen(result, self.rng.integers(value.ndim + 1), 4 if value.size < 4096 else 1)

    def dot(self, tile):
        if tile[1].ndim != 2 or tile[1].size > 4096 or max(tile[1].shape) > 128:
            return self.reshape(tile)
        rows, columns = tile[1].shape[0], self.pick([2, 16, 32, 64])
        a, b = (
            self.define(f"arith.trunci {name} : {type} to TYPE", value.astype(np.int8), "i8")
            for name, value, type in (tile, self.like((tile[1].shape[1], columns)))
        )
        c = self.like((rows, columns))
        value = a[1].astype(np.int32) @ b[1].astype(np.int32) + c[1]
        return self.define(f"tile.dot {a[0]}, {b[0]}, {c[0]} : {a[2]}, {b[2]} -> TYPE", value)

    def loop(self, tile):
        """Adds the sums along an axis, twice."""
        name, value, _ = tile
        axis = int(self.rng.integers(value.ndim))
        dims = [each for each in range(value.ndim) if each != axis]
        sums = tensor([value.shape[each] for each in dims], "i32") if dims else "i32"
        for _ in range(2):
            value = value + value.sum(axis, np.int32, keepdims=True)
        text = f"""scf.for %i = %c0 to %c2 step %c1 iter_args(%t = {name}) -> TYPE {{
          %s = tile.reduce (%a, %b = %t) axis {axis} : TYPE -> {sums} {{
            %c = arith.addi %a, %b : i32
            tile.yield %c : i32
          }}
          %w = tile.broadcast %s {f"dims {dims}" * bool(dims)} : {sums} -> TYPE
          %n = arith.addi %w, %t : TYPE
          scf.yield %n : TYPE
        }}"""
        return self.define(text, value)

    def branch(self, tile):
        other, taken = self.like(tile[1].shape), self.pick([0, 1])
        arms = [f"{{ scf.yield {each[0]} : TYPE }}" for each in (tile, other)]
        text = f"scf.if %is{taken} -> TYPE {arms[0]} else {arms[1]}"
        return self.define(text, other[1] if taken else tile[1])

    def body(self):
        steps = [self.arithmetic, self.transpose, self.reshape, self.reduce, self.reduce]
        steps += [self.dot, self.dot, self.loop, self.branch]
        self.tiles.append(self.load(self.shape()))
        for _ in range(6):
            self.tiles.append(self.pick(steps)(self.pick(self.tiles[-2:])))
        for tile in self.tiles[-2:]:
            self.store(tile)
        return """
          %five = arith.constant 5 : i32
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          %block = tile.block_id x
          %is0 = arith.cmpi eq, %block, %c0 : index
          %is1 = arith.cmpi eq, %block, %c1 : index
        """ + "\n".join(self.lines)


def check_random_kernel(seed):
    kernel = RandomKernel(np.random.default_rng(seed))
    body = kernel.body()
    launch(body, [1], kernel.arrays, target=ALL_TARGETS[seed % 4], dynamic=seed % 5 == 0)
    for name, expected in kernel.expected.items():
        np.testing.assert_array_equal(kernel.arrays[name], expected)


@pytest.mark.parametrize("seed", range(60))
def test_random_kernel(seed):
    check_random_kernel(seed)


def test_conversion_larger_than_shared_memory():
    x = np.arange(128 * 128, dtype=np.int64).reshape(128, 128)
    arrays = {"x": x, "y": np.zeros_like(x)}
    body = """
      %t = tile.load %x[0, 0] : !x -> tensor<128x128xi64>
      tile.store %t, %y[0, 0] dims [1, 0] : tensor<128x128xi64>, !y"""
    (stats,) = launch(body, [1], arrays, target="mp_10")
    np.testing.assert_array_equal(arrays["y"], x.T)
    assert 0 < stats["shared_bytes"] < x.nbytes


@pytest.mark.parametrize("target", ["mp_31", "mp_21"])
def test_accesses_to_one_parameter_happen_in_order(target):
    x = np.arange(600, dtype=np.int32)
    expected = x.copy()
    for step in range(3):
        expected[100 * step + 1 : 100 * step + 257] = expected[100 * step : 100 * step + 256]
        expected[0] = expected[200]
    body = """
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c100 = arith.constant 100 : index
      %c200 = arith.constant 200 : index
      %c300 = arith.constant 300 : index
      scf.for %i = %c0 to %c300 step %c100 {
        %next = arith.addi %i, %c1 : index
        %t = tile.load %x[%i] : !x -> tensor<256xi32>
        tile.store %t, %x[%next] : tensor<256xi32>, !x
        %one = memref.load %x[%c200] : !x
        memref.store %one, %x[%c0] : !x
      }"""
    launch(body, [1], {"x": x}, target=target)
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize(
    ("step", "expected"), [(64, [0] * 64 + [64] * 64), (32, [0] * 32 + [32] * 64)]
)
def test_later_stores_of_a_loop_win(step, expected):
    x = np.full(len(expected), -1)
    body = f"""
      %c0 = arith.constant 0 : index
      %step = arith.constant {step} : index
      %end = arith.constant {2 * step} : index
      scf.for %i = %c0 to %end step %step {{
        %number = arith.index_cast %i : index to i64
        %t = tile.broadcast %number : i64 -> tensor<64xi64>
        tile.store %t, %x[%i] : tensor<64xi64>, !x
      }}"""
    launch(body, [1], {"x": x})
    assert x.tolist() == expected


@pytest.mark.parametrize("target", ["mp_31", "mp_10"])
def test_reduced_scalar_steers_a_while_loop(target):
    x = np.random.default_rng(0).integers(1, 100, (32, 32), dtype=np.int32)
    expected = x.copy()
    while expected.max() >= 10:
        expected = expected.T // 2
    body = """
      %two = arith.constant dense<2> : tensor<32x32xi32>
      %ten = arith.constant 10 : i32
      %start = tile.load %x[0, 0] : !x -> tensor<32x32xi32>
      %end = scf.while (%t = %start) : (tensor<32x32xi32>) -> tensor<32x32xi32> {
        %flat = tile.reshape %t : tensor<32x32xi32> -> tensor<1024xi32>
        %most = tile.reduce (%a, %b = %flat) axis 0 : tensor<1024xi32> -> i32 {
          %c = arith.maxsi %a, %b : i32
          tile.yield %c : i32
        }
        %more = arith.cmpi sge, %most, %ten : i32
        scf.condition(%more) %t : tensor<32x32xi32>
      } do {
      ^bb0(%u: tensor<32x32xi32>):
        %half = arith.divsi %u, %two : tensor<32x32xi32>
        %turned = tile.transpose %half dims [1, 0] : tensor<32x32xi32> -> tensor<32x32xi32>
        scf.yield %turned : tensor<32x32xi32>
      }
      tile.store %end, %x[0, 0] : tensor<32x32xi32>, !x"""
    launch(body, [1], {"x": x}, target=target)
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("columns", [4, 512])
def test_arg_max(columns):
    x = small_numbers(np.random.default_rng(0), (8, columns), "f16")
    arrays = {"x": x, "y": np.zeros(8, np.int64)}
    values, places = tensor(x.shape, "f16"), tensor(x.shape, "index")
    body = f"""
      %t = tile.load %x[0, 0] : !x -> {values}
      %places = tile.iota axis 1 : {places}
      %most, %where = tile.reduce (%a, %b = %t, %i, %j = %places) axis 1
          : {values}, {places} -> tensor<8xf16>, tensor<8xindex> {{
        %greater = arith.cmpf ogt, %a, %b : f16
        %equal = arith.cmpf oeq, %a, %b : f16
        %earlier = arith.cmpi ult, %i, %j : index
        %wins_tie = arith.andi %equal, %earlier : i1
        %wins = arith.ori %greater, %wins_tie : i1
        %c = arith.select %wins, %a, %b : f16
        %k = arith.select %wins, %i, %j : index
        tile.yield %c, %k : f16, index
      }}
      %result = arith.index_cast %where : tensor<8xindex> to tensor<8xi64>
      tile.store %result, %y[0] : tensor<8xi64>, !y"""
    launch(body, [1], arrays)
    np.testing.assert_array_equal(arrays["y"], x.argmax(1))


LOOKUP = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c50 = arith.constant 50 : index
  %seven = arith.constant 7 : i32
  %numbers = tile.load %x[0] : !x -> tensor<512xi64>
  %rows = arith.index_cast %numbers : tensor<512xi64> to tensor<512xindex>
  %odd = arith.trunci %numbers : tensor<512xi64> to tensor<512xi1>
  %gathered = tile.gather %table[%rows, %c1 : tensor<512xindex>, index]
      mask(%odd : tensor<512xi1>) pad(%seven : i32) : !table -> tensor<512xi32>
  %result = tile.map (%row = %rows, %g = %gathered)
      : tensor<512xindex>, tensor<512xi32> -> tensor<512xi32> {
    %inside = arith.cmpi ult, %row, %c50 : index
    cf.assert %inside, "no such row"
    %first = memref.load %table[%row, %c0] : !table
    %sum = scf.for %i = %c0 to %row step %c1 iter_args(%so_far = %g) -> i32 {
      %next = arith.addi %so_far, %first : i32
      scf.yield %next : i32
    }
    tile.yield %sum : i32
  }
  tile.store %result, %y[0] : tensor<512xi32>, !y"""


@pytest.mark.parametrize("dynamic", [False, True])
def test_gathers_and_a_map_with_a_loop(dynamic):
    rng = np.random.default_rng(0)
    table, rows = scattered(rng, small_numbers(rng, (50, 2), "i32")), rng.integers(0, 50, 500)
    arrays = {"table": table, "x": rows, "y": np.zeros(500, np.int32)}
    launch(LOOKUP, [1], arrays, dynamic=dynamic)
    expected = np.where(rows % 2, table[rows, 1], 7) + rows * table[rows, 0]
    np.testing.assert_array_equal(arrays["y"], expected)


def test_assert_in_a_map_sees_every_element():
    rows = np.zeros(500, np.int64)
    rows[333] = 50
    arrays = {"table": np.zeros((50, 2), np.int32), "x": rows, "y": np.zeros(500, np.int32)}
    with pytest.raises(musair.Fault, match="no such row"):
        launch(LOOKUP, [1], arrays)


def test_deep_loops_and_long_index_chains():
    """Neither may make an analysis recurse without end or visit a value once per path."""
    x, type, depth, length = np.arange(64, dtype=np.int32), "tensor<64xi32>", 30, 400
    lines = [
        "%c0 = arith.constant 0 : index",
        "%c1 = arith.constant 1 : index",
        f"%t0 = tile.load %x[0] : !x -> {type}",
        *(
            f"%r{i} = scf.for %i{i} = %c0 to %c1 step %c1 iter_args(%t{i + 1} = %t{i}) -> {type} {{"
            for i in range(depth)
        ),
        f"%r{depth} = arith.muli %t{depth}, %t{depth} : {type}",
        "%k0 = arith.addi %i0, %i1 : index",
        *(f"%k{i + 1} = arith.addi %k{i}, %k{i} : index" for i in range(length)),
        f"tile.store %r{depth}, %x[%k{length}] : {type}, !x",
        *(f"scf.yield %r{i + 1} : {type} }}" for i in reversed(range(depth))),
    ]
    launch("\n".join(lines), [1], {"x": x})
    np.testing.assert_array_equal(x, np.arange(64) ** 2)


@pytest.mark.parametrize("block", [0, 1])
def test_switch_on_a_view_with_negative_strides(block):
    x = np.arange(32 * 32, dtype=np.int32).reshape(32, 32)[::-1, ::-1]
    arrays, type = {"x": x, "y": np.zeros((2, 32, 32), np.int32)}, "tensor<32x32xi32>"
    body = f"""
      %block = tile.block_id x
      %t = tile.load %x[0, 0] : !x -> {type}
      %u = scf.index_switch %block -> {type}
      case {block} {{
        %turned = tile.transpose %t dims [1, 0] : {type} -> {type}
        scf.yield %turned : {type}
      }}
      default {{ scf.yield %t : {type} }}
      tile.store %u, %y[%block, 0, 0] : {type}, !y"""
    launch(body, [2], arrays)
    np.testing.assert_array_equal(arrays["y"], [x, x.T] if block else [x.T, x])
