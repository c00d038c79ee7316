"""Device code that is linked across files must fit each target that it was built for."""

import pytest

from support.cpp import build, run

pytestmark = pytest.mark.cpp

SOURCE = """
__global__ void small() { printf("small\\n"); }
__global__ void big(int* out) {
  __shared__ int tile[10000];
  tile[threadIdx.x] = 1;
  out[threadIdx.x] = tile[threadIdx.x];
}
int main() {
  int* out;
  musaMalloc(&out, 128);
  small<<<1, 1>>>();
  big<<<1, 32>>>(out);
}
"""


def test_a_kernel_too_large_for_the_older_target_is_refused(tmp_path):
    (source := tmp_path / "big.mu").write_text(SOURCE)
    build(source, "-fgpu-rdc", "--offload-arch=mp_21,mp_31", "-o", tmp_path / "big")
    done = run(tmp_path / "big")
    assert (done.returncode, done.stdout) == (1, "small\n")
    assert all(word in done.stderr for word in ("40000", "mp_21", "28672")), done.stderr
