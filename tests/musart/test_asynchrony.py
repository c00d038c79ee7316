"""The host runs beside the device, and its own accesses are checked."""

import re
import shutil

import pytest

from support.cpp import build, marked_lines, run
from support.paths import DATA

pytestmark = pytest.mark.cpp

SOURCE = DATA / "cpp/asynchrony.mu"
FAULTY = re.findall(r'^    {"(\w+)"', SOURCE.read_text().partition("RIGHT =")[0], re.MULTILINE)
NOT_RACES = {
    "never_released": ("error", "deadlock"),
    "overlapping_rows": ("error", "undefined-behavior"),
    "undefined_to_managed": ("warning", "uninitialized"),
    "padding": ("warning", "uninitialized"),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    program = tmp_path_factory.mktemp("asynchrony") / "program"
    build(SOURCE, "-o", program)
    return program


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_right_programs_are_silent(program, engine):
    done = run(program, "right", options=f"--engine {engine}")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.skipif(not shutil.which("addr2line"), reason="needs addr2line")
def test_each_fault_is_reported_at_its_line(program):
    # A deadlock ends the run.
    ways = sorted(FAULTY, key=lambda way: way == "never_released")
    done = run(program, *ways, options="--keep-going")
    found = re.findall(r"asynchrony.mu:(\d+):\d+: (error|warning): .*\[(.*)\]$", done.stderr, re.M)
    lines = {way: str(*marked_lines(SOURCE, way)) for way in ways}
    assert found == [(lines[way], *NOT_RACES.get(way, ("error", "race"))) for way in ways]
    assert done.returncode == 3
    assert "this read is in iteration 5 of this loop" in done.stderr


def test_the_host_stops_a_kernel_that_is_never_idle(program):
    done = run(program, "busy_gate", options="--engine native")
    assert (done.returncode, done.stderr) == (0, "")


def test_optimised_and_plain_host_code_is_checked_unless_it_opts_out(tmp_path):
    source = tmp_path / "sum.c"
    # Only the compiled code shows that there is pinned memory.
    source.write_text("""#include <musa_runtime.h>
#define GPU(name) musa##name
int bcmp(const void* a, const void* b, size_t size) { return a != b; }
int main(void) {
  int *pinned, sum = 0;
  GPU(MallocHost)((void**)&pinned, 400);
  musaMemsetAsync(pinned + 70, 0, 4, 0);
  for (int i = 0; i < 100; ++i) sum += pinned[i];
  return sum;
}""")
    build(source, "-O3", "-flto", "-o", tmp_path / "checked")
    build(source, "-O3", "-fno-sanitize=thread", "-o", tmp_path / "unchecked")
    done = run(tmp_path / "checked")
    assert done.returncode == 3 and "(byte 280)" in done.stderr and "[race]" in done.stderr
    assert run(tmp_path / "unchecked").returncode == 0


@pytest.mark.skipif(not shutil.which("addr2line"), reason="needs addr2line")
@pytest.mark.parametrize("flags", [[], ["-march=native"]])
def test_optimised_c_is_checked_byte_for_byte_at_its_lines(flags, tmp_path):
    source = tmp_path / "strides.c"
    source.write_text("""#include <musa_runtime.h>
double wide[64];
__SIZE_TYPE__ strlen(const char* text) { return *text ? 1 + strlen(text + 1) : 0; }
__attribute__((noinline)) void clear(void* to, int size) { __builtin_memset(to, 0, size); }
int main(int count, char** words) {
  float* pinned;
  int n = 62 + count, sum = 0;
  musaMallocHost((void**)&pinned, 512);
  musaMemset2DAsync(pinned, 8, 0, 4, 32, 0);
  for (int i = 0; i < n; ++i) wide[i] = pinned[2 * i + 1] * 2.5;
  for (int i = 0; i < n; ++i) sum += ((int*)pinned)[2 * i] * ((int*)pinned)[2 * i + 1];
  musaMemsetAsync(pinned, 0, 128, 0);
  for (int i = 0; i < 32; ++i) sum += ((int*)pinned)[i];
  clear(pinned, n), musaMalloc((void**)&pinned, 4);
  return sum;
}""")
    build(source, "-O3", *flags, "-o", tmp_path / "program")
    done = run(tmp_path / "program", options="--keep-going --leak-check")
    found = re.findall(r"strides.c:(\d+):\d+: error: .*\[(.*)\]$", done.stderr, re.M)
    assert found == [("11", "race"), ("13", "race"), ("4", "race"), ("14", "leak")], done.stderr
