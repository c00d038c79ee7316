"""What an engine keeps from one launch to the next changes no result, and hides no fault."""

import gc
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from musair.diagnostics import Fault, Timeout
from musair.driver.device import Device
from musair.native.workers import Workers
from musair.runtime.options import ENGINES, RunOptions
from musair.support.spares import Spares

from support.terminal import on_terminal

PROGRAM = """
simt.kernel @mark(%out: memref<?xi32, 1>, %value: i32) {
  %x = simt.thread_id x : index
  %y = simt.thread_id y : index
  %width = simt.block_dim x : index
  %height = simt.block_dim y : index
  %block = simt.block_id x : index
  %blocks = simt.grid_dim x : index
  %above = arith.muli %block, %height : index
  %row = arith.addi %above, %y : index
  %start = arith.muli %row, %width : index
  %at = arith.addi %start, %x : index
  %known = arith.addi %blocks, %y : index
  %narrow = arith.index_cast %known : index to i32
  %sum = arith.addi %narrow, %value : i32
  memref.store %sum, %out[%at] : memref<?xi32, 1>
  simt.return
}
simt.kernel @count(%out: memref<1xi64, 1>, %times: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %seed = arith.constant 3 : i64
  %last = scf.for %k = %zero to %times step %one iter_args(%x = %seed) -> i64 {
    %square = arith.muli %x, %x : i64
    %next = arith.addi %square, %seed : i64
    scf.yield %next : i64
  }
  memref.store %last, %out[%zero] : memref<1xi64, 1>
  simt.return
}
"""
CELLS = 512


def loaded(name, **options):
    device = Device(options=RunOptions(**options))
    return device, device.load(PROGRAM).kernel(name)


@pytest.mark.parametrize("engine", ENGINES)
def test_launches_of_changing_shapes_and_arguments(engine):
    device, kernel = loaded("mark", engine=engine)
    random = np.random.default_rng(0)
    for value in range(100):
        blocks, (width, height) = int(random.integers(1, 4)), random.permutation([4, 8]).tolist()
        out, wanted = device.upload(np.zeros(CELLS, np.int32)), np.zeros(CELLS, np.int32)
        device.launch_kernel(kernel, blocks, (width, height), [out, CELLS, value])
        rows = np.tile(np.arange(height).repeat(width), blocks)
        wanted[: len(rows)] = rows + blocks + value
        assert_array_equal(device.download(out), wanted)
        device.release(out)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_later_launch_still_faults(engine):
    device, kernel = loaded("mark", engine=engine)
    large, small = device.allocate(64, np.int32), device.allocate(63, np.int32, "small")
    for _ in range(5):
        device.launch_kernel(kernel, 1, 64, [large, 64, 0])
    with pytest.raises(Fault, match=r"(?s)element 63 .* of 'small'.*thread \(63, 0, 0\)"):
        device.launch_kernel(kernel, 1, 64, [small, 64, 0])


@pytest.fixture
def started(monkeypatch):
    """An entry for each job that a worker is given. Any native launch counts as brief."""
    jobs, start = [], Workers.start
    monkeypatch.setattr(Workers, "start", lambda *given: jobs.append(1) or start(*given))
    monkeypatch.setattr("musair.native.engine._HEAD_START_SECONDS", 100)
    return jobs


def test_brief_native_launches_need_no_worker(started):
    device, kernel = loaded("mark", engine="native")
    out = device.allocate(CELLS, np.int32)
    for _ in range(10):
        device.launch_kernel(kernel, 2, 64, [out, CELLS, 0])
    assert len(started) == 1


@pytest.mark.parametrize(
    ("first", "limit", "jobs"), [(0, 2**31 - 8192, 1), (0, 2**31 - 1, 3), (2**31 - 1, 10, 3)]
)
def test_a_loop_whose_counter_may_wrap_round_is_watched(first, limit, jobs, started):
    """It would never end, and only a worker can be stopped."""
    device = Device(options=RunOptions(engine="native"))
    kernel = device.load(f"""
simt.kernel @stride(%out: memref<i32, 1>, %is_on: i1) {{
  %first = arith.constant {first} : i32
  %step = arith.constant 4096 : i32
  %limit = arith.constant {limit} : i32
  scf.if %is_on {{
    %last = scf.while (%k = %first) : (i32) -> i32 {{
      %next = arith.addi %k, %step : i32
      %is_below = arith.cmpi slt, %next, %limit : i32
      scf.condition(%is_below) %next : i32
    }} do {{
    ^body(%at: i32):
      memref.store %at, %out[] : memref<i32, 1>
      scf.yield %at : i32
    }}
  }}
  simt.return
}}""").kernel("stride")
    out = device.allocate((), np.int32)
    for _ in range(3):
        device.launch_kernel(kernel, 1, 1, [out, False])
    assert len(started) == jobs


@pytest.mark.parametrize("engine", ENGINES)
def test_one_long_block_shows_progress_and_times_out(engine, monkeypatch):
    """It comes after brief launches of the same kernel."""
    device, kernel = loaded("count", engine=engine, shows_progress=True)
    out = device.allocate(1, np.int64)
    for _ in range(3):
        device.launch_kernel(kernel, 1, 1, [out, 1])
    monkeypatch.setattr("musair.support.progress.DELAY_SECONDS", 0.05)
    device.options = RunOptions(engine=engine, shows_progress=True, timeout=0.5)

    def launch(terminal):
        with open(terminal, "w", closefd=False) as errors, monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", errors)
            with pytest.raises(Timeout, match="in kernel 'count'"):
                device.launch_kernel(kernel, 1, 1, [out, 1 << 60])

    *_, last, wiped, rest = on_terminal(launch).split("\r")
    assert last.startswith("count:") and "0/1" in last
    assert not wiped.strip() and not rest


def test_spares_have_one_user_and_are_bounded():
    spares = Spares(2)
    for key in "abc":
        spares.put(Spares, key, key.upper())
    assert [spares.take(Spares, key) for key in "abcc"] == [None, "B", "C", None]


@pytest.mark.parametrize("engine", ENGINES)
def test_code_that_has_been_dropped_is_not_kept(engine):
    device, modules = Device(options=RunOptions(engine=engine)), weakref.WeakSet()
    out = device.allocate(CELLS, np.int32)
    for _ in range(3):
        gc.collect()
        kernel = device.load(PROGRAM).kernel("mark")
        modules.add(kernel.image.module)
        for _ in range(16):
            device.launch_kernel(kernel, 1, 8, [out, CELLS, 0])
        del kernel
    gc.collect()
    assert len(modules) <= 1
