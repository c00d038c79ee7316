// A scalar core fills the unified buffer, and thread functions read structs from both spaces.
#include "check.h"

struct Pair {
  int a;
  float b;
  Pair() = default;
  __callee__ Pair(const __gm__ Pair& other) { a = other.a, b = other.b; }
  __callee__ Pair(const __ubuf__ Pair& other) { a = -other.a, b = other.b; }
};

__simt_vf__ __launch_bounds__(64) __forceinline__ void mix(__gm__ Pair* far, __ubuf__ Pair* near, __gm__ int* out, int k) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  Pair first = far[i], second = near[threadIdx.x % 2];
  out[i] = first.a * k + second.a + int(first.b + second.b);
}

__global__ __vector__ void start(__gm__ Pair* far, __gm__ int* out) {
  __ubuf__ Pair near[2];
  for (int i = 0; i < 2; ++i) near[i].a = 100 + i, near[i].b = 0.5f;
  asc_vf_call<mix>(dim3{32}, far, near, out, 3);
}

int main() {
  Pair* far;
  int* out;
  musaMallocManaged(&far, 64 * sizeof(Pair));
  musaMallocManaged(&out, 64 * sizeof(int));
  for (int i = 0; i < 64; ++i) far[i].a = i, far[i].b = 1.5f;
  start<<<2, nullptr, musaStream_t(0)>>>(far, out);
  musaDeviceSynchronize();
  for (int i = 0; i < 64; ++i) CHECK(out[i] == 3 * i - 100 - i % 2 + 2);
  return failures;
}
