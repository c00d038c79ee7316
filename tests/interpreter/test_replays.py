"""A launch that is replayed gives what the usual way gives, and hides no fault."""

import gc
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from musair.diagnostics import Fault
from musair.driver.device import Device
from musair.interpreter import replays
from musair.interpreter.replays.replay import Replay
from musair.runtime.options import RunOptions

from support import random_kernels
from support.kernels import source
from support.sampling import sampled

THREADS, LAUNCHES = 32, 3 * replays.PATIENCE
ONES = np.ones(THREADS, np.int32)
LOAD = "%x = memref.load %a[%t] : $a\n"


@pytest.fixture
def replayed(monkeypatch):
    """Whether each replay that was tried did the launch."""
    outcomes, run = [], Replay.run
    monkeypatch.setattr(Replay, "run", lambda *given: outcomes.append(run(*given)) or outcomes[-1])
    return outcomes


class Loop:
    """A kernel on the buffers `a` and `b`, which has been launched often enough to be replayed."""

    def __init__(self, body, **options):
        self.device = device = Device(options=RunOptions(**options))
        text = source(body, {"a": ONES, "b": ONES})
        self._kernel = device.load(text).kernel("kernel")
        self.a, self.b = device.upload(ONES, "a"), device.upload(ONES, "b")
        for _ in range(LAUNCHES):
            self.launch()

    def launch(self, a=None, stream=None):
        if a is not None:
            self.device.copy(self.a, np.asarray(a, np.int32))
        self.device.launch_kernel(self._kernel, 1, THREADS, [self.a, self.b], stream=stream)


class Steady(random_kernels.Kernel):
    """No address or branch of it depends on data."""

    def condition(self):
        limit = self.number(self.random.choice((1, 3, 8, 20, 32, 60)))
        return self.op(f"arith.cmpi ult, {self.regular()}, {limit} : i32")

    def load(self):
        place = self.index(self.binary("remui", self.regular(), random_kernels.INPUTS))
        name, type = self.random.choice((("numbers", "i32"), ("reals", "f32")))
        self.op(f"memref.load %{name}[{place}] : ${name}", type)

    def local(self):
        first, second = (self.index(self.binary("andi", self.regular(), 7)) for _ in range(2))
        self.lines.append(f"memref.store {self.value('i32')}, %own[{first}] : {self.own}")
        self.op(f"memref.load %own[{second}] : {self.own}", "i32")

    def exchange(self):
        other = self.index(self.binary("remui", self.regular(), self.threads))
        self.lines += [f"memref.store {self.value('i32')}, %common[%me] : {self.common}"]
        self.lines += ["simt.barrier"]
        self.op(f"memref.load %common[{other}] : {self.common}", "i32")
        self.lines += ["simt.barrier"]

    atomic = vote = load


@pytest.mark.parametrize("seed", sampled(range(60), range(3)))
def test_random_kernels_give_the_same(seed, monkeypatch, replayed):
    monkeypatch.setattr(random_kernels, "Kernel", Steady)
    monkeypatch.setattr(replays, "_MOST_WEIGHT", 1 << 24)
    text, arrays = random_kernels.random_program(seed)
    block, results = random_kernels.BLOCKS[seed % len(random_kernels.BLOCKS)], []
    kernel = Device().load(text).kernel("kernel")
    for patience in (1, 100):
        monkeypatch.setattr(replays, "PATIENCE", patience)
        device, random = Device(), np.random.default_rng(seed)
        buffers = [device.upload(array) for array in arrays]
        for _ in range(3):
            for buffer, array in zip(buffers[:2], arrays, strict=False):
                device.copy(buffer, random.permutation(array))
            device.launch_kernel(kernel, random_kernels.GRID, block, buffers)
            results.append(device.download(buffers[-1]))
    assert replayed == [True, True]
    assert_array_equal(results[:3], results[3:])


def test_an_argument_that_steers_nothing_may_vary(replayed):
    device = Device()
    kernel = device.load("""
simt.kernel @add(%cells: memref<32xf32, 1>, %count: index, %step: f32) {
  %t = simt.thread_id x : index
  %is_inside = arith.cmpi ult, %t, %count : index
  scf.if %is_inside {
    %old = memref.load %cells[%t] : memref<32xf32, 1>
    %new = arith.addf %old, %step : f32
    memref.store %new, %cells[%t] : memref<32xf32, 1>
  }
  simt.return
}""").kernel("add")
    cells, wanted = device.upload(np.zeros(32, np.float32)), np.zeros(32, np.float32)
    for step in range(100):
        device.launch_kernel(kernel, 1, 32, [cells, count := 10 + step % 2, float(step)])
        wanted[:count] += step
    assert_array_equal(device.download(cells), wanted)
    assert sum(replayed) > 50
    with pytest.raises(Fault, match="out-of-bounds"):
        device.launch_kernel(kernel, 1, 33, [cells, 33, 0.0])


COUNT_THEN_DIVIDE = f"""{LOAD}
  %old = memref.load %b[%t] : $b
  %new = arith.addi %old, %i1 : i32
  memref.store %new, %b[%t] : $b
  %unused = arith.divsi %i1, %x : i32
  memref.store %unused, %a[%t] : $a"""


def test_a_fault_in_the_data_is_found_and_no_store_is_made_twice(replayed):
    loop = Loop(COUNT_THEN_DIVIDE)
    with pytest.raises(Fault, match=r"(?s)division by zero.*thread \(5, 0, 0\)"):
        loop.launch(np.arange(THREADS) - 5)
    assert replayed[-2:] == [True, False]
    assert_array_equal(loop.device.download(loop.b), ONES + LAUNCHES + 1)


def test_a_warning_about_the_data_is_given(replayed):
    loop = Loop(f"{LOAD} %y = arith.addi %x, %x overflow<nsw> : i32\n memref.store %y, %b[%t] : $b")
    with pytest.warns(Warning, match="signed overflow"):
        loop.launch(ONES << 30)
    assert replayed[-2:] == [True, False]


def test_memory_that_has_become_undefined_or_is_gone(replayed):
    loop = Loop(COUNT_THEN_DIVIDE)
    loop.device.copy(loop.a, loop.device.allocate(THREADS, np.int32))
    with pytest.raises(Fault, match="uninitialized"):
        loop.launch()
    loop = Loop(COUNT_THEN_DIVIDE)
    loop.device.release(loop.b)
    with pytest.raises(Fault, match="use-after-free"):
        loop.launch()
    assert replayed.count(False) == 2


@pytest.mark.parametrize(
    ("body", "last"),
    [
        (f"{LOAD} memref.store %x, %b[%c0] : $b", []),
        (
            f"{LOAD} %one = arith.muli %x, %tid : i32\n"
            "%at = arith.index_cast %one : i32 to index\n memref.store %tid, %b[%at] : $b",
            [True, False],
        ),
        (
            f"{LOAD} %is_odd = arith.cmpi ne, %x, %i1 : i32\n"
            "scf.if %is_odd {\n memref.store %tid, %b[%c0] : $b\n}",
            [True, False],
        ),
    ],
    ids=["one value", "address", "branch"],
)
def test_a_race_that_only_some_data_brings(body, last, replayed):
    loop = Loop(body)
    with pytest.raises(Fault, match=r"\[race\]"):
        loop.launch(np.arange(THREADS) % 2)
    assert replayed[-2:] == last


def test_a_table_of_indices_may_change(replayed):
    loop = Loop(f"""{LOAD}
  %at = arith.index_cast %x : i32 to index
  %y = memref.load %a[%at] : $a
  %old = memref.load %b[%t] : $b
  %new = arith.addi %old, %y : i32
  memref.store %new, %b[%t] : $b""")
    wanted, random = ONES + LAUNCHES, np.random.default_rng(0)
    for _ in range(2):
        table = random.permutation(THREADS)
        for _ in range(2 * LAUNCHES):
            loop.launch(table)
            wanted += table[table]
    assert_array_equal(loop.device.download(loop.b), wanted)
    assert replayed[-1] and not all(replayed)


@pytest.mark.parametrize("is_replay_first", [True, False])
def test_streams_still_race_with_it(is_replay_first, replayed):
    loop = Loop(f"{LOAD} memref.store %x, %b[%t] : $b")
    device = loop.device
    one, other = (device.create_stream(blocking=False) for _ in range(2))
    device.synchronize_device()
    works = [
        lambda: loop.launch(stream=one),
        lambda: device.memset(loop.b.address + 8, b"\7", 4, stream=other),
    ]
    first, second = works if is_replay_first else reversed(works)
    first()
    with pytest.raises(Fault, match=r"thread \(2, 0, 0\) of block \(0, 0, 0\)") as caught:
        second()
    assert "[race]" in str(caught.value)
    assert replayed[-1] == is_replay_first


def chain(type, length):
    lines = (f"%v{n + 1} = arith.addi %v{n}, %v0 : {type}" for n in range(length))
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("body", "factors"),
    [
        (
            "%is_first = arith.cmpi eq, %t, %c0 : index\n scf.if %is_first {\n"
            f"%v0 = memref.load %a[%t] : $a\n{chain('i32', 1500)}\n"
            "memref.store %v1500, %b[%t] : $b\n}",
            (1501, 1),
        ),
        (
            f"{LOAD} %v0 = vector.broadcast %x : i32 to vector<64xi32>\n"
            f"{chain('vector<64xi32>', 40)}\n"
            "%y = vector.reduction <add>, %v40 : vector<64xi32> into i32\n"
            "memref.store %y, %b[%t] : $b",
            (41 * 64, 41 * 64),
        ),
    ],
    ids=["one thread of many", "wide vectors"],
)
def test_memory_stays_small(body, factors, monkeypatch):
    monkeypatch.setattr(replays, "PATIENCE", 1)
    device, ones = Device(), np.ones(4096, np.int32)
    kernel = device.load(source(body, {"a": ones, "b": ones})).kernel("kernel")
    buffers = [device.upload(ones) for _ in range(2)]
    tracemalloc.start()
    try:
        for _ in range(2):
            device.launch_kernel(kernel, 4, 1024, buffers)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(device.download(buffers[1])[:2], factors)
    assert peak < 20 << 20


def test_replays_that_do_nothing_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(replays, "PATIENCE", 1)
    monkeypatch.setattr(replays, "_MOST_WEIGHT", 1 << 13)
    device = Device()
    kernel = device.load("simt.kernel @idle() {\n simt.return\n}").kernel("idle")
    gc.collect()
    before = sum(type(each) is Replay for each in gc.get_objects())
    for blocks in range(1, 100):
        device.launch_kernel(kernel, blocks, 1, [])
    assert 0 < sum(type(each) is Replay for each in gc.get_objects()) - before < 20
