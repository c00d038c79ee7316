// RUN: musa-translate --import-musa %s | musa-opt | FileCheck %s

// CHECK: musa.symbol @bias{{.*}}memref<f32, 4>
__constant__ float bias = 0.5f;

struct Pair {
  float first, second;
};

// A function stays one, unless it is given the address of a local.
__device__ float biased(float x) { return x + bias; }
__device__ void swap(Pair& pair) { pair = {pair.second, pair.first}; }

// CHECK-LABEL: simt.kernel @caller(%out: !musa.ptr<global>, %pair: !musa.struct<f32, f32>)
// CHECK-NOT:     simt.local
// CHECK:         %[[SECOND:.+]] = musa.extract %pair[1]
// CHECK-NEXT:    %[[RESULT:.+]] = func.call @biased(%[[SECOND]]) : (f32) -> f32
// CHECK-NEXT:    simt.store %[[RESULT]], %out
__global__ void caller(float* out, Pair pair) {
  swap(pair);
  *out = biased(pair.first);
}

// CHECK-LABEL: func.func private @biased(%x: f32) -> f32 attributes {musa.device}
// CHECK-NEXT:    %[[AT:.+]] = musa.symbol_address @bias : !musa.ptr<constant>
// CHECK-NEXT:    %[[BIAS:.+]] = simt.load %[[AT]]
// CHECK-NEXT:    arith.addf %x, %[[BIAS]]
// CHECK-NOT:   @swap
