"""Unrolling and inlining leave results as they were."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.inline import InlineCalls
from musair.passes.lower_simt import LowerSimt
from musair.passes.unroll_loops import UnrollLoops

from support.kernels import run, source, with_constants, zeros

pytestmark = pytest.mark.both_engines

MIX = """%scaled = arith.muli %h, %i31 : i32
    %mixed = arith.addi %scaled, %i : i32"""


def mixed(counters):
    """A hash that depends on each counter and on their order."""
    value = 1
    for counter in counters:
        value = (31 * value + counter) % 2**32
    return value


def unrolled(body, arrays):
    module = load_module(source(body, arrays))
    run_passes(module, [UnrollLoops()])
    assert "musa.unroll" not in str(module)
    return run(body, arrays, block=len(arrays["out"]), passes=[UnrollLoops()]).out


@pytest.mark.parametrize("factor", [2, 3, 8])
@pytest.mark.parametrize("unsigned", ["", "unsigned"])
def test_run_time_trip_counts(factor, unsigned):
    random = np.random.default_rng(factor)
    bounds = random.integers([0, 0, 1], [20, 60, 6], (64, 3))
    # Bounds whose distance overflows, and which lie on both sides of the sign's boundary.
    bounds[0] = [0, 2**32 - 2**28, 2**28] if unsigned else [-(2**31), 2**31 - 2**28, 2**28]
    bounds[1:, :2] += 2**31 - 30 if unsigned else -30
    body = f"""%from = memref.load %bounds[%t, %c0] : $bounds
        %to = memref.load %bounds[%t, %c1] : $bounds
        %step = memref.load %bounds[%t, %c2] : $bounds
        %result = scf.for {unsigned} %i = %from to %to step %step
            iter_args(%h = %i1) -> (i32) : i32 {{
          {MIX}
          scf.yield %mixed : i32
        }} {{musa.unroll = {factor}}}
        memref.store %result, %out[%t] : $out"""
    arrays = {"bounds": bounds.astype(np.int32), "out": zeros(64, dtype=np.uint32)}
    assert_array_equal(unrolled(body, arrays), [mixed(range(*row)) for row in bounds.tolist()])


@pytest.mark.parametrize("hint", ["", " = 2", " = 4", " = 100"])
@pytest.mark.parametrize("stop", [0, 4, 19])
def test_nested_constant_trip_counts(hint, stop):
    body = f"""%result = scf.for %j = %i0 to %i3 step %i1 iter_args(%g = %i1) -> (i32) : i32 {{
          %inner = scf.for %i = %i2 to %i{stop} step %i3 iter_args(%h = %g) -> (i32) : i32 {{
            {MIX}
            simt.barrier
            scf.yield %mixed : i32
          }} {{musa.unroll{hint}}}
          scf.yield %inner : i32
        }} {{musa.unroll{hint}}}
        memref.store %result, %out[%t] : $out"""
    assert unrolled(body, {"out": zeros(1, dtype=np.uint32)}) == mixed([*range(2, stop, 3)] * 3)


def test_while_loop():
    body = f"""%result:2 = scf.while (%n = %tid, %g = %i1) : (i32, i32) -> (i32, i32) {{
          %more = arith.cmpi sgt, %n, %i0 : i32
          scf.condition(%more) %n, %g : i32, i32
        }} do {{
        ^next(%i: i32, %h: i32):
          {MIX}
          %less = arith.subi %i, %i1 : i32
          scf.yield %less, %mixed : i32, i32
        }} attributes {{musa.unroll = 3}}
        memref.store %result#1, %out[%t] : $out"""
    wanted = [mixed(range(t, 0, -1)) for t in range(10)]
    assert_array_equal(unrolled(body, {"out": zeros(10, dtype=np.uint32)}), wanted)


@pytest.mark.parametrize("passes", [[InlineCalls()], [LowerSimt(), InlineCalls()]], ids=len)
def test_inlining(passes):
    before = """func.func private @larger(%a: i32, %b: i32) -> i32
            attributes {musa.device, musa.inline = "always"} {
          %first = arith.cmpi sgt, %a, %b : i32
          cf.cond_br %first, ^early, ^late
        ^early:
          return %a : i32
        ^late:
          return %b : i32
        }
        func.func private @with_neighbour(%x: i32, %distance: i32) -> i32 attributes {musa.device} {
          %all = arith.constant -1 : i32
          %other = simt.shuffle xor %all, %x, %distance : i32
          %larger = func.call @larger(%x, %other) : (i32, i32) -> i32
          return %larger : i32
        }"""
    body = """%own = memref.load %out[%t] : $out
        %of_four = scf.for %i = %i1 to %i3 step %i1 iter_args(%x = %own) -> (i32) : i32 {
          %next = func.call @with_neighbour(%x, %i) : (i32, i32) -> i32
          scf.yield %next : i32
        }
        %result = func.call @with_neighbour(%of_four, %i4) : (i32, i32) -> i32
        memref.store %result, %out[%t] : $out"""
    x = np.random.default_rng(0).integers(-99, 99, 32, np.int32)
    module = load_module(source(body, {"out": x}, before=before))
    run_passes(module, passes)
    assert "func.call" not in str(module)
    out = run(body, {"out": x}, before=before, passes=passes).out
    assert_array_equal(out, x.reshape(4, 8).max(1).repeat(8))


PARALLEL = """%sum, %most = scf.parallel (%i, %j) = (%c1, %c0) to (%c4, %end) step (%c2, %c1)
        init (%i7, %i0) -> (i32, i32) {
      %v = memref.load %x[%i, %j] : $x
      scf.reduce(%v, %v : i32, i32) {
      ^sum(%a: i32, %b: i32):
        %r = arith.addi %a, %b : i32
        scf.reduce.return %r : i32
      }, {
      ^most(%a: i32, %b: i32):
        %r = arith.maxsi %a, %b : i32
        scf.reduce.return %r : i32
      }
    }"""
GRID = np.random.default_rng(0).integers(0, 99, (4, 5), np.int32)


def test_parallel_loops_in_a_kernel():
    body = f"""%end = arith.addi %t, %c0 : index
        {PARALLEL}
        memref.store %sum, %out[%t, %c0] : $out
        memref.store %most, %out[%t, %c1] : $out"""
    out = run(body, {"x": GRID, "out": zeros(6, 2)}, block=6).out
    parts = [GRID[1::2, :end] for end in range(6)]
    assert_array_equal(out, [[7 + part.sum(), part.max(initial=0)] for part in parts])


def test_nested_parallel_loops_on_the_host():
    body = with_constants(f"""scf.parallel (%end) = (%c0) to (%c5) step (%c1) {{
          {PARALLEL}
          memref.store %sum, %x[%c0, %end] : $x
        }}""")
    text = f"func.func @main(%x: $x) -> $x {{ {body} \n return %x : $x }}"
    out = musair.compile(text.replace("$x", "memref<4x5xi32>"))(GRID)
    assert_array_equal(out[0], [7 + GRID[1::2, :end].sum() for end in range(5)])


def test_a_loop_with_no_step_is_a_fault_after_unrolling_too():
    body = """scf.for %i = %i5 to %i5 step %i0 : i32 {
          memref.store %i, %out[%c0] : $out
        } {musa.unroll = 2}"""
    with pytest.raises(musair.Fault, match="the step of a loop must be positive"):
        run(body, {"out": zeros(1)}, passes=[UnrollLoops()])
