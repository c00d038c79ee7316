"""`shuffle` changes what depends on the order of blocks, warps and atomics, and nothing else."""

from functools import cache

import numpy as np
import pytest

import musair
from musair.driver.build import import_musa
from musair.driver.device import Device
from musair.driver.engines import make_engine
from musair.interpreter import engine
from musair.runtime.device import Runtime
from musair.runtime.options import RunOptions

from support.faulty import PROGRAMS
from support.paths import DATA, EXAMPLES

pytestmark = [pytest.mark.cpp, pytest.mark.filterwarnings("error")]

SEEDS = range(8)


@cache
def loaded():
    return Device().load(import_musa(DATA / "cpp/schedules.mu")), make_engine("interpreter")


def launches(name, grid, block, seed, count=1):
    code, interpreter = loaded()
    device = Device(options=RunOptions(shuffle=seed, timeout=60), engine=interpreter)
    for _ in range(count):
        x = np.zeros(1024, np.int32)
        device.launch_kernel(code.kernel(name), grid, block, [device.borrow(x)])
        yield tuple(x.tolist())


def result(*launch):
    return next(launches(*launch))


@pytest.mark.parametrize(
    ("name", "grid", "block"),
    [
        ("lanes_queue", 1, 32),
        ("last_block", 2, 32),
        ("last_branch", 1, 64),
        ("count_too_early", 1, 128),
        ("count_too_early", 4, 1),
    ],
)
def test_a_result_that_depends_on_the_order_varies_with_the_seed(name, grid, block):
    results = [result(name, grid, block, seed) for seed in range(16)]
    assert len(set(results)) > 1
    assert results == [result(name, grid, block, seed) for seed in range(16)]


def test_without_a_seed_lanes_go_in_order():
    assert result("lanes_queue", 1, 32, None)[:33] == (32, *range(32))


def test_each_launch_has_its_own_order():
    queues = list(launches("lanes_queue", 1, 32, 0, count=3))
    assert len(set(queues)) == 3
    assert all(sorted(queue[1:33]) == list(range(32)) for queue in queues)


@pytest.mark.parametrize("lanes", [4, 1 << 15])
def test_a_block_from_any_part_of_the_grid_may_come_last(lanes, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_LANES", lanes)
    assert {result("last_block", 32, 1, seed)[0] // 8 for seed in range(32)} == {0, 1, 2, 3}


@pytest.mark.parametrize("seed", SEEDS)
def test_blocks_that_wait_for_resident_ones_do_not_deadlock(seed, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_LANES", 3)
    monkeypatch.setattr(Runtime, "resident_blocks", 8)
    assert result("look_back", 40, 1, seed)[1:80:2] == tuple(np.cumsum(range(40)))
    assert result("look_ahead", 40, 1, seed)[:40] == (1,) * 40


@pytest.mark.parametrize("seed", SEEDS)
def test_correct_kernels_stay_right_and_silent(seed):
    assert result("locked_count", 3, 96, seed)[1] == 9
    assert result("last_one_sums", 2, 40, seed)[1] == 80
    assert result("block_sums", 5, 128, seed)[0] == 5 * sum(range(128))
    assert result("in_step", 1, 128, seed)[1:129] == (-1,) * 128


@pytest.mark.parametrize("seed", range(3))
def test_a_deadlock_is_still_found(seed):
    with pytest.raises(musair.Fault, match=r"\[deadlock\]"):
        result("never_set", 3, 128, seed)


@pytest.mark.parametrize("kind", ["race", "async-hazard", "barrier-divergence", "layout-mismatch"])
def test_a_fault_is_still_found(kind):
    with pytest.raises(musair.Fault) as raised:
        musair.compile(PROGRAMS[kind], shuffle=1)()
    assert raised.value.kind == kind


def test_copies_and_matrix_instructions_stay_right():
    generator = np.random.default_rng(0)
    a, b = (generator.integers(-4, 5, s).astype(np.float16) for s in ((100, 203), (203, 72)))
    product = musair.compile(EXAMPLES / "tile_gemm.mlir", shuffle=1)(a, b)
    np.testing.assert_array_equal(product, a.astype(np.float32) @ b.astype(np.float32))
