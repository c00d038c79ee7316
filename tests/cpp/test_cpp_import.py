"""What the importer makes of MUSA C++, and what it refuses."""

import re

import pytest

from musair.diagnostics import InputError
from musair.driver.build import import_musa
from musair.driver.source import load_module
from musair.upstream.locations import position_of
from musair.upstream.printer import print_module

from support.paths import DATA

pytestmark = pytest.mark.cpp


@pytest.fixture
def imported(tmp_path):
    def import_text(text, target=None):
        (tmp_path / "k.mu").write_text(text)
        return import_musa(tmp_path / "k.mu", target=target)

    return import_text


def ops_named(module, name):
    return [op for op in module.walk() if op.name == name]


def test_locals_become_values_and_keep_their_names(imported):
    module = imported("""
        struct Range { int low, high; __device__ int width() const { return high - low; } };
        __device__ float twice(float x) { return 2 * x; }
        __global__ void __launch_bounds__(64) scale(float4* __restrict__ data, Range range) {
          __shared__ float tile[4][8];
          float unset;
          float4 v = data[threadIdx.x];
          dim3 size(range.width());
          for (int step = 0; step < size.x; ++step) v.x += twice(tile[1][step]);
          v.y = unset;
          data[threadIdx.x] = v;
        }""")
    text = print_module(module)
    assert (
        "@scale(%data: !musa.ptr<global> {musa.restrict}, %range: !musa.struct<i32, i32>)" in text
    )
    assert "musa.max_threads = 64" in text
    assert 'simt.shared "tile" align 16 : memref<4x8xf32, 3>' in text
    assert "%unset = simt.undef : f32" in text
    assert "func.call @twice" in text and "%step: i32" in text and "simt.local" not in text
    accesses = [op for op in module.walk() if op.name in ("simt.load", "simt.store")]
    assert [position_of(op).line for op in accesses] == [7, 9, 11]
    assert str(accesses[0].result.type) == "vector<4xf32>"


def test_an_op_that_the_importer_lacks_is_refused_at_its_line(imported):
    with pytest.raises(InputError, match=r"the operation 'math\.new' is not supported") as caught:
        imported('\n__global__ void k(float* x) { *x = __musair_op<float>("math.new", *x); }')
    assert caught.value.position.line == 2


def test_no_access_or_division_is_dropped(imported):
    module = imported("""
        __global__ void k(int* p, int n) {
          int unused = p[0] + p[0] / n, window[2];
          window[2] = 1;
          p[1] = 1, p[1] = 2;
        }""")
    counts = [len(ops_named(module, name)) for name in ("simt.load", "simt.store", "arith.divsi")]
    assert counts == [2, 3, 1]


def test_library_code_gets_the_line_of_its_call(imported):
    module = imported("""#include <algorithm>
        __global__ void k(int* p) {
          *p = std::max(p[1], p[2]);
        }""")
    assert not ops_named(module, "func.call")
    assert {position_of(op).line for op in ops_named(module, "simt.load")} == {3}


def test_overloads_and_instances_get_names_of_their_own(imported):
    module = imported("""
        __global__ void k(int*) {}
        __global__ void k(float*) {}
        template <int N> __global__ void t() {}
        template __global__ void t<3>();""")
    assert [op.sym_name.data for op in module.ops] == ["k", "k.1", "t<3>"]


@pytest.mark.parametrize("name", ["language", "engines", "vf"])
def test_imported_ir_parses_back(name):
    text = print_module(import_musa(DATA / f"cpp/{name}.mu"))
    unnamed = re.compile(r"[%^][\w.$-]+")
    assert unnamed.sub("", print_module(load_module(text))) == unnamed.sub("", text)


PAIR = "struct S { int a, b; }; "
THREADS = "__simt_vf__ void f(__gm__ int* a) { *a = 1; } "
KERNEL = "__global__ __aicore__ void k(__gm__ int* a) "
WMMA = "#include <mma.h>\nusing namespace mtmusa::wmma; __global__ void k(float* p) { "
# The line that is refused is always the last.
REFUSED = {
    "inline assembly": '__global__ void k() {\nasm volatile("exit;"); }',
    r"recursion \(f calls g calls f\)": """__device__ int f(int); __global__ void k() { f(3); }
        __device__ int g(int); __device__ int f(int n) { return n ? g(n) : 0; }
        __device__ int g(int n) { return f(n - 1); }""",
    "a virtual call": """struct B { __device__ virtual int f() { return 1; } };
        __global__ void k(B* b) { b->f(); }""",
    "alloca in a loop": "__global__ void k(void** p) {\nwhile (*p) *p++ = __builtin_alloca(4); }",
    "textures and surfaces are not": "\n__global__ void k(musaTextureObject_t t) {}",
    "a number of 128 bits": "__global__ void k(long* p) {\n*p = __int128(*p) * *p >> 64; }",
    "'elsewhere' is not defined": "extern __device__ int elsewhere;\n"
    "__global__ void k() { ++elsewhere; }",
    "must be between 1 and 63": "__global__ void k() {\n__musa::async_barrier(64).arrive(); }",
    "no target has the shape 16x16x8": WMMA + "fragment<accumulator, 16, 16, 8, float> c;\n"
    "load_matrix_sync(c, p, 16); }",
    "no address space": KERNEL + ";\n__simt_vf__ void f(__gm__ int* a, int* array) {} "
    f"{KERNEL}{{ asc_vf_call<f>(1, a, a); }}",
    "is on the stack": f"{THREADS}{KERNEL}{{ int array[5] = {{}};\nasc_vf_call<f>(1, array); }}",
    "cannot be a struct": PAIR + "\n__simt_vf__ inline void f(S s) {}",
    "is a reference": "\n__simt_vf__ void f(__gm__ int& n) {}",
    "start it with asc_vf_call": f"{THREADS}{KERNEL}{{\nf(a); }}",
    "whole struct cannot be stored": PAIR + "__global__ __vector__ void k(__gm__ S* p) { S s = {};"
    "\np[0] = s; }",
    "needs a copy constructor": PAIR + "__global__ __vector__ void k(__gm__ S* p) {\nS s = p[0]; }",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusal_names_its_line(imported, message, capsys):
    with pytest.raises(InputError) as refusal:
        imported(REFUSED[message])
    line = REFUSED[message].count("\n") + 1
    report = capsys.readouterr().err + str(refusal.value)
    assert re.search(rf"k.mu:{line}:\d+: error: .*{message}", report), report


def test_target_must_have_what_is_used(imported):
    with pytest.raises(InputError, match=r"k.mu:2:\d+: error: .*mp_22"):
        imported("__global__ void k() {\n__musa_tme_store_commit(); }", "mp_22")
