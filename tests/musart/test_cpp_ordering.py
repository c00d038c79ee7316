"""Programs with many right and wrong kernels: just the lines that are marked get a report."""

import re

import pytest

from support.cpp import build, run
from support.paths import DATA

MARK = re.compile(r"  // ([a-z-]+)( where a warp has 32 lanes)?$")
REPORT = re.compile(r"\.mu:(\d+):\d+: (?:error|warning): .* \[([a-z-]+)\]$", re.MULTILINE)
# It compiles each kernel, so it runs only those that take a path of their own through it.
ON_THE_NATIVE_ENGINE = {
    "orders": "release_store two_fences says_if_cooperative cooperatively grid_barrier",
    "thread_copies": "zero_filled bounded past_the_source not_aligned too_many_zeros to_global",
}


def check(program, source, kernels=None, *, options="", warp_size=32):
    done = run(program, *filter(None, [kernels]), options=f"--keep-going {options}")
    wanted = {
        (str(number), mark[1])
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if (mark := MARK.search(line)) and (warp_size == 32 or not mark[2])
        if kernels is None or any(f"({name})" in line for name in kernels.split())
    }
    assert set(REPORT.findall(done.stderr)) == wanted, done.stderr
    assert (done.stdout, done.returncode) == ("", 3 if wanted else 0)


@pytest.mark.parametrize("name", ON_THE_NATIVE_ENGINE)
def test_just_the_marked_lines_are_reported(tmp_path, name):
    source, program = DATA / f"cpp/{name}.mu", tmp_path / "program"
    build(source, "--offload-arch=mp_31", "-o", program)
    check(program, source)
    check(program, source, ON_THE_NATIVE_ENGINE[name], options="--engine native")


def test_all_128_lanes_of_a_wide_warp_keep_in_step(tmp_path):
    source, program = DATA / "cpp/orders.mu", tmp_path / "program"
    build(source, "--offload-arch=mp_22", "-o", program)
    kernels = "reduce_in_a_warp reduce_in_two_warps swap_across_warps total_too_early"
    check(program, source, kernels, warp_size=128)
