"""Unusual tensor programs, run with the checker on and compared with NumPy."""

import re
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import musair
from musair.diagnostics import Fault, FaultKind

from support.paths import DATA

pytestmark = pytest.mark.both_engines

_MAPS = """
#id2 = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
"""
_, *_parts = re.split(r"// ----- (\w+)", (DATA / "linalg_cases.mlir").read_text())
_SOURCES = dict(zip(_parts[::2], _parts[1::2], strict=True))


@cache
def program(name, target="mp_31"):
    return musair.compile(_MAPS + _SOURCES[name], target=target)


def integers(*shape, dtype=np.int32):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def assert_all_equal(results, *expected):
    for result, wanted in zip(results, expected, strict=True):
        assert_array_equal(result, wanted, strict=True)


@pytest.mark.parametrize("columns", [0, 1, 700])
def test_torch_argmax_keeps_the_first_tie_and_stops_at_a_nan(columns):
    x = integers(4, columns, dtype=np.float32)
    x[1, 5:6], x[1, 9:10], x[2] = np.nan, 50, -np.inf
    first = np.array([-np.inf, -np.inf, -np.inf, 9], np.float32), np.full(4, -1)
    best, at = (each.copy() for each in first)
    for column in range(columns):
        at[x[:, column] > best] = column
        best = np.maximum(best, x[:, column])
    assert_all_equal(program("torch_argmax")(x, *first), best, at)


def test_jax_argmin_takes_the_first_tie_or_the_first_nan():
    x = integers(5, 40, dtype=np.float32)
    x[1, [33, 7]], x[2] = np.nan, np.inf
    assert_array_equal(program("jax_argmin")(x), x.argmin(1))


def test_a_reduction_that_is_not_associative_runs_in_order():
    x, total = integers(3, 21), integers(3)
    result = program("horner")(x, total)
    for column in x.T:
        total = total * 3 + column
    assert_array_equal(result, total)


def test_output_maps_need_not_be_permutations():
    x, w, first = integers(5), integers(3), integers(12)
    spaced = np.zeros(10, np.int32)
    spaced[::2] = x
    assert_array_equal(program("overlapping_output")(x, w, first), first + np.convolve(spaced, w))
    x, y = integers(6, 6), integers(36).reshape(6, 6)
    assert_array_equal(program("diagonal")(x, y), np.where(np.eye(6), x[::-1].diagonal(), y))


def test_outputs_may_have_different_maps():
    x, sums = integers(7, 19), integers(7)
    squares = x * x
    assert_all_equal(program("unlike_outputs")(x, sums), squares.T, sums + squares.sum(1, np.int32))


def test_branches_in_a_body_protect_loads_and_divisions():
    at, table = integers(37), integers(5)
    expected = [table[i] if 0 <= i < 5 else int(100 / i) for i in at]
    assert_array_equal(program("guarded_lookup")(at, table), expected)


def test_a_body_may_loop_over_a_tensor():
    x = integers(11)
    assert_array_equal(program("prefix_sums")(x), 2 * (x.cumsum() - x))


def test_an_assertion_sees_every_element_and_no_padding():
    x = np.arange(1, 14, dtype=np.int32)
    assert_array_equal(program("positive")(x), x)
    x[12] = 0
    with pytest.raises(Fault, match="not positive") as fault:
        program("positive")(x)
    assert fault.value.kind is FaultKind.ASSERT


@pytest.mark.parametrize("steps", [0, 4])
def test_host_control_flow_follows_device_values(steps):
    v = x = np.arange(1, 10, dtype=np.int32)
    for _ in range(steps):
        v = v + x if v[4] % 2 else x
    assert_all_equal(program("while_loop")(x, np.int32(steps)), np.int32(steps), v)


def test_a_carried_tensor_may_change_its_size():
    results = program("growing")(integers(0), np.int64(3))
    assert_all_equal(results, np.arange(3, dtype=np.int32).repeat(2), np.int64(6))


def test_an_update_that_reads_its_own_tensor_is_not_done_in_place():
    x = integers(3000)
    assert_array_equal(program("shifted_in_place")(x), [x[0], x[0], *x[:-2]])


@pytest.mark.parametrize(("m", "k", "n"), [(3, 0, 2), (0, 8, 8), (130, 67, 9)])
def test_every_size_of_a_product_may_be_dynamic(m, k, n):
    a, b = integers(m, k, dtype=np.float16), integers(k, n, dtype=np.float16)
    c = integers(m, n, dtype=np.float32)
    assert_array_equal(program("matmul")(a, b, c), c + a.astype(np.float32) @ b.astype(np.float32))


def test_dynamic_sizes_that_disagree_are_a_fault_at_the_op():
    a, c = integers(4, 8, dtype=np.float16), integers(4, 8, dtype=np.float32)
    with pytest.raises(Fault, match=r"linalg\.matmul: the sizes of the operands must agree"):
        program("matmul")(a, a, c)


def test_a_fused_factor_is_zero_past_the_end_of_the_sum():
    a, b, c = (integers(*shape, dtype=np.float32) + 0.5 for shape in ((5, 7), (7, 9), (5, 9)))
    assert_allclose(program("reciprocal_factor")(a, b, c), c + (1 / a) @ b, atol=1e-4)


def test_empty_tensors():
    x, first = integers(0, 4), integers(4)
    assert_all_equal(program("empty")(x, first), first, x, np.full((1, 4), 7, np.int32))


@pytest.mark.parametrize("shape", [(2, 300, 3), (1, 1, 40)])
def test_softmax_of_a_middle_dimension(shape):
    x = integers(*shape, dtype=np.float32)
    assert_allclose(program("softmax")(x + 200), np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-5)


def test_pack_and_unpack():
    x = integers(5, 7)
    padded = np.pad(x, ((0, 1), (0, 1)), constant_values=9)
    assert_all_equal(program("packing")(x), padded.reshape(3, 2, 2, 4).transpose(2, 0, 1, 3), x)


def test_gather_and_scatter():
    x, source, to = integers(6, 5), np.array([[5], [0], [5]], np.int32), np.array([[1], [4], [0]])
    expected = x.copy()
    expected[to[:, 0]] = x[source[:, 0]]
    assert_array_equal(program("gather_scatter")(x, source, to), expected)


def test_reshape_insert_and_bitcast():
    x = integers(4, 6, dtype=np.float32)
    expected = x.reshape(8, 3).copy()
    expected[5, 1] = 0.25
    result = program("reshape_insert")(x, np.array([8, 3], np.int32), np.int64(5), np.float32(0.25))
    assert_array_equal(result, expected.view(np.int32))


def test_unsigned_tensors():
    x = integers(10).astype(np.uint8)
    assert_all_equal(program("unsigned")(x), x // 3, x)


def test_f64_scalars_stay_on_the_host_of_a_target_without_f64():
    x = integers(1000, dtype=np.float32)
    assert_allclose(program("mean_by_f64_count", "mp_10")(x), x.mean(), 1e-6)


def test_a_long_reduction_is_spread_over_blocks():
    x, w, first = integers(5, 2, 30000), integers(30000), integers(2, 1)
    assert_array_equal(program("long_dot")(x, w, first), first + (x * w).sum((0, 2))[:, None])
    assert program("long_dot").stats["launches"][0]["grid"][0] > 2


def test_long_chains_make_few_kernels_of_bounded_size():
    """Each shuffle would double the index expression, and each sum the number of paths."""
    x = integers(60)
    lines, values = ["%x0 = arith.addi %x, %x : tensor<60xi32>"], [x + x]
    for i in range(12):
        lines.append(f"""
        %m{i} = tensor.expand_shape %x{i} [[0, 1]] output_shape [6, 10]
            : tensor<60xi32> into tensor<6x10xi32>
        %e{i} = tensor.empty() : tensor<10x6xi32>
        %t{i} = linalg.transpose ins(%m{i} : tensor<6x10xi32>) outs(%e{i} : tensor<10x6xi32>)
            permutation = [1, 0]
        %x{i + 1} = tensor.collapse_shape %t{i} [[0, 1]] : tensor<10x6xi32> into tensor<60xi32>""")
        values.append(values[i].reshape(6, 10).T.ravel())
    for i in range(12, 200):
        lines.append(f"%x{i + 1} = arith.addi %x{i}, %x{i - 1} : tensor<60xi32>")
        values.append(values[i] + values[i - 1])
    run = musair.compile(f"""func.func @main(%x: tensor<60xi32>) -> tensor<60xi32> {{
      {" ".join(lines)}
      return %x200 : tensor<60xi32> }}""")
    assert_array_equal(run(x), values[-1])
    assert 2 <= len(run.stats["launches"]) <= 10


@pytest.mark.parametrize(("start", "stride"), [(1, 2), (6, -3)])
def test_a_dynamic_stride_may_have_either_sign(start, stride):
    part, x = integers(3), integers(7)
    expected = 2 * x
    expected[start + stride * np.arange(3)] = part
    assert_array_equal(program("strided_insert")(part, x, start, stride), expected)


def test_affine_maps_may_multiply_and_divide_by_symbols():
    x = integers(9, dtype=np.int64)
    assert_all_equal(program("symbolic_divisor")(x, 3), x % 3 - 3 * (-x // 4), np.int64(-11 // 3))
