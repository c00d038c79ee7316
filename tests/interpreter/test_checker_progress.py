"""A report on a loop says in which iteration each access was, and after which barriers."""

import re

import pytest

import musair
from musair.interpreter import engine
from musair.interpreter.checker import journal

from support.kernels import run, zeros

pytestmark = pytest.mark.both_engines

ROW = "memref<64xi32, 3>"


def progress(body, **launch):
    """The notes on how far the two parties had got, in short."""
    with pytest.raises(musair.Fault) as caught:
        run(body, {"out": zeros(4096)}, **launch)
    notes = "\n".join(note.message for note in caught.value.notes)
    found = r"iteration \d+|after \d+ block|phase \d+ of async barrier \d+|too long ago"
    return re.findall(found, notes)


def clash(early, late, laps=40):
    """Thread t runs an inner loop of t % 7 + 2 iterations, in an outer loop with a barrier.

    Only two stores reach `out[0]`. `early` and `late` are their thread and iterations.
    """
    first, second = (1000 * (100 * t + j) + i for t, i, j in (early, late))
    return f"""
  %rest = arith.remui %t, %c7 : index
  %trips = arith.addi %rest, %c2 : index
  %hundreds = arith.muli %t, %c100 : index
  %own = arith.addi %t, %c1 : index
  scf.for %i = %c0 to %c{laps} step %c1 {{
    scf.for %j = %c0 to %trips step %c1 {{
      %0 = arith.addi %hundreds, %j : index
      %1 = arith.muli %0, %c1000 : index
      %key = arith.addi %1, %i : index
      %2 = arith.cmpi eq, %key, %c{first} : index
      %3 = arith.cmpi eq, %key, %c{second} : index
      %4 = arith.ori %2, %3 : i1
      %at = arith.select %4, %c0, %own : index
      memref.store %tid, %out[%at] : $out
    }}
    simt.barrier
  }}"""


@pytest.mark.parametrize("batch_lanes", [64, 1 << 15])
def test_nested_loops_of_two_blocks(batch_lanes, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_LANES", batch_lanes)
    assert progress(clash((12, 3, 5), (69, 31, 7)), grid=2, block=64) == [
        *("iteration 7", "iteration 31", "after 31 block"),
        *("iteration 5", "iteration 3", "after 3 block"),
    ]


def test_old_iterations_are_summed_up_or_forgotten(monkeypatch):
    monkeypatch.setattr(journal, "_MOST_BYTES", 4000)
    late = ["iteration 7", "iteration 38", "after 38 block"]
    found = progress(clash((12, 37, 5), (69, 38, 7)), grid=2, block=64)
    assert found == [*late, "iteration 5", "iteration 37", "after 37 block"]
    assert progress(clash((12, 3, 5), (69, 38, 7)), grid=2, block=64) == [*late, "too long ago"]


def test_a_copy_is_in_the_iteration_of_its_start():
    body = f"""
  %row = simt.shared : {ROW}
  scf.for %i = %c0 to %c4 step %c1 {{
    %cell = musa.pointer_of %row[%i] : {ROW} -> !musa.ptr<shared>
    %is_first = arith.cmpi eq, %t, %c0 : index
    scf.if %is_first {{
      simt.copy_async %cell, %out_ptr bytes 4
      simt.copy_commit
      simt.copy_wait pending 1
    }}
  }}
  simt.copy_wait
  %x = memref.load %row[%c2] : {ROW}"""
    assert progress(body, block=2) == ["after 0 block", "iteration 2", "after 0 block"]


def test_the_phases_of_an_async_barrier():
    """One warp fetches and one reads, which in its third iteration lets go of the tile too soon."""
    body = f"""
  %row = simt.shared align 256 : {ROW}
  %tile = musa.pointer_of %row : {ROW} -> !musa.ptr<shared>
  %fetches = arith.cmpi eq, %t, %c37 : index
  %reads = arith.cmpi eq, %t, %c3 : index
  scf.if %fetches {{
    tme.barrier_init %i1 warps %i1
    tme.barrier_init %i2 warps %i1
  }}
  simt.barrier
  scf.if %fetches {{
    scf.for %i = %i0 to %i4 step %i1 : i32 {{
      tme.load_bulk %tile, %out_ptr bytes %i256 barrier %i1
      %bit = tme.barrier_arrive %i1
      tme.barrier_wait %i2 phase %bit
    }}
  }}
  scf.if %reads {{
    scf.for %i = %i0 to %i4 step %i1 : i32 {{
      %bit = arith.andi %i, %i1 : i32
      tme.barrier_wait %i1 phase %bit
      %x = memref.load %row[%t] : {ROW}
      %old = tme.barrier_arrive %i2
      %is_third = arith.cmpi eq, %i, %i2 : i32
      scf.if %is_third {{
        %late = memref.load %row[%t] : {ROW}
      }}
    }}
  }}"""
    read = ("iteration 2", "after 1 block", "phase 2 of async barrier 1")
    load = ("iteration 3", "after 1 block", "phase 3 of async barrier 1")
    found = progress(body, block=64)
    assert {tuple(found[:3]), tuple(found[3:])} == {read, load}


def test_a_report_on_no_loop_has_none_of_this():
    assert progress("simt.barrier\nmemref.store %tid, %out[%c0] : $out") == []
