// Spellings that real programs use, and that a stand-in for the SDK could get wrong.
// Built with -DN=32 -DT=float, names that a header might also use.
#define M 3
#define K 5
#include <cooperative_groups.h>
#include <device_launch_parameters.h>
#include <math_constants.h>
#include <mma.h>
#include <musa_pipeline.h>
#include <sqmma.h>

#include <iostream>
#include <memory>
#undef T

#include "check.h"
using namespace std;

const int THREADS = N;
template <class U> struct Shared {
  __device__ operator U*() {
    extern __shared__ int memory[];
    return (U*)memory;
  }
};
__device__ float rsqrtf(float x) { return 7; }
#pragma GCC diagnostic ignored "-Wreturn-type"
static __inline__ __device__ int falls_off(int x) { if (x >= 0) return x; }
extern "C" __global__ void __launch_bounds__(THREADS, 2) plain(float A[][N], bool flag, char c) {
  register int i = threadIdx.x;
  uint3 where = threadIdx;
  static const short steps[] = {1, 2};
  assert(i < N && FLT_MAX > MUSART_PI_F);
  A[1][i] = flag * c + steps[where.x % 2] + rsqrtf(2) + min(i, 3) + abs(-i) + pow(2, i % 2) + falls_off(0);
}

template <int COUNT, class U> __global__ __launch_bounds__(2 * COUNT + 64) void reduce(const U* __restrict__ in, U* out) {
  volatile U* row = Shared<U>();
  unsigned t = threadIdx.x;
  __pipeline_memcpy_async((U*)row + t, in + t, sizeof(U));
  __pipeline_commit(), __pipeline_wait_prior(0);
  __syncthreads();
#pragma unroll(COUNT - N)
  for (int step = COUNT / 2; step; step /= 2)
    if (t < step) row[t] += row[t + step];
#pragma unroll -1
  for (int once = 0; once < 1; ++once)
    if (!t) *out = row[0] + printf(nullptr) + printf("");
}

__device__ int large[1 << 25];
struct Sparse { char tag; double value; int unset; };
__global__ void place(Sparse* out, int4* words) {
  Sparse s;
  s.tag = 1, s.value = 2;
  out[threadIdx.x] = s;
  float parts[4] = {1, 2, 3, 4};
  words[threadIdx.x] = reinterpret_cast<int4*>(parts)[0];
  int4 half_set;
  half_set.x = 1, half_set.y = 2;
  words[2 + threadIdx.x] = half_set;  // warning
  int value;
  if (threadIdx.x == 0) value = 9;
  large[threadIdx.x << 24] = __shfl_sync(3, value, 0);
  asm volatile("" ::: "memory");
}

int main() {
  float (*rows)[N], *sum;
  musaMallocManaged((void**)&rows, 2 * sizeof *rows);
  musaMallocManaged(&sum, 4);
  unique_ptr<float, decltype(&musaFree)> owner(sum, musaFree);
  dim3 blockDim{THREADS}, gridDim = {1.0};
  plain<<<gridDim, blockDim, 0, 0>>>(rows, true, -3);
  auto kernel = reduce<N, float>;
  kernel<<<ceil(0.5), size_t(N), N * sizeof(float)>>>(rows[1], sum);
  ::musaDeviceSynchronize();
  float want = -1;
  for (int i = 0; i < N; ++i) want += -3 + 2 * (1 + i % 2) + 7 + min(i, 3) + i;
  CHECK(*sum == want);
  Sparse *sparse, back;
  int4* words;
  musaMalloc(&sparse, 2 * sizeof *sparse);
  musaMallocHost(&words, 4 * sizeof *words);
  place<<<1, 2>>>(sparse, words);
  musaMemcpy(&back.value, &sparse[1].value, sizeof back.value, musaMemcpyDefault);
  CHECK(back.value == 2 && words[1].y == 0x40000000 && words[3].y == 2);
  return failures;
}
