"""What host and device code share: types, variables and pointers to functions."""

from pathlib import Path

import pytest

from musair.tools import cc

from support.cpp import build, run

pytestmark = pytest.mark.cpp


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("__global__ void k(Real x) {}", "k.mu:2:1: error: a parameter of 'k'"),
        ("__global__ void k(Derived* p) {}", "k.mu:2:1: error: a parameter of 'k'"),
        ("__constant__ Base table[2];", "k.mu:2:1: error: 'table'"),
        ("__global__ void k(void* p) { *(Real*)p = 1; }", "a cast of a pointer in device code"),
    ],
)
def test_a_shared_long_double_is_refused(line, start, capsys):
    Path("types.h").write_text(
        "typedef long double Real; struct Base { Real x[2]; }; struct Derived : Base { int n; };"
    )
    Path("k.mu").write_text(f'#include "types.h"\n{line}\n')
    assert cc.main(["-c", "k.mu"]) == 1
    assert f"{start} leads to a long double" in capsys.readouterr().err


def test_each_side_may_have_its_own_long_double():
    Path("k.mu").write_text("""
constexpr long double half = 0.5L;
struct Scale {
  static constexpr long double one = 1;
  __device__ long double times(long double x) { return x * factor * one; }
  float factor;
};
__global__ void show(Scale scale) { printf("%g\\n", (double)scale.times(half)); }
int main() { show<<<1, 1>>>({3}), musaDeviceSynchronize(), printf("%Lg\\n", half); }
""")
    build("k.mu")
    assert run("./a.out").stdout == "1.5\n0.5\n"


def test_pointers_call_each_other_in_any_order_and_a_folded_constant_is_named():
    Path("k.mu").write_text("""
struct Step { int (*run)(const Step*, int); };
__device__ int last(const Step*, int x) { return x; }
__device__ int twice(const Step* s, int x) { return 2 * s[1].run(s + 1, x); }
__device__ int more(const Step* s, int x) { return 3 + s[1].run(s + 1, x); }
__device__ Step steps[2][3] = {{twice, more, last}, {more, twice, last}};
const __device__ int five = 5;
__global__ void show() { printf("%d ", steps[threadIdx.x][0].run(steps[threadIdx.x], five)); }
int main(int count, char**) {
  show<<<1, 2>>>(), musaDeviceSynchronize();
  return musaMemcpyFromSymbol(&count, five, sizeof count);
}
""")
    build("k.mu")
    done = run("./a.out")
    assert (sorted(done.stdout.split()), done.returncode) == (["13", "16"], 1)
    assert "k.mu:11:" in done.stderr and "cannot reach 'five'" in done.stderr
