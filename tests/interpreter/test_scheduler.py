"""Waiting between warps and blocks ends, in a result or in a deadlock, at any batch size."""

import numpy as np
import pytest

import musair
from musair.interpreter import engine
from musair.runtime.device import Runtime

from support.kernels import run, zeros

pytestmark = pytest.mark.both_engines

GLOBAL = "!musa.ptr<global>"


@pytest.fixture(params=[1, 96, 1 << 15], autouse=True)
def batch_lanes(request, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_LANES", request.param)
    monkeypatch.setattr(Runtime, "resident_blocks", 5)


def counting_spin(load, wanted):
    """The count of tries changes in every iteration, but has no say in the loop."""
    return f"""
  %tries = scf.while (%n = %i0) : (i32) -> i32 {{
    %seen = {load}
    %again = arith.cmpi ne, %seen, {wanted} : i32
    scf.condition(%again) %n : i32
  }} do {{
  ^next(%n: i32):
    %more = arith.addi %n, %i1 : i32
    scf.yield %more : i32
  }}"""


POLL = f"simt.load volatile %flag_ptr : {GLOBAL} -> i32"


def grid_barrier(blocks):
    body = f"""
  %old = simt.atomic add %flag_ptr, %i1 : {GLOBAL}, i32
  {counting_spin(POLL, f"%i{32 * blocks}")}"""
    return run(body, {"flag": zeros(1)}, grid=blocks).flag[0]


def test_all_resident_blocks_can_wait_for_one_another():
    assert grid_barrier(5) == 5 * 32


def test_one_block_more_is_a_deadlock():
    with pytest.raises(musair.Fault, match=r"(?s)\[deadlock\].*1 blocks have not started"):
        grid_barrier(6)


def test_a_chain_of_blocks_may_be_longer_than_the_resident_limit():
    body = f"""
  {counting_spin(POLL, "%block_x")}
  %is_first = arith.cmpi eq, %lane_x, %i0 : i32
  scf.if %is_first {{
    %old = simt.atomic add %flag_ptr, %i1 : {GLOBAL}, i32
  }}"""
    assert run(body, {"flag": zeros(1)}, grid=12).flag[0] == 12


def test_a_poll_that_gives_up_is_no_deadlock():
    body = f"""
  %tries = scf.while (%n = %i0) : (i32) -> i32 {{
    %seen = {POLL}
    %unset = arith.cmpi eq, %seen, %i0 : i32
    %patient = arith.cmpi ult, %n, %i150 : i32
    %again = arith.andi %unset, %patient : i1
    scf.condition(%again) %n : i32
  }} do {{
  ^next(%n: i32):
    %more = arith.addi %n, %i1 : i32
    scf.yield %more : i32
  }}
  memref.store %tries, %out[%t] : $out"""
    assert (run(body, {"flag": zeros(1), "out": zeros(64)}, grid=2).out == 150).all()


def test_lanes_of_one_warp_cannot_wait_for_one_another():
    body = f"""
  {counting_spin(f"simt.atomic_cas %flag_ptr, %i0, %i1 : {GLOBAL}, i32", "%i0")}
  %old = simt.atomic exch %flag_ptr, %i0 : {GLOBAL}, i32"""
    with pytest.raises(musair.Fault, match=r"(?s)\[deadlock\].*threads 1-31 .*program counter"):
        run(body, {"flag": zeros(1)})


@pytest.mark.parametrize(("block", "kind"), [(32, "deadlock"), (64, "race")])
def test_spinning_on_a_plain_read_ends(block, kind):
    body = f"""
  %waits = arith.cmpi ult, %tid, %i32 : i32
  scf.if %waits {{
    {counting_spin("memref.load %flag[%c0] : $flag", "%i1")}
  }} else {{
    memref.store %i1, %flag[%c0] : $flag
  }}"""
    with pytest.raises(musair.Fault, match=rf"\[{kind}\]"):
        run(body, {"flag": zeros(1)}, block=block)


def test_lanes_that_leave_a_loop_at_different_times_keep_their_values():
    body = """
  %start = arith.addi %tid, %i1 : i32
  %end, %steps = scf.while (%n = %start, %count = %i0) : (i32, i32) -> (i32, i32) {
    %again = arith.cmpi ne, %n, %i1 : i32
    scf.condition(%again) %n, %count : i32, i32
  } do {
  ^next(%n: i32, %count: i32):
    %is_odd = arith.trunci %n : i32 to i1
    %following = scf.if %is_odd -> (i32) {
      %triple = arith.muli %n, %i3 : i32
      %odd = arith.addi %triple, %i1 : i32
      scf.yield %odd : i32
    } else {
      %half = arith.divsi %n, %i2 : i32
      scf.yield %half : i32
    }
    %more = arith.addi %count, %i1 : i32
    scf.yield %following, %more : i32, i32
  }
  memref.store %steps, %out[%t] : $out"""

    def collatz(n):
        return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)

    found = run(body, {"out": zeros(7 * 40)}, grid=7, block=40).out
    np.testing.assert_array_equal(found, [collatz(n + 1) for n in range(7 * 40)])


def test_lanes_may_point_into_different_buffers():
    body = f"""
  %odd = arith.trunci %tid : i32 to i1
  %base = arith.select %odd, %a_ptr, %b_ptr : {GLOBAL}
  %offset = arith.muli %tid, %i4 : i32
  %p = musa.ptr_add %base, %offset : {GLOBAL}, i32
  %x = simt.load %p : {GLOBAL} -> i32
  %y = arith.addi %x, %tid : i32
  simt.store %y, %p : i32, {GLOBAL}"""
    t = np.arange(64, dtype=np.int32)
    found = run(body, {"a": 100 + 0 * t, "b": 200 + 0 * t}, grid=2)
    np.testing.assert_array_equal([found.a, found.b], [100 + t * (t % 2), 200 + t * (1 - t % 2)])
