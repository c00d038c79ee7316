// Finds out which init mode makes an SQMMA add to its accumulator. The manual says init_none, and
// some vendor code init_zero. Code from `musa-translate --emit-musa` needs to know.
//
//   mcc accumulate_probe.mu --offload-arch=mp_31 -lmusart -o probe && ./probe

#include <musa_fp16.h>
#include <musa_runtime.h>
#include <sqmma.h>
#include <stdio.h>

namespace sqmma = mtmusa::sqmma;

constexpr int kSide = 32, kDepth = 16, kStart = 100;

// Both operands are all ones, so no layout or swizzle can change the result.
__global__ void probe(float *results) {
  alignas(4096) __shared__ __half ones[kSide * kDepth];
  for (int i = threadIdx.x; i < kSide * kDepth; i += blockDim.x) ones[i] = __half(1.0f);
  __syncthreads();

  sqmma::sqmmadesc<sqmma::desc_a, __half> a;
  sqmma::sqmmadesc<sqmma::desc_b, __half> b;
  sqmma::make_sqmma_desc(a, ones, kDepth * sizeof(__half), sqmma::sg_16_byte);
  sqmma::make_sqmma_desc(b, ones, kDepth * sizeof(__half), sqmma::sg_16_byte);
  sqmma::fragment<sqmma::accumulator, kSide, kSide, kDepth, float> none, zero;
  sqmma::fill_fragment(none, float(kStart));
  sqmma::fill_fragment(zero, float(kStart));
  sqmma::mma_sync(none, a, b, none, sqmma::mem_row_major, sqmma::mem_col_major, sqmma::positive,
                  sqmma::positive, sqmma::init_none);
  sqmma::mma_sync(zero, a, b, zero, sqmma::mem_row_major, sqmma::mem_col_major, sqmma::positive,
                  sqmma::positive, sqmma::init_zero);
  __musa_sqmma_wait();
  if (threadIdx.x == 0) {
    results[0] = none.x[0];
    results[1] = zero.x[0];
  }
}

int main() {
  float *on_device, results[2] = {};
  if (musaMalloc((void **)&on_device, sizeof results) != musaSuccess) return 1;
  probe<<<1, 128>>>(on_device);
  if (musaMemcpy(results, on_device, sizeof results, musaMemcpyDeviceToHost) != musaSuccess) return 1;
  musaFree(on_device);

  printf("init_none gives %g, and init_zero gives %g\n", results[0], results[1]);
  for (int mode = 0; mode < 2; ++mode) {
    if (results[mode] == kStart + kDepth && results[1 - mode] == kDepth) {
      printf("compile with -DMUSAIR_ACCUMULATE=%s\n", mode ? "init_zero" : "init_none");
      return 0;
    }
  }
  printf("expected one to give %d and the other %d\n", kStart + kDepth, kDepth);
  return 1;
}
