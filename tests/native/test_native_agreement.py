"""The engines agree bit for bit. MUSAIR_SEEDS=START:STOP runs other random programs."""

import os

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.driver.passes import lower
from musair.driver.source import load_module
from musair.interpreter.semantics.table import FACTORIES
from musair.native.accesses import ACCESSES
from musair.native.collectives import COLLECTIVES, products
from musair.native.ops import narrow_floats
from musair.native.ops.table import PRECONDITIONS, WITHOUT_EFFECT, WRITERS
from musair.native.planning import stages
from musair.native.planning.values import THREAD_IDS
from musair.native.scope import GIVEN

from support.kernels import source, zeros
from support.random_graphs import random_graph
from support.random_kernels import random_program

SEEDS = range(*map(int, os.environ.get("MUSAIR_SEEDS", "0:8").split(":")))
NARROW = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("make", [random_program, random_graph])
def test_random_programs(make, seed, monkeypatch):
    text, arrays = make(seed)
    module = load_module(text, target=("mp_31", "mp_22")[seed % 5 == 0])
    lower(module, "ref")
    # The checker also proves that the program is free of races.
    expected = musair.compile(module)(*arrays)
    assert any(written.any() for written in expected[-2:])
    # Optimized code, and then code that is quick to compile.
    for few_runs in (-1, float("inf")):
        monkeypatch.setattr(stages, "FEW_RUNS", few_runs)
        found = musair.compile(module, engine="native")(*arrays)
        for ours, theirs in zip(found, expected, strict=True):
            assert_array_equal(ours.view(np.uint8), theirs.view(np.uint8))


def test_every_op_that_the_interpreter_has_for_kernels_is_translated():
    # Only host code has these at the last level: in a kernel they are lowered to pointers.
    on_host = {"vector.load", "vector.store", "vector.maskedload", "vector.maskedstore"}
    for_kernels = {
        op for op in FACTORIES if op.dialect_name() in ("ref", "arith", "math", "vector")
    }
    known = {
        *WRITERS,
        *PRECONDITIONS,
        *ACCESSES,
        *COLLECTIVES,
        *GIVEN,
        *THREAD_IDS,
        *WITHOUT_EFFECT,
    }
    assert {op.name for op in for_kernels - known} == on_host


def run_native(body, arrays):
    count = len(next(iter(arrays.values())))
    text = source(body, arrays, grid=count // 256, block=256)
    return musair.compile(text, engine="native")(*arrays.values())


@pytest.mark.parametrize("name", NARROW)
def test_narrow_floats_convert_as_numpy_does(name, monkeypatch):
    """Every value, every halfway point, and their neighbours, without the CPU's help for f16."""
    monkeypatch.setattr(narrow_floats, "converts_f16", lambda: False)
    dtype = np.dtype(NARROW[name])
    codes = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}")
    with np.errstate(all="ignore"):
        exact = codes.view(dtype).astype(np.float32)
        halves = (exact.astype(float) + np.roll(exact, 1)) / 2
        beyond = 1.5 * exact.astype(float) - np.roll(exact, 1) / 2
        points = np.concatenate([exact, halves, beyond]).astype(np.float32)
        points = np.concatenate([points, *(np.nextafter(points, to) for to in (-np.inf, np.inf))])
        expected = points.astype(dtype).astype(np.float32)
    body = f"""
  %x = memref.load %values[%t] : $values
  %narrow = arith.truncf %x : f32 to {name}
  %y = arith.extf %narrow : {name} to f32
  memref.store %y, %values[%t] : $values"""
    found = run_native(body, {"values": points})
    assert_array_equal(found, expected)
    assert_array_equal(np.signbit(found)[found == found], np.signbit(expected)[found == found])


@pytest.mark.parametrize("start", [2**31 - 100, -100])
@pytest.mark.parametrize("extension", ["extsi", "extui"])
def test_an_index_may_wrap_round_within_a_gang(start, extension, either_code):
    body = f"""
  %start = arith.constant {start} : i32
  %wrapping = arith.addi %tid, %start : i32
  %wide = arith.{extension} %wrapping : i32 to i64
  %size = arith.constant 251 : i64
  %inside = arith.remui %wide, %size : i64
  %at = arith.index_cast %inside : i64 to index
  %x = memref.load %values[%at] : $values
  memref.store %x, %out[%t] : $out"""
    wrapping = (np.arange(256) + start).astype(np.int32 if extension == "extsi" else np.uint32)
    _, found = run_native(body, {"values": np.arange(256, dtype=np.int32), "out": zeros(256)})
    assert_array_equal(found, wrapping.astype(np.uint64) % 251)


@pytest.mark.parametrize("is_wide", [False, True])
def test_a_matrix_product_in_the_tiles_of_either_kind_of_cpu(is_wide, monkeypatch):
    monkeypatch.setattr(products, "has_wide_vectors", lambda: is_wide)
    text = """func.func @main(%a: !a, %b: !b, %c: !c) -> !c {
      %sum = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
      return %sum : !c
    }"""
    types = "!a = tensor<64x96xf16>\n!b = tensor<96x64xf16>\n!c = tensor<64x64xf32>\n"
    generator = np.random.default_rng(0)
    a, b, c = (generator.integers(-4, 5, shape) for shape in ((64, 96), (96, 64), (64, 64)))
    program = musair.compile(types + text, engine="native")
    assert_array_equal(program(np.float16(a), np.float16(b), np.float32(c)), a @ b + c)
