"""Loops that take their atomics from cell to cell: they need not yield, but may still wait."""

import numpy as np
import pytest

import musair
from musair.interpreter import engine, routine, scheduler
from musair.interpreter.semantics.collisions import apply_in_order, chain_of

from support.kernels import run, zeros

GLOBAL = "!musa.ptr<global>"


def claim(slot, name="table"):
    """Swaps a zero at `slot` for the thread's number plus one, and says in `%won` if it did."""
    return f"""
    %bytes = arith.muli {slot}, %c4 : index
    %cell = musa.ptr_add %{name}_ptr, %bytes : {GLOBAL}, index
    %mark = arith.addi %tid, %i1 : i32
    %old = simt.atomic_cas %cell, %i0, %mark : {GLOBAL}, i32
    %won = arith.cmpi eq, %old, %i0 : i32"""


def probe(slots):
    return f"""
  %first = arith.remui %t, %c{slots} : index
  %slot = scf.while (%at = %first) : (index) -> index {{
    {claim("%at")}
    %lost = arith.cmpi ne, %old, %i0 : i32
    scf.condition(%lost) %at : index
  }} do {{
  ^next(%at: index):
    %after = arith.addi %at, %c1 : index
    %wrapped = arith.remui %after, %c{slots} : index
    scf.yield %wrapped : index
  }}"""


def visit(place):
    return f"""
  %length = memref.load %lengths[%t] : $lengths
  %count = arith.index_cast %length : i32 to index
  scf.for %k = %c0 to %count step %c1 {{
    %next = memref.load %lists[%t, %k] : $lists
    %node = arith.index_cast %next : i32 to index
    {claim("%node")}
    scf.if %won {{
      %number = simt.atomic add %queued_ptr, %i1 : {GLOBAL}, i32
      %place = arith.index_cast {place} : i32 to index
      memref.store %next, %queue[%place] : $queue
    }}
  }}"""


def graph(threads=128, longest=150, nodes=20_000):
    rng = np.random.default_rng(0)
    return {
        "lengths": rng.integers(0, longest, threads, np.int32),
        "lists": rng.integers(0, nodes, (threads, longest), np.int32),
        "table": zeros(nodes),
        "queue": zeros(nodes),
        "queued": zeros(1),
    }


@pytest.fixture(params=[16, 1 << 15], autouse=True)
def batch_lanes(request, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_LANES", request.param)


def test_lists_are_visited_with_few_yields(monkeypatch):
    resume, rounds = scheduler.Scheduler._resume, []
    monkeypatch.setattr(scheduler.Scheduler, "_resume", lambda *a: rounds.append(resume(*a)))
    arrays = graph()
    found = run(visit("%number"), arrays, grid=4)
    listed = np.unique(arrays["lists"][np.arange(150) < arrays["lengths"][:, None]])
    assert np.array_equal(np.sort(found.queue[: found.queued[0]]), listed)
    assert np.array_equal(np.flatnonzero(found.table), listed)
    assert (arrays["lists"][found.table[listed] - 1] == listed[:, None]).any(axis=1).all()
    assert 2 <= len(rounds) < 40


def test_a_race_in_a_detour_reads_as_it_does_when_lanes_part(monkeypatch):
    def message():
        with pytest.raises(musair.Fault, match=r"(?s)\[race\].*in iteration") as caught:
            run(visit("%length"), graph(), grid=4)
        return str(caught.value)

    quick = message()
    monkeypatch.setattr(routine, "detour_at", lambda _: None)
    assert message() == quick


@pytest.mark.both_engines
def test_probing_a_full_table_is_a_deadlock():
    assert sorted(run(probe(64), {"table": zeros(64)}, grid=2).table) == list(range(1, 65))
    with pytest.raises(musair.Fault, match=r"(?s)\[deadlock\].*iterations change nothing"):
        run(probe(63), {"table": zeros(63)}, grid=2)


def test_two_loops_that_probe_a_full_table_are_a_deadlock():
    body = f"""
  %is_early = arith.cmpi ult, %tid, %i64 : i32
  scf.if %is_early {{ {probe(3)} }} else {{ {probe(2)} }}"""
    with pytest.raises(musair.Fault, match=r"\[deadlock\]"):
        run(body, {"table": zeros(3)}, block=96)


@pytest.mark.both_engines
def test_warps_may_wait_for_any_lock_of_a_pool():
    body = f"""{probe(3)}
  %held = arith.muli %slot, %c4 : index
  %lock = musa.ptr_add %table_ptr, %held : {GLOBAL}, index
  %users = simt.atomic add %count_ptr, %i1 : {GLOBAL}, i32
  %owner = simt.atomic exch %lock, %i0 : {GLOBAL}, i32"""
    found = run(body, {"table": zeros(3), "count": zeros(1)}, grid=40, block=1)
    assert (found.count[0], found.table.any()) == (40, False)


@pytest.mark.parametrize("dtype", [np.int32, np.uint64, np.float32])
@pytest.mark.parametrize("spread", [1, 30, 400, 1000])
def test_marking_cells_keeps_the_order_of_lanes(dtype, spread):
    rng = np.random.default_rng(spread)
    memory, values = ((rng.random(n) * 1000).astype(dtype) for n in (1000, 300))
    cells, expected, olds = rng.integers(0, spread, 300), memory.copy(), []
    for cell, value in zip(cells, values, strict=True):
        olds.append(expected[cell])
        expected[cell] += value
    old, count = apply_in_order(memory, cells, [values], np.add, chain_of(np.add), may_mark=True)
    assert (old.tolist(), memory.tolist()) == (olds, expected.tolist())
    assert count == len(set(cells))
