// RUN: musa-translate --emit-musa %s | FileCheck %s
// CHECK-ALL RUN: musa-translate --emit-musa %s | FileCheck %s --check-prefix=CHECK-ALL
// RUN: musa-translate --emit-cuda %s -o %t.cu && FileCheck %s --check-prefix=CUDA < %t.cu
// CUDA-ALL RUN: musa-translate --emit-cuda %s -o %t.cu && FileCheck %s < %t.cu --check-prefix=CUDA-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}// MUSA C++ for mp_31, written by musa-translate.{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// Results rest on the assertions, so a release build keeps them.{{$}}
// CHECK-ALL-NEXT: {{^}}#undef NDEBUG{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}#include <assert.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <math.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <stdint.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <stdio.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <stdlib.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <string.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <musa_runtime.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <musa_bf16.h>{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}namespace musair {{[{]$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}using bf16 = __mt_bfloat16;{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// MUSAIR_HELPER: a helper for both sides.{{$}}
// CHECK-ALL-NEXT: {{^}}#define MUSAIR_HELPER static __host__ __device__ __forceinline__{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// MUSAIR_CHECK: ends the program if a call of the runtime fails.{{$}}
// CHECK-ALL-NEXT: {{^}}#define MUSAIR_CHECK(...) musair::check(int(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__){{$}}
// CHECK-ALL-NEXT: {{^}}static inline void check(int status, const char *call, const char *file, int line) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  if (status == 0) return;{{$}}
// CHECK-ALL-NEXT: {{^}}  fprintf(stderr, "%s:%d: error: %s failed with status %d\n", file, line, call, status);{{$}}
// CHECK-ALL-NEXT: {{^}}  exit(3);{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// Memref: an array whose shape or layout is known only at run time. All numbers count elements.{{$}}
// CHECK-ALL-NEXT: {{^}}template <class T, int Rank> struct Memref {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  T *base;{{$}}
// CHECK-ALL-NEXT: {{^}}  int64_t offset, sizes[Rank ? Rank : 1], strides[Rank ? Rank : 1];{{$}}
// CHECK-ALL-NEXT: {{^}}};{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// device_array: global memory.{{$}}
// CHECK-ALL-NEXT: {{^}}template <class T> static T *device_array(size_t bytes) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  void *memory = nullptr;{{$}}
// CHECK-ALL-NEXT: {{^}}  MUSAIR_CHECK(musaMalloc(&memory, bytes));{{$}}
// CHECK-ALL-NEXT: {{^}}  return (T *)memory;{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// multiply: a product that is rounded. Compilers fuse a plain one with a sum, whatever a pragma says.{{$}}
// CHECK-ALL-NEXT: {{^}}template <class T> MUSAIR_HELPER T multiply(T a, T b) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}#ifdef __MUSA_ARCH__{{$}}
// CHECK-ALL-NEXT: {{^}}  return sizeof(T) == 4 ? T(__fmul_rn(a, b)) : T(__dmul_rn(a, b));{{$}}
// CHECK-ALL-NEXT: {{^}}#else{{$}}
// CHECK-ALL-NEXT: {{^}}  volatile T product = a * b;{{$}}
// CHECK-ALL-NEXT: {{^}}  return product;{{$}}
// CHECK-ALL-NEXT: {{^}}#endif{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// MUSAIR_REQUIRE: ends the program if a condition of host code does not hold.{{$}}
// CHECK-ALL-NEXT: {{^}}#define MUSAIR_REQUIRE(...) musair::require(__VA_ARGS__, __FILE__, __LINE__){{$}}
// CHECK-ALL-NEXT: {{^}}static inline void require(bool holds, const char *message, const char *file, int line) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  if (holds) return;{{$}}
// CHECK-ALL-NEXT: {{^}}  fprintf(stderr, "%s:%d: error: %s\n", file, line, message);{{$}}
// CHECK-ALL-NEXT: {{^}}  exit(3);{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// capped_product: of two sizes. Where it would wrap, it is more than can be allocated.{{$}}
// CHECK-ALL-NEXT: {{^}}MUSAIR_HELPER uint64_t capped_product(uint64_t a, uint64_t b) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  return b && a > (1ull << 62) / b ? 1ull << 62 : a * b;{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}namespace program {{[{]$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}alignas(4) __constant__ float taps[2] = {0.25f, -0.0f};{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}__global__ __launch_bounds__(256) void sum(float *__restrict__ x, musair::Memref<float, 1> y, musair::bf16 scale) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  alignas(16) __shared__ float tile[64];{{$}}
// CHECK-ALL-NEXT: {{^}}  int64_t t = threadIdx.x;{{$}}
// CHECK-ALL-NEXT: {{^}}  int64_t n = y.sizes[0];{{$}}
// CHECK-ALL-NEXT: {{^}}  float total = 0.0f;{{$}}
// CHECK-ALL-NEXT: {{^}}  #pragma unroll 4{{$}}
// CHECK-ALL-NEXT: {{^}}  for (int64_t i = t; i < n; i += 1) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    float value = y.base[i];{{$}}
// CHECK-ALL-NEXT: {{^}}    total = total + musair::multiply(value, value);{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  float other = __shfl_xor_sync(0xffffffffu, total, 1, 32);{{$}}
// CHECK-ALL-NEXT: {{^}}  if (t < 8) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    tile[t * 8 + 1] = other;{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  __syncthreads();{{$}}
// CHECK-ALL-NEXT: {{^}}  atomicAdd((float *)&x[1], (float)total);{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}static __device__ __noinline__ uint32_t swap(uint32_t a, uint32_t b, bool again) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  uint32_t left;{{$}}
// CHECK-ALL-NEXT: {{^}}  uint32_t right;{{$}}
// CHECK-ALL-NEXT: {{^}}  left = a;{{$}}
// CHECK-ALL-NEXT: {{^}}  right = b;{{$}}
// CHECK-ALL-NEXT: {{^}}  goto loop;{{$}}
// CHECK-ALL-NEXT: {{^}}  loop: {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    if (again) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      uint32_t next = left;{{$}}
// CHECK-ALL-NEXT: {{^}}      left = right;{{$}}
// CHECK-ALL-NEXT: {{^}}      right = next;{{$}}
// CHECK-ALL-NEXT: {{^}}      goto loop;{{$}}
// CHECK-ALL-NEXT: {{^}}    } else {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      goto return_;{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  return_: {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    return left;{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// @"核 */ \"x\"\n\\"{{$}}
// CHECK-ALL-NEXT: {{^}}__global__ void u6838_x(uint64_t class_, float v_EOF, bool a_b) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  printf("\"线程\" %d 100%% %lld %.*f ?\?/\n", (int)int64_t(class_), (long long)int64_t(class_), (int)uint32_t(a_b), v_EOF);{{$}}
// CHECK-ALL-NEXT: {{^}}  assert(a_b && "50% \"off\"\n\001");{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}void main(int64_t n, musair::bf16 scale) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  musaStream_t stream;{{$}}
// CHECK-ALL-NEXT: {{^}}  MUSAIR_CHECK(musaStreamCreateWithFlags(&stream, musaStreamNonBlocking));{{$}}
// CHECK-ALL-NEXT: {{^}}  float *x = musair::device_array<float>(16);{{$}}
// CHECK-ALL-NEXT: {{^}}  musair::Memref<float, 1> y = {musair::device_array<float>(musair::capped_product(n, 4)), 0, {n}, {1}};{{$}}
// CHECK-ALL-NEXT: {{^}}  MUSAIR_CHECK(musaMemsetAsync(y.base, 0u, y.sizes[0] * 4, stream));{{$}}
// CHECK-ALL-NEXT: {{^}}  program::sum<<<dim3(n, 2), dim3(64), 0, stream>>>(x, y, scale);{{$}}
// CHECK-ALL-NEXT: {{^}}  MUSAIR_CHECK(musaGetLastError());{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}void in_parallel(float *x, int64_t n) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  for (int64_t i = 0; i < n; i += 1) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    MUSAIR_REQUIRE(uint64_t(i) < 8ull, "index [i] is outside a memref of shape [8]");{{$}}
// CHECK-ALL-NEXT: {{^}}    x[i] = 0.0f;{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
// CUDA-ALL:      {{^}}
// CUDA-ALL-SAME: {{^}}// CUDA C++, written by musa-translate.{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}// Results rest on the assertions, so a release build keeps them.{{$}}
// CUDA-ALL-NEXT: {{^}}#undef NDEBUG{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}#include <assert.h>{{$}}
// CUDA-ALL-NEXT: {{^}}#include <math.h>{{$}}
// CUDA-ALL-NEXT: {{^}}#include <stdint.h>{{$}}
// CUDA-ALL-NEXT: {{^}}#include <stdio.h>{{$}}
// CUDA-ALL-NEXT: {{^}}#include <stdlib.h>{{$}}
// CUDA-ALL-NEXT: {{^}}#include <string.h>{{$}}
// CUDA-ALL-NEXT: {{^}}#include <cuda_runtime.h>{{$}}
// CUDA-ALL-NEXT: {{^}}#include <cuda_bf16.h>{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}namespace musair {{[{]$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}using bf16 = __nv_bfloat16;{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}// MUSAIR_HELPER: a helper for both sides.{{$}}
// CUDA-ALL-NEXT: {{^}}#define MUSAIR_HELPER static __host__ __device__ __forceinline__{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}// MUSAIR_CHECK: ends the program if a call of the runtime fails.{{$}}
// CUDA-ALL-NEXT: {{^}}#define MUSAIR_CHECK(...) musair::check(int(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__){{$}}
// CUDA-ALL-NEXT: {{^}}static inline void check(int status, const char *call, const char *file, int line) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}  if (status == 0) return;{{$}}
// CUDA-ALL-NEXT: {{^}}  fprintf(stderr, "%s:%d: error: %s failed with status %d\n", file, line, call, status);{{$}}
// CUDA-ALL-NEXT: {{^}}  exit(3);{{$}}
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}// Memref: an array whose shape or layout is known only at run time. All numbers count elements.{{$}}
// CUDA-ALL-NEXT: {{^}}template <class T, int Rank> struct Memref {{[{]$}}
// CUDA-ALL-NEXT: {{^}}  T *base;{{$}}
// CUDA-ALL-NEXT: {{^}}  int64_t offset, sizes[Rank ? Rank : 1], strides[Rank ? Rank : 1];{{$}}
// CUDA-ALL-NEXT: {{^}}};{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}// device_array: global memory.{{$}}
// CUDA-ALL-NEXT: {{^}}template <class T> static T *device_array(size_t bytes) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}  void *memory = nullptr;{{$}}
// CUDA-ALL-NEXT: {{^}}  MUSAIR_CHECK(cudaMalloc(&memory, bytes));{{$}}
// CUDA-ALL-NEXT: {{^}}  return (T *)memory;{{$}}
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}// multiply: a product that is rounded. Compilers fuse a plain one with a sum, whatever a pragma says.{{$}}
// CUDA-ALL-NEXT: {{^}}template <class T> MUSAIR_HELPER T multiply(T a, T b) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}#ifdef __CUDA_ARCH__{{$}}
// CUDA-ALL-NEXT: {{^}}  return sizeof(T) == 4 ? T(__fmul_rn(a, b)) : T(__dmul_rn(a, b));{{$}}
// CUDA-ALL-NEXT: {{^}}#else{{$}}
// CUDA-ALL-NEXT: {{^}}  volatile T product = a * b;{{$}}
// CUDA-ALL-NEXT: {{^}}  return product;{{$}}
// CUDA-ALL-NEXT: {{^}}#endif{{$}}
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}// MUSAIR_REQUIRE: ends the program if a condition of host code does not hold.{{$}}
// CUDA-ALL-NEXT: {{^}}#define MUSAIR_REQUIRE(...) musair::require(__VA_ARGS__, __FILE__, __LINE__){{$}}
// CUDA-ALL-NEXT: {{^}}static inline void require(bool holds, const char *message, const char *file, int line) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}  if (holds) return;{{$}}
// CUDA-ALL-NEXT: {{^}}  fprintf(stderr, "%s:%d: error: %s\n", file, line, message);{{$}}
// CUDA-ALL-NEXT: {{^}}  exit(3);{{$}}
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}// capped_product: of two sizes. Where it would wrap, it is more than can be allocated.{{$}}
// CUDA-ALL-NEXT: {{^}}MUSAIR_HELPER uint64_t capped_product(uint64_t a, uint64_t b) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}  return b && a > (1ull << 62) / b ? 1ull << 62 : a * b;{{$}}
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}namespace program {{[{]$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}alignas(4) __constant__ float taps[2] = {0.25f, -0.0f};{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}__global__ __launch_bounds__(256) void sum(float *__restrict__ x, musair::Memref<float, 1> y, musair::bf16 scale) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}  alignas(16) __shared__ float tile[64];{{$}}
// CUDA-ALL-NEXT: {{^}}  int64_t t = threadIdx.x;{{$}}
// CUDA-ALL-NEXT: {{^}}  int64_t n = y.sizes[0];{{$}}
// CUDA-ALL-NEXT: {{^}}  float total = 0.0f;{{$}}
// CUDA-ALL-NEXT: {{^}}  #pragma unroll 4{{$}}
// CUDA-ALL-NEXT: {{^}}  for (int64_t i = t; i < n; i += 1) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}    float value = y.base[i];{{$}}
// CUDA-ALL-NEXT: {{^}}    total = total + musair::multiply(value, value);{{$}}
// CUDA-ALL-NEXT: {{^}}  }{{$}}
// CUDA-ALL-NEXT: {{^}}  float other = __shfl_xor_sync(0xffffffffu, total, 1, 32);{{$}}
// CUDA-ALL-NEXT: {{^}}  if (t < 8) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}    tile[t * 8 + 1] = other;{{$}}
// CUDA-ALL-NEXT: {{^}}  }{{$}}
// CUDA-ALL-NEXT: {{^}}  __syncthreads();{{$}}
// CUDA-ALL-NEXT: {{^}}  atomicAdd((float *)&x[1], (float)total);{{$}}
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}static __device__ __noinline__ uint32_t swap(uint32_t a, uint32_t b, bool again) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}  uint32_t left;{{$}}
// CUDA-ALL-NEXT: {{^}}  uint32_t right;{{$}}
// CUDA-ALL-NEXT: {{^}}  left = a;{{$}}
// CUDA-ALL-NEXT: {{^}}  right = b;{{$}}
// CUDA-ALL-NEXT: {{^}}  goto loop;{{$}}
// CUDA-ALL-NEXT: {{^}}  loop: {{[{]$}}
// CUDA-ALL-NEXT: {{^}}    if (again) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}      uint32_t next = left;{{$}}
// CUDA-ALL-NEXT: {{^}}      left = right;{{$}}
// CUDA-ALL-NEXT: {{^}}      right = next;{{$}}
// CUDA-ALL-NEXT: {{^}}      goto loop;{{$}}
// CUDA-ALL-NEXT: {{^}}    } else {{[{]$}}
// CUDA-ALL-NEXT: {{^}}      goto return_;{{$}}
// CUDA-ALL-NEXT: {{^}}    }{{$}}
// CUDA-ALL-NEXT: {{^}}  }{{$}}
// CUDA-ALL-NEXT: {{^}}  return_: {{[{]$}}
// CUDA-ALL-NEXT: {{^}}    return left;{{$}}
// CUDA-ALL-NEXT: {{^}}  }{{$}}
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}// @"核 */ \"x\"\n\\"{{$}}
// CUDA-ALL-NEXT: {{^}}__global__ void u6838_x(uint64_t class_, float v_EOF, bool a_b) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}  printf("\"线程\" %d 100%% %lld %.*f ?\?/\n", (int)int64_t(class_), (long long)int64_t(class_), (int)uint32_t(a_b), v_EOF);{{$}}
// CUDA-ALL-NEXT: {{^}}  assert(a_b && "50% \"off\"\n\001");{{$}}
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}void main(int64_t n, musair::bf16 scale) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}  cudaStream_t stream;{{$}}
// CUDA-ALL-NEXT: {{^}}  MUSAIR_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));{{$}}
// CUDA-ALL-NEXT: {{^}}  float *x = musair::device_array<float>(16);{{$}}
// CUDA-ALL-NEXT: {{^}}  musair::Memref<float, 1> y = {musair::device_array<float>(musair::capped_product(n, 4)), 0, {n}, {1}};{{$}}
// CUDA-ALL-NEXT: {{^}}  MUSAIR_CHECK(cudaMemsetAsync(y.base, 0u, y.sizes[0] * 4, stream));{{$}}
// CUDA-ALL-NEXT: {{^}}  program::sum<<<dim3(n, 2), dim3(64), 0, stream>>>(x, y, scale);{{$}}
// CUDA-ALL-NEXT: {{^}}  MUSAIR_CHECK(cudaGetLastError());{{$}}
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}void in_parallel(float *x, int64_t n) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}  for (int64_t i = 0; i < n; i += 1) {{[{]$}}
// CUDA-ALL-NEXT: {{^}}    MUSAIR_REQUIRE(uint64_t(i) < 8ull, "index [i] is outside a memref of shape [8]");{{$}}
// CUDA-ALL-NEXT: {{^}}    x[i] = 0.0f;{{$}}
// CUDA-ALL-NEXT: {{^}}  }{{$}}
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL-EMPTY:
// CUDA-ALL-NEXT: {{^}}}{{$}}
// CUDA-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CUDA-ALL-SAME: {{^}}[[NO_MORE]]

// Only the headers and helpers that are used.
// CHECK:      #include <musa_runtime.h>
// CHECK-NEXT: #include <musa_bf16.h>
// CHECK-NOT:  #include
// CHECK:      using bf16 = __mt_bfloat16;
// CHECK-NOT:  floor_divide
// CHECK:      namespace program {

// CUDA:       #include <cuda_runtime.h>
// CUDA-NEXT:  #include <cuda_bf16.h>
// CUDA:       using bf16 = __nv_bfloat16;
// CUDA:       cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)

// CHECK: alignas(4) __constant__ float taps[2] = {0.25f, -0.0f};
musa.symbol @taps : memref<2xf32, 4> init dense<[0.25, -0.0]> : tensor<2xf32>

// CHECK-LABEL: __global__ __launch_bounds__(256) void sum(float *__restrict__ x, musair::Memref<float, 1> y, musair::bf16 scale) {
// CHECK-NEXT:    alignas(16) __shared__ float tile[64];
// CHECK-NEXT:    int64_t t = threadIdx.x;
// CHECK-NEXT:    int64_t n = y.sizes[0];
// CHECK-NEXT:    float total = 0.0f;
// CHECK-NEXT:    #pragma unroll 4
// CHECK-NEXT:    for (int64_t i = t; i < n; i += 1) {
// CHECK-NEXT:      float value = y.base[i];
// CHECK-NEXT:      total = total + musair::multiply(value, value);
// CHECK-NEXT:    }
// CHECK-NEXT:    float other = __shfl_xor_sync(0xffffffffu, total, 1, 32);
// CHECK-NEXT:    if (t < 8) {
// CHECK-NEXT:      tile[t * 8 + 1] = other;
// CHECK-NEXT:    }
// CHECK-NEXT:    __syncthreads();
// CHECK-NEXT:    atomicAdd((float *)&x[1], (float)total);
// CHECK-NEXT:  }
simt.kernel @sum(%x: memref<4xf32, 1> {musa.restrict}, %y: memref<?xf32, 1>, %scale: bf16) attributes {musa.max_threads = 256} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1 : i32
  %cm1 = arith.constant -1 : i32
  %zero = arith.constant 0.0 : f32
  %t = simt.thread_id x : index
  %n = memref.dim %y, %c0 : memref<?xf32, 1>
  %tile = simt.shared : memref<8x8xf32, 3>
  %total = scf.for %i = %t to %n step %c1 iter_args(%partial = %zero) -> (f32) {
    %value = memref.load %y[%i] : memref<?xf32, 1>
    %0 = arith.mulf %value, %value : f32
    %1 = arith.addf %partial, %0 : f32
    scf.yield %1 : f32
  } {musa.unroll = 4}
  %other = simt.shuffle xor %cm1, %total, %one : f32
  %2 = arith.cmpi slt, %t, %c8 : index
  scf.if %2 {
    memref.store %other, %tile[%t, %c1] : memref<8x8xf32, 3>
  }
  simt.barrier
  %old = memref.atomic_rmw addf %total, %x[%c1] : (f32, memref<4xf32, 1>) -> f32
  simt.return
}

// The arguments change places, so one is saved first.
// CHECK-LABEL: static __device__ __noinline__ uint32_t swap(uint32_t a, uint32_t b, bool again) {
// CHECK-NEXT:    uint32_t left;
// CHECK-NEXT:    uint32_t right;
// CHECK-NEXT:    left = a;
// CHECK-NEXT:    right = b;
// CHECK-NEXT:    goto loop;
// CHECK-NEXT:    loop: {
// CHECK-NEXT:      if (again) {
// CHECK-NEXT:        uint32_t next = left;
// CHECK-NEXT:        left = right;
// CHECK-NEXT:        right = next;
// CHECK-NEXT:        goto loop;
// CHECK-NEXT:      } else {
// CHECK-NEXT:        goto return_;
// CHECK:         return_: {
// CHECK-NEXT:      return left;
func.func private @swap(%a: i32, %b: i32, %again: i1) -> i32 attributes {musa.device, musa.inline = "never"} {
  cf.br ^loop(%a, %b : i32, i32)
^loop(%left: i32, %right: i32):
  cf.cond_br %again, ^loop(%right, %left : i32, i32), ^return
^return:
  return %left : i32
}

// CHECK:       // @"核 */ \"x\"\n\\"
// CHECK-NEXT:  __global__ void u6838_x(uint64_t class_, float v_EOF, bool a_b) {
// CHECK-NEXT:    printf("\"线程\" %d 100%% %lld %.*f ?\?/\n", (int)int64_t(class_), (long long)int64_t(class_), (int)uint32_t(a_b), v_EOF);
// CHECK-NEXT:    assert(a_b && "50% \"off\"\n\001");
simt.kernel @"核 */ \"x\"\n\\"(%class: i64, %EOF: f32, %a.b: i1) {
  %n = simt.printf "\"线程\" %d 100%% %ld %.*f ??/\n", %class, %class, %a.b, %EOF : i64, i64, i1, f32
  cf.assert %a.b, "50% \"off\"\n\01"
  simt.return
}

// CHECK-LABEL: void main(int64_t n, musair::bf16 scale) {
// CHECK-NEXT:    musaStream_t stream;
// CHECK-NEXT:    MUSAIR_CHECK(musaStreamCreateWithFlags(&stream, musaStreamNonBlocking));
// CHECK-NEXT:    float *x = musair::device_array<float>(16);
// CHECK-NEXT:    musair::Memref<float, 1> y = {musair::device_array<float>(musair::capped_product(n, 4)), 0, {n}, {1}};
// CHECK-NEXT:    MUSAIR_CHECK(musaMemsetAsync(y.base, 0u, y.sizes[0] * 4, stream));
// CHECK-NEXT:    program::sum<<<dim3(n, 2), dim3(64), 0, stream>>>(x, y, scale);
// CHECK-NEXT:    MUSAIR_CHECK(musaGetLastError());
func.func @main(%n: index, %scale: bf16) {
  %zero = arith.constant 0 : i8
  %stream = musa.stream_create non_blocking
  %x = musa.malloc() : memref<4xf32, 1>
  %y = musa.malloc(%n) : memref<?xf32, 1>
  musa.memset %y, %zero stream %stream : memref<?xf32, 1>
  musa.launch @sum grid [%n, 2] block [64] stream %stream args(%x, %y, %scale : memref<4xf32, 1>, memref<?xf32, 1>, bf16)
  return
}

// CHECK-LABEL: void in_parallel(float *x, int64_t n) {
// CHECK-NEXT:    for (int64_t i = 0; i < n; i += 1) {
// CHECK-NEXT:      MUSAIR_REQUIRE(uint64_t(i) < 8ull, "index [i] is outside a memref of shape [8]");
// CHECK-NEXT:      x[i] = 0.0f;
func.func @in_parallel(%x: memref<8xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %zero, %x[%i] : memref<8xf32>
  }
  return
}
