"""Tile kernels of every op give NumPy's results, whatever layouts they end up in."""

import numpy as np
import pytest

import musair

from support.random_tile_kernels import RandomKernel
from support.sampling import sampled
from support.tiles import ALL_TARGETS, launch, scattered, small_numbers, tensor

pytestmark = pytest.mark.both_engines


def check_random_kernel(seed):
    kernel = RandomKernel(np.random.default_rng(seed))
    body = kernel.body()
    launch(body, [1], kernel.arrays, target=ALL_TARGETS[seed % 4], dynamic=seed % 5 == 0)
    for name, expected in kernel.expected.items():
        np.testing.assert_array_equal(kernel.arrays[name], expected)


@pytest.mark.parametrize("seed", sampled(range(60), range(12)))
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
