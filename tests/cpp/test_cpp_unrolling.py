"""Short loops over local arrays are unrolled. That changes no value, and hides no fault."""

import random

import pytest

from musair.driver.build import import_musa
from musair.runtime.options import ENGINES

from support.cpp import build, run

pytestmark = pytest.mark.cpp

LOOPS = [
    "for (int i = 0; i < {n}; ++i) a[i] = a[i] * {k} + b[(i + {k}) % 6];",
    "for (int i = {n} - 1; i >= 0; i -= 2) b[i] ^= a[5 - i] >> {n};",
    "for (int i = 0; i < {n}; ++i) for (int j = i; j < 3; ++j) a[i] += b[j] * x;",
    "for (int i = 0; i < 6; ++i) {{ if (i == {n}) break; if (i & 1) continue; x += a[i]; }}",
    "{{ int c[3] = {{}}; for (int i = 0; i < 3; ++i) c[i] -= int(x & 255) * i; x += c[2]; }}",
    "{{ unsigned i = 0; do x = x * {k} + b[i]; while (++i < {n}); x += i; }}",
    "for (unsigned r = 0; r < (x & 3); ++r) for (int i = 0; i < {n}; ++i) b[i] += a[i] + r;",
    "{{ unsigned s = x, t = {k}; for (int i = 0; i < {n}; ++i) a[i] += s, x = s, s = t, t = x; }}",
]
# After one of these, an array must stay in memory.
OBSTACLES = ["a[x % 6] += {k};", "for (int i = 0; i < 6; ++i) if (x >> i & 1) b[i] += {k};"]
CASES = 16

FAULTS = {
    "unset": ("for (int i = 0; i < 3; ++i) a[i] = n;", 3, "8:36: note: it was read here"),
    "beyond": ("for (int i = 0; i <= 4; ++i) a[i] = n;", 3, "k.mu:6:37: error"),
    "before": ("for (int i = 0; i < 5; ++i) a[3 - i] = n;", 3, "[out-of-bounds]"),
    "row": (
        "int m[2][2]; for (int i = 0; i < 3; ++i) m[0][i] = n; memset(a, m[0][0], 16);",
        3,
        "[out-of-bounds]",
    ),
    "overflow_in_unread_element": (
        "int b[4]; for (int i = 0; i < 4; ++i) b[i] = n * (i << 29), a[i] = b[0];",
        0,
        "overflow",
    ),
    "overflow_in_a_branch_that_the_array_decides": (
        "int t = n << 28; t += t; for (int i = 0; i < 4; ++i) a[i] = 0; if (a[1]) out[1] = t;",
        0,
        "overflow",
    ),
    "overflow_in_last_step": (
        "for (int i = 0, at = n; i < 4; ++i, at += 1 << 29) a[i] = out[at & 1];",
        0,
        "overflow",
    ),
}


def seeded_function(seed):
    chance = random.Random(seed)
    forms = chance.choices(LOOPS, k=4) + chance.sample(OBSTACLES, seed % 2)
    chance.shuffle(forms)
    lines = (each.format(n=chance.randint(1, 6), k=chance.randint(2, 99)) for each in forms)
    return f"""
    __host__ __device__ unsigned f{seed}(unsigned x) {{
      unsigned a[6] = {{x, 1, 2, 3, 4, 5}}, b[6] = {{7, x * x, 9, x + 1, 0, 0}};
      {" ".join(lines)}
      for (int i = 0; i < 6; ++i) x = x * 31 + a[i] - b[i];
      return x;
    }}"""


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    source = tmp_path_factory.mktemp("unrolling") / "k.mu"
    results = ", ".join(f"f{seed}(x)" for seed in range(CASES))
    source.write_text(f"""{"".join(map(seeded_function, range(CASES)))}
    struct All {{ unsigned each[{CASES}]; }};
    __host__ __device__ All all(unsigned x) {{ return {{{results}}}; }}
    __global__ void k(All* out) {{ out[threadIdx.x] = all(threadIdx.x * 2654435761u); }}
    int main() {{
      All *out, seen[32], wanted[32];
      musaMalloc(&out, sizeof seen);
      k<<<1, 32>>>(out);
      musaMemcpy(seen, out, sizeof seen, musaMemcpyDeviceToHost);
      for (unsigned t = 0; t < 32; ++t) wanted[t] = all(t * 2654435761u);
      puts(memcmp(seen, wanted, sizeof seen) ? "differ" : "agree");
    }}""")
    build(source, "-o", source.with_name("program"))
    return source


@pytest.mark.parametrize("engine", ENGINES)
def test_the_device_agrees_with_the_host(seeded, engine):
    if engine == "native":
        pytest.importorskip("llvmlite")
    done = run(seeded.with_name("program"), options=f"--engine {engine} --strict")
    assert (done.stdout, done.stderr) == ("agree\n", "")


def test_only_an_array_with_a_subscript_that_varies_stays_in_memory(seeded):
    functions = {op.sym_name.data: op for op in import_musa(seeded).ops}
    for seed in range(CASES):
        arrays = [op for op in functions[f"f{seed}"].walk() if op.name == "simt.local"]
        assert len(arrays) == seed % 2, seeded_function(seed)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    source = tmp_path_factory.mktemp("faults") / "k.mu"
    kernels = (
        f"""__global__ void {name}(int* out, int n) {{
#line 5
  int a[4];
  {loop}
  unsigned s = 0;
  for (int i = 0; i < 4; ++i) s += a[i];
  if (s) *out = 1;
}}
"""
        for name, (loop, _, _) in FAULTS.items()
    )
    launches = (f'if (!strcmp(words[1], "{name}")) {name}<<<1, 1>>>(out, 5);' for name in FAULTS)
    source.write_text(f"""{"".join(kernels)}
    int main(int, char** words) {{
      int* out;
      musaMalloc(&out, 8), musaMemset(out, 0, 8);
      {"".join(launches)}
    }}""")
    build(source, "-o", source.with_name("program"))
    return source.with_name("program")


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_in_such_a_loop_is_reported(faulty, name):
    _, status, text = FAULTS[name]
    done = run(faulty, name)
    assert done.returncode == status and text in done.stderr, done.stderr
