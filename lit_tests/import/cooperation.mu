// RUN: musa-translate --import-musa %s | musa-opt | FileCheck %s

// CHECK-LABEL: simt.kernel @exchange(
// CHECK:         %[[BUFFER:.+]] = simt.shared "cell" align 4 : memref<i32, 3>
// CHECK-NEXT:    %[[CELL:.+]] = musa.pointer_of %[[BUFFER]]
// CHECK:         %[[OLD:.+]] = simt.atomic add %[[CELL]], %n : !musa.ptr<shared>, i32
// CHECK-NEXT:    simt.barrier{{$}}
// CHECK-NEXT:    %[[OTHER:.+]] = simt.shuffle xor %mask, %[[OLD]], %n : i32
// CHECK-NEXT:    simt.store %[[OTHER]], %out
__global__ void exchange(int* out, unsigned mask, int n) {
  __shared__ int cell;
  int old = atomicAdd(&cell, n);
  __syncthreads();
  *out = __shfl_xor_sync(mask, old, n);
}

// Equal ops merge only if they have no effect, and do not depend on which lanes run them.
// CHECK-LABEL: simt.kernel @twice(
// CHECK-NEXT:    %[[B:.+]] = simt.block_id x : i32
// CHECK-NEXT:    arith.addi %[[B]], %[[B]]
// CHECK-NEXT:    %[[FIRST:.+]] = simt.activemask
// CHECK-NEXT:    %[[SECOND:.+]] = simt.activemask
// CHECK-NEXT:    arith.addi %[[FIRST]], %[[SECOND]]
__global__ void twice(unsigned* out) {
  *out = (blockIdx.x + blockIdx.x) ^ (__activemask() + __activemask());
}
