// RUN: musa-translate --import-musa %s | musa-opt | FileCheck %s

// A kernel keeps its name, its parameters' names, its launch bound and `__restrict__`.
// CHECK-LABEL: simt.kernel @scale(%x: !musa.ptr<global> {musa.restrict}, %factor: f32)
// CHECK-SAME:    musa.max_threads = 128
// CHECK:         %[[FOUR:.+]] = arith.constant 4 : i64
// CHECK:         %[[T:.+]] = simt.thread_id x : i32
// CHECK-NEXT:    %[[WIDE:.+]] = arith.extui %[[T]] : i32 to i64
// CHECK-NEXT:    %[[BYTES:.+]] = arith.muli %[[WIDE]], %[[FOUR]] : i64
// CHECK-NEXT:    %[[P:.+]] = musa.ptr_add %x, %[[BYTES]] : !musa.ptr<global>, i64
// CHECK-NEXT:    %[[OLD:.+]] = simt.load %[[P]] : !musa.ptr<global> -> f32
// CHECK-NEXT:    %[[NEW:.+]] = arith.mulf %[[OLD]], %factor : f32
// CHECK-NEXT:    simt.store %[[NEW]], %[[P]] : f32, !musa.ptr<global>
// CHECK-NEXT:    simt.return
__global__ void __launch_bounds__(128) scale(float* __restrict__ x, float factor) {
  x[threadIdx.x] = x[threadIdx.x] * factor;
}
