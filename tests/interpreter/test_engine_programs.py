"""Whole programs that use TME and TCE: the examples, and pipelines whose warps drift apart."""

from itertools import permutations

import numpy as np
import pytest

import musair
from musair.diagnostics import Fault
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.table import pass_type
from musair.upstream.printer import print_module

from support.engines import GLOBAL, SHARED, as_bytes, convolve, program
from support.paths import EXAMPLES

pytestmark = pytest.mark.both_engines


def halves(*shape):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float16)


def gemm(m, n, k):
    a, b = halves(m, k), halves(k, n)
    return (a, b), a.astype(float) @ b


def convolution():
    x, w = halves(2, 8, 8, 16), halves(32, 3, 3, 16)
    return (x, w), convolve(x, w, [(1, 1)] * 2, [1, 1])


MATRIX = np.arange(7000, dtype=np.float32).reshape(70, 100)
EXAMPLE_DATA = {
    "tme_copy": ((MATRIX,), MATRIX),
    "ring_gemm": gemm(128, 192, 256),
    "wmma_gemm": gemm(64, 48, 96),
    "im2col_conv": convolution(),
    "direct_conv": convolution(),
}


def after(source, *passes):
    """The IR as text, so that what runs is what was printed."""
    module = load_module(source)
    run_passes(module, [pass_type(name)() for name in passes])
    return print_module(module)


@pytest.mark.parametrize("name", EXAMPLE_DATA)
@pytest.mark.parametrize("passes", [(), ("lower-tme",), ("canonicalize", "cse", "licm")], ids=str)
def test_example(name, passes):
    inputs, expected = EXAMPLE_DATA[name]
    text = after(EXAMPLES / f"{name}.mlir", *passes)
    np.testing.assert_array_equal(musair.compile(text)(*inputs), expected)


@pytest.mark.parametrize("name", ["ring_gemm", "wmma_gemm"])
@pytest.mark.parametrize(
    "order", list(permutations(["lower-tme", "lower-tce", "lower-simt"])), ids=str
)
def test_the_last_three_passes_commute(name, order):
    inputs, expected = EXAMPLE_DATA[name]
    text = after(EXAMPLES / f"{name}.mlir", *order)
    assert not any(f"{dialect}." in text for dialect in ("tme", "tce", "simt", "scf"))
    np.testing.assert_array_equal(musair.compile(text)(*inputs), expected)


@pytest.mark.parametrize(
    ("removed", "waits"),
    [
        (
            "%released = tme.barrier_arrive %empty",
            {
                "tme.barrier_wait %empty": ["threads 128-159", "barrier 4", "4 of its 4"],
                "tme.barrier_wait %full": ["threads 0-127", "barrier 1", "1 of its 1"],
            },
        ),
        (
            "%filled = tme.barrier_arrive %full",
            {
                "tme.barrier_wait %empty": ["threads 128-159", "barrier 4"],
                "tme.barrier_wait %full": ["threads 0-127", "barrier 1"],
            },
        ),
    ],
)
def test_a_ring_without_an_arrival_says_who_waits_for_what(removed, waits):
    text = (EXAMPLES / "ring_gemm.mlir").read_text()
    assert removed in text
    text = text.replace(removed, "")
    with pytest.raises(Fault) as fault:
        musair.compile(text)(*EXAMPLE_DATA["ring_gemm"][0])
    assert fault.value.kind == "deadlock"
    notes = {text.split("\n")[n.position.line - 1].strip(): n.message for n in fault.value.notes}
    for wait, phrases in waits.items():
        (message,) = (message for line, message in notes.items() if line.startswith(wait))
        assert all(phrase in message for phrase in phrases), message


def arrivals(skips, leaves, leave):
    """A warp goes round a loop six times, unless its lanes skip the arrival or leave early.

    Nobody waits, so the arrivals can be counted afterwards: by how many more end the phase.
    """
    function = f"""
      func.func private @work(%lane: i32) attributes {{musa.device}} {{
        %c0 = arith.constant 0 : i32
        %c1 = arith.constant 1 : i32
        %c2 = arith.constant 2 : i32
        %c4 = arith.constant 4 : i32
        %c6 = arith.constant 6 : i32
        cf.br ^head(%c0 : i32)
      ^head(%i: i32):
        %more = arith.cmpi slt, %i, %c6 : i32
        %next = arith.addi %i, %c1 : i32
        cf.cond_br %more, ^body, ^done
      ^body:
        %mixed = arith.addi %lane, %i : i32
        %parity = arith.andi %mixed, %c1 : i32
        %limit = arith.remui %lane, %c4 : i32
        %skips = arith.cmpi {skips} : i32
        cf.cond_br %skips, ^continue, ^test
      ^continue:
        cf.br ^head(%next : i32)
      ^test:
        %leaves = arith.cmpi {leaves} : i32
        cf.cond_br %leaves, ^leave, ^arrive
      ^leave:
        {leave}
      ^arrive:
        %phase = tme.barrier_arrive %c1
        cf.br ^head(%next : i32)
      ^done:
        %last = tme.barrier_arrive %c1
        return
      }}"""
    body = f"""
        tme.barrier_init %c1 warps %c20
        simt.barrier
        func.call @work(%thread) : (i32) -> ()
        simt.barrier
        %more = scf.while (%count = %c0) : (i32) -> i32 {{
          %phase = tme.barrier_arrive %c1
          %is_first = arith.cmpi eq, %phase, %c0 : i32
          scf.condition(%is_first) %count : i32
        }} do {{
        ^again(%count: i32):
          %next = arith.addi %count, %c1 : i32
          scf.yield %next : i32
        }}
        %made = arith.subi %c20, %more : i32
        simt.store %made, %out : i32, {GLOBAL}"""
    return program(body, {}, {"out": 4}, rest=function)


NEVER = "slt, %i, %c0"


@pytest.mark.parametrize("passes", [(), ("canonicalize",), ("lower-simt", "canonicalize")], ids=str)
@pytest.mark.parametrize(
    ("skips", "leaves", "leave", "count"),
    [
        # Half the lanes continue, and the rest arrive for the warp: six times, and once at the end.
        ("eq, %parity, %c0", NEVER, "return", 7),
        # All the lanes continue in the first two rounds.
        ("slt, %i, %c2", NEVER, "return", 5),
        # Lanes break after 0 to 3 rounds, and meet again for the last arrival.
        (NEVER, "sge, %i, %limit", "cf.br ^done", 4),
        # Lanes return after 0 to 3 rounds, so none reaches the last arrival.
        (NEVER, "sge, %i, %limit", "return", 3),
        # Lanes 0 and 1 return at once, and the others skip every other round.
        ("eq, %parity, %c0", "slt, %lane, %c2", "return", 7),
    ],
)
def test_a_warp_arrives_once_whichever_lanes_get_there(skips, leaves, leave, count, passes):
    text = after(arrivals(skips, leaves, leave), *passes)
    assert musair.compile(text)().view(np.int32).tolist() == [count]


def drifting_case():
    """In each block, two squads multiply a run of tiles whose length depends on the block.

    Squad 0 must finish its first three rounds before squad 1 starts, and from then on the two keep
    three rounds apart in the same loop.
    """
    a, b = halves(8, 32, 16), halves(32, 16)
    trips = [4, 8, 5]
    products = a.astype(float) @ b.T
    weights = np.arange(1, 9)[:, None, None]
    expected = [[(products * weights**squad)[:n].sum(0) for squad in (0, 1)] for n in trips]
    acc = "!tce.acc<sqmma, 32x32x16, f32>"
    left, right = (f"!tce.desc<sqmma, {role}, f16>" for role in "ab")
    body = f"""
        %block = simt.block_id x : i32
        %spread = arith.muli %block, %c4 : i32
        %extra = arith.remui %spread, %c7 : i32
        %trips = arith.addi %extra, %c4 : i32
        %squad = arith.divui %thread, %c128 : i32
        %is_late = arith.cmpi eq, %squad, %c1 : i32
        %is_first = arith.cmpi ult, %thread, %c32 : i32
        scf.if %is_first {{
          tme.barrier_init %c1 warps %c1
          tme.barrier_init %c2 warps %c8
        }}
        simt.barrier
        scf.if %is_first {{
          tme.load_bulk %a_tiles, %a bytes %c8192 barrier %c1 swizzle [16, 256, 256]
          tme.load_bulk %b_tile, %b bytes %c1024 barrier %c1 swizzle [16, 256, 256]
          %phase = tme.barrier_arrive %c1
        }}
        tme.barrier_wait %c1 phase %c0
        %acc = tce.accumulator : {acc}
        %y = tce.sqmma.desc %b_tile stride %c32 granularity %c16 : {right}
        %zeros = arith.constant dense<0.0> : vector<8xf32>
        %no = arith.constant false
        %sum = scf.for %i = %c0 to %trips step %c1 iter_args(%partial = %zeros)
            -> (vector<8xf32>) : i32 {{
          %is_ahead = arith.cmpi sge, %i, %c3 : i32
          %ahead = arith.addi %i, %c3 : i32
          %is_behind = arith.cmpi slt, %ahead, %trips : i32
          %meets = arith.select %is_late, %is_behind, %is_ahead : i1
          scf.if %meets {{
            %phase = tme.barrier_arrive %c2
            tme.barrier_wait %c2 phase %phase
          }}
          %offset = arith.muli %i, %c1024 : i32
          %a_tile = musa.ptr_add %a_tiles, %offset : {SHARED}, i32
          %x = tce.sqmma.desc %a_tile stride %c32 granularity %c16 : {left}
          tce.sqmma.mma %acc, %x, %y order row, col accumulate %no : {acc}, {left}, {right}
          tce.wait
          %product = tce.read %acc : {acc} -> vector<8xf32>
          %round = arith.addi %i, %c1 : i32
          %whole = arith.select %is_late, %round, %c1 : i32
          %weight = arith.sitofp %whole : i32 to f32
          %weights = vector.broadcast %weight : f32 to vector<8xf32>
          %next = vector.fma %product, %weights, %partial : vector<8xf32>
          scf.yield %next : vector<8xf32>
        }}
        tce.write %acc, %sum : {acc}, vector<8xf32>
        %pair = arith.muli %block, %c2 : i32
        %slot = arith.addi %pair, %squad : i32
        %offset = arith.muli %slot, %c4096 : i32
        %d = musa.ptr_add %out, %offset : {GLOBAL}, i32
        tce.store %acc, %d ldm %c32 order row : {acc}, {GLOBAL}"""
    expected = np.array(expected, np.float32)
    text = program(
        body,
        {"a": a.nbytes, "b": b.nbytes},
        {"out": expected.nbytes},
        grid=3,
        block=256,
        shared={"a_tiles": 8192, "b_tile": 1024},
    )
    return text, [as_bytes(a), as_bytes(b)], as_bytes(expected)


@pytest.mark.parametrize("check", [True, False])
def test_squads_three_rounds_apart_in_blocks_of_different_lengths(check):
    text, inputs, expected = drifting_case()
    found = musair.compile(text, check=check)(*inputs)
    np.testing.assert_array_equal(found.view(np.float32), expected.view(np.float32))
