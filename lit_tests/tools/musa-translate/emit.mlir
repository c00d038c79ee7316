// RUN: musa-translate --emit-musa %s | FileCheck %s
// RUN: musa-translate --emit-cuda %s -o %t.cu && FileCheck %s --check-prefix=CUDA < %t.cu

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
// CHECK-NEXT:    musair::Memref<float, 1> y = {musair::device_array<float>(n * 4), 0, {n}, {1}};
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
